"""Truncates and new snapshots, among changes that come in any order and more than once."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fs.bridge import truncates
from stream_fs.bridge.progress import Message
from tests.bridge.driver import Driver, change, snapshot_row

KEY = {"id": 1}


def test_two_tables_share_neither_ids_nor_a_truncate():
    bridge = Driver("debezium", topics=("east", "west"))
    for topic in bridge.plan.topics:
        bridge.send(KEY, change("c", {"id": 1, "y": 0}), topic)
    bridge.send(None, change("t", lsn=9), "east")
    assert list(bridge.table) == ["east/1", "west/1"]
    assert "several tables" in bridge.causes[0]


SOURCES = [
    lambda n: {"lsn": 100 + n},
    lambda n: {"lsn": None, "file": f"mysql-bin.{999_998 + n // 4}", "pos": n % 4, "row": 0},
    lambda n: {"lsn": None, "scn": str(95 + n)},
    lambda n: {"lsn": None, "ts_ms": 100 + n},
]


@given(
    st.lists(st.tuples(st.sampled_from("uuuudt"), st.integers(0, 5)), max_size=30),
    st.sampled_from(SOURCES),
    st.sampled_from([1, 3, 1_000]),
    st.randoms(),
)
def test_truncates_give_the_databases_table_however_partitions_interleave(
    statements, source, spacing, random
):
    partitions, table = [[], [], []], {}
    for n, (op, row) in enumerate(statements):
        key = {"id": row}
        if op == "t":
            table.clear()
            random.choice(partitions).append((None, change("t", **source(n))))
        elif op == "d":
            table.pop(str(row), None)
            partitions[row % 3] += [(key, change("d", before=key, **source(n))), (key, None)]
        else:
            table[str(row)] = {"label": n}
            partitions[row % 3].append((key, change("u", key | {"y": n}, **source(n))))

    bridge = Driver("debezium")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(truncates, "_OFFSETS_PER_MARK", spacing)
        while waiting := [number for number in range(3) if partitions[number]]:
            number = random.choice(waiting)
            bridge.send(*partitions[number].pop(0), partition=number)
    assert (bridge.table, bridge.causes) == (table, [])


def test_reading_again_repeats_no_dead_letter_and_a_failover_loses_no_row():
    bridge = Driver("debezium")
    bridge.send(KEY, b"garbage", partition=1)
    bridge.send(KEY, change("c", {"id": 1, "y": 0}, lsn=600), partition=1)
    bridge.send(None, change("t", lsn=500))
    bridge.send({"id": 2}, change("c", {"id": 2, "y": 0}, lsn=3, ts_ms=1_000, sent=1_004), partition=1)
    assert (list(bridge.table), len(bridge.causes)) == (["1", "2"], 1)


def send_row(bridge, message, partition=0, **more):
    return bridge.send({"id": message["after"]["id"]}, message, partition=partition, **more)


@pytest.mark.parametrize("is_row_first", [True, False])
@pytest.mark.parametrize(("lsn", "sent"), [(400, 60_000), (600, 60_002)], ids=["sent before", "read before"])
def test_an_incremental_snapshots_row_does_not_outlive_a_truncate(is_row_first, lsn, sent):
    """The connector is a minute behind the database, whose clock a truncate bears."""
    bridge = Driver("debezium")
    send_row(bridge, change("c", {"id": 1, "y": 0}), 1)
    row = snapshot_row({"id": 1, "y": 0}, lsn, sent, "incremental", commit=lsn)
    messages = [(KEY, row, "rows", 1), (None, change("t", lsn=500, sent=60_001))]
    for message in messages if is_row_first else messages[::-1]:
        bridge.send(*message)
    assert (bridge.table, bridge.causes) == ({}, [])


@pytest.mark.parametrize(("row", "sent"), [({}, 90_000), ({"x": 7}, 20)], ids=["later", "wider"])
def test_an_incremental_snapshot_after_a_truncate_brings_what_is_new(row, sent):
    bridge = Driver("debezium")
    send_row(bridge, change("c", {"id": 2, "y": 0}))
    bridge.send(None, change("t", lsn=500))
    send_row(bridge, snapshot_row({"id": 1, "y": 0} | row, 600, sent, "incremental", commit=600))
    assert bridge.table == {"1": row | {"label": 0}}


@given(st.randoms())
def test_a_new_initial_snapshot_replaces_the_rows_however_partitions_interleave(random):
    first = [snapshot_row({"id": row, "y": 0}, 100, 10 + row) for row in range(6)]
    second = [snapshot_row({"id": row, "y": 1}, 200, 5_000 + row) for row in (0, 1, 3)]
    # Row 8's transaction began before the second snapshot, and ended after it.
    later = [change("c", {"id": row, "y": 2}, lsn=lsn, sent=6_000) for row, lsn in ((8, 190), (11, 210))]
    messages = [*first, change("c", {"id": 7, "y": 0}, lsn=150, sent=20), *second, *later]
    partitions = [[sent for sent in messages if sent["after"]["id"] % 3 == number] for number in range(3)]
    bridge = Driver("debezium")
    while waiting := [number for number in range(3) if partitions[number]]:
        number = random.choice(waiting)
        send_row(bridge, partitions[number].pop(0), number)
    labels = {row: cells["label"] for row, cells in bridge.table.items()}
    assert (labels, bridge.causes) == ({"0": 1, "1": 1, "3": 1, "8": 2, "11": 2}, [])


@pytest.mark.parametrize(("commit", "run"), [(150, None), (None, b"first")])
def test_a_blocking_snapshot_clears_nothing(commit, run):
    record = SimpleNamespace(topic="", partition=0, offset=0, key=None, value=None, timestamp=0)
    record.headers = [("__debezium.context.taskId", b"0"), ("__debezium.context.runId", run)]
    bridge = Driver("debezium")
    send_row(bridge, snapshot_row({"id": 1, "y": 0}, 100, 10), run=run)
    send_row(bridge, snapshot_row({"id": 2, "y": 0}, 200, 20, commit=commit), run=Message.of(record).run)
    assert [event["op"] for event in bridge.events] == ["add", "add"]


def test_a_new_snapshot_of_one_of_two_tables_is_a_dead_letter():
    bridge = Driver("debezium", topics=("east", "west"))
    for topic, row, lsn in (("east", 1, 100), ("west", 1, 120), ("east", 2, 200), ("east", 3, 200)):
        bridge.send({"id": row}, snapshot_row({"id": row, "y": 0}, lsn, lsn), topic)
    assert (len(bridge.table), len(bridge.causes)) == (4, 1)
    assert "new snapshot" in bridge.causes[0]


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.sampled_from("uuuudtkk"), st.integers(0, 5)), max_size=16),
    st.integers(1, 3),
    st.randoms(),
)
def test_second_deliveries_give_the_databases_table(statements, count, random):
    """At each `k`, Connect is killed, and goes back to some earlier change."""
    partitions, table, log, clock = [[] for _ in range(count)], {}, [], iter(range(100, 10_000))

    def deliver(op, row, lsn):
        key, stamps = {"id": row}, {"lsn": lsn, "ts_ms": lsn, "sent": next(clock)}
        if op == "t":
            random.choice(partitions).append((None, change("t", **stamps)))
        elif op == "d":
            partitions[row % count] += [(key, change("d", before=key, **stamps)), (key, None)]
        else:
            partitions[row % count].append((key, change("u", key | {"y": lsn}, **stamps)))

    for lsn, (op, row) in enumerate(statements, start=1):
        if op == "k":
            for logged in log[random.randint(0, len(log)) :]:
                deliver(*logged)
            continue
        log.append((op, row, lsn))
        deliver(*log[-1])
        table = {name: cells for name, cells in table.items() if op != "t" and name != str(row)}
        table |= {str(row): {"label": lsn}} if op == "u" else {}

    bridge = Driver("debezium")
    while waiting := [number for number in range(count) if partitions[number]]:
        number = random.choice(waiting)
        bridge.send(*partitions[number].pop(0), partition=number)
    assert (bridge.table, bridge.causes) == (table, [])
