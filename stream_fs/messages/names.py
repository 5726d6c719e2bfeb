"""Which text may name a dataset or a column."""

from typing import Any

from stream_fs.errors import EventError
from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.text import quoted


def is_unicode(text: str) -> bool:
    """Python's text may hold half of a surrogate pair, which can be neither stored nor sent."""
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)


def check_name(kind: str, name: Any) -> None:
    if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH or not is_unicode(name):
        raise EventError(
            f"{kind} {quoted(name)}: a name must be Unicode text of at most {MAX_NAME_LENGTH:,} characters"
        )
