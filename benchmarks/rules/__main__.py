"""`python -m benchmarks.rules DATA`: rules over the default method's reduct, against a pruned tree.

Both sides learn from the same rows, and all selecting and pruning is done on those. A condition is one
comparison of one feature with one value, so an interval is two. Rules are charged every condition that
they print. The tree is charged in two ways: its tests, once each, and its leaves written out as rules.
"""

import time
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.public_data import PublicSet, load_sets
from benchmarks.rules.tree import tree_result
from stream_fs import reducts, rules
from stream_fs.evaluation.folds import Fold, random_folds

FOLDS = 5
#: In a set with more rows, one fold has enough test rows.
MANY_ROWS = 10_000
GROWING_ROWS = 62_500, 125_000, 250_000, 500_000
LISTED_SETS = "soybean", "kr-vs-kp"


def _result(data: PublicSet, fold: Fold) -> dict[str, float]:
    test = data.frame.iloc[fold.test]
    found = rules(data.frame.iloc[fold.train], data.label, columns=data.columns)
    tree = tree_result(data, fold)
    return {
        "rules, accuracy": 100 * np.mean(found.classify(test) == test[data.label]),
        "tree, accuracy": 100 * tree.accuracy,
        "rules, conditions": sum(len(rule.conditions) for rule in found),
        "tree, tests": tree.tests,
        "tree, on paths": tree.paths,
    }


def _against_the_tree(folder: Path, names: tuple[str, ...], seed: int) -> None:
    means = {}
    for data in load_sets([folder], names):
        classes = pd.factorize(data.frame[data.label], sort=True)[0]
        folds = random_folds(classes, FOLDS, seed)[: 1 if len(classes) > MANY_ROWS else FOLDS]
        means[data.name] = pd.DataFrame([_result(data, fold) for fold in folds]).mean()
        click.echo(f"{data.name} is done", err=True)
    table = pd.DataFrame(means).T
    click.echo(pd.concat([table, table.mean().to_frame("mean").T]).to_markdown(floatfmt=".1f"))
    for count in ("tree, tests", "tree, on paths"):
        ratios = table["rules, conditions"] / table[count]
        click.echo(
            f"conditions over '{count}': {table['rules, conditions'].sum() / table[count].sum():.2f} in all, "
            f"{ratios.median():.2f} at the median, at most half in {(ratios <= 0.5).sum()} of {len(table)}"
        )


def _generated(rows: int) -> pd.DataFrame:
    """No few rules draw its slanted boundary, so more rows call for more. A tenth of the labels are noise."""
    random = np.random.default_rng(0)
    frame = (
        pd.DataFrame(random.random((rows, 10))).add_prefix("x").assign(city=random.choice([*"abcde"], rows))
    )
    label = (frame.x0 + frame.x1 > 1) & (frame.city != "a") | (frame.x2 > 0.9)
    return frame.assign(y=np.where(random.random(rows) < 0.1, random.random(rows) < 0.5, label))


def _timings(folder: Path) -> None:
    rules(_generated(GROWING_ROWS[0]), "y")  # loads the kernels
    for rows in GROWING_ROWS:
        frame, start = _generated(rows), time.process_time()
        found = rules(frame, "y")
        click.echo(f"{rows:,} rows: {len(found) - 1} rules in {time.process_time() - start:.1f} s")
    for data in load_sets([folder], LISTED_SETS):
        for method in ("entropy", "granularity"):
            next(reducts(data.frame, data.label, method=method, columns=data.columns))
            start = time.process_time()
            count = len(
                list(reducts(data.frame, data.label, method=method, columns=data.columns, limit=None))
            )
            click.echo(f"{data.name}, {method}: all {count:,} reducts in {time.process_time() - start:.2f} s")


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--set", "names", multiple=True, help="Only this set. Repeatable.")
@click.option("--seed", default=1, help="Decides the folds. The learner's constants were picked with 0.")
@click.option("--timings", is_flag=True, help="Time rules on more and more rows, and the lists of reducts.")
def main(folder: Path, names: tuple[str, ...], seed: int, timings: bool) -> None:
    warnings.simplefilter("ignore")
    if timings:
        _timings(folder)
    else:
        _against_the_tree(folder, names, seed)


if __name__ == "__main__":
    main()
