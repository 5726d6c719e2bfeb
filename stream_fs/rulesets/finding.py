"""From a table to its rules."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import InputError
from stream_fs.evaluation.scaled import ScaledTable, calibrated, scaled, without_text
from stream_fs.files.formats.layout import Note
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import WholeTable
from stream_fs.induction.learning import learn
from stream_fs.induction.lists import CellCondition, CellRule, first_fits
from stream_fs.rulesets.rule import Condition, Rule
from stream_fs.rulesets.ruleset import Feature, RuleSet
from stream_fs.rulesets.source import Lookup, cells_of, opened
from stream_fs.rulesets.units import Value
from stream_fs.rulesets.vocabulary import Vocabulary, spelled, telling_rows, vocabulary
from stream_fs.selection import from_keywords
from stream_fs.table.cells import LABEL_READER, READERS, inferred_cell


class _Label(NamedTuple):
    value: Value
    text: str
    range: tuple[Value | None, Value | None] | None = None


def rules(
    table: Any,
    label: str | int | None = None,
    *,
    features: Sequence[str] | None = None,
    prune: bool = True,
    **options: Any,
) -> RuleSet:
    """If-then rules over the table's reduct, or over these `features`. The rest is as for `select`.

    Without `prune`, the rules fit the table as closely as the features allow, noise included.
    """
    named = [features] if isinstance(features, str) else None if features is None else list(features)
    with from_keywords(label, options) as (reading, settings, note):
        return find_rules(table, reading, settings, named, note, prune=prune)


def find_rules(
    table: Any,
    options: TableOptions,
    settings: Mapping[str, Any],
    named: Sequence[str] | None,
    note: Note,
    stage: Callable[[str], None] = lambda name: None,
    *,
    prune: bool,
) -> RuleSet:
    with opened(table, options, settings, note) as (whole, look_up):
        stage("selecting")
        rows = _labelled_rows(whole, named, note)
        ordered = rows.ordered
        *words, label_words = _vocabularies(whole, rows, look_up)
    stage("learning rules")
    cells, roundings = rows.cells, [each.unit.rounding for each in words]
    found = learn(cells, ordered, rows.classes, rows.weights, roundings, prune=prune)
    labels = _ranges(rows, label_words) if rows.label_type == "numeric" else _classes(rows, label_words)
    deciders, weights = (
        first_fits(found, cells),
        np.ones(len(cells)) if rows.weights is None else rows.weights,
    )
    classes, names = rows.classes, rows.names

    def worded(rule: CellRule) -> Rule:
        covered = rule.covered(cells) if rule.conditions else np.flatnonzero(deciders == len(found) - 1)
        is_right, label = classes[covered] == rule.class_, labels[rule.class_]
        return Rule(
            tuple(_condition(part, names[part.feature], words[part.feature]) for part in rule.conditions),
            label.value,
            support=len(covered),
            confidence=float(np.average(is_right, weights=weights[covered])) if len(covered) else 0.0,
            kind="default" if not rule.conditions else "certain" if is_right.all() else "possible",
            range=label.range,
            label_text=label.text,
        )

    if len(found) == 1 and names:
        note("no rule does clearly better than always giving the commonest label")
    answers = np.array([rule.class_ for rule in found])[deciders]
    return RuleSet(
        tuple(map(worded, found)),
        str(whole.label),
        names,
        rows.source.settings.method if named is None else None,
        len(cells),
        float(np.average(answers == classes, weights=weights)),
        *_for_new_rows(found, rows, words),
        {"decimal": options.decimal, "date_order": options.date_order, "missing": options.missing},
    )


def _labelled_rows(whole: WholeTable, named: Sequence[str] | None, note: Note) -> ScaledTable:
    """With only the features that rules may use."""
    if whole.label is None:
        raise InputError("rules need a label; name its column with --label")
    if whole.label in (named or ()):
        raise InputError(f"column {whole.label!r} is the label, so it cannot be a feature too")
    rows = scaled(calibrated(whole.block, whole.settings))
    rows.check(named or (), note)
    if not (labelled := rows.classes >= 0).any():
        raise InputError("rules need labelled rows, and the table has none")
    if named is None:
        update = Dataset(**whole.settings).load_blocks([whole.block])
        named = update.features
        if not named:
            note(f"the reduct is empty: {update.why}; name features with --feature, or try another --method")
    return rows.only(named).take(labelled)


def _vocabularies(whole: WholeTable, rows: ScaledTable, look_up: Lookup) -> list[Vocabulary]:
    """Each feature's, and then the label's."""
    assert whole.block.labels is not None
    settings, label = rows.source.settings, str(whole.label)
    columns = {
        name: cells_of(whole.block.columns[name], READERS[settings.column_type(name)]) for name in rows.names
    } | {label: cells_of(whole.block.labels, LABEL_READER)}
    is_quantity = rows.label_type == "numeric"
    ordered = dict(zip(columns, [*rows.ordered.tolist(), is_quantity], strict=True))
    wanted = {
        name: telling_rows(without_text(cells) if is_numeric else cells, ordered=ordered[name])
        for (name, cells), is_numeric in zip(columns.items(), [*rows.numeric, is_quantity], strict=True)
    }
    values = look_up(wanted)
    return [vocabulary(columns[name][wanted[name]], values[name], ordered=ordered[name]) for name in columns]


def _classes(rows: ScaledTable, words: Vocabulary) -> dict[int, _Label]:
    codes, firsts = np.unique(rows.classes, return_index=True)
    cells = rows.source.labels(rows.slots[firsts]).tolist()
    return {
        code: _Label(words.value(cell), words.text(cell))
        for code, cell in zip(codes.tolist(), cells, strict=True)
    }


def _ranges(rows: ScaledTable, words: Vocabulary) -> dict[int, _Label]:
    """A numeric label's quantile classes, with round edges between them. One of a single value is that."""
    classes, labels = rows.classes, rows.labels
    members = {code: labels[classes == code] for code in np.unique(classes).tolist()}
    ends = {code: (float(some.min()), float(some.max())) for code, some in members.items()}
    edges = [words.unit.rounding(lower[1], upper[0]) for lower, upper in pairwise(ends.values())]
    found = {}
    for (code, (least, most)), (low, high) in zip(ends.items(), pairwise([None, *edges, None]), strict=True):
        bounds = [(word, edge) for word, edge in (("at least", low), ("below", high)) if edge is not None]
        text = " and ".join(f"{word} {words.text(edge)}" for word, edge in bounds) or "any"
        text = words.text(least) if least == most else text
        start, stop = (None if edge is None else words.value(edge) for edge in (low, high))
        found[code] = _Label(text, text, (start, stop))
    return found


def _condition(part: CellCondition, name: str, words: Vocabulary) -> Condition:
    start = f"{spelled(name)} {part.operator}"
    if np.isnan(part.cell):
        return Condition(name, part.operator, None, start)
    return Condition(name, part.operator, words.value(part.cell), f"{start} {words.text(part.cell)}")


def _for_new_rows(
    found: Sequence[CellRule], rows: ScaledTable, words: Sequence[Vocabulary]
) -> tuple[list[CellRule], list[Feature]]:
    """A declared category that rules give as a number or a boolean must match one, and not only its text."""
    features, retyped = [], set()
    for place, (name, is_numeric) in enumerate(zip(rows.names, rows.numeric.tolist(), strict=True)):
        as_typed = rows.source.settings.stays_as_typed(name)
        if as_typed and not any(isinstance(word, str) for word in words[place].words.values()):
            retyped.add(place)
        features.append(Feature(name, is_numeric, as_typed and place not in retyped))

    def matched(part: CellCondition) -> CellCondition:
        if part.feature not in retyped or np.isnan(part.cell):
            return part
        return part._replace(cell=inferred_cell(words[part.feature].value(part.cell)))

    return [rule._replace(conditions=tuple(map(matched, rule.conditions))) for rule in found], features
