"""The events that a file stands for. `run` applies them, and `feed` sends the very same."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stream_fs.errors import EventError
from stream_fs.files import logs
from stream_fs.files.chunks import Problem
from stream_fs.files.formats.layout import Note
from stream_fs.files.options import TableOptions
from stream_fs.files.source import Source
from stream_fs.files.table import TableReader
from stream_fs.messages import events
from stream_fs.messages.blocks import Block, Coded
from stream_fs.messages.codec import decode_event, encode
from stream_fs.messages.settings import Settings

Message = tuple[bytes, bytes]
# Short enough to keep the progress bar moving, and long enough to cost nothing.
STEP_EVENTS = 8_192
_EVENT_FIELDS = {field for kind in events.Event.__args__ for field in kind.__struct_fields__} | {"op"}


class Step(NamedTuple):
    """Some events in order, as rows to add or as messages, each with its line.

    A `configure` has the line of the event that it comes before, and a closing report has line 0.
    """

    work: Block | list[Message]
    lines: Sequence[int] | np.ndarray
    share_read: float | None = None
    problems: Sequence[Problem] = ()
    #: The line up to which nothing is left to apply, or 0 if the step ends within a line.
    last_line: int = 0

    def part(self, start: int, stop: int) -> Step:
        if start == 0 and stop >= len(self.lines):
            return self
        rows, work = slice(start, stop), self.work
        if isinstance(work, Block):
            columns = {name: _cut(column, rows) for name, column in work.columns.items()}
            work = Block(work.ids[rows], columns, _cut(work.labels, rows))
        else:
            work = work[rows]
        return self._replace(work=work, lines=self.lines[rows])


def _cut(column: Any, rows: slice) -> Any:
    if not isinstance(column, Coded):
        return None if column is None else column[rows]
    codes = column.codes[rows]
    if len(column.values) <= len(codes) // 8:
        return Coded(codes, column.values)
    used, places = np.unique(codes, return_inverse=True)
    return Coded(places - int((used < 0).any()), [column.values[code] for code in used.tolist() if code >= 0])


def _is_log(source: Source, options: TableOptions, file_format: str) -> bool:
    """A log's first lines may be bad, so a table needs a label or lines that show it to be one."""
    if file_format not in ("jsonl", "csv"):
        return file_format == "msgpack"
    start, records = source.start(), []
    for line in start.splitlines()[:20]:
        with suppress(ValueError, RecursionError):
            records.append(json.loads(line))
    maps = [record for record in records if isinstance(record, dict)]
    if any("op" in record and record.keys() <= _EVENT_FIELDS for record in maps):
        return True
    if options.label is not None or options.unlabelled:
        return False
    if file_format == "csv":
        return source.is_pipe and not any(delimiter in start for delimiter in b",;\t|")
    has_rows = len(maps) > 1 and all("op" not in record for record in maps)
    return not has_rows and not start.lstrip().startswith((b"[\n", b"[\r", b"[{"))


