"""Finds a point's nearest rivals on a subset, a chunk of points at a time."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, lowest_bit
from stream_fs.compiled.lanes import (
    CHUNK,
    TILE,
    Lanes,
    aligned_zeros,
    any_of,
    filled_chunk,
    load_chunk,
    store,
    to_bits,
    total,
    where,
)
from stream_fs.counting.points import Points, chunks_used, class_at, counts_in
from stream_fs.counting.rivals.agreement import Agreement, Probe, disagreeing, probe_of, value_of

#: These bits of a count stay in registers while it is summed.
_LOW_BITS = 4


class Finder(NamedTuple):
    points: Points
    agreement: Agreement
    #: The point's cells on the subset, each as the fields of a `Probe`.
    probes: np.ndarray
    #: For one chunk, each bit of the number of features on which its points disagree with the point.
    gaps: np.ndarray
    #: The nearest rivals so far: chunks that hold some, and a bitmap for each.
    chunks: np.ndarray
    rivals: np.ndarray
    #: Scratch for one bitmap.
    words: np.ndarray


def finder_for(points: Points, agreement: Agreement, size: int) -> Finder:
    """For subsets of up to this size."""
    chunks = len(points.cells) // CHUNK
    return Finder(
        points,
        agreement,
        np.empty((size, len(Probe._fields)), np.int64),
        aligned_zeros((max(size.bit_length(), _LOW_BITS), CHUNK), np.uint16),
        np.empty(chunks, np.int64),
        aligned_zeros((chunks, CHUNK), np.uint16),
        np.empty(CHUNK, np.uint16),
    )


class Nearest(NamedTuple):
    #: On how many features they disagree. With no rival at all, it is the subset's size.
    gap: int
    #: How many of the finder's `chunks` hold them.
    chunks: int


@inner
def aim(finder: Finder, point: int, subset: np.ndarray) -> None:
    for place, feature in enumerate(subset):
        probe = probe_of(finder.agreement, feature, value_of(finder.agreement, finder.points, point, feature))
        for field in range(len(probe)):
            finder.probes[place, field] = probe[field]


@inner
def rivals_in(points: Points, chunk: int, class_: int) -> Lanes:
    classes = load_chunk(points.tile_classes, chunk * CHUNK)
    return where(classes != class_, load_chunk(points.occupied, chunk * CHUNK), 0)


@inner
def _count_gaps(finder: Finder, chunk: int, size: int) -> None:
    """Fills `gaps` for the subset that was aimed at, by adding one bitmap for each feature."""
    gaps, probes = finder.gaps, finder.probes
    ones = twos = fours = eights = filled_chunk(0)
    for bit in range(_LOW_BITS, len(gaps)):
        store(gaps, (bit, 0), ones)
    for place in range(size):
        probe = Probe(probes[place, 0], probes[place, 1], probes[place, 2], probes[place, 3])
        ones, carry = _half_sum(ones, disagreeing(finder.agreement, probe, chunk))
        twos, carry = _half_sum(twos, carry)
        fours, carry = _half_sum(fours, carry)
        eights, carry = _half_sum(eights, carry)
        for bit in range(_LOW_BITS, len(gaps)):
            plane, carry = _half_sum(load_chunk(gaps, (bit, 0)), carry)
            store(gaps, (bit, 0), plane)
    for bit, plane in enumerate((ones, twos, fours, eights)):
        store(gaps, (bit, 0), plane)


@inner
def _half_sum(first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    return first ^ second, first & second


@inner
def narrowed(less: Lanes, equal: Lanes, mine: Lanes, bound: Lanes) -> tuple[Lanes, Lanes]:
    """One step of comparing two numbers, from their highest bits down."""
    return less | (equal & (mine ^ -1) & bound), equal & (mine ^ bound ^ -1)


@inner
def compared(finder: Finder, among: Lanes, bound: int) -> tuple[Lanes, Lanes]:
    """The points whose gap is less than the bound, and those whose gap equals it."""
    less, equal = filled_chunk(0), among
    for bit in range(len(finder.gaps) - 1, -1, -1):
        less, equal = narrowed(
            less, equal, load_chunk(finder.gaps, (bit, 0)), filled_chunk(-(bound >> bit & 1))
        )
    return less, equal


@inner
def take_in(finder: Finder, nearest: Nearest, chunk: int, rivals: Lanes, size: int) -> Nearest:
    """The nearest rivals, now with those of one more chunk, whose `gaps` are left counted."""
    if not any_of(rivals):
        return nearest
    _count_gaps(finder, chunk, size)
    gap, held = nearest
    less, equal = compared(finder, rivals, gap)
    while any_of(less):
        gap, held = gap - 1, 0
        less, equal = compared(finder, less, gap)
    finder.chunks[held] = chunk
    store(finder.rivals, (held, 0), equal)
    return Nearest(gap, held + any_of(equal))


@inner
def find_nearest(finder: Finder, point: int, subset: np.ndarray) -> Nearest:
    nearest, class_ = Nearest(len(subset), 0), class_at(finder.points, point)
    aim(finder, point, subset)
    for chunk in range(chunks_used(finder.points)):
        nearest = take_in(finder, nearest, chunk, rivals_in(finder.points, chunk, class_), len(subset))
    return nearest


@inner
def count_points(finder: Finder, nearest: Nearest) -> int:
    count = 0
    for held in range(nearest.chunks):
        for word in range(CHUNK):
            count += count_bits(np.uint64(finder.rivals[held, word]))
    return count


@inner
def list_points(finder: Finder, nearest: Nearest, numbers: np.ndarray) -> int:
    """Writes the nearest rivals' numbers, and returns how many they are."""
    count = 0
    for held in range(nearest.chunks):
        tiles = to_bits(load_chunk(finder.rivals, (held, 0)) != 0)
        while tiles:
            word = lowest_bit(tiles)
            tiles &= tiles - np.uint64(1)
            lanes = np.uint64(finder.rivals[held, word])
            while lanes:
                numbers[count] = (finder.chunks[held] * CHUNK + word) * TILE + lowest_bit(lanes)
                lanes, count = lanes & lanes - np.uint64(1), count + 1
    return count


@inner
def rows_in(finder: Finder, chunk: int, bitmap: Lanes) -> int:
    tiles, rows = to_bits(bitmap != 0), 0
    store(finder.words, 0, bitmap)
    while tiles:
        word = lowest_bit(tiles)
        tiles &= tiles - np.uint64(1)
        rows += total(counts_in(finder.points, chunk * CHUNK + word, finder.words[word]))
    return rows


@inner
def rows_agreeing(finder: Finder, nearest: Nearest, point: int, others: np.ndarray) -> int:
    """The rows that agree with a point on the whole subset, and on these other features too."""
    agreement, rows = finder.agreement, 0
    for held in range(0 if nearest.gap else nearest.chunks):
        chunk, left = finder.chunks[held], load_chunk(finder.rivals, (held, 0))
        for feature in others:
            probe = probe_of(agreement, feature, value_of(agreement, finder.points, point, feature))
            left = left & (disagreeing(agreement, probe, chunk) ^ -1)
            if not any_of(left):
                break
        rows += rows_in(finder, chunk, left)
    return rows
