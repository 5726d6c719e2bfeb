"""When a row leaves the window, and when one that waits for its label is given up.

Under a duration, a row's stay runs from its `since`. That is its own time, or else the clock's when
it came with no time, came from ahead of the clock, or gained or lost its label.
"""

import numpy as np

from stream_fs.compiled import Record, inner, kernel
from stream_fs.messages.settings import Settings
from stream_fs.table.cells import is_unnamed
from stream_fs.table.classes import UNLABELLED
from stream_fs.table.clock import AGREEING_ROWS, LONGEST_STEP, reset, seconds_in, tell
from stream_fs.table.edits import ADD, UPSERT
from stream_fs.table.queues import line_up, oldest, precedes, queue_of, redate
from stream_fs.table.rows import FREE, NONE, PARKED, QUEUES, WAITING, WITH_LABEL, WITHOUT_LABEL, Rows

NO_WINDOW = 2**62
#: The `since` of a row that came before any time had been told.
UNDATED = -np.inf
#: A row from ahead of the clock stays for at least so many arrivals. That lets the clock catch up
#: with it in several leaps, as it must when a table comes in no order.
_ARRIVALS_OF_GRACE = 10 * AGREEING_ROWS
#: Deletes keep a window that slides a little short of full.
_NEARLY_FULL = 0.9


def set_bounds(counters: Record, clock: Record, settings: Settings) -> None:
    window, wait = settings.extents or (NO_WINDOW, NO_WINDOW)
    counters["windowed"], counters["by_time"] = settings.window is not None, settings.has_duration
    counters["spans" if settings.has_duration else "most"] = min(window, wait), window, wait
    # Half, so that no single row can take away more than half of the window.
    clock["step"] = window / 2 if settings.has_duration else LONGEST_STEP


def rearrange(rows: Rows, counters: Record, clock: Record, before: Settings, after: Settings) -> None:
    """Follows a change of the settings. The counters must have the new bounds."""
    codes = rows.label_codes[: counters["slots"]]
    if before.window != after.window:
        counters["last_left"] = UNDATED
    if before.has_duration and not after.has_duration:
        _stamp_parked_first(rows, codes)
    if before.time != after.time:
        slots = (codes != FREE).nonzero()[0]
        reset(clock)
        rows.since[slots] = counters["last_left"] = UNDATED
        if counters["time_position"] != NONE:
            _date_afresh(rows, counters, clock, slots[rows.stamps[slots].argsort()])
    if (before.time, before.has_duration) != (after.time, after.has_duration):
        line_up(rows, counters)


def rows_in_the_way(rows: Rows, counters: Record, arriving: np.ndarray, most_classes: int) -> int:
    """How many of the oldest labelled rows must leave to make room for these labels. 0 if none would do."""
    slots = (rows.label_codes[: counters["slots"]] >= 0).nonzero()[0]
    ages = (rows.stamps[slots], rows.since[slots]) if counters["by_time"] else (rows.stamps[slots],)
    newest_first = np.concatenate((arriving, rows.labels[slots[np.lexsort(ages)[::-1]]]))
    firsts = np.sort(np.unique(newest_first, return_index=True)[1])
    is_cured = len(firsts) > most_classes and firsts[most_classes] >= len(arriving)
    return len(newest_first) - int(firsts[most_classes]) if is_cured else 0


def relabel(rows: Rows, counters: Record, is_unlabelled: np.ndarray) -> None:
    """Follows a new reading of the labels, by slot. Rows keep their age, and gain the code 0 with a label."""
    codes = rows.label_codes[: counters["slots"]]
    moved = np.where(is_unlabelled, codes >= 0, codes == UNLABELLED)
    if moved.any():
        codes[moved] = np.where(is_unlabelled[moved], UNLABELLED, 0)
        if not counters["by_time"]:
            _stamp_parked_first(rows, codes)
        line_up(rows, counters)


def _stamp_parked_first(rows: Rows, codes: np.ndarray) -> None:
    """A list is rebuilt by stamp, so those that were parked first must have the lowest."""
    parked = (codes == PARKED).nonzero()[0]
    rows.stamps[parked[rows.stamps[parked].argsort()]] = np.arange(-len(parked), 0)


@kernel
def _date_afresh(rows: Rows, counters: Record, clock: Record, slots: np.ndarray) -> None:
    for slot in slots:
        tell(clock, _time_of(rows, counters, slot))
    for slot in slots:
        rows.since[slot] = _not_after(clock, _time_of(rows, counters, slot))


@kernel
def times_of(rows: Rows, counters: Record, clock: Record, slots: np.ndarray) -> np.ndarray:
    times = np.empty(len(slots))
    for place, slot in enumerate(slots):
        time = _time_of(rows, counters, slot)
        times[place] = rows.since[slot] if np.isnan(time) else _not_after(clock, time)
    return times


