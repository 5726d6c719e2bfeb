"""A window, clear or drop ends a memory pause, though events wait before it."""

import numpy as np
import psutil
import pytest

from stream_fs.engine.dataset import Dataset
from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.topics import DEAD_LETTERS
from stream_fs.kafka.worker.overtaking import frees_memory
from stream_fs.messages.codec import event_from_map
from tests.kafka.streams import by_dataset, drifting_log, log_of, uninterrupted
from tests.kafka.waiting import wait_until

OTHERS = drifting_log(600, datasets=2)
REPORT = {"op": "report"}
WINDOW = {"op": "configure", "settings": {"window": 100}}
KEEP = {"op": "configure", "settings": {"keep": ["f7"]}}
CLEAR, DROP = {"op": "clear"}, {"op": "drop"}


def rows(start, stop, columns=50):
    cells = np.random.default_rng(start).integers(3, size=(stop - start, columns)).tolist()
    return [
        {"op": "add", "id": id, "values": {f"f{n}": cell for n, cell in enumerate(row)}, "label": row[0]}
        for id, row in enumerate(cells, start)
    ]


FIRST, WAITING, LATER = rows(0, 1_250), rows(1_250, 1_300), [*rows(1_300, 1_350), REPORT]


@pytest.mark.parametrize(
    ("sent", "applied"),
    [
        ([*WAITING, KEEP, CLEAR], [CLEAR, KEEP]),
        pytest.param([*WAITING, KEEP, DROP], [DROP], marks=pytest.mark.slow),
        pytest.param([*WAITING, WINDOW], [WINDOW, *WAITING], marks=pytest.mark.slow),
        pytest.param([KEEP, *WAITING, WINDOW], [WINDOW, KEEP, *WAITING, WINDOW], marks=pytest.mark.slow),
    ],
    ids=["clear", "drop", "window", "window behind other settings"],
)
def test_pause_ends_and_replay_is_exact(cluster, sent, applied):
    cluster.partitions = 1
    cluster.send(log_of("big", FIRST))
    worker = cluster.worker(fault="costly_cells")
    wait_until(lambda: worker.logged("paused for want of memory"))
    cluster.send(OTHERS[:300] + log_of("big", sent))
    cluster.wait_until_processed()
    worker.wait_until_serving()

    worker.kill().start(fault="costly_cells")
    cluster.send(OTHERS[300:] + log_of("big", LATER))
    cluster.assert_same_as_run(uninterrupted(OTHERS + log_of("big", [*FIRST, *applied, *LATER])))
    assert worker.logged("restored")[-1]["replayed"] > 300
    assert len(worker.logged("applied early")) == 1
    assert not worker.logged("going on from") and not cluster.read(DEAD_LETTERS)


@pytest.mark.slow
@pytest.mark.parametrize("end", ["stop", "kill"], ids=["loading", "replaying"])
def test_drop_ends_a_pause_in_the_restore(cluster, end):
    cluster.partitions = 1
    cluster.send(OTHERS[:300] + log_of("big", FIRST))
    worker = cluster.worker()
    cluster.wait_until_processed()
    # More than one fetch, so that a replay asks for memory again.
    cluster.send([(b"set-0", b'{"op": "resume"}')] * 10_001)
    cluster.wait_until_processed()
    wait_until(lambda: cluster.standings()["big"].rows == len(FIRST))
    getattr(worker, end)().start(fault="costly_cells")
    wait_until(lambda: worker.logged("paused for want of memory"))
    assert len(worker.logged("restored")) == 1

    cluster.send(OTHERS[300:] + log_of("big", [DROP, *LATER]))
    wait_until(lambda: worker.logged("no longer set aside"))
    cluster.assert_same_as_run()
    worker.wait_until_serving()


@pytest.mark.slow
def test_drop_gives_real_memory_back(cluster):
    cluster.partitions = 1
    worker = cluster.worker("--method", "granularity")
    cluster.send(log_of("big", [*rows(0, 50), REPORT, DROP]))
    cluster.wait_until_processed()
    idle = psutil.Process(worker.process.pid).memory_info().rss // 2**20
    worker.stop().start("--max-memory", idle + 128 + 40)
    unlabelled = [row | {"label": None} for row in rows(0, 6_000, columns=500)]
    cluster.send(log_of("big", unlabelled) + log_of("small", [REPORT]))
    wait_until(lambda: worker.logged("paused for want of memory"))
    assert "small" not in by_dataset(cluster.updates())
    cluster.send(log_of("big", [DROP]))
    cluster.wait_until_processed()
    assert "small" in by_dataset(cluster.updates())
    worker.wait_until_serving()


@pytest.mark.slow
def test_one_event_takes_neither_all_memory_nor_minutes(cluster):
    cluster.partitions = 1
    narrow = [{"op": "add", "id": id, "values": dict.fromkeys("abc", id % 2)} for id in range(45_000)]
    wide = {"op": "add", "id": -1, "values": {f"new{column}": 1 for column in range(120)}}
    slow = {"op": "configure", "settings": {"method": "partition-distance"}}
    cluster.send(log_of("tall", [*narrow, slow]))
    worker = cluster.worker(fault="little_memory")
    cluster.wait_until_processed()
    assert "--max-work" in explain(cluster.read(DEAD_LETTERS)[0])["cause"]
    cluster.send(log_of("tall", [wide]) + log_of("small", [REPORT]))
    wait_until(lambda: "small" in by_dataset(cluster.updates()))
    assert worker.logged("is set aside")[0]["cause"].startswith("MemoryError at memory.py")


@pytest.mark.parametrize(
    ("held", "event", "frees"),
    [
        (1_000, CLEAR, True),
        (100, CLEAR, False),
        (1_000, REPORT, False),
        (1_000, WINDOW, True),
        (1_000, KEEP, False),
        *(
            (1_000, {"op": "configure", "settings": {"window": same}}, False)
            for same in (2_000, 3_000, None, "x")
        ),
    ],
)
def test_only_what_shrinks_a_large_table_overtakes(held, event, frees):
    dataset = Dataset(window=2_000)
    dataset.apply(rows(0, held))
    assert frees_memory(dataset, event_from_map(event)) == frees
