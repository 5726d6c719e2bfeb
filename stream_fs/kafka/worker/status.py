"""How a worker is doing, as its probes and metrics tell it."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_fs.kafka.topics import Topic
from stream_fs.kafka.worker.memory import MemoryGuard
from stream_fs.kafka.worker.schedule import Schedule
from stream_fs.messages.standing import SetAside


@dataclass
class Pulse:
    last: float = field(default_factory=time.monotonic)

    def beat(self) -> None:
        self.last = time.monotonic()


class Worth(NamedTuple):
    """The figures of a dataset that take measuring, and so are not always there."""

    skill: float | None = None
    importance: tuple[tuple[str, float], ...] = ()
    skipped: int | None = None


class DatasetStatus(NamedTuple):
    rows: int
    waiting: int
    late: int
    reduct_size: int
    changes: int
    #: How many alerts of each kind.
    raised: Counter[str]
    worth: Worth


@dataclass
class PartitionStatus:
    """The counters cover what this worker has committed since it took the partition."""

    pulse: Pulse = field(default_factory=Pulse)
    restored: bool = False
    restores: int = 0
    events: int = 0
    rejections: int = 0
    forwarded: int = 0
    unpublished_alerts: int = 0
    offset: int | None = None
    end: int | None = None
    snapshot_time: float | None = None
    schedule: Schedule | None = None
    changes: Counter[str] = field(default_factory=Counter)
    datasets: dict[str, DatasetStatus] = field(default_factory=dict)
    set_aside: dict[str, SetAside] = field(default_factory=dict)


@dataclass
class WorkerStatus:
    memory: MemoryGuard
    pulse: Pulse = field(default_factory=Pulse)
    connected: bool = False
    joined: bool = False
    stopping: bool = False
    #: Those that it can use. Changed in place, as the partitions' tasks share it.
    topics: dict[str, Topic] = field(default_factory=dict)
    partitions: dict[int, PartitionStatus] = field(default_factory=dict)

    def why_unhealthy(self, stall_timeout: float) -> str | None:
        """A lost broker or a want of memory is no cause, because a restart would cure neither."""
        pulses = {f"partition {number}": partition.pulse for number, partition in self.partitions.items()}
        for name, pulse in (pulses | {"the group's loop": self.pulse}).items():
            if (silence := time.monotonic() - pulse.last) > stall_timeout:
                return f"{name} has made no progress for {silence:.0f} s"
        return None

    def why_unready(self) -> str | None:
        if self.stopping:
            return "stopping"
        if not self.connected:
            return "waiting for Kafka"
        if not self.joined:
            return "joining the group"
        if self.memory.paused:
            return "paused for want of memory"
        restoring = [str(number) for number, partition in self.partitions.items() if not partition.restored]
        return f"restoring partitions {', '.join(restoring)}" if restoring else None
