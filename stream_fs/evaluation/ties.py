"""What ties a table's rows together: time, groups and copies.

The default method finds these in a sample. Here its findings are carried over to every row.
"""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from stream_fs.evaluation.scaled import ScaledTable
from stream_fs.methods.predictive.dependence import Dependence, declared_groups, dependence_of
from stream_fs.methods.predictive.ordering import are_timestamps
from stream_fs.methods.predictive.sample import SAMPLE_ROWS, Sample, draw
from stream_fs.table.scales import GRID
from stream_fs.text import listed


class Tie(NamedTuple):
    #: For each row, its time or the number of its group.
    values: np.ndarray
    why: str


class Ties(NamedTuple):
    time: Tie | None
    group: Tie | None
    #: For each row, the first of its copies, or itself.
    originals: np.ndarray
    #: For each row, whether it is labelled and no copy.
    distinct: np.ndarray


def ties_of(table: ScaledTable) -> Ties:
    source, settings = table.source, table.source.settings
    originals = _originals(table)
    time = group = None
    if settings.time:
        time = Tie(source.times(table.slots), f"column {settings.time!r} is the time")
    if (groups := declared_groups(source, table.slots)) is not None:
        group = Tie(groups, f"column {settings.group!r} is the group")
    distinct = (table.classes >= 0) & (originals == np.arange(len(originals)))
    if table.names and np.ptp(table.classes[distinct]):
        # In far more rows the method's tests are slow, and see entities by chance.
        sample = draw(source, table.slots[distinct], SAMPLE_ROWS[1], table.columns)
        dependence = dependence_of(source, sample)
        time = time or _found_time(table, sample, dependence)
        group = group or _found_group(table, sample, dependence)
    return Ties(time, group, originals, distinct)


def _found_time(table: ScaledTable, sample: Sample, dependence: Dependence) -> Tie | None:
    if dependence.places is None:
        return None
    # Timestamps say which rows are the earlier ones, in a file that is shuffled or has the newest first.
    clocks = table.columns[list(dependence.clocks)]
    for column in clocks[are_timestamps(table.source.cells(sample.slots, clocks))]:
        times = np.nan_to_num(table.source.cells(table.slots, [column])[:, 0])
        return Tie(times, f"column {table.source.names[column]!r} looks like the time")
    return Tie(np.arange(len(table.slots)), "neighbouring rows are alike, as in a stream")


def _found_group(table: ScaledTable, sample: Sample, dependence: Dependence) -> Tie | None:
    """Each row joins the entity of the sample's row with the nearest fingerprint, or the nearest place."""
    if dependence.entities is None:
        return None
    features = sorted(dependence.fingerprint)
    if not features:
        stamps = table.source.stamps
        index = NearestNeighbors(n_neighbors=1).fit(stamps[sample.slots, None])
        nearest = index.kneighbors(stamps[table.slots, None], return_distance=False)[:, 0]
        return Tie(dependence.entities[nearest], "the rows are sorted by label, and neighbours are alike")
    # Another category is as far off as the whole of a scale.
    stretch = np.where(table.numeric[features], 1.0, GRID)
    index = NearestNeighbors(n_neighbors=1).fit(sample.grid[:, table.columns[features]] * stretch)
    prints, print_of = np.unique(table.grid[:, features], axis=0, return_inverse=True)
    nearest = index.kneighbors(prints * stretch, return_distance=False)[:, 0]
    names = listed([table.names[feature] for feature in features], 4)
    why = f"rows repeat in {names}, as those of one entity do"
    return Tie(dependence.entities[nearest][print_of.ravel()], why)


def _originals(table: ScaledTable) -> np.ndarray:
    """A copy has another row's features, time and group.

    The label is no part of it: a test row must not be left to learn from only those twins that disagree.
    """
    source, originals = table.source, np.arange(len(table.slots))
    rows = np.flatnonzero(table.classes >= 0)
    if not table.names:
        return originals
    slots, tying = table.slots[rows], (source.settings.time, source.settings.group)
    roles = [column for column, name in enumerate(source.names) if name in tying]
    cells = np.hstack([_bytes(table.grid[rows]), _bytes(source.cells(slots, roles))])
    keys = cells.view(f"V{cells.shape[1]}").ravel()
    _, firsts, key_of = np.unique(keys, return_index=True, return_inverse=True)
    # Where the features allow few different rows, new data repeats them too, and the method keeps them all.
    if len(firsts) < len(rows) and draw(source, slots, len(slots), table.columns).rows < len(rows):
        originals[rows] = rows[firsts[key_of]]
    return originals


def _bytes(cells: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(cells).view(np.uint8)
