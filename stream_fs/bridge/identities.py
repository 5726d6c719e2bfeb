"""Which row of the dataset one of Debezium's changes means. Where that is not sure, it is refused."""

from collections.abc import Mapping
from typing import Any

import msgspec
import xxhash

from stream_fs.bridge.aliases import Alias, Aliases
from stream_fs.bridge.cells import row_id
from stream_fs.bridge.changes import Change, Row
from stream_fs.bridge.placeholders import Placeholders, may_be_filler
from stream_fs.bridge.plan import Plan
from stream_fs.bridge.progress import Message, Progress
from stream_fs.bridge.rows import Columns, place
from stream_fs.errors import EventError

_NO_KEY = "the table has no primary key, so name the columns that identify a row with --id"
_NOT_LOGGED = "the change does not tell for sure which row it means; set the table's REPLICA IDENTITY to FULL"
# Rows of one log record are sent within milliseconds, and a connector needs longer than this to restart.
_RESTART_MS = 2_000


class Identities:
    def __init__(
        self, plan: Plan, progress: Progress, columns: Columns, stored: Mapping[bytes, bytes]
    ) -> None:
        self._plan, self._progress, self._columns = plan, progress, columns
        self._unavailable = Placeholders(plan.unavailable)
        self.aliases = Aliases(stored, progress, plan.remember)

    def in_key(self, message: Message, key: Any) -> str | None:
        """The row's id, if the key alone holds it."""
        names = self._plan.id_columns
        if key is None or (names and not (isinstance(key, dict) and key.keys() >= set(names))):
            return None
        return self._identify(message, key, None)

    def written(self, change: Change) -> tuple[str | None, str | None]:
        """The row's id, or None if a newer row has taken it; and the id that it had before, if another."""
        message, progress = change.message, self._progress
        if change.op == "u":
            progress.logs_old_rows = change.before is not None
        if (identity := self.in_key(message, change.key)) is not None:
            progress.sent_blank_key |= _is_blank(change.key)
            return identity, None
        if not self._plan.id_columns:
            if change.op == "u":
                raise EventError(_NO_KEY)
            return self._keyless(change), None

        key = self._remembered_key(message, change.key)
        alias = None if key is None else self.aliases.of(key)
        if not self._lacks_id(change.after):
            identity = self._identify(message, change.key, change.after)
        elif alias is None or (identity := alias.id) is None:
            raise EventError(_NOT_LOGGED)
        former = self._in_before(change)
        claimed = former if change.op == "u" else None if change.is_incremental else identity
        if _contradicts(alias, claimed, change):
            # The connector's `message.key.columns` can give several rows one key.
            progress.key_is_shared, key = True, None
            self.aliases.clear()
        if key is None:
            progress.knows_every_key = False
            return identity, None if former == identity else former
        former = alias.id if alias else self._unless_taken(former)
        wins = self.aliases.claim(key, identity, change.moment)
        return identity if wins else None, None if former == identity else former

    def deleted(self, change: Change) -> str | None:
        """None if the dataset does not hold the row."""
        message = change.message
        if (identity := self.in_key(message, change.key)) is not None:
            if self._is_key_filler(change):
                raise EventError(_NOT_LOGGED)
            return identity
        if not self._plan.id_columns:
            raise EventError(_NO_KEY)
        former, key = self._in_before(change), self._remembered_key(message, change.key)
        if former is not None and (key is None or (_fills(change) and _is_blank(change.key))):
            # Under REPLICA IDENTITY USING INDEX, it is the key that is filler.
            self.aliases.forget(self.aliases.owner(former))
            return former
        if key is not None and _contradicts(self.aliases.of(key), former, change):
            raise EventError(_NOT_LOGGED)
        return self._release(key, former)

    def buried(self, message: Message, key: Any) -> str | None:
        """As `deleted`, for a tombstone that stands alone."""
        if (identity := self.in_key(message, key)) is not None:
            return identity
        if not self._plan.id_columns:
            raise EventError(_NO_KEY)
        remembered = self._remembered_key(message, key)
        if remembered is not None and (self.aliases.of(remembered) or self._progress.knows_every_key):
            return self._release(remembered, None)
        return self._identify(message, key, None)

    def start_afresh(self, *, holds_rows: bool) -> None:
        self.aliases.clear()
        self._progress.knows_every_key, self._progress.key_is_shared = not holds_rows, False

    def _release(self, key: str | None, former: str | None) -> str | None:
        if key is not None and (alias := self.aliases.of(key)):
            self.aliases.forget(key)
            return alias.id
        if former is None and (key is None or not self._progress.knows_every_key):
            raise EventError(_NOT_LOGGED)
        return self._unless_taken(former)

    def _unless_taken(self, identity: str | None) -> str | None:
        return None if identity is None or self.aliases.owner(identity) else identity

    def _remembered_key(self, message: Message, key: Any) -> str | None:
        if key is None or self._progress.key_is_shared:
            return None
        return xxhash.xxh3_128_hexdigest(f"{message.topic}/{row_id(key)}".encode())

    def _in_before(self, change: Change) -> str | None:
        """The id that the row had, if `before` can be believed."""
        before, names = change.before, self._plan.id_columns
        if not before or self._lacks_id(before) or all(before.get(name) is None for name in names):
            return None
        # PostgreSQL logs a keyless table's old rows whole, or refuses to change them.
        if change.key is not None and _fills(change):
            in_key = change.key if isinstance(change.key, dict) else ()
            if not _logged(change, before).issuperset(name for name in names if name not in in_key):
                return None
        return self._identify(change.message, change.key, before)

    def _is_key_filler(self, change: Change) -> bool:
        """As under REPLICA IDENTITY USING INDEX, where `before` holds that index's columns instead."""
        if not (_fills(change) and _is_blank(change.key) and _logged(change, change.before or {})):
            return False
        # Without a schema, a default may pass for a logged cell.
        is_partial = not self._progress.logs_old_rows and change.columns is not None
        return is_partial or not self._progress.sent_blank_key

    def _lacks_id(self, row: Row | None) -> bool:
        return row is not None and any(row.get(name) in self._unavailable for name in self._plan.id_columns)

    def _identify(self, message: Message, key: Any, row: Row | None) -> str:
        identity = self._columns.identify(message.topic, key, row)
        assert identity is not None
        return f"{message.topic}/{identity}" if self._plan.ids_name_topic else identity

    def _keyless(self, change: Change) -> str:
        """Named by its place in the log, so that Connect's second delivery replaces the first."""
        message, moment = change.message, change.moment
        if change.op == "r" or change.connector not in ("postgresql", "mysql", "mariadb"):
            return place(message)
        position = "-".join(map(str, moment.in_log))
        if change.connector != "postgresql":
            return f"{message.topic}/{position}"
        # The rows of one COPY share a position, and may be equal too.
        cursor = self._progress.cursor(message.topic, message.partition)
        last = cursor.inserted_at
        if last.in_log != moment.in_log or moment.sent_at - last.sent_at > _RESTART_MS:
            cursor.inserted = {}
        digest = xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode(change.after, enc_hook=str))
        cursor.inserted_at, cursor.inserted[digest] = moment, cursor.inserted.get(digest, 0) + 1
        return f"{message.topic}/{message.partition}/{position}/{digest}/{cursor.inserted[digest]}"


def _fills(change: Change) -> bool:
    """Whether `before` may hold filler. A flattened change names no connector."""
    return change.connector in ("postgresql", None)


def _is_blank(key: Any) -> bool:
    return isinstance(key, dict) and all(map(may_be_filler, key.values()))


def _logged(change: Change, before: Row) -> set[str]:
    columns = change.columns or {}
    return {name for name, value in before.items() if not may_be_filler(value, columns.get(name))}


def _contradicts(alias: Alias | None, identity: str | None, change: Change) -> bool:
    """Whether a change that is no second delivery gives its key another id than the remembered one."""
    if alias is None or identity is None or alias.id in (None, identity) or change.table is None:
        return False
    last, moment = alias.moment.in_log, change.moment.in_log
    # A snapshot's rows share one position.
    return last < moment or (last == moment and change.op == "r")
