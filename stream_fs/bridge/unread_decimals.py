"""Notices decimals that came without their schema. They are base64 text, which would pass for categories."""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import xxhash

from stream_fs.bridge.plan import BridgeError, Plan
from stream_fs.bridge.progress import Progress
from stream_fs.messages.settings import Settings

# Up to 15 bytes. Sixteen are more often a UUID or a digest.
_SHORT_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){0,4}[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/][A-Za-z0-9+/=]|==)")
_WORD_OR_CODE = re.compile(r"[A-Z0-9/]+|[a-z0-9/]+|(?:[A-Z][a-z]{2,})+[0-9]*|\+[0-9]+")
# Three or six bytes need no padding, and "Oslo" is base64 too. So many odd spellings are no chance.
_ODD_SPELLINGS = 5


def _could_be_decimal(text: str) -> bool:
    if not _SHORT_BASE64.fullmatch(text):
        return False
    digits = b64decode(text)
    # Java writes no byte that the number does not need.
    is_shortest = len(digits) == 1 or int.from_bytes(digits[:2], signed=True) not in range(-128, 128)
    return is_shortest and b64encode(digits).decode() == text


class UnreadDecimals:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._spellings = progress.odd_spellings
        self._settings = Settings().changed(plan.settings)
        self._padded: set[str] = set()

    def note(self, cells: Mapping[str, Any]) -> None:
        for name, value in cells.items():
            if type(value) is not str or (seen := self._spellings.get(name, set())) is None or not value:
                continue
            if not _could_be_decimal(value):
                self._spellings[name] = None
            elif value.endswith("="):
                self._padded.add(name)
            elif not _WORD_OR_CODE.fullmatch(value) and len(seen) < _ODD_SPELLINGS:
                self._spellings[name] = seen | {xxhash.xxh32_intdigest(value.encode())}

    def doubts(self) -> list[str]:
        """Raises where the signs are strong."""
        doubts = []
        for name in sorted({*self._spellings, *self._padded}):
            if self._settings.stays_as_typed(name) or (seen := self._spellings.get(name, set())) is None:
                continue
            doubts.append(
                f"column {name!r} looks like a decimal sent without its schema; give its scale with "
                f"--base64-decimal {name}=SCALE and add --start-over, or say --categorical {name}"
            )
            if name in self._padded or len(seen) == _ODD_SPELLINGS:
                raise BridgeError(doubts[-1])
        return doubts
