"""Datasets move with their partition, and never have two rival reducts."""

import signal

import psutil

from stream_fs.kafka.topics import EVENTS, REDUCTS, home_partition
from tests.kafka.streams import drifting_events, drifting_log, log_of, uninterrupted
from tests.kafka.waiting import wait_until

LOG = drifting_log(8_000, datasets=8)
SETTINGS = {"method": "granularity", "window": 200}


def test_second_worker_joins_leaves_and_is_killed(cluster):
    first = cluster.worker().wait_until_serving(2)
    cluster.send(LOG[:2_000])
    second = cluster.worker().wait_until_serving(1)
    cluster.send(LOG[2_000:4_000])
    cluster.wait_until_processed()
    assert not wait_until(lambda: second.metric("rows")).keys() & first.metric("rows").keys()
    assert list(first.metric("restores_total").values()) == [1]

    second.stop()
    first.wait_until_serving(2)
    cluster.send(LOG[4_000:5_000])
    second.start().wait_until_serving(1)
    cluster.send(LOG[5_000:7_000])
    cluster.evict(second.kill())
    cluster.send(LOG[7_000:])
    cluster.assert_same_as_run()


def test_paused_worker_wakes_after_losing_its_partition(cluster):
    cluster.send(LOG[:3_000])
    sleeper = cluster.worker(fault="freeze_before_publishing")
    wait_until(lambda: psutil.Process(sleeper.process.pid).status() == psutil.STATUS_STOPPED)
    cluster.evict(sleeper)
    cluster.worker()
    cluster.send(LOG[3_000:6_000])
    cluster.wait_until_processed()

    sleeper.resume()
    sleeper.wait_until_serving(1)
    cluster.send(LOG[6_000:])
    cluster.assert_same_as_run()
    assert len(cluster.read(REDUCTS, "read_uncommitted")) > len(cluster.updates())


def test_strays_are_forwarded_once_and_in_order(cluster):
    log, away = log_of("loans", drifting_events(3_000, 1, SETTINGS)), 1 - home_partition("loans", 2)
    cluster.send(log[:1_000], partition=away)
    worker = cluster.worker(fault="die_before_forwarding")
    assert worker.wait_for_exit() == -signal.SIGKILL
    worker.start()
    cluster.wait_until_processed()

    cluster.send(log[1_000:2_000])
    worker.kill().start()
    cluster.send(log[2_000:], partition=away)
    cluster.assert_same_as_run()
    assert worker.metric("forwarded_total")[str(away)] == 1_000


def test_datasets_stay_at_home_when_every_topic_grows(cluster):
    assert any(home_partition(key.decode(), 2) != home_partition(key.decode(), 5) for key, _ in LOG[:8])
    cluster.send(LOG[:3_000])
    worker = cluster.worker()
    cluster.wait_until_processed()
    worker.kill().start().wait_until_serving()
    cluster.admin.create_partitions({topic.name: 5 for topic in cluster.create_topics().values()})
    cluster.send(LOG[3_000:6_000])
    cluster.wait_until_processed()
    worker.kill().start()
    cluster.send(LOG[6_000:])
    cluster.assert_same_as_run()
    assert len(cluster.read(EVENTS)) > len(LOG)


def test_slow_dataset_holds_up_neither_the_group_nor_other_partitions(cluster, tmp_path):
    slow, release = log_of("slow", drifting_events(500, 1, SETTINGS)), tmp_path / "release"
    others = [
        (key, value) for key, value in LOG if home_partition(key.decode(), 2) != home_partition("slow", 2)
    ]
    expected = uninterrupted(others)
    cluster.send(slow + others)
    worker = cluster.worker(
        "--stall-timeout", 7, fault="slow_dataset", variables={"SLOW_UNTIL": str(release)}
    )
    wait_until(lambda: len(cluster.updates()) == len(expected))

    wait_until(lambda: worker.get("/healthz")[0] == 503)
    assert f"partition {home_partition('slow', 2)} has made no progress" in worker.get("/healthz")[1]
    release.touch()
    cluster.assert_same_as_run()
    assert worker.get("/healthz")[0] == 200
    assert worker.metric("restores_total") == {"0": 1, "1": 1}


def test_two_workers_cannot_share_a_name(cluster):
    first = cluster.worker().wait_until_serving()
    second = cluster.worker("--name", first.name)
    [loser] = wait_until(lambda: [worker for worker in (first, second) if worker.process.poll() == 1])
    assert loser.logged("give each its own --name")
