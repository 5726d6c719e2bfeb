import random
import signal
import subprocess
import sys
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from stream_fs import InputError, SettingsError, UnsoundError, reducts, select
from stream_fs.enumeration import hitting
from stream_fs.enumeration.losses import Losses
from tests.cli.commands import COMMAND, ENTROPY, call, parsed
from tests.methods.naive import Pairs
from tests.streams import COLUMNS, random_values

NAMES = tuple(COLUMNS)
#: The naive measures are sums of floats.
ROUNDING = 1e-9


def random_table(seed):
    rng = random.Random(seed)
    rows = [(random_values(rng, NAMES), rng.choice(["x", "y", "z", None])) for _ in range(rng.randint(5, 16))]
    frame = pd.DataFrame([values for values, _ in rows], columns=NAMES).assign(y=[label for _, label in rows])
    return Pairs(rows), frame


def subsets(names):
    return [subset for size in range(len(names) + 1) for subset in combinations(names, size)]


def brute_force(pairs, usable, keep, tolerance, **settings):
    """Each reduct, and whether none lies within it."""

    @cache
    def loss(subset):
        return pairs.loss(subset, usable, **settings)

    def least_without_one(subset):
        return min((loss(tuple(b for b in subset if b != a)) for a in subset if a not in keep), default=2)

    return {
        subset: least_without_one(subset) > tolerance + ROUNDING
        for subset in subsets(usable)
        if set(keep) <= set(subset)
        and loss(subset) <= tolerance + ROUNDING
        and least_without_one(subset) > tolerance / 2 + ROUNDING
    }


@pytest.mark.parametrize(
    ("method", "tolerance"), list(product(["granularity", "entropy"], [0, 0.0731, 0.2137]))
)
def test_the_list_is_that_of_brute_force(method, tolerance):
    sizes, not_minimal = [], 0
    for seed in range(12):
        (pairs, frame), rng = random_table(seed), random.Random(seed)
        keep, ignore = ["n1"] * (seed % 3 == 1), ["c2"] * (seed % 4 == 2)
        costs = {name: rng.choice([0, 0.1, 0.2, 0.3, 7]) for name in NAMES[1:]} if seed % 2 else {}
        measure = {"method": method, "radius": rng.choice([0.1, 0.3, 0.5]), "tolerance": tolerance}
        columns = COLUMNS | {name: {"type": "ignore"} for name in ignore}
        settings = measure | {"keep": keep, "columns": columns}
        listing = reducts(frame, "y", costs=costs, limit=None, **settings)
        found = list(listing)

        usable = tuple(name for name in NAMES if name not in ignore)
        expected = brute_force(pairs, usable, keep, **measure)
        assert sorted((each.features, each.minimal) for each in found) == sorted(expected.items())
        assert listing.complete
        totals = [each.cost for each in found]
        assert totals == sorted(totals)
        assert totals == pytest.approx([sum(costs.get(name, 1) for name in each.features) for each in found])
        assert [each.loss for each in found] == pytest.approx(
            [pairs.loss(each.features, usable, method=method, radius=measure["radius"]) for each in found]
        )
        report = select(frame, "y", **settings)
        assert report.features in expected
        assert set(report.core) == set.intersection(*map(set, expected))
        sizes.append(len(found))
        not_minimal += sum(not each.minimal for each in found)
    assert max(sizes) > 3
    assert bool(not_minimal) == bool(tolerance)


def test_squares_add_up_across_features():
    """No feature parts the two rows alone, and any two do."""
    frame = pd.DataFrame({"a": [0, 0.15], "b": [0, 0.15], "c": [0, 0.15], "y": ["no", "yes"]})
    columns = {name: {"range": [0, 1]} for name in "abc"}
    found = reducts(frame, "y", method="granularity", radius=0.2, columns=columns)
    assert sorted(each.features for each in found) == [("a", "b"), ("a", "c"), ("b", "c")]


