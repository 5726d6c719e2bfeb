"""Workers and bridges go on from a release's topics, and beside that release."""

import gzip
from contextlib import closing
from dataclasses import replace

import msgspec
import pytest
from kafka import KafkaProducer

from stream_fs.engine.processor import Processor
from stream_fs.engine.stored import FORMAT_VERSION
from stream_fs.kafka.topics import CHECKPOINTS, DEAD_LETTERS, EVENTS, SNAPSHOTS, ensure_topic
from stream_fs.kafka.worker import journal
from tests.kafka.brokers import require
from tests.kafka.processes import ROOT, Bridge
from tests.kafka.streams import assert_unbroken, by_dataset, drifting_log, log_of, uninterrupted
from tests.kafka.waiting import wait_until
from tests.released import logs
from tests.released.source import check_out
from tests.released.store import BRIDGING, topic_log
from tests.released.test_files import RELEASE, tallies

pytestmark = pytest.mark.usefixtures("apache_kafka")

LOG = drifting_log(8_000, datasets=8, methods=["predictive"])


def load_topics(cluster):
    """Puts each record at its old offset. A gap of one is where a transaction ended."""
    connection = cluster.connection
    dump = msgspec.msgpack.decode(gzip.decompress((RELEASE / "topics.msgpack.gz").read_bytes()))
    made = {
        kind: ensure_topic(cluster.admin, connection.topic(kind), len(topic["ends"]), topic["config"])
        for kind, topic in dump.items()
    }
    options = connection.client_options()
    with (
        closing(KafkaProducer(**options)) as plain,
        closing(KafkaProducer(**options, transactional_id=cluster.group)) as marking,
    ):
        marking.init_transactions()
        for kind, topic in dump.items():
            records = sorted(topic["records"], key=lambda record: record[:2])
            taken = {tuple(record[:2]) for record in records}
            for partition, offset, key, value, headers in records:
                is_last = (partition, offset + 1) not in taken and offset + 1 < topic["ends"][partition]
                value = value and value.replace(dump[EVENTS]["id"].encode(), made[EVENTS].id.encode())
                if is_last:
                    marking.begin_transaction()
                sent = (marking if is_last else plain).send(
                    made[kind].name, value, key, list(map(tuple, headers)), partition
                )
                assert sent.get().offset == offset or kind.startswith("bridge")
                if is_last:
                    marking.commit_transaction()
                    wait_until(lambda: cluster.ends(kind)[partition] == sent.get().offset + 2)  # noqa: B023


def test_a_worker_and_a_bridge_go_on_from_its_topics(cluster):
    # The bridge's state names its sources, so the prefix must be the same.
    cluster.connection = replace(cluster.connection, prefix="old")
    load_topics(cluster)
    worker = cluster.worker()
    cluster.send(topic_log()[-1])
    cluster.write_to("old.rows", logs.source_rows(200, 400))
    with closing(
        Bridge(cluster.connection, ["old.rows", "--modifications", "old.labels", *BRIDGING])
    ) as bridge:
        wait_until(lambda: bridge.assert_running() and worker.metric("rows").get("bridged") == 400)
    cluster.send(log_of("keyless", [{"op": "report"}]))

    events = cluster.read(EVENTS)
    expected = Processor().process([(record.key, record.value) for record in events])
    cluster.wait_until_processed()
    assert_unbroken(updates := cluster.updates())
    served, replayed = by_dataset(updates), by_dataset(update for _, update in expected.updates)
    for name in ("predictive ranked", "granularity amount", "keyless"):
        assert tallies(served[name][-1]) == tallies(replayed[name][-1])
    assert worker.logged("last published")[0]["rules_changed"]
    bridged = [msgspec.msgpack.decode(record.value) for record in events if record.key == b"bridged"]
    assert [event["op"] for event in bridged].count("add") == 400
    assert [(event["id"], event["label"]) for event in bridged if event["op"] == "modify"] == [("300", 7)]
    assert len(cluster.read(DEAD_LETTERS)) == len(expected.rejections)


@pytest.mark.parametrize("fault", ["newer_checkpoints", "newer_snapshots"])
def test_a_worker_that_meets_newer_state_says_so_and_writes_nothing(cluster, fault):
    assert journal.FORMAT >= FORMAT_VERSION
    cluster.send(LOG[:2_000])
    worker = cluster.worker(fault=fault)
    cluster.wait_until_processed()
    worker.stop()
    cluster.send(LOG[2_000:4_000])
    before = [cluster.read(kind) for kind in (CHECKPOINTS, SNAPSHOTS)]
    assert worker.start("--accept-loss").wait_for_exit() == 1
    assert worker.logged("upgrade") and not worker.logged("despite a loss")
    assert [cluster.read(kind) for kind in (CHECKPOINTS, SNAPSHOTS)] == before
    worker.start(fault=fault)
    cluster.assert_same_as_run()


@pytest.mark.slow
def test_rolling_upgrade_and_rollback(cluster, tmp_path):
    release = check_out(RELEASE.name, tmp_path)
    require(release, "the project's history")
    cluster.partitions = 4
    cluster.send(LOG[:2_000])
    first, second = (cluster.worker(source=release) for _ in range(2))
    cluster.wait_until_processed(seconds=300)

    # Both releases serve at once, and each takes partitions from the other.
    first.wait_until_serving(2).kill().source = ROOT
    first.start().wait_until_serving(2)
    cluster.send(LOG[2_000:4_000])
    cluster.wait_until_processed()
    assert second.assert_running() and len(second.metric("events_total")) == 2
    first.stop()
    assert second.wait_for_exit() == 1
    assert second.logged("from a newer release; upgrade this worker")
    cluster.send(LOG[4_000:6_000])
    second.source = ROOT
    first.start(), second.start()
    cluster.wait_until_processed()
    assert_unbroken(cluster.updates())
    assert first.logged("last published") or second.logged("last published")

    # Rolling back, as the docs say.
    first.stop(), second.stop()
    names = [cluster.connection.topic(kind) for kind in (CHECKPOINTS, SNAPSHOTS)]
    cluster.admin.delete_topics(names)
    wait_until(lambda: not set(names) & set(cluster.admin.list_topics()))
    first.source = release
    first.start("--accept-loss").wait_until_serving(4)
    cluster.send(LOG[6_000:])
    cluster.wait_until_processed()
    assert_unbroken(updates := cluster.updates())
    rows = [
        {name: history[-1].rows for name, history in by_dataset(each).items()}
        for each in (updates, uninterrupted(LOG))
    ]
    assert rows[0] == rows[1]
