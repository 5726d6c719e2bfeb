"""What a method provides. It sees a table of integers and speaks of features by column number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from stream_fs.messages.settings import Settings
from stream_fs.messages.updates import Skill

if TYPE_CHECKING:
    import numpy as np

    from stream_fs.table.changes import Changes
    from stream_fs.table.table import Table

Reduct = tuple[int, ...]


@dataclass(frozen=True)
class Explanation:
    """The method's part of an update."""

    measure: dict[str, float]
    importance: dict[int, float]
    #: The cause of the change, as a clause that "so 'a' replaces 'b'" can follow, or why the reduct is empty.
    why: str = ""
    stand_ins: dict[int, tuple[int, ...]] = field(default_factory=dict)
    leaks: tuple[int, ...] = ()
    core: tuple[int, ...] | None = None
    probes: int | None = None
    skill: Skill | None = None
    #: Columns that the method passed over, as they only tell when a row happened.
    clocks: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    #: On reports: columns with their scores, subsets with their skill, and the firm features.
    ranking: list[tuple[int, float]] | None = None
    curve: list[tuple[Reduct, float]] | None = None
    firm: Reduct | None = None


def shares(worth: dict[int, float]) -> dict[int, float]:
    """Scaled to sum to 1. Features that are all worth nothing share alike."""
    total = sum(worth.values())
    return {feature: float(value / total) if total else 1 / len(worth) for feature, value in worth.items()}


class Method(ABC):
    """Keeps the reduct of one table.

    All that a method decides must follow from the table, the reduct and its `state`, so that a
    restored dataset goes on exactly as the original would have.
    """

    #: Whether `follow` wants every change. If not, the method reads the table when it reviews.
    follows_changes: ClassVar[bool] = False
    #: Whether it chooses features to predict new rows by. If so, it has `trial` and `leaks`.
    predicts: ClassVar[bool] = False

    def __init__(self, settings: Settings, table: Table) -> None:
        self.settings = settings
        self.table = table

    @abstractmethod
    def recalibrate(self) -> None:
        """The table's scales, classes or usable columns have changed. A review may follow."""

    @abstractmethod
    def renumber(self, places: np.ndarray) -> None:
        """The columns have moved to these positions, or left if negative. `recalibrate` comes next."""

    def next_review(self) -> int:
        """The value of `table.changed` at which a review is due. Asked again after each review."""
        return 2**62

    def follow(self, changes: Changes, start: int) -> int:
        """Takes in changes from `start` on, and stops after an event that calls for a review.

        Returns the position after that event, or -1 if all were taken in and none did.
        """
        return -1

    def class_counts(self) -> np.ndarray:
        """Rows for each class, as of the last change that the method has seen."""
        return self.table.class_counts

    @abstractmethod
    def review(self, reduct: Reduct, *, thorough: bool) -> Reduct:
        """The reduct to hold from now on, in column order, with all of `table.keep` in it.

        `reduct` holds only usable and kept columns. A report, a new configuration and `select`
        are `thorough`: they leave no work for a later review.
        """

    @abstractmethod
    def measure(self, features: Reduct) -> dict[str, float]:
        """The measure of any subset. Changes nothing that a later decision depends on."""

    @abstractmethod
    def explain(self, reduct: Reduct, *, thorough: bool) -> Explanation:
        """Describes the reduct that `review` has just returned."""

    def trial(self, reduct: Reduct, slots: np.ndarray) -> Skill | None:
        """On these labelled rows alone: the skill of the best subset found, with the reduct as `previous`.

        None if they can show no skill. Changes nothing that a later decision depends on.
        """
        return None

    def leaks(self, reduct: Reduct) -> Reduct:
        """Those that `explain` would give. Changes nothing that a later decision depends on."""
        return ()

    def state(self) -> dict[str, Any]:
        """What a snapshot must keep, as msgpack values."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Takes back what `state` gave, in place of `recalibrate`."""
