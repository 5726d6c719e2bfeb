"""Schedules the work: most reviews only glance at the loss, and a few in each turnover check it all."""

from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from stream_fs.compiled import usable_cores
from stream_fs.messages.settings import Settings
from stream_fs.messages.updates import Skill
from stream_fs.methods.predictive import blas, completion, explanation, upkeep
from stream_fs.methods.predictive.additive import Additive
from stream_fs.methods.predictive.dependence import Dependence, dependence_of
from stream_fs.methods.predictive.faint import faint_features
from stream_fs.methods.predictive.granules import NAT
from stream_fs.methods.predictive.history import History
from stream_fs.methods.predictive.leaks import leaks
from stream_fs.methods.predictive.sample import SAMPLE_ROWS, draw, evidence, glimpse
from stream_fs.methods.predictive.scoring import FIRST_BACK_OFF, Fit, Scorer
from stream_fs.methods.predictive.search import Search, Wishes
from stream_fs.methods.predictive.signs import CERTAIN
from stream_fs.methods.predictive.upkeep import Cause
from stream_fs.methods.protocol import Explanation, Method, Reduct, shares

if TYPE_CHECKING:
    from stream_fs.table.table import Table

#: A glimpse takes this many rows, and comes this often in a turnover of the table.
GLIMPSE_ROWS, GLIMPSES = 256, 50
#: A glimpse whose mean loss has moved by less than this many nats brings on no check.
LEAST_MOVE = 0.02
#: Checks in a turnover, without and with a sliding window, whose evidence is only its newer half.
CHECKS = (3, 6)
#: After drift, each check searches for this share of a turnover, by when the old rows are out of sight.
UNSETTLED = 0.75
#: The growth that calls for a search. More rows teach less once they are sampled, or the window is full.
REPORT_GROWTH, YOUNG_GROWTH, GROWTH, SLIDING_GROWTH = 1.1, 1.3, 2, 3


class State(Struct):
    """All that decisions depend on, beyond the table. Moments are values of `table.changed`."""

    #: The held features: column, reach, and whether a missing cell matches any.
    terms: list[tuple[int, int, int]] = []
    #: Those of the columns whose effect only many more rows show than a sample has.
    faint: list[int] = []
    back_off: float = FIRST_BACK_OFF
    #: The columns to choose from at the last check.
    columns: list[int] = []
    checks: int = 0
    #: Whether the last check took the rows for independent.
    independent: bool = False
    review_at: int = 0
    check_at: int = 0
    unsettled_until: int = 0
    #: The number of labelled rows at the last search, and at the last report's.
    searched_rows: int = 0
    reported_rows: int = 0
    #: The mean loss in a glimpse just after the last check.
    glimpsed_loss: float = 0.0


class Finding(NamedTuple):
    """A review's search, the reduct after and before it, and `table.changed` at the time."""

    search: Search
    fit: Fit
    previous: Fit
    moment: int


