"""Totals without pairs, where features split the rows into blocks of equals, as complete categories do."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel, lowest_bit
from stream_fs.compiled.lanes import TILE, filled, from_bits, load, maximum, store, to_bits, where
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points, class_at, numbers_of, place_of
from stream_fs.methods.pairwise.totals import (
    ALIKE,
    ALL,
    BASE,
    CONFLICTS,
    FIRST_VARIANT,
    OWN,
    UNLABELLED,
    add,
    empty_totals,
    times_log,
)
from stream_fs.table.scales import MISSING

_MOST_LEVELS = 16
#: Blocks are split by this many bits of a code at a time.
_DIGIT = 3
# What is tallied for each value of a column, within one block.
_IN_CLASS, _ROWS, _TERM = range(3)


@inner
def _find_levels(points: Points, feature: int, reach: int, levels: np.ndarray) -> int:
    """How many values a numeric feature takes, or -1 if they are many, or within one another's reach."""
    count = 0
    for tile in range(points.tiles_used[0]):
        cells, unseen, place = load(points.cells, (tile, feature, 0)), np.uint64(points.occupied[tile]), 0
        while unseen:
            if place == count:
                level = points.cells[tile, feature, lowest_bit(unseen)]
                for other in levels[:count]:
                    if abs(other - level) <= reach or count == _MOST_LEVELS:
                        return -1
                levels[count], count = level, count + 1
            unseen &= to_bits(cells != levels[place])
            place += 1
    return count


@kernel
def are_crisp(points: Points, reach: np.ndarray, features: np.ndarray) -> bool:
    """Whether no cell is missing, and numbers take a few values that are out of one another's reach."""
    levels = np.empty(_MOST_LEVELS, np.int32)
    for feature in features:
        if reach[feature] >= 0 and _find_levels(points, feature, reach[feature], levels) < 0:
            return False
    for tile in range(points.tiles_used[0]):
        for feature in features:
            if to_bits(load(points.cells, (tile, feature, 0)) == MISSING) & points.occupied[tile]:
                return False
    return True


class _Members(NamedTuple):
    """The points, in order of class. Column 0 is constant, and the plan's features follow it."""

    codes: np.ndarray
    classes: np.ndarray
    copies: np.ndarray
    #: Where each column's values start in `tallies`, and where the last one's end.
    starts: np.ndarray
    tallies: np.ndarray
    #: Whether blocks of one label are kept, as only the total over pairs of the same label needs them.
    alike: bool
    #: Scratch for splitting: a member for each block and digit, and whether each block stays.
    leaders: np.ndarray
    stays: np.ndarray


class _Partition(NamedTuple):
    """Blocks that no feature can change are left out."""

    members: np.ndarray
    #: Each one's block, as a number below that of all members.
    blocks: np.ndarray
    #: Holds one number: how many members there are.
    size: np.ndarray


