"""Message bytes in, updates and rejections out, for any number of datasets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from os import PathLike
from typing import Any, BinaryIO, NamedTuple

from msgspec.structs import replace

from stream_fs.engine import atomic, snapshot, stored
from stream_fs.engine.dataset import EVENTS_PER_RUN, Dataset, RecordTimes
from stream_fs.engine.driver import Results
from stream_fs.engine.failures import DatasetError, Failure, cause_of
from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.alerts import Alert
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import dataset_in_key, decode_event, encode
from stream_fs.messages.events import AnyEvent, Configure, Drop, Resume
from stream_fs.messages.settings import Settings
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Update

_DEFAULT_LIMITS = Limits()
_NO_KEY = "the message has no key, so Kafka does not keep it in order; use the dataset's name as its key"


class Rejection(NamedTuple):
    position: int
    dataset: str | None
    cause: str


@dataclass
class Outcome:
    """Each list gives the positions of messages, and is in their order within each dataset."""

    updates: list[tuple[int, Update]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    #: Events that were not applied, because their dataset lives elsewhere.
    strays: list[tuple[int, str]] = field(default_factory=list)
    #: With no positions.
    alerts: list[Alert] = field(default_factory=list)
    #: Events that were not applied, because their dataset is set aside.
    withheld: list[tuple[int, str, AnyEvent]] = field(default_factory=list)
    #: The first event of each new dataset.
    begun: list[tuple[int, str]] = field(default_factory=list)

    def record(self, name: str, positions: Sequence[int], results: Results) -> None:
        for place, result in results:
            if isinstance(result, Update):
                self.updates.append((positions[place], result))
            else:
                self.rejections.append(Rejection(positions[place], name, str(result)))


def addressed(key: bytes | None, value: bytes | None) -> tuple[str, AnyEvent]:
    """A message's dataset and event."""
    event = decode_event(value)
    return event.dataset or dataset_in_key(key), event


