"""Where rows live: slots in arrays, found by key."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import inner, kernel

NONE = -1
#: The label code of a slot that holds no row.
FREE = -2
#: That of a row which has left the window and waits for its label. Methods do not see it.
PARKED = -4
OLDER, NEWER = range(2)
#: Each row stands in one queue: the first two make the window, and the last holds the parked rows.
WITHOUT_LABEL, WITH_LABEL, WAITING, QUEUES = range(4)

COUNTERS = np.dtype(
    [
        ("sequence", np.int64),
        ("skipped", np.int64),
        ("orphans", np.int64),  # the skipped events that brought a label
        ("late", np.int64),
        ("changed", np.int64),
        ("stamp", np.int64),
        ("slots", np.int64),  # ever used
        ("free", np.int64),  # the first of a list of slots, linked through NEWER
        ("held", np.int64, QUEUES),
        ("ends", np.int64, (QUEUES, 2)),  # of each list, the oldest row and the newest
        ("windowed", np.int64),
        ("by_time", np.int64),  # whether the window is a duration
        ("most", np.int64, QUEUES),  # rows, if it is not; the last counts all rows without a label
        ("spans", np.float64, QUEUES),  # seconds, if it is
        ("time_position", np.int64),  # of the time column, or NONE
        ("last_left", np.float64),  # the `since` of the last labelled row to slide out
        ("is_expiring", np.int64),  # whether an edit has halted among the rows that it makes leave
        ("expired", np.int64),  # how many have left the window so far
        ("most_rows", np.int64),
        ("review_at", np.int64),
        ("look_at", np.int64),  # the value of `changed + skipped + late` at which alerts are next looked for
        ("lay_out_at", np.int64),  # the `sequence` at which the columns are next laid out
        ("calibrate_at", np.int64),
        ("label_patience", np.int64),
        ("pending", np.int64),
    ]
)


class Rows(NamedTuple):
    """One entry for each slot."""

    cells: np.ndarray
    labels: np.ndarray
    label_codes: np.ndarray
    keys: np.ndarray
    stamps: np.ndarray
    #: The stamp of the event that wrote the whole row. Later ones may renew its stamp, but not this.
    births: np.ndarray
    hashes: np.ndarray
    links: np.ndarray
    #: When the row's stay began, as `window` explains.
    since: np.ndarray
    #: By place and queue, a slot.
    heaps: np.ndarray


class Lookup(NamedTuple):
    """What is derived from the rows: a chained hash table of keys, and cached grid values."""

    buckets: np.ndarray
    chain: np.ndarray
    grid: np.ndarray
    on_grid: np.ndarray


def empty_rows(capacity: int, width: int) -> Rows:
    return Rows(
        np.empty((capacity, width)),
        np.empty(capacity),
        np.empty(capacity, np.int16),
        np.empty((capacity, 2), np.int64),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.uint64),
        np.empty((capacity, 2), np.int32),
        np.empty(capacity),
        np.empty((capacity, QUEUES), np.int32),
    )


@kernel
def copy_columns(cells: np.ndarray, positions: np.ndarray, target: np.ndarray) -> None:
    """With no copy on the way, which NumPy would make."""
    for slot in range(len(cells)):
        for place, position in enumerate(positions):
            target[slot, place] = cells[slot, np.uint64(position)]


def lookup_for(rows: Rows, slots: int) -> Lookup:
    capacity = len(rows.labels)
    lookup = Lookup(
        np.full(1 << capacity.bit_length(), NONE, np.int32),
        np.empty(capacity, np.int32),
        np.empty(rows.cells.shape, np.int16),
        np.zeros(capacity, np.bool_),
    )
    if slots:
        _register_all(lookup, rows.keys, rows.label_codes[:slots])
    return lookup


@inner
def mixed(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inner
def _bucket(lookup: Lookup, high: int, low: int) -> np.uint64:
    return mixed(np.uint64(high ^ low)) & np.uint64(len(lookup.buckets) - 1)


@inner
def find(lookup: Lookup, keys: np.ndarray, high: int, low: int) -> int:
    slot = lookup.buckets[_bucket(lookup, high, low)]
    while slot != NONE and (keys[slot, 0] != high or keys[slot, 1] != low):
        slot = lookup.chain[slot]
    return slot


@inner
def register(lookup: Lookup, keys: np.ndarray, slot: int) -> None:
    bucket = _bucket(lookup, keys[slot, 0], keys[slot, 1])
    lookup.chain[slot], lookup.buckets[bucket] = lookup.buckets[bucket], slot


@inner
def unregister(lookup: Lookup, keys: np.ndarray, slot: int) -> None:
    bucket = _bucket(lookup, keys[slot, 0], keys[slot, 1])
    previous = lookup.buckets[bucket]
    if previous == slot:
        lookup.buckets[bucket] = lookup.chain[slot]
        return
    while lookup.chain[previous] != slot:
        previous = lookup.chain[previous]
    lookup.chain[previous] = lookup.chain[slot]


@kernel
def _register_all(lookup: Lookup, keys: np.ndarray, label_codes: np.ndarray) -> None:
    for slot, code in enumerate(label_codes):
        if code != FREE:
            register(lookup, keys, slot)
