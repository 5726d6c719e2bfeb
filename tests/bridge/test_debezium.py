import math
import random
from base64 import b64encode
from dataclasses import replace

import pytest

from stream_fs.bridge.plan import BridgeError
from stream_fs.engine.dataset import Dataset
from tests.bridge.driver import Driver, base64, change, struct, wrapped

UNAVAILABLE = "__debezium_unavailable_value"
KEY = {"id": 1}


def decimal(scale):
    return {
        "type": "bytes",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": str(scale)},
    }


def named(name, kind="int64"):
    return {"type": kind, "name": name}


VARIABLE = struct("io.debezium.data.VariableScaleDecimal", scale={"type": "int32"}, value={"type": "bytes"})


@pytest.mark.parametrize("with_schema", [True, False])
def test_a_row_from_snapshot_to_tombstone(with_schema):
    bridge = Driver("debezium")
    key = {"schema": struct(id={"type": "int32"}), "payload": KEY} if with_schema else KEY

    def send(payload):
        return bridge.send(key, wrapped(payload, id={"type": "int32"}) if with_schema else payload)

    assert send(change("r", {"id": 1, "age": 31, "y": None})) == [
        {"op": "add", "id": "1", "values": {"age": 31}}
    ]
    assert send(change("u", {"id": 1, "age": None, "y": "paid"})) == [
        {"op": "upsert", "id": "1", "values": {"age": None}, "label": "paid"}
    ]
    assert send(change("d", before={"id": 1, "age": 0, "y": None})) == [{"op": "delete", "id": "1"}]
    assert bridge.send(key, None) == []
    assert send(change("c", {"id": 1, "age": 2, "y": 0})) == [
        {"op": "add", "id": "1", "values": {"age": 2}, "label": 0}
    ]
    assert bridge.causes == []


@pytest.mark.parametrize("tombstone", [None, {"schema": None, "payload": None}, b"null"])
def test_a_tombstone_whose_delete_was_compacted_away_still_deletes(tombstone):
    assert Driver("debezium").send(KEY, tombstone) == [{"op": "delete", "id": "1"}]


def test_a_message_event_is_no_row():
    bridge = Driver("debezium")
    assert bridge.send({"prefix": "p"}, {"op": "m", "source": {}, "message": {"prefix": "p"}}) == []
    assert bridge.causes == []


def test_composite_keys_stay_apart_and_are_no_features():
    bridge = Driver("debezium")
    for key in ({"a": "1,2", "b": "3"}, {"a": "1", "b": "2,3"}, {"b": "3", "a": "1,2"}):
        bridge.send(key, change("c", key | {"x": 1, "y": 0}))
    assert list(bridge.table.values()) == [{"x": 1, "label": 0}] * 2


def test_a_declared_key_column_is_a_feature():
    bridge = Driver("debezium", settings={"columns": {"shop": {"type": "categorical"}}})
    bridge.send({"shop": 7, "n": 1}, change("c", {"shop": 7, "n": 1, "y": 0}))
    assert list(bridge.table.values()) == [{"shop": 7, "label": 0}]


def test_decimal_keys_keep_every_digit():
    bridge = Driver("debezium")
    for unscaled, scale in ((10**30, 0), (10**30 + 1, 0), (10**31, 1)):
        key = {"id": {"scale": scale, "value": base64(unscaled, 16)}}
        bridge.send(key, change("c", key | {"y": 0}))
    assert list(bridge.table) == [str(10**30), str(10**30 + 1)]


def test_a_changed_primary_key_moves_the_row_in_either_order():
    steps = [({"id": 1}, change("d", before={"id": 1}), 0), ({"id": 2}, change("c", {"id": 2, "y": 0}), 1)]
    for order in (steps, steps[::-1]):
        bridge = Driver("debezium")
        bridge.send(KEY, change("c", {"id": 1, "y": 0}))
        for key, value, partition in order:
            bridge.send(key, value, partition=partition)
        assert bridge.table == {"2": {"label": 0}}


def test_a_table_without_a_primary_key():
    bridge = Driver("debezium")
    bridge.send(None, change("c", {"code": "a", "y": 0}))
    bridge.send(None, change("u", {"code": "a", "y": 1}))
    assert list(bridge.table.values()) == [{"code": "a", "label": 0}]
    assert "--id" in bridge.causes[0]

    bridge = Driver("debezium", id_columns=("code",))
    bridge.send(None, change("c", {"code": "a", "y": 0}))
    bridge.send(None, change("u", {"code": "b", "y": 1}, before={"code": "a", "y": 0}))
    assert bridge.table == {"b": {"label": 1}}
    bridge.send(None, change("d", before={"code": "b", "y": 1}))
    bridge.send(None, None)
    assert (bridge.table, bridge.causes) == ({}, [])


