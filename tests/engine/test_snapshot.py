"""Stored state opens whole, or not at all."""

import io
import pickle

import pytest

from stream_fs import Dataset, SnapshotError
from stream_fs.engine import atomic, snapshot
from stream_fs.engine import stored as formats
from stream_fs.engine.processor import Processor
from stream_fs.errors import NewerStateError
from stream_fs.limits import Limits
from stream_fs.messages.codec import encode
from tests.streams import random_log


@pytest.fixture(scope="module")
def stored():
    processor, file = Processor({"method": "entropy", "window": 20}, Limits(rows=99)), io.BytesIO()
    processor.process([(name, encode(event)) for event in random_log(1, 100) for name in (b"a", b"b")])
    processor.write(file, {"offset": 200})
    return processor, file.getvalue()


def test_a_snapshot_holds_the_position_the_defaults_and_the_limits(stored):
    processor, position = Processor.read(io.BytesIO(stored[1]))
    assert (position, processor.defaults, processor.limits) == (
        {"offset": 200},
        stored[0].defaults,
        Limits(rows=99),
    )
    assert list(processor.datasets) == ["a", "b"]


def test_damage_anywhere_is_noticed(stored):
    sound = stored[1]
    for place in range(0, len(sound) - 8, 29):
        for damaged in (sound[:place], sound[:place] + bytes([sound[place] ^ 0x10]) + sound[place + 1 :]):
            try:
                processor, position = Processor.read(io.BytesIO(damaged))
            except SnapshotError:
                continue
            # Some bits of a compressed stream make no difference to what it holds.
            again = io.BytesIO()
            processor.write(again, position)
            assert again.getvalue() == sound


def test_other_selection_rules_go_on_from_the_published_version_and_reduct(stored, monkeypatch):
    monkeypatch.setattr(formats, "RULES_VERSION", formats.RULES_VERSION + 1)
    processor, _ = Processor.read(io.BytesIO(stored[1]))
    old, new = stored[0].datasets["a"], processor.datasets["a"]
    assert (processor.rules, new.version, new.reduct, new.rows) == (
        stored[0].rules,
        old.version,
        old.reduct,
        old.rows,
    )
    new.adopt(50, ["c0", "gone"])
    assert new.status().measure == new.measure(["c0"])
    update = new.delete("nobody")
    assert (update.version, "gone" in update.removed) == (51, True)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    dataset = Dataset(method="entropy")
    dataset.save(tmp_path / "state")
    dataset.add(1, {"a": 1})
    monkeypatch.setattr(snapshot, "_pieces", None)
    with pytest.raises(TypeError):
        dataset.save(tmp_path / "state")
    monkeypatch.undo()
    assert (Dataset.load(tmp_path / "state").rows, len(list(tmp_path.iterdir()))) == (0, 1)


def test_a_newer_format_is_told_from_damage(stored):
    version = len(snapshot.MAGIC)
    with pytest.raises(NewerStateError, match="upgrade stream-fs"):
        Processor.read(io.BytesIO(stored[1][:version] + b"\x09" + stored[1][version + 1 :]))


def test_what_is_stored_does_not_depend_on_where_the_rows_lie():
    """Deleted rows leave slots that later ones take."""
    files = []
    for order in ([0, 1, 2], [2, 0, 1]):
        dataset = Dataset(method="entropy")
        dataset.apply(
            [{"op": "add", "id": row, "values": {"a": row % 3}, "label": row % 2} for row in range(9)]
        )
        dataset.apply([{"op": "batch", "events": [{"op": "delete", "id": row} for row in order]}])
        dataset.apply([{"op": "add", "id": row, "values": {"a": row % 3}, "label": 0} for row in (9, 10)])
        files.append(pickle.dumps(dataset))
    assert files[0] == files[1]


def test_a_save_removes_the_draft_of_a_killed_one_but_not_of_one_that_is_under_way(tmp_path):
    path = tmp_path / "loans[1]"
    (tmp_path / ".loans[1].k1ll3d.partial").write_bytes(b"half")
    with atomic.replacing(path) as file:
        Dataset().save(path)
        file.write(b"later")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"later")
