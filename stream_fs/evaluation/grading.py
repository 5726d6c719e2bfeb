"""Grades rules on rows that they did not learn from."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from stream_fs.evaluation.scaled import ScaledTable
from stream_fs.induction.cuts import roundest
from stream_fs.induction.learning import learn
from stream_fs.induction.lists import first_fits


class RuleGrade(Struct, frozen=True):
    """Of one fold, or the means over all."""

    accuracy: float
    #: The share of the test rows that a rule other than the default decides.
    coverage: float
    rules: float
    conditions: float


def rule_grade(train: ScaledTable, test: ScaledTable) -> RuleGrade:
    train = train.take(train.classes >= 0)
    rules = learn(train.cells, train.ordered, train.classes, train.weights, [roundest] * len(train.names))
    deciders = first_fits(rules, test.cells)
    answers = np.array([rule.class_ for rule in rules])[deciders]
    return RuleGrade(
        accuracy=float(np.average(answers == test.classes, weights=test.weights)),
        coverage=float(np.average(deciders < len(rules) - 1, weights=test.weights)),
        rules=len(rules) - 1,
        conditions=sum(len(rule.conditions) for rule in rules),
    )


def mean_grade(grades: Sequence[RuleGrade]) -> RuleGrade:
    return RuleGrade(*np.mean(list(map(astuple, grades)), axis=0).tolist())
