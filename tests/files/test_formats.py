import gzip
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from stream_fs import InputError
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table
from tests.files.reading import read

FRAME = pl.DataFrame(
    {
        "age": [31, None, 27],
        "dose": [1.234, 2.5e-12, None],
        "city": [" Oslo", "None", "?"],
        "paid": [True, False, None],
        "day": [date(2024, 2, 1), None, date(1969, 12, 31)],
        "y": ["no", "yes", None],
    }
)
TABLE = {
    "age": [31, None, 27],
    "dose": [1.234, 2.5e-12, None],
    "city": ["Oslo", "None", None],
    "paid": [1, 0, None],
    "day": [datetime(2024, 2, 1, tzinfo=UTC).timestamp(), None, -86_400],
    "y": ["no", "yes", None],
}
WRITERS = {"csv": "write_csv", "parquet": "write_parquet", "jsonl": "write_ndjson", "xlsx": "write_excel"}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_cells(tmp_path, suffix):
    path = tmp_path / f"table [1].{suffix}"
    getattr(FRAME, WRITERS[suffix])(path)
    assert read(path) == TABLE
    (tmp_path / "nameless").write_bytes(gzip.compress(path.read_bytes()))
    assert read(tmp_path / "nameless") == TABLE


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.with_columns(pl.col("day").cast(pl.Datetime("ns", "UTC")), pl.col("city").cast(pl.Categorical)),
        FRAME.to_pandas(),
        FRAME.to_pandas().convert_dtypes(),
        FRAME.to_pandas().astype(object),
        FRAME.to_pandas().astype({"city": "category"}),
        FRAME.to_pandas().assign(
            day=lambda frame: frame.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        ),
        FRAME.to_pandas(use_pyarrow_extension_array=True),
    ],
)
def test_frames_give_the_same_cells(frame):
    assert read(frame) == TABLE


@pytest.mark.parametrize("rows", [40, 4000])
def test_numeric_frames_read_alike_whether_short_or_long(rows):
    counts = np.arange(rows) % 5
    frame = pd.DataFrame({"n": counts, "flag": counts > 2, "x": np.float32(counts) / 4, "y": counts % 2})
    block = read_table(frame, TableOptions(label="y", missing=["4"])).block
    assert np.array_equal(block.columns["n"], np.where(counts == 4, np.nan, counts), equal_nan=True)
    assert np.array_equal(block.columns["flag"], counts > 2)
    assert np.array_equal(block.columns["x"], counts / 4)
    assert np.array_equal(block.labels, counts % 2)


def test_large_whole_ids_of_a_numeric_frame_stay_apart():
    frame = pd.DataFrame({"key": [2**60, 2**60 + 1], "x": [0.5, 1.5], "y": [0, 1]})
    assert read_table(frame, TableOptions(label="y", id="key")).block.ids == [str(2**60), str(2**60 + 1)]


def test_a_long_frame_s_numbers_are_not_copied():
    frame = pd.DataFrame({"x": np.arange(4000.0), "y": [0, 1] * 2000})
    assert np.shares_memory(
        read_table(frame, TableOptions(label="y")).block.columns["x"], frame["x"].to_numpy()
    )


def test_categories_that_first_appear_far_down():
    cells = ["a", None] * 2_000 + ["b", None, " a", "c"]
    assert read(pl.DataFrame({"y": cells}))["y"] == [cell and cell.strip() for cell in cells]


def test_odd_columns_of_frames():
    data = {"tags": [[1], [2]], "price": [Decimal("1.5"), None], "y": [0, 1]}
    for frame in (pd.DataFrame(data), pl.DataFrame(data)):
        assert read(frame) == {"tags": ["[1]", "[2]"], "price": [1.5, None], "y": [0, 1]}
    assert read(pd.DataFrame([[5, 0], [6, 1]]), label=1) == {"0": [5, 6], "y": [0, 1]}
    with pytest.raises(InputError, match="more than one column is named 'y'"):
        read(pd.DataFrame([[1, 2]], columns=["y", "y"]))


def test_a_schema_s_categories_are_declared_and_the_user_has_the_last_word():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "y": [0, 1]}).astype("category")
    table = read_table(frame, TableOptions(label="y"), {"columns": {"b": {"type": "numeric"}}})
    assert table.settings["columns"] == {"a": {"type": "categorical"}, "b": {"type": "numeric"}}


