"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator, Set
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, RawTable, chunk_rows, readable
from stream_fs.files.formats.layout import Note, unique_names
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.messages import cells


def open_arff(source: Source, options: TableOptions, note: Note) -> RawTable:
    import arff

    source.unpack()
    errors = (arff.ArffException, ValueError, IndexError)

    def lines() -> Iterator[str]:
        held = ""
        for text, _ in chain(source.texts(options.text_encoding), [("\n", None)]):
            *whole, held = (held + text).split("\n")
            yield from map(_arff_line, whole)

    def load() -> Any:
        return arff.load(lines(), return_type=arff.DENSE_GEN)

    with readable("ARFF", *errors):
        attributes = load()["attributes"]
    names = unique_names([cells.tidy(name) for name, _ in attributes], note)

    def chunks(floats: Set[str]) -> Iterator[Chunk]:
        rows, start = load()["data"], 1
        types = [pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String for _, kind in attributes]
        while True:
            some: list[list[Any]] = []
            try:
                some.extend(islice(rows, chunk_rows(names)))
            except errors:
                raise InputError(
                    f"row {start + len(some):,} of the data does not fit the attributes"
                ) from None
            if not some:
                return
            frame = pl.DataFrame(
                some, schema=list(zip(names, types, strict=True)), orient="row", strict=False
            )
            yield Chunk(frame, np.arange(len(some)) + start)
            start += len(some)

    nominal = [name for name, (_, kind) in zip(names, attributes, strict=True) if isinstance(kind, list)]
    return RawTable(names, chunks, nominal, unit="row")


_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
# Within a value, as in {10%, 20%}, the sign is left alone.
_QUOTED_OR_COMMENT = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|(?<=[\s}])%.*""")


def _arff_line(line: str) -> str:
    """The library knows no dates, cuts fractions off integers, and wants spaces where Weka allows tabs.

    It also takes a comment only on a line of its own.
    """
    if "%" in line:
        line = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line)
    if not (attribute := _ATTRIBUTE.fullmatch(line.strip())):
        return line.replace("\t", " ") if line.startswith("@") else line
    name, kind = attribute.groups()
    for pattern, known in (("date", "string"), ("integer|real|numeric", "numeric")):
        kind = known if re.match(pattern, kind, re.IGNORECASE) else kind
    return f"@attribute {name} {kind}"
