"""One pass over the table.

A feature less changes a gap by at most one, so each variant needs only the base's nearest rivals.
"""

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import any_of, load_chunk
from stream_fs.counting.plan import Plan
from stream_fs.counting.points import Points
from stream_fs.counting.rivals.agreement import Agreement, disagreeing, probe_of, value_of
from stream_fs.counting.rivals.groups import group_end, summed_over_groups
from stream_fs.counting.rivals.nearest import (
    Finder,
    Nearest,
    find_nearest,
    rows_agreeing,
)
from stream_fs.counting.totals import ALL, BASE, CONFLICTS, FIRST_VARIANT, OWN, add


def sweep(points: Points, agreement: Agreement, plan: Plan) -> np.ndarray:
    """The plan has no extras, and its variants get no total of CONFLICTS."""

    def share(finder: Finder, numbers: np.ndarray) -> np.ndarray:
        totals = plan.empty_totals()
        _sweep(finder, plan, numbers, totals)
        return totals

    return summed_over_groups(points, agreement, plan.base, share)


@inner
def _any_disagrees(finder: Finder, nearest: Nearest, feature: int, value: int) -> bool:
    probe = probe_of(finder.agreement, feature, value)
    for held in range(nearest.chunks):
        if any_of(
            load_chunk(finder.rivals, (held, 0)) & disagreeing(finder.agreement, probe, finder.chunks[held])
        ):
            return True
    return False


@kernel
def _sweep(finder: Finder, plan: Plan, numbers: np.ndarray, totals: np.ndarray) -> None:
    begin = 0
    while begin < len(numbers):
        end = group_end(finder, numbers, begin, plan.base)
        _count_group(finder, plan, numbers[begin:end], totals)
        begin = end


@inner
def _count_group(finder: Finder, plan: Plan, group: np.ndarray, totals: np.ndarray) -> None:
    points, agreement = finder.points, finder.agreement
    nearest, rows = find_nearest(finder, group[0], plan.base), 0
    if not nearest.chunks:
        return
    agreed = len(plan.base) - nearest.gap
    conflicts = rows_agreeing(finder, nearest, group[0], plan.base[:0])
    for point in group:
        rows += points.counts[point]
        on_all = rows_agreeing(finder, nearest, point, plan.rest) if len(plan.rest) else conflicts
        add(totals, ALL, CONFLICTS, on_all, points.counts[point])
    add(totals, BASE, OWN, agreed, rows)
    add(totals, BASE, CONFLICTS, conflicts, rows)
    for place in range(plan.removals):
        feature = plan.base[len(plan.base) - plan.removals + place]
        spared = _any_disagrees(finder, nearest, feature, value_of(agreement, points, group[0], feature))
        add(totals, FIRST_VARIANT + place, OWN, agreed - 1 + spared, rows)
