"""`stream-fs watch`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from stream_fs.cli.kafka_options import kafka_options
from stream_fs.cli.options import json_option
from stream_fs.kafka.client import Client
from stream_fs.kafka.connection import Connection
from stream_fs.messages.alerts import Alert
from stream_fs.messages.updates import Update
from stream_fs.terminal.alerts import Printer

if TYPE_CHECKING:
    from stream_fs.kafka.webhook import Form


@click.command()
@click.option("--dataset", metavar="NAME", help="Only this dataset.")
@click.option("--alerts", is_flag=True, help="Alerts, in place of updates.")
@click.option(
    "--follow/--no-follow",
    default=True,
    help="Wait for new updates (the default), or stop at the topic's end.",
)
@click.option("--webhook", metavar="URL", help="Post each update and alert here. Prefer STREAM_FS_WEBHOOK.")
@click.option(
    "--webhook-format",
    type=click.Choice(["json", "slack"]),
    help="By default slack for hooks.slack.com, and otherwise json.",
)
@click.option(
    "--webhook-name", metavar="NAME", help="What its place is kept under. By default, its URL and dataset."
)
@click.option("--webhook-only-new", is_flag=True, help="At its first start, post nothing from before.")
@json_option
@kafka_options
def command(
    dataset: str | None,
    alerts: bool,
    follow: bool,
    webhook: str | None,
    webhook_format: Form | None,
    webhook_name: str | None,
    webhook_only_new: bool,
    as_json: bool,
    connection: Connection,
) -> None:
    """Print committed updates or alerts from Kafka, from the oldest one kept.

    With --webhook, post both at least once, and go on from where the last such command stopped.
    """
    printer, client = Printer(as_json), Client(connection)
    messages: Iterator[Update | Alert]
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if webhook is None:
            messages = (client.alerts if alerts else client.updates)(dataset, follow=follow)
        else:
            from stream_fs.kafka.webhook import Webhook, relay

            note = partial(click.echo, err=True)
            messages = relay(
                connection,
                stack.enter_context(closing(Webhook(webhook, webhook_format, note))),
                note,
                name=webhook_name,
                dataset=dataset,
                only_alerts=alerts,
                only_new=webhook_only_new,
                follow=follow,
            )
        for message in messages:
            printer.show(message)
