"""The stream's time: the newest that its rows have told, short of a leap that too few of them bear out."""

from datetime import UTC, datetime

import numpy as np

from stream_fs.compiled import Record, inner

#: A leap needs so many more rows ahead of the clock than in step with it. Were a tenth of all times
#: wrong at random, chance would bring that about less than once in a billion rows.
AGREEING_ROWS = 10
#: Wrong times may bring several leaps. The clock can go back past all, until the first leads by so many.
_SETTLED_LEAD = 10 * AGREEING_ROWS
#: The longest step, in seconds, that one row may take when no window gives a scale. Yearly rows need it.
LONGEST_STEP = 2 * 366 * 86_400.0
# What a date can be, in seconds. A number outside is in a finer unit.
_FIRST_DATE = datetime(1, 1, 2, tzinfo=UTC).timestamp()
_LAST_DATE = datetime(9999, 12, 31, tzinfo=UTC).timestamp() + 2 * 86_400
#: Later dates, such as 9999-12-31, are how tables write "never".
_NEVER = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

CLOCK = np.dtype(
    [
        ("now", np.float64),  # NaN until a row has had a time
        ("step", np.float64),  # the furthest that one row may move it
        ("told", np.int64),  # how many times it has been told, up to AGREEING_ROWS
        ("support", np.int64),  # among those, by how many the rows in step outnumber those far behind
        ("doubted", np.int64),  # how many of `ahead` are filled
        ("former", np.float64),  # the clock as it was before a leap, kept going by the rows in step with it
        ("lead", np.int64),  # by how many all other rows since that leap outnumber those
        ("ahead", np.float64, AGREEING_ROWS),  # times beyond a step, in order of arrival
    ]
)


def reset(clock: Record) -> None:
    clock["now"], clock["told"], clock["support"], clock["doubted"] = np.nan, 0, 0, 0
    clock["former"], clock["lead"] = np.nan, 0


@inner
def seconds_in(cell: float) -> float:
    """A time cell in seconds, milliseconds, microseconds or nanoseconds since 1970, as seconds or NaN."""
    for per_second in (1.0, 1e3, 1e6, 1e9):
        if _FIRST_DATE <= cell / per_second <= _LAST_DATE:
            return cell / per_second if cell / per_second < _NEVER else np.nan
    return np.nan


@inner
def tell(clock: Record, time: float) -> bool:
    """Takes in a row's time. Returns whether the clock starts, or starts again, at this time."""
    if np.isnan(time):
        return False
    is_young = clock.told < AGREEING_ROWS
    clock.told += is_young
    if _is_leap_undone(clock, time):
        return True
    if time > clock.now + clock.step:
        _doubt(clock, time)
    elif time >= clock.now - 2 * clock.step:
        clock.now = max(clock.now, time)
        clock.support += is_young
        if clock.doubted:
            _dismiss(clock, 1)
    elif is_young:
        # The first rows had none before them to be checked against, so the next ones may outvote them.
        clock.support -= 1
        if clock.support <= 0:
            clock.now, clock.support = time, 1
            return True
    return False


@inner
def _is_leap_undone(clock: Record, time: float) -> bool:
    """A run of wrong times passes for a gap, until more rows have gone on from where the clock was."""
    if (
        not clock.former - 2 * clock.step
        <= time
        <= min(clock.former + clock.step, clock.now - 2 * clock.step)
    ):
        clock.lead += 1
        return False
    clock.former, clock.lead = max(clock.former, time), clock.lead - 1
    if clock.lead > 0:
        return False
    clock.now, clock.former = clock.former, np.nan
    return True


@inner
def _doubt(clock: Record, time: float) -> None:
    ahead = clock.ahead
    ahead[clock.doubted] = time
    clock.doubted += 1
    if clock.doubted < AGREEING_ROWS:
        return
    for end in range(1, AGREEING_ROWS):
        for place in range(end, 0, -1):
            if ahead[place - 1] > ahead[place]:
                ahead[place - 1], ahead[place] = ahead[place], ahead[place - 1]
    if np.isnan(clock.former) or clock.lead > _SETTLED_LEAD:
        clock.former, clock.lead = clock.now, 2 * AGREEING_ROWS
    # To the median, as a few of these may be absurd as well, and from there step by step.
    reached = AGREEING_ROWS // 2
    clock.now = max(clock.now, ahead[reached - 1])
    while reached < AGREEING_ROWS and ahead[reached] <= clock.now + clock.step:
        clock.now = max(clock.now, ahead[reached])
        reached += 1
    _dismiss(clock, reached)


@inner
def _dismiss(clock: Record, count: int) -> None:
    clock.doubted -= count
    for place in range(clock.doubted):
        clock.ahead[place] = clock.ahead[place + count]
