import numpy as np
import pandas as pd
import pytest

from stream_fs import Dataset, select
from stream_fs.errors import InputError
from stream_fs.evaluation.folds import random_folds
from stream_fs.evaluation.scaled import calibrated, scaled
from stream_fs.evaluation.splitting import split
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table
from tests.evaluation.tables import noise, planted, visits, walks, with_clock


def table_of(frame, **settings):
    whole = read_table(frame, TableOptions(label="y"), settings)
    return scaled(calibrated(whole.block, whole.settings))


def parts(frame, asked="auto", notes=None, **settings):
    """How the frame is split, and each fold's training and test rows."""
    how, folds = split(table_of(frame, **settings), asked, 5, 0, ([] if notes is None else notes).append)
    return how, [(frame.iloc[train], frame.iloc[test]) for train, test in folds]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def are_apart(folds, column):
    return all(set(train[column]).isdisjoint(test[column]) for train, test in folds)


def go_forward(folds):
    return all(train["clock"].max() < test["clock"].min() for train, test in folds)


def test_random_folds_test_each_labelled_row_once_and_share_out_the_classes():
    classes = np.array([0] * 20 + [1] * 8 + [2] + [-1] * 5)
    folds = random_folds(classes, 4)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(29))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(34))
        assert np.bincount(classes[test])[:2].tolist() == [5, 2]


@pytest.mark.parametrize(
    "frame",
    [
        planted(1000),
        planted(1000).sort_values("y"),
        planted(1000).sort_values("debt"),
        planted(1000).sort_values("city"),
        planted(1000).assign(y=lambda frame: frame["debt"] + frame["b"]).sort_values("y"),
    ],
)
def test_independent_rows_are_split_at_random_however_they_are_sorted(frame):
    how, _ = parts(frame)
    assert (how.by, how.groups, how.copies, how.test_rows) == ("random", None, 0, [200] * 5)


def test_a_stream_is_tested_on_the_rows_that_follow():
    how, folds = parts(walks())
    assert how.by == "time"
    for start, (train, test) in zip(range(500, 1000, 100), folds, strict=True):
        assert (list(train.index), list(test.index)) == (list(range(start)), list(range(start, start + 100)))


@pytest.mark.parametrize("settings", [{}, {"time": "clock"}])
@pytest.mark.parametrize("arrange", [pd.DataFrame.copy, shuffled, lambda frame: frame[::-1]])
def test_timestamps_say_which_rows_are_earlier(arrange, settings):
    how, folds = parts(arrange(with_clock(walks(3000), rows_an_hour=3)), **settings)
    assert how.by == "time"
    assert "'clock'" in how.why
    assert go_forward(folds)


@pytest.mark.parametrize("each", [10, 100], ids=["small", "larger than the method's sample"])
@pytest.mark.parametrize("settings", [{"group": "patient"}, {"columns": {"patient": {"type": "ignore"}}}])
def test_a_patient_is_on_one_side_only(each, settings):
    frame = visits(each=each)
    how, folds = parts(frame, **settings)
    assert how.by == "group"
    assert ("'patient'" if "group" in settings else "height") in how.why
    assert are_apart(folds, "patient")
    assert sorted(pd.concat([test for _, test in folds]).index) == list(frame.index)


def test_with_time_and_groups_the_test_rows_are_later_and_of_other_groups():
    frame, settings = with_clock(visits()), {"time": "clock", "group": "patient"}
    for asked, by in (("auto", "time and group"), ("time", "time"), ("group", "group"), ("random", "random")):
        how, folds = parts(frame, asked, **settings)
        assert (how.by, len(folds)) == (by, 5)
        assert (go_forward(folds), are_apart(folds, "patient")) == ("time" in by, "group" in by)
        assert ("though" in how.why) == (asked != "auto")


def test_groups_that_are_new_in_a_period_are_all_tested():
    frame = with_clock(visits().sort_values("patient", ignore_index=True))
    how, _ = parts(frame, time="clock", group="patient")
    assert how.test_rows == [100] * 5


