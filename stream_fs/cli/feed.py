"""`stream-fs feed`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from stream_fs.cli.kafka_options import kafka_options
from stream_fs.cli.options import dataset_option, settings_options, table_options
from stream_fs.errors import InputError
from stream_fs.files.options import TableOptions
from stream_fs.kafka.connection import Connection
from stream_fs.messages.settings import Settings
from stream_fs.text import counted

if TYPE_CHECKING:
    from stream_fs.messages.blocks import Block


@click.command()
@click.argument("path", metavar="FILE")
@dataset_option
@table_options
@settings_options
@kafka_options
def command(
    path: str, dataset: str, table: TableOptions, settings: dict[str, Any], connection: Connection
) -> None:
    """Send to Kafka the events that `run` would apply, the closing reports included.

    Lines that are no events, messages that the broker does not accept, and a table's rows that a
    worker will reject are named on standard error, and the exit status is then 1.
    """
    from stream_fs.files.chunks import Problem
    from stream_fs.files.forecast import Forecast
    from stream_fs.files.script import Script, Step, as_messages
    from stream_fs.files.source import Source
    from stream_fs.kafka.client import Client, DeliveryError
    from stream_fs.messages.blocks import Block
    from stream_fs.terminal.session import Session

    with Session() as session, Source(path) as source, Client(connection) as client:
        script = Script(source, table, settings, dataset, session.note)
        session.stage("sending", "event")
        refused, doomed, sample, forecast = 0, 0, None, Forecast(script.settings)

        def send(step: Step) -> int:
            """Returns how many of the step's lines did not reach Kafka."""
            nonlocal refused, doomed, sample
            if isinstance(step.work, Block) and len(step.lines):
                causes = forecast.rejections(step.work)
                for row in sorted(causes):
                    session.reject(dataset, causes[row], script.place(step.lines[row]))
                doomed += len(causes)
                if sample is None and len(causes) < len(step.lines):
                    sample = step.work
            problems, first = list(step.problems), client.sent
            try:
                for key, message in as_messages(step, dataset):
                    client.send(message, key.decode())
                client.flush()
            except DeliveryError as error:
                if client.sent < first + len(step.lines) or len(error.failures) == len(step.lines) > 1:
                    raise  # The fault is the broker's, and the later messages would fare no better.
                refused += len(error.failures)
                problems += [
                    Problem(step.lines[at - first], f"Kafka did not accept it: {cause}")
                    for at, _, cause in error.failures
                ]
            for line, cause in sorted(problems):
                session.reject(None, cause, script.place(line))
            session.advance(len(step.lines), step.share_read)
            return len(problems)

        failed = sum(map(send, script.steps())) + send(script.reporting(list(script.datasets)))
        if sample:
            session.announce_compiling()
            session.say(f"Column types in the first {counted(len(sample.ids), 'row')}:")
            session.types(_types(sample, script.settings))
        session.say(f"Sent {counted(client.sent - refused, 'event')} to {connection.topic('events')}.", "")
    faults = [f"{counted(failed, 'event')} of {source.name} did not reach Kafka"] * bool(failed)
    if doomed:
        faults.append(
            f"a worker with the default limits will reject {counted(doomed, 'row')} of {source.name}"
        )
    if faults:
        raise InputError(", and ".join(faults))


def _types(rows: Block, settings: Mapping[str, Any]) -> dict[str, str]:
    """As the engine infers them. With no labels it has nothing to select."""
    from stream_fs.engine.dataset import Dataset

    given, inferred = Settings().changed(settings), Dataset()
    inferred.load_blocks([rows._replace(labels=None)])
    return {name: given.column_type(name) or kind for name, kind in inferred.types.items()}
