"""Holds a table's reduct: asks the method when a review is due, and words the update."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from stream_fs.alerts.watch import Watch
from stream_fs.engine.why import why
from stream_fs.messages.alerts import Alert
from stream_fs.messages.moments import in_iso
from stream_fs.messages.updates import Ranked, Reason, Step, Update
from stream_fs.methods import method_class
from stream_fs.methods.protocol import Explanation, Method, Reduct
from stream_fs.table.table import Table


class Tally(NamedTuple):
    sequence: int
    rows: int
    labelled: int
    skipped: int
    late: int
    #: The clock, or NaN.
    now: float


class Reviewer:
    def __init__(self, name: str, table: Table, outbox: deque[Alert]) -> None:
        self.name, self.table = name, table
        self._watch = Watch(name, table, outbox)
        self.version = 0
        #: As last published.
        self.features: tuple[str, ...] = ()
        self.start_over()

    @property
    def raised(self) -> tuple[Alert, ...]:
        """The alerts that have been raised and not cleared."""
        return self._watch.board.raised

    def start_over(self) -> None:
        """Takes up the table's settings. The next review selects from nothing."""
        self.method = method_class(self.table.settings.method)(self.table.settings, self.table)
        self._reduct: Reduct = ()
        self._calibrated = False
        self._watch.start_over(self.method)

    def adopt(self, version: int, features: Iterable[str]) -> None:
        self.version, self.features = version, tuple(features)
        positions = self.table.edits.positions
        self._reduct = tuple(sorted(positions[name] for name in self.features if name in positions))

    def recalibrate(self) -> None:
        table = self.table
        table.recalibrate()
        self.method.recalibrate()
        self._calibrated = True
        self._reduct = tuple(
            feature for feature in self._reduct if table.usable[feature] or feature in table.keep
        )

    def calibrated_method(self) -> Method:
        """For use between events. A calibration that is made here is made again at the next event."""
        if not self._calibrated:
            self.table.request_calibration()
            self.recalibrate()
            self.table.request_calibration()
        return self.method

    def review(self, *, thorough: bool = False, report: bool = False) -> Update | None:
        """Reviews the table as it stands. Gives an update if the reduct changes, or for a report."""
        counters = self.table.counters
        if counters["pending"]:
            self.recalibrate()
        changed = self._reselect(thorough)
        counters["review_at"] = self.method.next_review()
        return self._update("report" if report else "changed", self.tally()) if changed or report else None

    def review_logged(self, entry: np.void) -> Update | None:
        """Reviews at a change that the method has just followed. The table itself is further on."""
        if not self._reselect(thorough=False):
            return None
        return self._update("changed", Tally(*(entry[field].item() for field in Tally._fields)))

    def look(self) -> None:
        """Between events, with the table and the method level: looks for alerts if it is time to."""
        self._watch.look(self.method, self.features)

    def watch_state(self) -> dict[str, Any] | None:
        return self._watch.state()

    def restore_watch(self, state: dict[str, Any] | None) -> None:
        """After `restore`. None starts afresh."""
        self._watch.restore(state)

    def last_update(self) -> Update:
        self._reduct = ()
        self._watch.end("the dataset was dropped")
        tally = self.tally()._replace(rows=0, labelled=0)
        return self._publish("dropped", tally, Explanation({}, {}, "the dataset was dropped"), ignored={})

    def status(self) -> Update:
        """The reduct as last published, on the table as it stands."""
        explanation = self.calibrated_method().explain(self._reduct, thorough=False)
        if self._reduct:
            explanation = replace(explanation, why="")  # Nothing has changed.
        tally = self.tally()
        return self._worded("report", tally, explanation, self.features, **self._remarks(tally, explanation))

    def tally(self) -> Tally:
        table = self.table
        counted = {name: int(table.counters[name]) for name in ("sequence", "skipped", "late")}
        return Tally(rows=table.rows, labelled=table.labelled, now=float(table.clock["now"]), **counted)

    def _reselect(self, thorough: bool) -> bool:
        self._reduct = self.method.review(self._reduct, thorough=thorough)
        return self._names(self._reduct) != self.features

    def _names(self, features: Iterable[int]) -> tuple[str, ...]:
        return tuple(map(self.table.names.__getitem__, features))

    def _update(self, reason: Reason, tally: Tally) -> Update:
        explanation = self.method.explain(self._reduct, thorough=reason == "report")
        update = self._publish(reason, tally, explanation, **self._remarks(tally, explanation))
        if self.method.predicts:
            self._watch.note(update)
        return update

    def _remarks(self, tally: Tally, explanation: Explanation) -> dict[str, Any]:
        table, notes = self.table, self.table.notes + explanation.notes
        if table.settings.window and tally.rows >= table.counters["most_rows"]:
            notes += ("the window is cut short, as the table is at one of its limits",)
        classes = 0 if table.numeric_labels else np.count_nonzero(self.method.class_counts())
        if table.settings.window and classes >= table.limits.most_classes:
            notes += ("the table is at its limit of classes, so a new one cuts the window short",)
        return {
            "ignored": table.ignored | dict.fromkeys(self._names(explanation.clocks), "clock"),
            "notes": notes,
        }

    def _publish(self, reason: Reason, tally: Tally, explanation: Explanation, **remarks: Any) -> Update:
        before, self.features = self.features, self._names(self._reduct)
        self.version += 1
        update = self._worded(reason, tally, explanation, before, **remarks)
        return update if reason == "dropped" else structs.replace(update, why=why(update, self.raised))

    def _worded(
        self,
        reason: Reason,
        tally: Tally,
        explanation: Explanation,
        before: tuple[str, ...],
        **remarks: Any,
    ) -> Update:
        names, counts = self.table.names, tally._asdict()
        now, ranking, curve = counts.pop("now"), explanation.ranking, explanation.curve
        return Update(
            dataset=self.name,
            version=self.version,
            reason=reason,
            method=self.table.settings.method,
            features=self.features,
            added=tuple(name for name in self.features if name not in before),
            removed=tuple(name for name in before if name not in self.features),
            measure={key: float(value) for key, value in explanation.measure.items()},
            importance={
                names[feature]: float(share) for feature, share in sorted(explanation.importance.items())
            },
            why=(reason != "dropped" and self._why_empty()) or explanation.why,
            stand_ins={
                names[feature]: self._names(others) for feature, others in explanation.stand_ins.items()
            },
            leaks=self._names(explanation.leaks),
            core=None if explanation.core is None else self._names(explanation.core),
            label_type="numeric" if self.table.numeric_labels else "classes",
            probes=explanation.probes,
            skill=explanation.skill,
            ranking=None
            if ranking is None
            else tuple(Ranked(names[column], score) for column, score in ranking),
            curve=None
            if curve is None
            else tuple(Step(self._names(subset), skill) for subset, skill in curve),
            firm=None if explanation.firm is None else self._names(explanation.firm),
            time=None if math.isnan(now) else in_iso(now),
            **counts,
            **remarks,
        )

    def _why_empty(self) -> str:
        classes = np.count_nonzero(self.method.class_counts())
        if self._reduct or classes > 1:
            return ""
        return "every labelled row has the same label" if classes else "no row has a label"

    def restore(self, version: int, features: Iterable[str], method_state: dict[str, Any] | None) -> None:
        self.adopt(version, features)
        if method_state is None:
            self.calibrated_method()
        else:
            self.method.restore(method_state)
            self._calibrated = True
