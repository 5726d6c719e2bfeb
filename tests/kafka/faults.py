"""`python -m tests.kafka.faults FAULT worker ...` runs a worker that meets a fault at an exact point."""

import asyncio
import os
import signal
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from threading import Thread

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer.fetcher import Fetcher
from msgspec.structs import replace

from stream_fs.cli.main import main
from stream_fs.engine import migrations, stored
from stream_fs.engine.dataset import Dataset
from stream_fs.engine.processor import Processor
from stream_fs.kafka.transactions import Transactions
from stream_fs.kafka.worker import aside, journal, memory, recovery
from stream_fs.kafka.worker.memory import MemoryGuard


def _signal_around_commit(number, matches, *, before):
    """At the first transaction that `matches`, once its records have reached the broker."""
    commit, finish = Transactions.commit, AIOKafkaProducer.commit_transaction
    marked, fired = set(), []

    async def marking(self, outputs, offsets=None):
        if matches(outputs := list(outputs)):
            marked.add(self._producer)
        return await commit(self, outputs, offsets)

    async def finishing(producer):
        if not before:
            await finish(producer)
        if producer in marked and not fired:
            fired.append(True)
            os.kill(os.getpid(), number)
        if before:
            await finish(producer)

    Transactions.commit, AIOKafkaProducer.commit_transaction = marking, finishing


def _suit_noida():
    """It answers an empty fetch at once, so a worker would spin, and hides commits after an abort."""
    fetch = Fetcher._proc_fetch_request

    async def paced(*arguments):
        if not (found := await fetch(*arguments)):
            await asyncio.sleep(0.02)
        return found

    async def end_as_told(self, partition, *_):
        async with AIOKafkaConsumer(bootstrap_servers=sys.argv[sys.argv.index("--brokers") + 1]) as consumer:
            return (await consumer.end_offsets([partition]))[partition]

    Fetcher._proc_fetch_request, Transactions.end_of = paced, end_as_told


def none():
    pass


def _writes(topic, least=1):
    return lambda outputs: sum(out.topic.endswith(topic) and bool(out.value) for out in outputs) >= least


def die_before_publishing():
    _signal_around_commit(signal.SIGKILL, _writes("reducts"), before=True)


def die_after_publishing():
    _signal_around_commit(signal.SIGKILL, _writes("reducts"), before=False)


def die_before_alerting():
    _signal_around_commit(signal.SIGKILL, _writes("alerts"), before=True)


def die_after_alerting():
    _signal_around_commit(signal.SIGKILL, _writes("alerts"), before=False)


def freeze_before_publishing():
    _signal_around_commit(signal.SIGSTOP, _writes("reducts"), before=True)


def die_before_forwarding():
    _signal_around_commit(signal.SIGKILL, _writes("events"), before=True)


def die_before_any_checkpoint():
    _signal_around_commit(signal.SIGKILL, _writes("checkpoints"), before=True)


def die_inside_snapshot():
    _signal_around_commit(signal.SIGKILL, _writes("snapshots", least=16), before=False)


def outlast_sessions():
    """Now and then a transaction stays open, with its records sent, for longer than a login lasts."""
    finish, commits = AIOKafkaProducer.commit_transaction, count()

    async def finishing(producer):
        is_slow = next(commits) % 10 == 5
        if is_slow:
            await asyncio.sleep(4.5)
        await finish(producer)
        if is_slow:
            structlog.get_logger().info("a session ended inside a transaction")

    AIOKafkaProducer.commit_transaction = finishing


def linger_in_transactions():
    """A transaction with events in it stays open, once they have reached the broker."""
    commit = Transactions.commit

    async def lingering(self, outputs, offsets=None):
        if _writes("events")(outputs := list(outputs)):
            self._producer.commit_transaction = partial(asyncio.sleep, 600)
        return await commit(self, outputs, offsets)

    Transactions.commit = lingering


def other_rules():
    """An earlier release, which reported twice where this one does once, so its versions ran ahead."""
    stored.RULES_VERSION = recovery.RULES_VERSION = stored.RULES_VERSION - 1
    process = Processor.process

    def doubling(self, messages, *rules):
        outcome = process(self, messages, *rules)
        extra = [(0, dataset.report()) for dataset in self.datasets.values()]
        outcome.updates += extra
        return outcome

    Processor.process = doubling


def newer_checkpoints():
    journal.FORMAT = recovery.FORMAT = journal.FORMAT + 1


def newer_snapshots():
    stored.FORMAT_VERSION += 1
    migrations.MIGRATIONS[stored.FORMAT_VERSION - 1] = dict


def slow_dataset():
    """The dataset `slow` holds its thread until the file SLOW_UNTIL exists."""
    process = Processor.process

    def waiting(self, messages, *rules):
        while any(key == b"slow" for key, _ in messages) and not os.path.exists(os.environ["SLOW_UNTIL"]):
            time.sleep(0.05)
        return process(self, messages, *rules)

    Processor.process = waiting


def bugs():
    """Each file in the folder BUGS names a step that fails for `set-1`, past the sequence that it holds."""
    take, state, from_state, status = Dataset.take, Dataset.state, Dataset.from_state, Dataset.status
    aside.PART_BYTES = 20_000

    def strikes(step, name, sequence):
        path = Path(os.environ["BUGS"], step)
        return name == "set-1" and path.exists() and sequence > int(path.read_text() or 0)

    def fail(step, name, sequence):
        if strikes(step, name, sequence):
            raise MemoryError("a private cell")

    def taking(self, *arguments, **options):
        results = take(self, *arguments, **options)
        fail("applying", self.name, self.sequence)
        if strikes("encoding", self.name, self.sequence):
            results = [(at, replace(update, why="\udce9")) for at, update in results]
        return results

    def storing(self):
        fail("storing", self.name, self.sequence)
        return state(self)

    def restoring(stored, rules):
        fail("restoring", stored.name, stored.table.sequence)
        return from_state(stored, rules)

    def measuring(self):
        fail("measuring", self.name, self.sequence)
        return status(self)

    Dataset.take, Dataset.state, Dataset.from_state, Dataset.status = taking, storing, restoring, measuring


def die_while_catching_up():
    bugs()
    _signal_around_commit(signal.SIGKILL, _writes("reducts"), before=False)


def die_while_setting_aside():
    bugs()
    die_before_alerting()


def costly_cells():
    """Free memory stays as it is, and has room for a table of 60,000 cells."""
    MemoryGuard.free = lambda _: memory._RESERVE + 60_000 * memory.BYTES_PER_CELL


def little_memory():
    """Just enough never to pause."""
    MemoryGuard.free, memory._RESERVE = lambda _: 20 * 2**20, 0


def ballast():
    """Holds 1 GiB of real memory while the file BALLAST exists."""

    def hold():
        held = b""
        while True:
            held = (held or b"x" * 2**30) if os.path.exists(os.environ["BALLAST"]) else b""
            time.sleep(0.05)

    Thread(target=hold, daemon=True).start()


if __name__ == "__main__":
    if "NOIDA" in os.environ:
        _suit_noida()
    globals()[sys.argv.pop(1)]()
    main()
