"""An unforeseen error sets one dataset aside. Once it is resumed, nobody could tell from the updates."""

import signal

import pytest

from stream_fs import Client
from stream_fs.kafka.topics import DEAD_LETTERS, EVENTS, SNAPSHOTS
from tests.kafka.processes import run_command
from tests.kafka.streams import (
    assert_unbroken,
    by_dataset,
    drifting_log,
    log_of,
    outage_events,
    uninterrupted,
)
from tests.kafka.waiting import wait_until

LOG = drifting_log(3_000, datasets=3)
# So that any stretch of its events has updates to lose or to repeat.
LOG[61::60] = log_of("set-1", [{"op": "report"}] * len(LOG[61::60]))


@pytest.fixture
def bugs(tmp_path):
    """A file here makes a step fail for `set-1`, as `faults.bugs` explains."""
    return tmp_path


@pytest.fixture
def worker(cluster, bugs):
    """Its snapshot holds the first 600 events, and it has applied 600 more."""
    cluster.partitions = 1
    cluster.send(LOG[:600])
    worker = cluster.worker(fault="bugs", variables={"BUGS": str(bugs)})
    cluster.wait_until_processed()
    worker.stop().start(fault="bugs")
    cluster.send(LOG[600:1_200])
    cluster.wait_until_processed()
    return worker


def set_aside(cluster):
    return {name: now.set_aside for name, now in cluster.standings().items() if now.set_aside}


def notices(cluster):
    return [(alert.dataset, alert.state) for alert in cluster.alerts() if alert.kind == "set-aside"]


def resume(cluster):
    with Client(cluster.connection) as client:
        client.resume("set-1")


def assert_only_its_updates_wait(cluster):
    cluster.wait_until_processed()
    published, expected = by_dataset(cluster.updates()), by_dataset(uninterrupted(cluster.sent))
    some, whole = published.pop("set-1"), expected.pop("set-1")
    assert published == expected
    assert some == whole[: len(some)] and len(some) < len(whole)


def assert_as_if_nothing_had_failed(cluster):
    wait_until(lambda: len(notices(cluster)) == 2)
    cluster.assert_same_as_run()
    assert notices(cluster) == [("set-1", "raised"), ("set-1", "cleared")]
    assert set_aside(cluster) == {}


def test_others_go_on_and_resuming_loses_nothing_through_crashes(cluster, worker, bugs):
    (bugs / "applying").touch()
    cluster.send([*LOG[1_200:2_400], (b"set-1", b'{"op": "add", "id": 0, "values": {"a": []}}')])
    assert_only_its_updates_wait(cluster)
    wait_until(lambda: worker.metric("kept_events") == {"set-1": 401})
    assert worker.metric("set_aside") == {"set-1": 1} and worker.get("/readyz")[0] == 200
    assert set_aside(cluster)["set-1"].cause.startswith("MemoryError at engine/processor.py")
    assert worker.logged("is set aside")[0]["dataset"] == "set-1" and "private" not in worker.log
    assert not cluster.read(DEAD_LETTERS)

    resume(cluster)
    wait_until(lambda: worker.logged("stays set aside"))
    # The error would not come again now, and a restart must not apply the events in silence.
    (bugs / "applying").unlink()
    worker.kill().start(fault="die_while_catching_up").wait_until_serving()
    resume(cluster)
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert by_dataset(cluster.updates())["set-1"] != by_dataset(uninterrupted(cluster.sent))["set-1"]
    worker.start(fault="bugs")
    cluster.send(LOG[2_400:])
    assert_as_if_nothing_had_failed(cluster)
    assert len(cluster.read(DEAD_LETTERS)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("step", ["applying", "restoring", "storing", "measuring", "encoding"])
def test_each_step_may_fail_and_kept_events_outlast_the_topics_retention(cluster, worker, bugs, step):
    (bugs / step).touch()
    # The first two now fail only on the way back to what has been published.
    worker.kill().start("--snapshot-age", 0.5, fault="bugs")
    cluster.send(LOG[1_200:1_800])
    wait_until(lambda: set_aside(cluster))
    cluster.send(LOG[1_800:2_400])
    assert_only_its_updates_wait(cluster)
    assert not worker.logged("going on from the last published")

    worker.stop()
    cluster.expire(0, cluster.ends(EVENTS)[0])
    (bugs / step).unlink()
    worker.start(fault="bugs")
    run_command("resume", "set-1", connection=cluster.connection)
    cluster.send(LOG[2_400:])
    assert_as_if_nothing_had_failed(cluster)

    worker.stop()
    named = sum(snapshot["chunks"]["count"] for snapshot in cluster.checkpoint()["snapshots"])
    chunks = {record.key: record.value for record in cluster.read(SNAPSHOTS)}
    assert sum(value is not None for value in chunks.values()) == named


@pytest.mark.slow
def test_killed_while_setting_aside(cluster, worker, bugs):
    (bugs / "applying").write_text("400")
    worker.kill().start(fault="die_while_setting_aside")
    cluster.send(LOG[1_200:])
    assert worker.wait_for_exit() == -signal.SIGKILL
    worker.start(fault="bugs")
    assert_only_its_updates_wait(cluster)
    (bugs / "applying").unlink()
    resume(cluster)
    assert_as_if_nothing_had_failed(cluster)


@pytest.mark.slow
def test_dataset_that_cannot_be_stored_after_catching_up_keeps_its_events(cluster, worker, bugs):
    (bugs / "applying").touch()
    cluster.send(LOG[1_200:2_400])
    cluster.wait_until_processed()
    (bugs / "applying").rename(bugs / "storing")
    resume(cluster)
    wait_until(lambda: worker.logged("stays set aside"))
    cluster.send(LOG[2_400:])
    assert_only_its_updates_wait(cluster)
    (bugs / "storing").unlink()
    resume(cluster)
    assert_as_if_nothing_had_failed(cluster)


@pytest.mark.slow
def test_dropping_it_clears_its_alerts(cluster, bugs):
    cluster.partitions = 1
    cluster.send(log_of("set-1", outage_events(1_600)))
    cluster.worker(fault="bugs", variables={"BUGS": str(bugs)})
    cluster.wait_until_processed()
    (bugs / "applying").touch()
    cluster.send(log_of("set-1", [{"op": "report"}]))
    wait_until(lambda: set_aside(cluster))
    cluster.send(log_of("set-1", [{"op": "drop"}]))
    wait_until(lambda: len(notices(cluster)) == 2)
    states = [alert.state for alert in cluster.alerts() if alert.kind == "column-missing"]
    assert (states, cluster.updates()[-1].reason, cluster.standings()) == (
        ["raised", "cleared"],
        "dropped",
        {},
    )


@pytest.mark.slow
def test_dropping_it_says_its_last_word_and_frees_its_name(cluster, worker, bugs):
    (bugs / "applying").write_text("400")
    before = by_dataset(cluster.updates())["set-1"]
    again = [message for message in LOG[:900] if message[0] == b"set-1"]
    cluster.send(LOG[1_200:1_800])
    cluster.wait_until_processed()
    cluster.send(log_of("set-1", [{"op": "drop"}]) + again)
    wait_until(lambda: len(notices(cluster)) == 2)
    worker.kill().start(fault="bugs").wait_until_serving()
    cluster.wait_until_processed()

    history = by_dataset(cluster.updates())["set-1"]
    old, new = history[: len(before) + 1], history[len(before) + 1 :]
    assert_unbroken(old)
    assert (old[-1].reason, old[-1].features, old[-1].sequence) == ("dropped", (), 401)
    assert new == uninterrupted(again)
    assert set_aside(cluster) == {}
