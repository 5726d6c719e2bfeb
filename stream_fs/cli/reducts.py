"""`stream-fs reducts`."""

from functools import partial
from typing import Any

import click
import msgspec

from stream_fs.cli.options import settings_options, table_options
from stream_fs.enumeration import DEFAULT_LIMIT
from stream_fs.files.options import TableOptions
from stream_fs.text import counted, plain


@click.command()
@click.argument("path", metavar="TABLE")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=DEFAULT_LIMIT,
    show_default=True,
    help="The most reducts to list, or 0 for all.",
)
@table_options
@partial(settings_options, own_costs=True)
@click.option("--json", "as_json", is_flag=True, help="Print one reduct per line as JSON.")
def command(path: str, limit: int, table: TableOptions, settings: dict[str, Any], as_json: bool) -> None:
    """List every reduct under --method granularity or entropy, smallest first, or cheapest with --cost.

    They come as they are found. The last line says whether the list is complete; with --json, that
    line goes to standard error. TABLE is as for `select`.
    """
    from stream_fs.enumeration.listing import find_reducts
    from stream_fs.terminal.listing import ListingSession

    with ListingSession(as_json) as session:
        session.announce_compiling()
        reducts = find_reducts(path, table, settings, limit or None, session.note)
        session.stage("searching", "reduct")
        try:
            for reduct in reducts:
                session.advance(1, None)
                if as_json:
                    session.line(msgspec.json.encode(reduct).decode())
                    continue
                names = ", ".join(map(plain, reduct.features)) or "no features"
                remark = "" if reduct.minimal else "  (holds a smaller one)"
                session.line(f"{reduct.cost:>4.12g}  {names}{remark}")
        except KeyboardInterrupt:
            session.narrate(f"The list is incomplete: stopped after {counted(reducts.count, 'reduct')}.")
            raise
        if reducts.complete:
            session.narrate(f"The list is complete: {counted(reducts.count, 'reduct')}.")
        else:
            session.narrate(
                f"The list is incomplete: there are more than {limit:,}. Raise --limit, or give 0."
            )
