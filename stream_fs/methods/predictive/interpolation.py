"""Finds rows that were made up between two others of their label, as SMOTE makes them.

They vary less than real rows in every column, so that even noise would tell their label.
"""

from typing import TYPE_CHECKING

import numpy as np

from stream_fs.compiled import inner, kernel

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: In fewer columns, three rows lie on a line by chance. More than the second number add nothing.
COLUMNS = (4, 8)
#: Rows of each label that are looked at first. Only if one is made up are all the rest.
PROBES = 10
#: One of this many nearest rows is taken to lie on the same line. Probes try only the nearest.
NEIGHBOURS = 8
#: How far from the line a row may lie, as a share of its length: files round their numbers.
SLACK = 2e-3
#: The rows of one label that are searched for a line's ends, and the labels that are searched.
MOST_ROWS, MOST_LABELS = 30_000, 12


def interpolated(table: Table, drawn: np.ndarray, slots: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each of the rows `drawn`, whether it lies between two of `slots`."""
    found, labels = np.zeros(len(drawn), bool), table.label_codes[drawn]
    numeric = columns[table.numeric[columns]][: 8 * COLUMNS[1]]
    some = np.sort(table.cells(drawn[:: len(drawn) // 64 + 1], numeric), axis=0)
    distinct = (some[1:] > some[:-1]).mean(axis=0) if len(some) > 1 else np.zeros(len(numeric))
    fine = numeric[np.argsort(-distinct, kind="stable")[: min(COLUMNS[1], (distinct > 0.3).sum())]]
    if len(fine) < COLUMNS[0] or table.numeric_labels:
        return found
    all_labels = table.label_codes[slots]
    for label in np.argsort(-np.bincount(labels), kind="stable")[:MOST_LABELS]:
        own, members = np.flatnonzero(labels == label), slots[all_labels == label]
        if len(members) > MOST_ROWS:
            members = members[table.row_hashes[members].argsort()[:MOST_ROWS]]
        if len(own) >= PROBES:
            others = np.ascontiguousarray(table.cells(members, fine).T)
            if _between_others(table.cells(drawn[own[:PROBES]], fine), others, 1).any():
                found[own] = _between_others(table.cells(drawn[own], fine), others, NEIGHBOURS)
    return found


@kernel
def _between_others(rows: np.ndarray, others: np.ndarray, neighbours: int) -> np.ndarray:
    """`rows` go by row and column, and `others` by column and row."""
    width, count = others.shape
    found = np.zeros(len(rows), np.bool_)
    scales, distances = np.zeros(width), np.empty(count)
    for column in range(width):
        for row in range(1, PROBES):
            gap = abs(rows[row, column] - rows[row - 1, column])
            scales[column] += gap if gap < np.inf else 0.0
        scales[column] = 1 / scales[column] if scales[column] else 0.0
    for row in range(len(rows)):
        for other in range(count):
            distances[other] = 0
        for column in range(width):
            for other in range(count):
                distances[other] += abs(others[column, other] - rows[row, column]) * scales[column]
        passed = 0.0
        for _ in range(neighbours):
            nearest, least = 0, np.inf
            for other in range(count):
                if passed < distances[other] < least:
                    nearest, least = other, distances[other]
            passed = least
            if least < np.inf and _has_far_end(rows[row], others, nearest, scales, distances):
                found[row] = True
                break
    return found


@inner
def _has_far_end(
    row: np.ndarray, others: np.ndarray, near: int, scales: np.ndarray, distances: np.ndarray
) -> bool:
    """Whether the line from `near` through the row goes on to a few others. If to many, all are in line."""
    moved = ends = 0
    for column in range(len(row)):
        moved += others[column, near] != row[column]
    for far in range(len(distances) if moved >= COLUMNS[0] else 0):
        # Each end's offset from the row, scaled by the other's distance: on a line they cancel.
        allowed, column = SLACK * distances[near] * distances[far] / len(row), 0
        while column < len(row):
            offsets = (others[column, near] - row[column]) * distances[far] + (
                others[column, far] - row[column]
            ) * distances[near]
            if not abs(offsets) * scales[column] < allowed:
                break
            column += 1
        ends += column == len(row)
    return 0 < ends <= len(distances) // 10 + 1