class Blocks:
    """A plan's features on one table. `with_each` serves a search that adds the plan's extras."""

    def __init__(self, points: Points, reach: np.ndarray, plan: Plan, named: np.ndarray, unit: int) -> None:
        self._plan, self._unit = plan, unit
        numbers = numbers_of(points)
        numbers = numbers[points.tile_classes[numbers // TILE].argsort(kind="stable")]
        self._members = _members_of(points, numbers, named, reach, plan.alike)
        self._columns = np.empty(len(reach), np.int64)
        self._columns[named] = np.arange(1, len(named) + 1)
        self._partition = _first_partition(self._members, len(plan.base) - plan.removals)

    def plan_totals(self) -> np.ndarray:
        plan = self._plan
        if len(plan.extras):
            return self.with_each(-1, plan.extras)
        totals = plan.empty_totals()
        _fill_totals(self._members, self._partition, len(plan.base), plan.removals, self._unit, totals)
        return totals

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        """Adds a feature to the subset, unless it is -1. Gives its totals, and those with each candidate."""
        totals = empty_totals(len(candidates))
        column = self._columns[added] if added >= 0 else 0
        _gain(self._members, self._partition, column, self._columns[candidates], self._unit, totals[ALL:])
        totals[BASE] = totals[ALL]
        return totals


@kernel
def _members_of(
    points: Points, numbers: np.ndarray, features: np.ndarray, reach: np.ndarray, alike: bool
) -> _Members:
    size, width = len(numbers), len(features) + 1
    codes, starts = np.zeros((size, width), np.uint16), np.zeros(width + 1, np.int64)
    classes, copies = np.empty(size, np.int32), np.empty(size, np.int32)
    for member, point in enumerate(numbers):
        classes[member], copies[member] = class_at(points, point), points.counts[point]
        tile, lane = place_of(point)
        for place in range(len(features)):
            codes[member, place + 1] = points.cells[tile, np.uint64(features[place]), lane]
    levels, highest = np.empty(_MOST_LEVELS, np.int32), np.empty(TILE, np.int32)
    starts[1] = 1
    for place, feature in enumerate(features):
        if reach[feature] >= 0:
            count = _find_levels(points, feature, reach[feature], levels)
            for member in range(size):
                code = 0
                for level in levels[:count]:
                    code += level < codes[member, place + 1]
                codes[member, place + 1] = code
        else:
            so_far = filled(0)
            for tile in range(points.tiles_used[0]):
                cells = load(points.cells, (tile, feature, 0))
                so_far = maximum(so_far, where(from_bits(points.occupied[tile]), cells, 0))
            store(highest, 0, so_far)
            count = 0
            for in_lane in highest:
                count = max(count, in_lane + 1)
        starts[place + 2] = starts[place + 1] + count
    tallies = np.zeros((starts[-1], 3), np.int64)
    scratch = np.empty(size + 2 << _DIGIT, np.uint32), np.empty(size, np.bool_)
    return _Members(codes, classes, copies, starts, tallies, alike, *scratch)


@kernel
def _first_partition(members: _Members, columns: int) -> _Partition:
    """By the first so many features. Unlabelled rows meet only each other, so they start as a block apart."""
    size = len(members.classes)
    partition = _Partition(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(1, np.int64))
    for member in range(size):
        partition.members[member], partition.blocks[member] = member, members.classes[member] == 0
    partition.size[0] = size
    _split_by(members, partition, 0, columns + 1)
    return partition


@inner
def _split_by(members: _Members, partition: _Partition, first: int, last: int) -> None:
    for column in range(first, last):
        shift = 0
        while shift == 0 or members.starts[column + 1] - members.starts[column] > 1 << shift:
            _split(members, partition, np.uint64(column), shift)
            shift += _DIGIT


@inner
def _split(members: _Members, partition: _Partition, column: np.uint64, shift: int) -> None:
    """Splits each block by one digit of a column. Most blocks are tiny, so no loop branches on them."""
    order, blocks, size = partition.members, partition.blocks, partition.size[0]
    for at in range(size):
        digit = members.codes[order[at], column] >> shift & (1 << _DIGIT) - 1
        blocks[at] = blocks[at] << _DIGIT | digit
        members.leaders[blocks[at]], members.stays[at] = at, False
    for at in range(size):
        leader = blocks[at] = members.leaders[blocks[at]]
        class_ = members.classes[order[at]]
        counts = members.alike | (class_ == 0) | (class_ != members.classes[order[leader]])
        members.stays[leader] |= counts & (leader != at)
    kept = 0
    for at in range(size):
        order[np.uint64(kept)], blocks[np.uint64(kept)] = order[at], blocks[at]
        kept += members.stays[blocks[at]]
    partition.size[0] = kept


@inner
def _end_class(tally: np.ndarray, sums: np.ndarray, pure: bool) -> None:
    """One value's rows of one class have been counted. A second call for the same value adds nothing."""
    rows, tally[_IN_CLASS] = tally[_IN_CLASS], 0
    sums[0] += rows * rows
    if not pure:
        sums[1] += rows * tally[_ROWS]
        tally[_ROWS] += rows
        tally[_TERM] += times_log(rows)


@inner
def _end_block(tally: np.ndarray, totals: np.ndarray, subset: int) -> None:
    add(totals, np.uint64(subset), OWN, times_log(tally[_ROWS]) - tally[_TERM], tally[_ROWS])
    tally[_ROWS] = tally[_TERM] = 0


@inner
def _tally_block(
    members: _Members, block: np.ndarray, columns: np.ndarray, sums: np.ndarray, totals: np.ndarray
) -> None:
    """Each walk goes over the block's members or over all values, whichever are fewer."""
    codes, starts, tallies, classes = members.codes, members.starts, members.tallies, members.classes
    few = starts[-1] // len(starts)
    pure, begin = classes[block[0]] == classes[block[-1]], 0
    for end in range(1, len(block) + 1):
        member = block[end - 1]
        for column in columns:
            tallies[np.uint64(starts[column] + codes[member, column]), _IN_CLASS] += members.copies[member]
        if end < len(block) and classes[block[end]] == classes[member]:
            continue
        kind = np.uint64(classes[member] == 0)
        if end - begin <= few:
            for member in block[begin:end]:
                for place, column in enumerate(columns):
                    _end_class(
                        tallies[np.uint64(starts[column] + codes[member, column])], sums[kind, place], pure
                    )
        else:
            for place, column in enumerate(columns):
                for value in range(starts[column], starts[column + np.uint64(1)]):
                    _end_class(tallies[np.uint64(value)], sums[kind, place], pure)
        begin = end
    if pure:
        return
    if len(block) <= few:
        for member in block:
            for place, column in enumerate(columns):
                _end_block(tallies[np.uint64(starts[column] + codes[member, column])], totals, place)
    else:
        for place, column in enumerate(columns):
            for value in range(starts[column], starts[column + np.uint64(1)]):
                _end_block(tallies[np.uint64(value)], totals, place)


@kernel
def _tally(
    members: _Members, partition: _Partition, columns: np.ndarray, unit: int, totals: np.ndarray
) -> None:
    """Adds to each of `totals` the partition as it would be if split by each of `columns`."""
    inside, blocks = partition.members[: partition.size[0]], partition.blocks[: partition.size[0]]
    ends, by_block = np.zeros(len(members.classes) + 1, np.uint32), np.empty_like(inside)
    for block in blocks:
        ends[block + 1] += 1
    for place in range(1, len(ends)):
        ends[place] += ends[place - 1]
    for at, block in enumerate(blocks):
        by_block[ends[block]] = inside[at]
        ends[block] += 1
    sums, begin = np.zeros((2, len(columns), 2), np.int64), 0
    for end in ends:
        if end > begin:
            _tally_block(members, by_block[begin:end], columns, sums, totals)
            begin = end
    # Squares count each row with itself. Points outside the blocks still pair with their own copies.
    labelled = unlabelled = 0
    for member, copies in enumerate(members.copies):
        pairs = np.int64(copies) * (copies - 1)
        labelled, unlabelled = (
            labelled + pairs * (members.classes[member] > 0),
            unlabelled + pairs * (members.classes[member] == 0),
        )
    for member in inside:
        square = np.int64(members.copies[member]) ** 2
        labelled, unlabelled = (
            labelled - square * (members.classes[member] > 0),
            unlabelled - square * (members.classes[member] == 0),
        )
    for place in range(len(columns)):
        add(totals, place, CONFLICTS, 2 * sums[0, place, 1], unit)
        add(totals, place, ALIKE, (sums[0, place, 0] + labelled) * members.alike, unit)
        add(totals, place, UNLABELLED, sums[1, place, 0] + unlabelled, unit)


@kernel
def _gain(
    members: _Members,
    partition: _Partition,
    added: int,
    candidates: np.ndarray,
    unit: int,
    totals: np.ndarray,
) -> None:
    if added:
        _split_by(members, partition, added, added + 1)
    columns = np.zeros(len(totals), np.uint64)
    for place, column in enumerate(candidates):
        columns[1 + place] = column
    _tally(members, partition, columns, unit, totals)


@inner
def _copy(source: _Partition, target: _Partition) -> None:
    target.size[0] = source.size[0]
    for at in range(source.size[0]):
        target.members[at], target.blocks[at] = source.members[at], source.blocks[at]


@kernel
def _fill_totals(
    members: _Members, fixed: _Partition, size: int, removals: int, unit: int, totals: np.ndarray
) -> None:
    """Halves the removable features again and again. Each half is left out by splitting by the other."""
    constant, first, depth = np.zeros(1, np.uint64), size - removals + 1, 0
    while 1 << depth < removals:
        depth += 1
    room, sizes = np.empty((depth + 1, 2, len(fixed.members)), np.uint32), np.empty((depth + 1, 1), np.int64)
    last = _Partition(room[0, 0], room[0, 1], sizes[0])
    _copy(fixed, last)
    for variant in range(removals):
        for level in range(1, depth + 1):
            span = 1 << depth - level
            if variant % span == 0:
                last = _Partition(room[level, 0], room[level, 1], sizes[level])
                _copy(_Partition(room[level - 1, 0], room[level - 1, 1], sizes[level - 1]), last)
                other = variant ^ span
                _split_by(members, last, first + other, first + min(other + span, removals))
        _tally(members, last, constant, unit, totals[FIRST_VARIANT + variant :])
    _split_by(members, last, max(first, size), size + 1)
    _tally(members, last, constant, unit, totals[BASE:])
    _split_by(members, last, size + 1, members.codes.shape[1])
    _tally(members, last, constant, unit, totals[ALL:])
