"""`partition-distance` takes a route of its own for a long reduct, which must give what the others do."""

from collections import Counter

import numpy as np
import pytest

from stream_fs import Dataset, Update
from stream_fs.messages.blocks import Block
from stream_fs.methods.pairwise.totals import CONFLICTS
from stream_fs.methods.partition_distance import method, toggling
from tests.methods.checks import churn, count_calls, follow_naively, pass_by_pass
from tests.streams import random_log

NEVER = 10**9


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()
    for name in ("standing", "with_each", "_toggle"):
        count_calls(monkeypatch, toggling.Toggling, name, counts)
    return counts


@pytest.mark.parametrize("choice", ["contrast", "significance"])
@pytest.mark.parametrize(("variant", "window"), [(0, 12), (1, None)])
def test_agrees_with_the_naive_version(variant, window, choice, calls, monkeypatch):
    monkeypatch.setattr(method, "LONG_SUBSET", 1)
    follow_naively("partition-distance", variant, random_log(21, 300), window, monkeypatch, choice=choice)
    assert calls["standing"] > 5


@pytest.mark.parametrize(
    ("long", "settings"),
    [
        (1, {"tolerance": 0.05}),
        (1, {"tolerance": 0.02, "choice": "significance", "keep": ["f7", "kind"]}),
        (1, {"tolerance": 0.05, "scale": "minmax", "hesitancy": 3}),
        # The reduct grows past this length and shrinks again, so it changes routes back and forth.
        (12, {"tolerance": 0.1}),
    ],
)
def test_a_stream_keeps_the_totals_that_a_plain_scan_does(long, settings, calls, monkeypatch):
    events = churn(900, 70, missing=0.1)
    for event in events:
        if event["op"] == "add":
            # Skewed to different degrees, the features differ in hesitancy.
            skewed = {name: cell ** (1 + at % 5) for at, (name, cell) in enumerate(event["values"].items())}
            tells_label = event["id"] // 150 % 2
            event["values"] = skewed | {"kind": f"kind {event['label'] if tells_label else 0}"}

    def followed():
        dataset, seen = Dataset(method="partition-distance", window=40, **settings), []
        for start in range(0, len(events), 7):
            seen += dataset.apply(events[start : start + 7])
            seen.append(dataset._reviewer.method.standing()[:, CONFLICTS].tolist())
        return [*seen, dataset.report()]

    monkeypatch.setattr(method, "LONG_SUBSET", NEVER)
    expected = followed()
    monkeypatch.setattr(method, "LONG_SUBSET", long)
    assert followed() == expected
    assert calls["_toggle"] > 20
    assert sum(len(update.removed) for update in expected if isinstance(update, Update)) > 20


@pytest.mark.parametrize("choice", ["contrast", "significance"])
def test_growing_and_pruning_by_toggles_gives_what_listed_pairs_do(choice, calls, monkeypatch):
    rng = np.random.default_rng(0)
    rows, cells, labels = rng.integers(0, 200, 260), rng.random((150, 200)), rng.integers(0, 3, 200)
    block = Block(range(260), {f"f{at}": column[rows] for at, column in enumerate(cells)}, labels[rows])

    def updates():
        dataset = Dataset(method="partition-distance", tolerance=0.05, choice=choice)
        first = dataset.load_blocks([block])
        later = dataset.add_block(Block(range(260, 520), block.columns, block.labels))
        dataset.adopt(dataset.version, block.columns)
        return [first, *later, dataset.report()]

    monkeypatch.setattr(method, "LONG_SUBSET", NEVER)
    expected = updates()
    monkeypatch.setattr(method, "LONG_SUBSET", 3)
    pass_by_pass(monkeypatch)
    assert updates() == expected
    assert calls["with_each"] > 50
    assert calls["_toggle"] > calls["with_each"] + 20
