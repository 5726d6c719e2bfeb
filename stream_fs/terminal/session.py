"""All that a command shows while it works. Updates go to standard output, and the rest to standard error."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.page import History, render_report
from stream_fs.terminal.alerts import Printer
from stream_fs.terminal.rejections import Rejections
from stream_fs.terminal.updates import PlainConsole
from stream_fs.text import counted, listed, plain

COMPILING = "Compiling kernels for this machine. This happens once, and can take a minute."


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        count = task.fields["count"]
        rate = f"  {count / task.elapsed:,.0f}/s" if count and task.elapsed else ""
        return Text(counted(count, task.fields["noun"]) + rate)


class Session:
    """Use it in a `with` block. On a terminal it shows progress, and leaves no trace of that.

    With `report`, it ends by writing the page of all that it has shown, under the name `source`.
    """

    def __init__(
        self,
        as_json: bool = False,
        report: Path | None = None,
        source: str | None = None,
        *,
        alerts: bool = False,
    ) -> None:
        self.printer = Printer(as_json)
        # A program that reads JSON may take every line for an update.
        self._shows_alerts = alerts or not as_json
        self.count = 0
        self._rejections = Rejections()
        self._report, self._source, self._history = report, source, History() if report else None
        self._errors = PlainConsole(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            TaskProgressColumn(),
            _Rate(),
            TimeElapsedColumn(),
            console=self._errors,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=5,
            disable=not self._errors.is_interactive,
        )
        self._task = self._progress.add_task("reading", total=None, count=0, noun="row")
        self._shares_screen = self._errors.is_interactive and self.printer.console.is_terminal
        if self._shares_screen and not as_json:
            self.printer.console = self._errors  # which knows how to print above its progress bar

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()
        for line in self._rejections.summary():
            self.say(line, "red")
        # Ctrl-C is the usual end of a run on a live pipe.
        if self._report and self._history and error_type in (None, KeyboardInterrupt):
            self._report.write_text(render_report(self._history, self._source), encoding="utf-8", newline="")
            self.say(f"Wrote {self._report}.")

    def announce_compiling(self) -> None:
        from stream_fs import compiled

        compiled.on_first_compile(lambda: self.say(COMPILING))

    def stage(self, description: str, noun: str | None = None) -> None:
        fields = {"noun": noun} if noun else {}
        self._progress.update(self._task, description=description, **fields)  # type: ignore[arg-type]

    def advance(self, count: int, share: float | None) -> None:
        self.count += count
        # Just short of the end, as the clock of a finished task would stop.
        done = share and min(share, 0.999)
        self._progress.update(self._task, total=share and 1, completed=done, count=self.count)

    def update(self, update: Update) -> None:
        if self._history:
            self._history.record(update)
        with self._clear_of_progress():
            self.printer.show(update)

    def alert(self, alert: Alert) -> None:
        if self._history:
            self._history.alert(alert)
        if self._shows_alerts:
            with self._clear_of_progress():
                self.printer.show(alert)

    @contextmanager
    def _clear_of_progress(self) -> Iterator[None]:
        in_the_way = self._shares_screen and self.printer.as_json
        if in_the_way:
            self._progress.stop()
        yield
        if in_the_way:
            self._progress.start()

    def say(self, text: str, style: str = "dim") -> None:
        self._errors.print(Text(plain(text), style), soft_wrap=True)

    def narrate(self, text: str, style: str = "", gap: bool = False) -> None:
        """Prose that stands among the updates, unless those are JSON."""
        console = self._errors if self.printer.as_json else self.printer.console
        console.print(Text("\n" * gap + plain(text), style))

    def note(self, text: str) -> None:
        self.say(f"note: {text}", "yellow")

    def reject(self, dataset: str | None, cause: str, where: str) -> None:
        if self._history:
            self._history.reject(dataset, cause, where)
        if self._rejections.is_shown(cause):
            self.say(f"{where}: {cause}", "red")

    def types(self, types: dict[str, str]) -> None:
        names = defaultdict(list)
        for name, column_type in types.items():
            names[column_type].append(name)
        for column_type in ("numeric", "categorical"):
            if some := names[column_type]:
                line = Text(f"{column_type} ({len(some):,}): {listed(some, 40)}", "dim")
                self._errors.print(line, soft_wrap=not self._errors.is_terminal)
