"""Which row a change means, where --id names other columns than the key's, and where there is no key."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridge.driver import Driver, change, wrapped

UNAVAILABLE = "__debezium_unavailable_value"


def by_code(**choices):
    return Driver("debezium", id_columns=("code",), **choices)


def write(bridge, op, pk, code, **more):
    return bridge.send({"pk": pk}, change(op, {"pk": pk, "code": code, "y": 0}, **more))


def delete(bridge, pk, code, **more):
    """Under the default replica identity, `code` is filler."""
    key = {"pk": pk}
    return bridge.send(key, change("d", before=key | {"code": code, "y": None}, **more)) + bridge.send(
        key, None
    )


@pytest.mark.parametrize(("blank", "filler"), [(0, 0), ("", ""), (0, None)])
def test_a_delete_finds_its_row_by_the_key_and_not_by_filler(blank, filler):
    bridge = by_code()
    write(bridge, "c", 1, blank)
    write(bridge, "c", 2, 7)
    assert delete(bridge, 2, filler, lsn=2) == [{"op": "delete", "id": "7"}]
    assert delete(bridge, 99, filler, lsn=3) == []
    assert (list(bridge.table), bridge.causes) == ([str(blank)], [])


def test_a_default_is_filler_too():
    bridge = by_code()
    write(bridge, "c", 1, "none")
    write(bridge, "c", 2, "b")
    deletion = change("d", before={"pk": 2, "code": "none"}, lsn=2)
    bridge.send({"pk": 2}, deletion)
    assert (list(bridge.table), len(bridge.causes)) == (["none", "b"], 1)
    bridge.send({"pk": 2}, wrapped(deletion, code={"type": "string", "default": "none"}))
    assert list(bridge.table) == ["none"]


def test_an_update_with_no_before_moves_the_row_and_an_unavailable_id_is_the_remembered_one():
    bridge = by_code()
    write(bridge, "c", 1, "a")
    write(bridge, "u", 1, "b", lsn=2)
    write(bridge, "u", 1, UNAVAILABLE, lsn=3)
    write(bridge, "u", 2, UNAVAILABLE, lsn=4)
    assert (list(bridge.table), len(bridge.causes)) == (["b"], 1)
    assert bridge.send({"pk": 1}, None) == [{"op": "delete", "id": "b"}]


def test_a_forgotten_key_is_refused_unless_before_is_whole():
    bridge = by_code(remember=1)
    for pk in range(3):
        write(bridge, "c", pk + 10, pk)
    assert delete(bridge, 11, 0) == []
    assert ["REPLICA IDENTITY" in cause for cause in bridge.causes] == [True]
    assert delete(bridge, 11, 1) == [{"op": "delete", "id": "1"}]


def test_a_key_that_several_rows_share_moves_none_of_them():
    bridge = by_code()
    for lsn, (op, code) in enumerate(["ca", "cb", "ua", "cc"], start=1):
        write(bridge, op, 1, code, lsn=lsn)
    delete(bridge, 1, "b", lsn=9)
    assert (list(bridge.table), bridge.causes) == (["a", "c"], [])


def test_under_the_replica_identity_of_the_ids_index_the_key_is_filler():
    bridge = by_code()
    write(bridge, "c", 0, "a")
    write(bridge, "c", 1, "b")
    delete(bridge, 0, "b", lsn=2)
    assert (list(bridge.table), bridge.causes) == (["a"], [])


def test_a_key_that_is_filler_is_refused_and_a_true_zero_is_not():
    bridge = Driver("debezium")
    write(bridge, "c", 1, "b")
    assert (delete(bridge, 0, "b"), len(bridge.causes)) == ([], 1)
    write(bridge, "c", 0, "a")
    assert delete(bridge, 0, "a") == [{"op": "delete", "id": "0"}]


def test_starting_over_forgets_the_keys():
    bridge = by_code()
    write(bridge, "c", 1, "a")
    bridge.step([], start_over=True)
    assert not any(record.startswith(b"key/") for record in bridge.stored)
    assert delete(bridge, 1, "") == []


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.sampled_from("wwwwdk"), st.integers(1, 3), st.integers(0, 2)), max_size=16),
    st.booleans(),
    st.randoms(),
)
def test_ids_that_move_between_keys_give_the_databases_table(statements, is_full, random):
    """Each key has its partition. At each `k`, Connect is killed, and goes back to some earlier change."""
    partitions, table, log, clock = {1: [], 2: [], 3: []}, {}, [], iter(range(100, 10_000))

    def deliver(op, pk, after, before, lsn):
        partitions[pk].append(change(op, after, before, lsn, next(clock), ts_ms=lsn))
        partitions[pk] += [None] * (op == "d")

    for lsn, (op, pk, code) in enumerate(statements, start=1):
        old, start = table.get(pk), len(log)
        if op == "k":
            start = random.randint(0, len(log))
        elif op == "d" and old:
            log.append(("d", pk, None, table.pop(pk) | ({} if is_full else {"code": 0, "y": None}), lsn))
        elif op == "w" and all(row["code"] != code for row in table.values() if row is not old):
            table[pk] = {"pk": pk, "code": code, "y": lsn}
            log.append(("u" if old else "c", pk, table[pk], old if is_full else None, lsn))
        for logged in log[start:]:
            deliver(*logged)

    bridge = by_code()
    while waiting := [pk for pk in partitions if partitions[pk]]:
        pk = random.choice(waiting)
        bridge.send({"pk": pk}, partitions[pk].pop(0), partition=pk)
    expected = {str(row["code"]): {"pk": pk, "label": row["y"]} for pk, row in table.items()}
    assert (bridge.table, bridge.causes) == (expected, [])


def test_equal_rows_with_no_key_all_count_but_once():
    bridge = Driver("debezium")
    for sent in (10, 9_000):
        for x in (1, 1, 2, 1):
            bridge.send(None, change("c", {"x": x, "y": 0}, sent=sent))
    assert [row["x"] for row in bridge.table.values()] == [1, 1, 2, 1]
