"""Alerts about how well the held features predict, and quiet where nothing has changed."""

import numpy as np
import pytest

from benchmarks.alerts.planted import RULES, STATIONARY, Stream, autoregressive, noisy, stream
from stream_fs import Dataset
from tests.alerts.streams import START, WINDOW, faulty, fed, sound, story


def told(kind, *states):
    return [(kind, state, "x0", "x1") for state in states]


@pytest.mark.parametrize("rule", ["sum", "and", "xor"])
def test_an_inverted_rule_is_named_at_once_and_cleared_when_the_old_one_returns(rule):
    alerts = faulty("inverted rule", rule, lasts=500, then=700).alerts()
    assert story(alerts) == told("relation-changed", "raised", "cleared")
    assert 0 < alerts[0].sequence - START < 50 and alerts[1].sequence > START + 500
    assert "'x0' and 'x1' still predict the label, but by another rule" in alerts[0].text


def test_another_rule_is_the_usual_one_after_a_window():
    alerts = faulty("inverted rule", lasts=2 * WINDOW).alerts()
    assert story(alerts) == told("relation-changed", "raised", "cleared")
    assert alerts[1].sequence - START == pytest.approx(WINDOW, rel=0.1)


def test_a_rule_that_is_unrelated_to_the_old_one_is_another_rule_too():
    cells, labels = sound(START + 1_000)
    labels[START:] = RULES["xor"](cells[:, START:])
    assert story(stream(cells, labels).alerts()) == told("relation-changed", "raised")


def test_a_numeric_labels_figures_are_in_its_own_unit():
    cells, _ = sound(START + 500)
    amounts = 1_000 * (cells[0] + cells[1] + cells[2] / 2)
    amounts[START:] = 2_500 - amounts[START:]
    [alert] = stream(cells, amounts).alerts(ignore=["x2"])
    assert story([alert]) == told("relation-changed", "raised")
    assert 500 < float(alert.text.split("off by ")[1].split()[0].replace(",", "")) < 1_000


def test_a_rule_over_categories_can_change():
    cells, _ = sound(START + 500)
    codes = (4 * cells).astype(int)
    labels = (codes[0] + codes[1] + (np.arange(codes.shape[1]) >= START)) % 3
    columns = {f"x{number}": [f"kind {code}" for code in column] for number, column in enumerate(codes)}
    assert story(Stream(columns, labels).alerts()) == told("relation-changed", "raised")


def test_more_noise_is_a_fall_in_skill_for_as_long_as_it_lasts():
    alerts = faulty("decay", lasts=WINDOW + 500, then=WINDOW).alerts()
    assert story(alerts) == told("skill-fell", "raised", "cleared")
    assert 0 < alerts[0].sequence - START < WINDOW / 2 and alerts[1].sequence > START + WINDOW + 500


def test_a_slow_decay_is_found_before_it_is_complete():
    assert story(faulty("slow decay", lasts=WINDOW).alerts()) == told("skill-fell", "raised")


def test_a_decay_shows_among_features_that_move_slowly():
    rng = np.random.default_rng(0)
    cells = autoregressive(rng, 4, START + WINDOW // 2, 0.9)
    labels = noisy(rng, cells[0] + cells[1] > 0, np.where(np.arange(cells.shape[1]) < START, 0.02, 0.3))
    assert story(stream(cells, labels).alerts()) == told("skill-fell", "raised")


@pytest.mark.parametrize("fault", ["other features", "one other feature"])
def test_a_switch_to_other_features_is_told_by_an_update_alone(fault):
    dataset = Dataset(window=WINDOW)
    last = dataset.add_block(faulty(fault, lasts=WINDOW).block())[-1]
    assert "x9" in last.features and dataset.alerts() == []


@pytest.mark.parametrize("name", STATIONARY)
def test_a_stationary_stream_raises_nothing(name):
    assert STATIONARY[name](np.random.default_rng(0), 5 * WINDOW).alerts() == []


def test_a_leak_is_raised_when_it_comes_and_cleared_when_it_goes():
    cells, labels = sound(7_000)
    cells[3, 2_000:4_500] = labels[2_000:4_500]
    alerts = [alert for alert in stream(cells, labels).alerts(window=1_000) if alert.kind == "leak"]
    assert story(alerts) == [("leak", "raised", "x3"), ("leak", "cleared", "x3")]
    assert 2_000 < alerts[0].sequence < 3_000 and 4_500 < alerts[1].sequence < 5_600


def test_a_leak_from_the_first_row_waits_for_enough_rows():
    cells, labels = sound(600)
    cells[3] = labels
    [alert] = fed(stream(cells, labels)).alerts()
    assert alert.sequence >= 250 and "alone, it is wrong in 0% of" in alert.text


def test_ignoring_a_leak_clears_it_though_the_reduct_stays():
    cells, labels = sound(600)
    cells[2] = cells[3] = labels
    dataset = fed(stream(cells, labels))
    assert dataset.reduct == ("x2",) and len(dataset.alerts()) == 2
    assert dataset.configure(ignore=["x3"]) is None
    assert story(dataset.alerts()) == [("leak", "cleared", "x3")]
