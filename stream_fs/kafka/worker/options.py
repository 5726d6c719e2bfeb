"""What the operator tells a worker."""

from dataclasses import dataclass, field
from typing import Any

from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import DEFAULT_PARTITIONS
from stream_fs.limits import WORKER_WORK, Limits
from stream_fs.messages.codec import Encoding

#: A worker's datasets share it, so none may take minutes over one event.
WORKER_LIMITS = Limits(work=WORKER_WORK)


@dataclass(frozen=True)
class WorkerOptions:
    connection: Connection
    defaults: dict[str, Any] = field(default_factory=dict)
    limits: Limits = WORKER_LIMITS
    encoding: Encoding = "json"
    partitions: int = DEFAULT_PARTITIONS
    host: str = "127.0.0.1"
    port: int = 6066
    name: str | None = None
    session_timeout: float = 20
    snapshot_work: float = 10
    snapshot_age: float = 3600
    stall_timeout: float = 900
    max_memory: int | None = None
    accept_loss: bool = False

    @property
    def group(self) -> str:
        return f"{self.connection.prefix}.workers"
