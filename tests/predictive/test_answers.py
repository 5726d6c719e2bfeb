"""Tables with a known answer, selected at once and fed as streams."""

import numpy as np
import pytest

from benchmarks.public_data import load_set
from stream_fs import Dataset, select
from tests.predictive.planted import RULES, categorical, planted, rows_of, selected, stream

ROWS = 2000
MADELON_SIGNAL = "29 49 65 106 129 154 242 282 319 337 339 379 434 443 452 454 456 473 476 494"


def streamed(table, labels, **settings):
    dataset = Dataset(**settings)
    stream(dataset, table, labels)
    return dataset.reduct


def at_once(table, labels, **settings):
    return selected(table, labels, **settings).features


@pytest.fixture(params=[at_once, streamed])
def reduct_of(request):
    return request.param


@pytest.fixture(params=[0, 1])
def seed(request):
    return request.param


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("categories", [None, 4])
def test_finds_exactly_the_planted_features_among_50_decoys(reduct_of, seed, rule, categories):
    table, labels, answer = planted(rule, ROWS, 50 + RULES[rule][0], seed, first=7, categories=categories)
    assert reduct_of(table, labels, columns=categorical(table) if categories else {}) == answer


def test_finds_an_xor_beside_a_plain_cause(reduct_of, seed):
    table, labels, answer = planted("xor", ROWS, 50, seed)
    assert reduct_of(table, labels + 2 * (table["x2"] > 0.7)) == (*answer, "x2")


@pytest.mark.parametrize(("width", "categories"), [(30, None), (30, 2), (7, 2)])
def test_rows_given_twice_add_no_noise(reduct_of, seed, width, categories):
    table, labels, answer = planted("majority", 1000, width, seed, categories=categories)
    assert reduct_of(*rows_of(table, labels, np.tile(np.arange(1000), 2))) == answer


@pytest.mark.parametrize("noise", [0, 0.1])
def test_identical_rows_of_a_small_categorical_table_are_evidence(reduct_of, seed, noise):
    table, labels, answer = planted("xor", 500, 3, seed, categories=2, noise=noise)
    assert reduct_of(table, labels) == answer


def test_random_labels_give_nothing_and_say_why(seed):
    table, labels, _ = planted("sum", ROWS, 40, seed, noise=0.5)
    update = selected(table, labels)
    assert update.features == ()
    assert "better than chance" in update.why
    assert stream(Dataset(), table, labels) == []


def test_one_of_twins_is_chosen_and_the_other_stands_in(seed):
    table, labels, _ = planted("sum", ROWS, 10, seed)
    update = selected(table | {"twin": table["x0"], "inverse": -np.exp(table["x1"])}, labels)
    assert len(update.features) == 3
    pairs = {frozenset([feature, *others]) for feature, others in update.stand_ins.items()}
    assert pairs == {frozenset(["x0", "twin"]), frozenset(["x1", "inverse"])}


def test_noisy_copies_of_the_causes_are_left_out(reduct_of, seed):
    table, labels, answer = planted("sum", ROWS, 20, seed)
    blur = np.random.default_rng(seed + 100).normal(0, 0.2, (3, ROWS))
    assert (
        reduct_of(table | {f"{name}'": table[name] + blur[row] for row, name in enumerate(answer)}, labels)
        == answer
    )


