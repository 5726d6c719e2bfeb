"""Watches how well the held features predict new rows, and finds out why when that gets worse.

A rise in the loss is only a suspicion. Its cause may be a column, another rule over the same
features, other features, which an update will announce, or more noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_fs.alerts.board import Board
from stream_fs.alerts.chart import Chart, Departure, Gauge
from stream_fs.alerts.column import LONG
from stream_fs.alerts.columns import Columns
from stream_fs.alerts.rows import (
    BLOCK_ROWS,
    BLOCKS,
    USUAL_HORIZON,
    arrivals,
    cells_of,
    in_blocks,
    newest_stamp,
    thinned,
)
from stream_fs.alerts.rule import MOST_FEATURES, Rule, Score
from stream_fs.alerts.wording import missed, named, verb
from stream_fs.messages.alerts import Kind
from stream_fs.messages.updates import Skill
from stream_fs.table.table import Table

#: The loss is charted so often in a window, but on no fewer rows at a time.
GLANCES, FEWEST_GLANCED = 125, 16
#: From one glance to half a window's, remembered for five windows.
GAUGE = Gauge(2 ** np.arange(7), 0, 5 * GLANCES, np.array([True]))
#: The least rise that counts, as an arcsine: from a loss of 0.02 to 0.06, or from 0.15 to 0.23.
LEAST_RISE = np.array([0.1])
#: A rule is first fitted to so many rows. Half of them test the other half's, which gives the chart a past.
FEWEST_FITTED = 400
#: In glances. In fewer, luck that lasts may not have turned once.
SHORTEST_PAST = 24
#: A rule was young if the next has so many times its rows to learn from.
OUTGROWN = 1.5
#: A rule that is wrong by so many standard errors is no accident: the features tell the opposite now.
REVERSED = 3.5
#: A loss of skill counts if it is this much, and this share of what there was.
LEAST_LOST, LEAST_LOST_SHARE = 0.1, 1 / 3
#: To win back all skill, a search needs about so many rows for each feature, and for two more.
ROWS_A_FEATURE = 25
#: A suspicion is judged on at most this share of a window's rows, however slowly the features move.
LONGEST_CASE = 0.4
#: It is weighed at each of its first few glances, and then once in so many.
PATIENCE = 4
#: A fall that has lasted for so many windows is the usual state. Another rule is after one.
SETTLED = {"relation-changed": 1, "skill-fell": 5}


class Scene(NamedTuple):
    """What a look has to go by."""

    table: Table
    board: Board
    columns: Columns
    horizon: int
    #: The method's `trial` of the reduct on some rows.
    trial: Callable[[np.ndarray], Skill | None]


class Case(Struct):
    """A rise in the loss, from its first suspicion until its alert is cleared."""

    #: The last stamp before it, how the rule did until then, and the features that were held.
    start: int
    before: Score
    features: tuple[str, ...]
    glances: int = 0
    #: Once it is an alert: its kind, and the skill that ends it.
    kind: Kind | None = None
    goal: float = 0.0


class Relation(Struct):
    rule: Rule | None = None
    chart: Chart | None = None
    case: Case | None = None
    #: Stamps: the newest that was charted, that the rule was fitted to, and that followed an earlier rule.
    seen: int = 0
    fitted: int = 0
    outdated: int = 0
    #: Glances since the chart's limits were set.
    glances: int = 0

    @property
    def is_glancing(self) -> bool:
        return self.rule is not None and not (self.case and self.case.kind)

    @property
    def features(self) -> tuple[str, ...]:
        return self.case.features if self.case else self.rule.names if self.rule else ()

    def glance(self, scene: Scene, held: tuple[str, ...]) -> None:
        """Charts the loss on the rows that have come since the last time."""
        table, rule, chart, size = scene.table, self.rule, self.chart, glance_rows(scene.horizon)
        slots = arrivals(table, self.seen, labelled=True)[-BLOCK_ROWS[1] :]
        if rule is None or chart is None or 2 * len(slots) <= min(size, BLOCK_ROWS[1]):
            return
        self.seen, self.glances = newest_stamp(table), self.glances + 1
        chart.add(np.array([[_losses(rule, table, slots).sum() / len(slots)]]), GAUGE)
        rises = [each for each in chart.departures(GAUGE) if each.is_rise]
        if not (rises or (self.case and _stays_high(chart, self.case))):
            self.case = None
        elif case := self.case or self._suspect(rule, table, rises[0], size, held):
            self.case, case.glances = case, case.glances + 1
            if case.glances < PATIENCE or case.glances % PATIENCE == 0:
                self._investigate(rule, chart, case, scene, held)

    def keep_up(self, scene: Scene, held: tuple[str, ...]) -> None:
        """Once in a block: follows an alert, and keeps the rule current. `held` is in order of importance."""
        table, case, disturbed = scene.table, self.case, scene.columns.disturbed
        if self.rule and set(disturbed) & set(self.rule.names):
            self.forget(table, "one of the features is under an alert of its own", scene.board)
        elif self.rule and case and case.kind:
            self._follow(self.rule, case, case.kind, scene)
        if set(disturbed) & set(held):
            self.outdated = newest_stamp(table)
        if self.rule and not (held or self.case):
            self.forget(table, "", scene.board, since=self.outdated)
        if not self.case or self.case.kind == "skill-fell":
            self._refit(table, held[:MOST_FEATURES], scene.horizon)
        # A rise that has begun must not widen the limits that it is to be judged by.
        newest = min(len(self.chart.entries), GLANCES) // 4 if self.chart else 0
        if self.chart and not self.case and self.glances >= newest:
            self._chart_limits(self.chart, glance_rows(scene.horizon), newest)

    def forget(self, table: Table, text: str, board: Board, since: int | None = None) -> None:
        """The next rule is learnt from the rows after the stamp `since`, or from those yet to come."""
        if self.case and self.case.kind:
            board.clear(self.case.kind, self.case.features, text)
        self.rule = self.chart = self.case = None
        self.outdated = newest_stamp(table) if since is None else since

    def _refit(self, table: Table, names: tuple[str, ...], horizon: int) -> None:
        is_other = self.rule is None or set(names) != set(self.rule.names)
        # A young rule has seen few rows, and soon has twice as many to learn from.
        if not is_other and newest_stamp(table) - self.fitted < min(horizon, self.fitted - self.outdated):
            return
        slots = arrivals(table, self.outdated, labelled=True)[-horizon:]
        if not names or len(slots) < FEWEST_FITTED or not (rule := _fitted(table, names, slots)):
            return
        # The higher losses of a young rule, or of worse features, would hide a rise from the present ones.
        chart, size = self.chart, glance_rows(horizon)
        is_young = (
            chart is None
            or self.rule is None
            or (len(chart.entries) < GLANCES and rule.rows > OUTGROWN * self.rule.rows)
        )
        past = _past(table, names, slots, size) if (is_young or is_other) and not self.case else None
        if past and (is_young or (chart and past.entries.mean() < chart.entries.mean() / 2)):
            self.chart, self.seen = past, newest_stamp(table)
            self._chart_limits(past, size, 0)
        if self.chart:
            self.rule, self.fitted = rule, newest_stamp(table)

    def _chart_limits(self, chart: Chart, size: int, newest: int) -> None:
        if len(chart.entries) - newest >= SHORTEST_PAST:
            chart.set_limits(GAUGE, min(size, BLOCK_ROWS[1]), LEAST_RISE, newest)
        self.glances = 0

    def _suspect(
        self, rule: Rule, table: Table, rise: Departure, size: int, held: tuple[str, ...]
    ) -> Case | None:
        """It began where the rows since lie furthest above a loss halfway from the old to the new."""
        slots = arrivals(table, self.outdated, labelled=True)
        recent = thinned(slots[-(2 * rise.span + 1) * size :], USUAL_HORIZON)
        excess = _losses(rule, table, recent) - (rise.before + rise.after) / 2
        start = int(table.stamps[recent[-1 - excess[::-1].cumsum().argmax()]]) - 1
        features = tuple(name for name in table.names if name in {*held, *rule.names})
        earlier = slots[table.stamps[slots] <= start]
        return Case(start, _score(rule, table, earlier), features) if len(earlier) >= BLOCK_ROWS[0] else None

    def _investigate(self, rule: Rule, chart: Chart, case: Case, scene: Scene, held: tuple[str, ...]) -> None:
        table = scene.table
        most = int(LONGEST_CASE * min(scene.horizon, table.labelled))
        slots = arrivals(table, case.start, labelled=True)[-most:]
        if not len(slots) or _has_a_faulty_column(rule, slots, scene):
            self.forget(table, "", scene.board)
            return
        now = _score(rule, table, slots)
        lost = case.before.skill - now.skill
        kind: Kind = "relation-changed"
        if now.clearness > -REVERSED:
            least = max(LEAST_LOST, LEAST_LOST_SHARE * case.before.skill)
            if len(slots) < most and now.rows * lost < ROWS_A_FEATURE * (len(held) + 2) * max(rule.strides):
                return
            newer = _score(rule, table, slots[len(slots) // 2 :])
            if min(lost, case.before.skill - newer.skill) < least or newer.rows < len(slots) / 4:
                if case.glances >= GLANCES:
                    self.case, self.fitted = None, self.outdated
                    self._chart_limits(chart, glance_rows(scene.horizon), 0)
                return
            trial, halfway = scene.trial(slots), now.skill + lost / 2
            is_held = trial and trial.previous >= halfway and set(held) <= set(case.features)
            if trial is None or (not is_held and max(trial.features, trial.previous) >= halfway):
                # The rows have one label, which has its own alert, or an update names other features.
                self.forget(table, "", scene.board, since=case.start)
                return
            kind = "relation-changed" if is_held else "skill-fell"
        # Two thirds of the way back, so that a skill which hovers halfway raises nothing anew.
        case.kind, case.goal = kind, now.skill + 2 * lost / 3
        chart.entries, self.outdated = chart.entries[: -case.glances - 1], case.start
        scene.board.post(kind, case.features, _raised(case, now, table.numeric_labels))

    def _follow(self, rule: Rule, case: Case, kind: Kind, scene: Scene) -> None:
        table = scene.table
        slots = arrivals(table, case.start, labelled=True)
        rows = max(scene.horizon // 8, FEWEST_FITTED // 2)
        if len(slots) >= rows and (now := _score(rule, table, slots[-rows:])).skill >= case.goal:
            text = f"recovered: predictions are {_figures(case, now, table.numeric_labels)}"
            scene.board.clear(kind, case.features, text)
            self.case, self.seen = None, newest_stamp(table)
            self.outdated = int(table.stamps[slots[-rows // 2]])
        elif newest_stamp(table) - case.start >= SETTLED[kind] * scene.horizon:
            text = "this has lasted so long that it is the usual state now"
            self.forget(table, text, scene.board, since=case.start)


def _stays_high(chart: Chart, case: Case) -> bool:
    """Whether the loss is still halfway to its nearest limit, so that a suspicion does not flicker."""
    newest = chart.entries[-min(case.glances + 1, GLANCES // 8) :]
    return bool(newest.mean() > (chart.usual[0] + np.fmin.reduce(chart.high[:, 0])) / 2)


def _has_a_faulty_column(rule: Rule, slots: np.ndarray, scene: Scene) -> bool:
    # Later, the columns' own charts will have seen as much.
    if len(slots) < LONG * scene.horizon // BLOCKS:
        scene.columns.look_closely(scene.table, rule.names, len(slots), scene.board)
    return bool(set(scene.columns.disturbed) & set(rule.names))


def glance_rows(horizon: int) -> int:
    return max(horizon // GLANCES, FEWEST_GLANCED)


def _fitted(table: Table, names: tuple[str, ...], slots: np.ndarray) -> Rule | None:
    slots = thinned(slots, USUAL_HORIZON)
    labels = table.labels(slots)
    if labels.min() == labels.max():
        return None
    return Rule.fitted(names, cells_of(table, slots, names), labels, table.numeric_labels)


def _past(table: Table, names: tuple[str, ...], slots: np.ndarray, size: int) -> Chart | None:
    """The chart that the newer half of these rows would have had, under a rule from the older half."""
    older, newer = np.array_split(slots, 2)
    if (rule := _fitted(table, names, older)) is None:
        return None
    blocks = in_blocks(newer, size, GLANCES)
    return Chart(_losses(rule, table, blocks.ravel()).reshape(blocks.shape).mean(axis=1)[:, None])


def _losses(rule: Rule, table: Table, slots: np.ndarray) -> np.ndarray:
    return rule.losses(cells_of(table, slots, rule.names), table.labels(slots))


def _score(rule: Rule, table: Table, slots: np.ndarray) -> Score:
    slots = thinned(slots, USUAL_HORIZON)
    return rule.score(cells_of(table, slots, rule.names), table.labels(slots))


def _raised(case: Case, now: Score, numeric: bool) -> str:
    subject, predict = named(case.features), verb(case.features, "predict")
    if case.kind == "relation-changed":
        finding = f"{subject} still {predict} the label, but by another rule: the old one is"
    else:
        finding = f"{subject} {predict} the label worse, and nothing does better: predictions are"
    return f"{finding} {_figures(case, now, numeric)}"


def _figures(case: Case, now: Score, numeric: bool) -> str:
    return missed(now.miss, case.before.miss, now.rows, numeric=numeric) + " before"
