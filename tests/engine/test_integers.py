"""Integers of up to 64 bits stay apart, and mean the same by every route."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_fs import Dataset, river, select, sklearn
from stream_fs.engine.processor import Processor
from stream_fs.files import chunks
from stream_fs.files.options import TableOptions
from stream_fs.files.script import Step, as_messages
from stream_fs.files.whole import read_table
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import encode
from stream_fs.table.integers import integer_cell
from tests.bridge.driver import Driver

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")

NEAR = [7, 10**15 + 1, 2**53 - 1, 2**53, 2**53 + 1, 1234567890123456700, 1234567890123456701, 2**63 - 1]
INTEGERS = {
    "signed": [*NEAR, -(2**53) - 1, -(2**53), -(2**63) + 1, -(2**63)],
    "unsigned": [*NEAR, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1],
    "with a gap": [*NEAR, None],
}
NOW = 1_700_000_000 * 10**9


def dtype_of(integers):
    return "UInt64" if 2**63 in integers else "Int64"


def added(integers, settings, spell=lambda integer: integer):
    dataset = Dataset(**settings)
    for row, integer in enumerate(integers):
        value = None if integer is None else spell(integer)
        dataset.add(row, {"x0": value, "x1": 0.5}, value)
    return dataset


def adds(integers):
    return [
        {"op": "add", "id": row, "values": {"x0": n, "x1": 0.5}, "label": n} for row, n in enumerate(integers)
    ]


def processed(messages, settings):
    processor = Processor(settings)
    assert not processor.process([(b"d", message) for message in messages]).rejections
    return processor.datasets["d"]


def polars(integers):
    column = pl.Series(integers, dtype=getattr(pl, dtype_of(integers)))
    return pl.DataFrame({"x0": column, "x1": 0.5, "y": column})


def pandas(integers, dtype=None):
    dtype = dtype or (dtype_of(integers) if None in integers else dtype_of(integers).lower())
    column = pd.Series(integers, dtype=object).astype(dtype)
    return pd.DataFrame({"x0": column, "x1": 0.5, "y": column})


def block_of(table, settings):
    return read_table(table, TableOptions(label="y"), settings).block


def loaded(block, settings):
    dataset = Dataset(**settings)
    dataset.load_blocks([block])
    return dataset


def routes(integers, settings, folder):
    yield "text", added(integers, settings, str)
    yield "Decimal", added(integers, settings, Decimal)
    yield "NumPy", added(integers, settings, getattr(np, dtype_of(integers).lower()))
    for encoding in ("json", "msgpack"):
        yield encoding, processed([encode(event, encoding) for event in adds(integers)], settings)
    yield "batch", processed([encode({"op": "batch", "events": adds(integers)})], settings)
    yield "block", loaded(Block(range(len(integers)), {"x0": integers}, integers), settings)

    tables = {"pandas": pandas(integers), "objects": pandas(integers, object), "Polars": polars(integers)}
    for suffix, write in {"csv": "write_csv", "parquet": "write_parquet", "jsonl": "write_ndjson"}.items():
        getattr(polars(integers), write)(tables.setdefault(suffix, folder / f"table.{suffix}"))
    for name, table in tables.items():
        block = block_of(table, settings)
        yield name, loaded(block, settings)
        sent = as_messages(Step(block, block.ids), "d")
        yield f"{name} fed", processed([message for _, message in sent], settings)

    for name, frame in (("pandas", pandas(integers)), ("Polars", polars(integers))):
        yield (
            f"sklearn {name}",
            sklearn.ReductSelector(**settings).fit(frame[["x0", "x1"]], frame["y"]).dataset_,
        )
    yield (
        "sklearn lists",
        sklearn.ReductSelector(**settings).fit([[n, 0.5] for n in integers], integers).dataset_,
    )
    learner, bridge = river.ReductSelector(**settings), Driver("rows")
    for row, integer in enumerate(integers):
        learner.learn_one({"x0": integer}, integer)
        bridge.send(row, json.dumps({"x0": integer, "y": integer}).encode())
    yield "River", learner.dataset
    yield "bridge", processed(map(encode, bridge.events), settings)


def held(dataset):
    rows = dataset.state().table.rows
    return rows.cells[:][:, 0], rows.labels


@pytest.mark.parametrize("declared", [None, "numeric", "categorical"])
@pytest.mark.parametrize("kind", INTEGERS)
def test_every_route_gives_each_integer_the_same_cell_of_its_own(kind, declared, tmp_path):
    integers, settings = INTEGERS[kind], {"columns": {"x0": {"type": declared}}}
    expected = held(added(integers, settings))
    assert [len(np.unique(cells)) for cells in expected] == [len(integers)] * 2
    for route, dataset in routes(integers, settings, tmp_path):
        np.testing.assert_array_equal(held(dataset), expected, route)


@pytest.mark.parametrize("start", [2**53 - 2_000, NOW, 2**61 - 2_000, 2**63 - 2_000, 2**64 - 4_096, -(2**63)])
def test_neighbours_stay_apart_and_near_their_value(start):
    run = range(start, start + 4_096)
    apart = [start ^ 1 << bit for bit in range(14, 63)]
    cells = np.array([integer_cell(integer) for integer in (*run, *apart)])
    assert len(np.unique(cells)) == len(cells)
    np.testing.assert_allclose(cells, np.array([*run, *apart], float), rtol=1e-9)


def test_keys_of_a_time_and_a_counter_stay_apart():
    keys = [(2**38 + tick << 22) + count for tick in range(300) for count in range(0, 4_096, 9)]
    assert len(set(map(integer_cell, keys))) == len(keys)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_integers_may_begin_deep_in_a_file(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_CELLS", 100_000)
    frame = pl.DataFrame({"x0": [123456789] * 900_000 + [NOW + 1, NOW + 2], "y": 0})
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"table.{suffix}")
    assert len(np.unique(held(loaded(block_of(path, {}), {}))[0])) == 3


def test_a_modify_brings_a_long_integer_and_a_delete_leaves_its_record_alone():
    dataset = added([NOW + 1, NOW + 2, NOW + 3], {})
    dataset.delete(2)
    dataset.modify(0, {"x0": NOW + 2}, NOW + 2)
    assert [len(set(cells)) for cells in held(dataset)] == [1, 1]


def test_a_missing_value_may_be_a_long_integer():
    block = read_table(
        polars([2**63 - 1, 2**63 - 2]), TableOptions(label="y", missing=[str(2**63 - 1)])
    ).block
    assert np.isnan(held(loaded(block, {}))[0]).tolist() == [True, False]


@pytest.mark.parametrize("step", [1_000, 60 * 10**9 + 7])
def test_nanoseconds_are_ordered_numbers(step):
    stamps = NOW + step * np.random.default_rng(0).permutation(1_000)
    table = loaded(Block(range(1_000), {"at": stamps}), {})._table
    assert table.types() == {"at": "numeric"}
    assert (np.diff(table.grid(stamps.argsort())[:, 0]) > 0).all()


def test_nanoseconds_are_a_time():
    frame = pl.DataFrame({"at": [NOW + 250_000_001 * row for row in range(40)], "y": 0})
    by_event = Dataset(time="at", window="5s")
    for row, at in enumerate(frame["at"]):
        by_event.add(row, {"at": at}, 0)
    for update in (by_event.report(), select(frame, "y", time="at", window="5s")):
        assert (update.time, update.rows) == ("2023-11-14T22:13:29.750000Z", 20)


def test_long_keys_that_repeat_are_categories():
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 50)
    assert loaded(Block(range(500), {"key": np.tile(keys, 10)}), {}).types == {"key": "categorical"}


def test_the_label_may_follow_the_last_digit():
    shop = np.random.default_rng(0).integers(0, 4, 600)
    assert select(pd.DataFrame({"shop": NOW + 1 + shop, "y": shop < 2}), "y").features == ("shop",)
