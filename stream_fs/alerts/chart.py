"""The one test of evidence: a control chart, whose limits come from how much its own past has varied.

Each entry holds some statistics of one block of rows. Runs, cycles and repeated entities make the
entries vary more than independent rows would, and so widen the limits. A share is compared as the
arcsine of its root, whose noise is the same for a rare event as for a common one.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from stream_fs.compiled import inner, kernel

#: In nats: five standard errors, if the past is long. Chance gives so much once in three million tries.
EVIDENCE = 12.5
#: A shorter past sets no limits.
FEWEST_ENTRIES = 8
#: Any past counts as so many independent looks. With fewer, no change would be large enough.
FEWEST_FREEDOMS = 4
#: Spans that overlap tell a variance as well as this many times as many that do not.
OVERLAP = 1.5
#: Entries that vary this many times as much as chance would have it come from rows that depend on each other.
OVERDISPERSED = 2.5


class Gauge(NamedTuple):
    """How a chart is read. Arrays go by statistic."""

    #: The numbers of newest entries whose mean is tested: few for a large change, many for a small one.
    spans: np.ndarray
    #: So many of the newest entries must each have moved half the way, or one outlier would do.
    lasting: int
    #: The most entries to remember.
    memory: int
    are_shares: np.ndarray


_STEPS = Gauge(np.array([1]), 0, 0, np.array([False]))


class Departure(Struct, frozen=True):
    """A statistic that has left its limits."""

    statistic: int
    span: int
    before: float
    after: float
    #: It has returned once it is on the same side of this as `before`.
    bound: float

    @property
    def is_rise(self) -> bool:
        return self.after > self.before

    def has_returned(self, value: float) -> bool:
        return value < self.bound if self.is_rise else value > self.bound


class Chart(Struct):
    #: By block, oldest first, and statistic. NaN where a block has no such statistic.
    entries: np.ndarray
    #: The mean of the past, by statistic, and the limits, by span and statistic. Empty until they are set.
    usual: np.ndarray = field(default_factory=lambda: np.zeros(0))
    low: np.ndarray = field(default_factory=lambda: np.zeros(0))
    high: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def add(self, entries: np.ndarray, gauge: Gauge) -> None:
        self.entries = np.concatenate((self.entries[len(entries) - gauge.memory :], entries))

    def set_limits(self, gauge: Gauge, rows: int, least: np.ndarray, newest: int = 0) -> None:
        """From all but the `newest` entries. A block has `rows`, and a move below `least` never counts."""
        past = self.entries[: max(len(self.entries) - newest, 0)]
        if len(past) >= FEWEST_ENTRIES:
            self.usual, self.low, self.high = _limits(past, gauge.spans, gauge.are_shares, least, rows)

    def departures(self, gauge: Gauge) -> list[Departure]:
        """The shortest span first."""
        if not len(self.usual):
            return []
        means, count = _means_outside(self.entries, gauge.spans, self.low, self.high)
        found = []
        for place, statistic in np.argwhere(np.isfinite(means)).tolist() if count else ():
            before, after = float(self.usual[statistic]), float(means[place, statistic])
            limit = (self.high if after > before else self.low)[place, statistic]
            departure = Departure(
                statistic, int(gauge.spans[place]), before, after, float(before + limit) / 2
            )
            if not any(map(departure.has_returned, self.entries[::-1, statistic][: gauge.lasting].tolist())):
                found.append(departure)
        return found

    def could_be_a_walk(self, departure: Departure, chance: float) -> bool:
        """A random walk leaves any limits in time, but its steps stay alike. So they are put to the test.

        `chance` is the variance that an entry would have if rows were independent.
        """
        series, span = self.entries[:, departure.statistic], departure.span
        series = series[np.isfinite(series)]
        past = series[: -span - 1]
        if len(past) > 1 and np.square(np.diff(past)).mean() <= 2 * chance * OVERDISPERSED:
            return False
        means = series[len(series) % span :].reshape(-1, span).mean(axis=1)
        steps = Chart(np.diff(means)[:, None])
        steps.set_limits(_STEPS, 1, np.zeros(1), 1)
        return not steps.departures(_STEPS)


@kernel
def _means_outside(
    entries: np.ndarray, spans: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, int]:
    """By span and statistic: the mean of the newest entries, or NaN if it is within its limits."""
    means, count = np.zeros(low.shape), 0
    for place, span in enumerate(spans):
        for statistic in range(entries.shape[1]):
            mean = (
                _mean(entries[:, statistic], len(entries), span, np.nan) if span <= len(entries) else np.nan
            )
            is_outside = mean < low[place, statistic] or mean > high[place, statistic]
            means[place, statistic], count = mean if is_outside else np.nan, count + is_outside
    return means, count


@kernel
def _limits(
    past: np.ndarray, spans: np.ndarray, are_shares: np.ndarray, least: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = len(spans), past.shape[1]
    usual, low, high = np.zeros(past.shape[1]), np.zeros(shape), np.zeros(shape)
    for statistic in range(past.shape[1]):
        series, is_share, total, known = past[:, statistic], are_shares[statistic], 0.0, 0
        for value in series:
            total, known = (total, known) if np.isnan(value) else (total + value, known + 1)
        usual[statistic] = total / known
        centre = _steadied(usual[statistic], is_share)
        for place, span in enumerate(spans):
            width = np.nan
            if known >= max(2 * span, FEWEST_ENTRIES) and not np.isnan(least[statistic]):
                # No past, however calm, can make a share steadier than it is in independent rows.
                chance = np.sqrt(2 * EVIDENCE / (4 * rows * span)) * is_share
                width = max(_width(series, known, usual[statistic], span, is_share), chance, least[statistic])
            low[place, statistic] = _plain(centre - width, is_share)
            high[place, statistic] = _plain(centre + width, is_share)
    return usual, low, high


@inner
def _width(series: np.ndarray, known: int, usual: float, span: int, is_share: bool) -> float:
    """How far from `usual` the mean of a span can stray by chance, to judge by those of the past."""
    centre, squares, products, last = _steadied(usual, is_share), 0.0, 0.0, 0.0
    for end in range(span, len(series) + 1):
        move = _steadied(_mean(series, end, span, usual), is_share) - centre
        squares, products, last = squares + move * move, products + move * last, move
    likeness = (products / squares) ** 2 if squares else 0.0
    # A variance that rests on few independent looks may be far too low, so the limit is Student's.
    freedoms = max(OVERLAP * known * min(1 / span, (1 - likeness) / (1 + likeness)), FEWEST_FREEDOMS)
    return np.sqrt(squares / (known - span) * freedoms * np.expm1(2 * EVIDENCE / freedoms))


@inner
def _mean(series: np.ndarray, end: int, span: int, stand_in: float) -> float:
    total = 0.0
    for place in range(end - span, end):
        total += stand_in if np.isnan(series[place]) else series[place]
    return total / span


@inner
def _steadied(value: float, is_share: bool) -> float:
    return np.arcsin(np.sqrt(min(value, 1.0))) if is_share else value


@inner
def _plain(value: float, is_share: bool) -> float:
    """A limit that no share can pass is NaN."""
    if not is_share:
        return value
    return np.sin(value) ** 2 if 0 < value < np.pi / 2 else np.nan
