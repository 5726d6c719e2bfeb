"""When a snapshot is worth its cost."""

from dataclasses import dataclass

from stream_fs.kafka.topics import Topic
from stream_fs.kafka.worker.options import WorkerOptions

# Time between snapshots, as a multiple of the time that the last one took.
_SPACING = 20
# How far into the input's retention an event may get before a snapshot holds it.
_RETENTION_SHARE = 0.25


@dataclass
class Schedule:
    """Tracks the input that no snapshot holds yet, which a restart would have to replay."""

    max_work: float
    max_age: float
    retention: float
    max_bytes: float
    oldest: float | None = None
    work: float = 0
    bytes: int = 0
    last_cost: float = 0
    last_time: float = 0

    @classmethod
    def of(cls, options: WorkerOptions, events: Topic) -> Schedule:
        def share(setting: str) -> float:
            limit = int(events.config.get(setting, -1))
            return limit * _RETENTION_SHARE if limit >= 0 else float("inf")

        seconds = share("retention.ms") / 1000
        return cls(
            options.snapshot_work, min(options.snapshot_age, seconds), seconds, share("retention.bytes")
        )

    def note_input(self, time: float, work: float, size: int) -> None:
        self.oldest = min(time, self.oldest or time)
        self.work += work
        self.bytes += size

    def note_snapshot(self, started: float, now: float) -> None:
        self.oldest, self.work, self.bytes = None, 0, 0
        self.last_cost, self.last_time = now - started, now

    def is_affordable(self, now: float) -> bool:
        """Whether a snapshot would hold anything new, and the last one was not too recent."""
        return self.oldest is not None and now - self.last_time >= _SPACING * self.last_cost

    def is_due(self, now: float) -> bool:
        if self.oldest is None:
            return False
        spacing = _SPACING * self.last_cost
        is_old = now - self.oldest >= self.max_age and now - self.last_time >= min(spacing, self.retention)
        return is_old or self.work >= max(self.max_work, spacing) or self.bytes >= self.max_bytes
