"""What time a dataset takes it to be, from rows whose times may be spelled in any way, or wrong."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from stream_fs import Dataset, EventError, select
from stream_fs.engine.processor import Processor
from stream_fs.messages.codec import encode
from stream_fs.messages.moments import in_iso
from tests.engine.test_window import held, timed

START = 1_704_412_800  # 2024-01-05


@pytest.mark.parametrize(
    "time",
    [
        *(START * 10**power for power in (0, 3, 6, 9)),
        *map(str, (START, START * 10**9)),
        "2024-01-05",
        "2024-01-05T01:00:00+01:00",
        "5 Jan 2024",
        date(2024, 1, 5),
        datetime(2024, 1, 5),
        datetime(2024, 1, 4, 23, tzinfo=timezone(timedelta(hours=-1))),
        pd.Timestamp("2024-01-05"),
        np.datetime64("2024-01-05"),
        np.datetime64("2024-01-05", "ns"),
    ],
    ids=repr,
)
def test_a_time_may_be_spelled_in_many_ways(time):
    assert timed([time, time]).report().time == "2024-01-05T00:00:00Z"


@pytest.mark.parametrize("text", ["yesterday", "01/02/2024"])
def test_text_that_is_not_clearly_a_time_is_refused(text):
    with pytest.raises(EventError, match=r"row 1: column 'at' is the time, .* ISO 8601"):
        timed([START, text])


@pytest.mark.parametrize(
    "time", [None, "", "N/A", np.datetime64("NaT", "s"), "9999-12-31", float("inf"), 1e300]
)
def test_a_row_with_no_time_stays_for_a_window_from_its_arrival(time):
    assert "50" in held(timed([*range(50), time, *range(50, 149)]))[0]
    assert "50" not in held(timed([*range(50), time, *range(50, 150)]))[0]


def test_each_update_has_the_time_of_its_own_event():
    events = [
        {"op": "add", "id": row, "values": {"at": START + row, "a": row % 2, "b": row % 3}, "label": label}
        for row in range(600)
        for label in [row % (2 + row // 100 % 2)]
    ]
    updates = Dataset(method="entropy", time="at", window="30s").apply(events)
    assert len(updates) > 5
    assert [update.time for update in updates] == [in_iso(START + update.sequence - 1) for update in updates]


def test_there_is_no_time_without_the_setting_or_before_a_row_has_told_one():
    assert timed([START], time=None, window=None).status().time is None
    assert timed([None]).status().time is None
    cleared = timed([START + 10**6] * 20)
    cleared.clear()
    cleared.add(0, {"at": START})
    assert (cleared.rows, cleared.status().time) == (1, in_iso(START))


def test_without_a_duration_even_yearly_rows_move_the_clock():
    assert timed(["2020-01-01", "2022-01-01", "2021-01-01"], window=None).status().time[:4] == "2022"


@pytest.mark.parametrize("absurd", [START + 1_000, "2099-01-01", "9999-12-31", 10**30])
@pytest.mark.parametrize("place", [0, 1, 5, 250])
def test_an_absurd_future_time_empties_nothing_and_its_row_leaves_too(absurd, place):
    times = [START + second for second in range(600)]
    times.insert(place, absurd)
    soon = timed(times[: place + 3])
    assert (soon.rows, soon.late) == (min(place + 3, 101), 0)
    assert soon.status().time == in_iso(times[place + 2])
    assert held(timed(times)) == [set(map(str, range(501, 601))), set()]


def test_a_tenth_of_all_times_may_be_absurd():
    rng = np.random.default_rng(0)
    times = np.where(rng.random(20_000) < 0.1, 4e9, START + np.arange(20_000.0))
    dataset = timed(times.tolist())
    assert dataset.late == 0
    assert held(dataset)[0] >= set(map(str, range(19_901, 20_000)))
    assert dataset.rows < 120


@pytest.mark.parametrize("leaps", [1, 3])
def test_the_clock_comes_back_from_a_run_of_wrong_times(leaps):
    wrong = [START + 10**6 * (1 + second // 30) + second for second in range(30 * leaps)]
    right = [START + second for second in range(600)]
    dataset = timed(right[:200] + wrong + right[200:])
    assert dataset.status().time == in_iso(right[-1])
    assert held(dataset)[0] == {str(row + len(wrong)) for row in range(500, 600)}
    assert dataset.late < len(wrong) + 10


def test_stragglers_from_before_a_gap_do_not_bring_the_clock_back():
    later = [START + 10**6 + second for second in range(50)]
    dataset = timed([START + second for second in range(200)] + later + [START + 200] * 40)
    assert (dataset.rows, dataset.late, dataset.status().time) == (50, 40, in_iso(later[-1]))


@pytest.mark.parametrize("first", [[0], [START + second for second in range(200)]], ids=["zero", "a gap"])
def test_ten_rows_bear_out_a_leap_and_none_of_them_is_lost(first):
    later = [START + 10**6 + second for second in range(10)]
    assert timed(first + later[:9]).status().time == in_iso(first[-1])
    dataset = timed(first + later)
    assert (dataset.rows, dataset.late, dataset.status().time) == (10, 0, in_iso(later[-1]))


def test_dates_may_be_as_coarse_as_the_window():
    dataset = timed([f"2024-01-{day:02}" for day in range(1, 20) for _ in range(30)], window="1d")
    assert (dataset.rows, dataset.late) == (30, 0)


@pytest.mark.parametrize("windows", [3, 20, 200])
@pytest.mark.parametrize("order", ["shuffled", "newest first"])
def test_select_finds_the_last_window_of_a_table_in_any_order(windows, order):
    for seed in range(5):
        seconds = np.arange(100 * windows)[::-1]
        seconds = np.random.default_rng(seed).permutation(seconds) if order == "shuffled" else seconds
        frame = pd.DataFrame({"at": START + seconds, "a": seconds % 2, "y": seconds % 2})
        update = select(frame, "y", time="at", window="100s", method="granularity")
        # The very newest row may come while it is still far ahead, and then does not move the clock.
        assert update.rows in (100, 101)
        assert update.time == in_iso(START + 100 * windows + 99 - update.rows)


def test_methods_get_times_that_are_finite_and_never_ahead_of_the_clock():
    table = timed([None, START, "2099-01-01", (START + 5) * 1000, None, START + 3], window=None)._table
    assert (table.times(table.slots()) - START).tolist() == [0, 0, 5, 5, 5, 3]


def test_a_records_timestamp_dates_the_rows_that_it_adds_and_is_never_a_feature():
    def row(number, **values):
        return {"op": "add", "id": number, "values": {"a": number % 3, **values}, "label": number > 3}

    log = [
        {"op": "configure", "settings": {"time": "$timestamp", "window": "4s", "method": "entropy"}},
        *map(row, range(1, 7)),
        {"op": "batch", "events": [row(7), row(8, **{"$timestamp": START + 7})]},
        {"op": "modify", "id": 4, "values": {"a": 0}},
        {"op": "configure", "settings": {"time": None, "window": None}},
        row(9),
    ]
    processor = Processor()
    outcome = processor.process([(b"d", encode(event)) for event in log], time_at=lambda at: START + at)
    dataset = processor.datasets["d"]
    assert not outcome.rejections
    assert held(dataset)[0] == {"4", "5", "6", "7", "8", "9"}
    assert "$timestamp" in dataset.status().ignored
