"""The default reduct, and the best few features, beside backward elimination by boosting.

python -m benchmarks.subsets DATA [DATA ...] [--only NAME ...] [--peers NAME ...]
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.public_data import PublicSet, load_sets
from benchmarks.subsets.peers import by_boruta, by_catboost, by_lightgbm
from benchmarks.tomorrow.boosting import Boosting
from benchmarks.tomorrow.streams import WINDOWS, settings_of
from stream_fs import select

PEERS = {"lightgbm": by_lightgbm, "catboost": by_catboost}
SIZES = (5, 10, 20)
#: A larger set is sampled down to the first number. One under the second is noisy, and gets more splits.
MOST_ROWS, FEW_ROWS = 20_000, 1_100
NOISE_COLUMNS = 100
#: Dropping its noise gains so much that it would flatter every mean.
FLATTERING = "madelon"
#: LightGBM diverges on its rarest classes, and scores from 35 to 98 whoever selects.
UNSTABLE = "kddcup99"


def splits(public: PublicSet, seed: int) -> Iterator[list[np.ndarray]]:
    rows = len(public.frame)
    for number in range(4 if rows < FEW_ROWS else 1):
        chosen = np.random.default_rng([seed, number]).permutation(rows)[:MOST_ROWS]
        yield np.split(chosen, [len(chosen) * 7 // 10])


def trial(boosting: Boosting, train: np.ndarray, test: np.ndarray, peers: list[str]) -> Iterator[dict]:
    public = boosting.public

    @cache
    def scores(chosen: frozenset[str]) -> np.ndarray:
        features = [name for name in public.features if name in chosen]
        return np.array([boosting.score(features, train, test), boosting.forest_score(features, train, test)])

    def row(selector: str, size: object, features: list[str] | tuple[str, ...]) -> dict:
        points = scores(frozenset(features)) - scores(frozenset(public.features))
        return {
            "selector": selector,
            "size": size,
            "features": len(features),
            "LightGBM": points[0],
            "extra-trees": points[1],
        }

    frame = public.frame.iloc[train][[*public.features, public.label]]
    reduct = select(frame, public.label, **settings_of(public)).features
    yield row("select", "own", reduct)
    for size in SIZES:
        yield row(
            "select", size, select(frame, public.label, max_features=size, **settings_of(public)).features
        )
    for peer in peers:
        ranking = PEERS[peer](boosting, train)
        for size, count in {"own": len(reduct), "1.5 times": round(1.5 * len(reduct))}.items():
            yield row(peer, size, ranking[:count])
        yield from (row(peer, size, ranking[:size]) for size in SIZES)


def noise_chosen(boosting: Boosting, train: np.ndarray, seed: int, *, with_peer: bool) -> dict:
    public = boosting.public
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(train), NOISE_COLUMNS))).add_prefix(
        "noise "
    )
    frame = noise.join(public.frame.iloc[train][[*public.features, public.label]].reset_index(drop=True))
    counts = {"select": noise.columns.isin(select(frame, public.label, **settings_of(public)).features).sum()}
    if with_peer:
        cells = np.hstack([noise, boosting.cells.iloc[train]])
        counts["boruta"] = by_boruta(cells, boosting.labels[train], public.is_regression)[
            :NOISE_COLUMNS
        ].sum()
    return counts


def summary(results: pd.DataFrame) -> pd.DataFrame:
    results = results[results["set"] != FLATTERING]
    results = results.assign(LightGBM=results["LightGBM"].mask(results["set"] == UNSTABLE))
    by_set = (
        results.groupby(["selector", "size", "set"], sort=False)
        .mean()
        .groupby(["selector", "size"], sort=False)
    )
    worst_split = results.groupby(["selector", "size"], sort=False)["LightGBM"].min()
    return by_set.mean().assign(worst_set=by_set["LightGBM"].min(), worst_split=worst_split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders of public data sets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the sets to run")
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, "boruta"], default=[*PEERS, "boruta"])
    parser.add_argument("--seed", type=int, default=10, help="decides the splits and the noise")
    parser.add_argument("--csv", type=Path, help="a file for every result")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    peers, results, noise = [peer for peer in options.peers if peer in PEERS], [], []
    for public in load_sets(options.data, options.only):
        if public.name in WINDOWS or public.group:
            continue
        boosting, parts = Boosting(public), list(splits(public, options.seed))
        rows = pd.DataFrame(row for train, test in parts for row in trial(boosting, train, test, peers))
        results.append(rows.assign(set=public.name))
        noise.append(noise_chosen(boosting, parts[0][0], options.seed, with_peer="boruta" in options.peers))
        own = rows.query("selector == 'select' and size == 'own'").mean(numeric_only=True)
        print(
            f"{public.name:14}",
            own.round(2).to_dict(),
            "noise:",
            {name: int(n) for name, n in noise[-1].items()},
            flush=True,
        )
        if options.csv:
            pd.concat(results).to_csv(options.csv, index=False)
    print("\n" + summary(pd.concat(results)).round(2).to_string())
    print(f"\nOf {NOISE_COLUMNS} columns of noise:\n" + pd.DataFrame(noise).mean().round(2).to_string())


if __name__ == "__main__":
    main()
