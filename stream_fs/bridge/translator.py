"""Messages in; events, rejections and changes of state out. It knows nothing of Kafka."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

import msgspec

from stream_fs.bridge.debezium import DebeziumFormat
from stream_fs.bridge.decoding import Decoder, NeedsRegistryError
from stream_fs.bridge.events import EventsFormat
from stream_fs.bridge.plan import BridgeError, Plan
from stream_fs.bridge.progress import FORMAT_VERSION, Message, Progress, Rejection
from stream_fs.bridge.rows import Columns, RowsFormat
from stream_fs.bridge.truncates import Truncates
from stream_fs.bridge.waiting import WaitingRoom
from stream_fs.errors import EventError
from stream_fs.messages.codec import encode
from stream_fs.messages.events import Clear, Configure, Event, put_time
from stream_fs.messages.settings import RECORD_TIME

_PROGRESS = b"progress"
# What a conversion raises on a value of the wrong shape. Their own messages may quote a cell.
_MISFITS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


@dataclass
class Step:
    """All but the warnings must be stored together, or not at all."""

    events: list[bytes] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    changes: dict[bytes, bytes | None] = field(default_factory=dict)
    rewound: set[tuple[str, int]] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


class _Version(msgspec.Struct):
    format: int


class Translator:
    """`stored` is the sum of all earlier steps' changes. `room` is the most bytes that an event may take."""

    def __init__(
        self, plan: Plan, decoder: Decoder, stored: Mapping[bytes, bytes], room: int, start_over: bool = False
    ) -> None:
        self._plan, self._decoder, self._room = plan, decoder, room
        self._opening: list[Event] = []
        self._warned: set[str] = set()
        try:
            self.progress = self._restore(stored.get(_PROGRESS), start_over)
            self.waiting = WaitingRoom(stored, plan.hold, plan.remember, room)
            self._columns = Columns(plan, self.progress)
            self._truncates = Truncates(self.progress, plan.ids_name_topic)
            self._debezium = DebeziumFormat(plan, self.progress, self._columns, self._truncates, stored)
        except ValueError as error:
            raise BridgeError(f"the bridge's stored state is damaged: {error}") from None
        if start_over:
            self.waiting.empty()
            self._opening.append(Clear())
        if len(self.waiting) and not plan.holds:
            raise BridgeError(
                f"{len(self.waiting):,} events wait for their rows, so holding cannot be turned off"
            )
        # Only a change of the flags is sent, so that a restart does not undo another sender's settings.
        if (
            settings := msgspec.json.encode(plan.settings, order="sorted").decode()
        ) != self.progress.settings:
            self.progress.settings = settings
            if plan.settings:
                self._opening.append(Configure(settings=plan.settings_without(self.progress.ignored)))
        self._opening += self._debezium.take_table_events()

        formats: dict[str, DebeziumFormat | RowsFormat | EventsFormat] = {
            "debezium": self._debezium,
            "rows": RowsFormat(plan, self._columns),
            "events": EventsFormat(plan),
        }
        self._format = formats[plan.format]

    def translate(self, messages: Iterable[Message]) -> Step:
        """After it raises, this translator is spent: make a new one from what is stored."""
        step = Step(events=[self._encode(event) for event in self._opening])
        self._opening = []
        step.rewound = self._truncates.rewound = set()
        self.waiting.overflow = step.rejections
        for message in messages:
            if (message.topic, message.partition) in step.rewound:
                continue
            cursor = self.progress.cursor(message.topic, message.partition)
            events, causes = self._attempt(message)
            step.events += [*map(self._encode, self._debezium.take_table_events()), *events]
            if message.offset >= cursor.reached:
                step.rejections += [Rejection(message, cause) for cause in causes]
            cursor.next = message.offset + 1
            cursor.reached = max(cursor.reached, cursor.next)
        step.warnings = [warning for warning in self._doubts() if warning not in self._warned]
        self._warned.update(step.warnings)
        step.changes = self.waiting.take_changes() | self._debezium.take_changes()
        step.changes[_PROGRESS] = msgspec.msgpack.encode(self.progress)
        return step

    def _attempt(self, message: Message) -> tuple[list[bytes], list[str]]:
        """A message's events, and the causes of its dead letters."""
        self._debezium.losses = []
        try:
            events = self._translate(message)
        except (EventError, RecursionError, *_MISFITS) as error:
            if isinstance(error, NeedsRegistryError) and not self.progress.understood:
                raise BridgeError(f"topic {message.topic}: {error}") from None
            return [], [_cause(error)]
        self.progress.understood = True
        return events, self._debezium.losses

    def _translate(self, message: Message) -> list[bytes]:
        document = self._decoder.value(message.value)
        key = self._decoder.key(message.key, may_be_long=self._plan.format != "debezium")
        events = self._format.events(message, key, document)
        if self._plan.settings.get("time") == RECORD_TIME:
            for event in events:
                put_time(event, message.timestamp)
        # Encoded first, so that a row that is refused does not count as having arrived.
        encoded = [self._encode(event) for event in events]
        if not self._plan.holds:
            return encoded
        ready = [ready for event in events for ready in self.waiting.admit(event, message)]
        return encoded if ready == events else [self._encode(event) for event in ready]

    def _encode(self, event: Event) -> bytes:
        event.dataset = self._plan.dataset
        data = encode(event, "msgpack")
        if len(data) > self._room:
            raise EventError(f"its event has {len(data):,} bytes, and the events topic takes {self._room:,}")
        return data

    def _restore(self, record: bytes | None, start_over: bool) -> Progress:
        reading = self._plan.reading
        if record is None:
            return Progress(reading=reading)
        if msgspec.msgpack.decode(record, type=_Version).format > FORMAT_VERSION:
            raise BridgeError("the bridge's stored state comes from a newer release of stream-fs")
        progress = msgspec.msgpack.decode(record, type=Progress)
        progress.upgrade()
        if progress.understood and progress.reading.get("--label") in self._plan.former_labels:
            progress.reading["--label"] = self._plan.label
        if start_over or not progress.understood:
            # If every message was rejected, other options are a correction, and deserve the same messages.
            if start_over or progress.reading != reading:
                return progress.afresh(reading)
        elif changed := [name for name in reading if progress.reading.get(name) != reading[name]]:
            raise BridgeError(
                f"{changed[0]} differs from this bridge's earlier runs; "
                "--start-over clears the dataset and reads the topics again"
            )
        return progress

    def _doubts(self) -> list[str]:
        plan, columns = self._plan, self._columns.seen_without_label
        doubts = []
        if columns and not (self.progress.label_seen or plan.label_added_later or plan.modifications):
            nearest = ", ".join(map(repr, get_close_matches(plan.label or "", columns, cutoff=0)))
            doubt = f"no row so far has the label column {plan.label!r} (the nearest names are {nearest})"
            if plan.format == "debezium":
                raise BridgeError(
                    f"{doubt}; if the table gained it later, say --label-added-later, "
                    "or if it had another name, --label-was"
                )
            doubts.append(doubt)
        return doubts + self._debezium.take_doubts()


def _cause(error: Exception) -> str:
    if isinstance(error, EventError):
        return str(error)
    if isinstance(error, RecursionError):
        return "the message is nested too deeply"
    return f"a value does not fit its type or its place in the message ({type(error).__name__})"
