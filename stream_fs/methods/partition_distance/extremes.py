"""One point's visit, for a long subset and for that subset with each feature toggled.

A pair's gaps on all of those are set by its two widest features in the subset, and by wider ones outside it.
A cell in the middle of its column is far from no other. So the visitor's features are read from its most
extreme cell inward, until none that is left could be wider than the runner-up.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import (
    TILE,
    Lanes,
    aligned_zeros,
    filled,
    load,
    minimum_by_halves,
    prefetch,
    store,
    to_bits,
)
from stream_fs.methods.neighbours.formula import Ruler, combine, gaps_between, weight
from stream_fs.methods.neighbours.scan import kind_of, weighted_total
from stream_fs.methods.pairwise.points import Points, cell_of, class_at, counts_in
from stream_fs.methods.pairwise.totals import ALIKE, ALL, CONFLICTS, FIRST_VARIANT, add
from stream_fs.methods.partition_distance.formula import without
from stream_fs.table.scales import GRID, MISSING

NO_FEATURE = -1
#: A visitor's cells are sorted into rings, by how far they can be from another point's.
_STEPS_PER_RING = 32
#: Features that are read between two looks at whether to stop.
_STRIDE = 8
#: All ones: no gap is wider in either half.
_WIDEST = -1


class Visitor(NamedTuple):
    """Scratch for one visit."""

    #: The features, most extreme first, and the visitor's cell in each.
    order: np.ndarray
    cells: np.ndarray
    #: For each stride of those: the widest gap that any point can have on it or a later one.
    ceilings: np.ndarray
    ring_starts: np.ndarray
    #: For the tile at hand: the gaps on the features that were read, and the places of those that matter.
    gaps: np.ndarray
    mattering: np.ndarray
    #: By kind and subset: how much more the visitor's pairs weigh than on the base, and last, that weight.
    met: np.ndarray


def empty_visitor(features: int, subsets: int) -> Visitor:
    return Visitor(
        np.empty(features, np.uint32),
        np.empty(features, np.int32),
        aligned_zeros((features // _STRIDE + 1, TILE), np.int32),
        np.empty(GRID // _STEPS_PER_RING + 2, np.int64),
        aligned_zeros((features, TILE), np.int32),
        np.empty(features + 1, np.uint32),
        np.zeros((ALIKE + 1, subsets + 1), np.int64),
    )


class Extremes(NamedTuple):
    points: Points
    formula: Any
    ruler: Ruler
    #: The usable features, unsigned.
    features: np.ndarray
    #: Whether pairs of the same label are totalled too.
    alike: bool
    #: By feature: all ones if it is in the base, else 0.
    chosen: np.ndarray
    #: By feature: the lowest and the highest cell that a point has had.
    spans: np.ndarray
    #: Totals, with a variant for every feature.
    sums: np.ndarray
    visitor: Visitor


@inner
def visit(
    scan: Extremes, point: int, copies: int, last_tile: int, own_lanes: np.uint64, toggled: int
) -> None:
    """Books copies of a point or, given a feature, only what toggling that changes for them."""
    points, class_ = scan.points, class_at(scan.points, point)
    _sort_features(scan, point)
    for tile in range(last_tile + 1):
        kind, lanes = kind_of(class_, points.tile_classes[tile]), np.uint64(points.occupied[tile])
        if tile == point // TILE:
            lanes &= own_lanes
        if lanes and (kind == CONFLICTS or scan.alike):
            if toggled == NO_FEATURE:
                _book(scan, tile, lanes, kind, 1)
            else:
                _rebook(scan, tile, lanes, kind, toggled, cell_of(points, point, toggled))
    met = scan.visitor.met
    for kind in range(1 + scan.alike):
        for subset in range(len(scan.sums)):
            add(scan.sums, subset, kind, met[kind, -1] + met[kind, subset], 2 * copies)
            met[kind, subset] = 0
        met[kind, -1] = 0


@inner
def widen_spans(scan: Extremes, point: int) -> None:
    for feature in scan.features:
        cell, span = cell_of(scan.points, point, feature), scan.spans[feature]
        if cell != MISSING:
            span[0], span[1] = min(span[0], cell), max(span[1], cell)


@inner
def _farthest(scan: Extremes, feature: Any, cell: Any) -> int:
    """No point's cell is farther from this one."""
    lowest, highest = scan.spans[feature, 0], scan.spans[feature, 1]
    return lowest if cell - lowest > highest - cell else highest


