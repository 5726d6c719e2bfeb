"""What a dataset says about its reduct."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Reason = Literal["changed", "report", "dropped"]


class Skill(Struct, frozen=True):
    """The share of the label's loss that a reduct removes, on held-out rows."""

    features: Annotated[float, Meta(description="Of this reduct.")]
    previous: Annotated[float, Meta(description="Of the last one.")]
    error: Annotated[float, Meta(description="The standard error of their difference.")]


class Ranked(Struct, frozen=True):
    """A column's place in a ranking."""

    feature: str
    score: Annotated[float, Meta(description="Higher is more useful. Scores never rise along a ranking.")]


class Step(Struct, frozen=True):
    """The best subset that was found of one size."""

    features: tuple[str, ...]
    skill: Annotated[
        float, Meta(description="The share of the label's loss that it removes, on held-out rows.")
    ]


class Update(Struct, frozen=True, kw_only=True):
    """A dataset's reduct. Each update is complete, so the newest is all that a subscriber needs."""

    dataset: str
    version: Annotated[int, Meta(description="Rises by one with each update of the dataset.")]
    sequence: Annotated[int, Meta(description="Events applied so far. A batch counts as one.")]
    reason: Reason
    method: str
    features: Annotated[tuple[str, ...], Meta(description="The reduct, in column order.")]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    rows: int
    labelled: int
    skipped: Annotated[int, Meta(description="Events that named an unknown id.")]
    measure: dict[str, float]
    importance: Annotated[dict[str, float], Meta(description="Each feature's share; they sum to 1.")]
    ignored: Annotated[dict[str, str], Meta(description="Columns that cannot be chosen, and why.")]
    why: Annotated[str, Meta(description="Why the reduct changed, or why it is empty.")] = ""
    stand_ins: Annotated[
        dict[str, tuple[str, ...]],
        Meta(description="For a chosen feature, unchosen ones that could replace it."),
    ] = {}
    leaks: Annotated[
        tuple[str, ...], Meta(description="Features that predict the label almost perfectly alone.")
    ] = ()
    core: Annotated[
        tuple[str, ...] | None,
        Meta(
            description="Features that no reduct can do without. Only on reports, where the method has one."
        ),
    ] = None
    label_type: Literal["classes", "numeric"] = "classes"
    probes: Annotated[
        int | None,
        Meta(description="How many rows the measure averages over, if it is not all labelled ones."),
    ] = None
    notes: Annotated[
        tuple[str, ...], Meta(description="What else a reader should know about the table.")
    ] = ()
    time: Annotated[
        str | None, Meta(description="With the time setting: the newest time seen, in ISO 8601.")
    ] = None
    late: Annotated[int, Meta(description="Rows that were older than the window when they came.")] = 0
    skill: Skill | None = None
    ranking: Annotated[
        tuple[Ranked, ...] | None,
        Meta(description="On reports: the usable columns, most useful first. The reduct's come first."),
    ] = None
    curve: Annotated[
        tuple[Step, ...] | None,
        Meta(description="On reports: the best subset found at each size, up to the reduct's."),
    ] = None
    firm: Annotated[
        tuple[str, ...] | None,
        Meta(
            description="On reports: the features that clearly help, and that no other column could replace."
        ),
    ] = None
    format: Annotated[int, Meta(description="The version of the update format.")] = 1
