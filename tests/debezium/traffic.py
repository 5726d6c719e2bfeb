"""Seeded random changes to a table with the usual column types."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID


class Column(NamedTuple):
    type: str
    draw: Any
    cell: str = "{}"
    """The SQL that gives its cell."""
    bare_cell: str | None = None
    """The same with no schema, if that differs."""


def one_of(*values):
    return lambda chance: chance.choice(values)


def _number(digits, scale=0):
    # Of every length, since a decimal's base64 looks different at each.
    return lambda chance: Decimal(
        chance.randint(-(limit := 10 ** chance.randint(1, digits) - 1), limit)
    ).scaleb(-scale)


def _day(chance):
    return date(1960, 1, 1) + timedelta(chance.randrange(30_000))


def _moment(chance):
    return datetime(1971, 1, 1) + timedelta(seconds=chance.randrange(8 * 10**9) / 4)


def _clock(chance):
    return _moment(chance).time()


def _or_infinite(draw):
    return lambda chance: chance.choice(["infinity", "-infinity", *[str(draw(chance))] * 8])


_SHARED = {
    "code": Column("integer NOT NULL", _number(4)),
    "small": Column("smallint", _number(4)),
    "large": Column("bigint", _number(15)),
    "price": Column("decimal(10, 2)", _number(10, 2)),
    "share": Column("double precision", lambda chance: chance.random()),
    "city": Column("varchar(20) DEFAULT 'Oslo'", one_of("Oslo", "Bodø", "東京", "it's", "")),
    "y": Column("varchar(20) DEFAULT 'open'", one_of("open", "paid", "late")),
}
_EPOCH = "extract(epoch FROM {})"
_LARGE_TEXT = [random.Random(seed).randbytes(3_000).hex() for seed in range(3)]
POSTGRESQL = _SHARED | {
    "free": Column("numeric", _number(12, 5)),
    "single": Column("real", one_of("0.5", "-2.25", "NaN", "Infinity")),
    "flag": Column("boolean", one_of(True, False)),
    "due": Column("date", _day, _EPOCH, "{} - date '1970-01-01'"),
    "opened": Column("timestamp", _moment, _EPOCH, _EPOCH + " * 1000000"),
    "closed": Column("timestamptz", _or_infinite(_moment), _EPOCH),
    "clock": Column("time", _clock, _EPOCH, _EPOCH + " * 1000000"),
    "term": Column("interval", one_of("3 days", "-01:30:00", "1 year"), _EPOCH, _EPOCH + " * 1000000"),
    "token": Column("uuid", lambda chance: UUID(int=chance.randrange(1, 5) << 90), "{}::text"),
    "extra": Column("jsonb", one_of('{"a": 1}', "[1, 2]"), "{}::text"),
    "scan": Column("bytea", one_of(b"a" * 20, b"\0\xff" * 10), "encode({}, 'base64')"),
    "scores": Column("integer[]", one_of("{1,2}", "{}", "{3}"), "to_json({})::text"),
    # PostgreSQL stores it apart, and leaves it out of the log while it does not change.
    "note": Column("text", one_of("short", *_LARGE_TEXT)),
}
_MICROSECONDS = "timestampdiff(MICROSECOND, '1970-01-01', {})"
MYSQL = _SHARED | {
    "flag": Column("boolean", one_of(True, False)),
    "due": Column("date", _day, "datediff({}, '1970-01-01') * 86400", "datediff({}, '1970-01-01')"),
    "opened": Column("datetime(6)", _moment, _MICROSECONDS + " / 1000000", _MICROSECONDS),
    "closed": Column("timestamp(3) NULL", _moment, "unix_timestamp({})"),
    "clock": Column("time", one_of("01:02:03", "-30:00:01"), "time_to_sec({})", "time_to_sec({}) * 1000000"),
    "built": Column("year", one_of(1999, 2024)),
    "grade": Column("enum('a', 'b')", one_of("a", "b")),
    "tags": Column("set('a', 'b')", one_of("a", "a,b")),
    "scan": Column("blob", one_of(b"a" * 20, b"\0\xff" * 10), "to_base64({})"),
    "note": Column("text", one_of("short", *_LARGE_TEXT)),
}
MYSQL_JSON = Column("json", one_of('{"a": 1}', "[1, 2]"), "replace(cast({} AS char), ' ', '')")


class Traffic:
    """Makes the table `t`."""

    def __init__(self, database, columns, has_schemas, seed):
        self._database, self.columns, self._has_schemas = database, dict(columns), has_schemas
        self._chance, self._ids = random.Random(seed), []
        declared = ", ".join(f"{name} {column.type}" for name, column in columns.items())
        database.run(f"CREATE TABLE t (id integer PRIMARY KEY, {declared})")

    @property
    def select(self):
        def cell(column):
            return column.cell if self._has_schemas else column.bare_cell or column.cell

        cells = (f"{cell(column).format(name)} AS {name}" for name, column in self.columns.items())
        return f"SELECT id, {', '.join(cells)} FROM t"

    def run(self, statements):
        for _ in range(statements):
            acts = [self._insert] * 4 + [self._update] * 4 + [self._delete, self._change_key]
            self._chance.choice(acts if self._ids else acts[:1])()

    def truncate(self):
        self._database.run("TRUNCATE t")
        self._ids.clear()

    def _insert(self):
        cells = {"id": self._new_id()} | self._cells(self.columns)
        marks = ", ".join(["%s"] * len(cells))
        self._database.run(f"INSERT INTO t ({', '.join(cells)}) VALUES ({marks})", *cells.values())

    def _update(self):
        self._set(self._chance.choice(self._ids), self._cells(self._chance.sample(list(self.columns), 3)))

    def _delete(self):
        self._database.run("DELETE FROM t WHERE id = %s", self._old_id())

    def _change_key(self):
        # A large value that does not change with the key is not in the log, which has a test of its own.
        self._set(self._old_id(), {"id": self._new_id()} | self._cells(["note"]))

    def _set(self, row, cells):
        changes = ", ".join(f"{name} = %s" for name in cells)
        self._database.run(f"UPDATE t SET {changes} WHERE id = %s", *cells.values(), row)

    def _cells(self, names):
        def draw(column):
            is_null = self._chance.random() < 0.15 and "NOT NULL" not in column.type
            return None if is_null else column.draw(self._chance)

        return {name: draw(self.columns[name]) for name in names}

    def _old_id(self):
        return self._ids.pop(self._chance.randrange(len(self._ids)))

    def _new_id(self):
        """Few are free, so that ids are used again."""
        free = [number for number in range(len(self._ids) + 10) if number not in self._ids]
        self._ids.append(self._chance.choice(free))
        return self._ids[-1]
