"""The minimal hitting sets of some sets, within a range of costs, by Murakami and Uno's MMCS.

All its kernels' steps stand in this file or in `compiled/`, as Numba's cache notices an edit in no other.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from stream_fs.compiled import count_bits, inner, kernel, lowest_bit

_WORD = 64
#: A kernel reads about so many words in one call, in some milliseconds, as Ctrl-C waits for it to return.
_WORDS_AT_A_TIME = 2**22
_PAUSED, _FINISHED = -1, -2


class _State(NamedTuple):
    """Sets of features and sets of edges are bitmaps. An *edge* is a set of features that must be hit."""

    features_in: np.ndarray
    edges_with: np.ndarray
    costs: np.ndarray
    # By depth: the edges that the features chosen above miss, and those that just one of them hits,
    missed: np.ndarray
    hit_once: np.ndarray
    # the features that may be chosen below, those still to try here, the one chosen, and the cost above.
    allowed: np.ndarray
    to_try: np.ndarray
    chosen: np.ndarray
    spent: np.ndarray
    #: One number each: the depth, and the least that any set beyond the ceiling can cost.
    depth: np.ndarray
    beyond: np.ndarray
    #: Scratch: the features of some missed edges that share none.
    packed: np.ndarray


class HittingSets:
    """Those that cost from `floor` to `ceiling`. Small edges should come first."""

    def __init__(self, edges: Sequence[Set[int]], costs: np.ndarray, floor: float, ceiling: float) -> None:
        """There must be an edge."""
        members = np.zeros((len(edges), len(costs)), bool)
        for row, edge in zip(members, edges, strict=True):
            row[list(edge)] = True
        depths = min(members.shape) + 1
        features_in, edges_with = _bitmaps(members), _bitmaps(members.T)
        missed, hit_once = np.zeros((2, depths, edges_with.shape[1]), np.uint64)
        allowed, to_try = np.zeros((2, depths, features_in.shape[1]), np.uint64)
        missed[0], allowed[0] = np.bitwise_or.reduce(edges_with), np.bitwise_or.reduce(features_in)
        to_try[0] = features_in[0]
        allowed[0] &= ~to_try[0]
        self._range = float(floor), float(ceiling)
        self._state = _State(
            features_in,
            edges_with,
            costs,
            missed,
            hit_once,
            allowed,
            to_try,
            chosen=np.zeros(depths, np.int64),
            spent=np.zeros(depths),
            depth=np.zeros(1, np.int64),
            beyond=np.full(1, np.inf),
            packed=np.zeros(features_in.shape[1], np.uint64),
        )

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        while (size := _advance(self._state, *self._range)) != _FINISHED:
            if size != _PAUSED:
                yield tuple(sorted(self._state.chosen[:size].tolist()))

    @property
    def beyond(self) -> float:
        """After the last: no set above the ceiling costs less. It is infinite only if there is none."""
        return float(self._state.beyond[0])


def _bitmaps(flags: np.ndarray) -> np.ndarray:
    padded = np.ascontiguousarray(np.pad(flags, ((0, 0), (0, -flags.shape[1] % _WORD))))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


@kernel
def _advance(state: _State, floor: float, ceiling: float) -> int:
    """Goes on to the next set, and gives its size."""
    for _ in range(1 + _WORDS_AT_A_TIME // state.features_in.size):
        depth = state.depth[0]
        feature = _take_next(state, depth)
        if feature < 0:
            if depth == 0:
                return _FINISHED
            state.depth[0] -= 1
        elif _choose(state, depth, feature):
            edge, least = _survey(state, depth + 1)
            if least > ceiling:
                state.beyond[0] = min(state.beyond[0], least)
            elif edge >= 0:
                for word in range(len(state.packed)):
                    state.to_try[depth + 1, word] = (
                        state.features_in[edge, word] & state.allowed[depth + 1, word]
                    )
                    state.allowed[depth + 1, word] &= ~state.features_in[edge, word]
                state.depth[0] += 1
            elif least >= floor:
                return depth + 1
    return _PAUSED


@inner
def _take_next(state: _State, depth: int) -> int:
    """The next feature to try, or -1. Those tried before it may join it, so each set comes once."""
    for word in range(len(state.packed)):
        if state.to_try[depth, word]:
            place = lowest_bit(state.to_try[depth, word])
            bit = np.uint64(1) << np.uint64(place)
            state.to_try[depth, word] ^= bit
            state.allowed[depth, word] |= bit
            return word * _WORD + place
    return -1


@inner
def _choose(state: _State, depth: int, feature: int) -> bool:
    """Fills in the next depth, unless an earlier feature would be left with no edge of its own."""
    for word in range(state.missed.shape[1]):
        hit, missed = state.edges_with[feature, word], state.missed[depth, word]
        state.missed[depth + 1, word] = missed & ~hit
        state.hit_once[depth + 1, word] = state.hit_once[depth, word] & ~hit | missed & hit
    for above in range(depth):
        own = np.uint64(0)
        for word in range(state.missed.shape[1]):
            own |= state.edges_with[state.chosen[above], word] & state.hit_once[depth + 1, word]
        if not own:
            return False
    for word in range(len(state.packed)):
        state.allowed[depth + 1, word] = state.allowed[depth, word]
    state.chosen[depth], state.spent[depth + 1] = feature, state.spent[depth] + state.costs[feature]
    return True


@inner
def _survey(state: _State, depth: int) -> tuple[int, float]:
    """The missed edge with the fewest allowed features, or -1, and the least that a set from here can cost.

    Missed edges that share no feature need one each.
    """
    for word in range(len(state.packed)):
        state.packed[word] = 0
    best, fewest, least = -1, len(state.costs) + 1, state.spent[depth]
    for run in range(state.missed.shape[1]):
        edges = state.missed[depth, run]
        while edges:
            edge, size, shared = run * _WORD + lowest_bit(edges), 0, np.uint64(0)
            edges &= edges - np.uint64(1)
            for word in range(len(state.packed)):
                open_ = state.features_in[edge, word] & state.allowed[depth, word]
                size, shared = size + count_bits(open_), shared | open_ & state.packed[word]
            if size < fewest:
                best, fewest = edge, size
            if not shared:
                least += _pack(state, depth, edge)
    return best, least


@inner
def _pack(state: _State, depth: int, edge: int) -> float:
    """Gives the cost of the edge's cheapest allowed feature, which is infinite if it has none."""
    cheapest = np.inf
    for word in range(len(state.packed)):
        open_ = state.features_in[edge, word] & state.allowed[depth, word]
        state.packed[word] |= open_
        while open_:
            cheapest = min(cheapest, state.costs[word * _WORD + lowest_bit(open_)])
            open_ &= open_ - np.uint64(1)
    return cheapest
