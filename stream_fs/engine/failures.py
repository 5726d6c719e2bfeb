"""An unforeseen error in one dataset, told without its message, which may quote a cell."""

import traceback
from pathlib import Path
from typing import NamedTuple

from stream_fs.errors import StreamFSError
from stream_fs.text import quoted

_PACKAGE = Path(__file__).parents[1]
_FRAMES = 3


class Failure(NamedTuple):
    dataset: str
    cause: str
    #: Of its first message whose results were lost. None if it failed between messages.
    position: int | None = None


class DatasetError(StreamFSError):
    """A dataset met a bug, or ran out of memory, and its state in memory is lost."""

    def __init__(self, dataset: str, cause: str) -> None:
        super().__init__(f"dataset {quoted(dataset)} failed with {cause}")


def cause_of(error: BaseException) -> str:
    """The error's type, and the innermost lines of this package that it came through."""
    places = [
        f"{path.relative_to(_PACKAGE).as_posix()}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (path := Path(frame.f_code.co_filename)).is_relative_to(_PACKAGE)
    ]
    return f"{type(error).__name__} at {', from '.join(places[::-1][:_FRAMES])}"
