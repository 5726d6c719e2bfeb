"""One sheet of a workbook. The format cannot be streamed, so it is read whole."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, RawTable, readable
from stream_fs.files.formats.layout import HEAD_ROWS, Note, Row, find_layout, names_label, only_data
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.messages import cells
from stream_fs.text import listed

MAX_WORKBOOK_BYTES = 4 * 2**30
MAX_SHEET_CELLS = 200_000_000


def open_xlsx(source: Source, options: TableOptions, note: Note) -> RawTable:
    import fastexcel

    source.unpack()
    errors = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, fastexcel.FastExcelError
    with readable("an xlsx workbook", *errors):
        _check_size(source.path)
        book = fastexcel.read_excel(source.path.read_bytes())
        sheet, texts = _choose_sheet(book, options, note)
        numbers = _load(book, sheet, dtypes="float")
    # As text, a number comes rounded to nine decimals, so take it from the second reading.
    frame = pl.DataFrame(
        number.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != number).fill_null(False), text
        )
        for text, number in zip(texts, numbers, strict=True)
    )
    whole = Chunk(frame, np.arange(frame.height) + 1, 1.0)
    if frame.height:
        filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")).to_series()
        whole = whole.where(filled.to_numpy() & (whole.lines > (options.skip_rows or 0)))
    margin = next((at for at, column in enumerate(whole.frame) if column.is_not_null().any()), 0)
    layout = find_layout(_head(whole.frame[:, margin:]), options, note)
    body, lines = whole.frame[layout.skipped :], whole.lines[layout.skipped :]
    if any(column.str.contains(r"\d,\d").any() for column in body):
        # Beside decimal commas the text 1.234 is in doubt, and a cell that holds that number is not.
        typed = _load(book, sheet, skip_rows=int(lines[0]) - 1, schema_sample_rows=None)
        body = pl.DataFrame(
            text.cast(pl.Float64, strict=False) if column.dtype.is_numeric() else text
            for text, column in zip(body, typed, strict=True)
        )
    body = body[:, margin : margin + len(layout.names)]
    body.columns = layout.names
    return RawTable(layout.names, lambda floats: only_data(iter([Chunk(body, lines, 1.0)]), note), unit="row")


def _load(book: Any, sheet: str, skip_rows: int = 0, **options: Any) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=skip_rows, **options).to_polars()


def _head(frame: pl.DataFrame) -> list[Row]:
    return [[cells.tidy(cell or "") for cell in row] for row in frame.head(HEAD_ROWS).iter_rows()]


def _choose_sheet(book: Any, options: TableOptions, note: Note) -> tuple[str, pl.DataFrame]:
    """The one asked for, or the first that names the label, or the first."""
    if options.sheet not in (None, *book.sheet_names):
        raise InputError(f"there is no sheet {options.sheet!r}; the sheets are {listed(book.sheet_names)}")
    candidates = [options.sheet] if options.sheet else book.sheet_names
    sheets = ((sheet, _load(book, sheet, dtypes="string")) for sheet in candidates)
    chosen = next(sheets, None)
    if chosen is None:
        raise InputError("the workbook has no sheet")

    def has_label(sheet: tuple[str, pl.DataFrame]) -> bool:
        return any(names_label(row, options) for row in _head(sheet[1]))

    if not has_label(chosen):
        chosen = next(filter(has_label, sheets), chosen)
    if len(candidates) > 1:
        note(f"read the sheet {chosen[0]!r}; --sheet chooses among {listed(candidates)}")
    return chosen


def _check_size(path: Path) -> None:
    """The library holds the whole rectangle around a sheet's values, and aborts if it cannot."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"the workbook unpacks to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}"
            )
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                start = sheet.read(4_096)
                # The stated dimension also counts cells that only have a style.
                if _area(re.finditer(rb'<dimension ref="\w+:([A-Z]+)(\d+)', start)) > MAX_SHEET_CELLS:
                    values = re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
                    if _area(values) > MAX_SHEET_CELLS:
                        raise InputError(
                            f"a sheet spans over {MAX_SHEET_CELLS:,} cells; delete its stray far ones"
                        )


def _area(references: Iterable[re.Match[bytes]]) -> int:
    width = height = 0
    for letters, row in (reference.groups() for reference in references):
        column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
        width, height = max(width, column), max(height, int(row))
    return width * height
