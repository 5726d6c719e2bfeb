"""Each released format of snapshots as the next one. A migration takes and gives plain maps and arrays.

They name no constant of today's code that a later format could change.
"""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cache
from typing import Any

import numpy as np

from stream_fs.messages.cells import NO_VALUE
from stream_fs.table.cells import categorical_cell, hashed, inferred_cell

_Map = dict[str, Any]


def _from_1(contents: _Map) -> _Map:
    """Format 1 was the arrays as they lay in memory."""
    return {
        "rules": contents["rules"],
        "datasets": list(map(_dataset_from_1, contents["datasets"])),
    } | contents["about"]


def _dataset_from_1(old: _Map) -> _Map:
    table, reduct = old.pop("table"), old.pop("reduct")
    counters, arrays = table["counters"], table["rows"]
    held = (arrays["label_codes"] != -2).nonzero()[0]
    held = held[arrays["stamps"][held].argsort()]
    names = {"ids": "keys", "cells": "cells", "labels": "labels", "arrivals": "stamps"}
    rows = {name: arrays.pop(old_name)[held] for name, old_name in names.items()}
    rows |= {"since": np.full(len(held), -np.inf), "parked": np.zeros(len(held), np.uint8)}
    declared = [old["settings"]["columns"].get(name, {}).get("type") for name in table["names"]]
    columns = [*zip(rows["cells"].T, declared, strict=True), (rows["labels"], None)]
    is_reread = sum(_reread(cells, kind == "categorical") for cells, kind in columns) > 0
    return old | {
        "table": {
            "names": table["names"],
            "rows": rows,
            "clock": {"now": np.nan, "told": 0, "support": 0, "ahead": []},
            "last_left": -np.inf,
            "late": 0,
            "arrived": counters["stamp"],
            "calibration": None if is_reread else _calibration_from_1(table),
            **{name: counters[name] for name in ("sequence", "skipped", "changed")},
        },
        "version": reduct["version"],
        "features": reduct["features"],
        "method": None if is_reread else reduct["method"],
    }


def _calibration_from_1(table: _Map) -> _Map:
    scales, classes, counters = table["scales"], table["classes"], table["counters"]
    kinds = "ranked", "linear", "categorical", "constant", "empty", "identifier", "too many", "ignored"
    fields = {name: values.tolist() for name, values in scales["columns"].items()}
    columns = [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]
    used = np.zeros(len(scales["knots"]), np.bool_)
    for column in columns:
        start, size, room, kind = (
            column.pop("start"),
            column.pop("size"),
            column.pop("room"),
            kinds[column["kind"]],
        )
        used[start : start + size] = True
        column |= {"kind": kind, "numeric": bool(column["numeric"]), "knots": size}
        column["most_categories"] = room if kind == "categorical" else 0
    return {
        "columns": columns,
        "knots": scales["knots"][used],
        "levels": scales["levels"][used],
        "numeric_labels": classes["numeric"],
        "class_labels": classes["labels"],
        "class_codes": classes["codes"],
        "void_labels": np.zeros(0),
        "pending": [
            name for bit, name in enumerate(("all", "columns", "classes")) if counters["pending"] >> bit & 1
        ],
        **{name: counters[name] for name in ("label_patience", "calibrate_at", "review_at")},
    }


def _reread(cells: np.ndarray, is_categorical: bool) -> bool:
    """Gives text that was stored as a category the meaning that it has now. Tells whether there was any."""
    rows = (cells < -1e307).nonzero()[0]
    if not len(rows):
        return False
    hashes, texts = _spellings()
    distinct, which = np.unique(cells[rows], return_inverse=True)
    places = np.minimum(hashes.searchsorted(distinct), len(hashes) - 1)
    meanings, read = distinct.copy(), categorical_cell if is_categorical else inferred_cell
    for known in (hashes[places] == distinct).nonzero()[0]:
        meanings[known] = read(texts[places[known]])
    cells[rows] = meanings[which]
    return bool((meanings != distinct).any())


@cache
def _spellings() -> tuple[np.ndarray, list[str]]:
    """Text is stored as a hash, so only spellings that can be listed can be recognised. Sorted by hash."""
    words = [case(word) for word in ("true", "false") for case in (str.lower, str.upper, str.title)]
    days = [str(date(1900, 1, 1) + timedelta(day)) for day in range(200 * 366)]
    shares = {f"{count / 100:{style}}%" for count in range(10_001) for style in ("g", ".1f", ".2f")}
    spans = [f"{count} days" for count in range(10_000)]
    by_hash = sorted((hashed(text), text) for text in (*words, *NO_VALUE, *days, *spans, *shares))
    return np.array([cell for cell, _ in by_hash]), [text for _, text in by_hash]


MIGRATIONS: dict[int, Callable[[_Map], _Map]] = {1: _from_1}
