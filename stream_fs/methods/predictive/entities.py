"""Finds rows that are of one entity, such as a patient's visits, when no column is declared to say so.

A fingerprint is a set of columns that repeat together for no other reason: rows that are equal, or
next to each other, in one of them are so in another too, which it does not otherwise follow.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled import kernel
from stream_fs.methods.predictive.sample import STEPS, Sample
from stream_fs.table.scales import GRID

#: With fewer, they are categories: tomorrow's rows will be of the same ones.
FEWEST_ENTITIES = 20
#: Only a column that goes with the label can mislead, so the keys to try are this many of the strongest.
KEYS = 24
#: Pairs of rows that each key is tried on, and the fewest that settle anything.
PAIRS, FEWEST_PAIRS = 160, 48
#: Numbers match within these distances on the table's grid: as jitter allows, and as a smooth relation would.
TIGHT, LOOSE = GRID // 40, GRID // 7
#: A column follows the key if it matches loosely this much more often near it than anywhere.
RELATED = 0.15
#: How much more often an attribute must repeat with its key than without, as a share of the most possible.
REPEATS = 0.2
#: It must do so by this many standard deviations, as hundreds of pairs of columns are tried.
BY_CHANCE = 4
#: A key with no attribute but the label could be a real cause, unless the label all but never varies.
LABEL_REPEATS = 0.9
#: Entities mislead only if they explain this share of the label. Flights that recur daily explain less.
STICKS = 0.15
#: Rows of one entity are this many steps of the scale apart on average, at most. Unrelated ones are 33.
SPREAD = 5
#: In this many columns with fine scales, chance brings no two rows within `SPREAD`.
WIDE = 8


class Entities(NamedTuple):
    #: A number for each row's entity, from 0.
    numbers: np.ndarray
    fingerprint: np.ndarray


def find_entities(sample: Sample, relevance: np.ndarray, periods: np.ndarray | None) -> Entities | None:
    """Rows of nearby `periods` are alike anyway, so they prove nothing."""
    periods = 2 * np.arange(sample.rows) if periods is None else periods
    keys = np.argsort(-relevance, kind="stable")[:KEYS]
    for find in (_repeating_columns, _fine_columns):
        fingerprint = find(sample, keys, periods)
        levels = np.ascontiguousarray(sample.levels[fingerprint].T)
        for spread in (SPREAD, SPREAD // 2, 0) if len(fingerprint) else ():
            entities = _gather(levels, sample.numeric[fingerprint], spread)
            enough = FEWEST_ENTITIES * (2 if spread else 1) <= entities.max() + 1 < sample.rows
            if enough and _sticks(sample, entities) > STICKS:
                return Entities(entities, fingerprint)
    return None


def _sticks(sample: Sample, entities: np.ndarray) -> float:
    """The share of the variance that lies between entities, beyond chance: of classes, or their order."""
    sizes, classes = np.bincount(entities), sample.classes
    cells, counts = np.unique(entities * sample.labels + classes, return_counts=True)
    within = [
        sample.rows - (counts**2 / sizes[cells // sample.labels]).sum(),
        (classes**2).sum() - (np.bincount(entities, classes) ** 2 / sizes).sum(),
    ]
    overall = [1 - ((np.diff(sample.bounds) / sample.rows) ** 2).sum(), classes.var()]
    return float(1 - np.divide(within, overall).min() / (sample.rows - len(sizes)))


def _repeating_columns(sample: Sample, keys: np.ndarray, periods: np.ndarray) -> np.ndarray:
    # The sample is sorted by label, and ties must not follow that.
    shuffle = sample.hashes.argsort()
    cells = np.vstack([sample.grid[:, sample.columns[keys]].T, sample.classes.astype(np.int16)])
    cells, periods = cells.take(shuffle, axis=1), periods[shuffle]
    numeric = np.append(sample.numeric[keys], False)
    found = np.zeros(len(keys), bool)
    for key in range(len(keys)):
        order = np.argsort(cells[key], kind="stable")
        *repeats, label_repeats = _repeats(cells, numeric, key, order, periods)
        attributes = np.array(repeats) > REPEATS
        # Categories that go together, as a town and its country do, are a hierarchy.
        if (attributes & numeric[:-1]).any() or label_repeats > LABEL_REPEATS:
            found |= attributes
            found[key] = True
    return keys[found]


@kernel
def _repeats(
    cells: np.ndarray, numeric: np.ndarray, key: int, order: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """For each column, Cohen's kappa of matching in neighbours by the key, against rows further on."""
    width, rows = cells.shape
    repeats, values = np.zeros(width), 1
    for place in range(1, rows):
        values += cells[key, order[place]] != cells[key, order[place - 1]]
    if 2 * values < FEWEST_ENTITIES:
        return repeats
    # By distance in the key's order: how often each column matches, and how often it does loosely.
    matches, loose, pairs = np.zeros((3, width)), np.zeros((3, width)), 0
    for place in range(0, rows - 1, rows // PAIRS + 1):
        row, neighbour = order[place], order[place + 1]
        apart = not numeric[key] and cells[key, row] != cells[key, neighbour]
        if apart or cells[key, row] < 0 or abs(periods[row] - periods[neighbour]) <= 1:
            continue
        pairs += 1
        further, anywhere = (place + rows // FEWEST_ENTITIES) % rows, (place * 7 + rows // 3) % rows
        for distance, other in enumerate((neighbour, order[further], order[anywhere])):
            for column in range(width):
                gap = abs(cells[column, row] - cells[column, other])
                matches[distance, column] += gap <= numeric[column] * TIGHT
                loose[distance, column] += gap <= numeric[column] * LOOSE
    for column in range(width if pairs >= min(FEWEST_PAIRS, rows // 4) else 0):
        chance = max(matches[1, column], matches[2, column])
        unrelated = loose[1, column] - loose[2, column] < RELATED * pairs
        if column != key and unrelated and matches[0, column] - chance > BY_CHANCE * np.sqrt(chance + 1):
            repeats[column] = (matches[0, column] - chance) / (pairs - chance)
    return repeats


def _fine_columns(sample: Sample, keys: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """All columns with a fine scale, if a typical row has a near copy in them."""
    numeric = np.flatnonzero(sample.numeric)[: 4 * WIDE]
    columns = numeric[[np.bincount(cells).max() < sample.rows / 10 for cells in sample.levels[numeric]]]
    if len(columns) < WIDE or not _has_near_copies(sample.levels[columns], periods):
        return columns[:0]
    return columns


@kernel
def _has_near_copies(levels: np.ndarray, periods: np.ndarray) -> bool:
    width, rows = levels.shape
    distances, probes, copied = np.empty(rows, np.int16), 0, 0
    for probe in range(0, rows, rows // 32 + 1):
        for row in range(rows):
            distances[row] = 0
        for column in range(width):
            for row in range(rows):
                distances[row] += abs(levels[column, row] - levels[column, probe])
        near = 0
        for row in range(rows):
            near += (2 * distances[row] <= SPREAD * width) & (abs(periods[row] - periods[probe]) > 1)
        probes, copied = probes + 1, copied + (near > 0)
    return 4 * copied > probes


@kernel
def _gather(levels: np.ndarray, numeric: np.ndarray, spread: int) -> np.ndarray:
    """Each row joins the first entity whose first row is near it, or starts a new one."""
    rows, width = levels.shape
    entities, firsts, count = np.empty(rows, np.int64), np.empty(rows, np.int64), 0
    for row in range(rows):
        firsts[count] = row
        for entity in range(count + 1):
            distance = 0
            for column in range(width):
                gap = abs(levels[row, column] - levels[firsts[entity], column])
                distance += gap if numeric[column] else (gap > 0) * STEPS * width
                if distance > spread * width:
                    break
            if distance <= spread * width:
                entities[row], count = entity, max(count, entity + 1)
                break
    return entities
