"""Chooses how to split a table, and says why."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from stream_fs.errors import InputError
from stream_fs.evaluation.folds import Fold, group_folds, period_starts, time_folds
from stream_fs.evaluation.scaled import ScaledTable
from stream_fs.evaluation.ties import Tie, ties_of
from stream_fs.text import counted


class Split(Struct, frozen=True, kw_only=True):
    #: "random", "time", "group" or "time and group".
    by: str
    why: str
    #: How many groups have a label, if the split is by group.
    groups: int | None
    #: How many rows went wherever an earlier copy of them did.
    copies: int
    #: Each fold's labelled rows.
    train_rows: list[int]
    test_rows: list[int]


def split(
    table: ScaledTable, asked: str, count: int, seed: int, note: Callable[[str], None]
) -> tuple[Split, list[Fold]]:
    """Up to `count` folds. `asked` is "auto", "random", "time" or "group"."""
    classes, ties = table.classes, ties_of(table)
    labelled, originals, distinct = classes >= 0, ties.originals, ties.distinct
    called_for = {}
    for kind, tie in (("time", ties.time), ("group", ties.group)):
        if tie and len(np.unique(tie.values[distinct])) > 1:
            called_for[kind] = tie
        elif tie:
            problem = f"all labelled rows have the same {kind}, so they cannot be split by it"
            if asked == kind:
                raise InputError(problem)
            note(problem)

    used = called_for if asked == "auto" else _as_asked(asked, called_for, len(classes))
    groups = used["group"].values[originals] if "group" in used else None
    if "time" in used:
        times = used["time"].values[originals]
        folds = time_folds(classes, times, period_starts(times[distinct], count), groups, seed)
    else:
        folds = group_folds(classes, originals if groups is None else groups, count, seed)

    by = " and ".join(used) or "random"
    if not folds:
        raise InputError(f"too few different rows are labelled for a {by} split; choose another with --split")
    if len(folds) < count:
        note(f"a {by} split of these rows gives only {counted(len(folds), 'fold')}, not {count:,}")
    report = Split(
        by=by,
        why=_why(asked, used, called_for),
        groups=None if groups is None else len(np.unique(groups[labelled])),
        copies=int(labelled.sum() - distinct.sum()),
        train_rows=[int(labelled[fold.train].sum()) for fold in folds],
        test_rows=[len(fold.test) for fold in folds],
    )
    return report, folds


def _as_asked(asked: str, called_for: dict[str, Tie], rows: int) -> dict[str, Tie]:
    if asked in called_for:
        return {asked: called_for[asked]}
    if asked == "group":
        raise InputError("--split group found no groups in the table; name their column with --group")
    return {"time": Tie(np.arange(rows), "the order of the rows stands for time")} if asked == "time" else {}


def _why(asked: str, used: dict[str, Tie], called_for: dict[str, Tie]) -> str:
    reasons = [] if asked == "auto" else [f"--split {asked} asks for it"]
    reasons += [tie.why for tie in used.values()]
    passed_over = [tie.why for kind, tie in called_for.items() if kind not in used]
    why = ", and ".join(reasons) or "the rows show no order in time and no groups"
    return f"{why}, though {' and '.join(passed_over)}" if passed_over else why
