"""Remembers the id that each primary key stands for, where --id names other columns.

By default PostgreSQL logs no old cells but the key's, so a change cannot tell which id its row had.
"""

from collections.abc import Mapping

from msgspec import Struct

from stream_fs.bridge.progress import Moment, Progress
from stream_fs.bridge.records import Records


class Alias(Struct, array_like=True, gc=False):
    id: str | None
    """None once a newer row has taken the id."""
    moment: Moment


class Aliases:
    def __init__(self, stored: Mapping[bytes, bytes], progress: Progress, remember: int) -> None:
        self._progress, self._remember = progress, remember
        self.records = Records("key", Alias, stored, progress.generations)
        self._owners = {alias.id: key for key, alias in self.records.entries.items() if alias.id is not None}

    def of(self, key: str) -> Alias | None:
        return self.records.entries.get(key)

    def owner(self, identity: str) -> str | None:
        return self._owners.get(identity)

    def claim(self, key: str, identity: str, moment: Moment) -> bool:
        """False if a newer row has the id. Two keys lie on two partitions, so either may come first."""
        self.forget(key)
        entries, rival = self.records.entries, self.owner(identity)
        wins = rival is None or not moment.precedes(entries[rival].moment)
        if wins:
            self._owners[identity] = key
            if rival is not None:
                self.records.put(rival, Alias(None, entries[rival].moment))
        self.records.put(key, Alias(identity if wins else None, moment))
        while len(entries) > self._remember:
            self.forget(next(iter(entries)))
            self._progress.knows_every_key = False
        return wins

    def forget(self, key: str | None) -> None:
        if key is not None and self.of(key) and (identity := self.records.pop(key).id) is not None:
            del self._owners[identity]

    def clear(self) -> None:
        self.records.clear()
        self._owners.clear()
