"""Any reader can tell how each dataset stands, whether or not it has had an update."""

import pytest

from stream_fs.kafka.standings import STANDINGS, standing_in
from stream_fs.kafka.topics import EVENTS
from tests.kafka.streams import log_of
from tests.kafka.waiting import wait_until


def unlabelled(name, ids):
    return log_of(name, ({"op": "add", "id": id, "values": {"x": id}} for id in ids))


@pytest.mark.slow
def test_standings_follow_rows_and_drops_through_a_crash(cluster):
    def rows():
        return {name: standing.rows for name, standing in cluster.standings().items()}

    def times_written(name):
        return sum(found[0] == name for found in map(standing_in, cluster.read(STANDINGS)) if found)

    cluster.send(unlabelled("idle", range(5)) + unlabelled("busy", range(2_000)) + unlabelled("gone", [1]), 0)
    worker = cluster.worker()
    wait_until(lambda: rows() == {"idle": 5, "busy": 2_000, "gone": 1})
    idle, written = cluster.standings()["idle"], times_written("idle")
    stamps = [record.timestamp / 1000 for record in cluster.read(EVENTS) if record.key == b"idle"]
    assert (idle.version, idle.sequence, idle.labelled, idle.set_aside) == (0, 5, 0, None)
    assert idle.last_event in stamps

    cluster.send(unlabelled("busy", range(2_000, 2_010)) + log_of("gone", [{"op": "drop"}]))
    wait_until(lambda: rows() == {"idle": 5, "busy": 2_010})
    assert times_written("idle") == written

    worker.kill().start()
    cluster.send(unlabelled("busy", [-1]))
    wait_until(lambda: rows() == {"idle": 5, "busy": 2_011})
    assert cluster.standings()["idle"] == idle
