"""What the HTTP API answers. Its OpenAPI document is made from these types."""

from typing import Annotated

from msgspec import Meta, Struct

from stream_fs.messages.alerts import Alert
from stream_fs.messages.moments import in_iso
from stream_fs.messages.standing import SetAside
from stream_fs.messages.updates import Update

Notes = Annotated[list[str], Meta(description="What this answer lacks, and why.")]
_LAST_SECOND = 253_402_300_799


def timestamp(seconds: float) -> str:
    """A record's, in ISO 8601. Its producer may have put any number there."""
    return in_iso(min(max(seconds, 0), _LAST_SECOND))


class Summary(Struct, kw_only=True):
    """How a dataset stands now."""

    name: str
    features: Annotated[tuple[str, ...], Meta(description="The reduct, in column order.")]
    version: Annotated[int, Meta(description="Of its newest update, or 0.")]
    sequence: Annotated[int, Meta(description="Events applied so far. A batch counts as one.")]
    rows: Annotated[int, Meta(description="Rows in the window now, whether or not an update has told.")]
    labelled: int
    last_event: Annotated[str | None, Meta(description="The timestamp of its newest event, in ISO 8601.")]
    dropped: bool
    set_aside: SetAside | None
    raised: Annotated[
        list[Alert] | None,
        Meta(description="The alerts that have not been cleared. Null if alerts cannot be read."),
    ]


class Detail(Summary, kw_only=True):
    """How a dataset stands now, with its newest update and report."""

    update: Annotated[Update | None, Meta(description="The newest update.")]
    report: Annotated[Update | None, Meta(description="The newest report, for its ranking and curve.")]
    notes: Notes


class Datasets(Struct, kw_only=True):
    """Datasets, in the order of their names."""

    datasets: list[Summary]
    more: Annotated[int, Meta(description="How many follow. For them, pass the last name as `after`.")]
    notes: Notes


class Stretch(Struct, kw_only=True):
    """Where a part of a list lies in the whole."""

    first: Annotated[int | None, Meta(description="For older ones, pass this as `before`.")]
    last: Annotated[int | None, Meta(description="For newer ones, pass this as `after`.")]
    older: Annotated[int, Meta(description="How many older ones can be asked for.")]
    newer: Annotated[int, Meta(description="How many newer ones can be asked for.")]
    omitted: Annotated[int, Meta(description="How many more are known to have been, and are not kept.")]


class Updates(Stretch, kw_only=True):
    """A dataset's updates, oldest first."""

    updates: list[Update]


class Alerts(Stretch, kw_only=True):
    """A dataset's alerts, oldest first."""

    alerts: list[Alert]


class Rejection(Struct, frozen=True, kw_only=True):
    """An event that changed nothing."""

    time: Annotated[str, Meta(description="When it was rejected, in ISO 8601.")]
    dataset: str | None
    cause: str
    where: Annotated[str, Meta(description="Its place in the input.")]


class Rejections(Struct, kw_only=True):
    """The newest rejections, oldest first. The dead letters hold them all."""

    rejections: list[Rejection]
    total: int
    counts: Annotated[dict[str, int], Meta(description="By the dataset named, which need not exist.")]
    notes: Notes


class Problem(Struct, kw_only=True):
    """Why there is no answer."""

    error: str


class Unknown(Problem, kw_only=True):
    """There is no dataset of that name."""

    datasets: Annotated[list[str], Meta(description="The names of those that exist.")]
    more: Annotated[int, Meta(description="How many further names are left out.")]
