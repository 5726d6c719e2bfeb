"""Round numbers that stand for a row's own in a calibration, which outlasts the row.

Each lies between its value and a neighbour, so it orders the rows in the same way. The published methods
keep the values themselves, as their scales are defined on them.
"""

import math

import numpy as np

from stream_fs.compiled import inner, kernel

#: A number that so many rows have is nobody's own.
SHARED = 20
_EXPONENT = 0x7FF << 52


@inner
def beside(distinct: np.ndarray, place: int, side: int) -> float:
    """The roundest number between one of these sorted values and the next above (1) or below (-1)."""
    value = distinct[place] * side
    if 0 <= place + side < len(distinct):
        gap = distinct[place + side] * side - value
    else:
        gap = value - distinct[place - side] * side if len(distinct) > 1 else math.inf
    if not gap < math.inf:
        gap = abs(value) + (value == 0)
    # The highest power of two within the gap.
    unit = np.int64(np.float64(gap).view(np.int64) & _EXPONENT).view(np.float64)
    for step in (2 * unit, unit, unit / 2):
        rounded = (np.floor(value / step) + 1) * step
        if value < rounded < value + gap:
            return rounded * side
    return distinct[place]


@kernel
def bounds_above(distinct: np.ndarray, places: np.ndarray) -> np.ndarray:
    bounds = np.empty(len(places))
    for number, place in enumerate(places):
        bounds[number] = beside(distinct, place, 1)
    return bounds
