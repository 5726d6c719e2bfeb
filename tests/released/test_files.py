"""What a release stored in files opens whole, and its logs still give the published methods' updates."""

import gzip
import io
import json
from itertools import takewhile
from pathlib import Path
from shutil import copytree

import pytest
from msgspec.structs import replace

from stream_fs import Dataset
from stream_fs.engine.processor import Processor
from stream_fs.messages.codec import decode_update, encode
from tests.cli.commands import call
from tests.kafka.streams import by_dataset, uninterrupted
from tests.released import logs
from tests.released.store import TABLE_FLAGS
from tests.streams import COLUMNS

RELEASE = Path(__file__).with_name("a01e578")
PUBLISHED = [method for method in logs.METHODS if method != "predictive"]
REPORT = {"op": "report"}


def released_updates(name):
    return list(map(decode_update, gzip.decompress((RELEASE / name).read_bytes()).splitlines()))


def as_run_applies(name, events):
    return [(name.encode(), encode(event)) for event in [*events, REPORT]]


def stored_again(processor):
    file = io.BytesIO()
    processor.write(file, {})
    return Processor.read(io.BytesIO(file.getvalue()))[0]


def until_cleared(updates):
    """`clear` now lets the columns go, so they come back in a new order, and ties fall another way."""
    return list(takewhile(lambda update: update.rows, updates))


def assert_as_released(updates, released):
    """All but the words around the cause in `why`, which now names the features and gives figures."""
    assert tallies(updates[-1]) == tallies(released[-1])
    updates, released = until_cleared(updates), until_cleared(released)
    assert [replace(update, why="") for update in updates] == [replace(old, why="") for old in released]
    assert all(old.why in update.why for update, old in zip(updates, released, strict=True))


def tallies(update):
    return update.sequence, update.rows, update.labelled, update.skipped, update.ignored


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_log_gives_the_updates_that_it_gave(method):
    expected = by_dataset(released_updates("updates.jsonl.gz"))
    for name, events in logs.logs().items():
        if name.startswith(method):
            assert_as_released(uninterrupted(as_run_applies(name, events)), expected[name])


@pytest.mark.parametrize("method", PUBLISHED)
@pytest.mark.parametrize(
    "then", [lambda processor: processor, stored_again], ids=["migrated", "stored again"]
)
def test_a_stored_dataset_goes_on_as_it_would_have(method, then):
    expected = by_dataset(released_updates("later-updates.jsonl.gz"))
    processor = then(Processor.load(RELEASE / "events-state/snapshot")[0])
    for name, events in logs.logs().items():
        if name.startswith(method):
            updates = uninterrupted(as_run_applies(name, events[logs.STORED_AFTER :]), processor)
            assert_as_released(updates, expected[name])


@pytest.mark.parametrize("name", [name for name in logs.logs() if name.startswith("predictive")])
def test_a_stored_dataset_of_the_default_method_goes_on_whole_under_the_new_rules(name):
    events, expected = logs.logs()[name], by_dataset(released_updates("later-updates.jsonl.gz"))[name]
    processor, replayed = Processor.load(RELEASE / "events-state/snapshot")[0], Processor()
    updates = uninterrupted(as_run_applies(name, events[logs.STORED_AFTER :]), processor)
    assert (updates[0].version, tallies(updates[-1])) == (expected[0].version, tallies(expected[-1]))
    uninterrupted(as_run_applies(name, events), replayed)
    stored, fresh = processor.datasets[name], replayed.datasets[name]
    for dataset in (stored, fresh):
        dataset.configure(method="entropy")
    assert all(stored.measure([column]) == fresh.measure([column]) for column in fresh.types)


def test_text_that_was_stored_as_categories_takes_the_meaning_that_it_has_now():
    events = list(logs.spelled())
    stored, fresh = Processor.load(RELEASE / "events-state/snapshot")[0].datasets["spelled"], Dataset()
    stored.apply(events[300:])
    fresh.apply(events)
    for dataset in (stored, fresh):
        dataset.configure(method="entropy")
    assert (
        stored.types
        == fresh.types
        == dict.fromkeys(["day", "rate", "flag"], "numeric") | {"kind": "categorical"}
    )
    assert [stored.measure([name]) for name in fresh.types] == [fresh.measure([name]) for name in fresh.types]
    assert stored.reduct == fresh.reduct


def test_a_state_folder_goes_on_with_the_next_file(tmp_path):
    copytree(RELEASE / "table-state", tmp_path / "state")
    (tmp_path / "second.csv").write_text(logs.table(700, 1_200))
    printed = call("run", tmp_path / "second.csv", *TABLE_FLAGS, "--state", tmp_path / "state").stdout
    updates = [decode_update(line.encode()) for line in printed.splitlines()]
    expected = released_updates("later-table-updates.jsonl.gz")
    assert updates[0].version == expected[0].version
    assert (updates[-1].features, tallies(updates[-1])) == (expected[-1].features, tallies(expected[-1]))


def test_a_state_folder_goes_on_with_its_own_table_once_that_has_grown(tmp_path):
    copytree(RELEASE / "table-state", tmp_path / "state")
    (tmp_path / "first.csv").write_text(logs.table(0, 700) + logs.table(700, 710).split("\n", 1)[1])
    before = Processor.load(tmp_path / "state/snapshot")[0].datasets
    printed = call("run", tmp_path / "first.csv", *TABLE_FLAGS, "--state", tmp_path / "state").stdout
    report = decode_update(printed.splitlines()[-1].encode())
    assert report.sequence == before[report.dataset].sequence + 10 + 1


def test_ids_and_categories_still_hash_as_they_did():
    events = [json.loads(line) for line in (RELEASE / "events-1.jsonl").read_text().splitlines()]
    processor, position = Processor.load(RELEASE / "format-1.snapshot")
    assert (position, len(processor.datasets)) == ({"offset": len(events)}, 6)
    for dataset in processor.datasets.values():
        replayed, version = Dataset(window=30, columns=COLUMNS), dataset.version
        replayed.apply(events)
        assert dataset.apply([{"op": "report"}])[0].version == version + 1
        for each in (dataset, replayed):
            each.apply(events[-25:])
            each.configure(method="entropy")
        assert (dataset.rows, dataset.labelled) == (replayed.rows, replayed.labelled)
        assert all(dataset.measure([name]) == replayed.measure([name]) for name in COLUMNS if name != "late")
