"""What a snapshot holds of a row that has gone."""

import struct

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fs import Dataset
from stream_fs.engine.snapshot import MAGIC
from stream_fs.evaluation.scaled import calibrated
from stream_fs.messages.blocks import Block
from stream_fs.messages.settings import METHODS
from stream_fs.table.cells import hashed

ROWS = 40
# Each is its column's extreme, and so lies in the calibration under either scale.
SECRET = {"pay": 98_765.432_1, "town": "Nowhere", "note": -1_234.567_8}
LABEL = "a class of its own"
MARKS = [SECRET["pay"], hashed(SECRET["town"]), SECRET["note"], hashed(LABEL)]


def add_rows(dataset, ids):
    random = np.random.default_rng(ids[0])
    for row in ids:
        dataset.add(row, {"pay": random.random(), "town": "ab"[row % 2], "note": random.random()}, row % 2)


def found(dataset, path, marks=MARKS):
    dataset.save(path)
    stored = zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes()[len(MAGIC) + 4 :])
    return [mark for mark in marks if any(struct.pack(order + "d", mark) in stored for order in "<>")]


@pytest.fixture(params=[*({"method": method} for method in METHODS), {"scale": "minmax"}], ids=str)
def dataset(request, tmp_path):
    dataset = Dataset(window=ROWS, **request.param)
    dataset.add("secret", SECRET, LABEL)
    add_rows(dataset, range(ROWS - 1))
    dataset.configure()
    assert found(dataset, tmp_path / "before") == MARKS
    return dataset


def test_nothing_stays_after_clear(dataset, tmp_path):
    dataset.clear()
    assert not found(dataset, tmp_path / "after")


def test_nothing_stays_after_a_delete_and_a_configure(dataset, tmp_path):
    dataset.delete("secret")
    dataset.configure()
    assert not found(dataset, tmp_path / "after")


def test_nothing_stays_one_window_after_its_row_has_left(dataset, tmp_path):
    add_rows(dataset, range(100, 101 + ROWS))
    assert not found(dataset, tmp_path / "after")


def test_until_then_only_the_calibration_knows_the_values(dataset):
    dataset.delete("secret")
    rows = dataset.state().table.rows
    assert not np.isin(MARKS, np.append(rows.cells[:], rows.labels)).any()


@pytest.mark.parametrize("rows", [3, 300, 3_000])
def test_the_default_method_keeps_no_number_of_a_deleted_row(rows, tmp_path):
    cells = np.random.default_rng(rows).lognormal(10, 1, (rows, 3))
    cells[::2, 1:] *= -1
    dataset = Dataset(label_type="numeric")
    dataset.load_blocks([Block(range(rows), {"pay": cells[:, 0], "debt": cells[:, 1]}, cells[:, 2])])
    for row in range(rows - 1):
        dataset.delete(row) if row % 2 else dataset.add(row, {"pay": None, "debt": None})
        if row == 0 or row == rows // 2:
            assert (
                found(dataset, tmp_path / "state", cells.ravel().tolist())
                == cells[row + 1 :].ravel().tolist()
            )


@given(st.lists(st.floats(allow_nan=False, min_value=-1e300) | st.integers(0, 3), min_size=2, max_size=60))
@settings(max_examples=200, deadline=None, derandomize=True)
def test_blurring_leaves_every_row_its_rank(values):
    block, grids = Block(range(len(values)), {"a": np.array(values, float)}), []
    for method in ("predictive", "entropy"):
        table = calibrated(block, {"method": method, "columns": {"a": {"type": "numeric"}}})
        grids.append(table.grid(table.slots()).tolist())
    assert grids[0] == grids[1]
