"""Turns the leaks that the method finds into alerts."""

import numpy as np

from stream_fs.alerts.board import Board
from stream_fs.alerts.rows import USUAL_HORIZON, arrivals, cells_of, thinned
from stream_fs.alerts.rule import Rule
from stream_fs.alerts.summaries import are_missing
from stream_fs.alerts.wording import missed
from stream_fs.table.table import Table
from stream_fs.text import quoted

#: In fewer labelled rows, a merely good feature often looks perfect.
FEWEST_ROWS = 250
#: So does any feature, if fewer rows than this have another label than the commonest.
FEWEST_OTHERS = 12
#: The method is asked again after so many windows. A new leak nearly always brings an update before that.
WHILE_RAISED, OTHERWISE = 0.5, 5


def can_tell(table: Table, leaks: tuple[str, ...]) -> bool:
    """Whether the table has rows enough to believe what the method finds."""
    if table.labelled < FEWEST_ROWS or not leaks:
        return table.labelled >= FEWEST_ROWS
    counts = np.bincount(table.label_codes[_evidence(table)])
    return bool(counts.sum() - counts.max() >= FEWEST_OTHERS)


def announce(table: Table, leaks: tuple[str, ...], board: Board) -> None:
    standing = [alert.features[0] for alert in board.find("leak")]
    for name in standing:
        if name not in leaks:
            board.clear("leak", (name,), f"{quoted(name)} no longer gives the label away")
    for name in leaks:
        if name not in standing:
            board.post(
                "leak",
                (name,),
                f"{quoted(name)} gives the label away, or one class of it{_figures(table, name)}",
            )


def _evidence(table: Table) -> np.ndarray:
    slots = arrivals(table, labelled=True)
    return slots[len(slots) // 2 :] if table.is_sliding else slots


def _figures(table: Table, name: str) -> str:
    """A rule learns from every other one of the newest rows, and is tried on those between."""
    evidence = _evidence(table)
    slots = thinned(evidence, USUAL_HORIZON)
    cells, labels = cells_of(table, slots, (name,)), table.labels(slots)
    if labels[::2].min() == labels[::2].max():
        return ""
    rule = Rule.fitted((name,), cells[::2], labels[::2], table.numeric_labels)
    miss, rows = rule.score(cells[1::2], labels[1::2]).miss, len(labels)
    if table.numeric_labels:
        labels = labels[~are_missing(labels, numeric=True)]
        blind = np.abs(labels - np.median(labels)).mean() if len(labels) else 0.0
    else:
        blind = 1 - np.unique(labels, return_counts=True)[1].max() / rows
    return (
        f": alone, it is {missed(miss, blind, len(evidence), numeric=table.numeric_labels)} for a blind guess"
    )
