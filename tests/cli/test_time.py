"""Event time through files."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, updates

TABLE = ("--label", "y", *ENTROPY)
FIVE_DAYS = ("--time", "when", "--window", "5d")


def hourly(rows=600):
    hours = pl.Series("when", [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(rows)])
    return loans(rows, period=400).with_columns(hours)


WRITERS = {
    "iso.csv": lambda frame, path: frame.write_csv(path),
    "day-first.csv": lambda frame, path: frame.write_csv(path, datetime_format="%d/%m/%Y %H:%M"),
    "epoch.csv": lambda frame, path: frame.with_columns(pl.col("when").dt.epoch("ms")).write_csv(path),
    "nanos.csv": lambda frame, path: frame.with_columns(pl.col("when").dt.epoch("ns")).write_csv(path),
    "typed.parquet": lambda frame, path: frame.write_parquet(path),
    "rows.jsonl": lambda frame, path: frame.write_ndjson(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("command", ["select", "run"])
def test_a_duration_keeps_the_last_days_of_a_table(command, name):
    WRITERS[name](hourly(), name)
    last = updates(command, name, *TABLE, *FIVE_DAYS, "--group", "customer")[-1]
    assert (last["features"], last["rows"], last["time"]) == (["phone", "city"], 120, "2024-01-25T23:00:00Z")
    assert last["ignored"] == {"when": "time", "customer": "group"}


def test_the_id_may_be_the_time():
    hourly().write_csv("hours.csv")
    assert updates("select", "hours.csv", *TABLE, *FIVE_DAYS, "--id", "when")[-1]["rows"] == 120


def test_state_keeps_the_clock_and_the_settings_for_the_next_file():
    hourly().head(500).write_csv("first.csv")
    hourly().tail(100).vstack(hourly(3)).write_csv("second.csv")
    call("run", "first.csv", *TABLE, *FIVE_DAYS, "--state", "state")
    printed = call("run", "second.csv", "--label", "y", "--state", "state").stdout
    assert "120 rows up to 2024-01-25 23:00:00 UTC" in printed
    assert "3 rows came too late" in printed


@pytest.mark.parametrize(("wait", "labelled"), [((), 100), (("--wait", "10d"), 0)])
def test_a_log_whose_labels_come_late(folder, wait, labelled):
    rows = adds(hourly().with_columns(pl.col("when").cast(pl.String)))
    labels = [{"op": "modify", "id": row["id"], "label": row.pop("label")} for row in rows]
    (folder / "log.jsonl").write_bytes(as_lines(rows + labels[:100]))
    last = updates("run", "log.jsonl", *ENTROPY, *FIVE_DAYS, *wait)[-1]
    assert (last["labelled"], last["skipped"]) == (labelled, 100 - labelled)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--time", "wen"), "'when'"),
        (("--group", "costumer"), "'customer'"),
        (("--time", "y"), "both the label and the time"),
        (("--time", "city"), "column 'city' is the time"),
        (("--time", "$timestamp"), "not in Kafka"),
        (("--window", "5d"), "needs `time`"),
        (("--time", "when", "--window", "5 days"), "such as 90s"),
    ],
)
@pytest.mark.parametrize("command", ["select", "run"])
def test_a_mistake_is_named(command, flags, cause):
    hourly(20).write_csv("hours.csv")
    assert cause in call(command, "hours.csv", *TABLE, *flags, status=1).stderr
