"""How far a bridge has come. It is stored in the same transaction as the events that it accounts for."""

from typing import Any, NamedTuple

from msgspec import Struct, field

from stream_fs.kafka.records import timestamp_of

FORMAT_VERSION = 2


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    run: bytes | None = None
    """Differs each time that Debezium's connector starts."""
    timestamp: float | None = None
    """In seconds."""

    @classmethod
    def of(cls, record: Any) -> Message:
        """From a consumer's record."""
        run = next((value for name, value in record.headers if name == "__debezium.context.runId"), None)
        return cls(
            record.topic, record.partition, record.offset, record.key, record.value, run, timestamp_of(record)
        )


class Rejection(NamedTuple):
    message: Message
    cause: str


class Moment(Struct, frozen=True, array_like=True):
    """When a change happened in the source database."""

    position: tuple[int, ...] = ()
    """Its place in the log, and last the connector's clock, which breaks ties."""
    time: int = 0

    @property
    def in_log(self) -> tuple[int, ...]:
        return self.position[:-1]

    @property
    def sent_at(self) -> int:
        return self.position[-1] if self.position else 0

    def precedes(self, other: Moment) -> bool:
        # After a failover the log may count from zero again, but both clocks go on. One alone will not do:
        # a change that is delivered again is sent late, and an incremental snapshot's has a late time.
        return self.position < other.position and (self.time <= other.time or self.sent_at <= other.sent_at)

    def latest(self, other: Moment) -> Moment:
        return Moment(max(self.position, other.position), max(self.time, other.time))


class Snapshot(Struct, frozen=True):
    """Known by one of its rows."""

    moment: Moment
    run: bytes | None


class Cursor(Struct, omit_defaults=True):
    """One source partition."""

    next: int | None = None
    """The offset to read next. None is the earliest."""
    reached: int = 0
    """Messages below this offset were read before, and are being read again after a truncate."""
    deleted: str | None = None
    """The id that the last message deleted."""
    latest: Moment = Moment()
    marks: list[tuple[int, Moment]] = field(default_factory=list)
    """Some recent offsets, each with the latest moment that lies before it."""
    inserted_at: Moment = Moment()
    inserted: dict[str, int] = field(default_factory=dict)
    """The digests of the keyless rows at that last position, each with its count."""


class Progress(Struct):
    format: int = FORMAT_VERSION
    reading: dict[str, Any] = field(default_factory=dict)
    settings: str = "{}"
    output_partition: int | None = None
    cursors: dict[str, dict[int, Cursor]] = field(default_factory=dict)
    understood: bool = False
    """Whether any message has been translated yet."""
    label_seen: bool = False
    tables: list[str] = field(default_factory=list)
    truncated: Moment | None = None
    truncated_in: int = 0
    connectors: list[str] = field(default_factory=list)
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    """For each topic, its newest initial snapshot."""
    generations: dict[str, int] = field(default_factory=dict)
    """Of each `Records`."""
    ignored: set[str] = field(default_factory=set)
    """Dropped columns that the dataset has been told to ignore."""
    key_columns: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each topic, the names that its key's columns have had."""
    keyed_otherwise: set[str] = field(default_factory=set)
    """Topics where a bare key has differed from its row's id."""
    knows_every_key: bool = True
    """Whether each row that was sent has its alias."""
    key_is_shared: bool = False
    sent_blank_key: bool = False
    logs_old_rows: bool = True
    """Whether the last update had a `before`."""
    nulls_arrive: bool = False
    """Whether a column with a default has been null, which shows that the converter leaves nulls alone."""
    odd_spellings: dict[str, set[int] | None] = field(default_factory=dict)
    """For each column of text, digests of values that look like base64; None once any value was not."""

    @property
    def _has_several_tables(self) -> bool:
        return len(self.tables) > 1 or len(self.connectors) > 1

    def has_one_table(self, several_topics: bool) -> bool:
        return not (several_topics or self._has_several_tables)

    def tables_share_topic(self, several_topics: bool) -> bool:
        return self._has_several_tables and not several_topics

    def upgrade(self) -> None:
        if self.format == 1 and self.understood:
            self.knows_every_key, self.sent_blank_key = False, True
        self.format = FORMAT_VERSION

    def afresh(self, reading: dict[str, Any]) -> Progress:
        """For reading the topics again."""
        generations = {name: number + 1 for name, number in self.generations.items()}
        return Progress(
            reading=reading,
            output_partition=self.output_partition,
            generations=generations,
            ignored=self.ignored,
        )

    def cursor(self, topic: str, partition: int) -> Cursor:
        cursors = self.cursors.setdefault(topic, {})
        return cursors.get(partition) or cursors.setdefault(partition, Cursor())