@pytest.mark.parametrize(
    "placeholder",
    [
        UNAVAILABLE,
        b64encode(UNAVAILABLE.encode()).decode(),
        UNAVAILABLE.encode().hex(),
        [UNAVAILABLE],
        list(UNAVAILABLE.encode()),
        ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        {UNAVAILABLE: UNAVAILABLE},
        f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}',
    ],
)
def test_an_unavailable_value_is_unchanged(placeholder):
    bridge = Driver("debezium")
    bridge.send(KEY, change("c", {"id": 1, "text": "long", "x": 1, "y": "long label"}))
    bridge.send(KEY, change("u", {"id": 1, "text": placeholder, "x": 2, "y": placeholder}))
    assert (bridge.table, bridge.warnings) == ({"1": {"text": "long", "x": 2, "label": "long label"}}, [])


@pytest.mark.parametrize(
    ("kind", "sent", "read"),
    [
        (decimal(2), base64(1234), 12.34),
        (decimal(2), base64(-1, 1), -0.01),
        (decimal(-3), base64(5), 5000),
        (decimal(2), 12.34, 12.34),
        (decimal(2), None, None),
        (VARIABLE, {"scale": 3, "value": base64(-1500)}, -1.5),
        ({"type": "double"}, "-Infinity", -math.inf),
        (named("io.debezium.time.Date", "int32"), 17_702, 1_529_452_800),
        (named("org.apache.kafka.connect.data.Date", "int32"), 17_702, 1_529_452_800),
        (named("io.debezium.time.IsoDate", "string"), "2018-06-20Z", 1_529_452_800),
        (named("io.debezium.time.Timestamp"), 1_529_507_596_945, 1_529_507_596.945),
        (named("io.debezium.time.MicroTimestamp"), 1_529_507_596_945_104, 1_529_507_596.945104),
        (named("io.debezium.time.NanoTimestamp"), 1_529_507_596_945_104_000, 1_529_507_596.945104),
        (named("io.debezium.time.ZonedTimestamp", "string"), "2018-06-20T17:13:16.5+02:00", 1_529_507_596.5),
        (named("io.debezium.time.ZonedTimestamp", "string"), "-infinity", -math.inf),
        (named("io.debezium.time.ZonedTimestamp", "string"), "-0043-03-15T00:00:00.000000Z", -63_517_824_000),
        (named("io.debezium.time.Date", "int32"), 2_146_033_979, math.inf),
        (named("io.debezium.time.Date", "int32"), -2_147_472_691, -math.inf),
        (named("io.debezium.time.IsoDate", "string"), "+5877611-06-21Z", math.inf),
        (named("io.debezium.time.Timestamp"), -9_223_372_036_832_400_000, -math.inf),
        (named("io.debezium.time.MicroTimestamp"), 2**63 - 1, math.inf),
        (struct("io.debezium.time.StructuredDate"), {"year": 12_000, "month": 1, "day": 1}, 316_516_204_800),
        (struct("io.debezium.time.StructuredDate"), {"specialValue": "NEGATIVE_INFINITY"}, -math.inf),
        (struct("io.debezium.time.StructuredZonedTime"), {"hour": 1, "offsetSeconds": 7_200}, 82_800),
        (struct("io.debezium.time.StructuredDuration"), {"hours": -30, "seconds": -1}, -108_001),
        (named("io.debezium.time.MicroTime"), 3_600_500_000, 3_600.5),
        (named("io.debezium.time.ZonedTime", "string"), "01:00:00.5Z", 3_600.5),
        (named("io.debezium.time.Interval", "string"), "P0Y1M1DT0H-1M6.5S", 2_629_800 + 86_400 - 53.5),
        ({"type": "array", "items": {"type": "int32"}}, [1, 2], "[1,2]"),
        (struct(y={"type": "double"}, x={"type": "double"}), {"y": 1.5, "x": 2.5}, '{"x":2.5,"y":1.5}'),
    ],
)
def test_logical_types(kind, sent, read):
    [event] = Driver("debezium").send(KEY, wrapped(change("c", {"id": 1, "x": sent, "y": 0}), x=kind))
    assert event["values"] == {"x": read}


def test_the_engine_finds_a_decimal_column_that_decides_the_label():
    bridge = Driver("debezium")
    for row in range(300):
        cents = row * 7919 % 2_000 - 1_000
        after = {"id": row, "price": base64(cents), "noise": row % 7, "y": cents > 0}
        bridge.send({"id": row}, wrapped(change("r", after), price=decimal(2)))
    dataset = Dataset()
    dataset.apply(bridge.events)
    assert dataset.report().features == ("price",)


def test_an_unavailable_array_of_dates_is_unchanged():
    bridge, dates = Driver("debezium"), {"type": "array", "items": named("io.debezium.time.Date", "int32")}
    bridge.send(KEY, wrapped(change("c", {"id": 1, "x": [1], "y": 0}), x=dates))
    bridge.send(KEY, wrapped(change("u", {"id": 1, "x": list(UNAVAILABLE.encode()), "y": 1}), x=dates))
    assert bridge.table == {"1": {"x": "[86400]", "label": 1}}


def test_a_row_that_is_added_without_a_large_value_is_a_dead_letter_too():
    bridge = Driver("debezium")
    bridge.send(KEY, change("c", {"id": 1, "text": UNAVAILABLE, "x": 1, "y": 0}))
    assert bridge.table == {"1": {"x": 1, "label": 0}}
    assert "without 'text'" in bridge.causes[0]


