r"""Lists and patterns of column names, such as `a,b,c` and `id_*`. In them, `\,` and `\*` are plain."""

import fnmatch
import glob
import re
from collections.abc import Callable
from functools import lru_cache

_PART = re.compile(r"(?:\\[,*\\]|[^,])+")
_TOKEN = re.compile(r"\\[,*\\]|.", re.DOTALL)


def is_plain_name(text: str) -> bool:
    return "," not in text and "*" not in text


def escaped(name: str) -> str:
    """The pattern that stands for this name alone."""
    return re.sub(r"[,*\\]", r"\\\g<0>", name)


def parts_of(text: str) -> list[str]:
    """The patterns of a list. Space after a comma is no part of a name."""
    parts = _PART.findall(text)
    return parts[:1] + [part.lstrip() for part in parts[1:] if part.strip()]


@lru_cache(maxsize=256)
def matcher(texts: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells whether a name fits one of these lists and patterns, or is spelled just as one of them is."""
    parts = [part for text in texts for part in parts_of(text)]
    globs = [
        "".join(token if token == "*" else glob.escape(token[-1]) for token in _TOKEN.findall(part))
        for part in parts
    ]
    fits = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)").match
    return lambda name: name in texts or fits(name) is not None
