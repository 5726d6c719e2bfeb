"""Prints updates: a line for each change and a table for each report, or JSON."""

import errno
import sys
from collections import defaultdict
from datetime import datetime

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from stream_fs.messages.codec import encode
from stream_fs.messages.settings import DEFAULT_METHOD
from stream_fs.messages.updates import Update
from stream_fs.terminal.curve import curve_parts
from stream_fs.terminal.parts import BAR_WIDTH, bar, changes
from stream_fs.text import counted, listed, plain


class PlainConsole(Console):
    """Finds no markup in what it prints."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, highlight=False, emoji=False)
        if not self.is_terminal:
            self.width = max(self.width, 120)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")


class UpdatePrinter:
    """Writes to standard output and flushes, so that a pipe sees each update at once."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json = as_json
        self.console = PlainConsole()

    def show(self, update: Update) -> None:
        if self.as_json:
            sys.stdout.buffer.write(encode(update) + b"\n")
            sys.stdout.buffer.flush()
        elif update.reason == "report":
            mark = "#" if self.console.options.ascii_only else "█"
            self.console.print(*_report(update, mark))
        else:
            self.console.print(change_line(update), soft_wrap=not self.console.is_terminal)


def _name(update: Update) -> Text:
    return Text("" if update.dataset == "default" else f"{plain(update.dataset)}  ", "bold")


def _moment(time: str) -> str:
    """To the second, so that lines stay aligned."""
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S}"


def change_line(update: Update) -> Text:
    line = Text.assemble(_name(update), (f"v{update.version:<3} event {update.sequence:>9,} ", "dim"))
    if update.time:
        line.append(f" {_moment(update.time)} ", "dim")
    if update.reason == "dropped":
        return line.append(" dropped", "red")
    line.append(changes(update.added, update.removed))
    held = listed(update.features) if len(update.features) <= 4 else counted(len(update.features), "feature")
    line.append(f"  = {held or 'no features'}")
    if not update.features and update.why:
        line.append(f" ({plain(update.why)})", "dim")
    return line


def _report(update: Update, mark: str) -> list[RenderableType]:
    rows = counted(update.rows, "row")
    if update.labelled != update.rows:
        rows += f" ({update.labelled:,} labelled)"
    if update.time:
        rows += f" up to {_moment(update.time)} UTC"
    measures = "".join(f", {name} {value:.4g}" for name, value in update.measure.items())
    title = Text.assemble(
        "\n",
        _name(update),
        (counted(len(update.features), "feature"), "bold"),
        f" from {rows}",
        (f"  {update.method}{measures}", "dim"),
    )
    body: list[RenderableType] = [_features(update, mark)] if update.features else []
    if curve := curve_parts(update.curve or (), mark):
        body += [Text(" "), *curve, Text(" ")]
    return [title, *(Padding(part, (0, 0, 0, 2), expand=False) for part in (*body, *_remarks(update)))]


def _features(update: Update, mark: str) -> Table:
    names = sorted(update.features, key=lambda name: -update.importance.get(name, 0))
    shares = [update.importance.get(name, 0) for name in names]
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("feature", style="bold", overflow="fold")
    table.add_column("importance", min_width=BAR_WIDTH)
    table.add_column(justify="right", min_width=4)
    columns = [
        [Text(plain(name)) for name in names],
        [bar(share, shares[0], mark) for share in shares],
        [Text(f"{share:.0%}") for share in shares],
    ]
    picks = [_pick(update, name) for name in names]
    stand_ins = [listed(update.stand_ins.get(name, ()), 4) for name in names]
    for heading, cells in (("pick", picks), ("stand-ins", stand_ins)):
        if any(cells):
            table.add_column(heading, overflow="fold")
            columns.append(list(map(Text, cells)))
    for row in zip(*columns, strict=True):
        table.add_row(*row)
    return table


def _pick(update: Update, name: str) -> str:
    if others := update.stand_ins.get(name):
        return f"one of {len(others) + 1:,} equals"
    return "firm" if name in (update.firm or ()) else ""


def _remarks(update: Update) -> list[Text]:
    remarks = []
    if not update.features and update.why:
        remarks.append(Text(plain(update.why)))
    if update.version > 1 and (update.added or update.removed):
        remarks.append(
            Text.assemble(("since the last update:", "dim"), changes(update.added, update.removed))
        )
    if update.leaks:
        warning = f"possible leak, as it predicts the label almost perfectly alone: {listed(update.leaks)}"
        remarks.append(Text(warning, "yellow"))
    remarks += [Text(plain(note), "yellow") for note in update.notes]
    ignored = defaultdict(list)
    for name, cause in update.ignored.items():
        ignored[cause].append(name)
    facts = [f"ignored ({plain(cause)}): {listed(names)}" for cause, names in ignored.items()]
    if update.core:
        facts.append(f"core, which no reduct can do without: {listed(update.core)}")
    if update.skill and update.features:
        before = f", against {update.skill.previous:z.0%} before" * bool(
            update.version > 1 and update.added + update.removed
        )
        facts.append(
            f"removes {update.skill.features:z.0%} of the label's squared error on held-out rows{before}"
        )
    if update.firm:
        facts.append("a firm pick clearly helps, and no other column could replace it")
    if update.label_type == "numeric":
        is_cut = update.method != DEFAULT_METHOD
        facts.append("the label is a number" + ", cut into quantile classes" * is_cut)
    if update.probes:
        facts.append(f"the measure averages over {update.probes:,} probe rows")
    if update.skipped:
        facts.append(f"skipped {counted(update.skipped, 'event')} for unknown ids")
    if update.late:
        facts.append(f"{counted(update.late, 'row')} came too late for the window")
    return remarks + [Text(fact, "dim") for fact in facts]
