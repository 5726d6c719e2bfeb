"""One reader for every command: a file's rows as cleaned blocks."""

import string
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stream_fs.errors import InputError
from stream_fs.files.chunks import Chunk, Problem, unnamed
from stream_fs.files.cleaning.columns import Cleaned, Cleaner
from stream_fs.files.formats.arff import open_arff
from stream_fs.files.formats.delimited import open_delimited
from stream_fs.files.formats.jsonl import open_jsonl
from stream_fs.files.formats.layout import Note
from stream_fs.files.formats.parquet import open_parquet
from stream_fs.files.formats.xlsx import open_xlsx
from stream_fs.files.ids import RunningIds
from stream_fs.files.names import find_column, no_such_column
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block, Coded
from stream_fs.messages.events import RowId
from stream_fs.messages.patterns import escaped, matcher, parts_of
from stream_fs.messages.settings import RECORD_TIME, Settings

_OPENERS = {
    "csv": open_delimited,
    "parquet": open_parquet,
    "xlsx": open_xlsx,
    "arff": open_arff,
    "jsonl": open_jsonl,
}


class Rows(NamedTuple):
    block: Block
    lines: np.ndarray
    share_read: float | None
    problems: Sequence[Problem]


class Roles:
    """Which column is the label and which the key, and the settings with the schema's types added."""

    def __init__(
        self,
        names: Sequence[str],
        categorical: Sequence[str],
        options: TableOptions,
        settings: Mapping[str, Any],
    ) -> None:
        if len(names) > Limits().columns + 2:
            raise InputError(f"the table has {len(names):,} columns, and the limit is {Limits().columns:,}")
        if options.label is None and not options.unlabelled:
            raise InputError(f"name the label column with --label, such as --label {names[-1]!r}")
        self.label = None if options.label is None else find_column(options.label, names, "the label")
        self.id = None if options.id is None else find_column(options.id, names, "the id")
        if self.label is not None and self.label == self.id:
            raise InputError(f"column {self.id!r} cannot be both the label and the id")
        self.settings, self._names, known = dict(settings), names, set(names)
        checked = Settings().changed(settings) if settings else Settings()
        if checked.ignore:
            # What is spelled just as a column is means that column alone, commas and stars included.
            self.settings["ignore"] = [escaped(text) if text in known else text for text in checked.ignore]
            checked = checked.changed({"ignore": self.settings["ignore"]})
        categorical = [name for name in categorical if checked.column_type(name) != "ignore"]
        if declared := {name: {"type": "categorical"} for name in categorical if self.is_feature(name)}:
            self.settings["columns"] = declared | dict(settings.get("columns") or {})
            checked = checked.changed(self.settings)
        self.read_for(checked)
        named = {
            "a declared type": checked.columns,
            "keep": checked.keep or (),
            "a cost": checked.costs or (),
        }
        #: A sentence for each column that the settings name and the table lacks.
        self.unknown = [
            no_such_column(n, names, role) for role, some in named.items() for n in some if n not in known
        ] + [
            no_such_column(part, names, "ignore")
            for text in checked.ignore or ()
            for part in parts_of(text)
            if not any(map(matcher((part,)), names))
        ]

    def read_for(self, settings: Settings) -> None:
        """Takes up all the settings that the rows will meet."""
        for name, role in settings.roles.items():
            if name == self.label:
                raise InputError(f"column {name!r} cannot be both the label and the {role}")
            if name not in self._names and name != RECORD_TIME:
                raise InputError(no_such_column(name, self._names, f"the {role}"))
        self._met = settings
        #: The id's column, unless it also has a role, and so comes among the values.
        self.only_id = None if self.id in settings.roles else self.id

    def is_feature(self, name: str) -> bool:
        return name not in (self.label, self.id)

    def stays_as_typed(self, name: str) -> bool:
        # A pattern to ignore may fit the label's name too, which does not change how labels are read.
        is_declared = name != self.label or name in self._met.columns
        return is_declared and self._met.stays_as_typed(name)


def keys(series: pl.Series) -> list[RowId | None]:
    """A key column's cells as ids, or None where there is none."""
    if series.dtype.is_float():
        return [None if key is None or key != key else f"{key!r}".removesuffix(".0") for key in series]
    return unnamed(series).cast(pl.String).str.strip_chars().replace("", None).to_list()


