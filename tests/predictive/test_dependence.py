"""Rows that depend on each other: what tells when or who is not chosen, and what recurs is."""

import numpy as np
import pytest

from stream_fs import Dataset
from tests.predictive.dependent import noise, slow_luck, smote, visits, walks
from tests.predictive.planted import planted, rows_of, selected, stream

ROWS = 3000
CAUSES = ("noise0", "noise1", "noise2")


@pytest.fixture(params=[1, 2])
def rng(request):
    return np.random.default_rng(request.param)


def shuffled(rng, table, labels):
    return rows_of(table, labels, rng.permutation(len(labels)))


def with_luck(rng, rows=ROWS):
    table = noise(rng, rows)
    return table | walks(rng, rows), 1 * (
        3 * sum(table[name] - 0.5 for name in CAUSES) + slow_luck(rng, rows) > 0
    )


@pytest.mark.parametrize("span", [20, 200])
@pytest.mark.parametrize("numeric", [False, True])
def test_unrelated_walks_are_seldom_chosen(span, numeric):
    chosen = 0
    for rng in map(np.random.default_rng, range(12)):
        luck = slow_luck(rng, 2000, span)
        chosen += len(selected(walks(rng, 2000), luck if numeric else 1 * (luck > 0)).features)
    assert chosen <= 0.25 * 12


def test_causes_are_found_among_walks():
    reducts = [selected(*with_luck(rng)).features for rng in map(np.random.default_rng, range(8))]
    assert all(reduct[:3] == CAUSES for reduct in reducts)
    assert sum(len(reduct) - 3 for reduct in reducts) <= 0.25 * 8


def test_a_walk_that_is_a_cause_is_found(rng):
    table = walks(rng, ROWS)
    assert "walk3" in selected(table, table["walk3"] + 5 * slow_luck(rng, ROWS)).features


def test_an_xor_is_found_in_rows_that_follow_time(rng):
    table = noise(rng, ROWS)
    signal = 2 * ((table["noise0"] > 0.5) ^ (table["noise1"] > 0.5)) - 1
    assert selected(table, 1 * (signal + slow_luck(rng, ROWS) > 0)).features == ("noise0", "noise1")


@pytest.mark.parametrize("order", ["in time", "shuffled", "shuffled, with time"])
def test_a_cycle_is_found_and_clocks_are_not(rng, order):
    hours = np.arange(ROWS)
    table = {
        "hour": hours % 24.0,
        "at": 1.7e9 + 3600 * hours,
        "counter": rng.integers(1, 9, ROWS).cumsum() * 1.0,
    }
    labels = 1 * (np.sin(hours * np.pi / 12) + slow_luck(rng, ROWS) + np.linspace(-1, 1, ROWS) > 0)
    if order != "in time":
        table, labels = shuffled(rng, table, labels)
    update = selected(table, labels, time="at" if "with time" in order else None)
    assert update.features == ("hour",)
    assert update.ignored == {"at": "time" if "with time" in order else "clock", "counter": "clock"}


def test_the_day_of_the_month_does_not_win_by_each_days_luck(rng):
    day = np.arange(ROWS) // 40
    table = noise(rng, ROWS) | {"day": (day + 20) % 30 + 1.0}
    assert selected(
        table, 1 * (rng.normal(4 * table["noise0"] - 2 + rng.normal(size=75)[day]) > 0)
    ).features == ("noise0",)


def test_a_kept_clock_stays(rng):
    table, labels = with_luck(rng)
    update = selected(table | {"at": 1.7e9 + 60 * np.arange(ROWS)}, labels, keep=["at"])
    assert "at" in update.features and not update.ignored


@pytest.mark.parametrize("told_by", ["group", "attributes", "jittered attributes", "name", "number"])
def test_what_tells_who_is_not_chosen(rng, told_by):
    table, labels, who = visits(rng)
    if told_by == "jittered attributes":
        table["income"] *= rng.normal(1, 0.005, len(who))
        table["tenure"] += rng.normal(0, 0.5, len(who))
    if told_by in ("name", "number"):
        del table["income"], table["tenure"]
    if "attributes" not in told_by:
        table["customer"] = 7.0 * who if told_by == "number" else [f"c{number}" for number in who]
    update = selected(table, labels, group="customer" if told_by == "group" else None)
    assert update.features == ("spend",)
    assert any("one entity" in note for note in update.notes) == (told_by != "group")


