"""Limits on input. They count data, never resident bytes, so that a refusal replays the same."""

from math import isqrt

from msgspec import Struct

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_NAME_LENGTH = 1_000
#: A class's code has 16 bits, so no limit allows more.
MAX_CLASSES = 32_000
#: The published methods compare every pair of rows. This is about how long each takes over a cell of a pair.
EFFORT = {"multiset": 1, "granularity": 10, "entropy": 20, "cross-similarity": 30, "partition-distance": 200}
#: A worker's limit of work, under which selecting takes up to about a minute.
WORKER_WORK = 10**12


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Stored with the state, so that a later change of the defaults cannot alter a replay."""

    columns: int = 20_000
    rows: int = 20_000_000
    cells: int = 1_000_000_000
    classes: int = 1_000
    datasets: int = 10_000
    #: Rows times rows times columns, times the method's `EFFORT`.
    work: int | None = None

    @property
    def most_classes(self) -> int:
        return min(self.classes, MAX_CLASSES)

    def most_rows(self, columns: int, method: str) -> int:
        return min(self.rows, self.cells // max(1, columns), self.most_compared(columns, method))

    def most_compared(self, columns: int, method: str) -> int:
        """The rows that the limit of work allows."""
        return isqrt(self._comparisons(method) // max(1, columns))

    def most_columns(self, rows: int, method: str) -> int:
        """That so many rows leave room for."""
        return min(self.cells // max(1, rows), self._comparisons(method) // max(1, rows) ** 2)

    def _comparisons(self, method: str) -> int:
        return self.work // EFFORT[method] if self.work and method in EFFORT else 2**128

    def why_too_many_rows(self, columns: int, method: str) -> str:
        if (most := self.most_compared(columns, method)) > self.most_rows(columns, method):
            return (
                f"the table would pass the limit of {self.rows:,} rows or {self.cells:,} cells; set a window"
            )
        return (
            f"{method} compares every pair of rows, and the limit of work allows it {most:,} rows of "
            f"{columns:,} columns; set a window of that many, use the default method, or raise --max-work"
        )
