"""One exact event of each published method, against the same update in vectorised NumPy."""

import math
from functools import partial

import numpy as np

from benchmarks.speed.numpy_peer import NumpyPeer
from benchmarks.speed.timing import Race, seconds
from benchmarks.speed.workloads import adds_of, block_of, planted
from stream_fs import Dataset
from stream_fs.counting.totals import BASE, values

FEATURES = 40
#: Ours is timed in runs of this many events, between which the peer takes this many turns.
RUN, PEER_TURNS = 500, 7
#: For an event between repairs at 10,000 rows, and for an event with everything counted at 100,000.
TARGETS = {
    "granularity": (50, 200),
    "entropy": (50, 200),
    "partition-distance": (20, 20),
    "cross-similarity": (20, 20),
    "multiset": (20, 20),
}


def _peer_of(dataset, method):
    """On the same integers, reduct and estimates."""
    held, table = dataset._reviewer.method, dataset._table
    grid = table.grid(table.slots()).astype(np.int32)
    if method == "multiset":
        grid, parameters = np.minimum(grid * held.bins // 10_000, held.bins - 1), {}
    else:
        formula = held.formula
        parameters = {name: np.array(numbers, np.float32) for name, numbers in held.estimates.items()}
        parameters["radius"] = getattr(formula, "radius", None)
        parameters["cut"] = 1 - getattr(formula, "widest_gap", 0) / formula.unit
    return NumpyPeer(method, grid, table.label_codes[table.slots()], held.order, parameters)


def _check_peer(method):
    dataset = Dataset(method=method)
    report = dataset.load_blocks([block_of(*planted(400, 6))])
    peer = _peer_of(dataset, method)
    for row in range(400):
        peer.add(row)
    assert math.isclose(peer.measure(method), max(report.measure.values()), rel_tol=1e-3, abs_tol=1e-9), (
        method
    )


def _check_totals(dataset):
    held = dataset._reviewer.method
    kept = held.describe(values(held.counter.tracked()[BASE]), len(dataset.reduct))
    assert dataset.reduct and kept == dataset.measure(dataset.reduct)


def _times(method, rows, seed):
    """An event's mean time, its time in the median run, and the peer's.

    The table doubles from two thirds of `rows`, which takes it from one calibration through the next.
    """
    first = rows // 12
    start = 8 * first
    cells, labels = planted(2 * start, FEATURES, seed=seed)
    dataset = Dataset(method=method)
    dataset.load_blocks([block_of(cells[:first], labels[:first])])
    dataset.add_block(block_of(cells[first:start], labels[first:start], first))
    runs, ours, theirs = range(start, 2 * start, RUN), [], []
    for number, row in enumerate(runs):
        if number % (len(runs) // PEER_TURNS) == 0:
            peer = _peer_of(dataset, method)
            _add_last(peer, row)  # Untimed, so that its arrays are in memory.
            # Its time is in proportion to the rows.
            theirs.append(seconds(partial(_add_last, peer, row)) / 10 * rows / row)
        if row == runs[len(runs) // 2]:
            _check_totals(dataset)
        events = adds_of(cells[row : row + RUN], labels[row : row + RUN], row)
        ours.append(seconds(partial(dataset.apply, events)))
    assert dataset._table.counters["calibrate_at"] == 4 * start
    return sum(ours) / start, np.median(ours) / RUN, np.median(theirs)


def _add_last(peer, rows):
    for row in range(rows - 10, rows):
        peer.add(row)


def races(data):
    for method, (small_target, large_target) in TARGETS.items():
        _check_peer(method)
        # At 10,000 rows one repair more or less can double the time, so a single table would say little.
        for rows, tables, targets in ((10_000, 7, (None, small_target)), (100_000, 1, (large_target, None))):
            times = [_times(method, rows, rows + table) for table in range(tables)]
            (everything, usual, peer), case = np.median(times, axis=0), f"{method}; {rows:,} rows"
            yield Race("exact event, everything counted / NumPy", case, everything, peer, targets[0])
            yield Race("exact event between repairs / NumPy", case, usual, peer, targets[1])
