"""Totals without pairs, where features split the rows into blocks of equals, as complete categories do."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit
from stream_fs.compiled.lanes import TILE, filled, from_bits, load, maximum, store, to_bits, where
from stream_fs.methods.pairwise.plan import Plan
from stream_fs.methods.pairwise.points import Points
from stream_fs.methods.pairwise.totals import (
    ALIKE,
    ALL,
    BASE,
    CONFLICTS,
    FIRST_VARIANT,
    KINDS,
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
def _count_values(points: Points, reach: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """How many codes each feature needs, or -1 if it is not crisp. A feature that is not usable needs one."""
    levels, highest, counts = (
        np.empty(_MOST_LEVELS, np.int32),
        np.empty(TILE, np.int32),
        np.empty(len(reach), np.int64),
    )
    for feature in range(len(reach)):
        count = 1
        if usable[feature] and reach[feature] >= 0:
            count = _find_levels(points, feature, reach[feature], levels)
        so_far = filled(0)
        for tile in range(points.tiles_used[0] if usable[feature] and count > 0 else 0):
            cells = where(from_bits(points.occupied[tile]), load(points.cells, (tile, feature, 0)), 0)
            so_far = maximum(so_far, cells)
            if to_bits(cells == MISSING):
                count = -1
                break
        if reach[feature] < 0 < count:
            store(highest, 0, so_far)
            for lane in range(TILE):
                count = max(count, highest[lane] + 1)
        counts[feature] = count
    return counts


class _Members(NamedTuple):
    """The points, in order of class. A column is a feature, or the last one, which is constant."""

    codes: np.ndarray
    classes: np.ndarray
    copies: np.ndarray
    #: Where each column's values start in `tallies`, and where the last one's end.
    starts: np.ndarray
    tallies: np.ndarray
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
    #: Whether blocks of one label are kept, as only the total over pairs of the same label needs them.
    alike: bool


class CrispFeatures:
    """Those with no missing cell, whose values are out of one another's reach. The points must not change."""

    def __init__(self, points: Points, reach: np.ndarray, usable: np.ndarray, unit: int) -> None:
        self._points, self._reach, self._unit = points, reach, unit
        self._value_counts = _count_values(points, reach, usable)
        self._others = set((self._value_counts < 0).nonzero()[0].tolist())

    def cover(self, plan: Plan) -> bool:
        named = plan.base, plan.extras, plan.rest
        return not self._others or all(self._others.isdisjoint(features.tolist()) for features in named)

    @cached_property
    def _members(self) -> _Members:
        tiles = self._points.tile_classes[: self._points.tiles_used[0]].argsort(kind="stable")
        return _members_of(self._points, tiles, self._reach, self._value_counts)

    def totals(self, plan: Plan) -> np.ndarray:
        """Of a plan with no extras."""
        totals = plan.empty_totals()
        _fill_totals(self._members, plan, self._unit, totals)
        return totals

    def blocks(self, plan: Plan) -> "Blocks":
        return Blocks(self._members, _partition_by(self._members, plan.base, plan.alike), self._unit)


class Blocks(NamedTuple):
    """A subset's partition, which serves one search that adds features."""

    members: _Members
    partition: _Partition
    unit: int

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        """Adds a feature to the subset, unless it is -1. Gives its totals, and those with each candidate."""
        totals = empty_totals(len(candidates))
        _gain(self.members, self.partition, added, candidates, self.unit, totals)
        return totals


