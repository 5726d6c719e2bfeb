"""The test of evidence: does a feature go with what a reduct leaves unexplained?

It is a score test of least squares, on contrasts of rows, with errors taken from the contrasts
themselves. So it holds when rows depend on each other, and when their noise is uneven.
"""

from collections.abc import Sequence

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.contrasts import Pairing
from stream_fs.methods.predictive.curves import curves
from stream_fs.methods.predictive.relevance import deviations
from stream_fs.methods.predictive.sample import Sample

#: A curve that keeps less than this share of its square, beside those before it, is only rounding.
REDUNDANT = 1e-6
#: A sudden jump shows in a contrast of every round, so errors are also taken over this many stretches.
STRETCHES = 200
# The curves of this many cells are held at a time.
_CHUNK_CELLS = 2**18


class Residuals:
    """`values` go by row and target. The curves of the features `given` are taken out of them first."""

    def __init__(
        self, sample: Sample, pairings: Sequence[Pairing], values: np.ndarray, given: Sequence[int] = ()
    ) -> None:
        self._sample, self._pairings = sample, pairings
        self._weights, self._views = [], []
        for pairing in pairings:
            contrasts = pairing.contrasts(values)
            self._weights.append(pairing.weights(contrasts))
            self._views.append(
                [
                    _View(contrasts * self._weights[-1], view, bool(len(pairing.pairs)))
                    for view in pairing.views
                ]
            )
        if given:
            self.explain_by(given)

    def explain_by(self, features: Sequence[int]) -> None:
        for views, columns in zip(
            self._views, self._contrasts(curves(self._sample, features)[0]), strict=True
        ):
            for view in views:
                view.explain_by(columns)

    def scores(self, features: Sequence[int]) -> np.ndarray:
        """For each feature's curves, in standard deviations of chance."""
        step = max(_CHUNK_CELLS // self._sample.rows, 1)
        chunks = (features[first : first + step] for first in range(0, len(features), step))
        return np.concatenate([self._scores(*curves(self._sample, chunk)) for chunk in chunks])

    def _scores(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """An effect must show under every pairing, in any of its views."""
        by_pairing = [
            np.max([view.scores(columns, starts) for view in views], axis=0)
            for views, columns in zip(self._views, self._contrasts(values), strict=True)
        ]
        # Processors add up products in different orders, which must not break ties.
        return np.min(by_pairing, axis=0).round(4)

    def _contrasts(self, values: np.ndarray) -> list[np.ndarray]:
        weighted = zip(self._pairings, self._weights, strict=True)
        return [pairing.contrasts(values) * weights for pairing, weights in weighted]


class _View:
    """Some of a pairing's contrasts. Its own arrays go by column and contrast."""

    def __init__(self, residuals: np.ndarray, chosen: np.ndarray, in_order: bool) -> None:
        self._chosen, self._in_order = chosen, in_order
        self._explained = np.zeros((0, len(chosen)))
        self._left = self._rest(self._own(residuals))

    def explain_by(self, contrasts: np.ndarray) -> None:
        new = self._rest(self._own(contrasts))
        self._explained = np.vstack([self._explained, new[new.any(axis=1)]])
        self._left = self._rest(self._left)

    def scores(self, contrasts: np.ndarray, starts: np.ndarray) -> np.ndarray:
        left, size = self._left, len(self._chosen)
        # Weighed by the noise, a feature's curves give scores that are independent of each other.
        noise = np.sqrt((left**2).mean(axis=0) * size + 0.1)
        columns = self._rest(self._own(contrasts), starts, noise)
        squares = columns**2
        # Where a rare value meets no rare label, the contrasts show too little of their own spread.
        variances = np.maximum(squares @ (left**2).T, squares.mean(axis=1, keepdims=True))
        if self._in_order and (length := size // STRETCHES) > 1:
            first, second = (
                part[:, : size - size % length].reshape(len(part), size // length, length)
                for part in (columns, left)
            )
            sums = first.transpose(1, 0, 2) @ second.transpose(1, 2, 0)
            variances = np.maximum(variances, sums.var(axis=0, ddof=1) * size / length)
        room = max(1 - len(self._explained) / size, 0)
        ratios = (room * (columns @ left.T) ** 2 / (variances + 1e-300)).sum(axis=1)
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        freedom = np.bincount(owners, columns.any(axis=1), len(starts) - 1) * left.any(axis=1).sum()
        return deviations(np.bincount(owners, ratios, len(starts) - 1), freedom)

    def _own(self, contrasts: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((contrasts[self._chosen] if self._in_order else contrasts).T)

    def _rest(
        self, columns: np.ndarray, starts: np.ndarray | None = None, weights: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """What is new in the columns, orthonormal under the weights: within each feature, or all together."""
        floors = REDUNDANT * np.einsum("ij,ij->i", columns, columns) + 1e-18
        if len(self._explained):
            columns = columns - columns @ self._explained.T @ self._explained
        columns = columns * weights
        _orthonormalise(columns, np.array([0, len(columns)]) if starts is None else starts, floors)
        return columns / weights


@kernel
def _orthonormalise(columns: np.ndarray, starts: np.ndarray, floors: np.ndarray) -> None:
    """A column whose square falls below its floor is cleared."""
    for feature in range(len(starts) - 1):
        for column in range(starts[feature], starts[feature + 1]):
            own = columns[column]
            for earlier in range(starts[feature], column + 1):
                other, even, odd = columns[earlier], 0.0, 0.0
                for row in range(0, len(own) - 1, 2):
                    even, odd = even + own[row] * other[row], odd + own[row + 1] * other[row + 1]
                product = even + odd + len(own) % 2 * own[-1] * other[-1]
                if earlier < column:
                    for row in range(len(own)):
                        own[row] -= product * other[row]
            scale = product**-0.5 if product > floors[column] else 0.0
            for row in range(len(own)):
                own[row] *= scale
