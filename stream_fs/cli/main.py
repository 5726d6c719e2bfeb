"""The group of subcommands. Each is imported only when it is called, so `--help` answers at once."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from stream_fs.errors import StreamFSError
from stream_fs.text import plain

SUBCOMMANDS = {
    "demo": "Watch a reduct follow a drifting stream. Needs no broker or files.",
    "select": "Select features once from a table.",
    "run": "Stream a table or an event log through the engine, with no broker.",
    "evaluate": "Compare a subset or a method with all features, on held-out rows.",
    "rules": "Give if-then rules over a reduct, to read, export or classify by.",
    "reducts": "List every reduct of a table, smallest first.",
    "worker": "Read events from Kafka and publish reduct updates.",
    "feed": "Send a table or an event log to Kafka.",
    "watch": "Print updates or alerts from Kafka, or post them to a webhook.",
    "resume": "Have the workers go on with a dataset that they have set aside.",
    "bridge": "Turn other Kafka topics, such as Debezium's, into events.",
}


def _variable(option: click.Option) -> str:
    flag = max(option.opts, key=len)
    return "STREAM_FS_" + flag.lstrip("-").replace("-", "_").upper()


class Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = import_module(f"stream_fs.cli.{cmd_name}").command
        command.name = cmd_name
        for parameter in command.params:
            if isinstance(parameter, click.Option) and parameter.envvar is None:
                parameter.envvar = _variable(parameter)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUBCOMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StreamFSError as error:
            raise click.ClickException(plain(str(error))) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(plain(cause)) from None


@click.group(
    "stream-fs",
    cls=Subcommands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Every option is also a variable: --label-type is STREAM_FS_LABEL_TYPE.",
)
@click.version_option(package_name="stream-fs")
def main() -> None:
    """The smallest set of columns that explains your label, kept current while the table changes."""
    # Numba and Polars bring many objects and little garbage. Looking through them, while they load
    # and again at exit, would be a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal cannot show
