"""What a snapshot holds of a row that has gone."""

import struct

import numpy as np
import pytest
import zstandard

from stream_fs import Dataset
from stream_fs.engine.snapshot import MAGIC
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


def found(dataset, path):
    dataset.save(path)
    stored = zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes()[len(MAGIC) + 4 :])
    return [mark for mark in MARKS if any(struct.pack(order + "d", mark) in stored for order in "<>")]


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
