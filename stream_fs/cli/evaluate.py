"""`stream-fs evaluate`."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import click
import msgspec

from stream_fs.cli.options import repeatable, settings_options, table_options
from stream_fs.files.options import TableOptions
from stream_fs.messages.settings import DEFAULT_METHOD


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="TABLE")
@repeatable("--feature", "A feature of the subset to grade, in place of the method's reduct.")
@click.option("--folds", type=click.IntRange(2, 1000), default=5, help="Folds of the cross-validation.")
@click.option(
    "--split",
    type=click.Choice(["auto", "random", "time", "group"]),
    default="auto",
    help="How to hold rows out. auto splits by time, by group or by both when the table calls for it.",
)
@click.option(
    "--sample",
    type=click.IntRange(10, 50_000),
    default=5000,
    help="The most rows for a model to learn from or be tested on, and for blocks. Selection uses all.",
)
@click.option("--bins", type=click.IntRange(2, 1000), default=5, help="Bins for numbers, in blocks.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Decides the folds and the samples.")
@click.option("--rules", is_flag=True, help="Also grade the rules that `stream-fs rules` gives.")
@table_options
@partial(settings_options, several_methods=True)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, one line for each method.")
def command(
    path: str,
    feature: tuple[str, ...],
    table: TableOptions,
    settings: dict[str, Any],
    methods: tuple[str, ...],
    as_json: bool,
    **trial: Any,
) -> None:
    """Compare a subset or a method with all features, on held-out rows.

    Gives the accuracy, AUC and average precision of five models, or R² and MAE for a numeric label,
    and six measures of decision performance.
    Without --feature, the method selects inside each fold. Give --method several times to compare methods.
    """
    if not find_spec("sklearn"):
        raise click.ClickException("evaluate needs the sklearn extra, which is `pip install scikit-learn`")
    from stream_fs.evaluation.comparison import Trial, compare
    from stream_fs.evaluation.printing import rendered
    from stream_fs.files.whole import read_table
    from stream_fs.terminal.session import Session

    with Session(as_json) as session:

        def progress(stage: str, share: float) -> None:
            session.stage(stage)
            session.advance(0, share)

        if feature and methods:
            session.note("--feature gives the subset, so the method is not used")
        session.announce_compiling()
        whole = read_table(path, table, settings, session.note)
        session.advance(len(whole.block.ids), None)
        comparisons = compare(
            whole, feature, methods or (DEFAULT_METHOD,), Trial(**trial), session.note, progress
        )
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(comparisons), nl=False)
    else:
        session.printer.console.print(rendered(comparisons))
