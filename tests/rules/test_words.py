"""Rules speak of cells as the table does, and its text stays text in every export."""

import csv
import io
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, datetime, time, timedelta
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_fs import InputError, rules
from stream_fs.cli import rules as command
from tests.cli.commands import COMMAND, call, parsed
from tests.rules.tables import messy, options_for

DAYS = [date(2024, 1, 20) + timedelta(days) for days in range(60)]


def by_sql(found, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database, index=False)
        return [label for (label,) in database.execute(f"SELECT {found.to_sql()} FROM t ORDER BY rowid")]


@pytest.mark.parametrize(("seed", "prune"), list(product(range(3), [True, False])))
def test_sql_gives_what_python_gives(seed, prune):
    frame, new = messy(seed), messy(seed + 10).drop(columns="y")
    new.iloc[::5, 1] = "unseen"
    new = new.astype({"flag": "boolean"}).mask(np.random.default_rng(seed).random(new.shape) < 0.15)
    found = rules(frame, "y", prune=prune, **options_for(frame))
    cuts = [part.value for rule in found for part in rule.conditions if part.feature == "debt"]
    new.loc[: len(cuts) - 1, "debt"] = cuts
    assert by_sql(found, new) == found.classify(new)
    assert len(set(found.classify(new))) == 5


def test_sql_of_dates_and_of_no_rules():
    frame = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=300, freq="h")})
    frame["y"] = frame["at"].between("2024-01-03", "2024-01-07 13:00").astype(int)
    found = rules(frame, "y", features=["at"])
    assert by_sql(found, frame) == found.classify(frame) == frame.y.tolist()
    assert set(by_sql(rules(frame.assign(y=-7), "y", features=[]), frame)) == {-7}


def split_at_41(column):
    return {"x": column, "y": ["no"] * 41 + ["yes"] * 19}


@pytest.mark.parametrize(
    ("texts", "condition", "value"),
    [
        ([f"{day:%d/%m/%Y}" for day in DAYS], "x >= 2024-03-01", date(2024, 3, 1)),
        (
            [f"2024-05-02T09:{n:02}:00Z" for n in range(60)],
            "x >= 2024-05-02 09:41:00",
            datetime(2024, 5, 2, 9, 41),
        ),
        ([f"8:{n:02}" for n in range(60)], "x >= 08:41:00", time(8, 41)),
        ([f"{n} days" for n in range(60)], "x >= 41 days, 0:00:00", timedelta(41)),
        ([f"{n}%" for n in range(60)], "x >= 41%", 0.41),
        ([f"${1000 * n + 500:,}.00" for n in range(60)], "x >= 41000", 41_000),
        (["FALSE"] * 41 + ["TRUE"] * 19, "x = true", True),
        (["0"] * 41 + ["1"] * 19, "x = 1", 1),
        (["a", "b"] * 20 + ["a"] + ["038"] * 19, 'x = "038"', "038"),
        (["a", "b"] * 20 + ["a"] + [" New York "] * 19, 'x = "New York"', "New York"),
        ([*(f"{n}.5" for n in range(41)), *["?", "NA"] * 9, ""], "x is missing", None),
    ],
)
def test_a_file_of_text(tmp_path, texts, condition, value):
    pd.DataFrame(split_at_41(texts)).to_csv(path := tmp_path / "table.csv", index=False)
    found = rules(path, "y", features=["x"])
    [part] = found[0].conditions
    assert (str(part), part.value, type(part.value)) == (condition, value, type(value))
    assert found.classify(path) == split_at_41(texts)["y"]