def test_decoys_with_many_categories_or_gaps_are_left_out(reduct_of, seed):
    table, labels, answer = planted("sum", ROWS, 20, seed)
    for name, count in (("x10", 30), ("x11", 200), ("x12", ROWS // 3)):
        table[name] = [f"v{int(cell * count)}" for cell in table[name]]
    table["x13"] = np.where(table["x14"] < 0.95, np.nan, table["x13"])
    assert reduct_of(table, labels) == answer


def test_finds_causes_with_a_fifth_of_their_cells_missing(reduct_of, seed):
    table, labels, answer = planted("sum", ROWS, 20, seed)
    gaps = np.random.default_rng(seed + 100).random((20, ROWS)) < 0.2
    assert (
        reduct_of(
            {name: np.where(gap, np.nan, table[name]) for name, gap in zip(table, gaps, strict=True)}, labels
        )
        == answer
    )


def test_finds_a_feature_that_matters_only_by_being_missing(reduct_of, seed):
    table, labels, _ = planted("quadrant", ROWS, 20, seed)
    table["x0"] = np.where(table["x0"] > 0.5, np.nan, table["x0"])
    assert reduct_of(table, labels) == ("x0", "x1")


@pytest.mark.parametrize("flag", [False, True])
def test_finds_the_marker_of_a_class_of_one_percent(reduct_of, seed, flag):
    table, labels, answer = planted("quadrant", ROWS, 20, seed)
    rare = table["x2"] > np.quantile(table["x2"], 0.99)
    table["x2"] = rare * 1.0 if flag else table["x2"]
    assert reduct_of(table, np.where(rare, 9, labels)) == (*answer, "x2")


def test_unlabelled_rows_are_no_class(reduct_of, seed):
    table, labels, answer = planted("sum", 4000, 20, seed)
    assert reduct_of(table, np.where(table["x9"] > 0.5, np.nan, labels)) == answer


def test_outliers_and_infinities_hide_nothing(reduct_of, seed):
    table, labels, answer = planted("sum", ROWS, 20, seed)
    table["x0"][::50], table["x1"][::70], table["x1"][5::70] = 1e300, np.inf, -np.inf
    assert reduct_of(table, labels) == answer


@pytest.mark.parametrize("rule", ["sum", "quadrant"])
def test_a_table_sorted_by_label_ends_well(reduct_of, seed, rule):
    table, labels, answer = planted(rule, ROWS, 20, seed)
    assert reduct_of(*rows_of(table, labels, np.argsort(labels, kind="stable"))) == answer


def test_a_continuous_label_is_cut_into_classes_and_codes_are_not(seed):
    table, labels, _ = planted("threshold", ROWS, 20, seed)
    update = selected(
        table, table["x3"] + table["x4"] + np.random.default_rng(seed + 100).normal(0, 0.1, ROWS)
    )
    assert (update.features, update.label_type) == (("x3", "x4"), "numeric")
    # Quantiles of these codes would merge each even one with the next, and so hide x0.
    update = selected(table, 2 * (table["x1"] * 10).astype(int) + labels)
    assert (update.features, update.label_type) == (("x0", "x1"), "classes")


def test_importance_ranks_the_causes(seed):
    table, _, _ = planted("sum", ROWS, 10, seed)
    update = selected(table, (3 * table["x5"] + table["x2"] > 2).astype(int))
    assert update.importance["x5"] > 2 * update.importance["x2"] > 0
    assert sum(update.importance.values()) == pytest.approx(1)
    assert (update.leaks, update.stand_ins) == ((), {})


def test_flags_every_column_that_gives_the_label_away(seed):
    table, labels, _ = planted("threshold", ROWS, 10, seed)
    nearly = np.where(table["x8"] < 0.01, 1 - labels, labels)
    update = selected(table | {"nearly": nearly * 1.0, "amount": labels + table["x9"]}, labels)
    assert update.leaks == ("nearly", "amount")


def test_kept_features_stay_and_tolerance_gives_up_weak_ones(reduct_of, seed):
    table, _, _ = planted("sum", ROWS, 10, seed)
    labels = (4 * table["x5"] + table["x2"] > 2.5).astype(int)
    assert reduct_of(table, labels, keep=["x9"]) == ("x2", "x5", "x9")
    assert reduct_of(table, labels, tolerance=0.5) == ("x5",)


def test_picks_none_of_madelons_noise(data_folder):
    madelon = load_set(data_folder, "madelon")
    signal = {f"f{number}" for number in MADELON_SIGNAL.split()}
    labels = madelon.frame[madelon.label].tolist()
    in_stream = streamed({name: madelon.frame[name].to_numpy() for name in madelon.features}, labels)
    for features in (select(madelon.frame, madelon.label).features, in_stream):
        assert len(features) >= 4
        assert set(features) <= signal


def test_weak_additive_causes_are_found_beside_strong_ones(seed):
    table, _, _ = planted("sum", ROWS, 30, seed)
    weights = [4, 4, 4] + [0.7] * 9
    labels = np.random.default_rng(seed + 100).normal(np.dot(weights, list(table.values())[:12]), 0.5)
    assert selected(table, labels).features == tuple(table)[:12]
