import numpy as np
import pytest

from stream_fs import Dataset
from stream_fs.messages.blocks import Block

ROWS = 1_000
RNG, NUMBERS = np.random.default_rng(0), np.arange(ROWS)
IDENTIFIERS = {
    "rising": NUMBERS + 500,
    "falling": -NUMBERS,
    "after deletes": np.sort(RNG.permutation(1_400)[:ROWS]),
    "overtaking": (NUMBERS + RNG.normal(0, 30, ROWS)).argsort(),
    "sorted by label": RNG.integers(0, 5, ROWS).argsort(kind="stable"),
    "long": NUMBERS + 2**62,
}
FEATURES = {
    "shuffled score": RNG.permutation(1_400)[:ROWS],
    "shuffled rank": RNG.permutation(ROWS),
    "long shuffled rank": RNG.permutation(ROWS) + 2**62,
    "far apart": NUMBERS * 7,
    "nanoseconds": NUMBERS * 10**9 + 1_700_000_000 * 10**9,
}


@pytest.mark.parametrize("kind", IDENTIFIERS | FEATURES)
def test_distinct_integers_are_an_identifier_only_if_they_number_the_rows_in_their_order(kind):
    block = Block(range(ROWS), {"x": (IDENTIFIERS | FEATURES)[kind]})
    whole, streamed = Dataset(), Dataset(window=400)
    streamed.add_block(block)
    assert whole.load_blocks([block]).ignored == ({"x": "identifier"} if kind in IDENTIFIERS else {})
    if kind in ("rising", *FEATURES):
        assert streamed.report().ignored == whole.report().ignored


def test_a_score_with_no_two_alike_is_chosen():
    score = FEATURES["shuffled score"]
    assert Dataset().load_blocks([Block(range(ROWS), {"score": score}, score > 700)]).features == ("score",)
