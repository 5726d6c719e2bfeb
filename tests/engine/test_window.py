"""Which rows a dataset holds: against the naive table, and at the edges of a duration."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fs import Dataset, SettingsError
from stream_fs.limits import Limits
from tests.streams import NaiveTable, random_log, with_times


def held(dataset):
    """The ids in the window, and those that wait outside it."""
    rows = dataset.state().table.rows
    return [{str(key) for key in rows.ids[rows.parked == parked, 1]} for parked in (0, 1)]


def timed(times, label=lambda row: row % 2, **settings):
    dataset = Dataset(**{"method": "granularity", "time": "at", "window": "100s"} | settings)
    dataset.apply(
        {"op": "add", "id": row, "values": {"at": time, "a": row % 2}, "label": label(row)}
        for row, time in enumerate(times)
    )
    return dataset


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    window=st.integers(4, 30),
    wait=st.none() | st.integers(1, 60),
    time=st.sampled_from([None, "at", "at"]),
    method=st.sampled_from(["predictive", "granularity"]),
)
def test_it_holds_the_rows_that_the_naive_table_does(seed, window, wait, time, method):
    log = with_times(random_log(seed, 200, labels=("x", "y", None, None)), seed, window)
    extents = {"window": window, "wait": wait}
    table = NaiveTable(**extents, time=time)
    if time:
        extents = {name: size and f"{size}s" for name, size in extents.items()}
    dataset = Dataset(method=method, time="at", **extents)
    for position, event in enumerate(log):
        table.apply(event)
        dataset.apply([event])
        assert held(dataset) == [table.rows.keys(), table.waiting.keys()]
        assert (dataset.rows, dataset.waiting, dataset.late) == (
            len(table.rows),
            len(table.waiting),
            table.late,
        )
        if position % 50 == 49:
            dataset = copy.deepcopy(dataset)
    status = dataset.status()
    assert (status.skipped, status.late) == (table.skipped, table.late)
    assert status.labelled == sum(label is not None for _, label in table.rows.values())


@pytest.mark.parametrize(
    ("window", "seconds"), [("90s", 90), ("15m", 900), ("12h", 43_200), ("30d", 2_592_000), ("1.5h", 5_400)]
)
def test_a_duration_holds_the_rows_that_are_less_old_than_it(window, seconds):
    assert timed([row * seconds / 10 for row in range(35)], window=window).rows == 10


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"window": "30d"}, "needs `time`"),
        ({"window": 10, "wait": "1d"}, "needs `time`"),
        ({"time": "at", "window": "30d", "wait": 500}, "the window's unit"),
        ({"time": "at", "window": 500, "wait": "30d"}, "the window's unit"),
        *(({"time": "at", "window": text}, "such as 90s") for text in ("30", "0s", "-1d", "1w", "", "1d\n")),
        ({"window": 10, "wait": 0}, "wait"),
        ({"time": "at", "group": "at"}, "both the time and the group"),
        ({"time": "at", "keep": ["at"]}, "cannot be kept"),
        ({"time": "$timestamp"}, "not in Kafka"),
    ],
    ids=str,
)
def test_bad_settings_name_their_cause(given, cause):
    with pytest.raises(SettingsError, match=cause):
        Dataset(**given)
    with pytest.raises(SettingsError, match=cause):
        Dataset().apply([{"op": "configure", "settings": given}])


def test_a_row_that_is_older_than_the_window_is_counted_and_not_kept():
    dataset = timed([*range(1_000, 1_200), 1_099, 1_100])
    assert (dataset.rows, dataset.late, dataset.report().late) == (101, 1, 1)
    assert "200" not in held(dataset)[0]


@pytest.mark.parametrize("window", ["100s", 100])
def test_a_row_waits_for_its_label_out_of_sight_for_ten_windows(window):
    dataset = timed(range(1_200), label=lambda row: None, window=window)
    assert (dataset.rows, dataset.waiting, dataset.cells) == (100, 900, 2_000)
    dataset.modify(199, label="x")
    dataset.delete(200)
    dataset.modify(201, {"a": 7})
    assert (dataset.rows, dataset.waiting, dataset.status().skipped) == (100, 899, 1)
    dataset.modify(201, label="y")
    dataset.modify(203, label="x")
    assert (dataset.labelled, dataset.report().features) == (2, ("a",))


def test_more_rows_than_the_change_log_holds_may_leave_at_once():
    times = [*[0] * 3_000, *[40] * 3_000, 80, 100, 101]
    dataset = timed(times, label=lambda row: row % 3)
    method = dataset._reviewer.method
    assert dataset.rows == method.class_counts().sum() == 3_003
    assert dataset.status().measure == dataset.measure(dataset.reduct)


def test_the_reduct_follows_at_once_when_a_gap_has_emptied_a_large_window():
    rng, dataset = np.random.default_rng(0), Dataset(time="at", window="1d")
    for start, count, cause in [(0, 20_000, "a"), (10**7, 200, "b")]:
        for row in range(start, start + count):
            values = dict(zip("ab", rng.random(2).tolist(), strict=True))
            dataset.add(row, values | {"at": row}, values[cause] > 0.5)
        assert (dataset.rows, dataset.reduct) == (count, (cause,))


def test_a_window_slides_only_while_rows_leave_it():
    assert not timed(range(90))._table.is_sliding
    assert timed(range(110))._table.is_sliding
    assert not timed([*range(110), *range(5_000, 5_050)])._table.is_sliding


def test_configure_dates_the_rows_that_are_there():
    dataset = timed(range(300), time=None, window=None)
    dataset.configure(time="at", window="100s")
    assert held(dataset)[0] == set(map(str, range(200, 300)))
    dataset.configure(window="10s")
    assert dataset.rows == 10
    dataset.configure(time=None, window=4)
    assert (dataset.rows, dataset.status().time) == (4, None)


def test_at_the_limit_the_oldest_rows_give_way_so_that_time_goes_on():
    dataset = timed(range(80), limits=Limits(rows=30))
    assert held(dataset)[0] == set(map(str, range(50, 80)))
    assert "cut short" in dataset.status().notes[0]


def test_at_the_limit_waiting_rows_give_way_first():
    dataset = timed(range(80), label=lambda row: None, window=10, limits=Limits(rows=30))
    assert (dataset.rows, dataset.waiting) == (10, 20)


def test_one_very_wide_row_cannot_push_out_the_window():
    dataset = timed(range(100), limits=Limits(cells=200))
    dataset.add(100, dict.fromkeys("bcdefgh", 1))
    assert dataset.report().rows == 100
    dataset.add(101, {"at": 101, "b": 1}, 0)
    assert dataset.rows == 66


def test_a_number_of_rows_past_the_limit_is_cut_short_too():
    dataset = timed(range(80), window=50, limits=Limits(rows=30))
    assert held(dataset)[0] == set(map(str, range(50, 80)))


def test_notes_tell_of_settings_that_have_no_effect():
    assert "'when' is the time, but no row has named it" in timed(range(5), time="when").report().notes[0]
    assert "no window" in timed(range(5), window=None, wait=5).report().notes[0]
