"""What every registered method must do."""

import pickle
import random
from itertools import pairwise

import pytest

from stream_fs import Dataset, EventError
from stream_fs.counting.neighbours import granules
from stream_fs.counting.plan import Plan, features
from stream_fs.counting.totals import BASE, FIRST_VARIANT
from stream_fs.messages.settings import METHODS
from tests.methods.checks import adds, follow_naively
from tests.streams import COLUMNS, random_log, with_times

pytestmark = pytest.mark.parametrize("method", METHODS)


def results(dataset, calls):
    """Every update and every error of a log that is applied in these calls."""
    seen = []
    for events in calls:
        while events:
            try:
                seen += dataset.apply(events)
                events = []
            except EventError as error:
                seen += [*error.updates, str(error)]
                events = events[error.position + 1 :]
    return seen


@pytest.mark.parametrize(
    ("variant", "window", "choice"), [(0, None, "contrast"), (1, 12, "significance"), (0, 9, "contrast")]
)
def test_agrees_with_the_naive_version_after_every_event(method, variant, window, choice, monkeypatch):
    follow_naively(
        method, variant, random_log(variant + (window or 0), 300), window, monkeypatch, choice=choice
    )


def test_agrees_under_a_duration(method, monkeypatch):
    follow_naively(method, 0, with_times(random_log(7, 300), 7, 20), 20, monkeypatch, time="at")


def test_agrees_on_a_table_of_many_tiles_with_a_kept_feature(method, monkeypatch):
    log = random_log(5, 1500, ids=500, steps=100)
    follow_naively(method, 1, log, 200, monkeypatch, every=100, keep=["c2"])


def test_agrees_when_most_rows_are_copies(method, monkeypatch):
    rng = random.Random(3)
    rows = [event["values"] for event in adds(3, 6)]
    log = [
        {"op": "add", "id": rng.randrange(60), "values": rng.choice(rows), "label": rng.choice("xxxy")}
        for _ in range(300)
    ]
    follow_naively(method, 0, log, None, monkeypatch, every=3)


def test_agrees_when_classes_keep_appearing_and_room_is_scarce(method, monkeypatch):
    monkeypatch.setattr(granules, "POOL_COUNTS", 64)
    log = random_log(8, 400, ids=150, labels=[f"class {number}" for number in range(90)])
    follow_naively(method, 1, log, None, monkeypatch, every=20)


def test_kept_totals_equal_a_fresh_count_across_chunks_of_the_index(method):
    if method == "predictive":
        pytest.skip("keeps no totals between reviews")
    dataset = Dataset(method=method, window=2500)
    dataset.apply(adds(1, 6000))
    held = dataset._reviewer.method
    kept = held.counter.tracked().copy()
    fresh = held.counter.count(Plan(features(held.order), held.removals, rest=held.others(held.order)))
    assert kept[BASE].any() and kept[FIRST_VARIANT:].any()
    assert (kept == fresh).all()


