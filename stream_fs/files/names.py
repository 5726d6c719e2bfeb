"""Finds the column that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches

from stream_fs.errors import InputError
from stream_fs.messages.cells import tidy
from stream_fs.text import listed


def find_column(wanted: str | int, names: Sequence[str], role: str) -> str:
    """By its name, by its name in another case, or by its position: 1 is the first and -1 the last."""
    text = str(wanted)
    if text in names:
        return text
    alike = [name for name in names if tidy(name).casefold() == tidy(text).casefold()]
    if len(alike) == 1:
        return alike[0]
    if not text.removeprefix("-").isdecimal():
        raise InputError(no_such_column(text, names, role))
    position = int(text)
    if not 1 <= abs(position) <= len(names):
        raise InputError(
            f"there is no column {position} for {role}; count from 1 to {len(names)}, or back from -1"
        )
    return names[position - (position > 0)]


def no_such_column(wanted: str, names: Sequence[str], role: str) -> str:
    folded = {name.casefold(): name for name in names}
    nearest = [repr(folded[name]) for name in get_close_matches(wanted.casefold(), folded)]
    advice = (
        f"did you mean {' or '.join(nearest)}?"
        if nearest
        else f"the columns are {listed([name[:40] for name in names])}"
    )
    return f"there is no column {wanted!r} for {role}; {advice}"
