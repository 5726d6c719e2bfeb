"""Every quicker way to count must give what the plain one does."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from stream_fs import Dataset
from stream_fs.counting.neighbours import counter, merging, querying
from stream_fs.counting.neighbours.listed import growing
from stream_fs.counting.neighbours.partitions import crisp
from stream_fs.counting.plan import Plan
from stream_fs.counting.rivals import candidates, groups
from stream_fs.counting.totals import BASE, FIRST_VARIANT
from stream_fs.messages.blocks import Block
from tests.methods.checks import FALLING, adds, churn, count_calls, follow_naively, pass_by_pass, selected
from tests.streams import random_log


@pytest.mark.parametrize("method", FALLING)
def test_every_route_of_a_pass_gives_the_same_updates(method, monkeypatch):
    rng = np.random.default_rng(0)
    cells = {f"f{place}": rng.integers(0, 2 if place == 7 else 3, 1200) for place in range(9)}
    labels = np.where(
        rng.random(1200) < 0.2, np.nan, (cells["f0"] + cells["f1"] + (rng.random(1200) < 0.1)) % 3
    )
    numeric = () if method == "partition-distance" else ("f7", "f8")
    columns = {name: {"type": "categorical"} for name in cells if name not in numeric}

    def updates():
        dataset = Dataset(method=method, columns=columns, window=300, radius=0.2)
        first = dataset.load_blocks([Block(range(1200), cells, labels)])
        return [first, *dataset.add_block(Block(range(1200, 2400), cells, labels)), dataset.report()]

    expected = updates()
    routes = Counter()
    count_calls(monkeypatch, crisp.Blocks, "with_each", routes)
    assert updates() == expected
    assert routes["with_each"]
    monkeypatch.setattr(counter.CrispFeatures, "cover", lambda *_: False)
    assert updates() == expected
    pass_by_pass(monkeypatch)
    assert updates() == expected


@pytest.mark.parametrize("choice", ["contrast", "significance"])
@pytest.mark.parametrize("method", ["granularity", "partition-distance", "cross-similarity"])
def test_a_search_over_listed_pairs_gives_what_whole_passes_do(method, choice, monkeypatch):
    def updates():
        found = []
        for seed in range(6):
            # Many near copies of a few features, so that there is much to prune, in rows that repeat.
            rng = np.random.default_rng(seed)
            cells = (
                rng.integers(0, 4, (6, 150))[rng.integers(0, 6, 40)] + (rng.random((40, 150)) < 0.03) * 2.0
            )
            cells[rng.random(cells.shape) < 0.01] = np.nan
            rows, labels = rng.integers(0, 150, 200), rng.choice([0, 1, 2, 3, np.nan], 150)
            block = Block(
                range(200), {f"f{at}": column[rows] for at, column in enumerate(cells)}, labels[rows]
            )
            dataset = Dataset(method=method, choice=choice, tolerance=[0, 0.05][seed % 2])
            found.append(dataset.load_blocks([block]))
            # From all features, a review does nothing but prune.
            dataset.adopt(1, block.columns)
            found.append(dataset.report())
        return found

    calls = Counter()
    count_calls(monkeypatch, growing.Growing, "with_each", calls)
    expected = updates()
    assert calls["with_each"] > 20
    pass_by_pass(monkeypatch)
    assert updates() == expected


def test_multiset_selects_the_same_in_threads(monkeypatch):
    events = adds(4, 400)
    expected = selected(events, method="multiset")[0].report()
    monkeypatch.setattr(groups, "usable_cores", lambda: 3)
    monkeypatch.setattr(groups, "_POINTS_PER_THREAD", 1)
    assert selected(events, method="multiset")[0].report() == expected


@pytest.mark.parametrize("pairs_per_tally", [0, 16, 10**9])
@pytest.mark.parametrize("categories", [8, 64, 200])
def test_multiset_scores_each_candidate_as_a_pass_would(pairs_per_tally, categories, monkeypatch):
    rng = np.random.default_rng(0)
    # Squared, some values are frequent enough to agree with a missing cell, and others are not.
    cells = np.floor(rng.random((19, 1000)) ** 2 * categories)
    cells[rng.random(cells.shape) < 0.1] = np.nan
    rows, labels = rng.integers(0, 1000, 1500), rng.integers(0, 3, 1000)
    block = Block(range(1500), {f"f{at}": column[rows] for at, column in enumerate(cells)}, labels[rows])
    columns = {f"f{at}": {"type": "categorical"} for at in range(1, 19, 2)}
    dataset = Dataset(method="multiset", scale="minmax", agreement=0.85, columns=columns)
    dataset.load_blocks([block])
    rivals = dataset._reviewer.method.counter
    monkeypatch.setattr(candidates, "_PAIRS_PER_TALLY", pairs_per_tally)
    codes = candidates.codes_of(rivals.points, rivals._agreement)
    assert codes.lowest.min() < 0 < codes.highest.max()
    for size in (0, 1, 3, 12):
        totals = rivals.growth(np.arange(size), alike=False).with_each(-1, np.arange(size, 19))
        for feature, variant in enumerate(totals[FIRST_VARIANT:], size):
            assert (variant == rivals.count(Plan(np.append(np.arange(size), feature)))[BASE]).all()


def followed(settings, events, step):
    """The updates, the totals that were kept after each call, and the scan that kept them."""
    dataset, seen = Dataset(**settings), []
    for start in range(0, len(events), step):
        seen += dataset.apply(events[start : start + step])
        seen.append(dataset._reviewer.method.counter.tracked().tolist())
    return [*seen, dataset.report()], dataset._reviewer.method.counter._scan()


@pytest.mark.parametrize("method", FALLING)
def test_totals_stay_right_in_a_table_that_outgrows_the_cache(method):
    dataset = Dataset(method=method, window=18_000)
    dataset.apply(churn(26_000, 4 if method == "partition-distance" else 12, missing=0.05))
    held = dataset._reviewer.method
    assert held.counter.points.tiles_used[0] > querying._TILES_IN_CACHE
    fresh = held.counter.count(Plan(np.array(held.order), held.removals, rest=held.others(held.order)))
    assert (held.counter.tracked() == fresh).all()


@pytest.mark.parametrize("method", FALLING)
@pytest.mark.parametrize(("variant", "window"), [(0, None), (1, 12)])
def test_merged_points_agree_with_the_naive_version(method, variant, window, monkeypatch):
    monkeypatch.setattr(merging, "FEW_TILES", 0)
    monkeypatch.setattr(merging, "LEAST_SHRINKAGE", 1)
    calls = Counter()
    count_calls(monkeypatch, counter, "joined", calls)
    follow_naively(method, variant, random_log(21, 300), window, monkeypatch)
    assert calls["joined"] > 5


@pytest.mark.parametrize("method", ["granularity", "entropy"])
def test_merging_ends_when_the_rows_spread_out(method, monkeypatch):
    """One feature sets the label. It takes few values, and then, within one calibration, thousands."""
    rng = np.random.default_rng(0)
    events = []
    for row, (label, spread) in enumerate(zip(rng.integers(0, 2, 8_000), rng.random(8_000), strict=True)):
        sign = 0.7 * label + 0.3 * (spread if row > 4_200 else round(spread, 1))
        values = {"sign": float(sign)} | {f"f{place}": rng.random() for place in range(6)}
        events.append({"op": "add", "id": row, "values": values, "label": int(label)})
    settings = {"method": method, "columns": {"sign": {"range": [0, 1]}}}
    assert isinstance(followed(settings, events[:4_200], 500)[1], merging.MergedScan)
    seen, scan = followed(settings, events, 500)
    assert seen[-1].features == ("sign",)
    assert not isinstance(scan, merging.MergedScan)
    monkeypatch.setattr(merging, "FEW_TILES", 10**9)
    assert followed(settings, events, 500)[0] == seen


def test_a_merged_scan_runs_from_the_kernel_cache():
    """Numba caches a kernel that looks recursive with a reference missing, and the next process crashes."""
    program = """
from stream_fs import Dataset
dataset = Dataset(method="entropy")
for row in range(1500):
    dataset.add(row, {"kind": "ab"[row % 2], "noise": row * 0.618 % 1}, row % 2)
print(type(dataset._reviewer.method.counter._scan()).__name__)
"""
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", program], text=True) == "MergedScan\n"
