"""The papers' printed values, and their algorithms step by step."""

import json
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from stream_fs import Dataset
from stream_fs.messages.blocks import Block
from stream_fs.methods.multiset import survey
from stream_fs.methods.neighbours import surveyor
from stream_fs.methods.neighbours.listed import growing, pruning
from stream_fs.methods.neighbours.listed import pairs as pair_lists
from tests.methods.naive import Pairs
from tests.methods.test_conformance import PUBLISHED, adds
from tests.streams import COLUMNS, NUMERIC

FALLING = [method for method in PUBLISHED if method != "multiset"]


def selected(events, **settings):
    dataset = Dataset(columns=COLUMNS, **settings)
    dataset.apply([{"op": "batch", "events": events}])
    return dataset, Pairs((event["values"], event["label"]) for event in events), list(dataset.types)


def test_worked_examples(data_folder):
    examples = json.loads((data_folder.parent / "worked-examples.json").read_text())
    assert len(examples["cases"]) == 7
    for case in examples["cases"]:
        dataset = Dataset(**examples["settings"])
        dataset.apply(examples["table"] + case["events"])
        assert dataset.measure() == {side: float(Fraction(value)) for side, value in case["measure"].items()}


def test_a_difference_equal_to_the_radius_is_within_it():
    dataset = Dataset(method="granularity", radius=0.3, columns={"a": {"range": [0, 1]}})
    dataset.add(1, {"a": 0.8}, "x")
    dataset.add(2, {"a": 0.5}, "y")
    assert dataset.measure()["labelled"] == 0.5


def first_best(scores):
    return next(name for name, score in scores.items() if score >= max(scores.values()) - 1e-9)


def significance(pairs, reduct, name, settings):
    before, after = pairs.measure(reduct, **settings), pairs.measure([*reduct, name], **settings)
    falls = {key: before[key] - after[key] for key in before}
    if settings["method"] != "granularity":
        return sum(falls.values())
    return falls["unlabelled"] / before["unlabelled"] + (1 + falls["labelled"]) / (1 + before["labelled"])


def contrast(pairs, reduct, name, settings):
    def near(features):
        return pairs.distances(features).max(axis=0) <= settings["radius"] * 10_000

    alike = pairs.both & ~pairs.conflict & ~np.eye(len(pairs.rows), dtype=bool)
    kept = [
        near([*reduct, name])[these].sum() / max(1, near(reduct)[these].sum())
        for these in (alike, pairs.conflict)
    ]
    return kept[0] - kept[1] if significance(pairs, reduct, name, settings) > 1e-12 else -np.inf


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "score"), [*((method, significance) for method in FALLING), ("entropy", contrast)]
)
def test_selection_is_greedy_growth_then_pruning(method, score, seed):
    settings = {"method": method, **PUBLISHED[method][0], "tolerance": 0.12}
    dataset, pairs, names = selected(adds(seed, 90, ["x", "y", None]), choice=score.__name__, **settings)
    reduct = []
    while pairs.loss(reduct, names, **settings) > 0.12:
        reduct.append(
            first_best({name: score(pairs, reduct, name, settings) for name in names if name not in reduct})
        )
    losses = [pairs.loss(set(reduct) - {name}, names, **settings) for name in reduct]
    assert set(dataset.reduct) == set(reduct) if min(losses) > 0.06 else set(dataset.reduct) < set(reduct)


@pytest.mark.parametrize("seed", range(4))
def test_multiset_selects_by_dependency_until_the_gain_is_small(seed):
    settings = PUBLISHED["multiset"][seed % 2]
    dataset, pairs, names = selected(adds(seed, 60), method="multiset", **settings)
    reduct, gain = [], 1
    while gain > settings["min_gain"] and pairs.agreeing_conflicts(
        reduct, **settings
    ) > pairs.agreeing_conflicts(names, **settings):
        grown = [[*reduct, name] for name in names if name not in reduct]
        best = min(
            grown,
            key=lambda some: (
                pairs.most_agreed(some, **settings),
                pairs.agreeing_conflicts(some, **settings),
            ),
        )
        gain = (pairs.most_agreed(best, **settings) - pairs.most_agreed(reduct, **settings)) / (
            pairs.n * len(best)
        )
        reduct = best
    assert set(dataset.reduct) == set(reduct)


