"""How a dataset stands now. An update tells that only when the reduct changes."""

from msgspec import Struct

FORMAT = 1


class SetAside(Struct, frozen=True, kw_only=True):
    """Why a dataset applies no events, until it is resumed or dropped."""

    #: The error's type and where it arose. It quotes no cell.
    cause: str
    #: Events that wait for it to be resumed.
    kept: int


class Standing(Struct, frozen=True, kw_only=True):
    """For a dataset that is set aside, the counts are those of its last sound state."""

    dataset: str
    #: Of its newest update, or 0.
    version: int = 0
    sequence: int = 0
    rows: int = 0
    labelled: int = 0
    cells: int = 0
    #: The timestamp of its newest event's record, in seconds since 1970, if that is known.
    last_event: float | None = None
    set_aside: SetAside | None = None
    format: int = FORMAT
