"""Fills the kernel cache, by taking every method down each path that a worker or a command can take."""

from io import BytesIO
from itertools import product

import numpy as np
import polars as pl

from stream_fs import reducts
from stream_fs.engine.dataset import Dataset
from stream_fs.engine.processor import Processor
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import encode
from stream_fs.messages.settings import METHODS

ROWS = 1_500
VARIANTS = [
    {},
    {"window": ROWS // 3, "tolerance": 0, "keep": ["x3"]},
    {"choice": "significance", "scale": "minmax", "label_type": "numeric"},
]


def table() -> Block:
    """The label follows other columns halfway, so that the reduct needs repair."""
    random = np.random.default_rng(0)
    numbers = random.random((6, ROWS))
    labels = np.where(np.arange(ROWS) < ROWS // 2, numbers[0] + numbers[1], 2 * numbers[2]).round()
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    labels[::10] = np.nan
    columns = {f"x{index}": column for index, column in enumerate(numbers)}
    texts = {"twin": numbers[2], "city": random.choice(["a", "b", "c"], ROWS).tolist()}
    return Block(range(ROWS), columns | texts, labels)


def exercise(block: Block, settings: dict[str, object]) -> None:
    rows = [dict(zip(("id", "values", "label"), block.row(row), strict=True)) for row in range(ROWS)]
    last = ROWS - 1
    events = [
        *({"op": "add"} | row for row in rows),
        {"op": "modify", "id": last, "values": {"x0": 0.5, "new": "text"}, "label": 1},
        {"op": "batch", "events": [{"op": "delete", "id": last}, {"op": "upsert"} | rows[0]]},
        *({"op": "delete", "id": row} for row in range(0, ROWS, 2)),
        {"op": "report"},
    ]
    processor, snapshot = Processor(settings), BytesIO()
    if rejections := processor.process([(None, encode(event, "msgpack")) for event in events]).rejections:
        raise SystemExit(f"{settings}: {rejections[0].cause}")
    processor.write(snapshot, {})
    snapshot.seek(0)
    restored = Processor.read(snapshot)[0].datasets["default"]
    restored.add_block(block)
    restored.adopt(restored.version, ["x0"])
    restored.measure()
    restored.add(**rows[1])
    restored.clear()
    Dataset(**settings).load_blocks([block])
    # One column sets the label, so rows that are equal on it are merged.
    Dataset(**settings | {"window": None, "keep": None, "label_type": None}).add_block(
        Block(block.ids, block.columns, block.columns["city"])
    )


def exercise_dependent_rows() -> None:
    """Rows in time, of repeated entities, have kernels of their own."""
    random = np.random.default_rng(0)
    who = random.integers(0, 100, ROWS)
    plain = {f"x{index}": column for index, column in enumerate(random.random((10, ROWS)))}
    tied = {"height": plain["x0"][who], "age": plain["x1"][who], "walk": plain["x2"].cumsum() % 100}
    for columns in (plain, plain | tied):
        Dataset().add_block(Block(range(ROWS), columns, who % 2))


def exercise_many_categories() -> None:
    """A column of many categories has kernels of its own."""
    random = np.random.default_rng(0)
    columns = {f"x{index}": column for index, column in enumerate(random.random((4, ROWS)))}
    towns = [f"town {number}" for number in random.integers(0, 100, ROWS)]
    block = Block(range(ROWS), columns | {"town": towns}, random.integers(0, 2, ROWS))
    Dataset(method="multiset").add_block(block)


def exercise_listing() -> None:
    cells = np.random.default_rng(0).integers(0, 3, (40, 8))
    for method in ("granularity", "entropy"):
        list(reducts(pl.DataFrame(cells), label=-1, method=method))


if __name__ == "__main__":
    for method, variant in product(METHODS, VARIANTS):
        exercise(table(), {"method": method} | variant)
    exercise_dependent_rows()
    exercise_many_categories()
    exercise_listing()
