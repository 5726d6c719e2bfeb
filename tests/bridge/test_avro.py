import math
from types import SimpleNamespace

import pytest

from stream_fs.bridge import avro
from stream_fs.bridge.avro import Registry
from stream_fs.bridge.decoding import Decoder
from stream_fs.bridge.plan import BridgeError
from stream_fs.errors import UnreachableError
from tests.bridge.driver import Driver
from tests.bridge.registry import CELLS, LOAN, LOAN_KEY, ROW, framed, loan_change, record


def reading(url, format="debezium", **choices):
    return Driver(format, Decoder(Registry(url).decode), **choices)


def test_debezium_in_avro(registry):
    bridge = reading(registry.url)
    bridge.send(LOAN_KEY, loan_change("c"))
    bridge.send(LOAN_KEY, loan_change("u", scan=b"__debezium_unavailable_value", y="late"))
    assert bridge.table == {"1": CELLS | {"label": "late"}}
    bridge.send(LOAN_KEY, None)
    assert (bridge.table, bridge.causes) == ({}, [])
    assert sorted(registry.requests) == ["/schemas/ids/1", "/schemas/ids/2"]


def test_a_schema_that_refers_to_another(registry):
    bridge = reading(registry.url, "rows", label="row.y", id_columns=("row.id",))
    bridge.send(None, framed(3, ROW, LOAN))
    assert bridge.table == {"1": {f"row.{name}": CELLS[name] for name in CELLS} | {"label": "paid"}}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (loan_change("c")[:-3], "does not match Avro schema 2"),
        (loan_change("c") + b"x", "longer than"),
        (framed(4, "int", 1), "not an Avro schema"),
        (framed(5, "int", 1), "contains itself"),
        (framed(6, "int", 1), "not valid Avro"),
    ],
)
def test_bad_messages_are_rejected_after_one_request(registry, message, cause):
    bridge = reading(registry.url)
    bridge.send(None, message)
    bridge.send(None, message)
    assert [cause in text for text in bridge.causes] == [True, True]
    assert len(registry.requests) == 1


@pytest.mark.parametrize("spoil", [lambda url: url.replace("me:", "you:"), lambda url: url + "/elsewhere"])
def test_a_wrong_registry_stops_the_bridge_and_shows_no_password(registry, spoil):
    with pytest.raises(BridgeError, match="check its address") as raised:
        reading(spoil(registry.url)).send(LOAN_KEY, loan_change("c"))
    assert "s3cret" not in str(raised.value)


def test_an_outage_rejects_nothing(registry):
    bridge, registry.outages = reading(registry.url), 1
    with pytest.raises(UnreachableError):
        bridge.send(LOAN_KEY, loan_change("c"))
    bridge.step(bridge.log["rows", 0])
    assert (list(bridge.table), bridge.causes) == (["1"], [])


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(avro, "time", clock)
    return clock


@pytest.mark.parametrize("number", [1, 2], ids=["key", "value"])
def test_a_registry_that_lags_is_waited_for(registry, number):
    bridge, registry.lacks = reading(registry.url), {f"/schemas/ids/{number}"}
    with pytest.raises(UnreachableError, match=f"no schema {number} yet"):
        bridge.send(LOAN_KEY, loan_change("c"))
    registry.lacks = set()
    bridge.step(bridge.log["rows", 0])
    assert (list(bridge.table), bridge.causes) == (["1"], [])


@pytest.mark.parametrize("number", [1, 2], ids=["key", "value"])
def test_a_schema_that_does_not_come_rejects_its_messages_until_it_does(registry, clock, number):
    bridge, registry.lacks = reading(registry.url), {f"/schemas/ids/{number}"}
    with pytest.raises(UnreachableError):
        bridge.send(LOAN_KEY, loan_change("c"))
    clock.now += 31
    bridge.step(bridge.log["rows", 0])
    asked = len(registry.requests)
    bridge.send(LOAN_KEY, loan_change("c"))
    assert bridge.causes == [f"schema {number} is not in the Schema Registry"] * 2
    assert (bridge.table, len(registry.requests)) == ({}, asked)

    clock.now, registry.lacks = clock.now + 3, set()
    bridge.send(LOAN_KEY, loan_change("c"))
    assert list(bridge.table) == ["1"]


def test_java_longs_that_look_framed_stay_keys_and_are_soon_not_waited_for(registry, clock):
    bridge = reading(registry.url, "rows")
    for number in range(100, 110):
        try:
            bridge.send((number << 24).to_bytes(8), {"y": 0})
        except UnreachableError:
            clock.now += 31
            bridge.step(bridge.log["rows", 0][-1:])
    assert (len(bridge.table), bridge.causes, clock.now) == (10, [], 3 * 31)


def test_values_of_connects_that_avros_own_types_cannot_hold(registry):
    plain = record(
        "Odd", hundreds="bytes", due=["null", "int"], until="long", clock="int", y=["string", "null"]
    )
    row = {"hundreds": b"\5", "due": 2_146_033_979, "until": -9_223_372_036_832_400_000, "clock": 86_400_000}
    envelope = record("Envelope", before=["null"], after=["null", plain], op="string")
    value = framed(7, envelope, {"before": None, "after": row | {"y": "open"}, "op": "c"})
    bridge = reading(registry.url)
    bridge.send(framed(8, "int", 1), value)
    cells = {"hundreds": 500, "due": math.inf, "until": -math.inf, "clock": 86_400, "label": "open"}
    assert bridge.table == {"1970-01-02": cells}
    assert "a NULL in 'y'" in bridge.warnings[0]


def test_a_forgotten_registry_stops_the_bridge():
    with pytest.raises(BridgeError, match="--schema-registry"):
        Driver("debezium").send(LOAN_KEY, loan_change("c"))
