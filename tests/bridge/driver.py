"""Runs a translator with no broker. Each step restores it from its stored state, as after a crash."""

import json
from base64 import b64encode
from collections import defaultdict

import msgspec

from stream_fs.bridge.decoding import Decoder
from stream_fs.bridge.plan import Plan
from stream_fs.bridge.progress import Message
from stream_fs.bridge.translator import Translator


def as_bytes(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def change(op, after=None, before=None, lsn=1, sent=9, **source):
    """As PostgreSQL's connector makes it. `sent` is the connector's clock."""
    source = {"connector": "postgresql", "db": "bank", "table": "loans", "ts_ms": 5, "lsn": lsn} | source
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": sent}


def snapshot_row(after, lsn, sent, kind="true", commit=None):
    """Only an initial snapshot follows no `commit`. An incremental one has no `lsn` but in its sequence."""
    sequence = json.dumps([commit and str(commit), str(lsn)], separators=(",", ":"))
    lsn = None if kind == "incremental" else lsn
    return change("r", after, lsn=lsn, sent=sent, ts_ms=sent, snapshot=kind, sequence=sequence)


def struct(name=None, **fields):
    return {
        "type": "struct",
        "name": name,
        "fields": [kind | {"field": field} for field, kind in fields.items()],
    }


def wrapped(payload, **columns):
    row = struct("bank.loans.Value", **columns)
    return {
        "schema": struct("bank.loans.Envelope", before=row, after=row, op={"type": "string"}),
        "payload": payload,
    }


def base64(number, size=2):
    return b64encode(number.to_bytes(size, signed=True)).decode()


def table_after(events):
    """What a dataset would hold, by the rules for events."""
    rows = {}
    for event in events:
        op, row = event["op"], str(event.get("id"))
        if op == "clear":
            rows.clear()
        elif op == "delete":
            rows.pop(row, None)
        elif op in ("add", "modify", "upsert"):
            old = rows[row] if op == "modify" else rows.get(row, {}) if op == "upsert" else {}
            rows[row] = (
                old | event.get("values", {}) | ({"label": event["label"]} if "label" in event else {})
            )
    return rows


class Driver:
    def __init__(self, format, decoder=None, room=10_000, **choices):
        label = {} if format == "events" else {"label": "y"}
        self.plan = Plan(**{"dataset": "loans", "format": format, "topics": ("rows",)} | label | choices)
        self.decoder, self.room = decoder or Decoder(), room
        self.log, self.stored = defaultdict(list), {}
        self.events, self.rejections, self.warnings = [], [], []

    def translator(self, start_over=False):
        return Translator(self.plan, self.decoder, self.stored, self.room, start_over)

    def send(self, key, value, topic="rows", partition=0, **more):
        """Returns the events that came of it, without their dataset."""
        log = self.log[topic, partition]
        log.append(Message(topic, partition, len(log), as_bytes(key), as_bytes(value), **more))
        return self.step(log[-1:])

    def step(self, messages, start_over=False):
        translator = self.translator(start_over)
        step = translator.translate(messages)
        for key, value in step.changes.items():
            self.stored.pop(key, None)
            if value is not None:
                self.stored[key] = value
        events = [msgspec.msgpack.decode(event) for event in step.events]
        assert all(event.pop("dataset") == self.plan.dataset for event in events)
        self.events += events
        self.rejections += step.rejections
        self.warnings += step.warnings
        for place in sorted(step.rewound):
            events += self.step(self.log[place][self.translator().progress.cursor(*place).next :])
        return events

    @property
    def causes(self):
        return [rejection.cause for rejection in self.rejections]

    @property
    def table(self):
        return table_after(self.events)
