"""Which points agree with a cell. A *value* is a category, or the bin of a number."""

from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel
from stream_fs.compiled.lanes import CHUNK, TILE, Lanes, aligned_zeros, filled_chunk, load_chunk
from stream_fs.counting.points import Points, cell_of, lane_bit
from stream_fs.table.scales import GRID, MAX_CATEGORIES, MISSING

# A feature's planes: its missing cells, the cells that agree with a missing one, and each bit of the value.
_ABSENT, _LIKE_ABSENT, _FIRST_BIT = range(3)


class Agreement(NamedTuple):
    #: For each feature: its number of bins or 0, its first plane, and how many bits its values have needed.
    bins: np.ndarray
    first_plane: np.ndarray
    bits: np.ndarray
    #: Whether a value is frequent enough to agree with a missing cell, and where each feature's values start.
    frequent: np.ndarray
    starts: np.ndarray
    planes: np.ndarray  # chunk, plane, tile in the chunk


def agreement_of(points: Points, numeric: np.ndarray, bins: int, frequent: list[list[int]]) -> Agreement:
    planes = _FIRST_BIT + np.where(numeric, (bins - 1).bit_length(), MAX_CATEGORIES.bit_length())
    starts = np.cumsum([0, *(max(values, default=-1) + 1 for values in frequent)])
    flags = np.zeros(starts[-1], np.bool_)
    flags[
        [start + value for start, values in zip(starts.tolist(), frequent, strict=False) for value in values]
    ] = True
    agreement = Agreement(
        numeric * bins,
        planes.cumsum() - planes,
        np.zeros(len(numeric), np.int64),
        flags,
        starts,
        aligned_zeros((len(points.cells) // CHUNK, int(planes.sum()), CHUNK), np.uint16),
    )
    _enter_all(agreement, points)
    return agreement


@inner
def binned(cells: Any, bins: int) -> Any:
    return np.minimum(cells, GRID - 1) * bins // GRID


@inner
def value_of(agreement: Agreement, points: Points, point: int, feature: int) -> Any:
    cell, bins = cell_of(points, point, feature), agreement.bins[feature]
    return binned(cell, bins) if bins and cell != MISSING else cell


@inner
def _is_frequent(agreement: Agreement, feature: int, value: int) -> bool:
    place = agreement.starts[feature] + value
    return place < agreement.starts[feature + 1] and agreement.frequent[place]


@inner
def code_of(agreement: Agreement, points: Points, point: int, feature: int) -> int:
    """0 if missing, and above 0 if frequent. Two cells agree if their codes are equal or the lower is 0."""
    value = value_of(agreement, points, point, feature)
    return (value + 1) * (2 * _is_frequent(agreement, feature, max(value, 0)) - 1)


@inner
def toggle(agreement: Agreement, points: Points, point: int) -> None:
    """Enters a point, or takes it out again."""
    chunk, word = divmod(np.uint64(point // TILE), np.uint64(CHUNK))
    for feature in range(len(agreement.bins)):
        value = value_of(agreement, points, point, feature)
        marks = 1 << _ABSENT | 1 << _LIKE_ABSENT
        if value != MISSING:
            marks = value << _FIRST_BIT | _is_frequent(agreement, feature, value) << _LIKE_ABSENT
            while value >> agreement.bits[feature]:
                agreement.bits[feature] += 1
        for plane in range(_FIRST_BIT + agreement.bits[feature]):
            marked = lane_bit(point) * np.uint64(marks >> plane & 1)
            agreement.planes[chunk, np.uint64(agreement.first_plane[feature] + plane), word] ^= marked


@kernel
def _enter_all(agreement: Agreement, points: Points) -> None:
    for point in range(points.tiles_used[0] * TILE):
        if points.counts[point]:
            toggle(agreement, points, point)


class Probe(NamedTuple):
    """One cell, ready to be compared with many chunks."""

    first_plane: int
    bits: int
    value: int
    #: All ones if a missing cell disagrees with it, else 0.
    strict: int


@inner
def probe_of(agreement: Agreement, feature: int, value: int) -> Probe:
    strict = value != MISSING and not _is_frequent(agreement, feature, value)
    return Probe(agreement.first_plane[feature], agreement.bits[feature], value, -1 if strict else 0)


@inner
def disagreeing(agreement: Agreement, probe: Probe, chunk: int) -> Lanes:
    planes = agreement.planes
    if probe.value == MISSING:
        return load_chunk(planes, (chunk, probe.first_plane + _LIKE_ABSENT, 0)) ^ -1
    differ = filled_chunk(0)
    for bit in range(probe.bits):
        differ = differ | (
            load_chunk(planes, (chunk, probe.first_plane + _FIRST_BIT + bit, 0)) ^ -(probe.value >> bit & 1)
        )
    absent = load_chunk(planes, (chunk, probe.first_plane + _ABSENT, 0))
    return (differ & (absent ^ -1)) | (absent & probe.strict)
