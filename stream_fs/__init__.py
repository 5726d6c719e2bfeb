"""The smallest set of columns that explains your label, kept current while the table changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_fs.errors import (
    EventError,
    InputError,
    SettingsError,
    SnapshotError,
    StreamFSError,
    UnknownDatasetError,
    UnsoundError,
)

if TYPE_CHECKING:
    from stream_fs.engine.dataset import Dataset
    from stream_fs.enumeration.listing import reducts
    from stream_fs.kafka.client import Client
    from stream_fs.messages.alerts import Alert
    from stream_fs.messages.updates import Update
    from stream_fs.rulesets.finding import rules
    from stream_fs.selection import select

__all__ = [
    "Alert",
    "Client",
    "Dataset",
    "EventError",
    "InputError",
    "SettingsError",
    "SnapshotError",
    "StreamFSError",
    "UnknownDatasetError",
    "UnsoundError",
    "Update",
    "reducts",
    "rules",
    "select",
]

# Imported on first use, so that `--help` waits for neither Numba nor Kafka.
_HOMES = {
    "Alert": "messages.alerts",
    "Client": "kafka.client",
    "Dataset": "engine.dataset",
    "Update": "messages.updates",
    "reducts": "enumeration.listing",
    "rules": "rulesets.finding",
    "select": "selection",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
