"""How the cost of an event grows with the table, and how much memory the table takes."""

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed.timing import medians, one_core, readable, seconds
from benchmarks.speed.workloads import adds_of, block_of, planted
from stream_fs import Dataset

SHAPES = {
    "plain": {"features": 40},
    "4 features of 3 values": {"features": 4, "levels": 3},
    "2 features of 3 values set the label": {"features": 40, "rule": True},
    "30% missing": {"features": 40, "missing": 0.3},
    "100 labels": {"features": 40, "labels": 100},
}
_PART_CELLS = 1_000_000


def _per_event(method, rows, features, patience, **shape):
    """Fills a window of this many rows, then times one whole turn of it, with its recalibration.

    Returns the time of an event and the process's peak memory, or None if it ran out of patience.
    """
    Dataset(method=method).apply(adds_of(*planted(300, 4, **shape)))
    dataset, step, elapsed = Dataset(method=method, window=rows), min(rows, _PART_CELLS // features, 2000), 0
    deadline = time.monotonic() + patience
    for start in range(0, 2 * rows, step):
        part = planted(step, features, seed=start, **shape)
        if start < rows:
            dataset.add_block(block_of(*part, start))
        else:
            events, begun = adds_of(*part, start), time.perf_counter()
            dataset.apply(events)
            elapsed += time.perf_counter() - begun
        if time.monotonic() > deadline:
            return None
    assert dataset.reduct
    return elapsed / rows, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10


def _in_fresh_process(*arguments, **shape):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        result = fresh.submit(_per_event, *arguments, **shape).result()
    # The table takes about an hour, so each cell is shown as it comes.
    print(*arguments, shape, _cell(result), file=sys.stderr, flush=True)
    return result


def _cell(result):
    return f"{readable(result[0])}, {result[1]:,.0f} MiB" if result else "not finished"


def growth_with_rows(patience):
    for method in ("predictive", "granularity", "entropy"):
        for case, shape in SHAPES.items():
            cells, hopeless = [], False
            for rows in (10_000, 100_000, 1_000_000):
                result = None if hopeless else _in_fresh_process(method, rows, patience=patience, **shape)
                cells.append("not run" if hopeless else _cell(result))
                # So slow an event scans the table, and ten times the rows will take a hundred times as long.
                hopeless = not result or (result[0] > 50e-6 and result[0] * 2 * rows * 100 > patience)
            yield method, case, *cells


def growth_with_columns(patience):
    for method in ("predictive", "granularity", "entropy"):
        yield (
            method,
            *(_cell(_in_fresh_process(method, 10_000, features, patience)) for features in (50, 500, 5000)),
        )


def figures():
    for method, rows, features in (("predictive", 100_000, 500), ("entropy", 20_000, 40)):
        block, found = block_of(*planted(rows, features)), set()

        def timed(method=method, block=block, found=found):
            return seconds(lambda: found.add(Dataset(method=method).load_blocks([block]).features))

        def alone(timed=timed):
            with one_core():
                return timed()

        Dataset(method=method).load_blocks([block_of(*planted(300, 4))])
        one, both = medians(alone, timed)
        assert len(found) == 1
        yield (
            f"selecting, {method}, {rows:,} rows × {features}",
            f"{readable(one)} on one core, {readable(both)} on all",
            "uses both",
        )
