"""Message bytes in, updates and rejections out, for any number of datasets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import itemgetter
from os import PathLike
from typing import Any, BinaryIO, NamedTuple

from stream_fs.engine import atomic, snapshot, stored
from stream_fs.engine.dataset import EVENTS_PER_RUN, Dataset, RecordTimes
from stream_fs.engine.driver import Results
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.alerts import Alert
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import dataset_in_key, decode_event
from stream_fs.messages.events import Drop, Event
from stream_fs.messages.settings import Settings
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Update

_DEFAULT_LIMITS = Limits()
_NO_KEY = "the message has no key, so Kafka does not keep it in order; use the dataset's name as its key"


class Rejection(NamedTuple):
    position: int
    dataset: str | None
    cause: str


class Outcome(NamedTuple):
    """Each list is in the order of the messages, and gives their positions."""

    updates: list[tuple[int, Update]]
    rejections: list[Rejection]
    #: Events that were not applied, because their dataset lives elsewhere.
    strays: list[tuple[int, str]]
    #: With no positions, and in order only within a dataset.
    alerts: list[Alert]

    def record(self, name: str, positions: Sequence[int], results: Results) -> None:
        for place, result in results:
            if isinstance(result, Update):
                self.updates.append((positions[place], result))
            else:
                self.rejections.append(Rejection(positions[place], name, str(result)))


class Processor:
    def __init__(self, defaults: Mapping[str, Any] | None = None, limits: Limits = _DEFAULT_LIMITS) -> None:
        #: The settings of datasets that it creates from now on.
        self.defaults = dict(defaults or {})
        Settings().changed(self.defaults)
        self.datasets: dict[str, Dataset] = {}
        self._last_events: dict[str, float | None] = {}
        self.limits = limits
        #: The version of the selection rules under which its state was made.
        self.rules = stored.RULES_VERSION

    @property
    def limits(self) -> Limits:
        return self._limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limits = limits
        for dataset in self.datasets.values():
            dataset.limits = limits

    @property
    def names(self) -> Collection[str]:
        return self.datasets.keys()

    def standing(self, name: str) -> Standing | None:
        if (dataset := self.datasets.get(name)) is None:
            return None
        return Standing(
            dataset=name,
            version=dataset.version,
            sequence=dataset.sequence,
            rows=dataset.rows,
            labelled=dataset.labelled,
            last_event=self._last_events.get(name),
        )

    def process(
        self,
        messages: Sequence[tuple[bytes | None, bytes | None]],
        is_home: Callable[[str], bool] | None = None,
        needs_key: bool = False,
        time_at: RecordTimes | None = None,
    ) -> Outcome:
        """Applies (key, value) messages. How a log is split into calls makes no difference."""
        outcome = Outcome([], [], [], [])
        waiting: dict[str, tuple[list[int], list[Event]]] = {}
        for position, (key, value) in enumerate(messages):
            try:
                event = decode_event(value)
                name = event.dataset or dataset_in_key(key)
            except EventError as error:
                outcome.rejections.append(Rejection(position, _name_if_any(key), str(error)))
                continue
            if needs_key and not key:
                outcome.rejections.append(Rejection(position, name, _NO_KEY))
                continue
            queue = waiting.get(name)
            if queue is None:
                if is_home and not is_home(name):
                    outcome.strays.append((position, name))
                    continue
                queue = waiting[name] = [], []
            queue[0].append(position)
            queue[1].append(event)
            # Datasets begin and end in the log's order, as their number is limited.
            if name not in self.datasets or type(event) is Drop or len(queue[1]) == EVENTS_PER_RUN:
                self._apply(name, *waiting.pop(name), outcome, time_at)
        for name, queue in waiting.items():
            self._apply(name, *queue, outcome, time_at)
        outcome.updates.sort(key=itemgetter(0))
        outcome.rejections.sort(key=itemgetter(0))
        return outcome

    def add_block(self, name: str, block: Block) -> Outcome:
        outcome = Outcome([], [], [], [])
        self._apply(name, range(len(block.ids)), block, outcome)
        return outcome

    def _apply(
        self,
        name: str,
        positions: Sequence[int],
        work: list[Event] | Block,
        outcome: Outcome,
        time_at: RecordTimes | None = None,
    ) -> None:
        if name not in self.datasets:
            if len(self.datasets) >= self.limits.datasets:
                cause = f"there would be more than {self.limits.datasets:,} datasets; drop one"
                outcome.rejections.extend(Rejection(position, name, cause) for position in positions)
                return
            self.datasets[name] = Dataset.begin(name, self.limits, Settings().changed(self.defaults))
        dataset = self.datasets[name]
        if isinstance(work, Block):
            results = dataset.take_block(work)
        else:
            results = dataset.take(work, time_at=time_at and (lambda place: time_at(positions[place])))
        outcome.record(name, positions, results)
        outcome.alerts.extend(dataset.alerts())
        if time_at:
            self._last_events[name] = time_at(positions[-1])
        if dataset.sequence == 0:  # It was dropped, or its first event was rejected.
            del self.datasets[name]
            self._last_events.pop(name, None)

    def write(self, file: BinaryIO, position: dict[str, Any]) -> None:
        """Writes a snapshot, with the caller's note of how far the input has been read."""
        contents = stored.Contents(
            rules=stored.RULES_VERSION,
            datasets=[dataset.state() for dataset in self.datasets.values()],
            defaults=self.defaults,
            limits=self.limits,
            last_events=self._last_events,
            position=position,
        )
        snapshot.write(file, contents)

    @classmethod
    def read(cls, file: BinaryIO) -> tuple[Processor, dict[str, Any]]:
        contents = snapshot.read(file)
        processor = cls(contents.defaults, contents.limits)
        processor.rules, processor._last_events = contents.rules, contents.last_events
        processor.datasets = {
            state.name: Dataset.from_state(state, contents.rules) for state in contents.datasets
        }
        return processor, contents.position

    def save(self, path: str | PathLike[str], position: dict[str, Any]) -> None:
        with atomic.replacing(path) as file:
            self.write(file, position)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> tuple[Processor, dict[str, Any]]:
        with open(path, "rb") as file:
            return cls.read(file)


def _name_if_any(key: bytes | None) -> str | None:
    try:
        return dataset_in_key(key) if key else None
    except EventError:
        return None