def log_for(settings, seed, length):
    """With a time, the window also changes its size and its unit, and the time comes and goes."""
    log = random_log(seed, length, ids=120, steps=1000)
    if "time" in settings:
        changes = [{"window": 8}, {"window": "30s"}, {"window": 40, "time": None}, settings]
        for place, change in enumerate(changes, start=2):
            log.insert(place * length // 7, {"op": "configure", "settings": change})
        with_times(log, seed, 60, wild=True)
    return log


DURATION = {"time": "at", "window": "60s"}


@pytest.mark.parametrize("settings", [{}, {"window": 30}, DURATION], ids=str)
def test_updates_do_not_depend_on_how_the_log_is_split(method, settings):
    log, rng = log_for(settings, 11, 1500), random.Random(0)
    cuts = [0, *sorted(rng.sample(range(len(log)), 40)), len(log)]
    whole = results(Dataset(method=method, **settings), [log])
    assert len(whole) > 20
    assert results(Dataset(method=method, **settings), [[event] for event in log]) == whole
    assert results(Dataset(method=method, **settings), [log[a:b] for a, b in pairwise(cuts)]) == whole


@pytest.mark.parametrize("settings", [{"window": 50}, DURATION], ids=str)
def test_a_restored_dataset_goes_on_as_the_original(method, settings, tmp_path):
    log = log_for(settings, 12, 900)
    expected = results(Dataset(method=method, **settings), [log])
    dataset, seen = Dataset(method=method, **settings), []
    for start in range(0, len(log), 37):
        dataset.save(tmp_path / "state")
        dataset = Dataset.load(tmp_path / "state")
        seen += results(dataset, [log[start : start + 37]])
    assert seen == expected


@pytest.mark.parametrize("settings", [{}, DURATION], ids=str)
def test_status_tells_the_state_and_changes_nothing(method, settings):
    log = log_for(settings, 13, 600)
    asked, unasked = (Dataset(method=method, **settings) for _ in range(2))
    for start in range(0, len(log), 7):
        status = asked.status()
        assert (status.features, status.version, status.sequence, status.rows) == (
            unasked.reduct,
            unasked.version,
            unasked.sequence,
            unasked.rows,
        )
        assert (status.added, status.removed, tuple(status.importance)) == ((), (), status.features)
        assert asked.status() == status
        assert results(asked, [log[start : start + 7]]) == results(unasked, [log[start : start + 7]])
    asked.status()
    assert pickle.dumps(asked) == pickle.dumps(unasked)


def test_a_duration_follows_a_switch_by_labels_that_come_three_windows_late(method):
    rng, dataset, labels = random.Random(0), Dataset(method=method, time="at", window="5m"), []
    for second in range(3_000):
        values = {name: rng.choice("uv") for name in "abc"}
        labels.append(values["ab"[second >= 1_000]])
        dataset.add(second, values | {"at": second - rng.randrange(20)})
        if second >= 900:
            dataset.modify(second - 900, label=labels[second - 900])
        if second == 1_800:
            first = dataset.reduct
    report = dataset.report()
    # `granularity` also tells apart the rows that have no label, which takes every feature.
    assert (first, report.features) == (("a",), ("b",)) or method == "granularity"
    assert (report.skipped, report.late) == (0, 0)
    assert report.labelled == pytest.approx(300, abs=20)


def test_the_time_and_the_group_are_never_chosen(method):
    dataset = Dataset(method=method, time="at", group="who")
    for row in range(200):
        dataset.add(row, {"at": row // 10 * 3.5, "who": "uv"[row < 100], "noise": row % 3}, row < 100)
        assert not {"at", "who"} & set(dataset.reduct)
    assert dataset.report().ignored == {"at": "time", "who": "group"}


def test_adding_then_deleting_restores_the_measure_exactly(method):
    dataset = Dataset(method=method)
    dataset.apply([{"op": "batch", "events": adds(1, 200)}])
    subsets = [None, ["n0", "c1"]]
    before = [dataset.measure(subset) for subset in subsets]
    visitors = [event | {"id": f"visitor {event['id']}"} for event in adds(2, 20)]
    dataset.apply(visitors)
    assert dataset.measure(subsets[1]) != before[1]
    dataset.apply({"op": "delete", "id": event["id"]} for event in visitors)
    assert [dataset.measure(subset) for subset in subsets] == before


def test_a_batch_gives_the_measure_of_its_single_events(method):
    events = [event for event in random_log(4, 80) if event["op"] in ("add", "upsert", "delete")]
    single, batched = (Dataset(method=method, columns=COLUMNS) for _ in range(2))
    for dataset in (single, batched):
        dataset.apply([{"op": "batch", "events": [*adds(1, 300), {"op": "delete", "id": 0}]}])
    single.apply(events)
    assert len(batched.apply([{"op": "batch", "events": events}])) <= 1
    assert batched.measure(["n0", "n1", "c0"]) == single.measure(["n0", "n1", "c0"])


def test_the_measure_does_not_depend_on_the_order_of_rows(method):
    rows = adds(6, 150)
    measures = []
    for order in (rows, rows[::-1], sorted(rows, key=lambda event: event["label"])):
        dataset = Dataset(method=method)
        dataset.apply([{"op": "batch", "events": order}])
        measures.append(dataset.measure(["n0", "n2", "c0"]))
    assert measures[1:] == [pytest.approx(measures[0], rel=1e-12)] * 2


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ([], "no row has a label"),
        ([({"a": 1, "b": "u"}, "x")], "same label"),
        ([({"a": row / 7, "b": "uv"[row % 2]}, "x") for row in range(30)], "same label"),
        ([({"a": None, "b": None}, "xy"[row % 2]) for row in range(30)], ""),
        ([({"a": 1, "b": "u"}, "x")] * 30, "same label"),
        ([({"a": 1, "b": "u"}, "xy"[row % 2]) for row in range(30)], ""),
        ([({}, "xy"[row % 2]) for row in range(30)], ""),
    ],
    ids=[
        "empty",
        "one row",
        "one label",
        "all missing",
        "all identical",
        "identical but for labels",
        "no columns",
    ],
)
def test_degenerate_tables_have_an_empty_reduct_and_say_why(method, rows, why):
    dataset = Dataset(method=method)
    for row, (values, label) in enumerate(rows):
        dataset.add(row, values, label)
    report = dataset.report()
    assert report.features == ()
    assert report.why
    assert why in report.why
    assert all(value == value for value in report.measure.values())


def test_constant_empty_and_identifier_columns_are_listed_and_never_chosen(method):
    rng, dataset = random.Random(0), Dataset(method=method)
    for row in range(300):
        label = rng.choice("xy")
        useless = {"name": f"customer {rng.random()}", "number": 1000 + row, "flat": 3, "void": None}
        dataset.add(row, useless | {"real": label, "twin": label}, label)
        assert row < 8 or not set(dataset.reduct) & set(useless)
    report = dataset.report()
    assert report.features == ("real",)
    assert report.importance == {"real": 1}
    assert report.ignored == {
        "name": "identifier",
        "number": "identifier",
        "flat": "constant",
        "void": "empty",
    }
