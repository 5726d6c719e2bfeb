"""One rule, as users see it."""

from dataclasses import dataclass, field
from typing import Literal

from stream_fs.induction.lists import Operator
from stream_fs.rulesets.units import Value
from stream_fs.text import plain


@dataclass(frozen=True)
class Condition:
    feature: str
    operator: Operator
    #: None if the operator needs none.
    value: Value | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return plain(self.text)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]
    label: Value
    #: The labelled rows that meet the conditions. For the default rule, those that meet no other rule's.
    support: int
    #: The share of those rows, or of their weight, that has the label.
    confidence: float
    kind: Literal["certain", "possible", "default"]
    #: If the label is a number: the least that it is, and what it is below. An open end is None.
    range: tuple[Value | None, Value | None] | None
    label_text: str = field(repr=False)

    def __str__(self) -> str:
        start = f"if {' and '.join(map(str, self.conditions))} then" if self.conditions else "otherwise"
        return f"{start} {plain(self.label_text)}"
