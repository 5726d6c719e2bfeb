"""`stream-fs bridge`."""

import asyncio
import re
from typing import Any

import click

from stream_fs.bridge.plan import FORMATS, BridgeError, Plan
from stream_fs.cli.kafka_options import kafka_options
from stream_fs.cli.options import repeatable, settings_options
from stream_fs.kafka.connection import Connection


def _scales(declared: tuple[str, ...]) -> dict[str, int]:
    parts = [text.rpartition("=") for text in declared]
    if not all(name and re.fullmatch(r"-?\d{1,3}", scale) for name, _, scale in parts):
        raise BridgeError("--base64-decimal takes a column and its digits after the point, such as price=2")
    return {name: int(scale) for name, _, scale in parts}


@click.command()
@click.argument("topics", nargs=-1, required=True, metavar="TOPIC...")
@click.option("--dataset", required=True, metavar="NAME", help="The dataset that gets the rows.")
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    default="debezium",
    show_default=True,
    help="Change events, plain rows where a tombstone deletes, or stream-fs events on separate topics.",
)
@click.option("--label", metavar="COLUMN", help="The label column, for debezium and rows.")
@repeatable("--label-was", "A name that the label column had before.")
@repeatable("--id", "A column that identifies the row, in place of the message's key.")
@repeatable("--modifications", "A topic of changed cells or late labels.", "TOPIC")
@repeatable("--deletions", "A topic of rows to delete.", "TOPIC")
@click.option(
    "--hold",
    type=click.IntRange(0),
    default=Plan.hold,
    show_default=True,
    help="How many events may wait for their rows. With 0, none waits.",
)
@click.option(
    "--remember",
    type=click.IntRange(1),
    default=Plan.remember,
    show_default=True,
    help="How many of the newest ids to remember as having arrived, or as belonging to a key.",
)
@click.option("--schema-registry", metavar="URL", help="Read Avro with this registry's schemas.")
@repeatable("--base64-decimal", "A decimal column in JSON that has no schema.", "COLUMN=SCALE")
@click.option(
    "--unavailable", default=Plan.unavailable, metavar="TEXT", help="Debezium's placeholder, if changed."
)
@click.option("--label-added-later", is_flag=True, help="The table's oldest rows lack the label column.")
@click.option(
    "--start-over", is_flag=True, help="Clear the dataset, and read the topics from their beginning."
)
@settings_options
@kafka_options
def command(
    connection: Connection,
    id: tuple[str, ...],
    label_was: tuple[str, ...],
    base64_decimal: tuple[str, ...],
    schema_registry: str | None,
    start_over: bool,
    **choices: Any,
) -> None:
    """Turn other Kafka topics into events, exactly once. It runs until it is stopped, and resumes."""
    from stream_fs.bridge.decoding import Decoder
    from stream_fs.bridge.relay import Relay
    from stream_fs.kafka.logs import log_as_json

    plan = Plan(id_columns=id, former_labels=label_was, decimals=_scales(base64_decimal), **choices)
    decoder = Decoder()
    if schema_registry:
        try:
            from stream_fs.bridge.avro import Registry
        except ModuleNotFoundError as error:
            raise BridgeError(f"Avro needs {error.name}: install stream-fs with its `avro` extra") from None
        decoder = Decoder(Registry(schema_registry, connection.timeout).decode)
    log_as_json()
    asyncio.run(Relay(connection, plan, decoder, start_over).run())
