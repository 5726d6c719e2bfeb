import subprocess
import sys

import pytest

from stream_fs import select
from stream_fs.cli.main import SUBCOMMANDS
from stream_fs.terminal.session import COMPILING
from tests.cli.commands import ENTROPY, call, loans, updates

SELECT = ("select", "loans.csv", "--label", "y")


def test_select_prints_types_and_a_table():
    result = call(*SELECT, *ENTROPY)
    assert "numeric (3): late, phone, rate" in result.stderr
    assert "2 features from 300 rows" in result.stdout
    assert "ignored (identifier): customer" in result.stdout


def test_paths_and_frames_give_one_result():
    expected = select("loans.csv", label="y", method="entropy")
    assert expected.features == ("late", "city")
    assert select(loans(), label="y", method="entropy") == expected
    assert select(loans().to_pandas(), label=-1, method="entropy") == expected


def test_select_and_run_give_the_same_types_when_a_column_turns_to_text(folder):
    frame = loans(3000).cast({"rate": str})
    frame = frame.with_columns(rate=frame["rate"].scatter(range(2900, 3000), "floating"))
    frame.write_csv("loans.csv")
    notes = (call(name, *SELECT[1:], *ENTROPY).stderr for name in ("select", "run"))
    selected, ran = (text.replace(f"{COMPILING}\n", "") for text in notes)
    assert "categorical (3): customer, rate, city" in selected
    assert selected == ran


def test_rows_replaced_through_their_id_are_counted():
    with pytest.warns(UserWarning, match="297 of the rows were replaced"):
        assert select("loans.csv", label="y", id="city", method="entropy").rows == 3


def test_flags_variables_and_settings_files(folder):
    (folder / "s.toml").write_text('method = "granularity"\nwindow = 50\n[columns.late]\ntype = "ignore"\n')
    (update,) = updates(*SELECT, "--settings", "s.toml", "--keep", "rate", env={"STREAM_FS_WINDOW": "70"})
    assert (update["method"], update["rows"], update["ignored"]["late"]) == ("granularity", 70, "declared")
    assert "rate" in update["features"]
    assert "categorical (3): customer, late, city" in call(*SELECT, *ENTROPY, "--categorical", "late").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("select", "absent.csv", "--label", "y"), "cannot read absent.csv"),
        (("select", "loans.csv"), "--label 'y'"),
        (("run", "loans.csv", "--label", "cty"), "did you mean 'city'?"),
        ((*SELECT, "--radius", "2"), "radius"),
        ((*SELECT, "--settings", "loans.csv"), "not a map of settings"),
        ((*SELECT, "--numeric", "city"), "declared numeric"),
    ],
)
def test_an_error_is_one_sentence(arguments, cause):
    result = call(*arguments, *ENTROPY, status=1)
    assert cause in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_names_stay_text_in_the_terminal():
    loans().rename({"late": "[/bold]\x1b[2J:smile:"}).write_csv("loans.csv")
    result = call("run", *SELECT[1:], *ENTROPY, "--dataset", "[red]")
    assert "\x1b" not in result.output
    assert result.output.count(r"[/bold]\x1b[2J:smile:") >= 3
    assert "[red]" in result.stdout


def test_help_loads_nothing_heavy():
    code = "import sys; from stream_fs.cli.main import main\n"
    code += "for name in sys.argv[1:]: main([name, '-h'], standalone_mode=False)\n"
    code += "sys.exit(str({'numba', 'polars', 'numpy', 'kafka'} & set(sys.modules) or '') or 0)"
    subprocess.run(
        [sys.executable, "-c", code, "-h", "select", "run", "demo", "feed"], check=True, capture_output=True
    )
    assert all(name in call("--help").stdout for name in SUBCOMMANDS)
