"""Small tables, and how a dataset is held against the naive versions."""

import random

import numpy as np
import pytest

from stream_fs import Dataset, EventError
from stream_fs.counting.neighbours import counter
from stream_fs.counting.neighbours.listed import pairs as pair_lists
from stream_fs.methods.published import Published
from tests.methods.naive import Pairs
from tests.streams import COLUMNS, NaiveTable, random_values

# Settings to try. A method that is missing here, or in `naive`, fails the conformance suite.
PUBLISHED = {
    "granularity": [{"radius": 0.3, "tolerance": 0}, {"radius": 0.2, "tolerance": 0.05}],
    "entropy": [{"radius": 0.2, "tolerance": 0}, {"radius": 0.3, "tolerance": 0.1}],
    "partition-distance": [{"hesitancy": 2, "tolerance": 0.05}, {"hesitancy": 0, "tolerance": 0}],
    "cross-similarity": [
        {"radius": 0.5, "cut": 0, "tolerance": 0.02},
        {"radius": 0.7, "cut": 0.4, "tolerance": 0},
    ],
    "multiset": [
        {"radius": 0.25, "agreement": 0.6, "min_gain": 0.1},
        {"radius": 0.5, "agreement": 0.8, "min_gain": 0.3},
    ],
}
FALLING = [method for method in PUBLISHED if method != "multiset"]
ROUNDING = 2e-5


def adds(seed, count, labels="xyz"):
    rng = random.Random(seed)
    return [
        {"op": "add", "id": row, "values": random_values(rng, COLUMNS, 20), "label": rng.choice(labels)}
        for row in range(count)
    ]


def churn(rows, features, missing):
    """Adds, among them copies and rows with no label, and changes and deletes of rows only just added."""
    rng = np.random.default_rng(0)
    cells = rng.random((rows, features))
    labels = np.where(rng.random(rows) < 0.1, np.nan, (cells[:, 0] * 2 + rng.random(rows)).astype(int))
    cells[rng.random(cells.shape) < missing] = np.nan
    events = []
    for row, (draw, back) in enumerate(zip(rng.random(rows), rng.integers(0, 300, rows), strict=True)):
        recent = max(0, row - int(back))
        source = recent if draw < 0.1 else row
        values = {f"f{place}": cell for place, cell in enumerate(cells[source].tolist())}
        events.append({"op": "add", "id": row, "values": values, "label": labels[source].item()})
        if draw > 0.9:
            events.append({"op": "delete", "id": recent})
        elif draw > 0.8:
            events.append({"op": "modify", "id": recent, "values": {"f1": draw.item()}})
    return events


def selected(events, **settings):
    dataset = Dataset(columns=COLUMNS, **settings)
    dataset.apply([{"op": "batch", "events": events}])
    return dataset, Pairs((event["values"], event["label"]) for event in events), list(dataset.types)


def check_reduct(dataset, pairs, settings):
    reduct, keep = dataset.reduct, dataset.settings.keep or ()
    everything = [name for name in dataset.types if name in COLUMNS]
    if settings["method"] != "multiset":
        assert pairs.loss(reduct, everything, **settings) <= settings["tolerance"] + ROUNDING
        for name in set(reduct) - set(keep):
            without = pairs.loss([other for other in reduct if other != name], everything, **settings)
            assert without > max(settings["tolerance"] / 2 - ROUNDING, 1e-12)
        return
    gains = [
        pairs.most_agreed(reduct, **settings) - pairs.most_agreed(set(reduct) - {name}, **settings)
        for name in reduct
    ]
    gained_little = any(gain / (pairs.n * len(reduct)) <= settings["min_gain"] for gain in gains if pairs.n)
    assert gained_little or pairs.agreeing_conflicts(reduct, **settings) == pairs.agreeing_conflicts(
        everything, **settings
    )


def follow_naively(method, variant, log, window, monkeypatch, every=1, **more):
    if method == "predictive":
        pytest.skip("compared with its naive version in tests/predictive/test_measure.py")
    settings = {"method": method, **PUBLISHED[method][variant]}
    table = NaiveTable(window, time=more.get("time"))
    dataset = Dataset(columns=COLUMNS, window=f"{window}s" if table.time else window, **settings, **more)
    recalibrate = Published.recalibrate

    def remember_rows(held):
        settings["calibration"] = Pairs(table.rows.values())
        recalibrate(held)

    monkeypatch.setattr(Published, "recalibrate", remember_rows)
    for position, event in enumerate(log):
        if not table.apply(event):
            with pytest.raises(EventError, match="no row with this id"):
                dataset.apply([event])
            continue
        updates = dataset.apply([event])
        if position % every == 0:
            pairs = Pairs(table.rows.values())
            assert (dataset.rows, dataset.labelled) == (len(table.rows), pairs.n)
            assert all(update.skipped == table.skipped for update in updates)
            expected = pytest.approx(pairs.measure(dataset.reduct, **settings), rel=ROUNDING, abs=ROUNDING)
            assert dataset.measure(dataset.reduct) == expected
            held = dataset._reviewer.method
            # This one comes from the totals that were kept incrementally.
            assert held.describe(held.counter.tracked()[0] @ [2.0**24, 1], len(dataset.reduct)) == expected
            check_reduct(dataset, pairs, settings)


def count_calls(monkeypatch, owner, name, counts):
    method = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: counts.update([name]) or method(*args))


def pass_by_pass(monkeypatch):
    """Every step is a whole pass, shared among three threads."""
    monkeypatch.setattr(pair_lists, "MOST_ENTRIES", 1)
    monkeypatch.setattr(counter, "usable_cores", lambda: 3)
    monkeypatch.setattr(counter, "_TILES_PER_THREAD", 1)
