import numpy as np
import pytest

from stream_fs import rules
from stream_fs.evaluation.folds import random_folds
from tests.cli.commands import call, parsed
from tests.evaluation.tables import planted

BOTH = ("--method", "entropy", "--method", "predictive", "--folds", "3")


def test_each_method_scores_as_it_does_alone(run, evaluate):
    both = parsed(run(planted(), *BOTH, "--json").stdout)
    assert both == [evaluate(planted(), "--method", name) for name in ("entropy", "predictive")]
    assert both[0]["fold_features"] != both[1]["fold_features"]
    assert "rules" not in both[0]


def test_methods_share_their_folds_and_their_reading_of_the_label(run):
    """Alone, a published method would take these integers for classes."""
    frame = planted().assign(y=lambda frame: (1000 * frame.debt).astype(int))
    first, second = parsed(run(frame, *BOTH, "--json").stdout)
    assert first["label_type"] == second["label_type"] == "numeric"
    assert (first["split"], first["r2"]["tree"]["all"]) == (second["split"], second["r2"]["tree"]["all"])


def test_methods_are_columns(run):
    lines = [line.split() for line in run(planted(), *BOTH, "--rules").stdout.splitlines()]
    assert ["accuracy,", "3", "folds", "entropy", "predictive", "all"] in lines
    assert ["rules,", "3", "folds", "entropy", "predictive"] in lines


def test_settings_must_suit_every_method(run):
    assert "entropy runs only as published" in run(planted(), *BOTH[2:], *BOTH[:2], "--max-features=2").stderr


@pytest.mark.parametrize("command", ["select", "run", "rules", "reducts"])
def test_other_commands_refuse_a_second_method(command):
    assert "give --method once" in call(command, "table.csv", *BOTH[:4], status=2).stderr


def test_rules_are_graded_on_rows_that_they_did_not_see(evaluate):
    frame = planted().assign(y=lambda frame: (frame.debt + frame.b > 1).astype(int))
    grade = evaluate(frame, "--feature", "debt", "--feature", "b", "--rules")["rules"]
    accuracies, sizes = [], []
    for train, test in random_folds(frame.y.to_numpy(), 3):
        found = rules(frame.iloc[train], "y", features=["debt", "b"])
        accuracies.append(np.mean(found.classify(frame.iloc[test]) == frame.y.iloc[test]))
        sizes.append(sum(len(rule.conditions) for rule in found))
    assert (grade["accuracy"], grade["conditions"]) == pytest.approx((np.mean(accuracies), np.mean(sizes)))
    assert 0.8 < grade["accuracy"] < 1