class Processor:
    """An unforeseen error in a dataset raises `DatasetError`, after which the processor is of no use.

    One that `isolates` forgets only that dataset's state, notes the failure, and withholds its events.
    """

    def __init__(
        self,
        defaults: Mapping[str, Any] | None = None,
        limits: Limits = _DEFAULT_LIMITS,
        *,
        isolates: bool = False,
    ) -> None:
        #: The settings of datasets that it creates from now on.
        self.defaults = dict(defaults or {})
        Settings().changed(self.defaults)
        self.datasets: dict[str, Dataset] = {}
        #: As each dataset was when last sound. One that is here but not in `datasets` is set aside.
        self.standings: dict[str, Standing] = {}
        #: For the caller to take.
        self.failures: list[Failure] = []
        self.limits, self._isolates = limits, isolates
        #: The version of the selection rules under which its state was made.
        self.rules = stored.RULES_VERSION

    @property
    def limits(self) -> Limits:
        return self._limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limits = limits
        for name, dataset in list(self.datasets.items()):
            with self.guard(name):
                dataset.limits = limits

    @property
    def cells(self) -> int:
        return sum(dataset.cells for dataset in self.datasets.values())

    @property
    def largest(self) -> int:
        """The cells of the largest table, which may be copied whole when it grows."""
        return max((dataset.cells for dataset in self.datasets.values()), default=0)

    @contextmanager
    def guard(self, name: str, position: int | None = None) -> Iterator[None]:
        """Stands around every use of a dataset that could fail."""
        try:
            yield
        except Exception as error:
            if not self._isolates:
                raise DatasetError(name, cause_of(error)) from error
            self.give_up(Failure(name, cause_of(error), position))

    def give_up(self, failure: Failure) -> None:
        self.datasets.pop(failure.dataset, None)
        self.standings.setdefault(failure.dataset, Standing(dataset=failure.dataset))
        self.failures.append(failure)

    def process(
        self,
        messages: Sequence[tuple[bytes | None, bytes | None]],
        is_home: Callable[[str], bool] | None = None,
        needs_key: bool = False,
        time_at: RecordTimes | None = None,
    ) -> Outcome:
        """Applies (key, value) messages. How a log is split into calls makes no difference."""
        outcome = Outcome()
        waiting: dict[str, tuple[list[int], list[Any]]] = {}
        for position, (key, value) in enumerate(messages):
            try:
                name, event = addressed(key, value)
            except EventError as error:
                outcome.rejections.append(Rejection(position, _name_if_any(key), str(error)))
                continue
            if needs_key and not key:
                outcome.rejections.append(Rejection(position, name, _NO_KEY))
                continue
            queue = waiting.get(name)
            if queue is None and is_home and not is_home(name):
                outcome.strays.append((position, name))
                continue
            if type(event) is Resume:
                if queue:
                    self._apply(name, *waiting.pop(name), outcome, time_at)
                if self.is_set_aside(name):
                    outcome.withheld.append((position, name, event))
                continue
            if queue is None:
                queue = waiting[name] = [], []
            queue[0].append(position)
            queue[1].append(event)
            # Datasets begin and end in the log's order, as their number is limited.
            if name not in self.standings or type(event) is Drop or len(queue[1]) == EVENTS_PER_RUN:
                self._apply(name, *waiting.pop(name), outcome, time_at)
        for name, queue in waiting.items():
            self._apply(name, *queue, outcome, time_at)
        outcome.updates.sort(key=itemgetter(0))
        outcome.rejections.sort(key=itemgetter(0))
        return outcome

    def add_block(self, name: str, block: Block) -> Outcome:
        outcome = Outcome()
        self._apply(name, range(len(block.ids)), block, outcome)
        return outcome

    def _apply(
        self,
        name: str,
        positions: Sequence[int],
        work: list[Any] | Block,
        outcome: Outcome,
        time_at: RecordTimes | None = None,
    ) -> None:
        if not positions:
            return
        if name not in self.standings:
            if len(self.standings) >= self.limits.datasets:
                cause = f"there would be more than {self.limits.datasets:,} datasets; drop one"
                outcome.rejections.extend(Rejection(position, name, cause) for position in positions)
                return
            outcome.begun.append((positions[0], name))
        if not self.is_set_aside(name):
            with self.guard(name, positions[0]):
                self._take(name, positions, work, outcome, time_at)
        if self.is_set_aside(name) and not isinstance(work, Block):
            outcome.withheld.extend((at, name, event) for at, event in zip(positions, work, strict=True))

    def _take(
        self,
        name: str,
        positions: Sequence[int],
        work: list[Any] | Block,
        outcome: Outcome,
        time_at: RecordTimes | None,
    ) -> None:
        """If this fails, nothing of it has reached the outcome."""
        if name not in self.datasets:
            self.datasets[name] = Dataset.begin(name, self.limits, Settings().changed(self.defaults))
        dataset = self.datasets[name]
        if isinstance(work, Block):
            results = dataset.take_block(work)
        else:
            results = dataset.take(work, time_at=time_at and (lambda place: time_at(positions[place])))
        alerts = dataset.alerts()
        # What cannot be encoded must fail here, where it is known whose it is.
        for message in (*alerts, *(result for _, result in results if isinstance(result, Update))):
            encode(message, "msgpack")
        self._note(dataset, time_at(positions[-1]) if time_at else None)
        outcome.record(name, positions, results)
        outcome.alerts.extend(alerts)

    def _note(self, dataset: Dataset, last_event: float | None) -> None:
        if dataset.sequence == 0:  # It was dropped, or its first event was rejected.
            del self.datasets[dataset.name]
            self.standings.pop(dataset.name, None)
            return
        self.standings[dataset.name] = Standing(
            dataset=dataset.name,
            version=dataset.version,
            sequence=dataset.sequence,
            rows=dataset.rows,
            labelled=dataset.labelled,
            cells=dataset.cells,
            last_event=last_event,
        )

    def is_set_aside(self, name: str) -> bool:
        return name in self.standings and name not in self.datasets

    def adopt(self, name: str, published: Update | None) -> None:
        """Goes on from a dataset's last update, even if its rows are all lost."""
        if name not in self.standings:
            self._apply(name, [0], [Configure({})], Outcome())
        if dataset := self.datasets.get(name):
            with self.guard(name):
                dataset.adopt(*(published.version, published.features) if published else (0, ()))
                self.standings[name] = replace(self.standings[name], version=dataset.version)

    def take_over(self, name: str, other: Processor) -> None:
        """Ends a dataset's time aside, with the state that another processor has made for it, if any."""
        if dataset := other.datasets.get(name):
            self.datasets[name], self.standings[name] = dataset, other.standings[name]
            with self.guard(name):
                dataset.limits = self.limits
        else:
            del self.standings[name]

    def contents(self, position: dict[str, Any]) -> stored.Contents:
        """A snapshot, good until the next event, with the caller's note of how far it has read."""
        states = []
        for name, dataset in list(self.datasets.items()):
            with self.guard(name):
                states.append(snapshot.checked(dataset.state()))
        return stored.Contents(
            rules=stored.RULES_VERSION,
            datasets=states,
            defaults=self.defaults,
            limits=self.limits,
            standings=list(self.standings.values()),
            position=position,
        )

    def write(self, file: BinaryIO, position: dict[str, Any]) -> None:
        snapshot.write(file, self.contents(position))

    @classmethod
    def read(
        cls, file: BinaryIO, *, isolates: bool = False, wants: Callable[[str], bool] | None = None
    ) -> tuple[Processor, dict[str, Any]]:
        """A dataset that is not wanted is set aside."""
        contents = snapshot.read(file, wants)
        processor = cls(contents.defaults, contents.limits, isolates=isolates)
        processor.rules = contents.rules
        processor.standings = {standing.dataset: standing for standing in contents.standings}
        for state in contents.datasets:
            with processor.guard(state.name):
                dataset = processor.datasets[state.name] = Dataset.from_state(state, contents.rules)
                if state.name not in processor.standings:
                    processor._note(dataset, None)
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
