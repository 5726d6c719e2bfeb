"""Rules as JSON Lines, CSV and SQL. In each, the table's text stays text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import msgspec

from stream_fs.errors import InputError
from stream_fs.rulesets.rule import Condition, Rule
from stream_fs.rulesets.units import Value

#: A spreadsheet takes a cell that begins with one of these for a formula.
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")
_SQL_OPERATORS = {"!=": "<>", "is missing": "IS NULL", "is not missing": "IS NOT NULL"}


def json_lines(records: Iterable[dict[str, Any]]) -> str:
    return msgspec.json.Encoder().encode_lines(records).decode()


def as_json(rules: Sequence[Rule]) -> str:
    return json_lines(
        {
            "conditions": [
                {"feature": part.feature, "operator": part.operator, "value": part.value}
                for part in rule.conditions
            ],
            "label": rule.label,
            "support": rule.support,
            "confidence": rule.confidence,
            "kind": rule.kind,
        }
        | ({"range": rule.range} if rule.range else {})
        for rule in rules
    )


def csv_table(header: Sequence[str], rows: Iterable[Sequence[Value]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerows(map(_inert, row) for row in (header, *rows))
    return text.getvalue()


def _inert(value: Value) -> Value:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def as_csv(rules: Sequence[Rule]) -> str:
    return csv_table(
        ("conditions", "label", "support", "confidence", "kind"),
        (
            (
                " and ".join(part.text for part in rule.conditions),
                rule.label,
                rule.support,
                rule.confidence,
                rule.kind,
            )
            for rule in rules
        ),
    )


def as_sql(rules: Sequence[Rule]) -> str:
    *others, default = rules
    branches = [
        f"  WHEN {' AND '.join(map(_predicate, rule.conditions))} THEN {_literal(rule.label)}\n"
        for rule in others
    ]
    # A CASE needs a WHEN.
    last = "ELSE" if branches else "WHEN 1 = 1 THEN"
    return f"CASE\n{''.join(branches)}  {last} {_literal(default.label)}\nEND\n"


def _predicate(condition: Condition) -> str:
    start = _quoted(condition.feature, '"') + " " + _SQL_OPERATORS.get(condition.operator, condition.operator)
    return start if condition.value is None else f"{start} {_literal(condition.value)}"


def _literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, int | float):
        # SQL has no word for infinity, but a number too large for a float stands for it.
        return repr(value).replace("inf", "9e999") if math.isinf(value) else repr(value)
    return _quoted(str(value), "'")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text[:80]!r}; export JSON or CSV")
    return quote + text.replace(quote, 2 * quote) + quote
