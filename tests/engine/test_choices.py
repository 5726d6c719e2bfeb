"""The settings `weight`, `max_features`, `costs` and `ignore`, as far as they are not the method's."""

import copy
import math

import numpy as np
import pytest

from stream_fs import Dataset, EventError, SettingsError
from stream_fs.messages.blocks import Block
from stream_fs.messages.settings import METHODS


def weights(dataset):
    return dataset._table.weights(dataset._table.slots()).tolist()


def weighted(cells, **settings):
    dataset = Dataset(**settings)
    for row, cell in enumerate(cells):
        dataset.add(row, {"a": row % 2, "w": cell}, row % 2)
    return dataset


def test_weights_are_clean_and_no_feature():
    dataset = weighted([2.5, 0, "3", None, "NA", math.nan, True], weight="w")
    dataset.add(7, {"a": 1})
    dataset.modify(0, {"a": 0})
    assert weights(dataset) == weights(copy.deepcopy(dataset)) == [2.5, 0, 3, 1, 1, 1, 1, 1]
    assert (dataset.report().ignored, dataset.types["w"]) == ({"w": "weight"}, "weight")


@pytest.mark.parametrize("bad", [-1, -0.5, math.inf, "-2", "heavy"])
def test_a_bad_weight_is_refused_by_every_route(bad):
    dataset = weighted([1.0, 2.0], weight="w")
    add = {"op": "add", "id": 2, "values": {"a": 0, "w": bad}}
    for attempt in (
        lambda: dataset.add(2, add["values"]),
        lambda: dataset.modify(0, {"w": bad}),
        lambda: dataset.apply([add]),
        lambda: dataset.apply([{"op": "batch", "events": [{"op": "delete", "id": 0}, add]}]),
        lambda: dataset.add_block(Block([2], {"w": np.array([bad])})),
        lambda: dataset.load_blocks([Block([2, 3], {"w": np.array([1, bad])})]),
        lambda: weighted([1, bad]).configure(weight="w"),
    ):
        with pytest.raises(EventError, match="'w' is the weight, so it must be a finite number of 0 or more"):
            attempt()
    assert weights(dataset) == [1, 2]


def test_a_column_may_become_the_weight_and_cease_to_be():
    dataset = weighted([2, "NA", 3])
    dataset.configure(weight="w")
    assert weights(dataset) == [2, 1, 3]
    dataset.configure(weight=None, method="entropy")
    assert dataset.types["w"] == "numeric"


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("setting", [{"weight": "w"}, {"max_features": 2}, {"costs": {"a": 2}}], ids=str)
def test_a_published_method_refuses_what_would_change_it(method, setting):
    for attempt in (
        lambda: Dataset(method=method, **setting),
        lambda: Dataset(**setting).configure(method=method),
    ):
        with pytest.raises(
            SettingsError, match=f"{next(iter(setting))} needs the default method, predictive"
        ):
            attempt()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keep": ["a", "b", "c"], "max_features": 2}, "3 features are to be kept, but max_features is 2"),
        ({"max_features": 0}, "max_features"),
        ({"costs": {"a": -1}}, "costs"),
        ({"costs": {"a": math.nan}}, "costs"),
        ({"weight": "w", "keep": ["w"]}, "is the weight"),
        ({"weight": "w", "time": "w"}, "both the time and the weight"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        Dataset(**settings)


def test_a_stream_notes_a_cost_for_a_column_that_has_not_come():
    assert weighted([1], costs={"b": 2}).report().notes == (
        "column 'b' is given a cost, but no row has named it",
    )


@pytest.mark.parametrize(
    ("ignore", "expected"),
    [
        (["id_*"], {"id_1", "id_2"}),
        (["a, b"], {"a", "b"}),
        (["a,b"], {"a", "b", "a,b"}),
        ([r"a\,b", r"a\*"], {"a,b", "a*"}),
        (["[a]?,*_2"], {"[a]?", "id_2"}),
    ],
)
def test_lists_and_patterns_hold_for_columns_that_come_later(ignore, expected):
    dataset = Dataset(ignore=ignore, keep=["id_kept"], columns={"id_typed": {"type": "numeric"}})
    for row, name in enumerate(["a", "b", "a,b", "a*", "[a]?", "id_1", "id_2", "id_kept", "id_typed"]):
        dataset.add(row, {name: 1})
    assert {name for name, why in dataset.report().ignored.items() if why == "declared"} == expected
