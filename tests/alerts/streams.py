"""Short planted streams, and what a dataset says of them."""

import numpy as np

from benchmarks.alerts import planted
from stream_fs import Dataset

WINDOW, START = planted.WINDOW, 3_330


def faulty(fault, rule="sum", lasts=WINDOW // 2, then=0, seed=0):
    """The fault begins at START, and `then` sound rows follow it."""
    return planted.faulty(fault, rule, seed, START, START + lasts + then, START + lasts)


def sound(rows, seed=0, noise=0.1):
    """Four columns by number, and labels that follow the first two."""
    rng = np.random.default_rng(seed)
    cells = rng.random((4, rows))
    return cells, planted.noisy(rng, planted.RULES["sum"](cells), noise).astype(np.int64)


def adds(stream):
    block = stream.block()
    return [dict(zip(("id", "values", "label"), block.row(row), strict=True), op="add") for row in block.ids]


def fed(stream, **settings):
    dataset = Dataset(**{"window": WINDOW} | settings)
    dataset.add_block(stream.block())
    return dataset


def story(alerts):
    return [(alert.kind, alert.state, *alert.features) for alert in alerts]