@pytest.mark.parametrize("kind", ["pandas", "polars", "parquet"])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        (DAYS, date(2024, 3, 1)),
        ([timedelta(hours=n) for n in range(60)], timedelta(hours=41)),
        ([False] * 41 + [True] * 19, True),
        (["0"] * 41 + ["1"] * 19, "1"),
    ],
)
def test_typed_tables(tmp_path, kind, column, value):
    table = (pd if kind == "pandas" else pl).DataFrame(split_at_41(column))
    if kind == "parquet":
        table.write_parquet(table := tmp_path / "table.parquet")
    found = rules(table, "y", features=["x"])
    assert [(part.value, type(part.value)) for part in found[0].conditions] == [(value, type(value))]
    assert found.classify(table) == split_at_41(column)["y"]


def test_labels_and_declared_categories_stay_as_typed(tmp_path):
    (path := tmp_path / "table.csv").write_text("x,y\n" + "true,01\nfalse,02\nfalse,02\n" * 20)
    found = rules(path, "y", features=["x"], columns={"x": {"type": "categorical"}})
    assert found.classify([{"x": True}, {"x": "true"}, {"x": False}]) == ["01", "01", "02"]


def test_words_are_found_in_any_chunk_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("stream_fs.files.chunks._CHUNK_CELLS", 1)
    frame = pl.DataFrame({"x": ["a", "b"] * 1200 + ["late"] * 100, "y": ["no"] * 2400 + ["yes"] * 100})
    frame.write_parquet(path := tmp_path / "table.parquet")
    assert str(rules(path, "y", features=["x"])[0]) == "if x = late then yes"


@pytest.fixture
def hostile(tmp_path):
    rows = [("[bold]a\x1b[2J", "=cmd()"), ("b", "+ok\u202e"), ("b", "+ok\u202e")] * 20
    pd.DataFrame(rows, columns=["@x", "y"]).to_csv(path := tmp_path / "table.csv", index=False)
    return "rules", path, "--label", "y", "--feature", "@x"


def test_a_terminal_gets_no_escapes_and_no_markup(hostile, capsys, monkeypatch):
    shown = call(*hostile).stdout
    assert r"[bold]a\x1b[2J" in shown
    assert r"+ok\u202e" in shown
    sql = call(*hostile, "--sql").stdout
    assert "'[bold]a\x1b[2J'" in sql
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    command._write(sql)
    assert r"'[bold]a\x1b[2J'" in capsys.readouterr().out


def test_a_spreadsheet_gets_no_formulas(hostile):
    for flags in (["--csv"], ["--classify", hostile[1]]):
        rows = list(csv.DictReader(io.StringIO(call(*hostile, *flags).stdout)))
        assert {row["label"] for row in rows} == {"'=cmd()", "'+ok\u202e"}
        assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


def test_json_holds_the_exact_text(hostile):
    assert parsed(call(*hostile, "--json").stdout)[0] == {
        "conditions": [{"feature": "@x", "operator": "=", "value": "[bold]a\x1b[2J"}],
        "label": "=cmd()",
        "support": 20,
        "confidence": 1,
        "kind": "certain",
    }
    labels = parsed(call(*hostile, "--classify", hostile[1], "--json").stdout)
    assert labels[:2] == [{"label": "=cmd()", "rule": 1}, {"label": "+ok\u202e", "rule": 2}]


def test_sql_refuses_what_it_cannot_hold():
    with pytest.raises(InputError, match="NUL"):
        rules(pl.DataFrame({"x": [1, 2], "y": "a\0b"}), "y", features=[]).to_sql()


def test_flags_that_clash(hostile):
    assert "only one of" in call(*hostile, "--csv", "--sql", status=2).stderr
    assert "--classify" in call(*hostile, "--classify", hostile[1], "--sql", status=2).stderr


def test_a_table_on_standard_input():
    arguments = [*COMMAND, "rules", "-", "--label", "y", "--feature", "x", "--sql"]
    done = subprocess.run(arguments, input="x,y\n" + "a,p\nb,q\nb,q\n" * 9, capture_output=True, text=True)
    assert done.stdout == "CASE\n  WHEN \"x\" = 'a' THEN 'p'\n  ELSE 'q'\nEND\n"
