"""The command against the library, restoring against replaying, and start-up."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed.timing import Race, medians, readable, seconds
from benchmarks.speed.workloads import adds_of, names_for, planted
from stream_fs import Dataset

ROWS, FEATURES = 1_000_000, 40
_PART = 50_000


def _command(*arguments):
    command = [Path(sys.executable).with_name("stream-fs"), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _write_csv(path, cells, labels):
    pl.DataFrame(cells, schema=names_for(cells)).with_columns(label=labels).write_csv(path)


def _replay(cells, labels, path):
    dataset, elapsed = Dataset(), 0
    for start in range(0, len(cells), _PART):
        events = adds_of(cells[start : start + _PART], labels[start : start + _PART], start)
        elapsed += seconds(partial(dataset.apply, events))
    dataset.save(path)
    return elapsed


def races(data):
    cells, labels = planted(ROWS, FEATURES, seed=1)
    cells = cells.round(6)
    with tempfile.TemporaryDirectory() as folder:
        table, state, printed = Path(folder, "table.csv"), Path(folder, "state"), []
        _write_csv(table, cells, labels)
        replay, run, restore = medians(
            partial(_replay, cells, labels, state),
            lambda: seconds(lambda: printed.append(_command("run", table, "--label", "label", "--json"))),
            lambda: seconds(lambda: Dataset.load(state)),
        )
        assert (
            tuple(json.loads(printed[0].splitlines()[-1])["features"])
            == Dataset.load(state).report().features
        )
    case = f"{ROWS:,} rows × {FEATURES}"
    yield Race("`stream-fs run` on a CSV / `apply`", case, run, replay, 0.7)
    yield Race("restoring / replaying", case, restore, replay, 10)


def figures():
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "small.csv")
        _write_csv(table, *planted(500, 20))
        select = ("select", table, "--label", "label")
        _command(*select)
        times = medians(*(partial(seconds, partial(_command, *some)) for some in (["--help"], select)))
    yield "`stream-fs --help`", readable(times[0]), "0.3 s"
    yield "`stream-fs select`, 500 rows × 20", readable(times[1]), "1.5 s"