def test_entities_are_noticed_when_they_only_sway_the_label(rng):
    table, _, who = visits(rng)
    table["spend"] = rng.normal(size=len(who))
    labels = 1 * (rng.normal(table["spend"] + rng.normal(0, 1.5, 120)[who]) > 0)
    assert selected(table, labels).features == ("spend",)


def test_a_few_dozen_groups_are_enough(rng):
    table, labels, who = visits(rng, customers=30, each=50)
    assert selected(table | {"customer": who * 1.0}, labels, group="customer").features == ("spend",)


def test_skill_is_that_on_new_entities(rng):
    table, labels, _ = visits(rng)
    update = selected(table, labels, keep=["income", "tenure"])
    # With each customer's own rows to learn from, these two would remove nearly all the loss.
    assert 0.1 < update.skill.features < 0.35


def test_a_category_with_many_values_is_still_a_cause(rng):
    shop = rng.integers(0, 40, ROWS)
    table = noise(rng, ROWS) | {"shop": [f"s{number}" for number in shop]}
    assert selected(table, 1 * (rng.random(ROWS) < np.where(shop % 2, 0.85, 0.15))).features == ("shop",)


@pytest.mark.parametrize("how", ["copies", "jittered copies", "smote"])
def test_oversampling_brings_in_no_noise(rng, how):
    table = noise(rng, 1500, 10)
    labels = 1 * (rng.normal(table["noise0"] + table["noise1"], 0.2) > 1.6)
    if how == "smote":
        table, labels = smote(rng, table, labels)
    else:
        table, labels = rows_of(
            table, labels, np.append(np.arange(1500), rng.choice(np.flatnonzero(labels), 1200))
        )
        table = {name: rng.normal(cells, 0.01 * (how != "copies")) for name, cells in table.items()}
    assert selected(*shuffled(rng, table, labels)).features == ("noise0", "noise1")


@pytest.mark.parametrize("rule", ["sum", "threshold", "xor"])
@pytest.mark.parametrize("key", ["x0", "x5"])
def test_a_table_sorted_by_a_feature_loses_nothing(rule, key):
    table, labels, answer = planted(rule, 2000, 10, 0)
    assert selected(*rows_of(table, labels, table[key].argsort())).features == answer


def test_a_table_sorted_by_a_numeric_label_loses_nothing(rng):
    table = noise(rng, 2000)
    labels = rng.normal(table["noise0"] + table["noise1"], 0.2)
    assert selected(*rows_of(table, labels, labels.argsort())).features == ("noise0", "noise1")


def test_a_table_of_all_combinations_keeps_its_first_column():
    table = dict(zip("abcd", np.indices((5,) * 4).reshape(4, -1) + 1.0, strict=True))
    assert selected(table, 1 * (table["a"] * table["b"] > table["c"] * table["d"])).features == tuple("abcd")


def test_a_settled_stream_changes_only_for_the_better_and_reports_change_nothing(rng):
    table, labels = with_luck(rng, 24_000)
    dataset, updates = Dataset(window=2000), []
    stream(dataset, *rows_of(table, labels, slice(4000)))
    for start in range(4000, 24_000, 1000):
        updates += [*stream(dataset, *rows_of(table, labels, slice(start, start + 1000))), dataset.report()]
    changes = [update for update in updates if update.added or update.removed]
    assert len(changes) <= 3
    assert all(update.skill.features >= update.skill.previous for update in changes)
    assert dataset.reduct[:3] == CAUSES


def test_what_tells_who_is_not_chosen_in_rows_that_also_follow_time(rng):
    table, labels, who = visits(rng)
    table |= {"customer": who * 1.0, "at": 1.7e9 + 60 * np.arange(len(who))}
    assert selected(table, labels, group="customer", time="at").features == ("spend",)


def test_entities_listed_one_by_one_under_their_label_are_noticed(rng):
    who = np.arange(6000) // 60
    table = {f"trait{number}": rng.normal(rng.normal(0, 0.5, 100)[who]) for number in range(8)}
    labels = 1 * (who >= 50)
    assert selected(table | {"cause": rng.normal(1.0 * labels)}, labels).features == ("cause",)
