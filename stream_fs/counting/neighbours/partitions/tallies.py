"""A partition's totals, from how many rows of each label its blocks hold."""

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.counting.neighbours.partitions.members import Members
from stream_fs.counting.neighbours.partitions.splitting import Partition
from stream_fs.counting.totals import ALIKE, CONFLICTS, OWN, UNLABELLED, add, times_log

# What is tallied for each value of a column, within one block.
_IN_CLASS, _ROWS, _TERM = range(3)
# What is summed for each column.
_SQUARES, _CONFLICTS = range(2)


@kernel
def tally_blocks(
    members: Members, partition: Partition, columns: np.ndarray, unit: int, totals: np.ndarray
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
    # Labelled rows come first in these, and unlabelled ones second.
    sums, begin = np.zeros((2, len(columns), 2), np.int64), 0
    for end in ends:
        if end > begin:
            _tally_block(members, by_block[begin:end], columns, sums, totals)
            begin = int(end)
    # Squares count each row with itself. Points outside the blocks still pair with their own copies.
    own_pairs = np.zeros(2, np.int64)
    for member, copies in enumerate(members.copies):
        own_pairs[int(members.classes[member] == 0)] += np.int64(copies) * (copies - 1)
    for member in inside:
        own_pairs[int(members.classes[member] == 0)] -= np.int64(members.copies[member]) ** 2
    for place in range(len(columns)):
        add(totals, place, CONFLICTS, 2 * sums[0, place, _CONFLICTS], unit)
        add(totals, place, ALIKE, (sums[0, place, _SQUARES] + own_pairs[0]) * partition.alike, unit)
        add(totals, place, UNLABELLED, sums[1, place, _SQUARES] + own_pairs[1], unit)


@inner
def _tally_block(
    members: Members, block: np.ndarray, columns: np.ndarray, sums: np.ndarray, totals: np.ndarray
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


@inner
def _end_class(tally: np.ndarray, sums: np.ndarray, pure: bool) -> None:
    """One value's rows of one class have been counted. A second call for the same value adds nothing."""
    rows, tally[_IN_CLASS] = tally[_IN_CLASS], 0
    sums[_SQUARES] += rows * rows
    if not pure:
        sums[_CONFLICTS] += rows * tally[_ROWS]
        tally[_ROWS] += rows
        tally[_TERM] += times_log(rows)


@inner
def _end_block(tally: np.ndarray, totals: np.ndarray, subset: int) -> None:
    add(totals, np.uint64(subset), OWN, times_log(tally[_ROWS]) - tally[_TERM], tally[_ROWS])
    tally[_ROWS] = tally[_TERM] = 0
