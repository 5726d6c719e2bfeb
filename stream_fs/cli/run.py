"""`stream-fs run`."""

import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from stream_fs.cli.options import dataset_option, json_option, report_option, settings_options, table_options
from stream_fs.errors import InputError
from stream_fs.files.options import TableOptions
from stream_fs.messages.settings import refuse_record_time
from stream_fs.text import counted


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the datasets here: a killed run resumes, and the next file adds to them.",
)
@report_option
@dataset_option
@table_options
@settings_options
@json_option
@click.option("--alerts", is_flag=True, help="With --json, print alerts too. They are the lines with a kind.")
def command(
    path: str,
    state: Path | None,
    report: Path | None,
    dataset: str,
    table: TableOptions,
    settings: dict[str, Any],
    as_json: bool,
    alerts: bool,
) -> None:
    """Stream a table or an event log through the engine, with no broker.

    Each row of a table is an `add`. An event log is .jsonl or .msgpack. - is standard input.
    Bad events are named on standard error and passed over, and the exit status is then 1.
    """
    from stream_fs.engine.processor import Processor
    from stream_fs.files.replay import Replay
    from stream_fs.files.script import Script
    from stream_fs.files.source import Source
    from stream_fs.files.state import Position, StateFolder
    from stream_fs.terminal.session import Session

    refuse_record_time(settings)
    if report and report.exists() and Path(path).exists() and report.samefile(path):
        raise InputError(f"--report would overwrite {path}, which is the input")
    with ExitStack() as stack:
        folder = stack.enter_context(StateFolder(state)) if state else None
        session = stack.enter_context(Session(as_json, report, path, alerts=alerts))
        session.announce_compiling()
        source = stack.enter_context(Source(path))
        processor, earlier = folder.load() if folder else (Processor(), Position())
        stored = processor.datasets[dataset].settings if dataset in processor.datasets else None
        script = Script(source, table, settings, dataset, session.note, stored)
        session.stage("running", "event")
        replay = Replay(script, processor, session, folder)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, replay.interrupt))
        rejected = replay.run(earlier)
    if rejected:
        raise InputError(f"rejected {counted(rejected, 'event')} of {source.name}, and applied the rest")
