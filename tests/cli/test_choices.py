"""`--weight`, `--max-features`, `--cost` and `--ignore`."""

import click
import polars as pl
import pytest
from click.testing import CliRunner

from stream_fs.cli.options import settings_options
from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, updates


@pytest.fixture
def table(tmp_path):
    frame = loans().drop("customer")
    frame = frame.with_columns(pl.col("phone").alias(name) for name in ("id_1", "id_2", "late,rate", "id_*"))
    frame.write_csv(tmp_path / "loans.csv")
    return tmp_path / "loans.csv"


def test_flags_become_settings_and_win_over_the_file(tmp_path):
    (tmp_path / "settings.json").write_text('{"costs": {"a": 2, "b": 3}}')
    given = []
    command = click.command()(settings_options(lambda settings: given.append(settings)))
    flags = "--weight w --max-features 3 --cost a=0.5 --cost x=y=0 --settings".split()  # noqa: SIM905
    CliRunner().invoke(command, [*flags, str(tmp_path / "settings.json")], catch_exceptions=False)
    assert given == [{"weight": "w", "max_features": 3, "costs": {"a": 0.5, "b": 3, "x=y": 0}}]


@pytest.mark.parametrize("command", ["select", "run"])
def test_the_weight_is_no_feature(command, table):
    flags = ("--weight", "rate", "--max-features", 2, "--cost", "phone=5")
    report = updates(command, table, "--label", "y", *flags)[-1]
    assert (report["features"], report["ignored"]) == (["late", "city"], {"rate": "weight"})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cost", "lat=2"], "no column 'lat' for a cost; did you mean 'late'"),
        (["--cost", "late"], "--cost takes a column and a number"),
        (["--cost", "late=dear"], "--cost takes a column and a number"),
        (["--weight", "mass"], "no column 'mass' for the weight"),
        (["--weight", "y"], "both the label and the weight"),
        (["--weight", "city"], "'city' is the weight, so it must be a finite number"),
        (["--max-features", 1, "--keep", "late", "--keep", "city"], "2 features are to be kept"),
        (["--max-features", 1, *ENTROPY], "needs the default method"),
        (["--ignore", "late,phon"], "no column 'phon' for ignore"),
        (["--ignore", "key_*"], "no column 'key_*' for ignore"),
    ],
)
def test_a_mistake_is_named(flags, cause, table):
    assert cause in call("select", table, "--label", "y", *flags, status=1).stderr


@pytest.mark.parametrize("command", ["select", "run"])
@pytest.mark.parametrize(
    ("given", "ignored"),
    [
        ("rate,phone", ["phone", "rate"]),
        ("id*", ["id_1", "id_2", "id_*"]),
        ("late,rate", ["late,rate"]),
        ("id_*", ["id_*"]),
        (r"late\,rate,*_1", ["id_1", "late,rate"]),
    ],
)
def test_ignore_takes_a_list_a_pattern_or_an_odd_name(command, given, ignored, table):
    assert list(updates(command, table, "--label", "y", "--ignore", given)[-1]["ignored"]) == ignored


def test_a_pattern_holds_in_an_event_log_and_over_a_schema(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(as_lines(adds(loans())))
    loans().cast({"city": pl.Categorical}).write_parquet(tmp_path / "loans.parquet")
    for arguments in (
        ("run", tmp_path / "log.jsonl"),
        ("select", tmp_path / "loans.parquet", "--label", "y"),
    ):
        ignored = updates(*arguments, "--ignore", "c*")[-1]["ignored"]
        assert ignored == {"customer": "declared", "city": "declared"}
