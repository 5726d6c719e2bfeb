"""The papers' printed values, and their algorithms step by step."""

from itertools import combinations

import numpy as np
import pytest

from stream_fs import Dataset
from tests.methods.checks import FALLING, PUBLISHED, adds, selected
from tests.streams import NUMERIC

# Table 1 of the granularity paper, and the rows that its examples add:
# c1, c2, c3, gender, pain and the label.
PATIENTS = """
x1  0.1 0.3 0.1 Male   Sternum *
x2  *   *   0.5 Female Else    No
x3  0.8 0.1 0.8 Female Else    Yes
x4  0.2 0.3 0.1 Male   Sternum *
x5  *   0.9 0.3 Male   *       *
x6  0.9 0.7 *   Female Sternum Yes
x7  0.7 0.6 0.3 Female Sternum *
x8  0.8 0.7 0.3 *      Sternum No
y1  0.8 0.9 0.4 Male   Else    *
y2  0.7 *   0.1 *      Else    *
y3  0.6 *   0.9 Female *       Yes
y4  0.1 0.3 0.7 *      Sternum Yes
"""


@pytest.mark.parametrize(
    ("added", "deleted", "unlabelled", "labelled"),
    [
        pytest.param("", "", 3 / 8, 1 / 4, id="examples 2 and 3"),
        pytest.param("y2", "", 9 / 25, 1 / 4, id="example 4"),
        pytest.param("y4", "", 3 / 8, 4 / 25, id="example 5"),
        pytest.param("", "x7", 5 / 9, 1 / 4, id="example 6"),
        pytest.param("", "x3", 3 / 8, 2 / 9, id="example 7"),
        pytest.param("y1 y2 y3 y4", "", 1 / 3, 1 / 9, id="examples 8 and 9"),
        pytest.param("", "x5 x7 x2 x3", 1, 1 / 2, id="examples 10 and 11"),
    ],
)
def test_worked_examples(added, deleted, unlabelled, labelled):
    columns = {name: {"range": [0, 1]} for name in ("c1", "c2", "c3")}
    columns |= {name: {"type": "categorical"} for name in ("gender", "pain")}
    rows = {}
    for line in PATIENTS.strip().splitlines():
        name, *cells, label = (None if cell == "*" else cell for cell in line.split())
        rows[name] = {
            "op": "add",
            "id": name,
            "values": dict(zip(columns, cells, strict=True)),
            "label": label,
        }
    change = [*map(rows.get, added.split()), *({"op": "delete", "id": name} for name in deleted.split())]
    dataset = Dataset(method="granularity", radius=0.3, columns=columns)
    dataset.apply([*list(rows.values())[:8], {"op": "batch", "events": change}])
    assert dataset.measure() == {"unlabelled": unlabelled, "labelled": labelled}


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
