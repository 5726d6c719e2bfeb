"""Every reduct, cheapest first."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from stream_fs.enumeration.hitting import HittingSets
from stream_fs.enumeration.losses import Losses

Subset = tuple[int, ...]
#: Starting a sweep again costs about as much as passing over so many subsets, and those found so far.
_PATIENCE = 20


class Found(NamedTuple):
    cost: float
    size: int
    subset: Subset
    loss: float
    is_minimal: bool


def every_reduct(losses: Losses, costs: np.ndarray) -> Iterator[Found]:
    """Each subset that is enough and has nothing spare, by the two rules of `methods/reduction.py`.

    Under a tolerance, one may hold another. Then so does each subset between the two, so all are
    reached from the minimal ones by adding a feature at a time. Costs must be whole, so that sums are exact.
    """
    waiting: list[Found] = []
    tried: set[Subset] = set()

    def wait(subset: Subset, loss: float, *, is_minimal: bool) -> None:
        heappush(waiting, Found(float(costs[list(subset)].sum()), len(subset), subset, loss, is_minimal))

    for floor, minimal in _minimal_subsets(losses, costs):
        if minimal:
            wait(*minimal, is_minimal=True)
        while waiting and waiting[0].cost <= floor:
            found = heappop(waiting)
            if not found.is_minimal:
                if losses.without_each(found.subset).min() <= losses.tolerance / 2:
                    continue
                found = found._replace(loss=losses.of(found.subset))
            yield found
            for feature in range(len(costs)) if found.loss > losses.tolerance / 2 else ():
                larger = tuple(sorted({*found.subset, feature}))
                if len(larger) > found.size and larger not in tried:
                    tried.add(larger)
                    wait(larger, found.loss, is_minimal=False)


def _minimal_subsets(
    losses: Losses, costs: np.ndarray
) -> Iterator[tuple[float, tuple[Subset, float] | None]]:
    """Each that is enough, with its loss, beside a cost that none of those to come is below.

    An *edge* is a set of features of which every such subset needs one. A minimal hitting set of the known
    edges either is enough, and so minimal, or shows a new edge. Once a sweep over a range of costs shows
    none, that range is complete.
    """
    if (loss := losses.of(())) <= losses.tolerance:
        yield np.inf, ((), loss)
        return
    edges = [losses.edge_outside(())]
    # With uneven costs, a range for each sum would make for too many sweeps.
    step, floor = float(np.median(costs)) / 2, 0.0
    while floor < np.inf:
        ceiling = floor + step
        seen: set[Subset] = set()
        while True:
            sweep = HittingSets(sorted(edges, key=len), costs, floor, ceiling)
            new_edges, passed_over = list[frozenset[int]](), 0
            for subset in sweep:
                if subset in seen:
                    continue
                if any(edge.isdisjoint(subset) for edge in reversed(new_edges)):
                    if (passed_over := passed_over + 1) > _PATIENCE + len(seen):
                        break
                elif (loss := losses.of(subset)) <= losses.tolerance:
                    seen.add(subset)
                    yield floor, (subset, loss)
                else:
                    new_edges.append(losses.edge_outside(subset))
            if not new_edges:
                break
            edges += new_edges
        floor = sweep.beyond
        yield floor, None
