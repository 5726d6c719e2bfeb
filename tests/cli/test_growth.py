"""No row of a table counts twice, however its file changes between runs."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from stream_fs.engine.processor import Processor
from stream_fs.files.ids import RunningIds
from stream_fs.files.options import TableOptions
from stream_fs.files.script import Script, as_messages
from stream_fs.files.source import Source
from tests.cli.commands import ENTROPY, call, loans, updates

TABLE = ("--label", "y", *ENTROPY)
STATE = ("--state", "state")
WHOLE = loans(60).write_csv().encode()


def held(report):
    return report["rows"], report["labelled"], report["measure"]


def run(name="loans.csv", *more, **options):
    return updates("run", name, *TABLE, *more, *STATE, **options)[-1]


def feed(processor, path):
    with Source(path) as source:
        script = Script(source, TableOptions(label="y"), {"method": "entropy"}, "default", print)
        processor.process([message for step in script.steps() for message in as_messages(step, "default")])
    return processor.datasets["default"]


@pytest.mark.parametrize("lacking", [0, 1, 3, 12], ids=["whole", "no newline", "half a label", "few cells"])
def test_a_table_that_has_grown_holds_each_row_once(folder, lacking):
    path, worker = folder / "loans.csv", Processor()
    path.write_bytes(b"".join(WHOLE.splitlines(keepends=True)[:41])[: -lacking or None])
    run(status=int(lacking == 12))
    feed(worker, path)
    path.write_bytes(WHOLE)
    grown, fed = run(), feed(worker, path)
    expected = updates("run", "loans.csv", *TABLE)[-1]
    assert held(grown) == held(expected)
    assert grown["sequence"] <= expected["sequence"] + 2  # The rows that it held are not read again.
    assert (fed.rows, fed.measure(expected["features"])) == (60, expected["measure"])


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_table_may_be_written_anew_with_more_rows_and_other_files_may_come_between(suffix):
    write = getattr(pl.DataFrame, "write_" + suffix.replace("jsonl", "ndjson"))
    write(loans(90, seed=1).head(50), f"days.{suffix}")
    assert (run(f"days.{suffix}")["rows"], run()["rows"]) == (50, 350)
    write(loans(90, seed=1), f"days.{suffix}")
    assert run(f"days.{suffix}")["rows"] == 390


@pytest.mark.parametrize(
    "change",
    [lambda frame: frame.with_columns(pl.col("customer").replace("c0-7", "c")), lambda frame: loans(seed=1)],
    ids=["edited", "replaced"],
)
def test_a_table_whose_rows_have_changed_is_refused_unless_they_have_ids(folder, change):
    run()
    keyed = ("run", "loans.csv", *TABLE, "--id", "customer")
    assert "with no --id" in call(*keyed, *STATE, status=1).stderr
    call(*keyed, "--state", "keyed")
    before = (folder / "state/snapshot").read_bytes()
    change(loans()).write_csv("loans.csv")
    assert "rows would count twice" in call("run", "loans.csv", *TABLE, *STATE, status=1).stderr
    assert (folder / "state/snapshot").read_bytes() == before
    call(*keyed, "--state", "keyed")


def test_the_same_table_with_other_options_replaces_its_own_rows():
    run()
    assert run("loans.csv", "--missing", "None", "--ignore", "rate")["rows"] == 300


@pytest.mark.parametrize(
    "series",
    [
        *map(
            pl.Series,
            [[True, False], [b"\xff", b""], [[1], [2]], [{"a": 1}, {"a": 2}], [Decimal(1), Decimal(2)]],
        ),
        *map(pl.Series, [[date.min, date.max], [time(1), time(2)], [timedelta(1), None]]),
        pl.Series(["a", "b"], dtype=pl.Categorical),
        pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])),
    ],
    ids=lambda series: str(series.dtype),
)
def test_cells_of_every_type_tell_tables_apart(series):
    assert RunningIds().next_for(series[:1].to_frame()) != RunningIds().next_for(series[1:].to_frame())


def test_ids_depend_neither_on_chunks_nor_on_whether_numbers_were_parsed():
    frame = loans(100).with_columns(pl.col("rate").replace(0.5, None))
    whole, ids = RunningIds().next_for(frame), RunningIds()
    parts = [ids.next_for(frame[:1]), ids.next_for(frame[1:30].cast(pl.String)), ids.next_for(frame[30:])]
    assert np.concatenate(parts).tolist() == whole.tolist()
    assert len(set(RunningIds().next_for(pl.DataFrame({"same": [1] * 1_000})))) == 1_000
