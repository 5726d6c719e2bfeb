"""What each event means, seen through `Dataset`."""

import copy
import datetime
import math

import numpy as np
import pytest

from stream_fs import Dataset, EventError, SettingsError
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block, Coded


def dataset_of(rows, **settings):
    dataset = Dataset(**{"method": "granularity"} | settings)
    for row, (values, label) in enumerate(rows):
        dataset.add(row, values, label)
    return dataset


def two_rows(**settings):
    return dataset_of([({"a": 0, "b": "u"}, "x"), ({"a": 1, "b": "u"}, "y")], **settings)


def test_an_update_tells_what_changed():
    dataset = two_rows()
    update = dataset.apply([{"op": "modify", "id": "1", "values": {"a": 0, "b": "v"}}])[0]
    assert (update.features, update.added, update.removed) == (("b",), ("b",), ("a",))
    assert (update.version, update.sequence, update.reason, update.rows) == (2, 3, "changed", 2)
    assert dataset.report().version == 3


BAD = {
    "no row with this id": {"op": "modify", "id": 9, "values": {"new": 1}, "label": "z"},
    "column 'a' must be a number": {"op": "add", "id": 9, "values": {"new": 1, "a": [1]}},
    "column 'n' is declared numeric": {"op": "add", "id": 0, "values": {"n": "secret"}},
    "column 'b' is too large": {"op": "add", "id": 0, "values": {"a": 0, "b": 10**400}},
    "the label must be": {"op": "add", "id": 9, "values": {}, "label": {}},
    "`values` must map": {"op": "add", "id": 9, "values": [1, 2]},
    "a name must be": {"op": "add", "id": 9, "values": {7: 1}},
    "Unicode text": {"op": "add", "id": 9, "values": {"\ud800": 1}},
    "unknown field `lable`": {"op": "add", "id": 9, "values": {}, "lable": 1},
    r"\$.id": {"op": "delete", "id": 1.5},
    "Invalid value 'insert'": {"op": "insert"},
    "no setting 'windw'": {"op": "configure", "settings": {"windw": 3}},
    "rank, minmax": {"op": "configure", "settings": {"scale": "log"}},
    "label_type=classes": {"op": "configure", "settings": {"label_type": "numeric"}},
    "another dataset": {"op": "batch", "events": [{"op": "delete", "id": 0, "dataset": "other"}]},
    "row 0: there is no row": {
        "op": "batch",
        "events": [
            {"op": "add", "id": 9, "values": {"new": 1}},
            {"op": "delete", "id": 0},
            {"op": "modify", "id": 0},
        ],
    },
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_event_names_its_cause_and_changes_nothing(cause):
    dataset, untouched = (two_rows(columns={"n": {"type": "numeric"}}) for _ in range(2))
    with pytest.raises(EventError, match=cause) as raised:
        dataset.apply([BAD[cause]])
    assert "secret" not in str(raised.value)
    assert dataset.add(2, {"a": 0, "b": "v"}, "y") == untouched.add(2, {"a": 0, "b": "v"}, "y")
    assert (dataset.report(), dataset.types) == (untouched.report(), untouched.types)


def test_apply_stops_at_a_bad_event_and_hands_over_the_updates_before_it():
    dataset = two_rows()
    with pytest.raises(EventError) as raised:
        dataset.apply([{"op": "delete", "id": 0}, {"op": "modify", "id": 0}, {"op": "delete", "id": 1}])
    assert (raised.value.position, [update.removed for update in raised.value.updates]) == (1, [("a",)])
    assert dataset.rows == 1


@pytest.mark.parametrize("settings", [{"method": "best"}, {"window": 0}, {"radius": math.nan}, {"keep": "a"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        Dataset(**settings)


def test_ids_are_the_same_as_text_and_as_numbers_of_any_size():
    dataset = Dataset(method="granularity")
    for row_id in (7, 2**63, -(2**63), 10**30):
        dataset.add(row_id, {"a": 1})
        dataset.add(str(row_id), {"a": 1})
    dataset.apply([{"op": "add", "id": np.int64(7), "values": {}}, {"op": "add", "id": "07", "values": {}}])
    assert dataset.rows == 5


def test_numbers_may_come_as_text_and_labels_in_any_spelling():
    plain = dataset_of([({"a": 12.5}, 1), ({"a": 3}, 1), ({"a": 3}, 1), ({"a": None}, 0)])
    spelled = dataset_of(
        [({"a": "12.5"}, 1), ({"a": " 3"}, 1.0), ({"a": np.float32(3)}, "1"), ({"a": math.nan}, False)]
    )
    assert spelled.report() == plain.report()


def test_declared_categories_keep_their_spelling():
    dataset = dataset_of(
        [({"code": "038"}, "x"), ({"code": "38"}, "y")], columns={"code": {"type": "categorical"}}
    )
    assert dataset.reduct == ("code",)


def test_dates_are_numbers():
    days = [({"day": datetime.date(2020, 1, day)}, day > 2) for day in (1, 2, 3, 4)]
    assert dataset_of(days).types == {"day": "numeric"}


def test_a_misleading_first_value_does_not_fix_the_type():
    numbers = [({"a": "unknown", "b": 5}, 0)] + [
        ({"a": row * 0.37, "b": "uvw"[row % 3]}, row > 50) for row in range(100)
    ]
    dataset = dataset_of(numbers)
    assert dataset.types == {"a": "numeric", "b": "categorical"}
    assert "'a' holds numbers" in dataset.report().notes[0]


@pytest.mark.parametrize("varied", [1, None, "text"])
def test_a_constant_column_counts_as_soon_as_it_varies(varied):
    dataset = dataset_of([({"a": 0}, row % 2) for row in range(40)])
    assert dataset.report().ignored == {"a": "constant"}
    dataset.add(40, {"a": varied}, 0)
    assert dataset.report().ignored == {}


@pytest.mark.parametrize("scale", ["rank", "minmax"])
def test_a_drifting_level_does_not_flatten(scale):
    dataset = Dataset(method="granularity", window=200, scale=scale, radius=0.1)
    for row in range(1000):
        dataset.add(row, {"price": row * 1.01}, row % 2)
        assert row < 200 or dataset.measure()["labelled"] < 0.13


def test_ranks_are_mid_ranks_and_outliers_do_not_squash_them():
    values = [1, 2, 2, 3, 1e300, math.inf, -math.inf, None]
    dataset = dataset_of([({"a": value}, 0) for value in values])
    grid = dataset._table.grid(np.arange(8))[:, 0]
    assert grid.tolist() == [round(10_000 * rank / 7) for rank in (1.5, 3, 3, 4.5, 5.5, 6.5, 0.5)] + [-1]


def test_ranks_of_a_large_table_are_within_a_thousandth():
    values = np.random.default_rng(0).lognormal(0, 3, 20_000)
    dataset = Dataset(method="granularity")
    dataset.load_blocks([Block(range(len(values)), {"a": values}, np.zeros(len(values)))])
    ranks = (values.argsort().argsort() + 0.5) / len(values)
    assert np.abs(dataset._table.grid(np.arange(len(values)))[:, 0] / 10_000 - ranks).max() <= 0.0011


def test_a_continuous_label_is_cut_into_quantiles_and_class_codes_are_not():
    assert dataset_of([({"a": row % 7}, row) for row in range(100)]).report().label_type == "classes"
    dataset = dataset_of([({"a": row % 7}, math.sin(row)) for row in range(128)])
    assert dataset.report().label_type == "numeric"
    assert sorted(dataset._table.class_counts) == pytest.approx([128 / 5] * 5, abs=3)


def test_too_many_classes_are_refused_until_some_leave():
    dataset = dataset_of(
        [({"a": row}, row) for row in range(3)], limits=Limits(classes=3), label_type="classes"
    )
    with pytest.raises(EventError, match="label_type=numeric"):
        dataset.add(3, {"a": 3}, 3)
    dataset.delete(0)
    dataset.add(3, {"a": 3}, 3)
    dataset.configure(label_type="numeric")
    dataset.add(4, {"a": 4}, 4)
    assert dataset.labelled == 4


@pytest.mark.parametrize("limits", [Limits(rows=2), Limits(cells=5)])
def test_a_full_table_takes_no_new_row_but_can_still_change(limits):
    dataset = two_rows(limits=limits)
    add = {"op": "add", "id": 2, "values": {"a": 1}}
    for event in (add, {"op": "batch", "events": [add]}):
        with pytest.raises(EventError, match="set a window"):
            dataset.apply([event])
    dataset.apply([{"op": "batch", "events": [{"op": "delete", "id": 0}, add]}, add])
    assert dataset.rows == 2


def test_too_many_columns_are_refused():
    with pytest.raises(EventError, match="more than 2 columns"):
        two_rows(limits=Limits(columns=2)).add(2, {"c": 1})


def test_configure_keeps_rows_and_other_settings_and_a_smaller_window_expires_the_oldest():
    dataset = dataset_of([({"a": row % 2, "b": row % 2}, row % 2) for row in range(10)], radius=0.2)
    assert dataset.configure(window=4, method="entropy", columns={"a": {"type": "ignore"}}).features == ("b",)
    assert (dataset.rows, dataset.settings.radius, dataset.report().ignored) == (4, 0.2, {"a": "declared"})
    dataset.modify(0, label=1)
    assert dataset.report().skipped == 1


def test_clear_keeps_the_settings_and_drop_forgets_them():
    dataset = two_rows()
    cleared, dropped = dataset.apply(
        [{"op": "configure", "settings": {"window": 5}}, {"op": "clear"}, {"op": "drop"}]
    )
    assert (cleared.rows, cleared.removed) == (0, ("a",))
    assert (dropped.reason, dropped.features, dropped.version) == ("dropped", (), 3)
    assert (dataset.settings.window, dataset.report().version) == (None, 1)


def test_a_block_is_its_rows_as_single_events():
    rng = np.random.default_rng(0)
    numbers = [None, *rng.random(2999).round(2).tolist()]
    numbers[1500] = [1]
    block = Block(
        range(3000), {"a": numbers, "b": Coded(rng.integers(-1, 3, 3000), "uvw")}, rng.integers(0, 2, 3000)
    )
    by_block, by_row = Dataset(method="entropy", window=8), Dataset(method="entropy", window=8)
    events = [
        dict(zip(("op", "id", "values", "label"), ("add", *block.row(row)), strict=True)) for row in block.ids
    ]
    found = by_block.take_block(block)
    updates = by_row.apply(events[:1500]) + by_row.apply(events[1501:])
    assert [position for position, result in found if isinstance(result, EventError)] == [1500]
    assert [result for position, result in found if position != 1500] == updates
    assert updates


def test_a_batch_longer_than_the_change_log_is_followed():
    rng = np.random.default_rng(1)
    events = [
        {"op": "add", "id": row, "values": {"a": rng.random()}, "label": row % 2} for row in range(9000)
    ]
    dataset = Dataset(method="granularity", columns={"a": {"range": [0, 1]}})
    dataset.apply([{"op": "batch", "events": events[:5000]}, {"op": "batch", "events": events[5000:]}])
    assert dataset.report().measure == dataset.measure()


def test_a_copy_is_independent():
    dataset = two_rows()
    assert copy.deepcopy(dataset).delete(0).removed == ("a",)
    assert dataset.reduct == ("a",)


@pytest.mark.parametrize("width", [5, 70])
def test_the_order_in_which_a_row_names_its_columns_makes_no_difference(width):
    rng = np.random.default_rng(0)
    rows = [
        {f"f{place}": cell for place, cell in enumerate(row)} for row in rng.random((200, width)).tolist()
    ]
    rows = [(values | {"f1": "uv"[values["f1"] > 0.5]}, values["f0"] > 0.5) for values in rows]
    turned = [
        (dict(reversed(values.items())) if row % 3 == 1 else values, label)
        for row, (values, label) in enumerate(rows)
    ]
    plain, mixed = dataset_of(rows), dataset_of(turned)
    assert mixed.report() == plain.report()
    assert mixed.measure(["f0", "f1"]) == plain.measure(["f0", "f1"])
