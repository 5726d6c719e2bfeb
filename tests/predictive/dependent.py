"""Tables whose rows depend on each other: in time, or by being of one entity."""

import numpy as np


def slow_luck(rng, rows, span=100):
    """Has a spread of about 1, and takes `span` rows to forget."""
    return np.convolve(rng.normal(size=rows + span - 1), np.ones(span), "valid") / span**0.5


def walks(rng, rows, count=8):
    return {f"walk{number}": rng.normal(size=rows).cumsum() for number in range(count)}


def noise(rng, rows, count=4):
    return {f"noise{number}": rng.random(rows) for number in range(count)}


def visits(rng, customers=120, each=15):
    """Only `spend` says anything of a new customer's label. Also gives each row's customer."""
    who = rng.permutation(np.repeat(np.arange(customers), each))
    leaves = rng.integers(0, 2, customers)[who]
    table = noise(rng, len(who)) | {
        "income": rng.lognormal(10, 0.5, customers).round(-1)[who],
        "tenure": rng.integers(1, 200, customers)[who] * 1.0,
        "spend": rng.normal(1.2 * leaves),
    }
    return table, leaves, who


def smote(rng, table, labels):
    """Makes up rows of label 1, between near neighbours, until there are as many as of label 0."""
    cells = np.column_stack(list(table.values()))
    rare = cells[labels == 1]
    nearest = ((rare[:, None] - rare) ** 2).sum(axis=2).argsort(axis=1)[:, 1:6]
    first = rng.integers(0, len(rare), len(cells) - 2 * len(rare))
    second = nearest[first, rng.integers(0, 5, len(first))]
    made_up = rare[first] + rng.random((len(first), 1)) * (rare[second] - rare[first])
    return dict(zip(table, np.vstack([cells, made_up]).T, strict=True)), np.append(labels, [1] * len(first))
