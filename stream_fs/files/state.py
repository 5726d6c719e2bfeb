"""The folder of `run --state`: a snapshot, and how far the input had been read."""

import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import filelock
import msgspec

from stream_fs.engine.atomic import remove_drafts
from stream_fs.engine.processor import Processor
from stream_fs.errors import SnapshotError
from stream_fs.messages.updates import Update

#: Work between two snapshots lasts at least this many times as long as writing one.
_WORK_PER_SAVE = 20
_LEAST_SECONDS = 1.0


class Position(msgspec.Struct, kw_only=True):
    format: int = 1
    name: str = ""
    #: A hash of the input's content, and its length. A pipe has none.
    digest: int | None = None
    size: int = 0
    #: How the content was read. Another reading gives other events.
    reading: str = ""
    settings: str = ""
    #: The last line that the snapshot holds, and how many events were rejected up to there.
    line: int = 0
    rejected: int = 0
    #: The closing reports, once the input has been applied to its end.
    reports: list[Update] | None = None
    #: For each table that was ever read from a file: its id column, or else the id of its last row.
    tables: dict[str, str | int] = {}


class _Printed(msgspec.Struct):
    """How far output has got past the snapshot. Losing this only repeats some updates."""

    digest: int | None
    reading: str
    settings: str
    line: int
    format: int = 1


class StateFolder(ExitStack):
    """Holds the folder's lock until it is closed. The system frees the lock of a killed run."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self.enter_context(filelock.FileLock(folder / "lock", blocking=False))
        except filelock.Timeout:
            raise SnapshotError(
                f"another run is using {folder}; wait for it, or give another --state"
            ) from None
        self._snapshot, self._printed = folder / "snapshot", folder / "printed.json"
        self._printed_draft = self._printed.with_suffix(".new")
        self._printed_draft.unlink(missing_ok=True)
        remove_drafts(self._snapshot)
        self._next_save = time.monotonic() + _LEAST_SECONDS

    def load(self) -> tuple[Processor, Position]:
        if not self._snapshot.exists():
            return Processor(), Position()
        try:
            processor, position = Processor.load(self._snapshot)
            return processor, msgspec.convert(position, Position)
        except (SnapshotError, msgspec.ValidationError) as error:
            raise SnapshotError(f"{self._snapshot}: {error}") from None

    @property
    def is_save_due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, processor: Processor, position: Position) -> None:
        started = time.monotonic()
        processor.save(self._snapshot, msgspec.to_builtins(position))
        if position.line >= self.printed_line(position):
            self._printed.unlink(missing_ok=True)
        ended = time.monotonic()
        self._next_save = ended + max(_LEAST_SECONDS, _WORK_PER_SAVE * (ended - started))

    def new_log(self) -> Path:
        """A free name for events that could not be applied."""
        paths = (self._snapshot.with_name(f"unapplied-{number}.msgpack") for number in count(1))
        return next(path for path in paths if not path.exists())

    def mark_printed(self, position: Position) -> None:
        mark = _Printed(position.digest, position.reading, position.settings, position.line)
        self._printed_draft.write_bytes(msgspec.json.encode(mark))
        self._printed_draft.replace(self._printed)

    def printed_line(self, position: Position) -> int:
        """The last line of this input whose updates have been printed."""
        try:
            mark = msgspec.json.decode(self._printed.read_bytes(), type=_Printed)
        except FileNotFoundError, ValueError:
            return 0
        return (
            mark.line
            if mark == _Printed(position.digest, position.reading, position.settings, mark.line)
            else 0
        )