class Script:
    """A table is a `configure`, if there are settings, and an `add` for each row.

    In an event log, the same `configure` comes before each dataset's first event.
    """

    def __init__(
        self,
        source: Source,
        options: TableOptions,
        settings: Mapping[str, Any],
        dataset: str,
        note: Note,
        stored: Settings | None = None,
    ) -> None:
        """`stored` are the settings that the dataset already has."""
        self.source, self.dataset, self.settings = source, dataset, settings
        self.options = options
        self._format = options.file_format or source.file_format()
        self.table: TableReader | None = None
        self.unit = "message" if self._format == "msgpack" else "line"
        #: The datasets that the events so far have named and not dropped.
        self.datasets: dict[str, None] = {}
        if not _is_log(source, options, self._format):
            self.table = TableReader(source, options, settings, note)
            self.settings, self.unit = self.table.roles.settings, self.table.unit
            if stored:
                self.table.roles.read_for(stored.changed(self.settings))
            for sentence in self.table.roles.unknown:
                note(sentence)
        elif options.label is not None or options.id is not None:
            note("this is an event log, whose events hold their own labels and ids")

    def place(self, line: int) -> str:
        return f"{self.unit} {line}" if line else "the closing report"

    def steps(self, after: int = 0) -> Iterator[Step]:
        """The events of the lines past `after`, in steps of a steady size."""
        before = 0.0
        for step in self._table_steps(self.table) if self.table else self._log_steps():
            lines, reached = step.lines, step.share_read
            problems = sorted(problem for problem in step.problems if problem.line > after)
            start = bisect_right(lines, after)
            while start < len(lines) or problems:
                stop = (
                    bisect_right(lines, lines[start + STEP_EVENTS])
                    if start + STEP_EVENTS < len(lines)
                    else len(lines)
                )
                taken = len(problems) if stop == len(lines) else bisect_left(problems, (lines[stop],))
                share = reached and before + (reached - before) * (stop + 1) / (len(lines) + 1)
                is_whole = stop > start and (self.table is None or isinstance(step.work, Block))
                last_line = int(lines[stop - 1]) if is_whole else 0
                yield Step(*step.part(start, stop)[:2], share, problems[:taken], last_line)
                start, problems = stop, problems[taken:]
            before = reached or before

    def configuring(self, names: Sequence[str]) -> Step:
        return _for_each(names, events.Configure(settings=dict(self.settings)))

    def reporting(self, names: Sequence[str]) -> Step:
        return _for_each(names, events.Report())

    def _table_steps(self, table: TableReader) -> Iterator[Step]:
        for rows in table.rows():
            # Only now, so that a file that cannot be read changes nothing.
            if len(rows.lines) and not self.datasets:
                self.datasets[self.dataset] = None
                if self.settings:
                    yield self.configuring([self.dataset])._replace(lines=rows.lines[:1])
            yield Step(*rows)
        if not self.datasets:
            raise self.source.error("the table has a header and no rows")

    def _log_steps(self) -> Iterator[Step]:
        is_json = self._format != "msgpack"
        for records in (
            logs.json_lines(self.source, self.options) if is_json else logs.msgpack_records(self.source)
        ):
            messages: list[Message] = []
            lines, problems = [], list(records.problems)
            for message, line in zip(records.messages, records.lines, strict=True):
                try:
                    event = decode_event(message)
                except EventError as error:
                    problems.append(Problem(line, str(error)))
                    continue
                name = event.dataset or self.dataset
                if type(event) is events.Drop:
                    self.datasets.pop(name, None)
                elif name not in self.datasets and type(event) is not events.Resume:
                    self.datasets[name] = None
                    if self.settings:
                        messages += self.configuring([name]).work  # type: ignore[arg-type]
                        lines.append(line)
                messages.append((name.encode(), message))
                lines.append(line)
            yield Step(messages, lines, records.share_read, problems)


def _for_each(names: Sequence[str], event: events.Event) -> Step:
    return Step([(name.encode(), encode(event)) for name in names], [0] * len(names))


def as_messages(step: Step, dataset: str) -> Iterator[Message]:
    """The step's events as bytes. A row names every column, as it does in its block."""
    if not isinstance(step.work, Block):
        yield from step.work
        return
    key = dataset.encode()
    # A few rows at a time, since Python's numbers take four times the room of an array's.
    size = max(1, 200_000 // (len(step.work.columns) + 1))
    for start in range(0, len(step.lines), size):
        block = step.part(start, start + size).work
        assert isinstance(block, Block)
        columns = (_cells(column, len(block.ids)) for column in (block.labels, *block.columns.values()))
        for row_id, label, *values in zip(block.ids, *columns, strict=True):
            add = events.Add(id=row_id, values=dict(zip(block.columns, values, strict=True)), label=label)
            yield key, encode(add, "msgpack")


def _cells(column: Any, rows: int) -> list[Any]:
    if isinstance(column, Coded):
        return np.array([*column.values, None], object)[column.codes].tolist()
    return [None] * rows if column is None else [cell if cell == cell else None for cell in column.tolist()]
