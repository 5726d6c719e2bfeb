"""Cells that edits make missing in rows which the table already holds. The newest rows need not show it."""

import numpy as np
from msgspec import Struct

from stream_fs.alerts.rows import BLOCK_ROWS, cells_of, newest_stamp
from stream_fs.alerts.summaries import are_missing
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.table import Table

#: An outage in place is the loss of this share of a column's cells, and ends when half of that is made good.
BLANKED = 0.25


class Panel(Struct):
    """A fixed sample of rows. They may leave, but only an edit can raise their count of missing cells."""

    #: Its rows have at most this stamp, and a hash that begins with at most this number.
    stamp: int
    cut: int
    rows: int = 0
    missing: dict[str, int] = {}

    @classmethod
    def of(cls, table: Table, numeric: dict[str, bool]) -> Panel:
        panel = cls(newest_stamp(table), int(2**32 * min(BLOCK_ROWS[1] / max(table.rows, 1), 1)))
        panel.rows, panel.missing = panel.count(table, numeric)
        return panel

    def count(self, table: Table, numeric: dict[str, bool]) -> tuple[int, dict[str, int]]:
        """Its rows as they are now, and each of these columns' missing cells in them."""
        slots = (table.row_hashes >> np.uint64(32) < self.cut).nonzero()[0]
        slots = slots[(table.stamps[slots] <= self.stamp) & (table.label_codes[slots] >= UNLABELLED)]
        columns = cells_of(table, slots, tuple(numeric)).T
        return len(slots), {
            name: int(np.count_nonzero(are_missing(cells, numeric[name])))
            for name, cells in zip(numeric, columns, strict=True)
        }

    def blanked(self, table: Table, numeric: dict[str, bool]) -> dict[str, tuple[float, float]]:
        """The columns that have lost many cells, with their shares of missing ones before and now."""
        rows, missing = self.count(table, {name: numeric[name] for name in numeric if name in self.missing})
        return {
            name: (self.missing[name] / self.rows, count / rows)
            for name, count in missing.items()
            if count - self.missing[name] >= BLANKED * max(rows, BLOCK_ROWS[0])
        }
