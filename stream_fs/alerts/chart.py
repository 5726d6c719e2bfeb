"""The one test of evidence: a control chart, whose limits come from how much its own past has varied.

Each entry holds some statistics of one block of rows. Runs, cycles and repeated entities make the
entries vary more than independent rows would, and so widen the limits. A share is compared as the
arcsine of its root, whose noise is the same for a rare event as for a common one.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

#: In nats: five standard errors, if the past is long. Chance gives so much once in three million tries.
EVIDENCE = 12.5
#: A shorter past sets no limits.
FEWEST_ENTRIES = 8
#: Any past counts as so many independent looks. With fewer, no change would be large enough.
FEWEST_FREEDOMS = 6


class Gauge(NamedTuple):
    """How a chart is read. Arrays go by statistic."""

    #: The numbers of newest entries whose mean is tested: few for a large change, many for a small one.
    spans: np.ndarray
    #: So many of the newest entries must each have moved half the way, or one outlier would do.
    lasting: int
    #: The most entries to remember.
    memory: int
    are_shares: np.ndarray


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
        past = self.entries[: len(self.entries) - newest]
        if len(past) < FEWEST_ENTRIES:
            return
        known, self.usual = np.isfinite(past), mean_of(past)
        sums = np.vstack((np.zeros(past.shape[1]), np.where(known, past, self.usual).cumsum(axis=0)))
        centre, counts = _steadied(self.usual, gauge.are_shares), known.sum(axis=0)
        widths = np.full((len(gauge.spans), len(centre)), np.nan)
        for place, span in enumerate(gauge.spans.tolist()):
            if 2 * span <= len(past):
                moves = _steadied((sums[span:] - sums[:-span]) / span, gauge.are_shares) - centre
                widths[place] = _width(moves, counts, span, gauge.are_shares / (4 * rows * span))
        widths = np.where(counts >= FEWEST_ENTRIES, np.maximum(widths, least), np.nan)
        self.low, self.high = (_plain(centre + side * widths, gauge.are_shares) for side in (-1, 1))

    def departures(self, gauge: Gauge) -> list[Departure]:
        """The shortest span first."""
        if not len(self.usual):
            return []
        spans, newest = gauge.spans, self.entries[: -gauge.spans[-1] - 1 : -1]
        means = newest.cumsum(axis=0).take(spans - 1, axis=0, mode="clip") / spans[:, None]
        outside = (means > self.high) | (means < self.low)
        if not outside.any():
            return []
        found = []
        for place, statistic in np.argwhere(outside & (spans <= len(newest))[:, None]).tolist():
            before, after = float(self.usual[statistic]), float(means[place, statistic])
            limit = (self.high if after > before else self.low)[place, statistic]
            departure = Departure(statistic, int(spans[place]), before, after, float(before + limit) / 2)
            if not any(map(departure.has_returned, newest[: gauge.lasting, statistic].tolist())):
                found.append(departure)
        return found


def mean_of(entries: np.ndarray) -> np.ndarray:
    """By statistic, over the entries that have it."""
    known = np.isfinite(entries)
    return np.where(known, entries, 0).sum(axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)


def _width(moves: np.ndarray, counts: np.ndarray, span: int, chance: np.ndarray) -> np.ndarray:
    """`moves` are the past's running means less its mean, and `chance` their variance in independent rows."""
    squares = np.square(moves).sum(axis=0)
    likeness = np.square((moves[1:] * moves[:-1]).sum(axis=0) / np.where(squares > 0, squares, 1))
    # A variance that rests on few independent looks may be far too low, so the limit is Student's.
    freedoms = np.maximum(
        np.minimum(counts / span, counts * (1 - likeness) / (1 + likeness)), FEWEST_FREEDOMS
    )
    variance = squares / np.maximum(counts - span, 1)
    return np.sqrt(np.maximum(variance * freedoms * np.expm1(2 * EVIDENCE / freedoms), 2 * EVIDENCE * chance))


def _steadied(values: np.ndarray, are_shares: np.ndarray) -> np.ndarray:
    return np.where(are_shares, np.arcsin(np.sqrt(np.minimum(np.abs(values), 1))), values)


def _plain(values: np.ndarray, are_shares: np.ndarray) -> np.ndarray:
    """A limit that no share can pass is NaN."""
    shares = np.where((values > 0) & (values < np.pi / 2), np.square(np.sin(values)), np.nan)
    return np.where(are_shares, shares, values)
