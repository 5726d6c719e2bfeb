"""Whether labels are classes or a quantity, and what text among numbers means."""

import copy

import numpy as np
import pytest

from stream_fs import Dataset, EventError
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block

ROWS = 3_000
QUANTITIES = {
    "prices": lambda rng: rng.normal(2e5, 5e4, ROWS).astype(int),
    "rounded prices": lambda rng: rng.lognormal(4, 0.7, ROWS).astype(int) * 1000,
    "evenly spread prices": lambda rng: rng.integers(100, 500, ROWS),
    "counts": lambda rng: rng.poisson(30, ROWS),
    "counts from zero": lambda rng: rng.negative_binomial(2, 0.2, ROWS),
    "durations": lambda rng: rng.exponential(300, ROWS).astype(int),
    "mostly zero": lambda rng: rng.integers(1, 60, ROWS) * (rng.random(ROWS) > 0.85),
    "heavy tail": lambda rng: rng.zipf(1.8, ROWS),
    "ranks": lambda rng: rng.permutation(500),
}
CLASSES = {
    "a few": lambda rng: rng.choice([10, 200, 3000], ROWS),
    "26": lambda rng: rng.integers(1, 27, ROWS),
    "100": lambda rng: rng.integers(0, 100, ROWS),
    "100 with few rows": lambda rng: rng.integers(0, 100, 400),
    "sparse": lambda rng: rng.choice(rng.integers(10_000, 99_999, 60), ROWS),
    "uneven": lambda rng: rng.permutation(40)[rng.zipf(1.3, ROWS) % 40],
    "sorted": lambda rng: np.sort(rng.integers(0, 26, ROWS)),
}


def loaded(labels, **settings):
    dataset = Dataset(**settings)
    dataset.load_blocks([Block(range(len(labels)), {}, labels)])
    return dataset


def streamed(labels, dataset=None, first=0, **settings):
    dataset = dataset or Dataset(**settings)
    dataset.apply(
        {"op": "add", "id": row, "values": {"a": row % 3}, "label": label}
        for row, label in enumerate(labels, first)
    )
    return dataset


def reading(dataset):
    report = dataset.report()
    return report.label_type, report.labelled, int(np.count_nonzero(dataset._table.class_counts))


def fractions(count):
    return np.random.default_rng(0).random(count).tolist()


@pytest.mark.parametrize("kind", QUANTITIES | CLASSES)
def test_whole_numbers_are_a_quantity_unless_they_are_codes(kind):
    make, expected = (QUANTITIES | CLASSES)[kind], "numeric" if kind in QUANTITIES else "classes"
    for seed in range(10):
        labels = make(np.random.default_rng(seed))
        assert loaded(labels).report().label_type == expected
    assert streamed(labels.tolist()).report().label_type == expected


@pytest.mark.parametrize("method", ["predictive", "entropy"])
def test_no_number_is_refused_for_being_one_class_too_many(method):
    dataset = streamed([0, 1, 2] * 20 + list(range(3, 9)), method=method, limits=Limits(classes=4))
    assert reading(dataset)[:2] == ("numeric", 66)


def test_to_a_published_method_integers_and_placeholders_stay_classes():
    dataset = streamed([*range(100), "NA"], method="entropy")
    assert reading(dataset) == ("classes", 101, 101)
    dataset.configure(method="predictive")
    assert reading(dataset) == ("numeric", 100, 5)


@pytest.mark.parametrize("place", [0, 5, 200])
@pytest.mark.parametrize("word", ["NA", "n/a", "None", "?", "pending"])
@pytest.mark.parametrize("method", ["predictive", "entropy"])
def test_stray_text_among_a_quantity_is_no_label_whenever_it_comes(method, word, place):
    labels = fractions(200)
    labels.insert(place, word)
    for dataset in (streamed(labels, method=method), loaded(labels, method=method)):
        assert reading(dataset) == ("numeric", 200, 5)
        assert ["unlabelled" in note for note in dataset.report().notes] == [True] * (word == "pending")
        assert np.isnan(dataset._table.quantities(dataset._table.slots())).sum() == 1


@pytest.mark.parametrize("turn", [list, reversed])
def test_a_placeholder_is_a_class_only_among_text(turn):
    assert reading(streamed(turn(["NA", 0, 1, 1]))) == ("classes", 3, 2)
    assert reading(streamed(turn(["NA", 0, 1, "other"]))) == ("classes", 4, 4)
    assert reading(streamed(turn(["NA", "None", "yes"]))) == ("classes", 3, 3)
    assert reading(streamed(turn(["NA", 0, 1]), label_type="classes")) == ("classes", 3, 3)
    assert reading(streamed(turn(["NA", 0, 1]), label_type="numeric"))[:2] == ("numeric", 2)


@pytest.mark.parametrize("turn", [list, reversed])
def test_text_that_outnumbers_the_numbers_makes_them_classes(turn):
    assert reading(streamed(turn(fractions(30) + ["yes", "no"] * 50))) == ("classes", 130, 32)


def test_only_a_declared_type_and_the_limit_on_text_refuse_a_label():
    with pytest.raises(EventError, match="declared numeric"):
        streamed([1.5, "high"], label_type="numeric")
    with pytest.raises(EventError, match="more than 3 classes"):
        streamed("abcd", limits=Limits(classes=3))
    with pytest.raises(EventError, match="more than 30 classes"):
        streamed(fractions(900) + [f"error {row}" for row in range(31)], limits=Limits(classes=30))


@pytest.mark.parametrize("method", ["predictive", "granularity"])
@pytest.mark.parametrize("seed", range(3))
def test_a_restored_window_goes_on_alike_while_the_reading_changes(method, seed):
    rng = np.random.default_rng(seed)
    pools = [[0, 1, "NA", None], [*fractions(200), *["NA", "x", None] * 9], ["a", "b", "NA", None]]
    whole = Dataset(method=method, window=40, wait=60)
    restored = copy.deepcopy(whole)
    for first in range(0, 900, 30):
        pool = pools[first // 90 % 3]
        labels = [pool[place] for place in rng.integers(len(pool), size=30)]
        streamed(labels, whole, first)
        restored = copy.deepcopy(streamed(labels, restored, first))
        assert (restored.report(), restored.waiting) == (whole.report(), whole.waiting)
        assert whole.labelled == whole._table.class_counts.sum()


@pytest.mark.parametrize(("low", "shares"), [(0, [80, 5, 5, 5, 5]), (-1, [5, 5, 80, 5, 5])])
def test_a_common_value_is_one_class_and_the_rest_share_the_others(low, shares):
    labels = np.r_[np.zeros(800), np.linspace(low + 0.001, 1, 200)]
    assert (loaded(labels)._table.class_counts // 10).tolist() == shares
    assert len(loaded(labels, method="entropy")._table.class_counts) < 5
