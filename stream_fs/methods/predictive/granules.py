"""The kernel that scores subsets: it counts each row's neighbours in bitmaps and predicts its label.

`levels[feature, row]` is 0 for a missing cell and counts from 1 otherwise. Rows are sorted by label,
and `bounds` says where each label starts. A term is (feature, reach, lenient): two cells match when
their levels are at most `reach` apart, and a missing cell matches every cell if the term is lenient,
otherwise only missing ones. A negative reach is a cut: the levels up to minus the reach match each
other, as do those above.
"""

from typing import Any

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel
from stream_fs.compiled.lanes import LINE, filled_line, load_line, ones, store, total

#: Losses are whole numbers of this many to a nat, so that sums do not depend on their order.
NAT = 4096
#: The weight of the label's share in every prediction. It bounds what one mislabelled row can cost.
DOUBT = 0.02

# Minus the logarithm of a float32 from 2**-31 to 2, looked up by its exponent and leading ten bits.
_SHIFT, _FIRST = 13, 96 << 10
_MIDPOINTS = ((np.arange(_FIRST, 128 << 10, dtype=np.int32) << _SHIFT) + (1 << _SHIFT - 1)).view(np.float32)
SURPRISE = np.rint(-NAT * np.log(_MIDPOINTS.astype(np.float64))).clip(0).astype(np.int32)


@inner
def bitmap_words(rows: int) -> int:
    """The words of a bitmap of so many rows, in whole lines."""
    return (rows + 64 * LINE - 1) // (64 * LINE) * LINE


@inner
def _fill_matches(
    cells: np.ndarray, size: int, reach: int, lenient: int, width: int, up_to: np.ndarray, matches: np.ndarray
) -> None:
    """Writes, for each level, the bitmap of the rows that match it."""
    for word in range(0, (size + 1) * width, LINE):
        store(up_to, word, filled_line(0))
    for row in range(len(cells)):
        up_to[np.uint64(cells[row] * width + (row >> 6))] |= np.uint64(1 << (row & 63))
    for word in range(0, width, LINE):
        missing = seen = load_line(up_to, word)
        for level in range(1, size + 1):
            seen = seen | load_line(up_to, level * width + word)
            store(up_to, level * width + word, seen)
        store(matches, word, seen if lenient else missing)
        always = missing if lenient else filled_line(0)
        for level in range(1, size + 1):
            below, top = max(level - reach - 1, 0), min(level + reach, size)
            if reach < 0:
                below, top = (0, -reach) if level <= -reach else (-reach, size)
            within = load_line(up_to, top * width + word) ^ load_line(up_to, below * width + word)
            store(matches, level * width + word, within | always)


@inner
def _sizes(none: Any, one: Any, two: Any) -> Any:
    return ones(none) + (ones(one) << filled_line(16)) + (ones(two) << filled_line(32))


@inner
def _count_neighbours(
    granules: np.ndarray,
    matches: np.ndarray,
    start: int,
    width: int,
    label_rows: np.ndarray,
    begin: int,
    end: int,
) -> tuple[np.int64, np.int64]:
    """The sizes of a row's three granules with one more term, 16 bits each: in all, and of its label."""
    everyone = alike = filled_line(0)
    for word in range(0, width, LINE):
        match = load_line(matches, start + word)
        none, one, two = (
            load_line(granules, word),
            load_line(granules, width + word),
            load_line(granules, 2 * width + word),
        )
        none, one, two = none & match, none | (one & match), one | (two & match)
        sizes = _sizes(none, one, two)
        everyone = everyone + sizes
        if begin <= 64 * word and 64 * (word + LINE) <= end:
            alike = alike + sizes
        elif begin < 64 * (word + LINE) and 64 * word < end:
            own = load_line(label_rows, word)
            alike = alike + _sizes(none & own, one & own, two & own)
    return np.int64(total(everyone)), np.int64(total(alike))


