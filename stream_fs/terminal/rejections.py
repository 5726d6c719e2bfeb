"""Keeps a fault that thousands of rows share from filling the screen."""

import re
from collections import Counter
from collections.abc import Iterator

from stream_fs.text import counted

_SHOWN_OF_A_KIND = 5
#: Causes quote names, so there is no end to their kinds. Any more are counted together.
_MOST_KINDS = 100
_OTHER_KINDS = "other causes"
_ROW = re.compile(r"""^row (?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^:]*): """)
_NUMBER = re.compile(r"(?<![\w'])\d[\d,]*")


class Rejections:
    """Two are of one kind if they differ only in their row, and in numbers such as a byte's position."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._causes = {_OTHER_KINDS: _OTHER_KINDS}

    def is_shown(self, cause: str) -> bool:
        """Counts one more."""
        cause = _ROW.sub("", cause)
        kind = _NUMBER.sub("", cause)
        if kind not in self._causes and len(self._causes) > _MOST_KINDS:
            kind = _OTHER_KINDS
        self._causes.setdefault(kind, cause)
        self._counts[kind] += 1
        return self._counts[kind] <= _SHOWN_OF_A_KIND

    def summary(self) -> Iterator[str]:
        for kind, count in self._counts.items():
            if count > _SHOWN_OF_A_KIND:
                yield f"and {counted(count - _SHOWN_OF_A_KIND, 'more event')}: {self._causes[kind]}"
