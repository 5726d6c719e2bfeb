"""What granules alone would leave out: weak, faint and joint effects, and those of many codes."""

import numpy as np
import pytest

from stream_fs import Dataset
from tests.predictive.dependent import noise
from tests.predictive.planted import rows_of, selected, stream


@pytest.fixture(params=[1, 2])
def rng(request):
    return np.random.default_rng(request.param)


def test_forty_weak_causes_are_found_among_as_many_decoys(rng):
    table = noise(rng, 6000, 80)
    features = selected(table, rng.normal(sum(list(table.values())[:40]), 2)).features
    assert set(features) >= set(list(table)[:40])
    assert len(features) <= 41


def faint(rng, rows=100_000):
    table = noise(rng, rows, 12)
    return table, 1 * (rng.logistic(4 * table["noise0"] + 0.2 * table["noise1"] - 2) > 0)


def test_an_effect_that_only_100_000_rows_show_is_found(rng):
    table, labels = faint(rng)
    assert selected(*rows_of(table, labels, slice(5000))).features == ("noise0",)
    assert selected(table, labels).features == ("noise0", "noise1")


def test_a_stream_holds_a_faint_feature_until_it_is_gone(rng):
    dataset = Dataset(window=200_000)
    stream(dataset, *faint(rng, 200_000))
    assert dataset.report().features == ("noise0", "noise1")
    assert stream(dataset, *faint(rng, 200_000)) == []
    table, _ = faint(rng, 300_000)
    (update,) = stream(dataset, table, 1 * (rng.logistic(4 * table["noise0"] - 2) > 0))
    assert update.removed == ("noise1",)


@pytest.mark.parametrize("kind", ["flags", "numbers", "text"])
def test_three_features_that_matter_only_together_are_found(rng, kind):
    table = noise(rng, 3000, 40)
    names = ("noise3", "noise17", "noise31")
    labels = (sum(table[name] > 0.5 for name in names) + (rng.random(3000) < 0.1)) % 2
    if kind != "numbers":
        table = {
            name: np.where(cells > 0.5, *((1.0, 0.0) if kind == "flags" else "ab")).tolist()
            for name, cells in table.items()
        }
    assert selected(table, labels).features == names


@pytest.mark.parametrize(("values", "rows"), [(8, 2000), (300, 6000), (3000, 120_000)])
def test_categories_that_come_as_integer_codes_are_found(rng, values, rows):
    table = noise(rng, rows) | {name: rng.integers(0, values, rows) + 1000.0 for name in ("shop", "till")}
    risk = rng.permutation(np.linspace(0, 1, values) ** 4)[table["shop"].astype(int) - 1000]
    assert selected(table, 1 * (rng.random(rows) < risk * (0.2 if values > 1000 else 0.8))).features == (
        "shop",
    )


def test_entities_that_repeat_seldom_in_a_large_table_bring_in_nothing(rng):
    who = rng.integers(0, 40_000, 120_000)
    ill = rng.integers(0, 2, 40_000)[who]
    table = {"height": rng.integers(150, 200, 40_000)[who] * 1.0, "marker": rng.normal(1.0 * ill)}
    assert selected(table, ill).features == ("marker",)


def test_what_moves_only_the_largest_amounts_is_found(rng):
    table = noise(rng, 5000)
    large = (table["noise0"] > 0.9) * 1000 * (1 + table["noise1"])
    assert selected(table, rng.normal(10 * table["noise0"]) + large).features == ("noise0", "noise1")


def test_an_empty_reduct_claims_only_what_was_tried(rng):
    why = selected(noise(rng, 1000), rng.integers(0, 2, 1000)).why
    assert "1,000 rows" in why and "that was tried" in why
