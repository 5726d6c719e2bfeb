"""What a bridge does when its source topics, or the events topic, change behind its back."""

import time
from contextlib import closing

import pytest

from stream_fs.kafka.topics import EVENTS, ensure_topic, home_partition
from tests.kafka.processes import Bridge
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.usefixtures("apache_kafka")

ROW = b'{"y": 0}'
TOMBSTONE_SECONDS = 8


def source_of(cluster, config=None):
    return ensure_topic(cluster.admin, cluster.connection.topic("source"), 1, config or {}).name


def bridging(cluster, source, **details):
    flags = [source, "--dataset", "loans", "--format", "rows", "--label", "y"]
    return closing(Bridge(cluster.connection, flags, **details))


def wait_for_events(cluster, bridge, count):
    wait_until(lambda: bridge.assert_running() and len(cluster.read(EVENTS)) >= count)


def test_a_delete_that_compaction_took_unread_stops_the_bridge_and_a_harmless_gap_does_not(cluster):
    config = {"cleanup.policy": "compact", "segment.ms": 200, "delete.retention.ms": TOMBSTONE_SECONDS * 1000}
    source = source_of(cluster, config)

    def compact_until(is_done):
        def has_compacted():
            cluster.write_to(source, [(b"filler", ROW)])
            return is_done([(record.key, record.value) for record in cluster.read("source")])

        wait_until(has_compacted, what="compaction")

    cluster.create_topics()
    cluster.write_to(source, [(b"doomed", ROW), (b"twice", ROW)])
    with bridging(cluster, source) as bridge:
        wait_for_events(cluster, bridge, 2)
        time.sleep(TOMBSTONE_SECONDS)  # An idle bridge is not behind.
        bridge.stop()
        cluster.write_to(source, [(b"twice", ROW), (b"twice", ROW)])
        compact_until(lambda records: records.count((b"twice", ROW)) == 1)
        wait_for_events(cluster, bridge.start(), 4)

        bridge.stop()
        cluster.write_to(source, [(b"doomed", None)])
        compact_until(lambda records: b"doomed" not in dict(records))
        assert bridge.start().wait_for_exit() == 1
        assert "deletes may have expired unread" in bridge.log
        before = len(cluster.read(EVENTS))
        wait_for_events(cluster, bridge.start("--start-over"), before + 3)


def test_a_source_that_was_made_again_stops_the_bridge_however_long_it_is(cluster):
    source = source_of(cluster)
    cluster.write_to(source, [(b"a", ROW)])
    with bridging(cluster, source) as bridge:
        wait_for_events(cluster, bridge, 1)
        bridge.stop()
        cluster.admin.delete_topics([source])
        wait_until(lambda: source not in cluster.admin.list_topics())
        cluster.write_to(source_of(cluster), [(b"b", ROW), (b"c", ROW)])
        assert bridge.start().wait_for_exit() == 1
        assert "deleted and made again" in bridge.log


def test_a_new_bridge_writes_to_the_home_after_the_events_topic_has_grown(cluster):
    assert home_partition("loans", 2) != home_partition("loans", 5)
    cluster.admin.create_partitions({cluster.create_topics()[EVENTS].name: 5})
    cluster.write_to(source := source_of(cluster), [(b"a", ROW)])
    with bridging(cluster, source) as bridge:
        wait_for_events(cluster, bridge, 1)
    assert [record.partition for record in cluster.read(EVENTS)] == [home_partition("loans", 2)]


def test_a_bridge_that_is_stopped_leaves_no_transaction_open(cluster):
    cluster.partitions = 1
    cluster.create_topics()
    cluster.write_to(source := source_of(cluster), [(b"a", ROW)])
    with bridging(cluster, source, fault="linger_in_transactions") as bridge:
        wait_until(lambda: cluster.read(EVENTS, "read_uncommitted"))
        bridge.stop()
    cluster.send([(b"other", b"{}")])
    assert [record.key for record in cluster.read(EVENTS)] == [b"other"]
