"""`stream-fs resume`."""

import click

from stream_fs.cli.kafka_options import kafka_options
from stream_fs.cli.options import checked_name
from stream_fs.kafka.client import Client
from stream_fs.kafka.connection import Connection
from stream_fs.text import quoted


@click.command()
@click.argument("dataset", callback=checked_name)
@kafka_options
def command(dataset: str, connection: Connection) -> None:
    """Have the workers apply the kept events of a dataset that an error has set aside.

    If the error comes again, it stays set aside. Any other dataset is left as it is.
    """
    with Client(connection) as client:
        client.resume(dataset)
    click.echo(f"Asked to resume {quoted(dataset)}. `watch --alerts` shows when it has caught up.", err=True)
