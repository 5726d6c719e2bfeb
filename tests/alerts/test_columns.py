"""Alerts about a held feature, and about the label."""

import numpy as np
import pytest

from benchmarks.alerts.planted import Stream, stream
from stream_fs import Dataset
from stream_fs.messages.settings import METHODS
from tests.alerts.streams import START, WINDOW, adds, faulty, fed, sound, story

MISSING = [("column-missing", "raised", "x0"), ("column-missing", "cleared", "x0")]
SHIFTED = [("column-shifted", "raised", "x0"), ("column-shifted", "cleared", "x0")]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_tells_of_an_outage_a_change_of_unit_and_a_shift_in_the_label(method):
    cells, labels = sound(4_400, noise=0.05)
    cells[0, 1_000:1_400] = np.nan
    cells[0, 2_200:2_600] *= 100
    labels[3_900:] = np.arange(500) % 20 == 0
    alerts = stream(cells, labels).alerts(method=method, window=800, keep=["x0"])
    about_columns = [alert for alert in alerts if alert.kind not in ("skill-fell", "relation-changed")]
    assert story(about_columns) == [*MISSING, *SHIFTED, ("label-shifted", "raised")]
    for alert, moment in zip(about_columns, (1_000, 1_400, 2_200, 2_600, 3_900), strict=True):
        assert 0 < alert.sequence - moment <= 200


def test_an_outage_outlasts_the_window_and_its_features_place_in_the_reduct():
    outage = faulty("nulled feature", lasts=2 * WINDOW, then=500)
    dataset = Dataset(window=WINDOW)
    updates = dataset.add_block(outage.block(0, START + 2 * WINDOW))
    [alert] = dataset.raised
    assert "x0" not in dataset.reduct and dataset.status().ignored == {"x0": "empty"}
    assert alert.sequence - START < 50
    assert (
        alert.text.startswith("'x0' is missing in 100% of the newest") and "against 0% before" in alert.text
    )
    [leaving] = [update for update in updates if update.sequence > START and "x0" in update.removed]
    assert leaving.why.startswith(f"{alert.text}, so 'x0' leaves")
    dataset.add_block(outage.block(START + 2 * WINDOW))
    assert story(dataset.alerts()) == MISSING


def test_a_second_outage_is_news_too():
    cells, labels = sound(6_500)
    cells[0, 2_000:3_500] = cells[0, 6_000:] = np.nan
    assert story(stream(cells, labels).alerts()) == [*MISSING, MISSING[0]]


@pytest.mark.parametrize("stuck", [0.0, "n/a", "0,5"])
def test_a_default_value_or_text_among_numbers_is_an_outage(stuck):
    cells, labels = sound(START + 400)
    columns = stream(cells, labels).columns | {"x0": [*cells[0, :START], *[stuck] * 400]}
    assert story(Stream(columns, labels).alerts()) == MISSING[:1]


def test_a_partial_outage_gives_its_share():
    cells, labels = sound(START + 500)
    cells[0, START::2] = np.nan
    [alert] = stream(cells, labels).alerts()
    assert "'x0' is missing in 50%" in alert.text


@pytest.mark.parametrize("seed", [0, 1], ids=["larger", "smaller"])
def test_a_change_of_unit_is_named_in_the_columns_own_units_and_becomes_usual(seed):
    raised, cleared = alerts = faulty("change of unit", lasts=WINDOW + 500, seed=seed).alerts()[:2]
    assert story(alerts) == SHIFTED and raised.sequence - START < WINDOW / 4
    after, before = (
        float(part.split()[0]) for part in raised.text.replace("against", "averages").split("averages")[1:]
    )
    assert before == pytest.approx(0.5, abs=0.05) and after == pytest.approx((50, 0.005)[seed], rel=0.3)
    assert "usual ones now" in cleared.text


def test_categories_that_are_spelled_anew_have_shifted():
    cells, labels = sound(START + 500)
    towns = np.array(["Oslo", "Rome", "Lima", "OSLO", "ROME", "LIMA"])
    codes = (3 * cells[0]).astype(int) + 3 * (np.arange(len(labels)) >= START)
    [alert] = Stream(stream(cells, labels).columns | {"x0": towns[codes].tolist()}, labels).alerts()
    assert story([alert]) == SHIFTED[:1] and "a new or rare value in 100%" in alert.text


