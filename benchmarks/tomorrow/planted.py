"""Generated streams with a slowly changing label, eight unrelated random walks, and known causes."""

import numpy as np
import pandas as pd

from stream_fs import Dataset, select
from stream_fs.messages.blocks import Block

ROWS, WINDOW, WALKS = 5000, 2000, 8
#: The label's luck takes this many rows to forget.
SPANS = (20, 200, 1000)


def table(seed: int, span: int, rows: int, causes: slice) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(seed)
    luck = np.convolve(random.normal(size=rows + span - 1), np.ones(span), "valid") / span**0.5
    walks = pd.DataFrame(random.normal(size=(rows, WALKS)).cumsum(axis=0)).add_prefix("walk")
    plain = pd.DataFrame(random.normal(size=(rows, 6))).add_prefix("x")
    return walks.join(plain), (luck + plain.iloc[:, causes].sum(axis=1) > 0).to_numpy()


def trial(seed: int, span: int) -> dict:
    def chosen(causes: slice) -> pd.Series:
        frame, labels = table(seed, span, ROWS, causes)
        return pd.Series(select(frame.assign(label=labels), "label").features, dtype=str)

    alone, beside = chosen(slice(0)), chosen(slice(3))
    return {
        "span": span,
        "walks": alone.str.startswith("walk").sum(),
        "walks beside 3 causes": beside.str.startswith("walk").sum(),
        "causes found": beside.isin(["x0", "x1", "x2"]).sum(),
        "windows to follow a switch": _delay(seed, span),
    }


def _delay(seed: int, span: int) -> float:
    """Until the reduct has all three new causes and none of the old."""
    frame, before = table(seed, span, 5 * WINDOW, slice(3))
    after, switch = table(seed, span, 5 * WINDOW, slice(3, 6))[1], 2 * WINDOW
    columns = {name: cells.to_numpy() for name, cells in frame.items()}
    labels = np.append(before[:switch], after[switch:]).astype(int)
    for update in Dataset(window=WINDOW).add_block(Block(range(len(frame)), columns, labels)):
        if [name for name in update.features if name.startswith("x")] == ["x3", "x4", "x5"]:
            return (update.sequence - switch) / WINDOW
    return np.inf
