"""Names and counts as messages word them. Users' text comes out safe to print."""

from collections.abc import Sequence
from typing import Any


def plain(text: str) -> str:
    """The text on one line, with control and direction characters spelled out."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def quoted(name: Any) -> str:
    return repr(name[:80]) if isinstance(name, str) else str(name)[:80]


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(plain, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
