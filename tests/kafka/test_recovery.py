"""A worker falls back to what is sound, or stops and says why. It never goes on silently from wrong state."""

import json

import pytest

from stream_fs.engine.processor import Processor
from stream_fs.kafka.topics import CHECKPOINTS, DEAD_LETTERS, EVENTS, SNAPSHOTS
from stream_fs.limits import Limits
from tests.kafka.streams import (
    assert_unbroken,
    by_dataset,
    drifting_events,
    drifting_log,
    log_of,
    uninterrupted,
)
from tests.kafka.waiting import wait_until

LOG = drifting_log(4_000, datasets=2)


@pytest.fixture
def cluster(cluster):
    cluster.partitions = 1
    return cluster


def run_until_stopped(cluster, log, worker=None):
    cluster.send(log)
    worker = worker.start() if worker else cluster.worker()
    cluster.wait_until_processed()
    return worker.stop()


def damage(cluster, position):
    """Kafka's records cannot be altered, so the checkpoint is pointed at an altered copy of the chunks."""
    checkpoint = cluster.checkpoint()
    chunks = checkpoint["snapshots"][position]["chunks"]
    stored = [
        record for record in cluster.read(SNAPSHOTS) if chunks["start"] <= record.offset < chunks["stop"]
    ]
    chunks["start"] = cluster.ends(SNAPSHOTS)[0]
    cluster.write(
        SNAPSHOTS, [(r.key, r.value[:900] + bytes([r.value[900] ^ 1]) + r.value[901:]) for r in stored]
    )
    chunks["stop"] = cluster.ends(SNAPSHOTS)[0]
    cluster.write(CHECKPOINTS, [(b"0", json.dumps(checkpoint).encode())])


def assert_stops_then_goes_on_if_told(cluster, worker, words, rest):
    published = cluster.updates()
    cluster.send(rest)
    assert worker.start().wait_for_exit() == 1
    assert words in worker.logged("--accept-loss")[-1]["event"]
    assert cluster.updates() == published

    worker.start("--accept-loss").wait_until_serving()
    assert words in worker.logged("despite a loss")[0]["loss"]
    cluster.send(log_of("set-0", [{"op": "report"}]))
    cluster.wait_until_processed()
    assert len(cluster.updates()) > len(published)
    assert_unbroken(cluster.updates())


def test_damaged_snapshot_gives_way_to_the_previous_one_until_none_is_left(cluster):
    worker = run_until_stopped(cluster, LOG[:1_000])
    cluster.admin.delete_groups([cluster.group])  # Offsets that expire or are reset must cause no repeats.
    assert not cluster.committed()
    run_until_stopped(cluster, LOG[1_000:2_000], worker)
    damage(cluster, 0)
    run_until_stopped(cluster, LOG[2_000:3_000], worker)
    assert [entry["offset"] for entry in worker.logged("snapshot cannot be used")] == [2_000]
    assert by_dataset(cluster.updates()) == by_dataset(uninterrupted(LOG[:3_000]))

    damage(cluster, 0)
    damage(cluster, 1)
    assert_stops_then_goes_on_if_told(cluster, worker, "no snapshot can be used", LOG[3_000:])


def test_input_expired_before_replay(cluster):
    cluster.send(LOG[:2_000])
    worker = cluster.worker()
    cluster.wait_until_processed()
    worker.kill()
    cluster.expire(0, before=2_000)
    assert_stops_then_goes_on_if_told(cluster, worker, "expired before a sound snapshot", LOG[2_000:])


def test_damaged_checkpoint(cluster):
    cluster.create_topics()
    cluster.write(CHECKPOINTS, [(b"0", b'{"format": 1, "offs')])
    cluster.send(LOG)
    worker = cluster.worker()
    assert worker.wait_for_exit() == 1
    assert worker.logged("offset 0 is damaged")
    worker.start("--accept-loss")
    cluster.assert_same_as_run()


def test_input_expired_unread(cluster):
    worker = run_until_stopped(cluster, LOG[:2_000])
    cluster.send(LOG[2_000:3_000])
    cluster.expire(0, before=2_500)
    assert_stops_then_goes_on_if_told(cluster, worker, "offsets 2,000 to 2,499 expired", LOG[3_000:])


@pytest.mark.parametrize(
    ("kind", "words"), [(CHECKPOINTS, "checkpoint is gone"), (EVENTS, "deleted or cut short")]
)
def test_topic_was_deleted(cluster, kind, words):
    worker = run_until_stopped(cluster, LOG[:3_000])
    cluster.admin.delete_topics([cluster.connection.topic(kind)])
    wait_until(lambda: cluster.connection.topic(kind) not in cluster.admin.list_topics())
    assert_stops_then_goes_on_if_told(cluster, worker, words, LOG[3_000:])


def test_quiet_dataset_is_snapshotted_before_its_input_expires(cluster):
    cluster.create_topic(EVENTS, {"retention.ms": 12_000})
    worker = cluster.worker().wait_until_serving()
    cluster.send(LOG[:2_000])
    wait_until(lambda: cluster.checkpoint()["snapshots"][0]["offset"] == 2_000, seconds=60)
    worker.kill()
    cluster.expire(0, before=2_000)
    cluster.send(LOG[2_000:])
    worker.start()
    cluster.assert_same_as_run()


def test_stored_defaults_and_limits_govern_the_replay(cluster):
    def events(name):
        return log_of(name, drifting_events(1_000, len(name), settings={}))

    before, after = events("old")[:500] + events("refused")[:10], events("old")[500:] + events("newer")
    processor = Processor({"method": "granularity", "window": 100}, Limits(datasets=1))
    expected = uninterrupted(before, processor)
    processor.defaults, processor.limits = {"method": "granularity", "window": 300}, Limits()
    expected += uninterrupted(after, processor)

    cluster.send(before)
    worker = cluster.worker("--method", "granularity", "--window", 100, "--max-datasets", 1)
    cluster.wait_until_processed()
    worker.kill()
    cluster.send(after[:-400])
    changed = ["--window", 300, "--max-datasets", Limits().datasets]
    worker.start(*changed)
    cluster.wait_until_processed()
    worker.kill()
    damage(cluster, 0)
    cluster.send(after[-400:])
    worker.start(*changed)
    cluster.assert_same_as_run(expected)
    assert len(cluster.read(DEAD_LETTERS)) == 10


def test_release_with_other_rules_goes_on_from_the_last_published_update(cluster):
    cluster.send(LOG[:2_000])
    worker = cluster.worker(fault="other_rules")
    cluster.wait_until_processed()
    published = cluster.updates()
    assert len(published) > len(uninterrupted(LOG[:2_000]))

    worker.kill()
    cluster.send(LOG[2_000:3_000])
    worker.start()
    cluster.wait_until_processed()
    worker.kill()
    cluster.send(LOG[3_000:])
    worker.start()
    cluster.wait_until_processed()
    updates = cluster.updates()
    assert_unbroken(updates)
    assert [entry["rules_changed"] for entry in worker.logged("last published")] == [True]
    final = {update.dataset: update.rows for update in updates}
    assert final == {update.dataset: update.rows for update in uninterrupted(LOG)}


def test_events_with_no_key_are_applied_where_one_partition_keeps_their_order(cluster):
    cluster.send([(None, value) for key, value in LOG if key == b"set-0"])
    cluster.worker()
    cluster.assert_same_as_run()
    assert {update.dataset for update in cluster.updates()} == {"default"}
