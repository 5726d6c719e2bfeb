"""The totals of plans and searches over crisp features."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.counting.neighbours.partitions.members import Members, count_values, members_of
from stream_fs.counting.neighbours.partitions.splitting import (
    Partition,
    copy_partition,
    fill_partition,
    partition_by,
    split_by,
)
from stream_fs.counting.neighbours.partitions.tallies import tally_blocks
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points
from stream_fs.counting.totals import ALL, BASE, FIRST_VARIANT, KINDS, empty_totals


class CrispFeatures:
    """Those with no missing cell, whose values are more than a radius apart. The points must not change."""

    def __init__(self, points: Points, radii: np.ndarray, usable: np.ndarray, unit: int) -> None:
        self._points, self._radii, self._unit = points, radii, unit
        self._value_counts = count_values(points, radii, usable)
        self._others = set((self._value_counts < 0).nonzero()[0].tolist())

    def cover(self, plan: Plan) -> bool:
        named = plan.base, plan.extras, plan.rest
        return not self._others or all(self._others.isdisjoint(features.tolist()) for features in named)

    @cached_property
    def _members(self) -> Members:
        tiles = self._points.tile_classes[: self._points.tiles_used[0]].argsort(kind="stable")
        return Members(*members_of(self._points, tiles, self._radii, self._value_counts))

    def totals(self, plan: Plan) -> np.ndarray:
        """The plan must have no extras."""
        totals = plan.empty_totals()
        _fill_totals(self._members, plan, self._unit, totals)
        return totals

    def blocks(self, plan: Plan) -> Blocks:
        return Blocks(self._members, partition_by(self._members, plan.base, plan.alike), self._unit)


class Blocks(NamedTuple):
    """A subset's partition, which serves one search that adds features."""

    members: Members
    partition: Partition
    unit: int

    def with_each(self, added: int, candidates: np.ndarray) -> np.ndarray:
        totals = empty_totals(len(candidates))
        _gain(self.members, self.partition, added, candidates, self.unit, totals)
        return totals


@kernel
def _gain(
    members: Members, partition: Partition, added: int, candidates: np.ndarray, unit: int, totals: np.ndarray
) -> None:
    columns = np.empty(len(candidates) + 1, np.int64)
    columns[0] = added
    split_by(members, partition, columns[: int(added >= 0)])
    columns[0] = len(members.starts) - 2
    for place, feature in enumerate(candidates):
        columns[place + 1] = feature
    tally_blocks(members, partition, columns.view(np.uint64), unit, totals[ALL:])
    for kind in range(KINDS):
        totals[BASE, kind, 0], totals[BASE, kind, 1] = totals[ALL, kind, 0], totals[ALL, kind, 1]


@kernel
def _fill_totals(members: Members, plan: Plan, unit: int, totals: np.ndarray) -> None:
    """Halves the removable features again and again. Each half is left out by splitting by the other."""
    removable, depth = plan.base[len(plan.base) - plan.removals :], 0
    while 1 << depth < plan.removals:
        depth += 1
    constant = np.empty(1, np.uint64)
    constant[0] = len(members.starts) - 2
    room = np.empty((depth + 1, 2, len(members.classes)), np.uint32)
    sizes = np.empty((depth + 1, 1), np.int64)
    last = Partition(room[0, 0], room[0, 1], sizes[0], plan.alike)
    fill_partition(members, last, plan.base[: len(plan.base) - plan.removals])
    for variant in range(plan.removals):
        for level in range(1, depth + 1):
            span = 1 << depth - level
            if variant % span == 0:
                last = Partition(room[level, 0], room[level, 1], sizes[level], plan.alike)
                copy_partition(
                    Partition(room[level - 1, 0], room[level - 1, 1], sizes[level - 1], plan.alike), last
                )
                split_by(members, last, removable[variant ^ span : (variant ^ span) + span])
        tally_blocks(members, last, constant, unit, totals[FIRST_VARIANT + variant :])
    split_by(members, last, removable[-1:])
    tally_blocks(members, last, constant, unit, totals[BASE:])
    split_by(members, last, plan.rest)
    tally_blocks(members, last, constant, unit, totals[ALL:])
