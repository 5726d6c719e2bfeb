"""What a dataset says when something needs attention."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Kind = Literal[
    "relation-changed",
    "skill-fell",
    "column-missing",
    "column-shifted",
    "label-shifted",
    "labels-late",
    "leak",
    "set-aside",
]


class Alert(Struct, frozen=True, kw_only=True):
    """Raised once, and later cleared by one with the same dataset, kind and features."""

    dataset: str
    sequence: Annotated[int, Meta(description="Events applied so far. A batch counts as one.")]
    kind: Kind
    features: tuple[str, ...]
    state: Literal["raised", "cleared"]
    text: Annotated[str, Meta(description="What was seen, with figures before and after.")]
    time: Annotated[
        str | None, Meta(description="With the time setting: the newest time seen, in ISO 8601.")
    ] = None
    format: Annotated[int, Meta(description="The version of the alert format.")] = 1
