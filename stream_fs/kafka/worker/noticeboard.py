"""Decides which of a partition's standings are to be written, and when."""

import time
from collections.abc import Iterable

from stream_fs.kafka.worker.holdings import Holdings
from stream_fs.messages.standing import Standing

_EVERY_SECONDS = 1
_MOST_PER_SECOND = 1_000


class Noticeboard:
    def __init__(self, holdings: Holdings) -> None:
        self._holdings = holdings
        self._written: dict[str, Standing | None] = {}
        self._next = 0.0
        self.is_stale = True

    @property
    def is_due(self) -> bool:
        return self.is_stale and time.monotonic() >= self._next

    def changes(self, dropped: Iterable[str] = ()) -> dict[str, Standing | None]:
        """For the next commit. A drop is told at once, since no later owner would know of that dataset."""
        holdings = self._holdings
        changes = {name: holdings.standing(name) for name in dropped}
        if self.is_due:
            standings = (
                (name, holdings.standing(name)) for name in {*holdings.processor.standings, *self._written}
            )
            changes |= {name: now for name, now in standings if now != self._written.get(name)}
            self._next = time.monotonic() + max(_EVERY_SECONDS, len(changes) / _MOST_PER_SECOND)
            self.is_stale = False
        for name, standing in changes.items():
            self._written[name] = standing
            if standing is None:
                del self._written[name]
        return changes
