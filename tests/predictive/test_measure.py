"""The kernels against slow, obvious versions."""

import numpy as np
import pytest

from stream_fs import Dataset
from stream_fs.methods.predictive import scoring
from stream_fs.methods.predictive.contrasts import pairings
from stream_fs.methods.predictive.dependence import PERIODS, Dependence
from stream_fs.methods.predictive.granules import DOUBT, NAT
from stream_fs.methods.predictive.sample import Sample
from stream_fs.methods.predictive.scoring import BACK_OFFS, REACHES, Scorer, Term
from tests.predictive.planted import block, planted, selected


def naive_chances(levels, votes, terms, back_off, voters):
    differing = np.zeros(voters.shape, int)
    for feature, reach, lenient in terms:
        cells = levels[feature].astype(int)
        missing = cells == 0
        near = abs(cells[:, None] - cells) <= reach
        if reach < 0:
            near = (cells[:, None] > -reach) == (cells > -reach)
        either, both = missing[:, None] | missing, missing[:, None] & missing
        differing += ~np.where(either, both | bool(lenient), near)
    chance = (votes & voters).sum(axis=1) / np.maximum(voters.sum(axis=1), 1)
    for allowed in (2, 1, 0):
        granule = (differing <= allowed) & voters
        chance = ((granule & votes).sum(axis=1) + back_off * chance) / (granule.sum(axis=1) + back_off)
    return chance


def naive_losses(levels, labels, terms, back_off, voters=None):
    voters = ~np.eye(len(labels), dtype=bool) if voters is None else voters
    alike = labels[:, None] == labels
    share = (alike & voters).sum(axis=1) / np.maximum(voters.sum(axis=1), 1)
    chance = naive_chances(levels, alike, terms, back_off, voters)
    return -np.log(np.where(share > 0, (1 - DOUBT) * chance + DOUBT * share, 1 / len(labels)))


def random_sample(rng, rows, classes):
    sizes = np.array([101, 101, 101, 2, 5, 300])
    levels = rng.integers(0, sizes[:, None] + 1, (len(sizes), rows)).astype(np.int16)
    levels[1, rng.random(rows) < 0.4] = 0
    labels = np.sort(rng.integers(0, classes, rows))
    bounds = np.append(np.unique(labels, return_index=True)[1], rows)
    return Sample(
        np.arange(6), sizes == 101, levels, sizes, np.ones(6, bool), bounds, *[np.arange(rows)] * 2, levels.T
    ), labels


@pytest.mark.parametrize(
    ("rows", "classes"), [(1, 1), (2, 2), (64, 3), (511, 2), (512, 40), (513, 2), (1100, 2)]
)
def test_each_rows_loss_is_that_of_the_formula(rows, classes):
    rng = np.random.default_rng(rows)
    sample, labels = random_sample(rng, rows, classes)
    for count in range(7):
        terms = [
            Term(
                feature, int(rng.choice([*REACHES, -1, -95]) * sample.numeric[feature]), int(rng.integers(2))
            )
            for feature in rng.permutation(6)[:count].tolist()
        ]
        back_off = BACK_OFFS[count % len(BACK_OFFS)]
        fit, expected = (
            Scorer(sample, Dependence(rows)).fit(terms, back_off),
            naive_losses(sample.levels, labels, terms, back_off),
        )
        assert fit.losses / NAT == pytest.approx(expected, abs=1e-3)
        assert fit.loss == fit.losses.sum() / NAT


def test_threads_change_no_loss(monkeypatch):
    monkeypatch.setattr(scoring, "_THREADED_PAIRS", 0)
    sample, _ = random_sample(np.random.default_rng(0), 700, 3)
    extras = [Term(feature, reach) for feature in range(3) for reach in range(20)]
    one, two = (
        Scorer(sample, Dependence(700), threads=threads).extend([Term(4, 0)], extras, 2.0)
        for threads in (1, 2)
    )
    assert np.array_equal([fit.losses for fit in one], [fit.losses for fit in two])


@pytest.mark.parametrize("radius", [None, 0.25])
def test_a_datasets_measure_is_the_formula_at_the_best_radius(radius):
    rng = np.random.default_rng(1)
    steps = rng.integers(0, 100, (3, 300))
    labels = (steps[0] + steps[1] + rng.normal(0, 20, 300) > 100).astype(int)
    ranges = {name: {"range": [0, 100]} for name in "abc"}
    dataset = Dataset(columns=ranges, radius=radius)
    update = dataset.load_blocks([block(dict(zip("abc", steps + 0.5, strict=True)), labels)])
    for names in ("", "c", "ab", "abc"):
        expected = min(
            naive_losses(
                steps + 1, labels, [("abc".index(name), reach, 0) for name in names], back_off
            ).mean()
            for reach in ([25] if radius else REACHES)
            for back_off in BACK_OFFS
        )
        assert dataset.measure(list(names)) == {"log_loss": pytest.approx(expected, abs=1e-3)}
    assert update.features == ("a", "b")
    assert update.measure == dataset.measure(update.features)


def test_only_a_large_table_is_sampled_and_its_update_says_so():
    small, large = (selected(*planted("sum", rows, 5, 0)[:2]) for rows in (2000, 40_000))
    assert small.probes is None
    assert 7000 < large.probes < 9000


@pytest.mark.parametrize(("in_time", "entities"), [(False, 0), (True, 0), (False, 40), (True, 40)])
def test_only_rows_of_other_times_and_entities_vote(in_time, entities):
    rng, rows = np.random.default_rng(entities), 600
    sample, labels = random_sample(rng, rows, 3)
    places, whose = rng.permutation(rows), np.arange(rows) % (entities or rows)
    periods = places * PERIODS // rows
    voters = (whose[:, None] != whose) & ((abs(periods[:, None] - periods) > 1) | (not in_time))
    scorer = Scorer(sample, Dependence(rows, places if in_time else None, whose if entities else None))
    terms = [Term(0, 19), Term(1, 30, 1), Term(3, 0), Term(4, 0)]
    fit = scorer.fit(terms, 2.0)
    assert fit.losses / NAT == pytest.approx(
        naive_losses(sample.levels, labels, terms, 2.0, voters), abs=1e-3
    )
    for label, predicted in enumerate(scorer.predictions(fit, sample.bounds, np.eye(3)).T):
        assert predicted == pytest.approx(naive_chances(sample.levels, labels == label, terms, 2.0, voters))


@pytest.mark.parametrize("rows", [2, 3, 100, 257])
def test_contrasts_keep_all_but_the_mean(rows):
    rng = np.random.default_rng(rows)
    (pairing,) = pairings(random_sample(rng, rows, 2)[0], Dependence(rows, rng.permutation(rows)))
    values = rng.normal(size=(rows, 3))
    contrasts, centred = pairing.contrasts(values), values - values.mean(axis=0)
    assert contrasts.T @ contrasts == pytest.approx(centred.T @ centred)


def test_errors_over_groups_are_those_of_their_sums():
    sums = np.random.default_rng(0).normal(size=50)
    error = Dependence(500, None, np.arange(500) % 50).error(np.tile(sums / 10, 10))
    assert error == pytest.approx(sums.std(ddof=1) * 50**0.5)
