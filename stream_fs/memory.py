"""Lets a process that would be killed for want of memory refuse a large allocation instead."""

from collections.abc import Callable

#: Smaller allocations are not worth measuring for.
_SMALL_BYTES = 2**24
_measures: list[Callable[[], float]] = []


def keep_within(free_bytes: Callable[[], float]) -> None:
    _measures[:] = [free_bytes]


def claim(size: int) -> None:
    """Before so many bytes are written to."""
    if size > _SMALL_BYTES and any(size > free_bytes() for free_bytes in _measures):
        raise MemoryError(f"{size >> 20:,} MiB are needed, and less is free")
