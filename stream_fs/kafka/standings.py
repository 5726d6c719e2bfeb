"""Each dataset's standing, as its worker keeps it in the compacted checkpoints topic.

To read them, follow every partition of the topic of kind `STANDINGS` from its start, with read_committed,
and give each record to `standing_in`. The last word on a dataset holds. A changed standing is written
within about a second, or at a thousand a second where more have changed.

They are written in a checkpoint's transaction, just before it, so a restore still finds its checkpoint last.
"""

from typing import Any

import msgspec

from stream_fs.kafka.topics import CHECKPOINTS
from stream_fs.messages.standing import FORMAT, Standing

STANDINGS = CHECKPOINTS
_PREFIX = b"standing/"


def standing_key(dataset: str) -> bytes:
    return _PREFIX + dataset.encode()


def dataset_of(key: bytes | None) -> str | None:
    """None if it is not a standing's key."""
    return key.removeprefix(_PREFIX).decode(errors="replace") if key and key.startswith(_PREFIX) else None


def standing_in(record: Any) -> tuple[str, Standing | None] | None:
    """A dataset's name and its standing, which is None once it has been dropped.

    Gives None for any other record: a checkpoint, or a standing that is damaged or from a newer release.
    """
    if (name := dataset_of(record.key)) is None:
        return None
    if record.value is None:
        return name, None
    try:
        standing = msgspec.json.decode(record.value, type=Standing)
    except ValueError:
        return None
    return (name, standing) if standing.format <= FORMAT else None
