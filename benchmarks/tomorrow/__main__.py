"""How the default method's features fare on rows from another time, and of other entities.

python -m benchmarks.tomorrow DATA [DATA ...] [--seeds N ...] [--parts NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from benchmarks.public_data import load_sets
from benchmarks.tomorrow import groups, planted, streams

PARTS = ("planted", "streams", "groups")
TABLES_A_SEED = 10


def on_sets(selections: Callable, names: Iterable[str], options: argparse.Namespace) -> pd.DataFrame:
    sets = load_sets(options.data, names)
    return pd.DataFrame(row for public in sets for seed in options.seeds for row in selections(public, seed))


def show(table: pd.DataFrame) -> None:
    print(table.round(2).to_string(na_rep=""), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders of public data sets")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[10, 11], help="the method was tuned on 0 and 1"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    if "planted" in options.parts:
        seeds = [100 * seed + number for seed in options.seeds for number in range(TABLES_A_SEED)]
        results = pd.DataFrame(planted.trial(seed, span) for span in planted.SPANS for seed in seeds)
        by_span = results.groupby("span")
        show(by_span.mean().assign(slowest=by_span["windows to follow a switch"].max()))
    if "streams" in options.parts:
        results = on_sets(streams.selections, streams.WINDOWS, options)
        means = results.groupby(["set", "selector"], sort=False).mean()
        show(means)
        # Its real columns score far below guessing, so dropping nearly anything gains.
        for part in (means, means.drop("appliances", level="set")):
            show(part.groupby("selector", sort=False).mean())
    if "groups" in options.parts:
        by_selector = on_sets(groups.selections, groups.GROUPED, options).groupby(["set", "selector"])
        show(by_selector.mean().assign(error=by_selector["points"].sem()))


if __name__ == "__main__":
    main()
