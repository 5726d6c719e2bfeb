"""Runs a script through the processor, and goes on from where an earlier run stopped."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Protocol

import msgspec

from stream_fs.engine.failures import DatasetError
from stream_fs.engine.processor import Processor
from stream_fs.errors import InputError, StreamFSError
from stream_fs.files.script import STEP_EVENTS, Script, Step
from stream_fs.files.state import Position, StateFolder
from stream_fs.files.table import TableReader
from stream_fs.files.unapplied import write_log
from stream_fs.messages.alerts import Alert
from stream_fs.messages.blocks import Block
from stream_fs.messages.updates import Update
from stream_fs.text import plain


class Audience(Protocol):
    def update(self, update: Update) -> None: ...
    def alert(self, alert: Alert) -> None: ...
    def reject(self, dataset: str | None, cause: str, where: str) -> None: ...
    def note(self, text: str) -> None: ...
    def advance(self, count: int, share: float | None) -> None: ...
    def types(self, types: dict[str, str]) -> None: ...


class Replay:
    """A position in the input is a line: the last one whose event has been applied."""

    def __init__(
        self, script: Script, processor: Processor, audience: Audience, folder: StateFolder | None
    ) -> None:
        self._script, self._processor, self._audience, self._folder = script, processor, audience, folder
        self._position = Position(name=plain(script.source.name), settings=_canonical(script.settings))
        location = script.table and script.source.location
        #: What `Position.tables` knows the input by.
        self._table = location and _canonical([script.dataset, plain(str(location)), script.options.sheet])
        self._is_saved = True
        self._is_within_step = self._is_interrupted = False
        self._printed = 0
        #: What has come through a pipe since the last snapshot.
        self._unsaved: list[Step] = []
        self._failure: DatasetError | None = None
        self._types: dict[str, str] | None = None

    def run(self, earlier: Position) -> int:
        """Returns how many of the input's events were rejected."""
        script, position = self._script, self._position
        position.tables = earlier.tables
        if self._folder and self._continues(earlier):
            if earlier.reports is not None and (position.size, position.settings) == (
                earlier.size,
                earlier.settings,
            ):
                self._audience.note(f"the state already holds {position.name}, so these are its last reports")
                self._show_reports(earlier.reports)
                return earlier.rejected
            # The last row that was read may have been half written. Read again, it replaces itself.
            is_last_in_doubt = script.table and earlier.tables and position.size > earlier.size
            position.line = max(0, earlier.line - bool(is_last_in_doubt))
            position.rejected = earlier.rejected if earlier.reports is None else 0
            if position.line and script.settings and position.settings != earlier.settings:
                self._show(self._apply(script.configuring(list(self._processor.datasets))))
        elif self._folder:
            self._refuse_changed_table()
            if earlier.digest and earlier.line and earlier.reports is None:
                self._audience.note(f"the state holds {earlier.name} only as far as line {earlier.line:,}")
        if self._folder:
            self._printed = self._folder.printed_line(position)
        if line := max(position.line, self._printed):
            self._audience.note(f"resuming after {script.place(line)}")
        script.source.on_idle = self._save_while_idle
        steps = script.steps(after=position.line)
        try:
            self._take_all(steps)
            return self._close()
        except DatasetError as error:
            raise StreamFSError(f"{error}{self._keep_unapplied(error, steps)}") from error

    def _take_all(self, steps: Iterator[Step]) -> None:
        try:
            for step in steps:
                self._unsaved += [step] * bool(self._folder and self._script.source.is_pipe)
                self._raise_failure()
                self._take(step)
        except KeyboardInterrupt, InputError:
            self._raise_failure()
            # What came through a pipe cannot be read again.
            if self._folder and not self._is_saved and not self._is_within_step:
                self._folder.save(self._processor, self._position)
            raise
        self._raise_failure()

    def _save_while_idle(self) -> None:
        """An error has to wait, since it would end the reader and lose what that holds."""
        if self._failure is None:
            try:
                self._save_if_due()
            except DatasetError as error:
                self._failure = error

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _keep_unapplied(self, error: DatasetError, rest: Iterator[Step]) -> str:
        """The last snapshot stays, as the only sound state. Gives the end of the error's sentence."""
        if not self._folder:
            return ""
        if not self._script.source.is_pipe:
            return "; the state is as it was last saved, and the same command goes on from there"
        path = self._folder.new_log()
        self._audience.note(f"{error}; the input goes to {path} until it ends")
        self._script.source.on_idle = lambda: None
        with path.open("xb") as file, suppress(KeyboardInterrupt):
            write_log(file, chain(self._unsaved, rest), self._script.dataset)
        return f"; the state is as it was last saved, so run {path} on it before any newer input"

    def _continues(self, earlier: Position) -> bool:
        """Whether the input is the earlier one, or has only grown since."""
        script, position = self._script, self._position
        if script.source.is_pipe:
            return False
        position.digest, position.size = script.source.digest()
        position.reading = _canonical([script.dataset, script.table and [script.options, script.settings]])
        if position.reading != earlier.reading:
            return False
        has_grown = 0 < earlier.size < position.size
        return earlier.digest == (script.source.digest(earlier.size)[0] if has_grown else position.digest)

    def _refuse_changed_table(self) -> None:
        """Rows that the state holds under other ids would count twice."""
        script = self._script
        held, dataset = (
            self._position.tables.get(self._table or ""),
            self._processor.datasets.get(script.dataset),
        )
        if held is None or dataset is None or not dataset.rows + dataset.waiting:
            return
        assert script.table
        if script.table.roles.id is None and isinstance(held, int):
            reader = TableReader(script.source, script.options, script.settings, lambda text: None)
            reader.roles = script.table.roles
            if any(held in rows.block.ids for rows in reader.rows()):
                return
            cause = (
                "its earlier rows have changed since the state read them, and have no --id to tell them by"
            )
        elif script.table.roles.id == held:
            return
        else:
            cause = "the state read it with " + (f"--id {held!r}" if isinstance(held, str) else "no --id")
        raise script.source.error(
            f"{cause}, so rows would count twice; start a new --state, "
            "or if all these rows are new, give the file another name or read it from standard input"
        )

    def _take(self, step: Step) -> None:
        self._is_within_step = True
        messages = self._apply(step)
        self._show(messages)
        if self._types is None and len(step.lines) >= STEP_EVENTS:
            self._show_types()  # Early, so that a wrong one is seen before a long run ends.
        self._audience.advance(len(step.lines), step.share_read)
        if line := step.last_line:
            self._position.line, self._is_saved = line, False
            if self._table and self._script.table and isinstance(step.work, Block):
                self._position.tables[self._table] = self._script.table.roles.id or int(step.work.ids[-1])
            if self._folder and self._position.digest and messages:
                self._folder.mark_printed(self._position)
        self._is_within_step = False
        if self._is_interrupted:
            raise KeyboardInterrupt
        if line:
            self._save_if_due()

    def interrupt(self, *_: object) -> None:
        """A signal handler. A step is finished first, so that the state is whole, unless asked twice."""
        if self._is_interrupted or not (self._folder and self._is_within_step):
            raise KeyboardInterrupt
        self._is_interrupted = True

    def _apply(self, step: Step) -> list[Update | Alert]:
        """Names the rejected events, and returns what no earlier run has printed."""
        script, lines = self._script, step.lines
        if isinstance(step.work, Block):
            outcome = self._processor.add_block(script.dataset, step.work)
        else:
            outcome = self._processor.process(step.work)
        rejections = [(int(lines[at]), cause, dataset) for at, dataset, cause in outcome.rejections]
        rejections += [(line, cause, None) for line, cause in step.problems]
        self._position.rejected += len(rejections)
        for line, cause, dataset in sorted(rejections, key=lambda rejection: rejection[0]):
            self._audience.reject(dataset, cause, script.place(line))
        updates = [update for at, update in outcome.updates if not 0 < lines[at] <= self._printed]
        is_printed = len(lines) and 0 < lines[-1] <= self._printed
        return _in_order(updates, [] if is_printed else outcome.alerts)

    def _close(self) -> int:
        datasets = self._processor.datasets
        messages = self._apply(self._script.reporting(list(self._script.datasets | dict.fromkeys(datasets))))
        reports = [message for message in messages if isinstance(message, Update)]
        self._show([message for message in messages if isinstance(message, Alert)])
        self._position.reports = reports
        if self._folder:
            self._folder.save(self._processor, self._position)
        if not reports:
            self._audience.note("there is no dataset to report on")
        self._show_reports(reports)
        return self._position.rejected

    def _show(self, messages: Sequence[Update | Alert]) -> None:
        for message in messages:
            if isinstance(message, Alert):
                self._audience.alert(message)
            else:
                self._audience.update(message)

    def _show_reports(self, reports: Sequence[Update]) -> None:
        self._show_types()
        self._show(reports)

    def _show_types(self) -> None:
        dataset = self._script.table and self._processor.datasets.get(self._script.dataset)
        if dataset and dataset.types != self._types:
            self._types = dataset.types
            self._audience.types(self._types)

    def _save_if_due(self) -> None:
        if self._folder and not self._is_saved and self._folder.is_save_due:
            self._folder.save(self._processor, self._position)
            self._is_saved = True
            self._unsaved.clear()


def _in_order(updates: list[Update], alerts: list[Alert]) -> list[Update | Alert]:
    """Each alert before its dataset's first update of a later event, or else at the end."""
    waiting: dict[str, deque[Alert]] = defaultdict(deque)
    for alert in alerts:
        waiting[alert.dataset].append(alert)
    messages: list[Update | Alert] = []
    for update in updates:
        own = waiting[update.dataset]
        while own and own[0].sequence < update.sequence:
            messages.append(own.popleft())
        messages.append(update)
    return [*messages, *chain.from_iterable(waiting.values())]


def _canonical(value: Any) -> str:
    return msgspec.json.encode(value, order="sorted").decode()
