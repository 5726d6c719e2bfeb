"""Columns that come and go, and rows that name few of them."""

import pickle
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fs import Dataset, EventError, memory
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block
from stream_fs.table import layout
from stream_fs.table.cells import are_unnamed

BOTH = pytest.mark.parametrize("method", ["predictive", "granularity"])


def rows_of(dataset):
    """By id, the cells that each row names, as a snapshot has them."""
    table = dataset.state().table
    ids, cells = table.rows.ids[:, 1].tolist(), table.rows.cells[:]
    rows = {
        row_id: {table.names[place]: row[place] for place in (~are_unnamed(row)).nonzero()[0]}
        for row_id, row in zip(ids, cells, strict=True)
    }
    if sparse := table.sparse:
        for row, column, cell in zip(sparse.rows, sparse.columns, sparse.cells, strict=True):
            assert sparse.names[column] not in table.names
            rows[ids[row]][sparse.names[column]] = cell
    return rows


def texts(count, seed=0):
    """Bags of words. A tenth are spam, and most of those have one of three words that are rare elsewhere."""
    rng = np.random.default_rng(seed)
    for row in range(count):
        values, is_spam = {f"w{word}": 1 for word in rng.zipf(1.3, 12)}, rng.random() < 0.1
        if rng.random() < (0.9 if is_spam else 0.002):
            values[rng.choice(["win", "free", "prize"])] = 1
        yield {"op": "add", "id": row, "values": values, "label": bool(is_spam)}


def loaded(rows, columns, **settings):
    rng = np.random.default_rng(0)
    cells = {f"c{column}": rng.integers(0, 3, rows) for column in range(columns)}
    dataset = Dataset(**settings)
    dataset.load_blocks([Block(range(rows), cells, cells["c0"])])
    return dataset


def peak_mebibytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@BOTH
def test_columns_leave_with_their_last_row(method):
    dataset = Dataset(method=method, window=20, limits=Limits(columns=60))
    for row in range(400):
        dataset.add(row, {"x": row % 2, f"new{row}": 1, f"other{row}": "a"}, row % 2)
    assert set(dataset.types) == {"x"} | {
        f"{name}{row}" for row in range(380, 400) for name in ("new", "other")
    }
    assert dataset.report().features == ("x",)
    assert len(dataset.state().table.names) == 41
    dataset.clear()
    assert dataset.state().table.names == []


@BOTH
def test_a_window_slides_on_at_the_limit_of_columns(method):
    dataset = Dataset(method=method, window=50, limits=Limits(columns=10))
    for row in range(300):
        dataset.add(row, {"x" if row < 100 else "y": row % 2, f"new{row}": 1}, row % 2)
    assert dataset.report().features == ("y",)
    assert len(dataset.state().table.names) <= 10
    assert "sparse" in dataset.status().notes[0]


def test_a_column_that_rows_name_as_null_stays():
    dataset = Dataset(window=10)
    for row in range(100):
        dataset.add(row, {"x": row % 2, "gone": 1 if row < 5 else None}, row % 2)
    assert dataset.report().ignored == {"gone": "empty"}


def test_deleted_rows_make_room_for_new_columns():
    dataset = Dataset(limits=Limits(columns=2))
    dataset.add(1, {"a": 1, "b": 1})
    with pytest.raises(EventError, match="more than 2 columns"):
        dataset.add(2, {"c": 1})
    dataset.delete(1)
    dataset.add(2, {"c": 1})
    assert list(dataset.types) == ["c"]


def test_the_words_that_tell_are_found_among_thousands():
    dataset = Dataset()
    dataset.apply(texts(3_000))
    assert set(dataset.report().features) == {"win", "free", "prize"}
    assert len(dataset.types) > 3_000
    assert dataset.cells < 3_000 * 150


@pytest.mark.parametrize("by_value", [False, True])
def test_a_very_rare_column_is_seen_if_it_tells_the_label(by_value):
    events = list(texts(4_000))
    for row, event in enumerate(events):
        event["label"] = row % 2 if by_value else row % 100 == 0
        if row % 100 < 1 + by_value and (not by_value or row < 2_800):
            event["values"]["rare"] = row % 2
    dataset = Dataset()
    dataset.apply(events)
    assert "rare" in [ranked.feature for ranked in dataset.report().ranking[:1]]


