"""The order in which rows leave: a list by arrival, or under a duration a heap by `since`, for each queue."""

import numpy as np

from stream_fs.compiled import Record, inner
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.rows import NEWER, NONE, OLDER, PARKED, QUEUES, WAITING, Rows

# In a heap, the one of a row's links that holds its place.
_PLACE = OLDER


@inner
def queue_of(label_code: int) -> int:
    return WAITING if label_code == PARKED else int(label_code >= 0)


@inner
def oldest(rows: Rows, counters: Record, queue: int) -> int:
    """Of a queue that is not empty."""
    return rows.heaps[0, queue] if counters.by_time else counters.ends[queue, OLDER]


@inner
def enqueue(rows: Rows, counters: Record, slot: int) -> None:
    queue = queue_of(rows.label_codes[slot])
    counters.held[queue] += 1
    if counters.by_time:
        _settle(rows, queue, counters.held[queue], slot, counters.held[queue] - 1)
        return
    newest = counters.ends[queue, NEWER]
    rows.links[slot, OLDER], rows.links[slot, NEWER] = newest, NONE
    if newest == NONE:
        counters.ends[queue, OLDER] = slot
    else:
        rows.links[newest, NEWER] = slot
    counters.ends[queue, NEWER] = slot


@inner
def dequeue(rows: Rows, counters: Record, slot: int) -> None:
    queue = queue_of(rows.label_codes[slot])
    counters.held[queue] -= 1
    if counters.by_time:
        last = rows.heaps[counters.held[queue], queue]
        if last != slot:
            _settle(rows, queue, counters.held[queue], last, rows.links[slot, _PLACE])
        return
    for direction in (OLDER, NEWER):
        neighbour, opposite = rows.links[slot, direction], rows.links[slot, 1 - direction]
        if neighbour == NONE:
            counters.ends[queue, direction] = opposite
        else:
            rows.links[neighbour, 1 - direction] = opposite


@inner
def redate(rows: Rows, counters: Record, slot: int, since: float) -> None:
    """Changes the `since` of a row that is in its queue."""
    rows.since[slot] = since
    if counters.by_time:
        queue = queue_of(rows.label_codes[slot])
        _settle(rows, queue, counters.held[queue], slot, rows.links[slot, _PLACE])


@inner
def precedes(rows: Rows, slot: int, other: int) -> bool:
    """No two rows tie, so the order does not depend on a heap's layout."""
    if rows.since[slot] == rows.since[other]:
        return rows.stamps[slot] < rows.stamps[other]
    return rows.since[slot] < rows.since[other]


@inner
def _settle(rows: Rows, queue: int, size: int, slot: int, place: int) -> None:
    """Puts a row into a gap in a heap, and moves it up or down to where it belongs."""
    heaps = rows.heaps
    while True:
        other = (place - 1) // 2
        if place == 0 or not precedes(rows, slot, heaps[other, queue]):
            other = 2 * place + 1
            if other + 1 < size and precedes(rows, heaps[other + 1, queue], heaps[other, queue]):
                other += 1
            if other >= size or not precedes(rows, heaps[other, queue], slot):
                break
        heaps[place, queue] = heaps[other, queue]
        rows.links[heaps[place, queue], _PLACE], place = place, other
    heaps[place, queue], rows.links[slot, _PLACE] = slot, place


def line_up(rows: Rows, counters: Record) -> None:
    """Makes the queues anew from the rows."""
    codes = rows.label_codes[: counters["slots"]]
    for queue, members in zip(range(QUEUES), (codes == UNLABELLED, codes >= 0, codes == PARKED), strict=True):
        slots = members.nonzero()[0]
        slots = slots[rows.stamps[slots].argsort()]
        counters["held"][queue] = len(slots)
        if counters["by_time"]:
            slots = slots[rows.since[slots].argsort(kind="stable")]
            rows.heaps[: len(slots), queue], rows.links[slots, _PLACE] = slots, np.arange(len(slots))
        else:
            linked = np.concatenate(([NONE], slots, [NONE]))
            rows.links[slots, OLDER], rows.links[slots, NEWER] = linked[:-2], linked[2:]
            counters["ends"][queue] = linked[1], linked[-2]
