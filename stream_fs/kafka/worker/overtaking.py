"""Which events may pass those that wait behind a memory pause, since they would end it."""

import time
from collections.abc import AsyncIterator
from functools import partial

from aiokafka import ConsumerRecord
from msgspec import Struct

from stream_fs.engine.dataset import Dataset
from stream_fs.errors import EventError
from stream_fs.kafka.worker.journal import Journal
from stream_fs.kafka.worker.memory import BYTES_PER_CELL
from stream_fs.messages.events import AnyEvent, Clear, Configure, Drop

# Emptying a smaller table would not help, so its events keep their order.
LEAST_CELLS = 2**20 // BYTES_PER_CELL
# How long a paused partition reads ahead before it looks at the memory again.
_LOOK_SECONDS = 2


class LookAhead:
    """Reads the events that wait, each once, and keeps none."""

    def __init__(self, journal: Journal, offset: int) -> None:
        self._journal, self._offset = journal, offset

    async def for_a_while(self) -> AsyncIterator[tuple[ConsumerRecord, str, AnyEvent]]:
        journal, until = self._journal, time.monotonic() + _LOOK_SECONDS
        while time.monotonic() < until:
            records, end = await journal.reader.fetch(journal.input, self._offset)
            for found in await journal.in_thread(partial(journal.events_in, records)):
                self._offset = found[0].offset + 1
                yield found
            self._offset = end
            if not records:
                return


class Overtake(Struct, frozen=True, kw_only=True):
    """An event that was applied before its turn."""

    dataset: str
    offset: int
    #: The ops of the dataset's earlier events that still count. None if all do.
    spares: tuple[str, ...] | None = None

    def passes(self, offset: int, dataset: str, event: AnyEvent) -> bool:
        """Whether this event is no longer to be applied."""
        if dataset != self.dataset or offset > self.offset:
            return False
        op = event.__struct_config__.tag
        return offset == self.offset or (self.spares is not None and op not in self.spares)


def frees_memory(dataset: Dataset | None, event: AnyEvent) -> bool:
    if dataset is None or dataset.cells < LEAST_CELLS:
        return False
    if not isinstance(event, Configure):
        return isinstance(event, Clear | Drop)
    try:
        old, new = dataset.settings, dataset.settings.changed(event.settings)
    except EventError:
        return False
    if new.extents is None or old.extents is None or new.has_duration != old.has_duration:
        return new.extents is not None
    return any(now < before for now, before in zip(new.extents, old.extents, strict=True))


def overtake_of(dataset: str, offset: int, event: AnyEvent, *, passes_settings: bool) -> Overtake | None:
    """None if the event is to be applied again in its turn, as an earlier `configure` might undo it."""
    if isinstance(event, Configure):
        return None if passes_settings else Overtake(dataset=dataset, offset=offset)
    return Overtake(dataset=dataset, offset=offset, spares=("configure",) if isinstance(event, Clear) else ())
