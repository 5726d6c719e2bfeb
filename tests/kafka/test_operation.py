"""Dead letters, probes, metrics, the page, and memory."""

import json
import math
import time
from contextlib import closing

import psutil
import pytest

from stream_fs.kafka.connection import Connection
from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.topics import DEAD_LETTERS, EVENTS, REDUCTS, SNAPSHOTS, Topic, home_partition
from stream_fs.kafka.worker.memory import BYTES_PER_CELL, MemoryGuard, free_in_cgroup
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.limits import MAX_MESSAGE_BYTES
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import SingleNode
from tests.kafka.streams import by_dataset, drifting_log, log_of, uninterrupted
from tests.kafka.waiting import wait_until

LOG = drifting_log(2_000)


def test_bad_messages_go_to_the_dead_letters_once(cluster):
    bad = {
        b"\xff\x00 private": "neither a JSON nor a msgpack map",
        b"": "empty",
        None: "empty",
        b'{"op": "add", "id": 1, "values": {"a": '
        + b"[" * 50_000
        + b"]" * 50_000
        + b"}}": "nested too deeply",
        b'{"op": "add", "id": 1, "values": {"a": ["private"]}}': "column 'a'",
    }
    cluster.create_topic(DEAD_LETTERS, {"max.message.bytes": 2**20})
    cluster.send(LOG[:1_000] + [(b"set-0", value) for value in bad])
    bomb = b'{"op": "report"}' + b" " * MAX_MESSAGE_BYTES
    cluster.write(EVENTS, [(b"set-0", bomb)], compression_type="zstd")
    bad[bomb] = "the limit is"
    worker = cluster.worker()
    cluster.wait_until_processed()
    worker.kill().start()
    cluster.send(LOG[1_000:])
    cluster.assert_same_as_run()

    sources = {(record.partition, record.offset): record.value for record in cluster.read(EVENTS)}
    letters = cluster.read(DEAD_LETTERS)
    for letter, (value, cause) in zip(letters, bad.items(), strict=True):
        facts = explain(letter)
        assert cause in facts["cause"] and facts["dataset"] == "set-0"
        assert sources[int(facts["partition"]), int(facts["offset"])] == value
        assert int(facts["bytes"]) == len(value or b"")
        assert letter.value == value or (letter is letters[-1] and value.startswith(letter.value))
    assert 2**20 - 2_000 < len(letters[-1].value) < 2**20
    assert "private" not in worker.log


def test_update_that_is_too_large_is_trimmed_or_else_explained(cluster):
    constants = {f"constant {number} " + "x" * 200: 1 for number in range(100)}
    rows = [{"op": "add", "id": n, "values": {"a": n % 2, **constants}, "label": n % 2} for n in range(40)]
    keep = {"op": "configure", "settings": {"keep": list(constants)}}
    cluster.create_topic(REDUCTS, {"max.message.bytes": 10_000})
    cluster.send(log_of("wide", [*rows, {"op": "report"}, keep]))
    cluster.worker("--method", "granularity")
    cluster.wait_until_processed()

    report = cluster.updates()[-1]
    assert (report.reason, report.features, report.ignored) == ("report", ("a",), {})
    assert "left out" in report.notes[0]
    [letter] = cluster.read(DEAD_LETTERS)
    assert f"update {report.version + 1} is too large" in explain(letter)["cause"]


def test_metrics_and_the_page(cluster):
    odd = 'a "name"\n<script>'
    cluster.send(LOG + log_of(odd, [{"op": "report"}, {"op": "nothing"}]))
    worker = cluster.worker()
    cluster.assert_same_as_run()
    updates = by_dataset(cluster.updates())

    wait_until(lambda: worker.metric("lag") == {"0": 0, "1": 0})
    assert sum(worker.metric("events_total").values()) == len(LOG) + 1
    assert worker.metric("rejections_total")[str(home_partition(odd, 2))] == 1
    wait_until(lambda: worker.metric("rows") == {name: history[-1].rows for name, history in updates.items()})
    time.sleep(0.5)  # The figures of datasets follow a moment after the commit.
    assert worker.metric("reduct_size") == {
        name: len(history[-1].features) for name, history in updates.items()
    }
    assert worker.metric("changes_total")["set-0"] == sum(
        bool(u.added or u.removed) for u in updates["set-0"]
    )
    assert worker.metric("snapshot_age_seconds").keys() == {"0", "1"}
    [listener] = [
        end for end in psutil.Process(worker.process.pid).net_connections() if end.status == "LISTEN"
    ]
    assert listener.laddr.ip == "127.0.0.1"

    other = cluster.worker().wait_until_serving(1)
    cluster.send(log_of("late", [{"op": "report"}]))

    def listed(what):
        return json.loads(other.get(f"/api/{what}")[1])[what]

    wait_until(lambda: {line["name"] for line in listed("datasets")} == {*updates, "late"})
    assert [rejection["dataset"] for rejection in listed("rejections")] == [odd]
    assert "<html" in other.get("/")[1]


