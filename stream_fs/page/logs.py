"""Each dataset's newest messages, in bounded memory."""

from bisect import bisect_left, bisect_right
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Raw

_POSITION = attrgetter("position")
# What Python spends on an entry, besides its body.
_ENTRY_BYTES = 200


class Entry(NamedTuple):
    #: Its offset in Kafka, so that a cursor from one worker holds at another.
    position: int
    sequence: int
    #: When it was published, in seconds since 1970.
    time: float
    #: As JSON, which is small, cheap to serve and easy to count against the budget.
    body: bytes

    @property
    def size(self) -> int:
        return len(self.body) + _ENTRY_BYTES


class Span(NamedTuple):
    """The first `limit` entries after a position, or else the last `limit`."""

    limit: int
    after: int | None = None
    before: int | None = None


@dataclass
class Log:
    entries: deque[Entry] = field(default_factory=deque)
    cut: int = 0
    #: Of all but the newest entry, which is never cut.
    size: int = 0

    def read(self, span: Span, skip: int = 0) -> tuple[list[Any], dict[str, Any]]:
        """The messages, and the fields of their `Stretch`. The first `skip` entries are passed over."""
        entries = self.entries
        start, stop = skip, len(entries)
        if span.before is not None:
            stop = bisect_left(entries, span.before, start, key=_POSITION)
        if span.after is None:
            start = max(start, stop - span.limit)
        else:
            start = bisect_right(entries, span.after, start, stop, key=_POSITION)
            stop = min(stop, start + span.limit)
        chosen = list(islice(entries, start, stop))
        return [Raw(entry.body) for entry in chosen], {
            "first": chosen[0].position if chosen else span.before,
            "last": chosen[-1].position if chosen else span.after,
            "older": start - skip,
            "newer": len(entries) - stop,
        }


class Logs:
    """Keeps the newest `max_entries` of each dataset. Past `max_bytes`, the largest logs are cut."""

    def __init__(self, max_entries: int, max_bytes: int) -> None:
        self._max_entries, self._max_bytes = max_entries, max_bytes
        self._logs: dict[str, Log] = {}
        self._size = 0

    def __getitem__(self, name: str) -> Log:
        return self._logs.get(name) or Log()

    def append(self, name: str, entry: Entry) -> None:
        if (entries := self[name].entries) and entry.position <= entries[-1].position:
            self.forget(name)  # The dataset has moved to another partition.
        log = self._logs.setdefault(name, Log())
        if log.entries:
            log.size += log.entries[-1].size
            self._size += log.entries[-1].size
        log.entries.append(entry)
        if len(log.entries) > self._max_entries:
            self._cut_oldest(log)
        if self._size > self._max_bytes:
            self._shrink()

    def forget(self, name: str) -> None:
        self._size -= self._logs.pop(name, Log()).size

    def clear(self) -> None:
        self._logs, self._size = {}, 0

    def _cut_oldest(self, log: Log) -> None:
        size = log.entries.popleft().size
        log.cut += 1
        log.size -= size
        self._size -= size

    def _shrink(self) -> None:
        """Frees a quarter of the budget, as each call looks at every log."""
        room = self._max_bytes * 3 // 4
        for place, log in enumerate(logs := sorted(self._logs.values(), key=attrgetter("size"))):
            while log.size > room // (len(logs) - place):
                self._cut_oldest(log)
            room -= log.size
