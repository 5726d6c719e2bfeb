"""Limits on input. They count data, never resident bytes, so that a refusal replays the same."""

from math import isqrt

from msgspec import Struct

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_NAME_LENGTH = 1_000
#: A class's code has 16 bits, so no limit allows more.
MAX_CLASSES = 32_000


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Stored with the state, so that a later change of the defaults cannot alter a replay."""

    columns: int = 20_000
    rows: int = 20_000_000
    cells: int = 1_000_000_000
    classes: int = 1_000
    datasets: int = 10_000
    #: Rows times rows times columns, for the published methods, which compare every pair of rows.
    comparisons: int | None = None

    @property
    def most_classes(self) -> int:
        return min(self.classes, MAX_CLASSES)

    def most_rows(self, columns: int, *, compared: bool) -> int:
        most = min(self.rows, self.cells // max(1, columns))
        return min(most, self.most_compared(columns)) if compared else most

    def most_compared(self, columns: int) -> int:
        return self.rows if self.comparisons is None else isqrt(self.comparisons // max(1, columns))

    def most_columns(self, rows: int, *, compared: bool) -> int:
        """That so many rows leave room for."""
        most = self.cells // max(1, rows)
        return min(most, self.comparisons // max(1, rows) ** 2) if compared and self.comparisons else most

    def why_too_many_rows(self, columns: int, *, compared: bool) -> str:
        if self.most_rows(columns, compared=compared) == self.most_rows(columns, compared=False):
            return (
                f"the table would pass the limit of {self.rows:,} rows or {self.cells:,} cells; set a window"
            )
        return (
            f"a published method compares every pair of rows, and the limit of {self.comparisons:,} "
            f"comparisons allows {self.most_compared(columns):,} rows of {columns:,} columns; "
            "set a window of that many, use the default method, or raise --max-comparisons"
        )
