"""Brings back a dataset that was set aside, or says its last word."""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from stream_fs.engine.processor import Outcome, Processor
from stream_fs.engine.stored import RULES_VERSION
from stream_fs.errors import NewerStateError, SnapshotError
from stream_fs.kafka.worker.aside import Kept, read_part
from stream_fs.kafka.worker.holdings import Holdings
from stream_fs.kafka.worker.journal import Journal
from stream_fs.kafka.worker.memory import MemoryGuard
from stream_fs.messages.alerts import Alert
from stream_fs.messages.settings import DEFAULT_METHOD
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Update


class CannotResume(Exception):
    """Its text is the new cause."""


async def catch_up(
    name: str,
    holdings: Holdings,
    journal: Journal,
    memory: MemoryGuard,
    publish: Callable[[Outcome, list[Kept]], Awaitable[None]],
) -> Processor:
    """A processor that has applied all the kept events. `publish` must also commit how many are published."""
    aside = holdings.aside[name]

    def expect_room(cells: int) -> None:
        # A pause would keep out the very `drop` that could end it.
        if not memory.has_room(cells):
            raise CannotResume("too little free memory to resume it")

    async def apply(events: list[Kept]) -> Outcome:
        expect_room(processor.largest)
        messages = [(event.key, event.value) for event in events]
        outcome: Outcome = await journal.in_thread(
            partial(processor.process, messages, None, False, lambda at: events[at].seconds)
        )
        _expect_sound(processor)
        return outcome

    try:
        # 1. Its last sound state.
        processor = Processor(aside.defaults, aside.limits, isolates=True)
        if aside.base:
            expect_room(holdings.processor.standings[name].cells)
            processor, _ = await journal.load(aside.base, lambda other: other == name)
        _expect_sound(processor)
        done, is_level = 0, False
        for part in aside.parts:
            events = await read_part(journal, part)
            silent, done = aside.published - done, done + len(events)

            # 2. In silence, the events whose results are out already.
            await apply(events[:silent])

            # 3. The others. If it fails again, that part is done again the next time.
            if silent < len(events):
                if not is_level:
                    await _level(processor, name, journal)
                outcome = await apply(events[silent:])
                aside.published, is_level = done, True
                await publish(outcome, events[silent:])
        if not is_level:
            await _level(processor, name, journal)
    except NewerStateError:
        raise
    except SnapshotError as error:
        raise CannotResume(f"a loss of what was kept, so it can only be dropped: {error}") from None
    return processor


async def _level(processor: Processor, name: str, journal: Journal) -> None:
    """The release that mended the error may not arrive at what subscribers saw."""
    last, dataset = (await journal.living()).get(name), processor.datasets.get(name)
    seen = (last.version, last.features) if last else (0, ())
    if dataset and ((dataset.version, dataset.reduct) != seen or processor.rules != RULES_VERSION):
        await journal.in_thread(partial(processor.adopt, name, last))
        _expect_sound(processor)


def _expect_sound(processor: Processor) -> None:
    if processor.failures:
        raise CannotResume(processor.failures[0].cause)


def last_update(standing: Standing, published: Update | None) -> Update:
    """What `drop` gives. The engine has no part in it, as it might fail again."""
    return Update(
        dataset=standing.dataset,
        version=(published.version if published else 0) + 1,
        sequence=standing.sequence + 1,
        reason="dropped",
        method=published.method if published else DEFAULT_METHOD,
        features=(),
        added=(),
        removed=published.features if published else (),
        rows=0,
        labelled=0,
        skipped=published.skipped if published else 0,
        measure={},
        importance={},
        ignored={},
        why="the dataset was dropped",
    )


def last_alerts(drop: Update, earlier: list[Alert]) -> list[Alert]:
    """Clears what the dataset itself had raised, as its `drop` would have."""
    newest = {(alert.kind, alert.features): alert for alert in earlier if alert.kind != "set-aside"}
    return [
        replace(alert, sequence=drop.sequence, state="cleared", text=drop.why)
        for alert in newest.values()
        if alert.state == "raised"
    ]