def test_a_sparse_column_can_be_kept_measured_or_handed_to_a_published_method():
    events = list(texts(300))
    events[7]["values"]["once"] = "038"
    dataset = Dataset()
    dataset.apply(events)
    rows = rows_of(dataset)
    assert "once" in dataset.state().table.sparse.names
    assert dataset.measure(["once"]) == dataset.measure([])
    with pytest.raises(EventError, match="cannot change its type"):
        dataset.configure(columns={"once": {"type": "categorical"}})
    assert "once" in dataset.configure(keep=["once"]).features
    dataset.configure(method="entropy")
    assert dataset.state().table.sparse is None
    assert rows_of(dataset) == rows


def test_one_very_wide_row_takes_little_memory():
    wide = {f"new{column}": 1 for column in range(19_000)}
    dataset = loaded(45_000, 2)
    assert peak_mebibytes(lambda: (dataset.add(-1, wide, 0), dataset.report())) < 50
    assert rows_of(dataset)[-1] == wide

    dataset = loaded(45_000, 2, method="granularity")
    with pytest.raises(EventError, match="cells at once"):
        dataset.add(-1, wide, 0)


def test_memory_is_checked_before_a_table_grows(monkeypatch):
    dataset = loaded(45_000, 2)
    monkeypatch.setattr(memory, "_measures", [lambda: 20 * 2**20])

    def widen():
        with pytest.raises(MemoryError, match="MiB are needed"):
            dataset.add(-1, {f"new{column}": 1 for column in range(120)}, 0)

    assert peak_mebibytes(widen) < 20


@BOTH
def test_arrays_shrink_with_the_window(method):
    dataset = loaded(200_000, 2, method=method)
    dataset.configure(window=100)
    wide = {f"new{column}": 1 for column in range(120)}
    dataset.add(-2, {"warm": 1}, 0)
    assert peak_mebibytes(lambda: dataset.add(-1, wide, 0)) < 50
    assert set(rows_of(dataset)) == {-1, -2, *range(199_902, 200_000)}


def test_a_long_batch_on_a_wide_table_takes_little_memory():
    dataset = loaded(1, 19_000)
    batch = {"op": "batch", "events": [{"op": "delete", "id": row} for row in range(3_000)]}
    assert peak_mebibytes(lambda: dataset.apply([batch])) < 80
    assert (dataset.rows, dataset.sequence) == (0, 2)


def test_a_batch_that_is_buffered_in_parts_is_still_all_or_nothing():
    dataset = loaded(1, 5_000)
    adds = [{"op": "add", "id": row, "values": {"c0": row}} for row in range(1, 2_000)]
    with pytest.raises(EventError, match="no row with this id"):
        dataset.apply([{"op": "batch", "events": [*adds, {"op": "modify", "id": -1, "label": 1}]}])
    with pytest.raises(EventError, match="fewer rows in a batch"):
        dataset.apply([{"op": "batch", "events": adds * 4}])
    assert dataset.rows == 1
    dataset.apply([{"op": "batch", "events": adds}])
    assert dataset.sequence == 2
    assert rows_of(dataset)[1_999] == {"c0": 1_999}


def random_event(rng, step):
    op, row = rng.choices(["add", "upsert", "delete"], [5, 3, 1])[0], rng.randrange(step // 2, step // 2 + 60)
    if op == "delete":
        return {"op": op, "id": row}
    names = [f"w{step // 40 + int(rng.paretovariate(0.6))}" for _ in range(rng.randrange(5))]
    values = {name: rng.randrange(3) for name in names}
    return {"op": op, "id": row, "values": values, "label": values.get(f"w{step // 40 + 1}", 0) > 0}


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32), st.sampled_from(["predictive", "multiset", "entropy"]), st.sampled_from([None, 40])
)
def test_no_cell_is_lost_and_no_split_or_snapshot_changes_an_update(seed, method, window):
    rng = random.Random(seed)
    log = [random_event(rng, step) for step in range(400)]
    events = [*log[:200], {"op": "batch", "events": log[200:230]}, *log[230:], {"op": "report"}]
    options = {"method": method, "window": window, "limits": Limits(columns=25 if window else 1_000)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "FEW_COLUMNS", 4)
        whole, parted = Dataset(**options), Dataset(**options)
        updates, in_parts, start = whole.apply(events), [], 0
        while start < len(events):
            in_parts += parted.apply(events[start : (start := start + rng.choice([1, 7, 50]))])
            parted = pickle.loads(pickle.dumps(parted))
    assert in_parts == updates

    expected = {}
    for event in log:
        row = expected.get(event["id"], {}) if event["op"] == "upsert" else {}
        if event["op"] != "upsert":
            expected.pop(event["id"], None)
        if event["op"] != "delete":
            expected[event["id"]] = row | event["values"]
        if window and len(expected) > window:
            del expected[next(iter(expected))]
    assert rows_of(whole) == rows_of(parted) == expected
