"""The cells of columns that few rows name, which cost by their number and not by rows times columns."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import NamedTuple

import numpy as np


class Entries(NamedTuple):
    """Single cells, each with its row and the place of its column in `names`."""

    names: list[str]
    rows: np.ndarray
    columns: np.ndarray
    cells: np.ndarray

    @classmethod
    def none(cls) -> Entries:
        return cls([], np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))

    def counts(self) -> np.ndarray:
        return np.bincount(self.columns, minlength=len(self.names))

    def of(self, chosen: np.ndarray) -> Entries:
        """Of the columns that are true in `chosen`."""
        taken, places = chosen[self.columns], chosen.cumsum(dtype=np.int32) - 1
        names = list(compress(self.names, chosen.tolist()))
        return Entries(names, self.rows[taken], places[self.columns[taken]], self.cells[taken])

    def by_column(self) -> Iterator[tuple[str, np.ndarray]]:
        cells = self.cells[self.columns.argsort()]
        return zip(self.names, np.split(cells, self.counts().cumsum()), strict=False)

    def among(self, names: set[str]) -> np.ndarray:
        return np.fromiter(map(names.__contains__, self.names), np.bool_, len(self.names))

    def followed_by(self, others: Entries) -> Entries:
        """Which must be of other columns."""
        return Entries(
            self.names + others.names,
            np.concatenate((self.rows, others.rows)),
            np.concatenate((self.columns, others.columns + len(self.names))),
            np.concatenate((self.cells, others.cells)),
        )


class SparseCells:
    """A log of written cells. It knows a row by its birth, so nothing need be done when a row leaves."""

    def __init__(self, entries: Entries) -> None:
        """The rows of the entries are births."""
        self._held = entries
        self._written: list[tuple[int, list[str], list[float]]] = []
        #: Counts cells whose rows have left too.
        self.size = len(entries.cells)

    def write(self, birth: int, names: list[str], cells: list[float]) -> None:
        self._written.append((birth, names, cells))
        self.size += len(cells)

    def current(self, births: np.ndarray) -> Entries:
        """Those of the rows with these births, which are known by their place among them.

        Columns come in the order of their oldest cell, so what has left has no say in it.
        """
        if not self.size or not len(births):
            return Entries.none()
        log, by_birth = self._log(), births.argsort()
        rows = by_birth[np.minimum(births[by_birth].searchsorted(log.rows), len(births) - 1)]
        newest_first = (births[rows] == log.rows).nonzero()[0][::-1]
        places = rows[newest_first] * len(log.names) + log.columns[newest_first]
        taken = np.sort(newest_first[np.unique(places, return_index=True)[1]])
        oldest = np.full(len(log.names), self.size)
        np.minimum.at(oldest, log.columns[taken], taken)
        order = oldest.argsort()
        names = [log.names[column] for column in order[: np.count_nonzero(oldest < self.size)].tolist()]
        return Entries(
            names, rows[taken], order.argsort().astype(np.int32)[log.columns[taken]], log.cells[taken]
        )

    def _log(self) -> Entries:
        held = self._held
        if not self._written:
            return held
        births, named, cells = zip(*self._written, strict=True)
        names = list(dict.fromkeys(chain(held.names, *named)))
        place_of = dict(zip(names, range(len(names)), strict=True)).__getitem__
        return Entries(
            names,
            np.concatenate((held.rows, np.repeat(births, list(map(len, named))))),
            np.concatenate((held.columns, np.fromiter(map(place_of, chain(*named)), np.int32))),
            np.concatenate((held.cells, np.fromiter(chain(*cells), np.float64))),
        )
