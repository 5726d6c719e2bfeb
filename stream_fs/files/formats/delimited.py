"""CSV and its kin. Polars parses regular text; the `csv` module takes the rest, and names bad lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, Problem, RawTable, has_long_numbers, text_frame
from stream_fs.files.formats.layout import HEAD_ROWS, Layout, Note, Row, find_layout, names_label, only_data
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.limits import MAX_MESSAGE_BYTES
from stream_fs.messages import cells
from stream_fs.text import counted

_DELIMITERS = "\t;|,"
_QUOTE, _NEWLINE = b'"\n'
# Each chunk has a cost for each column, so a wide table is read in larger ones.
_BYTES_PER_COLUMN = 8_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))


def open_delimited(source: Source, options: TableOptions, note: Note) -> RawTable:
    texts = source.texts(options.text_encoding)
    head, lines, delimiter = _read_head(texts, source.is_pipe, options)
    records = _records(lines, delimiter)
    layout = find_layout([row for _, row in records], options, note)
    above = (options.skip_rows or 0) + (records[layout.skipped - 1][0] if layout.skipped else 0)

    def chunks(floats: Set[str]) -> Iterator[Chunk]:
        body = chain(head, texts) if source.is_pipe else source.texts(options.text_encoding)
        least = 0 if source.is_pipe else layout.width * _BYTES_PER_COLUMN
        return only_data(
            _Parser(layout, delimiter, floats).chunks(_after(above, body), above + 1, least), note
        )

    return RawTable(layout.names, chunks, delimiter=delimiter)


def _read_head(
    texts: Iterator[tuple[str, float | None]], is_pipe: bool, options: TableOptions
) -> tuple[list[tuple[str, float | None]], list[str], str]:
    """The pieces read, their first lines, and the delimiter. A pipe is read no further than needed."""
    head, text, start = [], "", options.skip_rows or 0
    for piece in chain(texts, [("\n", None)]):
        head.append(piece)
        text += piece[0]
        lines = [line + "\n" for line in text.split("\n", start + HEAD_ROWS)[start:-1]]
        if len(text) > MAX_MESSAGE_BYTES and not lines:
            raise InputError(f"the first line is longer than the limit of {MAX_MESSAGE_BYTES:,} bytes")
        if len(lines) == HEAD_ROWS or len(text) > MAX_MESSAGE_BYTES:
            break
        rows = _records(lines, _delimiter(lines, options)) if is_pipe else []
        if any(len(row) > 1 and (options.header is False or names_label(row, options)) for _, row in rows):
            break
    if text[:4096].count("\0") > len(text[:4096]) / 4:
        raise InputError(
            f"this is not {options.text_encoding} text; if it is UTF-16, give --text-encoding utf-16"
        )
    return head, lines, _delimiter(lines, options)


def _records(lines: list[str], delimiter: str) -> list[tuple[int, Row]]:
    """The rows that are not empty, each with the line on which it ends."""
    reader = csv.reader(_unpadded(lines, delimiter), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cells.tidy(cell) for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterable[str]:
    return (line.strip(" \n") + "\n" for line in lines) if delimiter == " " else lines


def _delimiter(lines: list[str], options: TableOptions) -> str:
    if options.delimiter is not None:
        delimiter = "\t" if options.delimiter in (r"\t", "tab") else options.delimiter
        if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
            raise InputError("--delimiter must be one ASCII character, and no quote or line end")
        return delimiter
    if lines and (declared := re.fullmatch(rf"sep=([{_DELIMITERS}])\n", lines[0])):
        return declared[1]
    sample = lines[: max(5, 2**18 // max(map(len, lines), default=1))]
    filled = filter(None, map(str.strip, sample))
    shapes = {}
    for delimiter in _DELIMITERS:
        rows = [row for row in csv.reader(sample, delimiter=delimiter, skipinitialspace=True) if row]
        widths = Counter(map(len, reversed(rows))).most_common(1)
        if widths and widths[0][0] > 1:
            width, count = widths[0]
            named = any(
                names_label([cells.tidy(cell) for cell in row], options) for row in rows if len(row) > 1
            )
            # Decimal commas can split rows as evenly as the real delimiter, into one cell more at most.
            shapes[delimiter] = (named, round(count / len(rows), 1), width - (delimiter == ","))
    return max(shapes, key=shapes.__getitem__, default=" " if all(" " in line for line in filled) else ",")


def _after(count: int, texts: Iterable[tuple[str, float | None]]) -> Iterator[tuple[str, float | None]]:
    for text, share in texts:
        if count:
            *skipped, text = text.split("\n", count)
            count -= len(skipped)
        if not count:
            yield text, share


class _Parser:
    def __init__(self, layout: Layout, delimiter: str, floats: Set[str]) -> None:
        self.names, self.width = layout.names, layout.width
        self.delimiter = delimiter
        self.floats = floats

    def chunks(self, texts: Iterator[tuple[str, float | None]], line: int, least: int) -> Iterator[Chunk]:
        held, share = "", None
        for text, share in texts:
            held += text
            if len(held) >= least and (end := held.rfind("\n") + 1):
                chunk, line, unfinished = self._parse(held[:end], line)
                held = unfinished + held[end:]
                yield chunk._replace(share_read=share)
            if len(held) > MAX_MESSAGE_BYTES + least:
                raise InputError(
                    f"line {line} is over {MAX_MESSAGE_BYTES:,} bytes long, or has an unclosed quote"
                )
        if held:
            chunk, line, unfinished = self._parse(held.removesuffix("\n") + "\n", line)
            yield chunk._replace(share_read=share)
            if unfinished:
                raise InputError(f"line {line} has a quote that is never closed")

    def _parse(self, text: str, line: int) -> tuple[Chunk, int, str]:
        """The rows of whole lines, the number of the next line, and any last row whose quote is open."""
        data = text.encode()
        count = self._regular_lines(data)
        frame = self._parse_regular(data) if count else None
        if frame is not None and frame.height == count:
            return Chunk(frame, np.arange(line, line + count)), line + count, ""
        return self._parse_irregular(text, line)

    def _regular_lines(self, data: bytes) -> int:
        """The number of lines, if quotes only enclose whole cells and no cell is lacking. Otherwise 0."""
        codes = np.frombuffer(data, np.uint8)
        is_delimiter, is_newline = codes == ord(self.delimiter), codes == _NEWLINE
        count = int(np.count_nonzero(is_newline))
        if _QUOTE in data:
            is_quote = codes == _QUOTE
            quotes, quoted = np.flatnonzero(is_quote), np.logical_xor.accumulate(is_quote)
            is_edge = is_delimiter | is_newline | is_quote
            if (quoted & is_newline).any() or not (
                is_edge[quotes[::2] - 1] & is_edge[quotes[1::2] + 1]
            ).all():
                return 0
            is_delimiter &= ~quoted
        # Polars refuses a long row, so with the right total none can be short.
        return (
            count
            if self.delimiter != " " and np.count_nonzero(is_delimiter) == count * (self.width - 1)
            else 0
        )

    def _parse_regular(self, data: bytes) -> pl.DataFrame | None:
        for floats in [self.floats, set()][not self.floats :]:
            types = [pl.Float64 if name in floats else pl.String for name in self.names]
            types += [pl.String] * (self.width - len(types))
            schema = {f"column_{position}": dtype for position, dtype in enumerate(types, 1)}
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(data, has_header=False, separator=self.delimiter, schema=schema)
                named, unnamed = (
                    frame.get_columns()[: len(self.names)],
                    frame.get_columns()[len(self.names) :],
                )
                if any(has_long_numbers(column.to_numpy()) for column in named if column.dtype.is_float()):
                    continue
                if all(column.null_count() == len(column) for column in unnamed):
                    return pl.DataFrame(dict(zip(self.names, named, strict=True)))
        return None

    def _parse_irregular(self, text: str, line: int) -> tuple[Chunk, int, str]:
        padded_quote = rf'" +(?=[{re.escape(self.delimiter.strip(" "))}\n])'
        texts = list(io.StringIO(re.sub(padded_quote, '"', text) if self.delimiter != " " else text))
        reader = csv.reader(
            _unpadded(texts, self.delimiter), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        rows, lines, problems = [], [], []
        width, done = len(self.names), 0
        while done < len(texts):
            try:
                row = next(reader)
            except csv.Error as error:
                if "end of data" in str(error):
                    break
                reach = f", which runs to line {line + reader.line_num - 1}" * (reader.line_num > done + 1)
                problems.append(Problem(line + done, f"a quote is out of place in this row{reach}"))
            else:
                if len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
                    rows.append([cell or None for cell in row[:width]])
                    lines.append(line + done)
                elif "".join(row).strip():
                    problems.append(
                        Problem(
                            line + done,
                            f"the row has {counted(len(row), 'cell')}, and the table has {width:,}",
                        )
                    )
            done = reader.line_num
        chunk = Chunk(text_frame(rows, self.names), np.array(lines, np.int64), problems=problems)
        return chunk, line + done, "".join(islice(texts, done, None))
