"""Turns what the processor made of a fetch into records to publish."""

from collections.abc import Sequence
from typing import Any

import structlog
from msgspec.structs import replace

from stream_fs.engine.processor import Outcome, Rejection
from stream_fs.kafka.dead_letters import dead_letter
from stream_fs.kafka.records import forwarding_headers
from stream_fs.kafka.topics import ALERTS, DEAD_LETTERS, EVENTS, REDUCTS, home_partition
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.journal import Journal
from stream_fs.kafka.worker.status import PartitionStatus
from stream_fs.messages.alerts import Alert
from stream_fs.messages.codec import Encoding, encode
from stream_fs.messages.updates import Update

_TRIMMED = "ignored columns, stand-ins and the core are left out, to fit the topic's limit on size"


class Outputs:
    def __init__(self, journal: Journal, encoding: Encoding, status: PartitionStatus) -> None:
        self._journal, self._encoding, self._status = journal, encoding, status

    def of(self, outcome: Outcome, records: Sequence[Any]) -> list[Output]:
        topics, checkpoint = self._journal.topics, self._journal.checkpoint
        events, reducts = topics[EVENTS], topics[REDUCTS]
        outputs, rejections = [], list(outcome.rejections)

        for position, update in outcome.updates:
            key = update.dataset.encode()
            value = _fitted(update, self._encoding, reducts.room - len(key))
            if len(key) + len(value) <= reducts.room:
                outputs.append(Output(reducts.name, checkpoint.reducts_partition, key, value))
            else:
                cause = f"the event was applied, but update {update.version} is too large for {reducts.name}"
                rejections.append(Rejection(position, update.dataset, cause))

        for position, name in outcome.strays:
            record, home = records[position], home_partition(name, checkpoint.homes)
            headers = forwarding_headers(record)
            size = (
                len(record.key or b"")
                + len(record.value)
                + sum(len(key) + len(value) for key, value in headers)
            )
            # It may have fitted only because its producer compressed it.
            if size <= events.room:
                outputs.append(Output(events.name, home, record.key, record.value, headers))
            else:
                cause = f"the message is too large to forward; send it to partition {home}"
                rejections.append(Rejection(position, name, cause))

        rejections.sort(key=lambda rejection: rejection.position)
        letters = (
            dead_letter(topics[DEAD_LETTERS], records[at], name, cause) for at, name, cause in rejections
        )
        return [*outputs, *self.of_alerts(outcome.alerts), *letters]

    def of_alerts(self, alerts: Sequence[Alert]) -> list[Output]:
        """One that cannot be published is logged and counted, and holds up nothing."""
        topic, outputs = self._journal.topics.get(ALERTS), []
        for alert in alerts:
            key, value = alert.dataset.encode(), encode(alert, self._encoding)
            if topic and len(key) + len(value) <= topic.room:
                partition = self._journal.checkpoint.reducts_partition % topic.partitions
                outputs.append(Output(topic.name, partition, key, value))
            else:
                self._status.unpublished_alerts += 1
                structlog.get_logger().warning(
                    "an alert cannot be published", dataset=alert.dataset, kind=alert.kind, state=alert.state
                )
        return outputs


def _fitted(update: Update, encoding: Encoding, room: int) -> bytes:
    whole = encode(update, encoding)
    if len(whole) <= room:
        return whole
    return encode(replace(update, ignored={}, stand_ins={}, core=None, notes=(_TRIMMED,)), encoding)
