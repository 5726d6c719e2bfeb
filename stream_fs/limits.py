"""Limits on input. They count data, never resident bytes, so that a refusal replays the same."""

from msgspec import Struct

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_NAME_LENGTH = 1_000
#: A class's code has 16 bits, so no limit allows more.
MAX_CLASSES = 32_000


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Stored with the state, so that a later change of the defaults cannot alter a replay."""

    columns: int = 20_000
    rows: int = 20_000_000
    cells: int = 1_000_000_000
    classes: int = 1_000
    datasets: int = 10_000

    @property
    def most_classes(self) -> int:
        return min(self.classes, MAX_CLASSES)
