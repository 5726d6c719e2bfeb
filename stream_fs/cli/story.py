"""The made-up stream of loans that `stream-fs demo` tells. It is seeded, so it is always the same."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

WINDOW = 2_000
_LABEL_NOISE = 0.05
_OUTAGE = 600

Loan = dict[str, Any]


class Chapter(NamedTuple):
    title: str
    text: str
    events: list[dict[str, Any]]
    #: The columns that decide the labels, as far as the table shows by the chapter's end.
    planted: tuple[str, ...] = ()
    #: Or else the column that goes missing for a while.
    outage: str | None = None


def _loan(number: int, random: Random) -> Loan:
    late_payments = random.choice([0, 0, 0, 0, 1, 2, 3])
    return {
        "applicant": f"A-{number:05}",
        "age": random.randint(19, 75),
        "income": round(random.lognormvariate(10.7, 0.4), -2),
        "debt_ratio": round(random.uniform(0, 0.8), 2),
        "amount": random.randrange(1_000, 40_000, 500),
        "late_payments": late_payments,
        "late_fees": 25 * late_payments,
        "employment": random.choice(["permanent", "permanent", "temporary"]),
        "years_at_address": random.choice([None, *range(12)]),
        "region": random.choice(["north", "south", "east", "west"]),
        "channel": random.choice(["branch", "web", "app"]),
    }


def _as_filed(loan: Loan) -> Loan:
    return loan | {"employment": "permanent"}


def _defaults_in_good_times(loan: Loan) -> bool:
    return loan["income"] < 45_000 and loan["debt_ratio"] > 0.3


def _defaults_in_a_downturn(loan: Loan) -> bool:
    return loan["late_payments"] > 0 or (loan["employment"] == "temporary" and loan["debt_ratio"] > 0.3)


def chapters() -> list[Chapter]:
    random = Random(1)

    def outcome(loan: Loan, defaults: Callable[[Loan], bool]) -> str:
        return "defaulted" if defaults(loan) != (random.random() < _LABEL_NOISE) else "repaid"

    def arrival(number: int, loan: Loan, has_income: bool = True) -> dict[str, Any]:
        values = _as_filed(loan) | ({} if has_income else {"income": None})
        return {"op": "add", "id": number, "values": values, "label": outcome(loan, _defaults_in_good_times)}

    early = {number: _loan(number, random) for number in range(3_000)}
    late = {number: _loan(number, random) for number in range(5_000, 5_000 + WINDOW)}
    return [
        Chapter(
            "Loans arrive",
            "Each has 11 columns and an outcome. Borrowers with low income and high debt default.",
            [arrival(number, loan) for number, loan in early.items()],
            ("income", "debt_ratio"),
        ),
        Chapter(
            "A feed breaks",
            f"For {_OUTAGE} loans, no income comes. The rule has not changed, but someone should look.",
            [
                arrival(number, _loan(number, random), number >= 3_000 + _OUTAGE)
                for number in range(3_000, 5_000)
            ],
            outage="income",
        ),
        Chapter(
            "The economy turns",
            "New loans have no outcome yet, so nothing changes.",
            [{"op": "add", "id": number, "values": _as_filed(loan)} for number, loan in late.items()],
            ("income", "debt_ratio"),
        ),
        Chapter(
            "The labels come late",
            "Income has stopped mattering, and late payments have begun to. Old loans leave the window.",
            [
                {"op": "modify", "id": number, "label": outcome(loan, _defaults_in_a_downturn)}
                for number, loan in late.items()
            ],
            ("debt_ratio", "late_payments"),
        ),
        Chapter(
            "Rows are corrected",
            "A faulty form had marked every job permanent. The true values tell which debts go bad.",
            [
                {"op": "modify", "id": number, "values": {"employment": loan["employment"]}}
                for number, loan in late.items()
            ],
            ("debt_ratio", "late_payments", "employment"),
        ),
    ]