def twins(pairs, copies=2):
    """A reduct takes one of each set of equal columns."""
    cells = np.vstack([np.zeros(pairs), np.eye(pairs)])
    columns = {f"f{pair}_{copy}": cells[:, pair] for pair in range(pairs) for copy in range(copies)}
    return pd.DataFrame(columns).assign(y=["no"] + ["yes"] * pairs)


def test_more_features_and_edges_than_a_word_has_bits():
    frame = twins(70, copies=1).assign(again=lambda frame: frame.f69_0, more=lambda frame: frame.f3_0)
    found = [set(each.features) for each in reducts(frame, "y", method="entropy")]
    assert len(found) == len(set(map(frozenset, found))) == 4
    assert {len(each) for each in found} == {70}


def test_a_sweep_goes_on_after_a_pause():
    """It tries far more sets than one call of the kernel may, and those of the floor's cost come last."""
    edges = [{2 * pair, 2 * pair + 1} for pair in range(18)]
    sweep = hitting.HittingSets(edges, np.tile([1.0, 2.0], 18), 36, 36)
    assert list(sweep) == [tuple(range(1, 36, 2))]
    assert sweep.beyond == np.inf


@pytest.mark.parametrize(("limit", "count", "complete"), [(7, 7, False), (8, 8, True), (None, 8, True)])
def test_the_limit_and_whether_the_list_is_complete(limit, count, complete):
    listing = reducts(twins(3), "y", method="entropy", limit=limit)
    assert listing.complete is None
    assert (len(list(listing)), list(listing), listing.complete) == (count, [], complete)


def test_a_search_that_was_cut_short_is_never_called_complete(monkeypatch):
    listing = reducts(twins(3), "y", method="entropy")
    next(listing)
    monkeypatch.setattr(Losses, "of", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        next(listing)
    with pytest.raises(UnsoundError):
        next(listing)
    assert listing.complete is None


def test_one_label_has_the_empty_reduct():
    assert [each.features for each in reducts(twins(2).assign(y="no"), "y", method="entropy")] == [()]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, SettingsError, "granularity or entropy"),
        ({"method": "multiset"}, SettingsError, "granularity or entropy"),
        ({"method": "entropy", "limit": 0}, SettingsError, "limit"),
        ({"method": "entropy", "costs": {"f0_0": -1}}, SettingsError, "costs"),
        ({"method": "entropy", "costs": {"f0": 1}}, InputError, "no column 'f0'"),
    ],
)
def test_bad_arguments(options, error, cause):
    with pytest.raises(error, match=cause):
        reducts(twins(2), "y", **options)


def test_the_command(tmp_path):
    twins(2).rename(columns={"f0_0": "[red]\x1b[2J"}).to_csv(path := tmp_path / "table.csv", index=False)
    start = ("reducts", path, "--label", "y", *ENTROPY)
    result = call(*start, "--cost", "f0_1=0.5", "--cost", "f1_0=3", "--json")
    assert [line["cost"] for line in parsed(result.stdout)] == [1.5, 2, 3.5, 4]
    assert parsed(result.stdout)[0]["features"] == ["f0_1", "f1_1"]
    assert "is complete: 4 reducts" in result.stderr
    *lines, last = call(*start, "--limit", 3).stdout.splitlines()
    assert (len(lines), "incomplete" in last) == (3, True)
    assert r"[red]\x1b[2J" in lines[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_reducts_come_as_they_are_found_until_ctrl_c(tmp_path):
    twins(40).to_csv(path := tmp_path / "table.csv", index=False)
    command = [*COMMAND, "reducts", path, "--label", "y", *ENTROPY, "--limit", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().split()[0] == "40"
        process.send_signal(signal.SIGINT)
        assert "incomplete: stopped after" in process.stdout.read()
    assert process.returncode == 1


@pytest.mark.parametrize(("name", "method"), [("soybean", "granularity"), ("kr-vs-kp", "entropy")])
def test_public_sets(data_folder, name, method):
    path = data_folder / f"{name}.csv"
    found = [each.features for each in reducts(path, -1, method=method, limit=None)]
    report = select(path, -1, method=method)
    assert report.features in found
    assert set(report.core) == set.intersection(*map(set, found))
