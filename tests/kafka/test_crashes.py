"""Whatever dies, subscribers see the updates of an uninterrupted run."""

import random
import signal
import time
from contextlib import closing

import numpy as np

from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import REDUCTS, SNAPSHOTS
from tests.kafka.brokers import running_broker
from tests.kafka.cluster import Cluster
from tests.kafka.streams import drifting_log, log_of, uninterrupted
from tests.kafka.waiting import wait_until

LOG = drifting_log(8_000)


def test_killed_at_random_moments(cluster):
    expected, rng = uninterrupted(LOG), random.Random(0)
    worker = cluster.worker("--snapshot-age", 0.2)
    for start in range(0, 8_000, 2_000):
        worker.wait_until_serving()
        cluster.send(LOG[start : start + 2_000])
        time.sleep(rng.random() * 0.4)
        worker.kill().start()
    cluster.assert_same_as_run(expected)


def test_killed_on_either_side_of_a_commit(cluster):
    cluster.send(LOG[:4_000])
    worker = cluster.worker(fault="die_before_any_checkpoint")
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert worker.start(fault="die_before_publishing").wait_for_exit() == -signal.SIGKILL
    assert cluster.read(REDUCTS, "read_uncommitted") and not cluster.updates()
    assert worker.start(fault="die_after_publishing").wait_for_exit() == -signal.SIGKILL
    cluster.send(LOG[4_000:])
    worker.start()
    cluster.assert_same_as_run()


def test_killed_inside_a_snapshot_and_old_chunks_are_cleaned_up(cluster):
    cells = np.random.default_rng(0).random((3_000, 500))
    rows = [
        {"op": "add", "id": number, "values": {f"f{column}": cell for column, cell in enumerate(row)}}
        for number, row in enumerate(cells.tolist())
    ]
    cluster.partitions = 1
    cluster.send(LOG[:2_000] + log_of("wide", rows))
    worker = cluster.worker(fault="die_inside_snapshot")
    cluster.wait_until_processed()
    worker.process.terminate()
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert cluster.checkpoint()["snapshots"][0]["offset"] == 0

    cluster.send([*LOG[2_000:4_000], *log_of("wide", [{"op": "report"}])])
    worker.start()
    cluster.wait_until_processed()
    cluster.send(LOG[4_000:])
    worker.stop().start()
    cluster.assert_same_as_run()
    worker.stop()

    named = [snapshot["chunks"] for snapshot in cluster.checkpoint()["snapshots"]]
    compacted = {record.key: record.value for record in cluster.read(SNAPSHOTS)}
    assert sum(value is not None for value in compacted.values()) == sum(chunks["count"] for chunks in named)
    assert named[0]["count"] > 16


def test_broker_is_down_at_start_and_restarts_later():
    with running_broker() as broker, closing(Cluster(Connection(broker.address))) as cluster:
        cluster.send(LOG[:3_000])
        broker.stop()
        worker = cluster.worker("--timeout", 1)
        wait_until(lambda: worker.logged("trying again"))
        assert worker.get("/healthz")[0] == 200
        assert worker.get("/readyz") == (503, "waiting for Kafka\n")

        broker.start()
        worker.wait_until_serving()
        cluster.send(LOG[3_000:6_000])
        broker.stop()
        wait_until(lambda: worker.get("/readyz")[0] == 503)

        broker.start()
        cluster.send(LOG[6_000:])
        cluster.assert_same_as_run()

        broker.stop()
        worker.stop()
