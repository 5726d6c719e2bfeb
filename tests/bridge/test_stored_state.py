"""State of format 1 still opens. `state_format_1.json` holds records that the first release wrote."""

import json
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest

from stream_fs.bridge.plan import BridgeError
from tests.bridge.driver import Driver, change, snapshot_row

RECORDS = json.loads(Path(__file__).with_name("state_format_1.json").read_text())


def resumed(format, **choices):
    bridge = Driver(format, **choices)
    bridge.stored = {key.encode(): b64decode(value) for key, value in RECORDS[format].items()}
    for topic, cursors in bridge.translator().progress.cursors.items():
        for partition, cursor in cursors.items():
            bridge.log[topic, partition] = [None] * cursor.next
    return bridge


@pytest.fixture
def table():
    """It was truncated at 20, and then got the codes 0 to 2 under the keys 10 to 12."""
    return resumed("debezium", id_columns=("code",), settings={"window": 9})


def test_nothing_of_the_progress_is_lost(table):
    old = msgspec.msgpack.decode(table.stored[b"progress"])
    assert table.step([]) == []
    new = msgspec.msgpack.decode(table.stored[b"progress"])
    assert old["format"] == 1
    assert {name: new[name] for name in old} == old | {"format": 2}


def test_the_truncate_still_holds(table):
    assert table.send({"pk": 8}, change("c", {"pk": 8, "code": 8, "y": 0}, lsn=15), partition=1) == []


def test_a_row_from_before_is_deleted_only_if_the_change_names_it(table):
    assert table.send({"pk": 11}, change("d", before={"pk": 11, "code": 0}, lsn=40)) == []
    assert "REPLICA IDENTITY" in table.causes[0]
    whole = change("d", before={"pk": 12, "code": 2}, lsn=41)
    assert table.send({"pk": 12}, whole) == [{"op": "delete", "id": "2"}]


def test_a_label_that_is_renamed_across_the_upgrade_is_noticed(table):
    with pytest.raises(BridgeError, match="--label-was y"):
        table.send({"pk": 10}, change("u", {"pk": 10, "code": 0, "x": 1, "outcome": 0}, lsn=40))


def test_a_new_snapshot_replaces_the_rows_from_before(table):
    events = table.send({"pk": 10}, snapshot_row({"pk": 10, "code": 0, "y": 0}, lsn=50, sent=5_000))
    assert [event["op"] for event in events] == ["clear", "add"]


def test_held_events_and_remembered_ids_are_still_there():
    bridge = resumed("rows", modifications=("labels",))
    assert bridge.send(b"a", {"y": 0}, "labels") == [{"op": "modify", "id": "a", "label": 0}]
    assert bridge.send(b"b", {"x": 2})[1:] == [{"op": "modify", "id": "b", "label": 1}]
