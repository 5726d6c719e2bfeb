"""What the real engine holds."""

import math

from stream_fs import Dataset


def cells_of(dataset):
    """Each row's cells and label in the engine's own terms, but for missing cells and ignored columns."""
    table, types = dataset.state().table, dataset.types
    rows, held = table.rows, {}
    for key, row, label in zip(rows.ids.tolist(), rows.cells[:], rows.labels, strict=True):
        cells = zip([*table.names, "(label)"], [*row, label], strict=True)
        held[tuple(key)] = {
            name: float(cell) for name, cell in cells if types.get(name) != "ignore" and not math.isnan(cell)
        }
    return held


def dataset_after(events):
    dataset = Dataset()
    dataset.apply(events)
    return dataset
