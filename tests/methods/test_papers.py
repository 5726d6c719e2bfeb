"""The papers' printed values, and their algorithms step by step."""

import json
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from stream_fs import Dataset
from tests.methods.checks import FALLING, PUBLISHED, adds, selected
from tests.streams import NUMERIC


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
def test_the_core_is_the_same_when_pruning_began_with_every_feature(method):
    events = adds(2, 25)
    for event in events:
        event["values"]["n1"] = event["values"].get("n0")
    dataset, _, names = selected(events, method=method, **PUBLISHED[method][0])
    expected = dataset.report().core
    dataset.adopt(1, names)
    report = dataset.report()
    assert report.core == expected
    assert set(report.core) < set(report.features)
