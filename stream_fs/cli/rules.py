"""`stream-fs rules`."""

import sys
from typing import Any

import click

from stream_fs.cli.options import repeatable, settings_options, table_options
from stream_fs.files.options import TableOptions
from stream_fs.text import plain


@click.command()
@click.argument("path", metavar="TABLE")
@repeatable("--feature", "A feature for the rules to use, in place of the method's reduct.")
@click.option(
    "--prune/--no-prune",
    default=True,
    help="Keep only the conditions that pay, as by default, or fit the table as closely as possible.",
)
@click.option("--classify", metavar="TABLE", help="Print a label for each row of this table, not the rules.")
@table_options
@settings_options
@click.option("--json", "as_json", is_flag=True, help="Print one rule per line as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the rules as CSV.")
@click.option("--sql", "as_sql", is_flag=True, help="Print the rules as a CASE expression.")
def command(
    path: str,
    feature: tuple[str, ...],
    prune: bool,
    classify: str | None,
    table: TableOptions,
    settings: dict[str, Any],
    as_json: bool,
    as_csv: bool,
    as_sql: bool,
) -> None:
    """Give if-then rules over a reduct, in the table's own words and units.

    The first rule that fits a row decides it. TABLE is as for `select`.
    """
    if as_json + as_csv + as_sql > 1:
        raise click.UsageError("give only one of --json, --csv and --sql")
    if classify and as_sql:
        raise click.UsageError("--classify prints CSV or JSON, so it cannot go with --sql")
    from stream_fs.rulesets.export import csv_table, json_lines
    from stream_fs.rulesets.finding import find_rules
    from stream_fs.rulesets.printing import rendered
    from stream_fs.terminal.session import Session

    # Nothing is printed among the progress, and this keeps all that follows it on standard output.
    with Session(as_json=True) as session:
        if feature and "method" in settings:
            session.note("--feature gives the features, so the method is not used")
        session.announce_compiling()
        rules = find_rules(path, table, settings, feature or None, session.note, session.stage, prune=prune)
        if classify:
            session.stage("classifying")
            answers = [
                (rules[place].label, place + 1) for place in rules.deciding(classify, table, session.note)
            ]
    if classify and as_json:
        _write(json_lines({"label": label, "rule": number} for label, number in answers))
    elif classify:
        _write(csv_table(("label", "rule"), answers))
    elif as_json or as_csv or as_sql:
        _write(rules.to_json() if as_json else rules.to_csv() if as_csv else rules.to_sql())
    else:
        session.printer.console.print(rendered(rules))


def _write(text: str) -> None:
    """A file or a pipe gets the exact text. A terminal must not obey the escapes in it."""
    if sys.stdout.isatty():
        click.echo("\n".join(map(plain, text.split("\n"))), nl=False)
    else:
        click.echo(text.encode(), nl=False)
