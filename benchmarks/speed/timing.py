"""How everything here is timed."""

import gc
import os
import statistics
import time
from contextlib import contextmanager
from typing import NamedTuple

#: A quick race is repeated more often than the least, until it has had this much time.
LEAST_REPEATS, MOST_REPEATS, ENOUGH_SECONDS = 3, 15, 3


class Race(NamedTuple):
    """Seconds for the same work. `ours` and `peer` are medians."""

    work: str
    case: str
    ours: float
    peer: float
    target: float | None
    note: str = ""

    @property
    def ratio(self):
        return self.peer / self.ours

    @property
    def missed(self):
        return self.target is not None and bool(self.ratio < self.target)


def seconds(work):
    # The collector would otherwise walk the prepared input, which is no part of either side's work.
    gc.collect()
    gc.freeze()
    start = time.perf_counter()
    work()
    elapsed = time.perf_counter() - start
    gc.unfreeze()
    return elapsed


def medians(*contenders):
    """Each contender returns its own time. They take turns, so that a slow spell falls on all of them."""
    rounds, enough = [], time.monotonic() + ENOUGH_SECONDS
    while len(rounds) < LEAST_REPEATS or (len(rounds) < MOST_REPEATS and time.monotonic() < enough):
        rounds.append([contender() for contender in contenders])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


@contextmanager
def one_core():
    """Child processes inherit it."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def readable(duration):
    scale, unit = (1, "s") if duration >= 1 else (1e3, "ms") if duration >= 1e-3 else (1e6, "µs")
    return f"{duration * scale:.3g} {unit}"
