"""Tells when taking more input could get the worker killed for memory."""

import asyncio
import ctypes
import gc
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import structlog

# What a cell takes with its share of the indexes, and what decoding one fetch may take.
BYTES_PER_CELL = 24
_RESERVE = 128 * 2**20
_MEASURE_EVERY_SECONDS = 0.05
# The limit, the usage, and the line of memory.stat for cache that the kernel would give up first.
_CGROUP_FILES = [
    ("memory.max", "memory.current", "inactive_file"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "total_inactive_file"),
]

log = structlog.get_logger()


def free_in_cgroup(root: Path) -> float:
    """What a container's limit leaves, under either version of control groups."""
    for limit_file, usage_file, cache_line in _CGROUP_FILES:
        if (root / limit_file).exists() and (limit := (root / limit_file).read_text().strip()) != "max":
            usage = root / usage_file
            stat = dict(line.split() for line in usage.with_name("memory.stat").read_text().splitlines())
            return int(limit) - int(usage.read_text()) + int(stat.get(cache_line, 0))
    return float("inf")


class MemoryGuard:
    def __init__(self, max_mebibytes: int | None) -> None:
        self._limit = max_mebibytes * 2**20 if max_mebibytes else float("inf")
        self._free, self._measured = 0.0, float("-inf")
        self._promised = 0
        self.paused: set[int] = set()

    def free(self) -> float:
        if time.monotonic() - self._measured > _MEASURE_EVERY_SECONDS:
            own = self._limit - psutil.Process().memory_info().rss
            self._free = min(own, psutil.virtual_memory().available, free_in_cgroup(Path("/sys/fs/cgroup")))
            self._measured = time.monotonic()
        return self._free

    def has_room(self, cells: int) -> bool:
        return self.free() >= _RESERVE + (cells + self._promised) * BYTES_PER_CELL

    def give_back(self) -> None:
        """Python and glibc both hold on to freed memory, which would then still count as used."""
        gc.collect()
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)
        self._measured = float("-inf")

    @contextmanager
    def promise(self, cells: int) -> Iterator[None]:
        """Keeps partitions that restore together from each counting on the same free memory."""
        self._promised += cells
        try:
            yield
        finally:
            self._promised, self._measured = self._promised - cells, float("-inf")

    async def shortage(self, partition: int, cells: Callable[[], int]) -> AsyncIterator[None]:
        """Ticks for as long as that many more cells would not fit."""
        if self.has_room(cells()):
            return
        self.give_back()
        if self.has_room(cells()):
            return
        log.warning(
            "paused for want of memory; add memory or workers, or send a window, clear or drop",
            partition=partition,
            free_mib=int(self.free() / 2**20),
            needed_mib=(_RESERVE + cells() * BYTES_PER_CELL) // 2**20,
        )
        self.paused.add(partition)
        try:
            while not self.has_room(cells()):
                yield
                await asyncio.sleep(0.5)
            log.info("resumed, as memory is free again", partition=partition)
        finally:
            self.paused.discard(partition)
