"""What Kafka remembers of one input partition: a checkpoint, and the snapshots that it names.

The group's offsets are committed too, for lag monitors, but never read: Kafka expires them after a
week without workers, and starting over from there would publish every update again.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import msgspec
import structlog
import xxhash
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import TopicAuthorizationFailedError
from msgspec import Struct
from msgspec.structs import replace

from stream_fs.engine.processor import Processor, addressed
from stream_fs.engine.snapshot import write as write_snapshot
from stream_fs.engine.stored import Contents
from stream_fs.errors import EventError, NewerStateError, SnapshotError, UnreachableError
from stream_fs.kafka.chunks import InThread, Manifest, read_chunks, write_chunks
from stream_fs.kafka.reader import Reader
from stream_fs.kafka.records import alert_in, place_of, update_in
from stream_fs.kafka.standings import dataset_of, standing_in, standing_key
from stream_fs.kafka.topics import ALERTS, CHECKPOINTS, EVENTS, REDUCTS, SNAPSHOTS, Topic, home_partition
from stream_fs.kafka.transactions import Output, Transactions
from stream_fs.messages.alerts import Alert
from stream_fs.messages.events import AnyEvent
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Update

#: It rises with the snapshots' format too, so that an older worker stops before it takes one for damaged.
FORMAT = 2


class LossError(SnapshotError):
    """Kafka no longer holds what is needed to go on exactly."""

    def __init__(self, loss: str) -> None:
        super().__init__(f"{loss}; start once with --accept-loss to go on from what is left")


class Snapshot(Struct, frozen=True, kw_only=True):
    """The state after all input before `offset`."""

    offset: int
    trail: int
    cells: int
    time: float
    chunks: Manifest


class Checkpoint(Struct, frozen=True, kw_only=True):
    """All that follows from the input before `offset` has been published, and nothing else."""

    format: int = FORMAT
    homes: int
    reducts_partition: int
    topic_id: str | None
    offset: int
    trail: int = 0
    snapshots: tuple[Snapshot, ...] = ()  # Newest first.
    reducts_id: str | None = None
    needs_key: bool = False  # Whether the events since the snapshots were refused if they had none.
    caught_up: dict[str, int] = {}  # For a dataset being resumed: the kept events whose results are out.


class _Versioned(Struct):
    format: int


def extend_trail(trail: int, updates: Iterable[Update]) -> int:
    """A running hash of the published reducts, which a faithful replay arrives at again."""
    for update in updates:
        essence = msgspec.msgpack.encode((update.dataset, update.version, update.features))
        trail = xxhash.xxh3_64_intdigest(essence, seed=trail)
    return trail


class Journal:
    def __init__(
        self,
        number: int,
        topics: dict[str, Topic],
        transactions: Transactions,
        reader: Reader,
        in_thread: InThread,
    ) -> None:
        self.input = TopicPartition(topics[EVENTS].name, number)
        self.topics, self.reader, self.in_thread = topics, reader, in_thread
        self._transactions = transactions
        self._key = str(number).encode()
        self._snapshots_id = topics[SNAPSHOTS].id

    @property
    def has_lost_snapshots(self) -> bool:
        return self.topics[SNAPSHOTS].replaces(self._snapshots_id)

    async def open(self, *, skip_damaged: bool) -> None:
        """Reads the checkpoint. A partition that has none gets one with no snapshots, not yet committed."""
        topic, number = self.topics[CHECKPOINTS], self.input.partition
        # The first checkpoint fixes the number of homes, so that no dataset moves when a topic grows.
        record = await self.reader.newest(TopicPartition(topic.name, 0), unless=dataset_of)
        founder = _decode(record, skip_damaged)
        homes = founder.homes if founder else topic.partitions
        self._place = number % homes
        place = TopicPartition(topic.name, self._place)
        record = await self.reader.newest(place, self._key, before=await self._transactions.end_of(place))
        self.checkpoint = _decode(record, skip_damaged) or Checkpoint(
            homes=homes,
            reducts_partition=number % self.topics[REDUCTS].partitions,
            topic_id=self.topics[EVENTS].id,
            offset=(await self.reader.bounds(self.input))[0],
        )
        self._next_chunk = max(
            (stored.chunks.first + stored.chunks.count for stored in self.checkpoint.snapshots), default=0
        )

    async def reaches(self, partition: TopicPartition, offset: int) -> bool:
        """Whether the partition's log goes that far. A broker's word is taken only for a yes."""
        _, end = await self.reader.bounds(partition)
        return offset <= end or offset <= await self._transactions.end_of(partition)

    async def published(self) -> dict[str, Update]:
        """The last update of each dataset whose home this partition is."""
        topic, number = self.topics[REDUCTS], self.checkpoint.reducts_partition
        partition = TopicPartition(topic.name, number % topic.partitions)
        newest: dict[str, ConsumerRecord] = {}

        async def read(start: int, stop: int) -> None:
            async for records in self.reader.between(partition, start, stop):
                named = ((record.key.decode(errors="replace"), record) for record in records if record.key)
                newest.update((name, record) for name, record in named if record.value and self.is_home(name))

        first, end = await self.reader.bounds(partition)
        await read(first, end)
        if newest:
            # The probe repeats an update, which is all that a reader of aborted records has ever met here.
            last = max(newest.values(), key=lambda record: record.offset)
            await read(end, await self._transactions.end_of(partition, last.key, last.value))
        return {name: update_in(record) for name, record in newest.items()}

    async def living(self, since: Iterable[Update] = ()) -> dict[str, Update]:
        """Of those that have not been dropped. `since` are updates that are about to be published."""
        newest = await self.published() | {update.dataset: update for update in since}
        return {name: update for name, update in newest.items() if update.reason != "dropped"}

    async def alerts(self, dataset: str) -> list[Alert]:
        """Those that have been published, oldest first."""
        if (topic := self.topics.get(ALERTS)) is None:
            return []
        partition, alerts = (
            TopicPartition(topic.name, self.checkpoint.reducts_partition % topic.partitions),
            [],
        )
        async for records in self.reader.between(partition, *await self.reader.bounds(partition)):
            alerts += [alert_in(record) for record in records if record.key == dataset.encode()]
        return alerts

    async def standings(self) -> dict[str, Standing]:
        """As published for this partition's datasets. This reads all of its checkpoints."""
        place = TopicPartition(self.topics[CHECKPOINTS].name, self._place)
        last: dict[str, Standing | None] = {}
        first, _ = await self.reader.bounds(place)
        async for records in self.reader.between(place, first, await self._transactions.end_of(place)):
            last |= dict(filter(None, map(standing_in, records)))
        return {name: standing for name, standing in last.items() if standing and self.is_home(name)}

    def standing_records(self, standings: Mapping[str, Standing | None]) -> list[Output]:
        topic = self.topics[CHECKPOINTS].name
        return [
            Output(
                topic, self._place, standing_key(name), msgspec.json.encode(standing) if standing else None
            )
            for name, standing in standings.items()
        ]

    def events_in(self, records: Iterable[ConsumerRecord]) -> list[tuple[ConsumerRecord, str, AnyEvent]]:
        """Each record that holds an event, with its dataset. The others are for the dead letters."""
        events = []
        for record in records:
            if record.key or not self.checkpoint.needs_key:
                with suppress(EventError):
                    events.append((record, *addressed(record.key, record.value)))
        return events

    def is_home(self, dataset: str) -> bool:
        return home_partition(dataset, self.checkpoint.homes) == self.input.partition

    async def commit(self, outputs: Sequence[Output], checkpoint: Checkpoint) -> None:
        record = Output(
            self.topics[CHECKPOINTS].name, self._place, self._key, msgspec.json.encode(checkpoint)
        )
        try:
            await self._transactions.commit([*outputs, record], {self.input: checkpoint.offset})
        except TopicAuthorizationFailedError:
            if not any(output.topic.endswith(f".{ALERTS}") for output in outputs):
                raise
            self.topics.pop(ALERTS, None)  # If that was not it, the next attempt ends the worker.
            raise UnreachableError("Kafka refused a transaction with alerts, so they are left out") from None
        self.checkpoint = checkpoint

    async def save(
        self,
        contents: Contents,
        cells: int,
        checkpoint: Checkpoint,
        outputs: Sequence[Output],
        *,
        anew: bool,
        pinned: set[Manifest],
        was_pinned: set[Manifest],
    ) -> None:
        """Commits the outputs and `checkpoint` with a snapshot, and keeps one more to fall back on.

        With `anew`, replay from an earlier snapshot would not lead here, so the spare is a second copy.
        Files are kept for as long as they are `pinned`.
        """
        topic, snapshots = self.topics[SNAPSHOTS], self.checkpoint.snapshots
        for _ in range(2 if anew else 1):
            chunks = await self.write_file(lambda file: write_snapshot(file, contents))
            newest = Snapshot(
                offset=checkpoint.offset, trail=checkpoint.trail, cells=cells, time=time.time(), chunks=chunks
            )
            snapshots = (newest, *snapshots)
        outdated = (was_pinned | {old.chunks for old in snapshots[2:]}) - pinned
        tombstones = [
            tombstone
            for chunks in outdated
            if chunks.partition < topic.partitions
            for tombstone in chunks.tombstones(topic.name)
        ]
        await self.commit([*outputs, *tombstones], replace(checkpoint, snapshots=snapshots[:2]))
        self._snapshots_id = topic.id

    async def load(
        self, snapshot: Snapshot, wants: Callable[[str], bool]
    ) -> tuple[Processor, dict[str, Any]]:
        return await self.read_file(snapshot.chunks, partial(Processor.read, isolates=True, wants=wants))

    async def write_file(self, write: Callable[[BinaryIO], object]) -> Manifest:
        """It counts as stored once a later snapshot is."""
        topic = self.topics[SNAPSHOTS]
        place = self.input.partition % topic.partitions
        chunks = await write_chunks(
            self._transactions, topic, place, self._key.decode(), self._next_chunk, write, self.in_thread
        )
        self._next_chunk = chunks.first + chunks.count
        return chunks

    async def read_file[T](self, chunks: Manifest, read: Callable[[BinaryIO], T]) -> T:
        topic = self.topics[SNAPSHOTS]
        partition = TopicPartition(topic.name, chunks.partition)
        if (
            chunks.partition >= topic.partitions
            or chunks.start < (await self.reader.bounds(partition))[0]
            or not await self.reaches(partition, chunks.stop)
        ):
            raise SnapshotError(f"it is no longer in {topic.name}")
        return await read_chunks(self.reader, topic.name, chunks, read, self.in_thread)


def _decode(record: ConsumerRecord | None, skip_damaged: bool) -> Checkpoint | None:
    if record is None or record.value is None:
        return None
    try:
        if msgspec.json.decode(record.value, type=_Versioned).format > FORMAT:
            raise NewerStateError(
                f"the checkpoint at {place_of(record)} is from a newer release; upgrade this worker"
            )
        return msgspec.json.decode(record.value, type=Checkpoint)
    except ValueError:
        if skip_damaged:
            structlog.get_logger().error("passing over a damaged checkpoint", place=place_of(record))
            return None
        raise LossError(f"the checkpoint at {place_of(record)} is damaged") from None
