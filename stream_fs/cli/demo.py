"""`stream-fs demo`."""

import sys
import time
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from stream_fs.cli import story
from stream_fs.cli.options import json_option, report_option, settings_options
from stream_fs.messages.alerts import Alert
from stream_fs.messages.codec import encode
from stream_fs.messages.updates import Update

_NAME = "loans"
_STEPS_PER_CHAPTER = 25
# Time enough to read. Without a terminal there is no pause.
_SECONDS_PER_STEP = 0.1


@click.command()
@click.option(
    "--events", "only_events", is_flag=True, help="Print the story's event log, for `run` or `feed`."
)
@report_option
@settings_options
@json_option
def command(only_events: bool, report: Path | None, settings: dict[str, Any], as_json: bool) -> None:
    """Watch a reduct and its alerts follow a stream of made-up loans. Needs no broker or files."""
    configure = {"op": "configure", "settings": {"window": story.WINDOW} | settings}
    if only_events:
        for event in [configure, *(event for chapter in story.chapters() for event in chapter.events)]:
            sys.stdout.buffer.write(encode({"dataset": _NAME} | event) + b"\n")
    else:
        _tell(configure["settings"], report, as_json)


def _tell(settings: Any, report: Path | None, as_json: bool) -> None:
    from stream_fs.engine.dataset import Dataset
    from stream_fs.terminal.session import Session

    with Session(as_json, report) as session:
        session.announce_compiling()
        session.stage("streaming", "event")
        loans = Dataset(_NAME)
        loans.configure(**settings)
        chapters = story.chapters()
        total = sum(len(chapter.events) for chapter in chapters)
        for number, chapter in enumerate(chapters, 1):
            session.narrate(f"{number}. {chapter.title}", "bold", gap=True)
            session.narrate(chapter.text)
            size, alerts = len(chapter.events) // _STEPS_PER_CHAPTER, []
            for start in range(0, len(chapter.events), size):
                events = chapter.events[start : start + size]
                messages: list[Update | Alert] = [*loans.apply(events), *loans.alerts()]
                for message in sorted(messages, key=attrgetter("sequence")):
                    if isinstance(message, Alert):
                        alerts.append(message)
                        session.alert(message)
                    else:
                        session.update(message)
                session.advance(len(events), (session.count + len(events)) / total)
                if session.printer.console.is_terminal:
                    time.sleep(_SECONDS_PER_STEP)
            session.narrate(*_verdict(chapter, loans.reduct, alerts))
        session.update(loans.report())
        session.narrate("Now try your own table: stream-fs select TABLE.csv --label COLUMN", "dim", gap=True)


def _verdict(chapter: story.Chapter, reduct: tuple[str, ...], alerts: list[Alert]) -> tuple[str, str]:
    """Whether what was planted has been found, and the colour to say it in."""
    if chapter.outage:
        about = ("column-missing", (chapter.outage,))
        if [alert.state for alert in alerts if (alert.kind, alert.features) == about] == [
            "raised",
            "cleared",
        ]:
            return f"An alert named {chapter.outage}, and was cleared once it came back.", "cyan"
        return f"The outage of {chapter.outage} was not raised and cleared as an alert.", "yellow"
    if reduct == chapter.planted:
        return f"The reduct is the planted columns: {', '.join(reduct)}.", "cyan"
    return f"The reduct differs from the planted {', '.join(chapter.planted)}.", "yellow"
