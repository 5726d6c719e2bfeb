"""Fits each rule of a list again, given the rules before it and after it."""

from collections.abc import Callable, Sequence

import numpy as np

from stream_fs.induction.examples import CodedRule, Examples, Test

#: A row of another class counts this much against a rule even where the list's answer does not depend on
#: the rule. So a rule does not lean far on those before it, and can be read alone. Sums of it are exact.
_STRAY = 1 / 16

#: Takes a rule and what covering each row is worth to it. Gives the rule to put in its place, if any.
Refit = Callable[[CodedRule, np.ndarray], CodedRule | None]


def deciders(examples: Examples, rules: Sequence[CodedRule]) -> np.ndarray:
    """For each row, the place of the first rule that covers it, or the number of rules if none does."""
    first = np.full(len(examples.rows), len(rules))
    for place in reversed(range(len(rules))):
        first[examples.passing(rules[place].tests, examples.rows)] = place
    return first


def refitted(
    examples: Examples, rules: Sequence[CodedRule], default: int, refit: Refit
) -> tuple[list[CodedRule], np.ndarray]:
    """The new list, and which rows it gets wrong. From the end, so that each rule knows what follows it."""
    first, is_right, kept = deciders(examples, rules), examples.classes == default, []
    for place in reversed(range(len(rules))):
        is_own, reaches = examples.classes == rules[place].class_, first >= place
        worth = np.where(is_own, reaches & ~is_right, np.where(reaches & is_right, -1, -_STRAY))
        if rule := refit(rules[place], worth * examples.weights):
            covered = examples.passing(rule.tests, examples.rows)
            is_right[covered] = is_own[covered]
            kept.append(rule)
    return kept[::-1], np.flatnonzero(~is_right)


def improved(examples: Examples, price: float, rule: CodedRule, worth: np.ndarray) -> CodedRule | None:
    """Adds, drops or replaces one test at a time while that pays. None if the rule then does not.

    Read alone, the rule stays right more often than wrong, whatever those before it would catch.
    """
    tests, lead = rule.tests, examples.leads(rule.class_)

    def sums_over(rows: np.ndarray) -> np.ndarray:
        return np.array([examples.sums(rows, amounts[rows]) for amounts in (worth, lead)])

    def best(sums: np.ndarray) -> tuple[float, Test]:
        allowed = np.where(sums[1] > 0, sums[0], -np.inf)
        return allowed.max(), examples.test(int(allowed.argmax()))

    while True:
        covered, near_misses = _covered_and_near(examples, tests, examples.rows)
        now, sums = worth[covered].sum(), sums_over(covered)
        total, test = best(sums)
        moves = [(total - now - price, (*tests, test))]
        for place, near in enumerate(near_misses):
            if (rest := tests[:place] + tests[place + 1 :]) and lead[covered].sum() + lead[near].sum() > 0:
                moves.append((worth[near].sum() + price, rest))
            total, test = best(sums + sums_over(near))
            moves.append((total - now, (*rest, test)))
        gain, better = max(moves, key=lambda move: move[0])
        if gain <= 0:
            return rule._replace(tests=tests) if now > price * len(tests) else None
        tests = better


def _covered_and_near(
    examples: Examples, tests: Sequence[Test], rows: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows that pass all the tests, and for each test, those that fail it alone."""
    near: list[np.ndarray] = []
    for test in tests:
        passes = examples.passes(test, rows)
        near = [*(examples.passing([test], some) for some in near), rows.compress(~passes)]
        rows = rows.compress(passes)
    return rows, near