def test_values_that_need_no_schema():
    key = {"id": "infinity"}
    row = {"rate": {"scale": 1, "value": base64(25, 1)}, "until": "infinity", "y": 0}
    row["on"] = {"year": 1970, "month": 1, "day": 2, "specialValue": None}
    bridge = Driver("debezium")
    bridge.send(key, change("c", key | row))
    assert bridge.table == {"infinity": {"rate": 2.5, "until": math.inf, "on": 86_400, "label": 0}}


def send_column(bridge, cells):
    for row, cell in enumerate(cells):
        bridge.send({"id": row}, change("c", {"id": row, "price": cell, "y": 0}))


@pytest.mark.parametrize("size", range(1, 10))
def test_decimals_without_a_schema_stop_the_bridge_until_they_are_named(size):
    chance = random.Random(size)
    cents = [chance.randrange(256**size // 512 + 1, 256**size // 2) for _ in range(30)]
    cells = [base64(number, size) for number in cents]
    with pytest.raises(BridgeError, match="--base64-decimal price=SCALE") as raised:
        send_column(Driver("debezium"), cells)
    assert not any(cell in str(raised.value) for cell in cells)

    send_column(bridge := Driver("debezium", decimals={"price": 2}), cells)
    assert [float(row["price"]) for row in bridge.table.values()] == [number / 100 for number in cents]
    send_column(bridge := Driver("debezium", settings={"columns": {"price": {"type": "categorical"}}}), cells)
    assert ([row["price"] for row in bridge.table.values()], bridge.warnings) == (cells, [])


@pytest.mark.parametrize(
    "cells",
    [
        ["Oslo", "Rome", "Bern", "Lima", "Riga", "Brussels", "paid", "open", "OPEN"],
        [f"A{number}" for number in range(100, 130)],
        ["plain words", *(base64(40_000 + 977 * number, 3) for number in range(30)), "AQ=="],
    ],
)
def test_text_is_not_taken_for_decimals(cells):
    send_column(bridge := Driver("debezium"), cells)
    assert (len(bridge.table), bridge.warnings) == (len(cells), [])


def test_columns_with_a_default_are_named_until_a_null_shows_that_they_are_safe():
    def warnings(y):
        bridge.warnings.clear()
        text = {"type": "string", "optional": True}
        columns = {"a": text, "b": {"type": "int32", "default": 1}, "y": text | {"default": "open"}}
        bridge.send(KEY, wrapped(change("c", {"id": 1, "a": None, "b": 1, "y": y}), **columns))
        return bridge.warnings

    bridge = Driver("debezium")
    assert "a NULL in 'y' arrives" in warnings("open")[0]
    assert warnings(None) == []
    assert warnings("open") == []


def test_json_from_a_mysql_snapshot_is_spelled_as_in_its_log():
    bridge, kind = Driver("debezium"), named("io.debezium.data.Json", "string")
    for row, (op, text) in enumerate([("r", '{"a": [1, " "]}'), ("c", '{"a":[1," "]}')]):
        bridge.send(
            {"id": row}, wrapped(change(op, {"id": row, "x": text, "y": 0}, connector="mysql"), x=kind)
        )
    assert bridge.table["0"] == bridge.table["1"]


def test_flattened_events():
    bridge = Driver("debezium")
    bridge.send(KEY, {"id": 1, "x": 5, "y": 0, "__deleted": "false", "__lsn": 7})
    bridge.send(KEY, {"id": 1, "x": UNAVAILABLE, "y": 1, "__op": "u"})
    assert bridge.table == {"1": {"x": 5, "label": 1}}
    bridge.send(KEY, {"id": 1, "x": None, "y": None, "__deleted": "true"})
    assert bridge.table == {}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (change("x", {"y": 0}), "op is none of"),
        (change("c"), "no `after`"),
        ({"ping": "secret"}, "neither a change event"),
        (change("c", '{"_id": 1}'), "MongoDB"),
        (change("c", {"y": 0}, lsn=2**70), "out of range"),
        (wrapped(change("c", {"x": "secret!", "y": 0}), x=decimal(2)), "does not fit"),
        (
            wrapped(change("c", {"x": {"scale": -(10**9), "value": "AQ=="}, "y": 0}), x=VARIABLE),
            "does not fit",
        ),
        ({"schema": 5, "payload": {}}, "does not fit"),
    ],
)
def test_bad_changes_are_rejected_without_their_cells(value, cause):
    bridge = Driver("debezium")
    assert bridge.send(KEY, value) == []
    assert cause in bridge.causes[0]
    assert "secret" not in bridge.causes[0]


def test_a_mistyped_label_stops_the_bridge_before_any_event():
    bridge = Driver("debezium", label="outcom")
    row = change("c", {"id": 1, "outcome": 0})
    with pytest.raises(BridgeError, match="nearest names are 'outcome'"):
        bridge.send(KEY, row)
    bridge.plan = replace(bridge.plan, label_added_later=True)
    assert bridge.send(KEY, row) == [{"op": "add", "id": "1", "values": {"outcome": 0}}]
