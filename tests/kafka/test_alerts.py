"""Alerts go out exactly once, and their figures reach the metrics."""

import json
import signal

import pytest

from stream_fs import Client, UnknownDatasetError
from stream_fs.engine.processor import Processor
from stream_fs.kafka.topics import ALERTS, REDUCTS
from stream_fs.messages.codec import encode
from tests.kafka.processes import run_command
from tests.kafka.streams import log_of, outage_events, uninterrupted
from tests.kafka.waiting import wait_until

LOG = log_of("loans", outage_events())
REPORT, DROP = {"op": "report"}, {"op": "drop"}


def test_a_nulled_column_is_told_once_whatever_is_killed(cluster):
    cluster.partitions, processor = 1, Processor()
    late = log_of("loans", [{"op": "modify", "id": "gone", "label": True}])
    expected = processor.process(late := LOG[:1_600] + late).alerts
    assert [(a.kind, a.features, a.state) for a in expected] == [("column-missing", ("income",), "raised")]
    cluster.send(late)
    worker = cluster.worker(fault="die_before_alerting")
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert cluster.read(ALERTS, "read_uncommitted") and not cluster.alerts()
    assert worker.start(fault="die_after_alerting").wait_for_exit() == -signal.SIGKILL

    # No new event has come since the restore.
    worker.start().wait_until_serving()
    cluster.wait_until_processed()
    now = processor.datasets["loans"].status()
    wait_until(lambda: worker.metric("skill") == {"loans": now.skill.features})
    assert worker.metric("late_labels_total") == {"loans": 1}
    scraped = worker.get("/metrics")[1]
    assert 'stream_fs_alerts_raised{dataset="loans",kind="column-missing"} 1.0' in scraped
    assert f'stream_fs_importance{{dataset="loans",feature="income"}} {now.importance["income"]}' in scraped

    cluster.send(LOG[1_600:])
    cluster.assert_same_as_run()
    expected += processor.process(LOG[1_600:]).alerts
    assert cluster.alerts() == expected and expected[-1].state == "cleared"
    watched = run_command("watch", "--alerts", "--json", "--no-follow", connection=cluster.connection)
    assert list(map(json.loads, watched)) == json.loads(encode(expected))


def test_latest_looks_back_as_far_as_it_must(cluster):
    cluster.create_topics()
    client = Client(cluster.connection)
    with pytest.raises(UnknownDatasetError, match="there are no others"):
        client.latest("old")
    log = log_of("old", [REPORT] * 2) + log_of("gone", [REPORT, DROP]) + log_of("busy", [REPORT] * 600)
    updates = uninterrupted(log)
    cluster.write(REDUCTS, [(update.dataset.encode(), encode(update)) for update in updates], partition=1)
    assert (client.latest("old"), client.latest("busy")) == (updates[1], updates[-1])
    for name in ("gone", "never"):
        with pytest.raises(UnknownDatasetError, match=r"the datasets are busy, old$"):
            client.latest(name)