class TableReader:
    """Reads a table once, a chunk at a time. `note` hears what was skipped or assumed."""

    def __init__(
        self, source: Source, options: TableOptions, settings: Mapping[str, Any], note: Note
    ) -> None:
        self._source, self._options = source, options
        self._said: set[str] = set()
        self._note = note
        file_format = options.file_format or source.file_format()
        if file_format == "arff" and not options.missing:
            self._options = replace(options, missing=("?",))  # A declared value such as NA is a value.
        with self._naming_source():
            if file_format not in _OPENERS:
                raise InputError(f"a table must be one of {', '.join(_OPENERS)}, and this is {file_format}")
            self._raw = _OPENERS[file_format](source, options, self._say)
            self.roles = Roles(self._raw.names, self._raw.categorical, options, settings)
        if self._raw.may_widen:
            self.roles.unknown = []
        self.unit = self._raw.unit
        self._spellings: dict[str, str] = {}
        self._count = 0

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._note(text)

    @contextmanager
    def _naming_source(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise (
                error if str(error).startswith(self._source.name + ": ") else self._source.error(str(error))
            ) from None

    def rows(self, *, content_ids: bool = True) -> Iterator[Rows]:
        """Without `content_ids`, rows that have no key are numbered from 0, which is quicker."""
        cleaner = Cleaner(self._options, self.roles.stays_as_typed, self.reread, self._locate)
        cleaner.doubts_points |= self._raw.delimiter == ";" and self._options.decimal is None
        self._ids = RunningIds() if content_ids else None
        with self._naming_source():
            for position, chunk in enumerate(self._raw.chunks(cleaner.plain)):
                self._chunk = chunk
                if position == 0 and self._options.decimal is None:
                    cleaner.look_for_decimal_commas(chunk.frame)
                yield self._clean(chunk, cleaner)

    def _clean(self, chunk: Chunk, cleaner: Cleaner) -> Rows:
        if not len(chunk.lines):
            return Rows(Block([], {}), chunk.lines, chunk.share_read, chunk.problems)
        ids: Any
        if self.roles.id is None:
            ids = self._own_ids(chunk.frame)
        elif None in (ids := keys(chunk.frame[self.roles.id])):
            has_id = np.array([key is not None for key in ids])
            lacking = [Problem(int(line), "the row has no id") for line in chunk.lines[~has_id]]
            return self._clean(
                chunk.where(has_id)._replace(problems=sorted([*chunk.problems, *lacking])), cleaner
            )
        columns: dict[str, Any] = {
            s.name: cleaner.series(s) for s in chunk.frame if s.name != self.roles.only_id
        }
        labels = None if self.roles.label is None else columns.pop(self.roles.label)
        self._compare_spellings(labels)
        return Rows(Block(ids, columns, labels), chunk.lines, chunk.share_read, chunk.problems)

    def _own_ids(self, frame: pl.DataFrame) -> Sequence[int] | np.ndarray:
        self._count += frame.height
        return self._ids.next_for(frame) if self._ids else range(self._count - frame.height, self._count)

    def _compare_spellings(self, labels: Cleaned | None) -> None:
        if isinstance(labels, Coded) and len(self._spellings) <= Limits().classes:
            for label in filter(lambda label: isinstance(label, str), labels.values):
                letters = unicodedata.normalize("NFKC", label).casefold().rstrip("." + string.whitespace)
                if len(letters) > 1 and (first := self._spellings.setdefault(letters, label)) != label:
                    self._say(f"the labels {first!r} and {label!r} are alike, but count as two classes")

    def reread(self) -> Iterator[pl.DataFrame]:
        return (chunk.frame for chunk in ([self._chunk] if self._source.is_pipe else self._raw.chunks(set())))

    def _locate(self, name: str, text: str) -> str:
        found = unnamed(self._chunk.frame[name]).cast(pl.String).str.contains(text, literal=True).arg_true()
        line = f"{self.unit} {self._chunk.lines[found[0]]}, " if len(found) else ""
        return f"{line}column {name!r}"
