"""The rows that may vote on each row's label, as bitmaps for the granules' kernels."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.compiled.lanes import LINE, aligned_zeros
from stream_fs.methods.predictive.dependence import PERIODS, Dependence
from stream_fs.methods.predictive.granules import count_between
from stream_fs.methods.predictive.sample import Sample

# Further entities share a bitmap with an earlier one, which costs each row a few voters.
_MOST_ENTITIES = 256


class Voters(NamedTuple):
    #: Rows of one circle have the same voters. The bitmaps lie end to end.
    bitmaps: np.ndarray
    circles: np.ndarray
    #: 1 if a row is in its own bitmap, and so must be taken off its counts.
    own: int
    #: The share of each row's label among its voters.
    shares: np.ndarray


def voters_of(sample: Sample, dependence: Dependence) -> Voters:
    circles, bitmaps = np.zeros(sample.rows, np.int64), _packed(np.ones((1, sample.rows), bool))
    if (periods := dependence.periods) is not None:
        circles, bitmaps = periods, _packed(np.abs(np.arange(PERIODS)[:, None] - periods) > 1)
    if dependence.entities is not None:
        entities = dependence.entities % _MOST_ENTITIES
        others = _packed(np.arange(entities.max() + 1)[:, None] != entities)
        pairs, circles = np.unique(circles * _MOST_ENTITIES + entities, return_inverse=True)
        bitmaps = bitmaps[pairs // _MOST_ENTITIES] & others[pairs % _MOST_ENTITIES]
    aligned, own = aligned_zeros((bitmaps.size,), np.uint64), int(not dependence.units)
    aligned[:] = bitmaps.ravel()
    return Voters(aligned, circles, own, _shares(bitmaps, circles, own, sample.bounds))


def _packed(flags: np.ndarray) -> np.ndarray:
    lines = -(-flags.shape[1] // (64 * LINE))
    packed = np.zeros((len(flags), lines * LINE * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view("<u8")


@kernel
def _shares(bitmaps: np.ndarray, circles: np.ndarray, own: int, bounds: np.ndarray) -> np.ndarray:
    shares = np.empty(len(circles), np.float32)
    known, known_for = np.empty(len(bitmaps), np.float32), np.full(len(bitmaps), -1)
    for label in range(len(bounds) - 1):
        for row in range(bounds[label], bounds[label + 1]):
            circle = circles[row]
            if known_for[circle] != label:
                alike = count_between(bitmaps[circle], 0, bounds[label], bounds[label + 1]) - own
                everyone = count_between(bitmaps[circle], 0, 0, len(circles)) - own
                known[circle], known_for[circle] = alike / max(everyone, 1), label
            shares[row] = known[circle]
    return shares
