"""Pieces that a report's tables and the lines of changes share."""

from collections.abc import Sequence

from rich.text import Text

from stream_fs.text import plain

BAR_WIDTH = 20


def bar(value: float, largest: float, mark: str) -> Text:
    return Text(mark * max(1, round(BAR_WIDTH * value / largest) if largest > 0 else 0), "cyan")


def changes(added: Sequence[str], removed: Sequence[str], most: int = 8) -> Text:
    """Each name comes after a space and its sign."""
    text = Text()
    for sign, names, style in (("+", added, "green"), ("-", removed, "red")):
        text.append("".join(f" {sign}{plain(name)}" for name in names[:most]), style)
        if len(names) > most:
            text.append(f" and {len(names) - most:,} more", style)
    return text
