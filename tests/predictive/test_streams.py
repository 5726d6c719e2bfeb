"""Quiet while the data stays the same, and quick to follow when it changes."""

import numpy as np
import pytest

from stream_fs import Dataset
from stream_fs.methods.predictive.method import Predictive
from tests.predictive.planted import planted, rows_of, stream

WINDOW, SEED = 2000, 0


def settled(rule):
    dataset = Dataset(window=WINDOW)
    table, labels, answer = planted(rule, 2 * WINDOW, 20, SEED)
    stream(dataset, table, labels)
    assert dataset.reduct == answer
    return dataset


def weak_causes(table):
    """Labels from twelve features, each weaker than the last, so that some are borderline."""
    signal = sum((table[f"x{number}"] - 0.5) * 6 * 0.72**number for number in range(12))
    return (signal + np.random.default_rng(SEED + 100).logistic(size=len(signal)) > 0).astype(int)


@pytest.mark.parametrize("kind", ["plain", "near duplicates", "weak causes"])
def test_a_stationary_stream_of_200_000_events_is_quiet(kind):
    table, labels, _ = planted("sum", WINDOW + 200_000, 16, SEED)
    if kind == "near duplicates":
        blur = np.random.default_rng(SEED + 100).normal(0, 0.01, (3, len(labels)))
        table |= {f"x{number}'": table[f"x{number}"] + blur[number] for number in range(3)}
    dataset = Dataset(window=WINDOW)
    updates = stream(dataset, table, weak_causes(table) if kind == "weak causes" else labels)
    assert sum(update.sequence > WINDOW for update in updates) <= 2
    causes = [name.rstrip("'") for name in dataset.reduct]
    assert causes[:3] == ["x0", "x1", "x2"] if kind == "weak causes" else sorted(causes) == ["x0", "x1", "x2"]


def test_frequent_reports_do_not_swap_near_duplicates():
    table, labels, _ = planted("sum", 12 * WINDOW, 10, SEED)
    table["x9"] = table["x0"] + np.random.default_rng(SEED + 100).normal(0, 0.01, len(labels))
    dataset, reducts = Dataset(window=WINDOW), set()
    for start in range(0, len(labels), WINDOW):
        stream(dataset, *rows_of(table, labels, slice(start, start + WINDOW)))
        reducts.add(dataset.report().features)
    assert len(reducts) == 1


@pytest.mark.parametrize(
    ("before", "after", "first"),
    [
        ("sum", "sum", 5),
        ("sum", "sum", 1),
        ("xor", "xor", 5),
        ("majority", "threshold", 0),
        ("threshold", "quadrant", 0),
    ],
)
def test_follows_an_abrupt_switch_within_three_quarters_of_a_window(before, after, first):
    dataset = settled(before)
    switch = dataset.sequence
    table, labels, answer = planted(after, 3 * WINDOW, 20, SEED + 100, first=first)
    last = stream(dataset, table, labels)[-1]
    assert last.features == answer
    assert last.sequence - switch <= 0.75 * WINDOW
    assert last.why
    assert last.skill.features >= last.skill.previous


def test_follows_gradual_drift_without_flapping():
    dataset = settled("sum")
    table, old, _ = planted("sum", 12 * WINDOW, 20, SEED + 100)
    _, new, answer = planted("sum", 12 * WINDOW, 20, SEED + 100, first=5)
    share = np.arange(len(old)) / (10 * WINDOW)
    updates = stream(dataset, table, np.where(np.random.default_rng(SEED).random(len(old)) < share, new, old))
    assert dataset.reduct == answer
    assert len(updates) <= 8


def test_takes_up_a_feature_that_arrives_late():
    dataset = Dataset(window=WINDOW)
    table, labels, answer = planted("sum", 3 * WINDOW, 20, SEED)
    early = {name: column for name, column in table.items() if name != "x1"}
    stream(dataset, *rows_of(early, labels, slice(2 * WINDOW)))
    assert dataset.reduct == ("x0", "x2")
    stream(dataset, *rows_of(table, labels, slice(2 * WINDOW, None)))
    assert set(dataset.reduct) == set(answer)


def test_replaces_a_feature_that_stops_arriving_by_its_stand_in():
    dataset = Dataset(window=WINDOW)
    table, labels, _ = planted("sum", 3 * WINDOW, 20, SEED)
    table["spare"] = table["x1"] + np.random.default_rng(SEED + 100).normal(0, 0.15, len(labels))
    stream(dataset, *rows_of(table, labels, slice(2 * WINDOW)))
    assert dataset.reduct == ("x0", "x1", "x2")
    del table["x1"]
    stream(dataset, *rows_of(table, labels, slice(2 * WINDOW, None)))
    assert dataset.reduct == ("x0", "x2", "spare")


def test_follows_corrected_labels_without_a_window():
    dataset = Dataset()
    table, labels, _ = planted("sum", WINDOW, 20, SEED)
    stream(dataset, table, labels)
    _, corrected, answer = planted("sum", WINDOW, 20, SEED, first=5)
    dataset.apply({"op": "modify", "id": row, "label": label} for row, label in enumerate(corrected.tolist()))
    assert dataset.report().features == answer


def test_saving_and_loading_changes_nothing(tmp_path):
    table, labels, _ = planted("sum", 6 * WINDOW, 12, SEED)
    labels[3 * WINDOW :] = weak_causes(table)[3 * WINDOW :]
    original, restored = Dataset(window=WINDOW), Dataset(window=WINDOW)
    for number, start in enumerate(range(0, len(labels), 313)):
        restored.save(tmp_path / "state")
        restored = Dataset.load(tmp_path / "state")
        part = rows_of(table, labels, slice(start, start + 313))
        assert stream(restored, *part) == stream(original, *part)
        if number % 9 == 8:
            assert restored.report() == original.report()
    assert restored.state().method == original.state().method
    assert original.version > 6


def test_reviews_come_at_least_once_in_two_percent_of_the_table(monkeypatch):
    dataset, moments, review = settled("sum"), [], Predictive.review

    def counted(method, *args, **keywords):
        moments.append(method.table.changed)
        return review(method, *args, **keywords)

    monkeypatch.setattr(Predictive, "review", counted)
    stream(dataset, *planted("sum", WINDOW, 20, 1)[:2])
    assert len(moments) >= 50
    assert np.diff(moments).max() <= WINDOW // 50