@kernel
def _members_of(points: Points, tiles: np.ndarray, reach: np.ndarray, value_counts: np.ndarray) -> _Members:
    size, width = 0, len(reach)
    for tile in tiles:
        size += count_bits(np.uint64(points.occupied[tile]))
    codes, starts = np.zeros((size, width + 1), np.uint16), np.zeros(width + 2, np.int64)
    classes, copies, member = np.empty(size, np.int32), np.empty(size, np.int32), 0
    for tile in tiles:
        for lane in range(TILE):
            if points.counts[tile * TILE + lane]:
                classes[member], copies[member] = points.tile_classes[tile], points.counts[tile * TILE + lane]
                for feature in range(width):
                    codes[member, feature] = points.cells[tile, feature, lane] * (value_counts[feature] > 1)
                member += 1
    levels = np.empty(_MOST_LEVELS, np.int32)
    for feature in range(width):
        starts[feature + 1] = starts[feature] + max(value_counts[feature], 1)
        if reach[feature] >= 0 and value_counts[feature] > 1:
            count = _find_levels(points, feature, reach[feature], levels)
            for member in range(size):
                code = 0
                for level in levels[:count]:
                    code += level < codes[member, feature]
                codes[member, feature] = code
    starts[-1] = starts[-2] + 1
    scratch = np.empty(size + 2 << _DIGIT, np.uint32), np.empty(size, np.bool_)
    return _Members(codes, classes, copies, starts, np.zeros((starts[-1], 3), np.int64), *scratch)


@kernel
def _partition_by(members: _Members, features: np.ndarray, alike: bool) -> _Partition:
    """Unlabelled rows meet only each other, so they start as a block apart."""
    size = len(members.classes)
    partition = _Partition(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(1, np.int64), alike)
    for member in range(size):
        partition.members[member], partition.blocks[member] = member, members.classes[member] == 0
    partition.size[0] = size
    _split_by(members, partition, features)
    return partition


@inner
def _split_by(members: _Members, partition: _Partition, features: np.ndarray) -> None:
    for feature in features:
        shift = 0
        while members.starts[feature + 1] - members.starts[feature] > 1 << shift:
            _split(members, partition, np.uint64(feature), shift)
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
        counts = partition.alike | (class_ == 0) | (class_ != members.classes[order[leader]])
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
    ends, by_block = np.zeros(len(members.classes) + 3, np.int64), np.empty_like(inside)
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
            begin = int(end)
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
        add(totals, place, ALIKE, (sums[0, place, 0] + labelled) * partition.alike, unit)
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
    columns = np.empty(len(candidates) + 1, np.int64)
    columns[0] = added
    _split_by(members, partition, columns[: int(added >= 0)])
    columns[0] = len(members.starts) - 2
    for place, feature in enumerate(candidates):
        columns[place + 1] = feature
    _tally(members, partition, columns.view(np.uint64), unit, totals[ALL:])
    for kind in range(KINDS):
        totals[BASE, kind, 0], totals[BASE, kind, 1] = totals[ALL, kind, 0], totals[ALL, kind, 1]


@inner
def _copy(source: _Partition, target: _Partition) -> None:
    target.size[0] = source.size[0]
    for at in range(source.size[0]):
        target.members[at], target.blocks[at] = source.members[at], source.blocks[at]


@kernel
def _fill_totals(members: _Members, plan: Plan, unit: int, totals: np.ndarray) -> None:
    """Halves the removable features again and again. Each half is left out by splitting by the other."""
    removable, depth = plan.base[len(plan.base) - plan.removals :], 0
    while 1 << depth < plan.removals:
        depth += 1
    constant = np.empty(1, np.uint64)
    constant[0] = len(members.starts) - 2
    room, sizes = (
        np.empty((depth + 1, 2, len(members.classes)), np.uint32),
        np.empty((depth + 1, 1), np.int64),
    )
    last = _Partition(room[0, 0], room[0, 1], sizes[0], plan.alike)
    _copy(_partition_by(members, plan.base[: len(plan.base) - plan.removals], plan.alike), last)
    for variant in range(plan.removals):
        for level in range(1, depth + 1):
            span = 1 << depth - level
            if variant % span == 0:
                last = _Partition(room[level, 0], room[level, 1], sizes[level], plan.alike)
                _copy(_Partition(room[level - 1, 0], room[level - 1, 1], sizes[level - 1], plan.alike), last)
                _split_by(members, last, removable[variant ^ span : (variant ^ span) + span])
        _tally(members, last, constant, unit, totals[FIRST_VARIANT + variant :])
    _split_by(members, last, removable[-1:])
    _tally(members, last, constant, unit, totals[BASE:])
    _split_by(members, last, plan.rest)
    _tally(members, last, constant, unit, totals[ALL:])
