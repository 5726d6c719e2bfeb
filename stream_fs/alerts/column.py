"""Watches one column, or the label: whether it has gone missing or constant, or its values have moved."""

from functools import cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from stream_fs.alerts import summaries
from stream_fs.alerts.board import Board
from stream_fs.alerts.chart import Chart, Departure, Gauge
from stream_fs.alerts.rows import BLOCKS
from stream_fs.alerts.summaries import LEVEL, MISSING, REPEATS, SPREAD, VALUES
from stream_fs.messages.alerts import Kind
from stream_fs.text import quoted

#: A change must last for the first number of blocks. Over the second, a smaller one shows.
SPANS = LASTING, LONG = 3, 8
#: In blocks: five windows. What has come and gone in that time is no news.
MEMORY = 5 * BLOCKS
#: Limits are set anew after so many blocks, and sooner while the past is short.
LIMITS_LAST = 10
#: The least moves that are worth an alert. In a share they are arcsines: missing cells from 0 to 15% or
#: from 10% to 44%, a feature's category from 50% to 78%, and a class from 50% to 62% or from 1% to 5%.
LEAST_MISSING, LEAST_CATEGORY, LEAST_CLASS = 0.4, 0.3, 0.12
#: In standard deviations, of a feature and of the label.
LEAST_LEVEL, LEAST_LABEL_LEVEL = 1.0, 0.5
#: As a factor. That of a long-tailed column doubles by chance.
LEAST_SPREAD = float(np.log(2.5))


class Alarm(Struct):
    kind: Kind
    departure: Departure
    #: The chart from before the change. It comes back when the column does, so a second outage is news too.
    past: Chart
    age: int = 0


