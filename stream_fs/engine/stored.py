"""What a snapshot holds, in its present format. `table/stored.py` declares the table's part."""

from typing import Any

from msgspec import field

from stream_fs.limits import Limits
from stream_fs.messages.alerts import Alert
from stream_fs.messages.settings import Settings
from stream_fs.messages.standing import Standing
from stream_fs.table.stored import Stored, StoredTable

FORMAT_VERSION = 2
#: Rises when the same events may give other updates. Rows carry over; a method's own state does not.
RULES_VERSION = 2
#: The versions that changed only some methods. The others keep their state.
_CHANGED_ONLY = {2: {"predictive"}}


def state_holds(method: str, rules: int) -> bool:
    """Whether a method can go on from the state that it stored under these rules."""
    since = range(rules + 1, RULES_VERSION + 1)
    return rules <= RULES_VERSION and all(method not in _CHANGED_ONLY.get(step, {method}) for step in since)


class StoredDataset(Stored):
    name: str
    #: Those that it began with, and begins with again after a `drop`.
    first_settings: Settings
    settings: Settings
    limits: Limits
    table: StoredTable
    #: As last published.
    version: int
    features: tuple[str, ...]
    #: What the method's `state` gave, or None if it is to start afresh.
    method: dict[str, Any] | None
    #: What alerts depend on, or None if that is to start afresh, and the alerts that have not been taken.
    watch: dict[str, Any] | None = None
    alerts: list[Alert] = field(default_factory=list)


class Contents(Stored):
    rules: int
    datasets: list[StoredDataset]
    #: The settings and limits of new datasets.
    defaults: dict[str, Any] = field(default_factory=dict)
    limits: Limits = Limits()
    #: Also of the datasets that are set aside, whose state the writer keeps elsewhere.
    standings: list[Standing] = field(default_factory=list)
    #: The writer's own note of how far its input had been read.
    position: dict[str, Any] = field(default_factory=dict)
