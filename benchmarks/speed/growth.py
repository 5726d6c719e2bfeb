"""How the cost of an event grows with the table, and how much memory the table takes."""

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from benchmarks.speed.timing import readable
from benchmarks.speed.workloads import adds_of, block_of, planted
from stream_fs import Dataset

ROWS, COLUMNS = (10_000, 100_000, 1_000_000), (50, 500, 5000)
SHAPES = {
    "plain": {"features": 40},
    "4 features of 3 values": {"features": 4, "levels": 3},
    "2 features of 3 values set the label": {"features": 40, "rule": True},
    "30% missing": {"features": 40, "missing": 0.3},
    "100 labels": {"features": 40, "labels": 100},
}
#: Their counterparts, for any number of columns.
WIDE_SHAPES = {
    "plain": {},
    "features of 3 values": {"levels": 3},
    "2 features of 3 values set the label": {"rule": True},
    "30% missing": {"missing": 0.3},
    "100 labels": {"labels": 100},
}
#: One repair of a wide table can outweigh all its events, so each figure is the median of these tables.
SEEDS = (0, 10**7, 2 * 10**7)
QUICK_METHODS = ("predictive", "granularity", "entropy")
#: A whole turn of a large window would take these hours.
SLOW_METHODS = ("partition-distance", "cross-similarity", "multiset")
_PART_CELLS = 1_000_000


class Cost(NamedTuple):
    """Seconds, and the process's peak memory."""

    event: float
    whole_case: float
    mebibytes: float


def _parts(rows, features, seed, shape):
    step = min(_PART_CELLS // features, 2000)
    for start in rows[::step]:
        yield *planted(min(step, rows.stop - start), features, seed=seed + start, **shape), start


def cost_of(method, rows, features, seed, **shape):
    """Times one whole turn of a full window or, for a slow method, the second half of filling it.

    Either holds one recalibration.
    """
    dataset, first, timed = Dataset(method=method, window=rows), 0, range(rows, 2 * rows)
    if method in SLOW_METHODS:
        # A table is calibrated each time it doubles, so this start puts one at the same place in each size.
        first, timed = rows * 11 // 20, range(rows // 2, rows)
        while first > 1000:
            first //= 2
        dataset.load_blocks([block_of(*planted(first, features, seed, **shape))])
    begun, elapsed = time.perf_counter(), 0
    for part in _parts(range(first, timed.start), features, seed, shape):
        dataset.add_block(block_of(*part))
    for part in _parts(timed, features, seed, shape):
        events, start = adds_of(*part), time.perf_counter()
        dataset.apply(events)
        elapsed += time.perf_counter() - start
    assert dataset.reduct and dataset.rows == rows
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return Cost(elapsed / len(timed), time.perf_counter() - begun, int(peak) / 2**10)


def _warm_cost_of(method, rows, features, seed, shape):
    """Kernels are read from their cache on first use, which is no part of an event."""
    Dataset(method=method).apply(adds_of(*planted(1500, 4, **shape)))
    return cost_of(method, rows, features, seed, **shape)


def _in_fresh_process(method, rows, features, seed=0, **shape):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        cost = fresh.submit(_warm_cost_of, method, rows, features, seed, shape).result()
    print(method, rows, features, shape, *_cells([cost]), file=sys.stderr, flush=True)
    return cost


def _cells(costs):
    for before, cost in zip([None, *costs], costs, strict=False):
        growth = f" ({cost.event / before.event:.1f}×)" if before else ""
        yield f"{readable(cost.event)}{growth}, {cost.mebibytes:,.0f} MiB"


def _next_seconds(smaller, larger):
    """Ten times the rows bring ten times the events, each ten times as slow unless they have kept flat."""
    return larger.whole_case * (100 if larger.event > 2 * smaller.event else 20)


def _cases(methods, shapes, tables):
    return product(methods, [(case, shape) for case, shape in shapes.items() if case in tables or not tables])


def with_rows(methods, tables, patience):
    for method, (case, shape) in _cases(methods, SHAPES, tables):
        # This run is not counted: compiling takes time and memory.
        _in_fresh_process(method, ROWS[0], **shape)
        costs = []
        for rows in ROWS:
            if method in SLOW_METHODS and len(costs) > 1 and _next_seconds(*costs[-2:]) > patience:
                break
            costs.append(_in_fresh_process(method, rows, **shape))
        yield method, case, *_cells(costs), *["not run"] * (len(ROWS) - len(costs))


def with_columns(methods, tables, widths):
    for method, (case, shape) in _cases(methods, WIDE_SHAPES, tables):
        # This run is not counted: compiling takes time and memory.
        _in_fresh_process(method, ROWS[0], COLUMNS[1], **shape)
        costs = [
            median_low(_in_fresh_process(method, ROWS[0], width, seed, **shape) for seed in SEEDS)
            for width in widths
        ]
        yield method, case, *_cells(costs)