def test_worker_pauses_for_memory_and_goes_on_when_it_is_free(cluster, tmp_path):
    ballast = tmp_path / "ballast"
    worker = cluster.worker("--max-memory", 1_200, fault="ballast", variables={"BALLAST": str(ballast)})
    cluster.send(LOG[:1_000])
    cluster.wait_until_processed()
    ballast.touch()
    wait_until(lambda: len(worker.logged("paused for want of memory")) == 2)

    cluster.send(LOG[1_000:])
    wait_until(lambda: sum(worker.metric("lag").values()) == 1_000)
    assert worker.metric("memory_paused") == {None: 1}
    assert worker.get("/healthz")[0] == 200
    assert worker.get("/readyz") == (503, "paused for want of memory\n")
    assert by_dataset(cluster.updates()) == by_dataset(uninterrupted(LOG[:1_000]))
    ballast.unlink()
    cluster.assert_same_as_run()


def test_topic_that_would_lose_state_is_refused(cluster):
    cluster.create_topic(SNAPSHOTS, {"cleanup.policy": "delete"})
    worker = cluster.worker()
    assert worker.wait_for_exit() == 1
    assert worker.logged("has cleanup.policy=delete, and must have compact")


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, math.inf),
        ({"memory.max": "max\n"}, math.inf),
        (
            {"memory.max": "900\n", "memory.current": "700\n", "memory.stat": "anon 5\ninactive_file 50\n"},
            250,
        ),
        (
            {
                "memory/memory.limit_in_bytes": "900\n",
                "memory/memory.usage_in_bytes": "700\n",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50\n",
            },
            250,
        ),
    ],
)
def test_container_limit_is_read(tmp_path, files, free):
    (tmp_path / "memory").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert free_in_cgroup(tmp_path) == free


@pytest.mark.parametrize("backlog_age", [0, 10**6])
@pytest.mark.parametrize("cost", [0.01, 5, 100])
def test_snapshots_stay_a_small_share_of_a_busy_day(connection, cost, backlog_age):
    schedule = Schedule.of(WorkerOptions(connection), Topic("events", 1, {"retention.ms": "604800000"}))
    now, spent = 10**9, 0
    for _ in range(86_400):
        now += 1
        schedule.note_input(now - backlog_age, work=1, size=1)
        if schedule.is_due(now):
            schedule.note_snapshot(now, now := now + cost)
            spent += cost
    assert 0 < spent / 86_400 < 0.055


def test_snapshot_is_due_before_retention_by_size(connection):
    schedule = Schedule.of(WorkerOptions(connection), Topic("events", 1, {"retention.bytes": "1000"}))
    schedule.note_input(1, work=0, size=200)
    assert not schedule.is_due(1)
    schedule.note_input(1, work=0, size=50)
    assert schedule.is_due(1)


def test_partitions_that_restore_together_do_not_count_on_the_same_memory(monkeypatch):
    guard = MemoryGuard(None)
    monkeypatch.setattr(guard, "free", lambda: 2**30)
    cells = 2**29 // BYTES_PER_CELL
    with guard.promise(cells):
        assert not guard.has_room(cells)
    assert guard.has_room(cells)


def test_transactional_id_that_expired_costs_a_restore_and_says_why(kafka_jars, kernels):
    week = {
        "transactional.id.expiration.ms": 5_000,  # Longer than a restore and the wait for a quiet commit.
        "transaction.remove.expired.transaction.cleanup.interval.ms": 200,
    }
    with running(SingleNode(week)) as broker, closing(Cluster(Connection(broker.address), 1)) as cluster:
        cluster.send(LOG[:1_000])
        worker = cluster.worker()
        cluster.wait_until_processed()
        wait_until(lambda: not any(cluster.admin.list_transactions().values()))
        cluster.send(LOG[1_000:])
        cluster.assert_same_as_run()
        assert "InvalidProducerIdMapping" in worker.logged("trying again")[0]["cause"]
