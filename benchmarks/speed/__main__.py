"""Prints Markdown tables of every race and figure, and can draw the chart."""

from importlib import import_module
from pathlib import Path

import click
from tabulate import tabulate

from benchmarks.speed import command, cores, growth
from benchmarks.speed.timing import one_core, readable

RACES = ("streaming", "exact_event", "selecting", "command")
METHODS = (*growth.QUICK_METHODS, *growth.SLOW_METHODS)


def _print(rows, *headers):
    print(tabulate(list(rows), headers, "github", disable_numparse=True), end="\n\n", flush=True)


def _described(race):
    ratio = f"{race.ratio:,.{0 if race.ratio >= 100 else 1}f}×"
    verdict = f"{race.target}×" + ", **missed**" * race.missed if race.target else ""
    return race.work, race.case, readable(race.ours), readable(race.peer), ratio, verdict, race.note


@click.command(help=__doc__)
@click.argument("data", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice([*RACES, "figures", "rows", "columns"]))
@click.option("--chart", type=click.Path(dir_okay=False), help="Write the chart to this SVG file.")
@click.option("--patience", default=120, help="Skip a slow method's growth if it looks to take more seconds.")
@click.option("--width", "widths", multiple=True, default=growth.COLUMNS, help="A number of columns to time.")
@click.option("--method", "methods", multiple=True, default=METHODS, help="A method whose growth to time.")
@click.option("--table", "tables", multiple=True, type=click.Choice([*growth.SHAPES | growth.WIDE_SHAPES]))
def main(data, only, chart, patience, widths, methods, tables):
    races = []
    with one_core():
        for name in (name for name in RACES if name in only or not only):
            some = list(import_module(f"benchmarks.speed.{name}").races(data))
            some.sort(key=lambda race: race.work)
            _print(
                map(_described, some), "work / peer", "case", "stream-fs", "peer", "ratio", "target", "note"
            )
            races += some
    if chart:
        import_module("benchmarks.speed.chart").draw(races, chart)
    if "figures" in only or not only:
        _print([*command.figures(), *cores.figures()], "work", "measured", "target")
    if "rows" in only or not only:
        with one_core():
            headers = "method", "table", "10,000 rows", "100,000", "1,000,000"
            _print(growth.with_rows(methods, tables, patience), *headers)
    if "columns" in only or not only:
        with one_core():
            headers = (f"{width:,} columns" for width in widths)
            _print(growth.with_columns(methods, tables, widths), "method", "table", *headers)


if __name__ == "__main__":
    main()
