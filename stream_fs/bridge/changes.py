"""One of Debezium's change events, out of its envelope or flattened by ExtractNewRecordState."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from stream_fs.bridge.decoding import Column, Document
from stream_fs.bridge.plan import Plan
from stream_fs.bridge.progress import Message, Moment
from stream_fs.errors import EventError

Row = dict[str, Any]


@dataclass(slots=True)
class Change:
    message: Message
    key: Any
    op: str
    before: Row | None
    after: Row | None
    moment: Moment
    connector: str | None
    connector_name: str | None
    table: str | None
    is_incremental: bool
    """Whether an incremental snapshot read the row."""
    is_initial: bool
    """Whether the snapshot with which a connector begins read it. Any other may cover only some rows."""
    columns: Mapping[str, Column] | None
    """None if no schema came with it."""


def change_of(message: Message, key: Any, document: Document, plan: Plan) -> Change:
    envelope = _envelope(key, document.fields, plan)
    if envelope["op"] not in ("c", "r", "u", "d", "t", "m"):
        raise EventError("the change's op is none of c, r, u, d, t and m")
    before, after, source = envelope.get("before"), envelope.get("after"), envelope.get("source") or {}
    if not isinstance(before, dict | None) or not isinstance(after, dict | None):
        raise EventError("the row is not a map of columns; flatten MongoDB's with ExtractNewDocumentState")
    table = ".".join(str(source.get(part) or "") for part in ("db", "schema", "table"))
    return Change(
        message=message,
        key=key,
        op=envelope["op"],
        before=before,
        after=after,
        moment=_moment(source, envelope.get("ts_ms")),
        connector=source.get("connector"),
        connector_name=str(source.get("name") or "") or None,
        table=table if source.get("table") else None,
        is_incremental=source.get("snapshot") == "incremental",
        is_initial=envelope["op"] == "r" and _has_read_no_log(source),
        columns=document.columns,
    )


def _envelope(key: Any, fields: Row, plan: Plan) -> dict[str, Any]:
    """The change as Debezium first made it, as far as a flattened one tells."""
    if "op" in fields and ("after" in fields or "before" in fields or isinstance(fields.get("source"), dict)):
        return fields
    row = {name: value for name, value in fields.items() if not name.startswith("__")}
    if fields.get("__deleted") in ("true", True) or fields.get("__op") == "d":
        return {"op": "d", "before": row}
    # Any stray map would pass for a flattened row, were it not for the label and the key.
    holds_key = isinstance(key, dict) and key.keys() <= row.keys()
    if plan.label_in(row) is None and not holds_key and not plan.label_added_later:
        raise EventError("the message is neither a change event nor a flattened row with the label column")
    return {"op": fields.get("__op") or "u", "after": row}


def _has_read_no_log(source: dict[str, Any]) -> bool:
    if source.get("snapshot") == "incremental":
        return False
    if source.get("connector") == "postgresql":
        # The sequence begins with the last commit that was read.
        return str(source.get("sequence")).startswith("[null,")
    return source.get("connector") == "mysql" and source.get("server_id") == 0


def _moment(source: dict[str, Any], sent_at: Any) -> Moment:
    """From PostgreSQL's `lsn`, Oracle's `scn` or MySQL's binlog."""
    time = int(source.get("ts_ms") or 0)
    if source.get("file"):
        place = [source["file"].rpartition(".")[2], source.get("pos"), source.get("row")]
    elif source.get("sequence") and not source.get("lsn") and source.get("connector") == "postgresql":
        # An incremental snapshot's row tells only here how far the log had been read.
        place = msgspec.json.decode(source["sequence"])[-1:]
    else:
        place = [source.get("lsn") or source.get("scn")]
    if not all(str(part).isdecimal() for part in place[:2]):
        place = [time]
    moment = Moment(tuple(int(part or 0) for part in [*place, sent_at]), time)
    if not all(0 <= part < 2**64 for part in (*moment.position, time)):
        raise EventError("the change's time or log position is out of range")
    return moment
