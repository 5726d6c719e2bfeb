"""Alerts follow from the events alone, change nothing else, and keep no cell."""

import pickle
import struct
from functools import cache

import numpy as np
import pandas as pd
import pytest
import zstandard

from benchmarks.alerts.planted import Stream, stream
from stream_fs import Dataset, select
from stream_fs.alerts import watch
from stream_fs.alerts.watch import Watch
from stream_fs.engine.processor import Processor
from stream_fs.engine.snapshot import MAGIC
from stream_fs.table.cells import hashed
from stream_fs.table.table import Table
from tests.alerts.streams import adds, faulty, fed, sound, story
from tests.kafka.streams import log_of

SETTINGS = {"predictive": {"window": 800}, "entropy": {"window": 800, "method": "entropy", "keep": ["x0"]}}


@cache
def eventful():
    """An inverted rule, an outage, a change of unit and a decay, among deletes and edits."""
    cells, labels = sound(7_000, noise=0.02)
    labels[1_200:1_500] ^= 1
    cells[0, 2_600:2_900] = np.nan
    cells[1, 4_200:4_500] *= 100
    labels[6_400::3] ^= 1
    events = []
    for row, event in enumerate(adds(stream(cells, labels))):
        events.append(event)
        if row % 20 == 19:
            events += [
                {"op": "delete", "id": row - 7},
                {"op": "upsert", "id": row - 9, "values": {"x3": 0.5}},
            ]
    return events


@cache
def uninterrupted(method):
    dataset = Dataset(**SETTINGS[method])
    return dataset.apply(eventful()), dataset.alerts()


def test_the_log_of_these_tests_has_each_kind_of_trouble():
    kinds = {alert.kind for alert in uninterrupted("predictive")[1]}
    assert kinds == {"relation-changed", "column-missing", "column-shifted", "skill-fell"}
    assert uninterrupted("entropy")[1]


@pytest.mark.parametrize("method", SETTINGS)
def test_splitting_saving_and_asking_for_the_status_change_nothing(method):
    dataset, events, updates = Dataset(**SETTINGS[method]), eventful(), []
    # Some cuts fall just before an alert, while its cause is only suspected.
    cuts = {alert.sequence - 3 for alert in uninterrupted(method)[1]}
    cuts = sorted({*cuts, *np.random.default_rng(0).integers(1, len(events), 40).tolist()})
    for start, stop in zip([0, *cuts], [*cuts, len(events)], strict=True):
        updates += dataset.apply(events[start:stop])
        dataset.status()
        dataset = pickle.loads(pickle.dumps(dataset))
    assert (updates, dataset.alerts()) == uninterrupted(method)


def test_a_block_gives_the_alerts_that_single_events_give():
    outage, dataset = faulty("nulled feature", lasts=300, then=400), Dataset(window=2_000)
    for event in adds(outage):
        dataset.add(event["id"], event["values"], event["label"])
    assert dataset.alerts() == outage.alerts() != []


@pytest.mark.parametrize("method", SETTINGS)
def test_alerts_change_no_reduct(method, monkeypatch):
    def choices(updates):
        return [(update.sequence, update.features, update.measure, update.skill) for update in updates]

    watched = choices(uninterrupted(method)[0])
    monkeypatch.setattr(Watch, "look", lambda *_: None)
    assert choices(Dataset(**SETTINGS[method]).apply(eventful())) == watched


@pytest.mark.parametrize(
    ("event", "stays"),
    [
        ({"op": "clear"}, False),
        ({"op": "drop"}, False),
        ({"op": "configure", "settings": {"ignore": ["x0"]}}, False),
        ({"op": "configure", "settings": {"ignore": ["x5"], "window": 1_500}}, True),
        ({"op": "report"}, True),
    ],
    ids=str,
)
@pytest.mark.parametrize("fault", ["nulled feature", "inverted rule"])
def test_an_alert_is_cleared_when_it_no_longer_applies(fault, event, stays):
    processor = Processor()
    processor.datasets["default"] = dataset = pickle.loads(troubled(fault))
    [raised] = dataset.alerts()
    alerts = processor.process(log_of("default", [event])).alerts
    assert story(alerts) == ([] if stays else [(raised.kind, "cleared", *raised.features)])
    assert dataset.raised == (raised,) * stays


@cache
def troubled(fault):
    return pickle.dumps(fed(faulty(fault, lasts=100)))


def test_another_method_keeps_only_the_alerts_that_it_has():
    for fault, stays in (("nulled feature", True), ("inverted rule", False)):
        dataset = pickle.loads(troubled(fault))
        dataset.configure(method="entropy")
        assert bool(dataset.raised) == stays


def test_a_state_from_another_release_clears_its_alerts(monkeypatch):
    stored = troubled("nulled feature")
    monkeypatch.setattr(watch, "STATE_VERSION", watch.STATE_VERSION + 1)
    dataset = pickle.loads(stored)
    dataset.delete(0)
    assert story(dataset.alerts())[1:] == [("column-missing", "cleared", "x0")] and not dataset.raised


def test_no_cell_of_a_deleted_row_stays(tmp_path):
    cells, labels = sound(3_000)
    towns = np.where(cells[1] > 0.5, "Oslo", "Rome").tolist()
    dataset = fed(Stream({"x0": cells[0], "town": towns}, labels), window=None)
    assert dataset.reduct == ("x0", "town")
    dataset.apply({"op": "delete", "id": row} for row in range(2_990))
    dataset.apply({"op": "modify", "id": row, "values": {"town": "Lima"}} for row in range(2_990, 3_000))
    dataset.configure()
    dataset.save(tmp_path / "state")
    frame = (tmp_path / "state").read_bytes()[len(MAGIC) + 4 :]
    stored = zstandard.ZstdDecompressor().decompressobj().decompress(frame)

    def found(cells):
        return [cell for cell in cells if any(struct.pack(order + "d", cell) in stored for order in "<>")]

    assert found([*cells[0], hashed("Oslo"), hashed("Rome")]) == cells[0, 2_990:].tolist()


def test_the_cells_read_for_each_event_do_not_grow_with_the_window(monkeypatch):
    read, cells_of = [], Table.cells
    monkeypatch.setattr(Table, "cells", lambda *given: read.append(len(given[1])) or cells_of(*given))

    def rows_read(window):
        rows, dataset = stream(*sound(2 * window)), Dataset(window=window)
        dataset.load_blocks([rows.block(0, window)])
        read.clear()
        dataset.add_block(rows.block(window))
        return sum(read) / window

    assert 1 < rows_read(20_000) <= rows_read(2_000)


def test_selecting_from_a_table_never_looks(monkeypatch):
    cells, labels = sound(1_000)
    monkeypatch.delattr(Watch, "look")
    assert select(pd.DataFrame(stream(cells, labels).columns | {"y": labels}), "y").features == ("x0", "x1")
