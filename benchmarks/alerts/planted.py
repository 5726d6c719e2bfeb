"""Seeded streams with a known rule: some never change, and some have one fault from a known row on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_fs import Alert, Dataset
from stream_fs.messages.blocks import Block

WINDOW = 2000
WIDTH = 10
NOISE = 0.02


class Stream(NamedTuple):
    columns: dict[str, np.ndarray]
    labels: np.ndarray

    def block(self, start: int = 0, stop: int | None = None) -> Block:
        rows = slice(start, stop)
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Block(range(len(self.labels))[rows], columns, self.labels[rows])

    def alerts(self, **settings) -> list[Alert]:
        dataset = Dataset(**{"window": WINDOW} | settings)
        dataset.add_block(self.block())
        return dataset.alerts()


#: Each takes columns that are uniform from 0 to 1, and uses the first.
RULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sum": lambda x: x[0] + x[1] > 1,
    "and": lambda x: (x[0] > 0.3) & (x[1] > 0.3),
    "xor": lambda x: (x[0] > 0.5) ^ (x[1] > 0.5),
    "vote": lambda x: (x[:3] > 0.5).sum(axis=0) > 1,
}


def stream(cells: np.ndarray, labels: np.ndarray) -> Stream:
    columns = {f"x{number}": column for number, column in enumerate(cells)}
    return Stream(columns, labels.astype(np.int64) if labels.dtype == bool else labels)


def noisy(rng: np.random.Generator, labels: np.ndarray, noise: float | np.ndarray = NOISE) -> np.ndarray:
    return labels ^ (rng.random(len(labels)) < noise)


#: Each fault, and the kind of alert that names it. None is for one that needs no alert.
FAULTS = {
    "inverted rule": "relation-changed",
    "nulled feature": "column-missing",
    "change of unit": "column-shifted",
    "decay": "skill-fell",
    "slow decay": "skill-fell",
    "other features": None,
    "one other feature": None,
    "drift in other columns": None,
}


def faulty(fault: str, rule: str, seed: int, start: int, rows: int, stop: int | None = None) -> Stream:
    """The fault lasts from row `start` until `stop`. One in a feature is in `x0`."""
    rng, during = np.random.default_rng(seed), slice(start, stop)
    cells, noise = rng.random((WIDTH, rows)), np.full(rows, NOISE)
    labels = RULES[rule](cells)
    match fault:
        case "inverted rule":
            labels[during] ^= True
        case "nulled feature":
            cells[0, during] = np.nan
        case "change of unit":
            cells[0, during] *= (100, 0.01)[seed % 2]
        case "decay":
            noise[during] = 0.3
        case "slow decay":
            noise[during] = np.interp(np.arange(rows)[during], [start, start + WINDOW], [NOISE, 0.3])
        case "other features":
            labels[during] = RULES[rule](cells[::-1, during])
        case "one other feature":
            labels[during] = RULES[rule](cells[[-1, 1, 2], during])
        case "drift in other columns":
            cells[-1, during], cells[-2, during], cells[-3, during] = np.nan, 100 * cells[-2, during], 0
    return stream(cells, noisy(rng, labels, noise))


def autoregressive(rng: np.random.Generator, width: int, rows: int, likeness: float) -> np.ndarray:
    """Each column has variance 1, and this correlation between neighbours."""
    cells = rng.normal(size=(rows, width))
    cells[1:] *= (1 - likeness**2) ** 0.5
    for row in range(1, rows):
        cells[row] += likeness * cells[row - 1]
    return cells.T.copy()


def _independent(rng, rows):
    cells = rng.random((WIDTH, rows))
    return stream(cells, noisy(rng, RULES["sum"](cells), 0.1))


def _autoregressive(rng, rows, likeness):
    cells = autoregressive(rng, WIDTH, rows, likeness)
    return stream(cells, noisy(rng, cells[0] + cells[1] > 0, 0.1))


def _walks(rng, rows, effect=0):
    """The label goes by two plain features, and with this `effect` by where one walk is in a long cycle."""
    cells = rng.normal(size=(WIDTH, rows))
    cells[2:] = cells[2:].cumsum(axis=1)
    return stream(cells, noisy(rng, cells[0] + cells[1] + effect * np.sin(cells[2] / 20) > 0, 0.05))


def _runs(rng, rows):
    labels = (rng.random(rows) < 1 / 100).cumsum() % 2
    cells = rng.normal(size=(WIDTH, rows))
    cells[:3] += 1.2 * labels
    return stream(cells, labels)


def _lasting_luck(rng, rows):
    cells = rng.normal(size=(WIDTH, rows))
    return stream(cells, cells[0] + cells[1] + autoregressive(rng, 1, rows, 0.99)[0] > 0)


def _entities(rng, rows):
    """Each entity brings about 20 rows in a row, with its own attributes and its own luck."""
    who = (rng.random(rows) < 1 / 20).cumsum()
    own = rng.normal(size=(WIDTH + 1, who[-1] + 1))[:, who]
    cells = own[:WIDTH] + rng.normal(size=(WIDTH, rows)) * (np.arange(WIDTH) % 2)[:, None]
    return stream(cells, cells[0] + cells[1] + own[WIDTH] / 2 > 0)


def _rare_class(rng, rows):
    cells = rng.normal(size=(WIDTH, rows))
    return stream(cells, cells[0] + cells[1] + rng.normal(size=rows) / 2 > 3.1)


def _heavy_tails(rng, rows):
    """A numeric label. One feature is mostly zero, and one has gaps."""
    cells = rng.lognormal(0, 1.5, (WIDTH, rows))
    cells[1] *= rng.random(rows) < 0.1
    labels = (cells[0] + 5 * cells[1] + cells[2]) * rng.lognormal(0, 0.3, rows)
    cells[2, rng.random(rows) < 0.2] = np.nan
    return stream(cells, labels)


STATIONARY: dict[str, Callable[[np.random.Generator, int], Stream]] = {
    "independent": _independent,
    "AR 0.9": lambda rng, rows: _autoregressive(rng, rows, 0.9),
    "AR 0.99": lambda rng, rows: _autoregressive(rng, rows, 0.99),
    "random walks": _walks,
    "wandering cause": lambda rng, rows: _walks(rng, rows, 1),
    "runs of labels": _runs,
    "lasting luck": _lasting_luck,
    "repeated entities": _entities,
    "rare class": _rare_class,
    "heavy tails": _heavy_tails,
}
