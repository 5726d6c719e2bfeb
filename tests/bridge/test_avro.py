import pytest

from stream_fs.bridge.avro import Registry
from stream_fs.bridge.decoding import Decoder
from stream_fs.bridge.plan import BridgeError
from stream_fs.kafka.connection import UnreachableError
from tests.bridge.driver import Driver
from tests.bridge.registry import CELLS, LOAN, LOAN_KEY, ROW, framed, loan_change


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
        (framed(99, "int", 1), "schema 99 is not in the Schema Registry"),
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


def test_a_forgotten_registry_stops_the_bridge():
    with pytest.raises(BridgeError, match="--schema-registry"):
        Driver("debezium").send(LOAN_KEY, loan_change("c"))