@inner
def _ring(scan: Extremes, feature: Any, cell: Any) -> np.uint64:
    steps = min(abs(_farthest(scan, feature, cell) - cell) << scan.ruler.shifts[feature], GRID)
    return np.uint64((GRID - steps * (cell != MISSING)) // _STEPS_PER_RING)


@inner
def _sort_features(scan: Extremes, point: int) -> None:
    visitor, starts = scan.visitor, scan.visitor.ring_starts
    for ring in range(len(starts)):
        starts[ring] = 0
    for feature in scan.features:
        starts[_ring(scan, feature, cell_of(scan.points, point, feature)) + np.uint64(1)] += 1
    for ring in range(len(starts) - 1):
        starts[ring + 1] += starts[ring]
    for feature in scan.features:
        cell = cell_of(scan.points, point, feature)
        own_ring = _ring(scan, feature, cell)
        free = np.uint64(starts[own_ring])
        visitor.order[free], visitor.cells[free] = feature, cell
        starts[own_ring] += 1
    ceiling = filled(0)
    for place in range(len(visitor.order) - 1, -1, -1):
        feature, cell = visitor.order[place], visitor.cells[place]
        widest = _gaps(scan, feature, cell, filled(_farthest(scan, feature, cell)))
        ceiling = combine(scan.formula, ceiling, widest)
        store(visitor.ceilings, (place // _STRIDE, 0), ceiling)


@inner
def _gaps(scan: Extremes, feature: Any, cell: Any, theirs: Lanes) -> Lanes:
    return gaps_between(
        scan.formula, cell, theirs, scan.ruler.shifts[feature], scan.ruler.parameters[feature]
    )


@inner
def _exceeding(formula: Any, gaps: Lanes, bound: Lanes, lanes: np.uint64) -> np.uint64:
    return to_bits(combine(formula, gaps, bound) != bound) & lanes


@inner
def _read(scan: Extremes, tile: int, lanes: np.uint64, enough: Lanes) -> tuple[Lanes, Lanes, int]:
    """The widest gap on the base, the runner-up, and how many features were read.

    It stops early if the runner-up is as wide as `enough`.
    """
    formula, visitor, cells = scan.formula, scan.visitor, scan.points.cells
    widest = runner_up = filled(0)
    for first in range(0, len(visitor.order), _STRIDE):
        ceiling = minimum_by_halves(load(visitor.ceilings, (first // _STRIDE, 0)), enough)
        if not _exceeding(formula, ceiling, runner_up, lanes):
            return widest, runner_up, first
        for place in range(np.uint64(first), np.uint64(min(first + _STRIDE, len(visitor.order)))):
            feature = visitor.order[place]
            prefetch(cells, (np.uint64(tile + 1), feature, 0))
            gaps = _gaps(scan, feature, visitor.cells[place], load(cells, (np.uint64(tile), feature, 0)))
            store(visitor.gaps, (place, 0), gaps)
            on_base = gaps & scan.chosen[feature]
            runner_up = combine(formula, runner_up, minimum_by_halves(on_base, widest))
            widest = combine(formula, widest, on_base)
    return widest, runner_up, len(visitor.order)


@inner
def _book(scan: Extremes, tile: int, lanes: np.uint64, kind: int, sign: int) -> None:
    formula, visitor, met = scan.formula, scan.visitor, scan.visitor.met[kind]
    widest, runner_up, read = _read(scan, tile, lanes, filled(_WIDEST))
    mattering = np.uint64(0)
    for place in range(np.uint64(read)):
        visitor.mattering[mattering] = place
        mattering += np.uint64(_exceeding(formula, load(visitor.gaps, (place, 0)), runner_up, lanes) != 0)
    counts = counts_in(scan.points, tile, lanes)
    has_copies, on_base, on_all = to_bits(counts > 1) != 0, weight(formula, widest), widest
    for place in visitor.mattering[:mattering]:
        feature, gaps = visitor.order[place], load(visitor.gaps, (place, 0))
        on_all = combine(formula, on_all, gaps)
        variant = without(gaps, widest, runner_up) if scan.chosen[feature] else combine(formula, widest, gaps)
        change = weighted_total(weight(formula, variant) - on_base, counts, has_copies)
        met[np.uint64(FIRST_VARIANT + feature)] += sign * change
    met[ALL] += sign * weighted_total(weight(formula, on_all) - on_base, counts, has_copies)
    met[-1] += sign * weighted_total(on_base, counts, has_copies)


@inner
def _rebook(scan: Extremes, tile: int, lanes: np.uint64, kind: int, toggled: int, cell: Any) -> None:
    """Only pairs for which the feature is wider than the others' runner-up feel it come or go."""
    before, scan.chosen[toggled] = scan.chosen[toggled], 0
    gaps = _gaps(scan, toggled, cell, load(scan.points.cells, (tile, toggled, 0)))
    lanes = _exceeding(scan.formula, gaps, _read(scan, tile, lanes, gaps)[1], lanes)
    if lanes:
        for sign in (-1, 1):
            scan.chosen[toggled] = before if sign < 0 else ~before
            _book(scan, tile, lanes, kind, sign)
    scan.chosen[toggled] = before