class Predictive(Method):
    predicts = True

    def __init__(self, settings: Settings, table: Table) -> None:
        super().__init__(settings, table)
        self._state, self._history = State(), History()
        self._why = ""
        # What the last review found, kept only until `explain` has used it.
        self._found: Finding | None = None

    def recalibrate(self) -> None:
        if self._columns().tolist() != self._state.columns:
            self._state.review_at = self._state.check_at = 0

    def renumber(self, places: np.ndarray) -> None:
        state = self._state
        moved = {column: place for column, place in enumerate(places.tolist()) if place >= 0}
        state.terms = [(moved[term[0]], *term[1:]) for term in state.terms if term[0] in moved]
        state.faint = [moved[column] for column in state.faint if column in moved]
        state.columns = [moved[column] for column in state.columns if column in moved]
        self._history.renumber(moved)

    def next_review(self) -> int:
        return self._state.review_at

    def review(self, reduct: Reduct, *, thorough: bool) -> Reduct:
        state, table = self._state, self.table
        self._why, self._found = "", None
        reduct = tuple(sorted({*reduct, *table.keep}))
        disturbed = reduct != self._held()
        if not (thorough or disturbed) and table.changed < state.review_at:
            return reduct
        state.review_at = table.changed + max(table.rows // GLIMPSES, 1)
        if np.count_nonzero(table.class_counts) < 2 or not table.usable.any():
            self._state, self._history = State(review_at=state.review_at), History()
            return table.keep
        if thorough or disturbed or table.changed >= state.check_at or self._has_moved():
            self._check(reduct, thorough=thorough, disturbed=disturbed)
        return self._held()

    @blas.on_one_thread()
    def _check(self, reduct: Reduct, *, thorough: bool, disturbed: bool) -> None:
        state, table = self._state, self.table
        # Looking for dependence is half the cost. Where there was none, it waits for a cause or its turn.
        assumes = state.independent and not thorough and state.checks % CHECKS[1] > 0
        core = tuple(column for column in reduct if column not in state.faint)
        search = self._search(core, thorough, independent=assumes)
        fit = self._fit(search.scorer, core)
        cause = self._cause(search, fit, thorough, disturbed)
        if cause and assumes:
            search = self._search(core, thorough)
            fit = self._fit(search.scorer, core)
        columns = search.scorer.sample.columns.tolist()
        faint = [columns.index(column) for column in state.faint if column in reduct]
        previous = fit.with_additive(faint)
        if cause:
            fit = upkeep.reselect(search, fit, cause)
        if cause or thorough or (faint and not assumes):
            faint = faint_features(table, search, fit, faint)
        fit, state.faint = fit.with_additive(faint), [columns[feature] for feature in faint]
        state.independent = search.scorer.is_plain
        state.terms = [(columns[term.feature], term.reach, term.lenient) for term in fit.terms]
        state.back_off, state.columns = fit.back_off, columns
        state.glimpsed_loss = self._glimpse()[0]
        held = self._held()
        self._history.records = {
            column: record for column, record in self._history.records.items() if column in held
        }
        if not thorough:
            state.checks += 1
            state.check_at = table.changed + max(table.labelled // CHECKS[table.is_sliding], 1)
        if disturbed or held != reduct:
            self._why = (cause or Cause.FAINT).words.format(rows=f"{table.labelled:,}")
        if thorough or self._why:
            self._found = Finding(search, fit, previous if held != reduct else fit, table.changed)

    def _cause(self, search: Search, held: Fit, thorough: bool, disturbed: bool) -> Cause | None:
        state, table = self._state, self.table
        young = table.labelled <= SAMPLE_ROWS[0]
        growth = SLIDING_GROWTH if table.is_sliding else YOUNG_GROWTH if young else GROWTH
        if not state.searched_rows:
            cause = Cause.FIRST
        elif disturbed or set(held.features) & set(search.scorer.dependence.clocks):
            cause = Cause.COLUMNS
        elif thorough and not table.is_sliding and table.labelled > REPORT_GROWTH * state.reported_rows:
            cause = Cause.REPORT if young else Cause.GROWTH
        elif table.changed < state.unsettled_until:
            cause = Cause.DRIFT
        elif table.labelled > growth * state.searched_rows:
            cause = Cause.GROWTH
        else:
            # Reports come at any rate and have larger samples, so they stay out of the history.
            history = History(records=dict(self._history.records)) if thorough else self._history
            sign = upkeep.check(search, held, history)
            if sign is not Cause.DRIFT:
                return sign
            cause = sign
            state.unsettled_until = table.changed + int(table.rows * UNSETTLED)
        state.searched_rows = table.labelled
        if thorough:
            state.reported_rows = table.labelled
        else:
            self._history.restart()
            self._history.relevance_has_moved(search.scorer.sample, search.prices.relevance)
        return cause

    def _has_moved(self) -> bool:
        loss, error = self._glimpse()
        return abs(loss - self._state.glimpsed_loss) > CERTAIN * error + LEAST_MOVE

    def _glimpse(self) -> tuple[float, float]:
        """The mean loss of the held features on a few rows, and its standard error."""
        held = self._held()
        sample = glimpse(self.table, GLIMPSE_ROWS, np.array(held or (0,)))
        scorer = Scorer(sample, Dependence(sample.rows), self.settings.radius)
        fit = self._fit(scorer, held)
        return fit.loss / sample.rows, scorer.dependence.error(fit.losses) / NAT / sample.rows

    def measure(self, features: Reduct) -> dict[str, float]:
        if np.count_nonzero(self.table.class_counts) < 2 or not self.table.names:
            return {"log_loss": 0.0}
        scorer = self._scorer(thorough=True, also=features or (() if self.table.usable.any() else (0,)))
        return {"log_loss": scorer.measure(scorer.sample.columns.searchsorted(features).tolist())}

    @blas.on_one_thread()
    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        if np.count_nonzero(self.table.class_counts) < 2 or not self.table.usable.any():
            why = "" if reduct else "there is no column to choose from"
            return Explanation(self.measure(reduct), shares(dict.fromkeys(reduct, 1.0)), why)
        found, self._found = self._found, None
        if found and found.moment == self.table.changed and (thorough or self._why):
            return explanation.explained(*found[:3], self._why, self.table, report=thorough)
        search = self._search(reduct, thorough)
        fit = self._fit(search.scorer, reduct)
        return explanation.explained(search, fit, fit, "", self.table, report=thorough)

    @blas.on_one_thread()
    def trial(self, reduct: Reduct, slots: np.ndarray) -> Skill | None:
        if len(np.unique(self.table.label_codes[slots])) < 2 or not self.table.usable.any():
            return None
        search = self._search(reduct, thorough=False, slots=slots)
        held = completion.retuned(search, self._fit(search.scorer, reduct))
        return search.additive.skill(completion.fresh(search), held)

    @blas.on_one_thread()
    def leaks(self, reduct: Reduct) -> Reduct:
        if np.count_nonzero(self.table.class_counts) < 2 or not self.table.usable.any():
            return ()
        search = self._search(reduct, thorough=False)
        return tuple(search.scorer.sample.columns[leaks(search, self._fit(search.scorer, reduct))].tolist())

    def state(self) -> dict[str, Any]:
        return msgspec.to_builtins(self._state) | {"history": self._history.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._state, self._history = msgspec.convert(state, State), History.from_state(state["history"])

    def _held(self) -> Reduct:
        return tuple(sorted(term[0] for term in self._state.terms))

    def _columns(self, also: Reduct = ()) -> np.ndarray:
        chosen = self.table.usable.copy()
        chosen[[*self.table.keep, *also]] = True
        return np.flatnonzero(chosen)

    def _scorer(
        self, thorough: bool, also: Reduct = (), *, independent: bool = False, slots: np.ndarray | None = None
    ) -> Scorer:
        slots, columns = evidence(self.table) if slots is None else slots, self._columns(also)
        # A larger table is checked less often, so it can afford a larger sample.
        limit = min(max(len(slots) // (2 if thorough else 8), SAMPLE_ROWS[0]), SAMPLE_ROWS[1])
        sample = draw(self.table, slots, limit, columns, all_real=independent)
        dependence = Dependence(sample.rows) if independent else dependence_of(self.table, sample)
        if thorough and dependence.units and limit < min(len(slots), SAMPLE_ROWS[1]):
            # Rows that depend on each other are worth less, so it takes more of them.
            sample = draw(self.table, slots, SAMPLE_ROWS[1], columns)
            dependence = dependence_of(self.table, sample)
        dependence.blur(sample.levels)
        return Scorer(sample, dependence, self.settings.radius, usable_cores() if thorough else 1)

    def _search(
        self, reduct: Reduct, thorough: bool, *, independent: bool = False, slots: np.ndarray | None = None
    ) -> Search:
        scorer, settings = self._scorer(thorough, independent=independent, slots=slots), self.settings
        columns = scorer.sample.columns
        keep, held = (columns.searchsorted(chosen).tolist() for chosen in (self.table.keep, reduct))
        costs = (
            [settings.costs.get(self.table.names[column], 1.0) for column in columns]
            if settings.costs
            else None
        )
        wishes = Wishes(
            keep,
            settings.tolerance or 0.0,
            settings.max_features,
            np.array(costs) if costs else None,
        )
        additive = Additive(scorer, self.table.quantities(scorer.sample.slots))
        if thorough:
            return Search(scorer, additive, wishes)
        return Search(scorer, additive, wishes, held, self._state.checks)

    def _fit(self, scorer: Scorer, reduct: Reduct) -> Fit:
        """The reduct under the rules that its features were last held by."""
        rules = {column: (reach, lenient) for column, reach, lenient in self._state.terms}
        features = scorer.sample.columns.searchsorted(reduct).tolist()
        terms = [
            scorer.term(feature, *rules.get(column, ()))
            for feature, column in zip(features, reduct, strict=True)
        ]
        return scorer.fit(terms, self._state.back_off)