def test_unlabelled_rows_keep_to_their_side():
    frame = with_clock(visits()).assign(y=lambda frame: frame["y"].where(frame.index % 4 > 0))
    _, folds = parts(frame, "time", time="clock")
    assert go_forward(folds)
    assert all(train["y"].isna().any() and test["y"].notna().all() for train, test in folds)


@pytest.mark.parametrize("asked", ["auto", "time"])
@pytest.mark.parametrize(
    "copied",
    [
        lambda frame: pd.concat([frame, frame]),
        lambda frame: frame.loc[frame.index.repeat(3)],
        lambda frame: pd.concat([frame, *[frame[:20]] * 40]),
    ],
)
def test_copies_stay_together(copied, asked):
    frame = copied(noise())
    how, folds = parts(frame, asked)
    assert (how.by, how.copies, len(folds)) == (asked.replace("auto", "random"), len(frame) - 400, 5)
    assert are_apart(folds, "noise0")


def test_rows_that_repeat_by_chance_are_no_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 2)), columns=["a", "b"])
    how, _ = parts(frame.assign(y=frame["a"] ^ frame["b"]))
    assert (how.by, how.copies, how.test_rows) == ("random", 0, [80] * 5)


@pytest.mark.parametrize(
    ("role", "values", "by", "count", "words"),
    [
        ("group", 3, "group", 3, "only 3 folds, not 5"),
        ("time", 2, "time", 1, "only 1 fold, not 5"),
        ("group", 1, "random", 5, "the same group"),
        ("time", 1, "random", 5, "the same time"),
    ],
)
def test_few_groups_or_times_give_fewer_folds(role, values, by, count, words):
    notes = []
    how, folds = parts(noise().assign(key=np.arange(400) % values), notes=notes, **{role: "key"})
    assert (how.by, len(folds)) == (by, count)
    assert words in notes[0]


def test_a_split_that_leaves_nothing_to_test_is_an_error():
    frame = pd.DataFrame({"day": [1, 1, 1, 2], "shop": list("abbb"), "a": 0.5, "y": [0, 1, 1, 1]})
    with pytest.raises(InputError, match="--split"):
        parts(frame, time="day", group="shop")


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (shuffled(with_clock(walks())), {}),
        (shuffled(with_clock(walks())), {"time": "clock"}),
        (visits(), {"group": "patient"}),
        (planted(600).assign(y=lambda frame: np.exp(6 * frame["debt"]) + 300 * (frame["b"] > 0.9)), {}),
    ],
)
def test_a_fold_hands_the_method_what_select_would(frame, settings, monkeypatch):
    loaded, report = [], Dataset.report
    monkeypatch.setattr(Dataset, "report", lambda self: loaded.append(self.state().table) or report(self))
    rows = np.flatnonzero(np.arange(len(frame)) % 5)
    frame = frame.drop(columns="customer", errors="ignore")
    chosen = table_of(frame, **settings).take(rows).select(settings)
    assert chosen == select(frame.iloc[rows], "y", **settings).features
    ours, theirs = loaded
    assert ours.names == theirs.names
    np.testing.assert_array_equal(ours.rows.cells[:], theirs.rows.cells[:])
    np.testing.assert_array_equal(ours.rows.labels, theirs.rows.labels)


@pytest.mark.parametrize(
    ("frame", "by"), [(walks(), "time"), (visits().drop(columns="patient"), "group")], ids=["walks", "visits"]
)
def test_features_that_only_tell_when_or_who_score_well_in_random_folds_alone(evaluate, frame, by):
    honest, flattered = evaluate(frame), evaluate(frame, "--split", "random")
    assert honest["split"]["by"] == by
    assert honest["accuracy"]["tree"]["all"] < 0.62 < 0.78 < flattered["accuracy"]["tree"]["all"]
