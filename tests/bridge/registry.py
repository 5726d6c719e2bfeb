"""A Schema Registry's read API on loopback, and schemas and messages shaped like Kafka Connect's."""

import json
from base64 import b64encode
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from threading import Thread

import fastavro


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": fields[key]} for key in fields]}


KEY = record("Key", id="int")
VARIABLE = "io.debezium.data.VariableScaleDecimal"
ROW = record(
    "bank.loans.Value",
    id="int",
    price={
        "type": "bytes",
        "logicalType": "decimal",
        "precision": 10,
        "scale": 2,
        "connect.name": "org.apache.kafka.connect.data.Decimal",
        "connect.parameters": {"scale": "2"},
    },
    rate=["null", record(VARIABLE, scale="int", value="bytes") | {"connect.name": VARIABLE}],
    fee=["null", VARIABLE],
    opened={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
    due={"type": "int", "logicalType": "date", "connect.name": "org.apache.kafka.connect.data.Date"},
    scan="bytes",
    y=["null", "string"],
)
ENVELOPE = record(
    "bank.loans.Envelope",
    before=["null", ROW],
    after=["null", "Value"],
    source=record("Source", lsn="long"),
    op="string",
)
REFERRING = record("Order", row="bank.loans.Value")


def connects(name, kind, logical, **more):
    return {
        "type": kind,
        "logicalType": logical,
        "connect.name": f"org.apache.kafka.connect.data.{name}",
    } | more


ODD_ROW = record(
    "Odd",
    hundreds=connects("Decimal", "bytes", "decimal", precision=3, scale=-2),
    due=["null", connects("Date", "int", "date")],
    until=connects("Timestamp", "long", "timestamp-millis"),
    clock=connects("Time", "int", "time-millis"),
)
ODD_ROW["fields"].append({"name": "y", "type": ["string", "null"], "default": "open"})
ODD_ENVELOPE = record("OddEnvelope", before=["null", ODD_ROW], after=["null", "Odd"], op="string")
ANSWERS = {
    "/schemas/ids/7": {"schema": json.dumps(ODD_ENVELOPE)},
    "/schemas/ids/8": {"schema": json.dumps(record("Day", day=connects("Date", "int", "date")))},
    "/schemas/ids/1": {"schema": json.dumps(KEY)},
    "/schemas/ids/2": {"schema": json.dumps(ENVELOPE)},
    "/schemas/ids/3": {"schema": json.dumps(REFERRING), "references": [{"subject": "a/row", "version": 1}]},
    "/subjects/a%2Frow/versions/1": {"schema": json.dumps(ROW)},
    "/schemas/ids/4": {"schema": 'syntax = "proto3";', "schemaType": "PROTOBUF"},
    "/schemas/ids/5": {"schema": json.dumps(record("Node", next=["null", "Node"]))},
    "/schemas/ids/6": {"schema": "{"},
}


def framed(number, schema, value):
    stream = BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return number.to_bytes(5) + stream.getvalue()


LOAN = {
    "id": 1,
    "price": Decimal("12.34"),
    "rate": {"scale": 1, "value": b"\xf1"},
    "fee": {"scale": 0, "value": b"\x07"},
    "opened": 1_500_000,
    "due": date(1970, 1, 2),
    "scan": b"abc",
    "y": "paid",
}
CELLS = {"price": 12.34, "rate": -1.5, "fee": 7, "opened": 1.5, "due": 86_400, "scan": "YWJj"}
LOAN_KEY = framed(1, KEY, {"id": 1})


def loan_change(op, **changes):
    return framed(2, ENVELOPE, {"before": None, "after": LOAN | changes, "source": {"lsn": 1}, "op": op})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.outages:
            self.server.outages -= 1
            status, answer = 503, {}
        elif self.headers["Authorization"] != "Basic " + b64encode(b"me:s3cret@").decode():
            status, answer = 401, {"error_code": 401}
        elif self.path in ANSWERS and self.path not in self.server.lacks:
            status, answer = 200, ANSWERS[self.path]
        else:
            status, answer = 404, {"error_code": 40403 if self.path.startswith("/schemas/") else 404}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_registry():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.outages, server.lacks = [], 0, set()
        server.url = f"http://me:s3cret%40@127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
