from datetime import UTC, datetime

import pytest

from stream_fs import InputError

FEBRUARY_1 = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
DAY = 86_400


@pytest.fixture(params=[16, 2**20], ids=["small chunks", "one chunk"])
def column(request, read_text, piece_bytes):
    piece_bytes(request.param)

    def reader(cells, delimiter=",", beside=None, **options):
        rows = [["x", "z", "y"], *([f'"{cell}"', f'"{beside or 1}"', "a"] for cell in cells)]
        return read_text("".join(delimiter.join(row) + "\n" for row in rows), **options)["x"]

    return reader


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2024-02-01", FEBRUARY_1),
        ("2024/02/01", FEBRUARY_1),
        ("1 Feb 2024", FEBRUARY_1),
        ("01-FEB-24", FEBRUARY_1),
        ("February 1, 2024", FEBRUARY_1),
        ("2024-02-01T02:00:30.5+02:00", FEBRUARY_1 + 30.5),
        ("2024-02-01 1:00 PM", FEBRUARY_1 + 13 * 3600),
        ("13.02.2024", FEBRUARY_1 + 12 * DAY),
        ("2/13/24", FEBRUARY_1 + 12 * DAY),
        ("08:30", 8.5 * 3600),
        ("1 234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("−2", -2),
        ("12.5%", 0.125),
        ("1,5E-3", 0.0015),
        ("TRUE", 1),
        *(
            (text, text)
            for text in ("None", "-", "10-19", "1.2.10", "192.168.100.200", "1_000", "1,2,3", "9" * 21)
        ),
    ],
)
def test_one_cell(column, text, value):
    assert column([text]) == [value]


def test_ambiguous_dates_are_not_guessed(column):
    cells = ["01/02/2024", "02/02/2024"]
    with pytest.raises(InputError, match=r"line 2, column 'x': '01/02/2024'.*--date-order day-first or"):
        column(cells)
    assert column(cells, date_order="day-first")[0] == FEBRUARY_1
    assert column(cells, date_order="month-first")[0] == FEBRUARY_1 - 30 * DAY
    assert column(cells, beside="31/12/2023")[0] == FEBRUARY_1
    assert column(cells, settings={"columns": {"x": {"type": "categorical"}}}) == cells


def test_a_cell_far_down_settles_those_above(column):
    assert column(["01/02/2024"] * 30 + ["13/02/2024"])[0] == FEBRUARY_1
    assert column(["1.234"] * 30 + ["12,5"], ";")[0] == 1234
    assert column(["1.234"] * 30 + ["12.5"], ";")[0] == 1.234
    assert column(["1,234"] * 30 + ["12.5"])[0] == 1234


def test_ambiguous_numbers_are_not_guessed(column):
    for cell, delimiter in (("1.234", ";"), ("1,234", ";"), ("1,234", ",")):
        with pytest.raises(InputError, match="--decimal point or --decimal comma"):
            column(["7", cell], delimiter)
    assert column(["7", "1.234"]) == [7, 1.234]
    assert column(["7", "1.234"], ";", decimal="comma") == [7, 1234]
    assert column(["7", "1.234"], "\t", beside="0,5") == [7, 1234]
    assert column(["7", "1,234"], beside="0.5") == [7, 1234]


def test_mixed_conventions_are_refused(column):
    with pytest.raises(InputError, match="unlike"):
        column(["13/01/2024"] + ["01/02/2024"] * 5 + ["01/13/2024"])
    with pytest.raises(InputError, match="unlike"):
        column(["12.5"] * 9 + ["12,5"])
    with pytest.raises(InputError, match="no date in the order month-first"):
        column(["13/01/2024"], date_order="month-first")


def test_a_column_that_changes_character(column):
    assert column([""] * 20 + ["1"] * 20 + ["2,5", "high", "?"])[39:] == [1, 2.5, "high", None]


def test_free_text_may_look_like_a_date(column):
    cells = ["call", "write", "visit", "01/02/2024"]
    assert column(cells) == cells


def test_declared_categories_stay_as_typed(column):
    assert column(["007", "7", " 1.10"], settings={"columns": {"x": {"type": "categorical"}}}) == [
        "007",
        "7",
        "1.10",
    ]


def test_own_words_for_missing(column):
    assert column(["NA", "EU", "-"], missing=["-"]) == ["NA", "EU", None]
    assert column(["1"] * 9 + ["-999"], missing=["-999"])[8:] == [1, None]


def test_labels_that_are_alike_get_a_note(read_text):
    notes = []
    read_text("a,y\n1,>50K\n2,>50K.\n", notes=notes)
    assert "'>50K' and '>50K.'" in notes[0]
