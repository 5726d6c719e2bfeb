import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fs import InputError
from tests.files.reading import read

CLEAN = "age,debt,city,y\n31,1200.5,Oslo,no\n45,,None,yes\n27,-3.25,São Paulo,no\n"
TABLE = {
    "age": [31, 45, 27],
    "debt": [1200.5, None, -3.25],
    "city": ["Oslo", "None", "São Paulo"],
    "y": ["no", "yes", "no"],
}
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"$1,200.50"'),
    "accountant": CLEAN.replace("-3.25", "(3.25)"),
    "padded": CLEAN.replace(",", "  ,  "),
    "padded quotes": CLEAN.replace("Oslo", ' "Oslo" '),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Loans, 2024\n\n" + CLEAN,
    "padded title": "Loans,,,\n,,,\nExported,today,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,,\n , , , \n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,1197.25,,\n",
    "header again": CLEAN.replace("yes\n", "yes\nage,debt,city,y\n"),
    "decomposed accent": CLEAN.replace("ã", "a\u0303"),
    **{f"missing as {text}": CLEAN.replace(",,", f",{text},") for text in ("?", "NA", "N/A", "#DIV/0!")},
}


@pytest.mark.parametrize("size", [7, 2**20])
@pytest.mark.parametrize("text", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_otherwise_reads_as_the_clean_one(read_text, piece_bytes, text, size):
    piece_bytes(size)
    assert read_text(text) == TABLE


@pytest.mark.parametrize("text", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_the_header_is_found_without_the_label_s_name(read_text, text):
    assert read_text(text, label=-1) == TABLE


def test_gzip_and_encodings(read_text):
    assert read_text(gzip.compress(CLEAN.encode(), mtime=0), "table.csv.gz") == TABLE
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        with pytest.raises(InputError, match="--text-encoding"):
            read_text(CLEAN.encode(encoding))
        assert read_text(CLEAN.encode(encoding), text_encoding=encoding) == TABLE


@pytest.mark.parametrize("delimiter", [",", ", ", ";", " "])
def test_no_header(read_text, delimiter):
    notes = []
    rows = [["1", "a", "no"], ["2", "b", "yes"], ["3", "a", "no"]]
    table = read_text("".join(delimiter.join(row) + "\n" for row in rows), label="3", notes=notes)
    assert table == {"column_1": [1, 2, 3], "column_2": ["a", "b", "a"], "y": ["no", "yes", "no"]}
    assert "no header" in notes[0]


def test_a_sparse_first_row_of_data_is_no_title(read_text):
    assert read_text(",,,a\n1,2,3,b\n4,5,6,a\n", label=4)["y"] == ["a", "b", "a"]


def test_a_first_row_that_may_be_either_is_not_guessed(read_text):
    text = "size,2023,2024,0\n1,5,6,1\n2,7,8,0\n"
    with pytest.raises(InputError, match="--header or --no-header"):
        read_text(text, label=-1)
    assert read_text(text, label=-1, header=True)["2023"] == [5, 7]


def test_units_are_skipped_and_a_misleading_first_row_is_not(read_text):
    body = "".join(f"{n},{n}.5,{'ab'[n % 2]}\n" for n in range(8))
    assert len(read_text("w,h,y\nkg,m,\n" + body)["y"]) == 8
    assert len(read_text("w,h,y\nunknown,unknown,a\n" + body)["y"]) == 9


def test_a_category_named_total_stays(read_text):
    assert read_text("group,n,y\nMen,1,a\nWomen,2,b\nTotal,3,a\n")["group"][-1] == "Total"


def test_unnamed_and_twice_named_columns_are_kept(read_text):
    assert list(read_text(",a,a,y\n0,1,2,x\n")) == ["column_1", "a", "a_2", "y"]
    assert list(read_text('"a","y"\n"r1",1,"x"\n"r2",2,"z"\n')) == ["column_1", "a", "y"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "1,2\n", "line 5: the row has 2 cells, and the table has 4"),
        (CLEAN + "1,2,3,4,5\n1,2,3\n", "line 5: the row has 5 cells"),
        (CLEAN + '1,2,"Oslo,no\n1,2,Rome,no\n', "line 5 has a quote that is never closed"),
        (CLEAN + '1,2,"Oslo,no\n1,2,"Rome",no\n', "line 5: a quote is out of place"),
        (CLEAN.replace(",y", ",Yy"), "no column 'y' for the label; did you mean 'Yy'"),
        ("a,y\n", "no rows"),
        ("\n\n", "empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_errors_name_the_cause(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


def test_a_stray_quote_within_a_cell_is_text(read_text):
    assert read_text('size,y\n5" disk,a\n3" disk,b\n')["size"] == ['5" disk', '3" disk']


def test_a_mistyped_declared_column_gets_the_nearest_name(read_text):
    with pytest.raises(InputError, match="did you mean 'city'"):
        read_text(CLEAN, settings={"columns": {"cty": {"type": "ignore"}}})


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.lists(st.text('ab,;"\n é', max_size=4).map("x{}x".format), min_size=3, max_size=3), min_size=1
    ),
    size=st.integers(5, 200),
)
def test_quoting_agrees_with_the_csv_module_however_the_file_is_cut(
    tmp_path_factory, piece_bytes, rows, size
):
    piece_bytes(size)
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b", "y"], *rows])
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_bytes(text.getvalue().encode())
    assert [list(row) for row in zip(*read(path).values(), strict=True)] == rows