def test_drift_in_columns_that_do_not_matter_raises_nothing():
    assert faulty("drift in other columns", lasts=WINDOW).alerts() == []


def test_a_numeric_label_and_a_rare_class_can_shift():
    cells, _ = sound(START + 1_000)
    amounts = cells[0] + cells[1] + cells[2] / 2
    amounts[START:] *= 100
    assert ("label-shifted", "raised") in story(stream(cells, amounts).alerts(ignore=["x2"]))
    rare = cells[2] * cells[3] > np.where(np.arange(len(amounts)) < START, 0.85, 0.55)
    [alert] = [alert for alert in stream(cells, rare).alerts() if alert.kind == "label-shifted"]
    assert "the label has the value 1 in" in alert.text


@pytest.mark.parametrize("window", [None, "2000s"])
def test_an_outage_shows_without_a_window_of_rows(window):
    outage = faulty("nulled feature", then=500)
    outage.columns["at"] = 1.7e9 + np.arange(len(outage.labels))
    alerts = outage.alerts(window=window, time="at")
    assert story(alerts) == MISSING and alerts[0].sequence - START < WINDOW / 4
    assert alerts[0].time.startswith("2023-11-14T")


def test_an_outage_shows_before_its_rows_have_labels_and_only_once():
    delay, events = 600, []
    rows = adds(faulty("nulled feature", lasts=500, then=2 * delay))
    for row, event in enumerate(rows):
        events.append(event | {"label": None})
        if row >= delay:
            events.append({"op": "modify", "id": row - delay, "label": rows[row - delay]["label"]})
    dataset = Dataset(window=WINDOW)
    dataset.apply(events)
    alerts = dataset.alerts()
    assert story(alerts) == MISSING
    assert events[alerts[0].sequence - 2]["id"] < START + 500


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_an_update_that_nulls_a_column_in_place_is_an_outage_until_it_is_undone(order):
    cells, labels = sound(3_000)
    dataset = fed(stream(cells, labels), window=None)
    rows = range(3_000)[::order]
    dataset.apply({"op": "modify", "id": row, "values": {"x0": None}} for row in rows[:1_500])
    assert story(dataset.raised) == MISSING[:1]
    dataset.apply({"op": "modify", "id": row, "values": {"x0": None}} for row in rows[1_500:])
    dataset.apply({"op": "modify", "id": row, "values": {"x0": cells[0, row]}} for row in rows)
    assert story(dataset.alerts()) == MISSING


def test_deleting_rows_raises_nothing():
    dataset = fed(stream(*sound(3_000)), window=None)
    dataset.apply({"op": "delete", "id": int(row)} for row in np.random.default_rng(0).permutation(3_000))
    assert dataset.alerts() == []


def test_a_bulk_load_is_the_past_that_later_rows_are_judged_by():
    outage, dataset = faulty("nulled feature", lasts=400), Dataset(window=WINDOW)
    dataset.load_blocks([outage.block(0, START)])
    assert dataset.alerts() == []
    dataset.add_block(outage.block(START))
    assert story(dataset.alerts()) == MISSING[:1]


def test_an_outage_shows_in_batches():
    events, dataset = adds(faulty("nulled feature")), Dataset(window=WINDOW)
    dataset.apply({"op": "batch", "events": events[row : row + 500]} for row in range(0, len(events), 500))
    assert story(dataset.alerts()) == MISSING[:1]


def test_a_held_random_walk_may_wander_but_not_change_its_unit():
    rng = np.random.default_rng(0)
    cells, labels = sound(4 * WINDOW)
    cells[1:] = rng.normal(size=cells[1:].shape).cumsum(axis=1)
    cells[3, -500:] *= 100
    alerts = stream(cells, labels).alerts(method="granularity", keep=["x1", "x2", "x3"])
    assert story(alerts) == [("column-shifted", "raised", "x3")]
