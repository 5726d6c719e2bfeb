import math
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from benchmarks.rules.tree import right_by_alpha
from stream_fs import InputError, rules, select
from stream_fs.induction.cuts import roundest
from tests.cli.commands import parsed
from tests.evaluation.tables import noise, planted
from tests.rules.tables import meeting, messy, options_for


def test_a_planted_rule_is_found_over_the_reduct():
    found = rules(planted(), "y")
    assert str(found) == "if debt >= 0.4 and city = Oslo then bad\notherwise good"
    assert (found.features, found.method) == (select(planted(), "y").features, "predictive")
    assert (found[0].kind, found.accuracy) == ("certain", 1)
    assert (
        rules(planted(), "y", method="entropy").features == select(planted(), "y", method="entropy").features
    )


@pytest.mark.parametrize(("seed", "prune"), list(product(range(4), [True, False])))
def test_support_and_confidence_are_true_of_each_rule_as_printed(seed, prune):
    frame = messy(seed, noise=0.2).round({"debt": -3 if seed % 2 else 9})
    found = rules(frame, "y", prune=prune, **options_for(frame))
    *lines, default = parsed(found.to_json())
    answers = pd.Series(None, frame.index, object)
    for line in lines:
        meets = meeting(frame, line["conditions"])
        right = frame.y[meets] == line["label"]
        assert (line["support"], line["confidence"]) == (len(right), pytest.approx(right.mean()))
        assert line["kind"] == ("certain" if right.all() else "possible")
        assert line["confidence"] > 0.5 or not prune
        answers[meets & answers.isna()] = line["label"]
    assert default["support"] == answers.isna().sum()
    assert found.classify(frame) == answers.fillna(default["label"]).tolist()
    assert found.accuracy == pytest.approx(np.mean(found.classify(frame) == frame.y))


def test_rules_are_short_and_hold_on_new_rows():
    frame, new = messy(0, rows=2000, noise=0.2), messy(1, noise=0)
    found = rules(frame, "y", **options_for(frame))
    assert np.mean(found.classify(new) == new.y) > 0.97
    assert sum(len(rule.conditions) for rule in found) < 30


def test_noise_gets_no_rules():
    with pytest.warns(UserWarning, match="no rule does clearly better"):
        assert len(rules(noise(), "y", features=["noise0", "noise1", "noise2"])) == 1


def test_unpruned_certain_rules_cover_the_lower_approximations():
    frame = messy(0, noise=0.2).round({"debt": -3})
    found = rules(frame, "y", prune=False, **options_for(frame))
    lines, granules = parsed(found.to_json())[:-1], frame.groupby(list(frame.columns[:-1]), dropna=False).y
    certain = sum(meeting(frame, line["conditions"]) for line in lines if line["kind"] == "certain") > 0
    consistent = granules.transform("nunique") == 1
    assert certain.equals(consistent.rename(None))
    assert 0 < consistent.mean() < 1
    assert found.accuracy == granules.agg(lambda labels: labels.value_counts().max()).sum() / len(frame)


def test_an_exclusive_or():
    frame = pd.DataFrame(list(product([0, 1], repeat=2)) * 25, columns=["a", "b"])
    assert rules(frame.assign(y=frame.a ^ frame.b), "y").accuracy == 1


def test_a_cut_is_exact_among_many_values():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(20_000) * 1000})
    assert str(rules(frame.assign(y=frame.x >= 637.5), "y", features="x")[0]).startswith("if x >= 637.")
    assert rules(frame.assign(y=frame.x >= 637.5), "y", features="x").accuracy == 1


def test_many_classes_and_a_tie():
    frame = pd.DataFrame({"code": np.arange(600) % 60}).assign(y=lambda frame: "c" + frame.code.astype(str))
    assert rules(frame, "y", features=["code"]).accuracy == 1
    tied = pd.DataFrame({"a": ["u", "u", "v", "v"], "y": ["p", "q", "p", "q"]})
    found = rules(tied, "y", features=["a"], prune=False)
    assert [(rule.support, rule.confidence, rule.kind) for rule in found.rules[:-1]] == [
        (2, 0.5, "possible")
    ] * 4
    assert found.classify(tied) == rules(tied[::-1], "y", features=["a"], prune=False).classify(tied)


