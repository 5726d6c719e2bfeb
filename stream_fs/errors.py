"""Errors that a user can act on. Each message is one sentence that names the cause."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream_fs.messages.updates import Update


class StreamFSError(Exception):
    """The base of every error below. The command prints these without a traceback."""


class EventError(StreamFSError, ValueError):
    """An event was rejected and changed nothing. The message never quotes a cell or a label."""

    #: From `Dataset.apply`: the event's place in the call, and the updates of the events before it.
    position: int | None = None
    updates: Sequence[Update] = ()


class SettingsError(EventError):
    """A setting is unknown or out of range."""


class InputError(StreamFSError, ValueError):
    """A file or a frame cannot be read as a table or an event log."""


class UnknownDatasetError(StreamFSError, LookupError):
    """No dataset of that name has an update."""


class SnapshotError(StreamFSError):
    """Stored state is damaged, or comes from a newer release."""


class NewerStateError(SnapshotError):
    """Stored state is sound, but only a newer release can read it. It must be left as it is."""


class UnsoundError(StreamFSError):
    """A change to the dataset was cut short, as by Ctrl-C, so it refuses all further use."""


class BrokerError(StreamFSError):
    """Kafka cannot be reached with these settings, or refused a request."""


class UnreachableError(BrokerError):
    """Kafka, or the issuer of its tokens, did not do as asked. Unlike a refusal, this may pass by itself."""