def is_sliding(counters: Record, clock: Record) -> bool:
    if counters["by_time"]:
        # Whether one has left in the course of the last window.
        return bool(counters["last_left"] > clock["now"] - 2 * counters["spans"][WITH_LABEL])
    window = counters["most"][WITH_LABEL]
    return bool(counters["changed"] > window and counters["held"][WITH_LABEL] >= _NEARLY_FULL * window)


@inner
def _time_of(rows: Rows, counters: Record, slot: int) -> float:
    return np.nan if counters.time_position == NONE else seconds_in(rows.cells[slot, counters.time_position])


@inner
def _not_after(clock: Record, time: float) -> float:
    if np.isnan(clock.now):
        return UNDATED
    return time if time <= clock.now else clock.now


@inner
def placement(
    rows: Rows, counters: Record, clock: Record, slot: int, action: int, code: int, cell: float
) -> tuple[int, float, bool]:
    """Where an edit puts a row, given the code of its label and the edit's time cell. A new row has no slot.

    Gives the row's code, which is PARKED or FREE if it is outside the window; its `since`; and whether
    it is renewed, with a new stamp and a new place in a queue.
    """
    is_new = slot == NONE
    was_parked = not is_new and rows.label_codes[slot] == PARKED
    is_relabelled = not is_new and (code >= 0) != (rows.label_codes[slot] >= 0)
    renewed = is_new or is_relabelled or action == ADD or (was_parked and action == UPSERT)
    since, parks = UNDATED if is_new else rows.since[slot], was_parked and not renewed
    if counters.time_position == NONE:
        return PARKED if parks else code, since, renewed

    is_written = action == ADD or not is_unnamed(cell)
    is_retimed = is_new or (is_written and cell != rows.cells[slot, counters.time_position])
    if is_retimed or is_relabelled:
        time = seconds_in(cell) if is_retimed else np.nan
        _advance(rows, counters, clock, time)
        since = _not_after(clock, np.nan if is_relabelled else time)
    if counters.by_time:
        renewed |= is_retimed
        parks = _is_past(counters, clock, queue_of(code), since) if is_retimed else was_parked and code < 0
        counters.late += parks and not was_parked
        if parks and is_retimed and (code >= 0 or _is_past(counters, clock, WAITING, since)):
            return FREE, since, renewed
    return PARKED if parks else code, since, renewed


@inner
def _advance(rows: Rows, counters: Record, clock: Record, time: float) -> None:
    """Tells the clock a time. If it starts there, so does the stay of rows that had none or a later one."""
    if tell(clock, time):
        for slot in range(counters.slots):
            if rows.label_codes[slot] != FREE and not UNDATED < rows.since[slot] <= clock.now:
                redate(rows, counters, slot, clock.now)


@inner
def _is_past(counters: Record, clock: Record, queue: int, since: float) -> bool:
    return counters.by_time != 0 and since <= clock.now - counters.spans[queue]


@inner
def next_to_leave(rows: Rows, counters: Record, clock: Record) -> int:
    """A row that must leave its queue now, or NONE."""
    held = counters.held
    if counters.by_time:
        for queue in range(QUEUES):
            while held[queue] and _is_past(counters, clock, queue, rows.since[rows.heaps[0, queue]]):
                if not _is_reprieved(rows, counters, clock, rows.heaps[0, queue]):
                    return rows.heaps[0, queue]
    else:
        for queue in (WITHOUT_LABEL, WITH_LABEL):
            if held[queue] > counters.most[queue]:
                return oldest(rows, counters, queue)
        if held[WITHOUT_LABEL] + held[WAITING] > counters.most[WAITING]:
            return oldest(rows, counters, WAITING)
    if held[WITHOUT_LABEL] + held[WITH_LABEL] + held[WAITING] > counters.most_rows:
        return _giving_way(rows, counters)
    return NONE


@inner
def _is_reprieved(rows: Rows, counters: Record, clock: Record, slot: int) -> bool:
    """Lets a row stay that came from ahead of the clock, if its time has proved right or may yet."""
    time = _time_of(rows, counters, slot)
    is_borne_out = rows.since[slot] < time <= clock.now
    is_in_doubt = (
        time > clock.now > rows.since[slot] and counters.stamp - rows.stamps[slot] < _ARRIVALS_OF_GRACE
    )
    if is_borne_out or is_in_doubt:
        redate(rows, counters, slot, _not_after(clock, time))
    return is_borne_out or is_in_doubt


@inner
def _giving_way(rows: Rows, counters: Record) -> int:
    """At the limit on rows. A window is cut short, as it would stand still if new rows were refused."""
    if counters.held[WAITING]:
        return oldest(rows, counters, WAITING)
    slot = NONE
    for queue in (WITHOUT_LABEL, WITH_LABEL):
        if counters.windowed and counters.held[queue]:
            other = oldest(rows, counters, queue)
            if slot == NONE or precedes(rows, other, slot):
                slot = other
    return slot