def test_hesitancy_and_width_are_estimated_for_each_feature():
    events = adds(0, 80)
    dataset, pairs, _ = selected(events, method="partition-distance")
    deviation = {name: np.nanstd(pairs.cells(name), ddof=1) / 10_000 for name in NUMERIC}
    consistency = {name: 1 - pairs.distances([name])[1][~pairs.conflict].mean() / 10_000 for name in NUMERIC}
    hesitancy = {name: consistency[name] / deviation[name] for name in NUMERIC}
    assert dataset.measure(NUMERIC) == pytest.approx(pairs.partition_distance(NUMERIC, hesitancy), rel=1e-5)
    dataset.configure(method="cross-similarity", cut=0)
    assert dataset.measure(NUMERIC) == pytest.approx(pairs.cross_similarity(NUMERIC, deviation, 0), rel=1e-5)


@pytest.mark.parametrize("method", FALLING)
def test_the_core_is_what_every_reduct_holds(method):
    settings = {"method": method, **PUBLISHED[method][0]}
    events = adds(2, 25)
    for event in events:
        event["values"]["n1"] = event["values"].get("n0")
    dataset, pairs, names = selected(events, **settings)
    subsets = (set(some) for size in range(len(names) + 1) for some in combinations(names, size))
    enough = [
        some for some in subsets if pairs.loss(some, names, **settings) <= settings["tolerance"] + 1e-12
    ]
    assert set(dataset.report().core) == set.intersection(*enough)


@pytest.mark.parametrize("method", FALLING)
def test_every_route_of_a_pass_gives_the_same_updates(method, monkeypatch):
    rng = np.random.default_rng(0)
    cells = {f"f{place}": rng.integers(0, 3, 1200) for place in range(9)}
    labels = np.where(
        rng.random(1200) < 0.2, np.nan, (cells["f0"] + cells["f1"] + (rng.random(1200) < 0.1)) % 3
    )
    columns = {
        name: {"type": "categorical"} for name in cells if name != "f8" or method == "partition-distance"
    }

    def updates():
        dataset = Dataset(method=method, columns=columns, window=300, radius=0.2)
        first = dataset.load_blocks([Block(range(1200), cells, labels)])
        return [first, *dataset.add_block(Block(range(1200, 2400), cells, labels)), dataset.report()]

    expected = updates()
    routes = Counter()
    count_calls(monkeypatch, surveyor.Blocks, "with_each", routes)
    assert updates() == expected
    assert routes["with_each"]
    monkeypatch.setattr(surveyor.CrispFeatures, "cover", lambda *_: False)
    assert updates() == expected
    pass_by_pass(monkeypatch)
    assert updates() == expected


def count_calls(monkeypatch, owner, name, counts):
    method = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: counts.update([name]) or method(*args))


def pass_by_pass(monkeypatch):
    """Every step is a whole pass, shared among three threads."""
    monkeypatch.setattr(pair_lists, "MOST_ENTRIES", 1)
    monkeypatch.setattr(surveyor, "_narrows", lambda *_: False)
    monkeypatch.setattr(surveyor, "usable_cores", lambda: 3)
    monkeypatch.setattr(surveyor, "_TILES_PER_THREAD", 1)


@pytest.mark.parametrize("choice", ["contrast", "significance"])
@pytest.mark.parametrize("method", ["granularity", "partition-distance", "cross-similarity"])
def test_a_search_over_listed_pairs_gives_what_whole_passes_do(method, choice, monkeypatch):
    def updates():
        found = []
        for seed in range(6):
            # Many near copies of a few features, so that there is much to prune, in rows that repeat.
            rng = np.random.default_rng(seed)
            cells = (
                rng.integers(0, 4, (6, 150))[rng.integers(0, 6, 40)] + (rng.random((40, 150)) < 0.03) * 2.0
            )
            cells[rng.random(cells.shape) < 0.01] = np.nan
            rows, labels = rng.integers(0, 150, 200), rng.choice([0, 1, 2, 3, np.nan], 150)
            block = Block(
                range(200), {f"f{at}": column[rows] for at, column in enumerate(cells)}, labels[rows]
            )
            dataset = Dataset(method=method, choice=choice, tolerance=[0, 0.05][seed % 2])
            found.append(dataset.load_blocks([block]))
            # From all features, a review does nothing but prune.
            dataset.adopt(1, block.columns)
            found.append(dataset.report())
        return found

    calls = Counter()
    count_calls(monkeypatch, growing.Growing, "with_each", calls)
    count_calls(monkeypatch, pruning.Pruning, "without_each", calls)
    expected = updates()
    assert min(calls["with_each"], calls["without_each"]) > 20
    pass_by_pass(monkeypatch)
    assert updates() == expected


def test_multiset_selects_the_same_in_threads(monkeypatch):
    events = adds(4, 400)
    expected = selected(events, method="multiset")[0].report()
    monkeypatch.setattr(survey, "usable_cores", lambda: 3)
    monkeypatch.setattr(survey, "_POINTS_PER_THREAD", 1)
    assert selected(events, method="multiset")[0].report() == expected