@kernel
def _match_bitmaps(levels: np.ndarray, sizes: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each term's bitmaps and where they start. After the last there is room for four more."""
    width = bitmap_words(levels.shape[1])
    starts = np.empty(len(terms) + 1, np.int64)
    starts[0] = largest = 0
    for term in range(len(terms)):
        starts[term + 1] = starts[term] + (sizes[terms[term, 0]] + 1) * width
        largest = max(largest, starts[term + 1] - starts[term])
    memory = np.empty(starts[-1] + largest + 4 * width + LINE, np.uint64)
    # A vector that straddles two cache lines takes twice as long to load.
    matches = memory[(-np.int64(memory.ctypes.data) & 63) >> 3 :]
    up_to = matches[starts[-1] :]
    for term in range(len(terms)):
        feature, reach, lenient = terms[term, 0], terms[term, 1], terms[term, 2]
        _fill_matches(levels[feature], sizes[feature], reach, lenient, width, up_to, matches[starts[term] :])
    return matches, starts


@inner
def _fill_granules(
    granules: np.ndarray,
    width: int,
    voters: np.ndarray,
    circle: int,
    matches: np.ndarray,
    at: np.ndarray,
    terms: int,
) -> None:
    """The voters that differ from a row on no term, on at most one, and on at most two."""
    for word in range(0, width, LINE):
        none = one = two = load_line(voters, circle * width + word)
        for term in range(terms):
            match = load_line(matches, at[term] + word)
            none, one, two = none & match, none | (one & match), one | (two & match)
        store(granules, word, none)
        store(granules, width + word, one)
        store(granules, 2 * width + word, two)


@kernel
def score(
    levels: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    voters: np.ndarray,
    circles: np.ndarray,
    own: int,
    shares: np.ndarray,
    terms: np.ndarray,
    back_offs: np.ndarray,
    surprise: np.ndarray,
    losses: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills `losses[i, row]` and `sums[i]`, for the i-th of the last terms together with those before them.

    Each granule's estimate leans on that of the next wider one, which counts as `back_offs[i]` rows.
    """
    rows, shared = levels.shape[1], len(terms) - len(losses)
    width = bitmap_words(rows)
    matches, starts = _match_bitmaps(levels, sizes, terms)
    label_rows, granules = matches[starts[-1] :], matches[starts[-1] + width :]

    at = np.empty(len(terms), np.int64)
    everyone, alike = np.empty((len(losses), rows), np.int64), np.empty((len(losses), rows), np.int64)
    for label in range(len(bounds) - 1):
        begin, end = bounds[label], bounds[label + 1]
        _fill_range(label_rows, width, begin, end)
        padded_end = end if end < rows else 64 * width
        for row in range(begin, end):
            for term in range(len(terms)):
                at[term] = starts[term] + levels[np.uint64(terms[term, 0]), np.uint64(row)] * width
            _fill_granules(granules, width, voters, circles[row], matches, at, shared)
            for extra in range(len(losses)):
                everyone[extra, row], alike[extra, row] = _count_neighbours(
                    granules, matches, at[shared + extra], width, label_rows, begin, padded_end
                )

    chances = np.empty(rows, np.float32)
    bits = chances.view(np.int32)
    for extra in range(len(losses)):
        weight = back_offs[extra]
        for row in range(rows):
            chance = shares[row]
            for shift in (32, 16, 0):
                agreeing = np.float32(np.int32((alike[extra, row] >> shift & 0xFFFF) - own))
                neighbours = np.float32(np.int32((everyone[extra, row] >> shift & 0xFFFF) - own))
                chance = (agreeing + weight * chance) / (neighbours + weight)
            # If no voter has the row's label, no subset can predict it.
            floor = np.float32(DOUBT * shares[row] if shares[row] else 1 / rows)
            chances[row] = np.float32(1 - DOUBT) * chance + floor
        summed = 0
        for row in range(rows):
            losses[extra, row] = loss = surprise[np.uint64((bits[row] >> _SHIFT) - _FIRST)]
            summed += loss
        sums[extra] = summed / NAT


@kernel
def predict(
    levels: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    voters: np.ndarray,
    circles: np.ndarray,
    own: int,
    terms: np.ndarray,
    back_off: float,
    values: np.ndarray,
) -> np.ndarray:
    """What each row's granules expect of `values`, which go by label and column."""
    rows, width = levels.shape[1], bitmap_words(levels.shape[1])
    matches, starts = _match_bitmaps(levels, sizes, terms)
    granules = matches[starts[-1] :]
    at, expected = np.empty(len(terms), np.int64), np.zeros((rows, values.shape[1]))
    for label in range(len(bounds) - 1):
        for row in range(bounds[label], bounds[label + 1]):
            for term in range(len(terms)):
                at[term] = starts[term] + levels[terms[term, 0], row] * width
            _fill_granules(granules, width, voters, circles[row], matches, at, len(terms))
            for word in range(0, width, LINE):
                store(granules, 3 * width + word, load_line(voters, circles[row] * width + word))
            # From the narrowest granule outward, each takes its part of what the last has left.
            left = 1.0
            for granule in range(4):
                size = count_between(granules, granule * width, 0, rows) - own
                weight = left / max(size + back_off * (granule < 3), 1e-9)
                for other in range(len(bounds) - 1 if size else 0):
                    votes = count_between(granules, granule * width, bounds[other], bounds[other + 1])
                    for column in range(values.shape[1]):
                        expected[row, column] += (
                            weight * (votes - own * (other == label)) * values[other, column]
                        )
                left = weight * back_off
    return expected


@inner
def count_between(bitmaps: np.ndarray, start: int, begin: int, end: int) -> int:
    """The rows from `begin` up to a later `end`, in the bitmap that starts at that word."""
    first, last, count = start + (begin >> 6), start + (end - 1 >> 6), 0
    for word in range(first, last + 1):
        count += count_bits(bitmaps[np.uint64(word)])
    before = bitmaps[first] & np.uint64((1 << (begin & 63)) - 1)
    return count - count_bits(before) - count_bits(bitmaps[last] >> np.uint64(end - 1 & 63) >> np.uint64(1))


@inner
def _fill_range(bitmap: np.ndarray, width: int, begin: int, end: int) -> None:
    for word in range(width):
        bitmap[word] = 0
    for row in range(begin, end):
        bitmap[row >> 6] |= np.uint64(1 << (row & 63))
