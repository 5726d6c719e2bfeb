"""`stream-fs worker`."""

import asyncio
import os
import socket
import traceback
from collections.abc import Callable
from typing import Any

import click
import structlog

from stream_fs.cli.kafka_options import kafka_options
from stream_fs.cli.options import settings_options
from stream_fs.errors import StreamFSError
from stream_fs.kafka.logs import log_as_json
from stream_fs.kafka.worker.options import WORKER_LIMITS, WorkerOptions
from stream_fs.limits import Limits

_LIMITS = {
    "columns": "Columns in one dataset.",
    "rows": "Rows in one dataset.",
    "cells": "Rows times columns.",
    "classes": "Distinct labels in one dataset.",
    "datasets": "Datasets on one partition.",
    "work": "For a published method: rows times rows times columns, times its effort.",
}


def _option(name: str, kind: Any, description: str, **details: Any) -> Callable[..., Any]:
    default = getattr(WorkerOptions, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=kind, default=default, show_default=True, help=description, **details
    )


def _seconds(name: str, least: float, description: str) -> Callable[..., Any]:
    return _option(name, click.FloatRange(least), description, metavar="SECONDS")


def _limit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, description in reversed(_LIMITS.items()):
        default = getattr(WORKER_LIMITS, name)
        details = {"type": click.IntRange(1), "default": default, "show_default": True, "metavar": "N"}
        click.option(f"--max-{name}", help=description, **details)(function)
    return function


def _free_port(host: str) -> int:
    with socket.create_server((host, 0)) as listener:
        return int(listener.getsockname()[1])


@click.command()
@kafka_options
@_option("host", str, "Where to serve the probes, the metrics and the page.")
@_option("port", click.IntRange(0, 65535), "Their port; 0 takes a free one.", metavar="PORT")
@_option("encoding", click.Choice(["json", "msgpack"]), "How updates are written.")
@_option("partitions", click.IntRange(1), "Of the topics, if they are absent.", metavar="N")
@_option("name", str, "This worker's name in the group. By default, its host and port.")
@_seconds("session-timeout", 1, "How long the group waits for a silent worker.")
@_seconds("snapshot-work", 0, "Snapshot once a replay would take this long.")
@_seconds("snapshot-age", 0, "Snapshot once an event outside any snapshot is this old.")
@_seconds("stall-timeout", 1, "How long without progress before /healthz fails.")
@_option("max-memory", click.IntRange(1), "Pause short of this, or of the container's limit.", metavar="MIB")
@_option("accept-loss", bool, "If state or input is lost, go on from what is left.", is_flag=True)
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
@_limit_options
@settings_options
def command(settings: dict[str, Any], log_level: str, **options: Any) -> None:
    """Read events from Kafka and publish reduct updates, exactly once.

    The settings are the defaults of datasets that are new from here on.
    """
    log_as_json(log_level)
    from stream_fs.kafka.worker.app import serve

    options["port"] = options["port"] or _free_port(options["host"])
    limits = Limits(**{name: options.pop(f"max_{name}") for name in _LIMITS})
    log, code = structlog.get_logger(), 1
    try:
        asyncio.new_event_loop().run_until_complete(
            serve(WorkerOptions(defaults=settings, limits=limits, **options))
        )
        code = 0
    except (StreamFSError, OSError) as error:
        log.critical(str(error))
    except Exception as error:
        # Its message is left out, as it may quote a cell.
        log.critical(
            "stopped by a bug", error=type(error).__name__, stack=traceback.format_tb(error.__traceback__)
        )
    # A thread may still be inside a long kernel, and Python would wait for it.
    os._exit(code)
