"""What a bridge is asked to do."""

from collections.abc import Collection, Container
from dataclasses import dataclass, field
from typing import Any, Literal

from stream_fs.errors import StreamFSError
from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.messages.settings import ROLES

FORMATS = ("debezium", "rows", "events")
Role = Literal["add", "modify", "delete"]


class BridgeError(StreamFSError):
    """The bridge must stop, since going on would lose or misread messages. Nothing was skipped."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    dataset: str
    format: str
    topics: tuple[str, ...]
    modifications: tuple[str, ...] = ()
    deletions: tuple[str, ...] = ()
    label: str | None = None
    former_labels: tuple[str, ...] = ()
    id_columns: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    decimals: dict[str, int] = field(default_factory=dict)
    unavailable: str = "__debezium_unavailable_value"
    label_added_later: bool = False
    hold: int = 100_000
    remember: int = 5_000_000

    def __post_init__(self) -> None:
        if not 0 < len(self.dataset) <= MAX_NAME_LENGTH:
            raise BridgeError(f"a dataset's name has 1 to {MAX_NAME_LENGTH:,} characters")
        if len(self.roles) < len(self.topics + self.modifications + self.deletions):
            raise BridgeError("a topic is named twice")
        if self.format == "events" and (self.label or self.former_labels or self.id_columns):
            raise BridgeError(
                "events carry their own label and id, so --label and --id are for the other formats"
            )
        if self.format != "events" and not self.label:
            raise BridgeError(f"--format {self.format} needs --label, the column to explain")
        for role in ROLES:
            if self.label and self.settings.get(role) == self.label:
                raise BridgeError(f"column {self.label!r} cannot be both the label and the {role}")
        if self.format == "debezium" and self.has_side_topics:
            raise BridgeError("a Debezium topic carries its own modifications and deletions")

    def label_in(self, row: Container[str]) -> str | None:
        """The label column's name in this row."""
        if self.label in row:
            return self.label
        return next((name for name in self.former_labels if name in row), None)

    def settings_without(self, columns: Collection[str]) -> dict[str, Any]:
        """The settings, with these columns ignored and not kept."""
        settings = dict(self.settings)
        if columns:
            ignored = {name: {"type": "ignore"} for name in sorted(columns)}
            settings["columns"] = (settings.get("columns") or {}) | ignored
        if settings.get("keep"):
            settings["keep"] = [name for name in settings["keep"] if name not in columns]
        return settings

    @property
    def roles(self) -> dict[str, Role]:
        """What a message of each topic does unless it says otherwise, in the order that breaks ties."""
        groups: dict[Role, tuple[str, ...]] = {
            "add": self.topics,
            "modify": self.modifications,
            "delete": self.deletions,
        }
        return {topic: role for role, topics in groups.items() for topic in topics}

    @property
    def has_side_topics(self) -> bool:
        return bool(self.modifications or self.deletions)

    @property
    def holds(self) -> bool:
        """Whether a change can overtake its row's arrival, and is to wait for it."""
        return self.hold > 0 and (self.format == "events" or self.has_side_topics)

    @property
    def ids_name_topic(self) -> bool:
        """Two tables may use one primary key for different rows."""
        return self.format == "debezium" and len(self.topics) > 1

    @property
    def reading(self) -> dict[str, Any]:
        """The choices that cannot change midway, or old and new rows would not match."""
        return {
            "--label": self.label,
            "--id": sorted(self.id_columns),
            "--base64-decimal": self.decimals,
            "the use of one table or several": self.ids_name_topic,
        }
