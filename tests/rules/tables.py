"""Seeded tables with their label in `y`, and rules read the obvious way."""

import operator

import numpy as np
import pandas as pd

OPERATORS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}


def messy(seed, rows=400, noise=0.05):
    """The label follows a number, a category, a flag, and whether a cell is missing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": random.normal(size=rows) * 1000,
            'it\'s "the" city': random.choice(["O'Neill", "=1+1", "038", "38", "a; --", None], rows),
            "order": np.where(random.random(rows) < 0.2, np.nan, random.integers(0, 9, rows)),
            "flag": random.random(rows) < 0.5,
        }
    )
    city = frame.iloc[:, 1]
    labels = np.select(
        [
            frame.order.isna(),
            (city == "038") | city.isna(),
            (city != "O'Neill") & (frame.debt > 300),
            frame.flag,
        ],
        ["'); DROP TABLE t; --", "@home", "-high", "flagged"],
        "plain",
    )
    return frame.assign(y=np.where(random.random(rows) < noise, random.permutation(labels), labels))


def options_for(frame):
    return {"features": list(frame.columns[:-1]), "columns": {frame.columns[1]: {"type": "categorical"}}}


def meeting(frame, conditions):
    """From conditions as JSON has them."""
    meets = pd.Series(True, frame.index)
    for part in conditions:
        column = frame[part["feature"]]
        if part["operator"] in OPERATORS:
            meets &= column.notna() & OPERATORS[part["operator"]](column, part["value"])
        else:
            meets &= column.isna() == (part["operator"] == "is missing")
    return meets
