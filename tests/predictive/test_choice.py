"""What the user picks and is told: a size, costs and weights; the curve, the ranking, stand-ins and leaks."""

import numpy as np
import pytest

from stream_fs import Dataset
from tests.predictive.dependent import noise
from tests.predictive.planted import planted, selected, stream

ROWS = 3000
CAUSES = tuple(f"noise{number}" for number in range(6))


@pytest.fixture(params=[1, 2])
def rng(request):
    return np.random.default_rng(request.param)


def ever_weaker(rng, rows=ROWS):
    table = noise(rng, rows, 12)
    return table, rng.normal(sum(0.6**place * table[name] for place, name in enumerate(CAUSES)), 0.05)


@pytest.mark.parametrize("most", [1, 2, 4, 6, 10])
def test_max_features_gives_the_strongest_and_pads_nothing(rng, most):
    assert selected(*ever_weaker(rng), max_features=most).features == CAUSES[:most]


def test_kept_features_count_towards_max_features(rng):
    update = selected(*ever_weaker(rng), max_features=3, keep=["noise9"])
    assert update.features == (*CAUSES[:2], "noise9")
    assert [step.features for step in update.curve] == [("noise9",), ("noise0", "noise9"), update.features]


def test_the_best_two_are_a_pair_that_says_nothing_alone(rng):
    table = noise(rng, ROWS, 8)
    pair = (table["noise0"] > 0.5) ^ (table["noise1"] > 0.5)
    update = selected(table, rng.normal(2 * pair + table["noise2"], 0.2))
    assert [step.features for step in update.curve] == [("noise2",), CAUSES[:2], CAUSES[:3]]


def test_a_stream_keeps_to_max_features_through_a_switch():
    dataset = Dataset(window=2000, max_features=2)
    updates = stream(dataset, *planted("sum", 4000, 10, 0)[:2])
    table, labels, answer = planted("sum", 4000, 10, 1, first=5)
    updates += stream(dataset, table, labels)
    assert max(len(update.features) for update in updates) == 2
    assert set(dataset.reduct) < set(answer) and len(dataset.reduct) == 2


def test_a_report_has_the_curve_and_the_ranking(rng):
    table, labels = ever_weaker(rng)
    update = selected(table | {"flat": np.ones(ROWS)}, labels)
    assert [step.features for step in update.curve] == [CAUSES[:size] for size in range(1, 7)]
    variances = 0.36 ** np.arange(6) / 12
    expected = variances.cumsum() / (variances.sum() + 0.05**2)
    assert [step.skill for step in update.curve] == pytest.approx(expected, abs=0.04)
    assert update.curve[-1].skill == update.skill.features
    names, scores = zip(*((ranked.feature, ranked.score) for ranked in update.ranking), strict=True)
    assert names[:6] == CAUSES and sorted(names) == sorted(table)
    assert list(scores) == sorted(scores, reverse=True)
    assert all(change.curve is change.ranking is None for change in stream(Dataset(), table, labels))


def test_a_stand_in_can_replace_its_feature_and_the_others_are_firm(rng):
    table, labels = ever_weaker(rng)
    table |= {"close": rng.normal(table["noise1"], 0.02), "rough": rng.normal(table["noise0"], 0.1)}
    update = selected(table, labels)
    assert {frozenset([name, *others]) for name, others in update.stand_ins.items()} == {
        frozenset(["noise1", "close"])
    }
    assert update.firm == ("noise0", *CAUSES[2:])


@pytest.mark.parametrize("costs", [{"noise0": 5}, {"close": 0.5}, {"noise0": 5, "close": 3, "rough": 0}])
def test_the_cheapest_of_equals_wins_but_a_poor_one_does_not(rng, costs):
    table, labels = ever_weaker(rng)
    table |= {"close": rng.normal(table["noise0"], 0.01), "rough": rng.normal(table["noise0"], 0.2)}
    features = selected(table, labels, costs=costs).features
    assert "close" in features and not {"noise0", "rough"} & set(features)


def test_two_cheap_features_replace_their_dear_sum(rng):
    table = noise(rng, ROWS)
    table["total"] = table["noise0"] + table["noise1"]
    labels = 1 * (rng.normal(table["total"], 0.3) > 1)
    assert selected(table, labels).features == ("total",)
    assert selected(table, labels, costs={"total": 10}).features == CAUSES[:2]
    assert selected(table, labels, costs={"total": 1.5}).features == ("total",)


def test_a_dear_feature_that_nothing_replaces_stays(rng):
    assert "noise0" in selected(*ever_weaker(rng), costs={"noise0": 1000}).features


@pytest.mark.parametrize("light", [0, 0.001])
def test_rows_count_by_their_weight(rng, light):
    table, heavy = noise(rng, ROWS), rng.random(ROWS) < 0.3
    labels = 1 * (np.where(heavy, table["noise0"], table["noise1"]) > 0.5)
    assert selected(table, labels, max_features=1).features == ("noise1",)
    assert selected(table | {"w": np.where(heavy, 1, light)}, labels, weight="w").features == ("noise0",)


def test_equal_weights_change_nothing(rng):
    table, labels = ever_weaker(rng)
    assert (
        selected(table | {"w": np.full(ROWS, 7.0)}, labels, weight="w").curve == selected(table, labels).curve
    )


def test_weight_on_one_label_alone_gives_nothing(rng):
    table, labels, _ = planted("sum", 500, 5, 0)
    assert selected(table | {"w": 1.0 * labels}, labels, weight="w").features == ()


@pytest.mark.parametrize("kind", ["flag", "amount", "date", "status"])
def test_a_flag_on_most_of_one_class_is_a_leak(rng, kind):
    table, labels, _ = planted("quadrant", ROWS, 10, 0)
    flagged = (labels == 2) & (rng.random(ROWS) < 0.6)
    table["refund"] = {
        "flag": 1.0 * flagged,
        "amount": flagged * rng.lognormal(3, 1, ROWS),
        "date": np.where(flagged, rng.random(ROWS), np.nan),
        "status": np.where(flagged, "closed", rng.choice(["new", "open", "held"], ROWS)).tolist(),
    }[kind]
    table["hint"] = 1.0 * (rng.random(ROWS) < np.where(labels == 1, 0.9, 0.03))
    assert selected(table, labels).leaks == ("refund",)


def test_where_causes_are_many_spare_room_goes_to_them_and_not_to_noise(rng):
    cause = rng.normal(size=ROWS)
    table = {f"sign{number}": rng.normal(cause, 0.5) for number in range(30)} | noise(rng, ROWS, 20)
    labels = 1 * (rng.normal(cause, 2) > 0)
    assert len(selected(table, labels).features) < 20
    assert [name[:4] for name in selected(table, labels, max_features=40).features] == ["sign"] * 30
