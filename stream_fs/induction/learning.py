"""Looks for the list of rules with the least sum of its errors and a price for each condition.

The constants were picked on the sets of `benchmarks.rules`, with the folds of `--seed 0`.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from stream_fs.induction.covering import exact_rules, paying_rules
from stream_fs.induction.cuts import Rounding, placed
from stream_fs.induction.examples import MISSING, WEIGHT_STEP, CodedRule, Examples, Test
from stream_fs.induction.lists import CellCondition, CellRule
from stream_fs.induction.refitting import deciders, improved, refitted

#: The search tries so many cuts of a number. Each that it takes is then moved to its best place.
_BINS = 256
#: Rounds that add rules for the rows that are still wrong. One more only refits.
_ROUNDS = 4
#: The first round expects this share of the errors that the commonest class alone would make.
_FIRST_ERRORS = 0.2
#: A condition is charged this share of the bits that name it, as many conditions are near copies of others.
_NAMING = 0.7
#: It must also gain this share of the standard deviation of the errors, or large tables would fit noise.
_CHANCE = 0.12
#: Beyond this share of errors, naming one gets so cheap that no rule would pay.
_MOST_ERRORS = 0.4
#: In a rule that has errors anyway, a rounder cut is worth this share of a condition's price.
_ROUNDNESS = 0.5


def learn(
    cells: np.ndarray,
    ordered: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray | None,
    roundings: Sequence[Rounding],
    *,
    prune: bool = True,
) -> list[CellRule]:
    """`cells` has a column for each feature, with NaN for missing. `ordered` says which to cut."""
    weights = np.ones(len(classes)) if weights is None else weights
    examples = Examples(cells, ordered, classes, weights, _BINS if prune else len(classes))
    present, default = np.unique(classes).tolist(), _commonest(examples, examples.rows)
    if not examples.test_count or len(present) < 2:
        return [CellRule((), default)]
    finished: list[CellRule] = []

    def finish(price: float, rule: CodedRule, worth: np.ndarray) -> CodedRule:
        rule, conditions = _with_cuts(examples, rule, worth, _ROUNDNESS * price, roundings)
        finished.append(CellRule(conditions, rule.class_))
        return rule

    if prune:
        rules, default, price = _pruned(examples, present, default)
        refitted(examples, rules, default, partial(finish, price))
        finished.reverse()
    else:
        for rule in _unpruned(examples, present):
            # No cut may move past a row, as each rule is to cover what it did.
            worth = np.full(len(classes), -1.0)
            worth[examples.passing(rule.tests, examples.rows)] = 1
            finish(0, rule, worth)
    return [*finished, CellRule((), default)]


def _pruned(examples: Examples, present: list[int], default: int) -> tuple[list[CodedRule], int, float]:
    rules: list[CodedRule] = []
    wrong = examples.rows
    price = _price(
        examples, _FIRST_ERRORS * examples.weights[examples.classes != default].sum(), len(present)
    )
    for round_ in range(_ROUNDS + 1):
        if round_ < _ROUNDS:
            rules += [rule for class_ in present for rule in paying_rules(examples, class_, wrong, price)]
            rules.sort(key=partial(_rank, examples, examples.rows))
        rules, wrong = refitted(examples, rules, default, partial(improved, examples, price))
        price = _price(examples, examples.weights[wrong].sum(), len(present))
        if len(left := np.flatnonzero(deciders(examples, rules) == len(rules))):
            default = _commonest(examples, left)
    while rules and rules[-1].class_ == default:
        rules.pop()
    return rules, default, price


def _unpruned(examples: Examples, present: list[int]) -> list[CodedRule]:
    """Certain rules come first. Then, in each granule of mixed classes, that of the commonest."""
    certain, possible = (
        list(chain(*kind))
        for kind in zip(*(exact_rules(examples, class_) for class_ in present), strict=True)
    )
    boundary = np.flatnonzero(deciders(examples, certain) == len(certain))
    certain.sort(key=partial(_rank, examples, examples.rows))
    return certain + sorted(possible, key=partial(_rank, examples, boundary))


def _price(examples: Examples, errors: float, classes: int) -> float:
    """What a condition costs, in errors: the bits that name it over the bits that name an error."""
    share = min(max(errors, 1) / examples.weights.sum(), _MOST_ERRORS)
    naming = math.log(examples.test_count) / math.log((1 - share) / share * (classes - 1))
    price = _NAMING * naming + _CHANCE * math.sqrt(errors / (classes - 1))
    return math.ceil(price / WEIGHT_STEP) * WEIGHT_STEP


def _commonest(examples: Examples, rows: np.ndarray) -> int:
    return int(np.bincount(examples.classes[rows], examples.weights[rows]).argmax())


def _rank(examples: Examples, rows: np.ndarray, rule: CodedRule) -> float:
    """The rule that is surest among these rows comes first, by Laplace's estimate."""
    rows = examples.passing(rule.tests, rows)
    weights = examples.weights[rows]
    right = weights[examples.classes[rows] == rule.class_].sum()
    return -(right + 1) / (weights.sum() + 2)


def _with_cuts(
    examples: Examples, rule: CodedRule, worth: np.ndarray, slack: float, roundings: Sequence[Rounding]
) -> tuple[CodedRule, tuple[CellCondition, ...]]:
    tests, conditions = sorted(rule.tests, key=lambda test: (test.feature, not test.negated, test.code)), []
    is_own = examples.classes == rule.class_
    # Where the list loses nothing either way, the rule keeps the rows of its class.
    worth = np.where(is_own & (worth == 0), WEIGHT_STEP, worth)
    covered, leads = examples.passing(tests, examples.rows), examples.leads(rule.class_)
    slack *= not is_own[covered].all()
    # Only a rule that was not pruned can be wrong more often than right, and it may stay so.
    amounts = np.array([worth, leads if leads[covered].sum() > 0 else examples.weights])
    for place, test in enumerate(tests):
        if test.is_cut:
            rows = examples.passing(tests[:place] + tests[place + 1 :], examples.rows)
            tests[place], cut = placed(examples, test, rows, amounts, slack, roundings[test.feature])
            conditions.append(CellCondition(test.feature, ">=" if test.negated else "<", cut))
        else:
            conditions.append(_equality(examples, test))
    return rule._replace(tests=tuple(tests)), tuple(conditions)


def _equality(examples: Examples, test: Test) -> CellCondition:
    if test.code == MISSING:
        return CellCondition(test.feature, "is not missing" if test.negated else "is missing", math.nan)
    cell = float(examples.values[test.feature][test.code])
    return CellCondition(test.feature, "!=" if test.negated else "=", cell)
