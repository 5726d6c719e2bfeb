"""Works out, for each column, how to read cells such as 1.234 and 01/02/2024, or refuses to guess."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from stream_fs.errors import InputError
from stream_fs.files.options import TableOptions
from stream_fs.messages.cells import DATE_ORDERS, DECIMAL_MARKS, Readings

#: A column's cells whose value rests on a convention, by their text.
Doubts = Mapping[str, Readings]

_FLAGS: dict[tuple[str, ...], str] = {DECIMAL_MARKS: "--decimal", DATE_ORDERS: "--date-order"}


def _kind(readings: Readings) -> tuple[str, ...]:
    return DECIMAL_MARKS if next(iter(readings)) in DECIMAL_MARKS else DATE_ORDERS


@dataclass
class _Evidence:
    possible: set[str]
    #: The cells that ruled something out.
    witnesses: list[str] = field(default_factory=list)


class Conventions:
    """The user's word counts first, then the column's own cells, then those of the other columns.

    `survey(name)` goes through the whole table and gives that column's doubts, or with None every column's.
    """

    def __init__(
        self,
        options: TableOptions,
        survey: Callable[[str | None], Iterable[tuple[str, Doubts]]],
        locate: Callable[[str, str], str],
    ) -> None:
        self._given = {DECIMAL_MARKS: options.decimal, DATE_ORDERS: options.date_order}
        self._survey = survey
        self._locate = locate
        self._evidence: dict[tuple[str, tuple[str, ...]], _Evidence] = {}

    def decimal_mark(self, name: str) -> str | None:
        """The column's decimal mark, if that is settled."""
        possible = self._of(name, DECIMAL_MARKS).possible
        return self._given[DECIMAL_MARKS] or (next(iter(possible)) if len(possible) == 1 else None)

    def observe(self, name: str, doubts: Doubts) -> None:
        for text, readings in doubts.items():
            evidence = self._of(name, _kind(readings))
            if not evidence.possible <= readings.keys():
                evidence.possible &= readings.keys()
                evidence.witnesses.append(text)

    def resolve(self, name: str, doubts: Doubts) -> dict[str, float]:
        self.observe(name, doubts)
        return {text: self._value(name, text, readings) for text, readings in doubts.items()}

    def _of(self, name: str, kind: tuple[str, ...]) -> _Evidence:
        if (name, kind) not in self._evidence:
            self._evidence[name, kind] = _Evidence(set(kind))
        return self._evidence[name, kind]

    def _value(self, name: str, text: str, readings: Readings) -> float:
        kind = _kind(readings)
        if given := self._given[kind]:
            if given in readings or kind == DECIMAL_MARKS:
                return readings.get(given, next(iter(readings.values())))
            raise InputError(f"{self._locate(name, text)}: {text!r} is no date in the order {given}")
        evidence = self._of(name, kind)
        if len({readings[convention] for convention in evidence.possible}) > 1:
            self._settle(name, kind)
        values = {readings[convention] for convention in evidence.possible}
        if len(values) == 1:
            return values.pop()
        choices = " or ".join(f"{_FLAGS[kind]} {c}" for c in kind if c in evidence.possible or not values)
        if values:
            cause = f"{text!r} can be read in more than one way; give {choices}"
        else:
            text, earlier = evidence.witnesses[-1], evidence.witnesses[-2:-1]
            fix = f"give {choices}" if kind == DECIMAL_MARKS else "put the dates in one order"
            cause = f"{text!r} is written unlike {repr(earlier[0]) if earlier else 'the rest'}; {fix}"
        raise InputError(f"{self._locate(name, text)}: {cause}, or give --categorical if the column is text")

    def _settle(self, name: str, kind: tuple[str, ...]) -> None:
        evidence = self._of(name, kind)
        for _, doubts in self._survey(name):
            self.observe(name, doubts)
            if len(evidence.possible) <= 1:
                return
        if not (shared := self._shared(kind, evidence)) or len(shared) > 1:
            for other, doubts in self._survey(None):
                self.observe(other, doubts)
                if len(self._of(other, kind).possible) == 1:
                    break
        evidence.possible = self._shared(kind, evidence) or evidence.possible

    def _shared(self, kind: tuple[str, ...], evidence: _Evidence) -> set[str]:
        others = (
            other.possible for (_, of), other in self._evidence.items() if of == kind and other.possible
        )
        return evidence.possible.intersection(*others)