class Column(Struct):
    #: None for the label.
    name: str | None
    #: Whether the table took it for numbers.
    numeric: bool
    #: The marks of its commonest values, or None if it is measured as a quantity.
    categories: np.ndarray | None
    chart: Chart
    #: In blocks: since it was first watched, and since the reduct last held it.
    age: int = 0
    idle: int = 0
    #: Its age when the limits were last set.
    limited: int = 0
    alarm: Alarm | None = None

    @classmethod
    def of(cls, name: str | None, numeric: bool, blocks: np.ndarray) -> Column:
        """From the cells that the table holds, by block and row."""
        values = np.unique(blocks[~summaries.are_missing(blocks, numeric)])
        categories = None if numeric and len(values) != 2 else summaries.commonest(blocks.ravel())
        entries = _without_outage(summaries.summaries(blocks, categories))
        column = cls(name, numeric, categories, Chart(entries))
        column._set_limits(column.chart, blocks.shape[1], 0)
        return column

    @property
    def features(self) -> tuple[str, ...]:
        return () if self.name is None else (self.name,)

    @property
    def _subject(self) -> str:
        return "the label" if self.name is None else quoted(self.name)

    @property
    def _gauge(self) -> Gauge:
        return _gauge(self.chart.entries.shape[1], self.categories is None)

    def take(self, blocks: np.ndarray, board: Board, *, again: bool = False) -> None:
        """Takes in new blocks of cells, or the newest ones `again`, as they may have been edited."""
        chart = self.chart
        if again:
            chart.entries = chart.entries[: -len(blocks)]
        chart.add(summaries.summaries(blocks, self.categories), self._gauge)
        self.age += not again
        if self.alarm:
            self.alarm.age += 1
            self._follow(self.alarm, blocks, board)
        elif self.age - self.limited >= min(len(chart.entries) // LONG, LIMITS_LAST):
            self.limited = self.age
            # A change that has begun must not widen the limits that it is to be judged by.
            self._set_limits(chart, blocks.shape[1], min(LONG, self.age, len(chart.entries) // 3))
        self._judge(chart, blocks[-1:], board)

    def look_closely(self, blocks: np.ndarray, board: Board) -> None:
        """The same test on smaller blocks, when there is cause to think that the last few are different."""
        if not self.alarm and len(self.chart.usual):
            chart = Chart(summaries.summaries(blocks, self.categories))
            self._set_limits(chart, blocks.shape[1], LASTING + 1)
            self._judge(chart, blocks[-LASTING + 1 :], board)

    def raise_alarm(self, kind: Kind, departure: Departure, text: str, board: Board) -> None:
        chart = self.chart
        past = Chart(chart.entries[: -departure.span - 1], chart.usual, chart.low, chart.high)
        if self.alarm:
            past = self.alarm.past
            board.clear(self.alarm.kind, self.features, f"{self._subject} has now gone missing or constant")
        self.alarm = Alarm(kind, departure, past)
        board.post(kind, self.features, text)

    def _set_limits(self, chart: Chart, rows: int, newest: int) -> None:
        is_label = self.name is None
        least = np.full(chart.entries.shape[1], LEAST_CLASS if is_label else LEAST_CATEGORY)
        least[MISSING] = LEAST_MISSING
        if self.categories is None:
            spreads = chart.entries[: len(chart.entries) - newest, SPREAD]
            variances = np.exp(2 * spreads[np.isfinite(spreads)])
            spread = (variances.sum() / len(variances)) ** 0.5 if len(variances) else np.nan
            least[LEVEL] = spread * (LEAST_LABEL_LEVEL if is_label else LEAST_LEVEL)
            least[SPREAD] = LEAST_SPREAD
        chart.set_limits(self._gauge, rows, least, newest)

    def _judge(self, chart: Chart, newest: np.ndarray, board: Board) -> None:
        """An alert's figures are those of the `newest` blocks."""
        if self.alarm and self.alarm.kind != "column-shifted":
            return
        # A close look goes back only a short way, so it must also pass the limits of the long past.
        low, high = self.chart.low, self.chart.high
        found = [
            each
            for each in chart.departures(self._gauge)
            if chart is self.chart
            or each.after > high[0, each.statistic]
            or each.after < low[0, each.statistic]
        ]
        if not found:
            return
        cells, rows = newest.ravel(), newest.shape[1]
        after = summaries.summaries(cells[None], self.categories)[0]
        is_stuck = after[REPEATS] == 1 and self.name is not None
        gone = [
            each
            for each in found
            if each.is_rise and (each.statistic == MISSING or (each.statistic == REPEATS and is_stuck))
        ]
        # Cells that stick also shift, and may show that a block sooner.
        waits = self.alarm or (is_stuck and np.isfinite(chart.high[0, REPEATS]))
        moved = [each for each in found if each.statistic >= VALUES and not waits]
        moved = [each for each in moved if not self._wanders(chart, each, rows)]
        if gone or moved:
            departure = gone[0] if gone else max(moved, key=lambda each: each.is_rise)
            text = summaries.described(
                self._subject, departure.statistic, chart.usual, after, cells, self.categories
            )
            kind: Kind = (
                "label-shifted" if self.name is None else "column-missing" if gone else "column-shifted"
            )
            self.raise_alarm(kind, departure, text, board)

    def _wanders(self, chart: Chart, departure: Departure, rows: int) -> bool:
        if self.categories is not None:
            return chart.could_be_a_walk(departure, departure.before * (1 - departure.before) / rows)
        chance = np.exp(2 * chart.usual[SPREAD]) / rows
        return departure.statistic == LEVEL and chart.could_be_a_walk(departure, chance)

    def _follow(self, alarm: Alarm, blocks: np.ndarray, board: Board) -> None:
        """Clears the alarm if the column is back, or if shifted values have lasted for a whole window."""
        newest, statistic = self.chart.entries[-LASTING:], alarm.departure.statistic
        if alarm.age >= LASTING and all(map(alarm.departure.has_returned, newest[:, statistic].tolist())):
            resumed = replace(alarm.past)
            resumed.add(newest, self._gauge)
            if alarm.kind != "column-missing" and resumed.departures(self._gauge):
                return
            self.chart, self.alarm = resumed, None
            text = summaries.described(
                self._subject, statistic, self.chart.usual, newest[-1], blocks[-1], self.categories
            )
            board.clear(alarm.kind, self.features, f"back to normal: {text}")

    def is_settled(self) -> bool:
        """Whether its values moved a window ago, and so are the usual ones now. An outage never is."""
        return bool(self.alarm and self.alarm.kind != "column-missing" and self.alarm.age >= BLOCKS)


@cache
def _gauge(statistics: int, is_quantity: bool) -> Gauge:
    return Gauge(
        np.array(SPANS), LASTING, MEMORY, np.arange(statistics) < (VALUES if is_quantity else statistics)
    )


def _without_outage(entries: np.ndarray) -> np.ndarray:
    """One gap in a column's past was an outage, or the time before it came. Only several are a habit."""
    gap = np.flatnonzero(entries[:, MISSING] == 1)
    if not len(gap) or len(gap) <= gap[-1] - gap[0] or gap[-1] == len(entries) - 1:
        return entries
    return np.concatenate((entries[: max(gap[0] - 1, 0)], entries[gap[-1] + 2 :]))
