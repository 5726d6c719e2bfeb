"""Generated tables and event logs."""

import numpy as np

from stream_fs.messages.blocks import Block


def planted(rows, features, seed=0, *, labels=2, missing=0.0, levels=None, rule=False):
    """Uniform features, of which three set the label, and a tenth of the labels drawn at random.

    With `levels`, each feature takes only that many values. With `rule`, the first two take three values
    and set every label, which leaves huge granules in a table of distinct rows.
    """
    rng = np.random.default_rng(seed)
    cells = rng.random((rows, features))
    if levels:
        cells = (cells * levels).astype(int) / levels
    score = cells[:, :3].sum(axis=1)
    label = np.searchsorted(np.quantile(score, np.arange(1, labels) / labels), score)
    label = np.where(rng.random(rows) < 0.1, rng.integers(0, labels, rows), label)
    if rule:
        cells[:, :2] = (cells[:, :2] * 3).astype(int)
        label = cells[:, :2].sum(axis=1).astype(int) % labels
    if missing:
        cells[rng.random(cells.shape) < missing] = np.nan
    return cells, label


def names_for(cells):
    return [f"f{position}" for position in range(cells.shape[1])]


def block_of(cells, labels, first_id=0):
    return Block(
        range(first_id, first_id + len(cells)), dict(zip(names_for(cells), cells.T, strict=True)), labels
    )


def adds_of(cells, labels, first_id=0):
    names = names_for(cells)
    return [
        {"op": "add", "id": row, "values": dict(zip(names, values, strict=True)), "label": label}
        for row, (values, label) in enumerate(
            zip(cells.tolist(), labels.tolist(), strict=True), start=first_id
        )
    ]


def mixed(adds, seed=0):
    """As many events: 60% adds, 20% deletes and 20% changes of one cell, the last two of recent rows."""
    rng = np.random.default_rng(seed)
    events, live = [], []
    for add, draw, back in zip(adds, rng.random(len(adds)), rng.integers(1, 2000, len(adds)), strict=True):
        if draw < 0.6 or len(live) < 2000:
            events.append(add)
            live.append(add["id"])
        elif draw < 0.8:
            events.append({"op": "delete", "id": live.pop(-back)})
        else:
            name = list(add["values"])[back % len(add["values"])]
            events.append({"op": "modify", "id": live[-back], "values": {name: add["values"][name]}})
    return events