def test_weights_count_and_unlabelled_rows_do_not():
    frame = pd.DataFrame(
        [("u", "rare", 9)] * 30 + [("u", "usual", 1)] * 60 + [("v", "usual", 5)] * 90 + [("u", None, 1)] * 50,
        columns=["a", "y", "w"],
    )
    first = rules(frame, "y", features=["a"], weight="w")[0]
    assert (str(first), first.support, first.confidence) == ("if a = u then rare", 90, pytest.approx(27 / 33))


def test_a_numeric_label_is_cut_into_ranges():
    frame = planted().assign(y=lambda frame: 1000 * frame.debt)
    found = rules(frame, "y", features=["debt"])
    assert len({rule.label for rule in found}) == 5
    for line in parsed(found.to_json())[:-1]:
        low, high = line["range"]
        inside = frame.y[meeting(frame, line["conditions"])].between(low or 0, high or 1000, "left")
        assert line["confidence"] == pytest.approx(inside.mean())
        assert all(str(edge) in line["label"] for edge in line["range"] if edge)


def test_a_range_of_one_value_is_called_by_it():
    frame = planted().assign(y=lambda frame: 100 * frame.debt * (frame.debt > 0.6))
    assert rules(frame, "y", features=["debt"]).classify([{"debt": 0.1}]) == ["0"]


def test_new_rows_as_maps_after_a_pickle():
    found = pickle.loads(pickle.dumps(rules(planted(), "y")))
    rows = [{"debt": 0.9, "city": "Oslo"}, {"debt": "0.4", "city": " Oslo"}, {"debt": 0.9, "city": "Rome"}]
    rows += [{"city": "Oslo"}, {"debt": "unknown", "city": "Oslo"}]
    assert found.classify(rows) == ["bad", "bad", "good", "good", "good"]
    assert found.classify([]) == []


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: rules(planted(), "y", features=["det"]), "did you mean 'debt'"),
        (lambda: rules(planted(), "y", features=["y"]), "is the label"),
        (lambda: rules(planted(), unlabelled=True), "need a label"),
        (lambda: rules(planted().assign(y=None), "y"), "has none"),
        (lambda: rules(planted(), "y").classify(planted()[["debt"]]), "'city', which the rules need"),
        (lambda: rules(planted(), "y").classify({"debt": 1}), "a list with a map for each row"),
        (lambda: rules(planted(), "y").classify([{"debt": [1]}]), "column 'debt' must be a number"),
    ],
)
def test_bad_input(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (0.3987, 0.4012, 0.4),
        (2, 3, 3),
        (-7, 130, 0),
        (51_870, 52_410, 52_000),
        (-0.26, -0.2, -0.2),
        (4, math.inf, 6),
    ],
)
def test_round_cuts(low, high, cut):
    assert roundest(low, high) == cut


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_round_cut_parts_any_two_numbers(ends):
    assert ends[0] < roundest(*ends) <= ends[1]


def test_the_peer_is_pruned_as_scikit_learn_would():
    random = np.random.default_rng(0)
    cells = random.random((600, 3))
    classes = (cells.sum(axis=1) + random.normal(0, 0.3, 600)).round().astype(int)
    alphas = np.array([0.0011, 0.0031, 0.0073, 0.0211, 1])
    trees = [
        DecisionTreeClassifier(random_state=0, ccp_alpha=a).fit(cells[:400], classes[:400])
        for a in (0, *alphas)
    ]
    expected = [(tree.predict(cells[400:]) == classes[400:]).sum() for tree in trees[1:]]
    assert right_by_alpha(trees[0], cells[400:], classes[400:], alphas).tolist() == expected