def test_ids_come_from_the_id_column():
    for keys in ([7, 2**60], ["7", f" {2**60}"]):
        for frame in (pl.DataFrame({"k": keys, "y": [0, 1]}), pd.DataFrame({"k": keys, "y": [0, 1]})):
            block = read_table(frame, TableOptions(label="y", id="k")).block
            assert (block.ids, block.columns) == (["7", str(2**60)], {})


def test_a_sheet_with_a_title_and_a_margin(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write("A1", "See the next sheet")
        sheet = book.add_worksheet("Data")
        for line, row in enumerate([["Loans"], [], ["debt", "y"], [1.5, "a"], ["N/A", "b"], ["Total", None]]):
            sheet.write_row(line + 1, 2, row)
    assert read(tmp_path / "book.xlsx") == {"debt": [1.5, None], "y": ["a", "b"]}
    with pytest.raises(InputError, match="the sheets are About, Data"):
        read(tmp_path / "book.xlsx", sheet="data 2")


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_decimal_commas_in_text_leave_true_numbers_alone(tmp_path, suffix):
    frame = pl.DataFrame({"a": ["12,5", "3"], "b": ["1.234", "2"], "c": [1.234, 2.0], "y": [0, 1]})
    getattr(frame, WRITERS[suffix])(tmp_path / f"t.{suffix}")
    assert read(tmp_path / f"t.{suffix}") == {"a": [12.5, 3], "b": [1234, 2], "c": [1.234, 2], "y": [0, 1]}


def test_a_far_value_is_refused_and_a_far_style_is_not(tmp_path):
    for name, value in (("value.xlsx", "stray"), ("style.xlsx", None)):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["y", "a"])
            sheet.write("XFD1048576", value, book.add_format({"bold": True}))
    assert read(tmp_path / "style.xlsx") == {"y": ["a"]}
    with pytest.raises(InputError, match="stray far"):
        read(tmp_path / "value.xlsx")


ARFF = """% A comment
@RELATION loans
@ATTRIBUTE\t'the age'\tINTEGER
@attribute region {NA, 'S, W'}
@attribute day date "yyyy-MM-dd"
@attribute y {no, yes}
@data
31.5, 'S, W', 1970-01-02, no
% Another
?, NA, ?, yes
{0 4, 2 1970-01-03, 3 yes}
"""


def test_arff(read_text):
    assert read_text(ARFF, "table.arff") == {
        "the age": [31.5, None, 4],
        "region": ["S, W", "NA", "NA"],
        "day": [86_400, None, 172_800],
        "y": ["no", "yes", "yes"],
    }
    with pytest.raises(InputError, match="row 4 of the data"):
        read_text(ARFF + "1, EU, ?, no\n", "table.arff")


def test_arff_comments_may_end_any_line(read_text):
    commented = "".join(f"{line} % it's {{so}}\n" for line in ARFF.splitlines())
    assert read_text(commented, "table.arff") == read_text(ARFF, "table.arff")
    text = "@relation r\n@attribute 'in %' {5%, '6 %'}% why\n@attribute y real%\n@data\n5%,1\n'6 %',2\n"
    assert read_text(text, "table.arff") == {"in %": ["5%", "6 %"], "y": [1, 2]}


def test_json_lines_may_nest_and_widen(read_text, piece_bytes):
    piece_bytes(20)
    text = '{"a": NaN, "y": 1}\n\n{"a": "12.5", "y": 1.0, "at": {"city": "Oslo"}}\n'
    assert read_text(text, "table.jsonl") == {"a": [None, 12.5], "at.city": [None, "Oslo"], "y": [1, 1]}


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "arff", "jsonl", "msgpack"])
@pytest.mark.parametrize("content", [b"", b"a,y\n1,2\n", bytes(range(256))])
def test_a_file_of_another_kind_is_refused_by_name(read_text, suffix, content):
    with pytest.raises(InputError, match=f"table.{suffix}"):
        read_text(content, f"table.{suffix}")


def test_files_as_published(data_folder):
    published = data_folder / "as-published"
    arff = read(published / "breast-cancer.arff", label="class")
    text = {"columns": {"deg-malig": {"type": "categorical"}}}
    assert arff == read(data_folder / "breast-cancer.csv", text, label="class")
    wpbc = read(published / "wpbc.data", label=2, id=1)
    assert list(wpbc.values()) == list(read(data_folder / "wpbc.csv", label=-1).values())
    adult = read(published / "adult.data", label=-1)
    whole = read(data_folder / "adult.csv.gz", label="class")
    assert list(adult.values()) == [cells[:500] for cells in whole.values()]
