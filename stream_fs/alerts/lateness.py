"""Counts the labels that come when their row is no longer there to take them."""

from msgspec import Struct

from stream_fs.alerts.board import Board
from stream_fs.alerts.rows import arrivals, newest_stamp
from stream_fs.alerts.wording import percent
from stream_fs.table.table import Table

#: The shares of labels lost at which the alert is raised, and cleared. They lie four standard errors apart.
TOO_MANY, FEW = 0.1, 0.02
#: Labels are judged in rounds of at least so many.
ROUND = 200


class Lateness(Struct):
    #: The table's counters at the last look.
    seen: int = 0
    orphaned: int = 0
    late: int = 0
    #: In this round: labels that found their row, labels that found none, and rows too old for the window.
    taken: int = 0
    orphans: int = 0
    too_old: int = 0
    #: The share that was lost in the last round.
    share: float | None = None

    @classmethod
    def of(cls, table: Table) -> Lateness:
        return cls(newest_stamp(table), int(table.counters["orphans"]), int(table.counters["late"]))

    def look(self, table: Table, size: int, board: Board) -> None:
        now, taken = Lateness.of(table), len(arrivals(table, self.seen, labelled=True))
        if _gives_up_on_rows(table):
            self.orphans += now.orphaned - self.orphaned
        self.taken, self.too_old = self.taken + taken, self.too_old + now.late - self.late
        self.seen, self.orphaned, self.late = now.seen, now.orphaned, now.late
        count = self.taken + self.orphans + self.too_old
        if count < max(ROUND, size):
            return
        share = 1 - self.taken / count
        text = f"{percent(share)} of the newest {count:,} labels came after their rows had left"
        text += "" if self.share is None else f", against {percent(self.share)} before"
        if share >= TOO_MANY:
            board.post(
                "labels-late",
                (),
                f"{text}; a longer {'wait' if self.orphans > self.too_old else 'window'} would keep them",
            )
        elif share <= FEW:
            board.clear("labels-late", (), f"back to normal: {text}")
        self.taken, self.orphans, self.too_old, self.share = 0, 0, 0, share


def _gives_up_on_rows(table: Table) -> bool:
    """Whether rows may be leaving with no label. If not, an event for an unknown id is no late label."""
    if not table.settings.extents:
        return False
    (window, wait), waiting = table.settings.extents, table.rows + table.parked - table.labelled
    if table.settings.has_duration:
        return bool(table.parked if wait > window else waiting)
    # Labels that do come in time take rows out of a queue that was full.
    return waiting >= wait / 2
