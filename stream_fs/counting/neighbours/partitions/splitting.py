"""Splits members into blocks, one feature after another."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.counting.neighbours.partitions.members import DIGIT, Members


class Partition(NamedTuple):
    """Blocks that no feature can change are left out."""

    members: np.ndarray
    #: Each one's block, as a number below that of all members.
    blocks: np.ndarray
    #: Holds one number: how many members there are.
    size: np.ndarray
    #: Whether blocks of one label are kept, as only the total over pairs of the same label needs them.
    alike: bool


def partition_by(members: Members, features: np.ndarray, alike: bool) -> Partition:
    size = len(members.classes)
    partition = Partition(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(1, np.int64), alike)
    fill_partition(members, partition, features)
    return partition


@kernel
def fill_partition(members: Members, partition: Partition, features: np.ndarray) -> None:
    """Unlabelled rows meet only each other, so they start as a block apart."""
    for member in range(len(members.classes)):
        partition.members[member], partition.blocks[member] = member, members.classes[member] == 0
    partition.size[0] = len(members.classes)
    split_by(members, partition, features)


@inner
def split_by(members: Members, partition: Partition, features: np.ndarray) -> None:
    for feature in features:
        shift = 0
        while members.starts[feature + 1] - members.starts[feature] > 1 << shift:
            _split(members, partition, np.uint64(feature), shift)
            shift += DIGIT


@inner
def _split(members: Members, partition: Partition, column: np.uint64, shift: int) -> None:
    """Splits each block by one digit of a column. Most blocks are tiny, so no loop branches on them."""
    order, blocks, size = partition.members, partition.blocks, partition.size[0]
    for at in range(size):
        digit = members.codes[order[at], column] >> shift & (1 << DIGIT) - 1
        blocks[at] = blocks[at] << DIGIT | digit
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
def copy_partition(source: Partition, target: Partition) -> None:
    target.size[0] = source.size[0]
    for at in range(source.size[0]):
        target.members[at], target.blocks[at] = source.members[at], source.blocks[at]
