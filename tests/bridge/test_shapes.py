"""ALTER TABLE, as the rows that follow it show it."""

from dataclasses import replace

import pytest

from stream_fs.bridge.plan import BridgeError
from tests.bridge.driver import Driver, change
from tests.bridge.engine import dataset_after


def send(bridge, lsn, partition=0, topic="rows", row=1, **cells):
    return bridge.send({"id": row}, change("u", {"id": row} | cells, lsn=lsn), topic, partition)


def ignored(bridge):
    columns = dataset_after(bridge.events).settings.columns
    return [name for name in columns if columns[name].type == "ignore"]


@pytest.mark.parametrize("settings", [{}, {"keep": ["x"]}])
def test_a_dropped_column_leaves_the_reduct_at_the_next_change(settings):
    bridge = Driver("debezium", settings=settings | {"method": "granularity"})
    for row in range(20):
        send(bridge, 1, row=row, x=row % 2, z=row % 4 // 3, y=row % 2)
    assert "x" in dataset_after(bridge.events).report().features
    send(bridge, 2, z=0, y=1)
    assert dataset_after(bridge.events).report().features == ("z",)
    assert bridge.table["1"]["x"] is None
    assert "lost 'x'" in bridge.warnings[0]


@pytest.mark.parametrize("order", [(1, 2), (2, 1), (1, 2, 1)])
def test_an_older_row_brings_no_column_back(order):
    bridge = Driver("debezium")
    for lsn in order:
        send(bridge, lsn, partition=lsn, row=lsn, y=0, **{"old" if lsn == 1 else "new": 5})
    assert ignored(bridge) == ["old"]


def test_a_column_that_comes_back_has_its_declared_type_and_is_kept_again():
    settings = {"columns": {"x": {"type": "categorical"}}, "keep": ["x"]}
    bridge = Driver("debezium", settings=settings)
    send(bridge, 1, x=1, y=0)
    send(bridge, 2, y=0)
    bridge.plan = replace(bridge.plan, settings=settings | {"window": 9})
    bridge.step([])
    assert ignored(bridge) == ["x"]
    send(bridge, 3, x=2, y=0)
    dataset = dataset_after(bridge.events)
    assert (dataset.types["x"], dataset.settings.keep) == ("categorical", ("x",))
    assert "gained 'x'" in bridge.warnings[-1]


def test_starting_over_ignores_nothing_any_more():
    bridge = Driver("debezium")
    send(bridge, 1, x=1, y=0)
    send(bridge, 2, y=0)
    assert ignored(bridge) == ["x"]
    bridge.step([], start_over=True)
    assert ignored(bridge) == []


def test_a_column_stays_while_any_table_has_it():
    bridge = Driver("debezium", topics=("east", "west"))
    send(bridge, 1, topic="east", x=1, y=0)
    send(bridge, 2, topic="west", x=1)
    send(bridge, 3, topic="east", y=0)
    assert ignored(bridge) == []
    send(bridge, 4, topic="west", z=1)
    assert ignored(bridge) == ["x"]


def test_mongodbs_documents_may_differ():
    bridge = Driver("debezium")
    for fields in ({"x": 1, "y": 0}, {"z": 1}):
        bridge.send({"_id": 1}, {"_id": 1} | fields)
    assert [event["op"] for event in bridge.events] == ["upsert", "upsert"]


@pytest.mark.parametrize("added_later", [False, True])
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_renamed_label_stops_the_bridge_until_it_is_named(order, added_later):
    rows = {1: {"x": 1, "y": "a"}, 2: {"x": 2, "outcome": "b"}}
    bridge = Driver("debezium", label_added_later=added_later)
    with pytest.raises(BridgeError, match=r"'outcome'.*--label-was"):
        for lsn in order:
            send(bridge, lsn, partition=lsn, row=lsn, **rows[lsn])
    bridge.plan = replace(bridge.plan, label="outcome", former_labels=("y",))
    for lsn in (1, 2):
        send(bridge, lsn, partition=lsn, row=lsn, **rows[lsn])
    cells = {row: {name: cell for name, cell in bridge.table[row].items() if cell} for row in bridge.table}
    assert cells == {"1": {"x": 1, "label": "a"}, "2": {"x": 2, "label": "b"}}


def test_a_dropped_label_stops_the_bridge_unless_it_is_to_be_added_later():
    bridge = Driver("debezium")
    send(bridge, 1, x=1, y=0)
    with pytest.raises(BridgeError, match="no longer has the label column 'y'"):
        send(bridge, 2, x=1)
    bridge.plan = replace(bridge.plan, label_added_later=True)
    assert send(bridge, 2, x=1) == [{"op": "upsert", "id": "1", "values": {"x": 1}, "label": None}]


def test_a_renamed_key_column_keeps_the_ids():
    bridge = Driver("debezium")
    for key in ({"a": 1, "b": 2}, {"a": 2, "b": 1}):
        bridge.send(key, change("c", key | {"y": key["a"]}))
    key = {"z": 1, "b": 2}
    bridge.send(key, change("d", before=key, lsn=2))
    bridge.send(key, None)
    assert list(bridge.table.values()) == [{"label": 2}]


@pytest.mark.parametrize("first_key", [{"id": 1}, None])
def test_another_primary_key_stops_the_bridge(first_key):
    bridge, row = Driver("debezium"), {"id": 1, "code": 2, "y": 0}
    bridge.send(first_key, change("c", row))
    with pytest.raises(BridgeError, match=r"primary key of rows is now 'code'.*--id"):
        bridge.send({"code": 2}, change("u", row, lsn=2))
