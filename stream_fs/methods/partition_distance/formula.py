"""How much a pair of rows weighs, by its membership μ and its non-membership ν."""

from typing import NamedTuple

from stream_fs.compiled import inner
from stream_fs.compiled.lanes import Lanes, maximum_by_halves, minimum, to_float, truncated, where
from stream_fs.methods.neighbours.formula import Formula
from stream_fs.table.scales import GRID

# A gap holds 1 − μ in its upper half, in grid steps, and ν in its lower half, in steps this much finer.
_FINER = 6
_LOWER = 2**16 - 1


class _Fields(NamedTuple):
    tolerance: float
    unit: int = 2 * _FINER * GRID


class Intuitionistic(_Fields, Formula):
    def gap(self, steps: Lanes, hesitancy_per_step: Lanes) -> Lanes:
        steps = minimum(steps, GRID)
        unlike = to_float(steps)
        nu = unlike * _FINER / (1 + (GRID - unlike) * hesitancy_per_step)
        return (steps << 16) | truncated(nu + 0.5)

    def combine(self, first: Lanes, second: Lanes) -> Lanes:
        return maximum_by_halves(first, second)

    def weight(self, gap: Lanes) -> Lanes:
        return self.unit - (gap >> 16) * _FINER - (gap & _LOWER)


@inner
def without(gap: Lanes, widest: Lanes, runner_up: Lanes) -> Lanes:
    """The gap on a subset less a feature: the runner-up's, in each half where the feature's is the widest."""
    differing = gap ^ widest
    halves = where(differing >> 16 == 0, ~_LOWER, 0) | where(differing & _LOWER == 0, _LOWER, 0)
    return widest ^ ((widest ^ runner_up) & halves)
