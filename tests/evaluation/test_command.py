import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from stream_fs import select
from stream_fs.evaluation import comparison
from stream_fs.evaluation.folds import random_folds
from tests.evaluation.tables import planted


def test_a_method_is_compared_with_all_features(evaluate):
    result = evaluate(planted())
    assert result["method"] == "predictive"
    assert tuple(result["features"]) == select(planted(), "y").features == ("debt", "city")
    assert (result["all_features"], result["split"]["by"]) == (5, "random")
    assert list(result["accuracy"]) == ["knn", "tree", "svm", "bayes", "boosting"]
    assert all(score["subset"] > 0.93 for score in result["accuracy"].values())
    assert result["accuracy"]["knn"]["subset"] > result["accuracy"]["knn"]["all"]


def test_a_useless_subset_scores_badly(evaluate):
    result = evaluate(planted(), "--feature", "a", "--feature", "b")
    assert result["method"] is None
    assert all(score["subset"] < 0.75 < 0.85 < score["all"] for score in result["accuracy"].values())
    grades = result["decision_performance"]
    assert grades["subset"]["certainty"] < 0.7 < 0.9 < grades["all"]["certainty"]


def test_selection_never_sees_the_test_rows(evaluate):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (40, 600))).add_prefix("f").assign(y=np.arange(40) % 2)
    honest = evaluate(frame, "--method", "entropy")
    peeking = evaluate(frame, *(f"--feature={name}" for name in honest["features"]))
    assert honest["accuracy"]["tree"]["subset"] < 0.65 < 0.75 < peeking["accuracy"]["tree"]["subset"]


def test_each_fold_selects_what_select_would_from_its_rows(evaluate):
    frame = planted().drop(columns="customer")
    frame["y"] = np.where(frame.index % 3, frame["y"] == "bad", np.nan)
    result = evaluate(frame, "--method", "entropy", "--keep", "c", "--sample", "20")
    assert result["fold_features"] == [
        list(select(frame.iloc[rows], "y", method="entropy", keep=["c"]).features)
        for rows, _ in random_folds(frame["y"].fillna(-1).to_numpy(), 3)
    ]
    assert (result["rows"], result["labelled"], result["sample"]) == (300, 200, 20)


def test_an_empty_reduct_guesses_the_commonest_class(evaluate):
    result = evaluate(pd.DataFrame({"a": 1, "y": ["yes"] * 18 + ["no"] * 6}))
    assert result["features"] == []
    assert {score["subset"] for score in result["accuracy"].values()} == {result["commonest_class"]} == {0.75}
    assert {score["subset"] for score in result["auc"].values()} == {0.5}
    assert {score["subset"] for score in result["average_precision"].values()} == {0.25}


def test_a_numeric_label_a_window_and_infinities(evaluate):
    frame = planted().assign(y=lambda frame: 100 * frame["debt"])
    frame.loc[::9, "b"] = np.inf
    result = evaluate(frame, "--window", "200", "--feature", "debt")
    assert (result["label_type"], result["rows"], result["commonest_class"]) == ("numeric", 200, 0.2)
    assert result["accuracy"]["tree"]["subset"] > 0.95
    assert result["auc"] == result["average_precision"] == {}
    assert list(result["r2"]) == list(result["mae"]) == ["knn", "tree", "svm", "boosting"]
    assert all(abs(score["baseline"]) < 0.05 < 0.95 < score["subset"] for score in result["r2"].values())
    assert all(score["subset"] < 4 < 22 < score["baseline"] < 28 for score in result["mae"].values())


def test_r2_is_defined_when_each_fold_is_one_group_with_one_label(evaluate):
    frame = planted(90).assign(shop=np.arange(90) % 3, y=lambda frame: frame["shop"])
    result = evaluate(frame, "--group", "shop", "--label-type", "numeric", "--feature", "a")
    # The other two shops' mean misses by 1.5, 0 and 1.5, and the label's variance is 2/3.
    assert result["r2"]["boosting"]["baseline"] == pytest.approx(1 - 1.5 / (2 / 3))


def test_an_empty_subset_guesses_the_mean_of_the_finite_labels(evaluate):
    labels = np.append(np.random.default_rng(0).random(59), np.inf)
    result = evaluate(pd.DataFrame({"a": 1, "y": labels}))
    assert all(0.2 < score["subset"] == score["baseline"] < 0.3 for score in result["mae"].values())


