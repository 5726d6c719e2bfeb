"""A pandas or Polars frame as one block. A long one's columns of numbers reach the engine without a copy."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import categorical_columns, has_long_numbers
from stream_fs.files.cleaning.columns import Cleaned, Cleaner, seconds
from stream_fs.files.options import TableOptions
from stream_fs.files.table import Roles, keys
from stream_fs.messages.blocks import Block

_COPIED_ROWS = 2_000


def frame_block(frame: Any, options: TableOptions, settings: Mapping[str, Any]) -> tuple[Block, Roles]:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns, categorical = frame.to_dict(), categorical_columns(frame.schema)
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        names = [str(name) for name in frame.columns.tolist()]
        whole = _as_floats(frame) if options.id is None else None
        parts = (series for _, series in frame.items()) if whole is None else whole.T
        columns = dict(zip(names, parts, strict=True))
        categorical = [name for name, series in columns.items() if hasattr(series.dtype, "categories")]
        if len(columns) != len(names):
            raise InputError(f"more than one column is named {max(names, key=names.count)!r}")
    else:
        raise InputError(f"a table must be a path, or a pandas or Polars frame, not {type(frame).__name__}")
    if not columns:
        raise InputError("the frame has no columns")
    roles = Roles(list(columns), categorical, options, settings)

    def reread() -> Iterator[pl.DataFrame]:
        for name, series in columns.items():
            if name != roles.only_id:
                yield _as_polars(name, series).to_frame()

    cleaner = Cleaner(options, roles.stays_as_typed, reread, lambda name, text: f"column {name!r}")
    ids: Any = range(len(frame))
    if roles.id is not None and None in (ids := keys(_as_polars(roles.id, columns[roles.id]))):
        raise InputError(f"row {ids.index(None) + 1:,} has no id")
    cleaned: dict[str, Any] = {
        name: cleaner.series(series) if isinstance(series, pl.Series) else _from_pandas(name, series, cleaner)
        for name, series in columns.items()
        if name != roles.only_id
    }
    labels = None if roles.label is None else cleaned.pop(roles.label)
    return Block(ids, cleaned, labels), roles


def _as_floats(frame: Any) -> np.ndarray | None:
    """A short frame of numbers is quicker to copy whole than to take apart into series."""
    if len(frame) > _COPIED_ROWS or not all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes.values
    ):
        return None
    cells = frame.to_numpy(np.float64)
    return None if has_long_numbers(cells) else cells


def _as_polars(name: str, series: Any) -> pl.Series:
    if isinstance(series, pl.Series):
        return series
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return pl.Series(name, series.to_numpy())
    return pl.Series(name, series.astype("string").to_numpy(object, na_value=None).tolist(), pl.String)


def _from_pandas(name: str, series: Any, cleaner: Cleaner) -> Cleaned:
    if isinstance(series, np.ndarray):
        return cleaner.numbers(name, series)
    dtype = series.dtype
    if dtype.kind in "biuf":
        numbers = (
            series.values if isinstance(dtype, np.dtype) else series.to_numpy(np.float64, na_value=np.nan)
        )
        if isinstance(dtype, np.dtype) or dtype.kind == "f" or not has_long_numbers(numbers):
            return cleaner.numbers(name, numbers)
    if dtype.kind in "mM" and hasattr(series.array, "asi8"):
        return seconds(series.array.asi8.view(f"{dtype.kind}8[{series.array.unit}]"))
    try:
        codes, values = series.array.factorize()
    except TypeError, NotImplementedError:  # lists and maps
        codes, values = series.map(str, na_action="ignore").array.factorize()
    return cleaner.coded(name, codes, values.tolist())
