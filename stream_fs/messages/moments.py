"""Dates and times as cells, the same whether they come from Python, a file or a topic."""

from datetime import UTC, date, datetime, time, timedelta


def seconds_of(moment: date | time) -> float:
    """Since 1970, or since midnight for a time of day. With no zone, it is UTC."""
    if isinstance(moment, time):
        moment = datetime.combine(date(1970, 1, 1), moment)
    elif not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def in_iso(seconds: float) -> str:
    """Seconds since 1970 in ISO 8601, in UTC."""
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat() + "Z"
