"""A value whose meaning is not in doubt means the same through every door."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from stream_fs import Dataset
from stream_fs.bridge.cells import cell as bridged
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table
from stream_fs.messages.blocks import Block
from stream_fs.table.cells import hashed

DAY = 19_727 * 86_400.0
NAN = float("nan")
MEANINGS = {
    "2024-01-05": DAY,
    "2024-01-05Z": DAY,
    "2024-01-05T01:00:00.5+01:00": DAY + 0.5,
    "5 Jan 2024": DAY,
    "10:30": 37_800,
    "true": 1,
    "FALSE": 0,
    "12%": 0.12,
    "1.234%": 0.01234,
    "$1,234.50": 1234.5,
    "(7)": -7,
    "1e3": 1000,
    "\u22125": -5,
    " 1.234\xa0": 1.234,
    "#DIV/0!": NAN,
    "cafe\u0301": hashed("caf\xe9"),
    "1234567890123456": 1234567890123456,
    "01234567890123456": hashed("01234567890123456"),
    "123456789012345678901": hashed("123456789012345678901"),
    "10.0.0.1": hashed("10.0.0.1"),
    date(2024, 1, 5): DAY,
    time(10, 30): 37_800,
    timedelta(hours=2): 7_200,
    Decimal("2.5"): 2.5,
}


def held(dataset):
    """The one row's cell and label."""
    rows = dataset.state().table.rows
    return [rows.cells[:1][0, 0], rows.labels[0]]


def by_event(value):
    dataset = Dataset()
    dataset.add(0, {"cell": value}, value)
    return held(dataset)


def by_table(table):
    dataset = Dataset()
    dataset.add_block(read_table(table, TableOptions(label="label"), {}, print).block)
    return held(dataset)


@pytest.mark.parametrize(("value", "meaning"), MEANINGS.items(), ids=map(ascii, MEANINGS))
def test_every_door_gives_the_same_cell_and_label(value, meaning, tmp_path):
    frame = pd.DataFrame({"cell": [value] * 2, "label": [value] * 2}, dtype=object)
    blocked = Dataset()
    blocked.add_block(Block([0], {"cell": [value]}, [value]))
    doors = [by_event(value), by_event(bridged(value)), held(blocked), by_table(frame)]
    if isinstance(value, str):
        frame.to_csv(tmp_path / "table.csv", index=False)
        doors.append(by_table(tmp_path / "table.csv"))
    np.testing.assert_allclose(doors, meaning, rtol=1e-15)


@pytest.mark.parametrize("text", ["01/02/2024", "1,234"])
def test_an_event_does_not_guess_at_text_that_is_in_doubt(text):
    assert by_event(text) == [hashed(text)] * 2
