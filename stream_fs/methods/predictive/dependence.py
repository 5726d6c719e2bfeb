"""Which rows of a sample are no evidence for each other: those close in time, and those of one entity."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stream_fs.methods.predictive import ordering
from stream_fs.methods.predictive.entities import find_entities
from stream_fs.methods.predictive.ordering import Order
from stream_fs.methods.predictive.relevance import relevance
from stream_fs.methods.predictive.sample import Sample

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: Time is cut into this many periods. A row's own and the two beside it, a tenth of all, say nothing of it.
PERIODS = 30
#: Held-out scores and their errors come from this many folds, each about as long as that gap.
FOLDS = 10
#: Fewer rows show no order, and would leave too few in a period.
FEWEST_ORDERED = 2 * PERIODS
# Rows that show whether a column holds timestamps, and how many such columns are tried as the time.
_PROBED_ROWS, _TRIED_CLOCKS = 256, 3


@dataclass(frozen=True)
class Dependence:
    """Arrays go by the sample's rows. Each is None if the rows do not depend on each other in that way."""

    rows: int
    #: Each row's place in time, from 0.
    places: np.ndarray | None = None
    #: Each row's entity, from 0.
    entities: np.ndarray | None = None
    #: The features that only tell when a row happened.
    clocks: tuple[int, ...] = ()
    #: The features by which the entities were told apart, if they were not declared.
    fingerprint: tuple[int, ...] = ()

    @property
    def blurred(self) -> tuple[int, ...]:
        return self.clocks + self.fingerprint

    def blur(self, levels: np.ndarray) -> None:
        """Takes out of the levels what only tells rows apart: all of a clock, and a fingerprint's jitter."""
        levels[list(self.clocks)] = 1
        if self.entities is not None and self.fingerprint:
            firsts = np.unique(self.entities, return_index=True)[1]
            levels[list(self.fingerprint)] = levels[np.ix_(self.fingerprint, firsts[self.entities])]

    @cached_property
    def periods(self) -> np.ndarray | None:
        return None if self.places is None else self.places * PERIODS // self.rows

    @cached_property
    def units(self) -> list[np.ndarray]:
        """Each way to gather the rows into units that are independent of each other."""
        spells = None if self.places is None else self.places * FOLDS // self.rows
        return [units for units in (spells, self.entities) if units is not None]

    @cached_property
    def folds(self) -> np.ndarray:
        return (self.units[0] if self.units else np.arange(self.rows)) % FOLDS

    @property
    def independent_rows(self) -> int:
        """An entity counts as one."""
        return self.rows if self.entities is None or self.places is not None else int(self.entities.max()) + 1

    def error(self, falls: np.ndarray) -> float:
        """The standard error of the sum of the rows' values, by the most cautious choice of units."""
        centred = falls - falls.mean()
        variance = float(np.square(centred).sum())
        for units in self.units:
            sums = np.bincount(units, centred)
            variance = max(variance, float(np.square(sums).sum()) * len(sums) / (len(sums) - 1))
        return variance**0.5


class _Sequence(NamedTuple):
    """An order of the sample's rows, what it means, and the numeric features that trend along it."""

    order: np.ndarray
    kind: Order
    trends: list[int]
    #: Those of them that are clocks or counters by their very values.
    counters: tuple[int, ...] = ()


def dependence_of(table: Table, sample: Sample) -> Dependence:
    order, kind, trends, counters = _sequence(table, sample)
    places, clocks = (order.argsort(), trends) if kind is Order.TIME else (None, list(counters))
    entities, fingerprint = _declared_entities(table, sample), []
    if entities is not None:
        # A file that lists one group after another has no order beyond that.
        if not table.settings.time and np.count_nonzero(np.diff(entities[order])) <= 2 * entities.max():
            places = None
    elif kind is Order.LISTED:
        entities = ordering.sections(sample.classes[order])[order.argsort()]
    elif found := find_entities(sample, relevance(sample), Dependence(sample.rows, places).periods):
        entities, fingerprint = found.numbers, found.fingerprint.tolist()
    if entities is not None:
        # Entities are paired off by their numbers, which must not follow the label.
        entities = sample.hashes[np.unique(entities, return_index=True)[1]].argsort().argsort()[entities]
    clocks = [clock for clock in clocks if sample.columns[clock] not in table.keep]
    return Dependence(sample.rows, places, entities, tuple(clocks), tuple(fingerprint))


def declared_groups(table: Table, slots: np.ndarray) -> np.ndarray | None:
    """A number for each row's group, if there is such a column. A row with no group is one of its own."""
    groups = table.groups(slots)
    return None if groups is None else np.unique(groups, return_inverse=True, equal_nan=False)[1]


def _declared_entities(table: Table, sample: Sample) -> np.ndarray | None:
    entities = declared_groups(table, sample.slots)
    return entities if entities is not None and entities.max() > 0 else None


def _sequence(table: Table, sample: Sample) -> _Sequence:
    stamps, numeric = table.stamps[sample.slots], np.flatnonzero(sample.numeric)
    order = np.lexsort((stamps, table.times(sample.slots)))
    if sample.rows < FEWEST_ORDERED:
        return _Sequence(order, Order.NONE, [])
    arrival = _along(sample, order)
    if table.settings.time or arrival.kind is Order.TIME:
        return arrival._replace(kind=Order.TIME)
    some = table.cells(sample.slots[order[:: sample.rows // _PROBED_ROWS + 1]], sample.columns[numeric])
    timestamps = numeric[ordering.are_timestamps(some)].tolist()
    cells = table.cells(sample.slots[order], sample.columns[arrival.trends]).T
    if counters := tuple(
        feature
        for feature, column in zip(arrival.trends, cells, strict=True)
        if feature in timestamps or ordering.is_counter(column, stamps[order])
    ):
        # Rows that were numbered after a sort by label are still in no order of time.
        kind = arrival.kind if ordering.is_sorted(sample.classes[order]) else Order.TIME
        return arrival._replace(kind=kind, counters=counters)
    # The file may have been shuffled, or sorted by something else.
    by_clocks = (np.lexsort((sample.hashes, sample.grid[:, sample.columns[clock]])) for clock in timestamps)
    sequences = (_along(sample, order) for order in islice(by_clocks, _TRIED_CLOCKS))
    return next((sequence for sequence in sequences if sequence.kind is Order.TIME), arrival)


def _along(sample: Sample, order: np.ndarray) -> _Sequence:
    levels = sample.levels.take(order, axis=1)
    trending = ordering.is_trending(levels)
    numeric = np.flatnonzero(trending & sample.numeric).tolist()
    trends = [feature for feature in numeric if np.count_nonzero(np.bincount(levels[feature])) > 2]
    return _Sequence(order, ordering.kind_of(levels, sample.classes[order], trending), trends)