def test_average_precision_is_that_of_the_rarer_class(evaluate):
    frame = planted()
    result = evaluate(frame, "--feature", "debt", "--feature", "city")
    assert result["r2"] == result["mae"] == {}
    for metric, chance in (("auc", 0.5), ("average_precision", (frame["y"] == "bad").mean())):
        for score in result[metric].values():
            assert score["subset"] > 0.93
            assert score["baseline"] == pytest.approx(chance)


def test_many_classes_are_each_ranked_against_the_rest(evaluate):
    frame = planted(150).assign(y=lambda frame: (3 * frame["debt"]).astype(int))
    frame.loc[0, "y"] = 7
    result = evaluate(frame, "--feature", "debt")
    assert all(score["subset"] > 0.9 and score["folds"] == 3 for score in result["auc"].values())


def test_folds_with_one_class_have_an_accuracy_and_no_auc(run, evaluate):
    frame = planted(120).assign(y=np.arange(120) >= 90)
    result = evaluate(frame, "--split", "time")
    assert {score["folds"] for score in result["accuracy"].values()} == {3}
    assert {(score["folds"], score["standard_error"]) for score in result["auc"].values()} == {(1, None)}
    printed = run(frame.assign(y=frame.index < 30), "--split", "time", "--folds", "2").stdout
    assert "one label has no AUC" in printed
    assert "average precision," not in printed


def test_the_table_for_people_says_what_was_left_out(run, monkeypatch):
    capped = partial(comparison.decision_performance, most_blocks=20)
    monkeypatch.setattr(comparison, "decision_performance", capped)
    frame = planted().rename(columns={"debt": "[red]debt\x1b"})
    result = run(
        frame, "--feature", "[red]debt\x1b", "--feature", "customer", "--sample", "100", "--folds", "2"
    )
    assert "1 of 5 features: [red]debt\\x1b" in result.stdout
    for words in (
        "Split at random, because",
        "gradient boosting",
        "AUC",
        "approximation accuracy",
        "cap on blocks",
        "at most 100 of the 300",
    ):
        assert words in result.stdout
    assert "'customer' is ignored (identifier)" in result.stderr


@pytest.mark.parametrize(
    ("frame", "flags", "words"),
    [
        (planted(), ["--feature", "dept"], "did you mean 'debt'?"),
        (planted().assign(y="good"), [], "at least two different labels"),
        (planted(), ["--folds", "301"], "300 labelled rows are too few"),
        (planted(), ["--group", "costumer"], "did you mean 'customer'?"),
        (planted(), ["--split", "group"], "name their column with --group"),
        (planted().assign(shop=1), ["--split", "group", "--group", "shop"], "have the same group"),
        (planted().assign(day=1), ["--split", "time", "--time", "day"], "have the same time"),
    ],
)
def test_errors_are_one_sentence(run, frame, flags, words):
    result = run(frame, *flags)
    assert result.exit_code == 1
    assert words in result.stderr.splitlines()[-1]


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    result = run(planted())
    assert result.exit_code == 1
    assert "sklearn extra" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_scores_go_by_weight_and_a_row_of_none_is_not_tested(evaluate):
    frame = planted()
    frame["w"] = np.where(frame["y"] == "bad", 9, 1) * (frame.index >= 30)
    result = evaluate(frame, "--weight", "w", "--max-features", "2", "--cost", "a=3")
    share = frame["w"][frame["y"] == "bad"].sum() / frame["w"].sum()
    assert (result["features"], result["all_features"]) == (["debt", "city"], 5)
    assert sum(result["split"]["test_rows"]) == 270
    assert result["commonest_class"] == pytest.approx(share)
    assert result["accuracy"]["tree"]["baseline"] == pytest.approx(share, abs=0.02)


def test_a_weighted_quantity_may_have_stray_text(evaluate):
    frame = planted()
    frame["y"] = (frame["debt"] * 1000).astype(int).astype(object).where(frame.index >= 3, "None")
    result = evaluate(frame, "--weight", "b")
    assert (result["label_type"], result["labelled"], result["features"]) == ("numeric", 297, ["debt"])
    assert result["r2"]["tree"]["subset"] > 0.95
