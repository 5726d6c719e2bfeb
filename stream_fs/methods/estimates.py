"""Statistics of a table on the grid. Sums are of integers, so the order of the rows makes no difference."""

import numpy as np

from stream_fs.table.scales import MISSING


def deviations(grid: np.ndarray) -> np.ndarray:
    """Each column's sample standard deviation over its present cells, in grid steps."""
    present = np.maximum(grid, 0)
    sums = zip(
        np.count_nonzero(grid != MISSING, axis=0).tolist(),
        present.sum(axis=0, dtype=np.int64).tolist(),
        np.einsum("ij,ij->j", present, present, dtype=np.int64).tolist(),
        strict=True,
    )
    return np.sqrt([(rows * squares - total**2) / max(1, rows * (rows - 1)) for rows, total, squares in sums])


def mean_distances_within_classes(grid: np.ndarray, label_codes: np.ndarray) -> np.ndarray:
    """Over ordered same-label pairs, each row with itself included. A missing cell is at distance 0."""
    distances, pairs = np.zeros(grid.shape[1]), 0
    order = np.argsort(label_codes, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(label_codes[order])) + 1):
        # Sorted, a cell is the larger in as many pairs as there are present cells before it.
        cells = np.ascontiguousarray(grid[members].T)
        cells.sort(axis=1)
        missing = np.count_nonzero(cells == MISSING, axis=1)
        np.maximum(cells, 0, out=cells)
        by_place = np.einsum("ij,j->i", cells, np.arange(len(members)), dtype=np.int64)
        distances += 2.0 * (2 * by_place - (len(members) + missing - 1) * cells.sum(axis=1, dtype=np.int64))
        pairs += len(members) ** 2
    return distances / max(1, pairs)
