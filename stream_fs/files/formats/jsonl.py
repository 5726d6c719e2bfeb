"""A table as JSON Lines: one object for each row."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, Problem, RawTable, text_frame
from stream_fs.files.formats.layout import Note
from stream_fs.files.logs import json_lines
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.limits import Limits


def open_jsonl(source: Source, options: TableOptions, note: Note) -> RawTable:
    def read() -> Iterator[Chunk]:
        names: dict[str, None] = {}
        for texts, lines, share, too_long in json_lines(source, options):
            rows, good_lines, problems = [], [], list(too_long)
            for text, line in zip(texts, lines, strict=True):
                try:
                    row = dict(
                        _flat(json.loads(text, parse_float=_fraction, parse_int=str, parse_constant=str))
                    )
                    if b"\\u" in text or not text.isascii():
                        json.dumps(row, ensure_ascii=False).encode()  # refuses half of a surrogate pair
                except ValueError, AttributeError, RecursionError:
                    problems.append(Problem(line, "the line is not a JSON object"))
                    continue
                if not row.keys() <= names.keys():
                    names |= dict.fromkeys(row)
                    if len(names) > Limits().columns:
                        raise InputError(f"line {line:,} brings the table past {Limits().columns:,} columns")
                rows.append(row)
                good_lines.append(line)
            frame = text_frame([list(map(row.get, names)) for row in rows], list(names))
            yield Chunk(frame, np.array(good_lines, np.int64), share, problems)

    if source.start().lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        raise InputError("this is a JSON array; write one object on each line (JSON Lines)")
    rest, head = read(), []
    for chunk in rest:
        head.append(chunk)
        if chunk.frame.width:
            break
    else:
        raise InputError("there is no table: no line holds a JSON object")
    names = head[-1].frame.columns
    return RawTable(names, lambda floats: chain(head, rest) if source.is_pipe else read(), may_widen=True)


def _fraction(text: str) -> str:
    """The number 1.234 is never a thousand and more, whatever text in other columns suggests."""
    return text + "0" if text[-4:-3] == "." and "e" not in text.lower() else text


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Cells as text. A nested object's fields are columns named `outer.inner`."""
    for name, value in fields.items():
        if value is None or isinstance(value, str):
            yield prefix + name, value
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value)
