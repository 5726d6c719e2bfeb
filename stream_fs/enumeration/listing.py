"""From a table to its reducts, by name."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from msgspec import Struct

from stream_fs.enumeration import DEFAULT_LIMIT
from stream_fs.enumeration.losses import Losses
from stream_fs.enumeration.search import every_reduct
from stream_fs.errors import InputError, SettingsError, UnsoundError
from stream_fs.evaluation.scaled import calibrated
from stream_fs.files.formats.layout import Note
from stream_fs.files.names import no_such_column
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table
from stream_fs.messages.settings import Settings
from stream_fs.methods import method_class
from stream_fs.methods.reduction import Reduction
from stream_fs.selection import from_keywords

METHODS = ("granularity", "entropy")
#: Costs are added up in whole millionths, so that 0.1 + 0.2 ties with 0.3.
_COST_STEPS = 10**6


class Reduct(Struct, frozen=True):
    #: In column order.
    features: tuple[str, ...]
    #: The sum of their costs. With no `costs`, their number.
    cost: float
    loss: float
    #: False if a smaller reduct lies within this one, as it may under a tolerance.
    minimal: bool


class Reducts:
    """Gives each reduct as it is found, once."""

    def __init__(self, found: Iterator[Reduct], limit: int | None) -> None:
        self._found, self._limit, self._is_searching = found, limit, False
        self.count = 0
        #: Whether every reduct has been given. None until the last.
        self.complete: bool | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Reduct:
        if self._is_searching:
            raise UnsoundError("the search for reducts was cut short, so it cannot go on; start it again")
        if self.complete is None:
            self._is_searching = True
            reduct = next(self._found, None)
            self._is_searching = False
            if reduct and self.count != self._limit:
                self.count += 1
                return reduct
            self.complete = reduct is None
        raise StopIteration


def reducts(
    table: Any, label: str | int | None = None, *, limit: int | None = DEFAULT_LIMIT, **options: Any
) -> Reducts:
    """Every reduct under `method`, smallest first, or cheapest first with `costs`.

    There can be exponentially many, so at most `limit` come, unless it is None. The rest is as for `select`.
    """
    with from_keywords(label, options) as (reading, settings, note):
        return find_reducts(table, reading, settings, limit, note)


def find_reducts(
    table: Any, options: TableOptions, settings: Mapping[str, Any], limit: int | None, note: Note
) -> Reducts:
    if settings.get("method") not in METHODS:
        raise SettingsError(
            f"listing reducts needs the method {' or '.join(METHODS)}; name one with --method"
        )
    if limit is not None and not (isinstance(limit, int | np.integer) and limit > 0):
        raise SettingsError(f"limit must be a whole number above 0, or None, not {limit!r}")
    settings = dict(settings)
    costs = Settings().changed({"costs": settings.pop("costs", None)}).costs or {}
    whole = read_table(table, options, settings, note)
    for name in sorted(costs.keys() - whole.block.columns.keys()):
        raise InputError(no_such_column(name, list(whole.block.columns), "a cost"))
    rows = calibrated(whole.block, whole.settings)
    for text in rows.notes:
        note(text)
    method = method_class(rows.settings.method)(rows.settings, rows)
    assert isinstance(method, Reduction)
    method.recalibrate()
    return Reducts(_named(method, costs), limit)


def _named(method: Reduction, costs: Mapping[str, float]) -> Iterator[Reduct]:
    table, losses = method.table, Losses(method)
    steps = np.round([costs.get(name, 1) * float(_COST_STEPS) for name in table.names])
    for found in every_reduct(losses, steps[losses.candidates]):
        columns = sorted(losses.columns(found.subset).tolist())
        names = tuple(table.names[column] for column in columns)
        yield Reduct(names, float(steps[columns].sum() / _COST_STEPS), found.loss, found.is_minimal)
