"""The worker's status as Prometheus metrics, worked out when they are scraped."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_fs.kafka.topics import ALERTS
from stream_fs.kafka.worker.status import PartitionStatus, WorkerStatus


def _lag(partition: PartitionStatus) -> int | None:
    return (
        None
        if partition.offset is None or partition.end is None
        else max(0, partition.end - partition.offset)
    )


def _since(moment: float | None) -> float | None:
    return moment and time.time() - moment


_Definition = tuple[str, str, Callable[[Any], float | None]]
_OF_WORKER: list[_Definition] = [
    ("ready", "1 if /readyz passes.", lambda worker: not worker.why_unready()),
    ("memory_paused", "1 while paused for want of memory.", lambda worker: bool(worker.memory.paused)),
    ("alerts_topic_usable", "1 if alerts can be published.", lambda worker: ALERTS in worker.topics),
]
_OF_PARTITION: list[_Definition] = [
    ("events_total", "Events applied.", lambda partition: partition.events),
    ("rejections_total", "Messages sent to the dead letters.", lambda partition: partition.rejections),
    ("forwarded_total", "Events sent on to their dataset's home.", lambda partition: partition.forwarded),
    (
        "unpublished_alerts_total",
        "Alerts that no topic took.",
        lambda partition: partition.unpublished_alerts,
    ),
    ("restores_total", "Times that the state was restored.", lambda partition: partition.restores),
    ("lag", "Offsets not yet processed and committed.", _lag),
    (
        "snapshot_age_seconds",
        "Age of the newest snapshot.",
        lambda partition: _since(partition.snapshot_time),
    ),
    (
        "unsnapshotted_seconds",
        "Age of the oldest processed event that no snapshot holds, or 0.",
        lambda partition: partition.schedule and (_since(partition.schedule.oldest) or 0),
    ),
]
_OF_DATASET: list[_Definition] = [
    ("rows", "Rows in the window.", lambda dataset: dataset.rows),
    ("waiting_rows", "Rows that have left the window and wait for a label.", lambda dataset: dataset.waiting),
    ("late_rows_total", "Rows that were older than the window when they came.", lambda dataset: dataset.late),
    ("reduct_size", "Features in the reduct.", lambda dataset: dataset.reduct_size),
    ("changes_total", "Changes of the reduct.", lambda dataset: dataset.changes),
    ("skill", "The share of the label's loss that the reduct removes.", lambda dataset: dataset.worth.skill),
    (
        "late_labels_total",
        "Events, such as late labels, that named a row which had left or never came.",
        lambda dataset: dataset.worth.skipped,
    ),
]
_OF_FEATURE: list[_Definition] = [("importance", "A chief feature's share of the reduct's worth.", float)]
_OF_KIND: list[_Definition] = [("alerts_raised", "Alerts that have been raised and not cleared.", float)]
_OF_SET_ASIDE: list[_Definition] = [
    ("set_aside", "1 while a dataset is set aside after an error.", lambda _: 1),
    ("kept_events", "Events that wait for a dataset to be resumed.", lambda aside: aside.kept),
]


class _StatusCollector(Collector):
    def __init__(self, status: WorkerStatus) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        partitions = {(str(number),): status for number, status in self._status.partitions.items()}
        datasets = {
            (name,): status for owner in partitions.values() for name, status in owner.datasets.items()
        }
        yield from _families(_OF_WORKER, [], {(): self._status})
        yield from _families(_OF_PARTITION, ["partition"], partitions)
        yield from _families(_OF_DATASET, ["dataset"], datasets)
        shares = {
            (*name, feature): share
            for name, now in datasets.items()
            for feature, share in now.worth.importance
        }
        yield from _families(_OF_FEATURE, ["dataset", "feature"], shares)
        raised = {
            (*name, kind): count for name, now in datasets.items() for kind, count in now.raised.items()
        }
        yield from _families(_OF_KIND, ["dataset", "kind"], raised)
        asides = {(name,): aside for owner in partitions.values() for name, aside in owner.set_aside.items()}
        yield from _families(_OF_SET_ASIDE, ["dataset"], asides)


def _families(
    definitions: list[_Definition], labels: list[str], subjects: dict[Any, Any]
) -> Iterator[Metric]:
    for name, meaning, read in definitions:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"stream_fs_{name}", meaning, labels=labels)
        for values, subject in subjects.items():
            if (number := read(subject)) is not None:
                family.add_metric(values, number)
        yield family


def registry_of(status: WorkerStatus) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StatusCollector(status))
    return registry
