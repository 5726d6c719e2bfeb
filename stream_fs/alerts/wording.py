"""Names and figures, as alerts and an update's `why` give them."""

from collections.abc import Sequence

from stream_fs.text import quoted

#: A sentence names so many features, and counts the rest.
MOST_NAMED = 6


def named(names: Sequence[str]) -> str:
    """As in: 'age', 'debt' and 'city'."""
    words = [quoted(name) for name in names[:MOST_NAMED]]
    if len(names) > MOST_NAMED:
        words.append(f"{len(names) - MOST_NAMED:,} more")
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def verb(names: Sequence[str], stem: str) -> str:
    return stem + "s" * (len(names) == 1)


def percent(share: float) -> str:
    """Whole, unless that would hide a small share."""
    return f"{share:z.1%}" if 0.0005 <= share < 0.0195 else f"{share:z.0%}"


def figure(number: float) -> str:
    """To three digits, or whole."""
    return f"{number:,.0f}" if 100 <= abs(number) < 1e15 else f"{number:z.3g}"


def missed(miss: float, other: float, rows: int, *, numeric: bool) -> str:
    """Two mean errors of a numeric label, or two shares of wrong guesses."""
    if numeric:
        return f"off by {figure(miss)} on average in the newest {rows:,} rows, against {figure(other)}"
    return f"wrong in {percent(miss)} of the newest {rows:,} rows, against {percent(other)}"
