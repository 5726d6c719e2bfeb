"""Sequential covering: grows a rule for a class, sets aside the rows that it covers, and starts again."""

from collections.abc import Iterator

import numpy as np

from stream_fs.induction.examples import CodedRule, Examples, Test

#: The m of the m-estimate: a rule's confidence is judged as if it had so many more rows, of the usual mix.
_PRIOR_ROWS = 2
#: A new rule pays this share of the price of its tests, as refitting will shorten it or drop it.
_DEPOSIT = 0.5
#: Covering gives up on a class after so many rules in a row that do not pay.
_PATIENCE = 3
#: Gains are rounded, as logarithms differ in their last bits between processors.
_GAIN_DECIMALS = 6


def paying_rules(examples: Examples, class_: int, rows: np.ndarray, price: float) -> Iterator[CodedRule]:
    """Rules for those of the rows that have this class. `price` is what a test costs, in rows."""
    own, others = _sides(examples, class_, rows)
    prior, failures = 1 - examples.weights[others].sum() / examples.weights.sum(), 0
    while len(own) and failures < _PATIENCE and (steps := list(_growing(examples, own, others))):
        tests, right, wrong = zip(*steps, strict=True)
        covered, fees = np.add(right, wrong), _DEPOSIT * price * np.arange(1, len(tests) + 1)
        # A row that goes from right to wrong counts twice in right − wrong, and once here.
        last = int(((right - fees / 2 + _PRIOR_ROWS * prior) / (covered + _PRIOR_ROWS)).argmax())
        own = _uncovered(examples, tests[: last + 1], own)
        failures += 1
        if right[last] - wrong[last] > fees[last]:
            failures = 0
            yield CodedRule(tests[: last + 1], class_)


def exact_rules(examples: Examples, class_: int) -> tuple[list[CodedRule], list[CodedRule]]:
    """Certain rules for the class's lower approximation, and possible ones for its boundary."""
    own, others = _sides(examples, class_, examples.rows)
    certain, possible = list[CodedRule](), list[CodedRule]()
    while len(own) and (tests := tuple(test for test, _, _ in _growing(examples, own, others))):
        wrong = len(examples.passing(tests, others))
        # A possible rule takes in no more rows, as those may yet get a certain one.
        barred = examples.rows if wrong else others
        for test in reversed(tests):
            rest = tuple(other for other in tests if other != test)
            if rest and len(examples.passing(rest, barred)) == len(examples.passing(tests, barred)):
                tests = rest
        own = _uncovered(examples, tests, own)
        (possible if wrong else certain).append(CodedRule(tests, class_))
    return _without_spares(examples, certain), possible


def _without_spares(examples: Examples, rules: list[CodedRule]) -> list[CodedRule]:
    """Drops each rule whose rows the others cover, the narrowest first."""
    covers = [(rule, examples.passing(rule.tests, examples.rows)) for rule in rules]
    times_covered, needed = np.zeros(len(examples.rows), np.int64), []
    for _, rows in covers:
        times_covered[rows] += 1
    for rule, rows in sorted(covers, key=lambda pair: len(pair[1])):
        if times_covered[rows].min() > 1:
            times_covered[rows] -= 1
        else:
            needed.append(rule)
    return needed


def _sides(examples: Examples, class_: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows[examples.classes[rows] == class_], np.flatnonzero(examples.classes != class_)


def _uncovered(examples: Examples, tests: tuple[Test, ...], rows: np.ndarray) -> np.ndarray:
    return np.setdiff1d(rows, examples.passing(tests, rows), assume_unique=True)


def _growing(examples: Examples, own: np.ndarray, others: np.ndarray) -> Iterator[tuple[Test, float, float]]:
    """Tests by FOIL's gain, each with the weight of both sides that is left, until none can part the sides.

    A test with no gain is taken too, as the first of an exclusive or has none.
    """
    while len(others):
        own_weights, other_weights = examples.weights[own], examples.weights[others]
        right, wrong = examples.sums(own, own_weights), examples.sums(others, other_weights)
        useful = np.flatnonzero((right > 0) & (wrong < other_weights.sum()))
        if not len(useful):
            return
        right, wrong = right[useful], wrong[useful]
        gains = right * (np.log1p(other_weights.sum() / own_weights.sum()) - np.log1p(wrong / right))
        best = gains.round(_GAIN_DECIMALS).argmax()
        test = examples.test(int(useful[best]))
        own, others = examples.passing([test], own), examples.passing([test], others)
        yield test, right[best], wrong[best]
