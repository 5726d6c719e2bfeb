"""Finds the table in a sheet or a text: below any title, with or without a header, above any total."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, unnamed
from stream_fs.files.options import TableOptions
from stream_fs.messages import cells
from stream_fs.text import counted

Row = list[str]
Note = Callable[[str], None]

HEAD_ROWS = 100
_TOTAL = re.compile(r"\s*(grand total|totals?|sum|summe|gesamt|average|mean):?\s*", re.IGNORECASE)


class Layout(NamedTuple):
    names: list[str]
    #: How many of the rows given to `find_layout` come before the first row of data.
    skipped: int
    #: Cells in a row, which counts empty columns at the right that have no name.
    width: int


def names_label(row: Row, options: TableOptions) -> bool:
    label = cells.tidy(str(options.label)).casefold()
    by_name = options.label is not None and not label.lstrip("-").isdigit()
    return by_name and any(cell.casefold() == label for cell in row)


def find_layout(rows: Sequence[Row], options: TableOptions, note: Note) -> Layout:
    """`rows` are the first that are not empty, with tidy cells."""
    if not rows:
        raise InputError("there is no table: the input is empty")
    top = 0 if options.skip_rows is not None else _top(rows, options)
    first, body = rows[top], rows[top + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = names_label(first, options) or _is_header(first, body)
        if not has_header:
            note(f"found no header (see --header), so the columns are column_1 to column_{len(first)}")
    if top:
        note(f"skipped {counted(top, 'row')} above the table")
    if not has_header:
        first, body = [""] * len(first), rows[top:]
    elif body and _is_units(body[0], body[1:], options):
        note("skipped the row below the header, which holds units and no values")
        body = body[1:]
    elif body and len(first) + 1 == min(map(len, body)) and all(row[0] and row[-1] for row in body):
        first = ["", *first]  # R gives no name to its column of row names
    used = len(first)
    while has_header and not first[used - 1] and not any(any(row[used - 1 : used]) for row in body):
        used -= 1
    return Layout(unique_names(first[:used], note), len(rows) - len(body), len(first))


def unique_names(header: Sequence[str], note: Note) -> list[str]:
    taken = set(header)
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for position, given in enumerate(header, 1):
        name = stem = given or f"column_{position}"
        while name in names or (name != given and name in taken):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        if given and name != given:
            note(f"more than one column is named {given!r}, so column {position} is now {name!r}")
        names[name] = None
    return list(names)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _top(rows: Sequence[Row], options: TableOptions) -> int:
    """The position of the header, or of the first row of data."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    full_above = 0
    for position, row in enumerate(rows):
        if names_label(row, options) and _filled(row) > width // 2 and options.header is not False:
            return position
        full_above += _filled(row) > max(width // 2, 2)
        if full_above > 2:
            break
    # A spreadsheet pads a title with empty cells. Sparse rows count as one only above a full header.
    start = next(
        position
        for position, row in enumerate(rows)
        if len(row) >= width - 1 and (len(row) > 1 or width == 1)
    )
    for position, row in enumerate(rows[start:], start):
        if _filled(row) > max(width // 2, 1):
            is_header = (
                options.header is not False and _filled(row) >= width - 1 and not any(map(_is_number, row))
            )
            unseen = not any(
                cell == below
                for other in rows[position + 1 :]
                for cell, below in zip(row, other, strict=False)
                if cell
            )
            return position if is_header and unseen else start
    return start


def _is_number(cell: str) -> bool:
    return cells.read(cell) is not None


def _columns(first: Row, body: Sequence[Row]) -> Iterator[tuple[str, list[str], bool]]:
    """Each cell of the row, the known cells below it, and whether those are numbers."""
    for position, cell in enumerate(first[:200]):
        below = [row[position] for row in body if len(row) > position]
        known = [text for text in below if text and text not in cells.MISSING]
        yield cell, known, sum(map(_is_number, known)) > 0.8 * len(known)


def _is_header(first: Row, body: Sequence[Row]) -> bool:
    if len(first) > 2 and first == [str(position) for position in range(len(first))]:
        return True
    words_over_numbers = new_words = like_data = 0
    body = [row for row in body if row != first]  # as where two files were joined
    for cell, below, numeric in _columns(first, body):
        if not cell:
            continue
        if cell in below or cell in cells.MISSING or (numeric and _is_number(cell)):
            like_data += 1
        elif numeric:
            words_over_numbers += 1
        elif len(set(below)) <= len(below) / 4:
            new_words += 1
    if not like_data or words_over_numbers > like_data:
        return True
    if not words_over_numbers and 4 * new_words <= like_data:
        return False
    raise InputError("the first row may be a header or data; give --header or --no-header")


def _is_units(row: Row, body: Sequence[Row], options: TableOptions) -> bool:
    """Whether the row has words over columns of numbers, and no cell that is like those below it."""
    units = 0
    for cell, below, numeric in _columns(row, body):
        if cell and (_is_number(cell) or cell in below):
            return False
        units += numeric and bool(cell) and cell not in cells.MISSING and cell not in options.missing
    return units >= 2 and len(body) >= 5


def only_data(chunks: Iterator[Chunk], note: Note) -> Iterator[Chunk]:
    """Leaves out empty rows, repeats of the header, and a last row of totals."""
    chunks = map(_without_empty_rows, chunks)
    chunk = next(chunks, None)
    while chunk is not None:
        if not _ends_in_total(chunk.frame):
            yield chunk
            chunk = next(chunks, None)
            continue
        following = next((later for later in chunks if len(later.lines) or later.problems), None)
        if following is None:
            note("skipped the last row, which holds totals")
            chunk = chunk.where(chunk.lines != chunk.lines[-1])
        yield chunk
        chunk = following


def _without_empty_rows(chunk: Chunk) -> Chunk:
    first, title = unnamed(chunk.frame.to_series()), chunk.frame.columns[0]
    text = first.str.strip_chars().fill_null("") if first.dtype == pl.String else None
    suspects = first.is_null() if text is None else (text == "") | (text.str.strip_chars("\ufeff") == title)
    if not suspects.any():
        return chunk
    rows = chunk.frame.filter(suspects).select(
        pl.all().cast(pl.String).str.strip_chars(" \t\ufeff").fill_null("")
    )
    empty = pl.all_horizontal(pl.all() == "")
    header = pl.all_horizontal(pl.nth(position) == name for position, name in enumerate(rows.columns[:20]))
    kept = np.ones(len(first), bool)
    kept[suspects.to_numpy()] = ~rows.select(empty | header).to_series().to_numpy()
    return chunk.where(kept)


def _ends_in_total(frame: pl.DataFrame) -> bool:
    last = frame.row(-1) if frame.height else ()
    position, cell = next(((at, cell) for at, cell in enumerate(last) if cell not in (None, "")), (0, None))
    if not isinstance(cell, str) or not _TOTAL.fullmatch(cell):
        return False
    column = frame.to_series(position)
    # A full row may be data whose category is "Total", unless the word stands under numbers.
    under_numbers = frame.height > 1 and _is_number(cells.tidy(column[-2] or ""))
    return (column == cell).sum() == 1 and (
        under_numbers or not all(value not in (None, "") for value in last)
    )
