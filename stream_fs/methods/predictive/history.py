"""What the checks of a stream have seen, to tell a change in the data from a lucky sample.

Scores are in standard deviations of chance. Each is averaged twice: over all checks ("usual") and
over the last few ("lately"). Arrays and maps go by column number.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stream_fs.methods.predictive.sample import Sample

#: How far from its usual level one score, and a recent average, must be for the data to have changed.
JUMP, SHIFT = 5.0, 3.0
_RECENT_CHECKS = 3


class Record(NamedTuple):
    """How clearly a held feature has mattered."""

    usual: float
    lately: float
    #: The highest that `usual` has been.
    peak: float
    checks: int
    #: For how many checks on end `lately` has been what noise would give.
    quiet: int

    def has_collapsed(self, score: float) -> bool:
        return score < 2 and self.peak - score > JUMP

    def has_faded(self) -> bool:
        """A weak feature is often quiet for a while, so it gets longer than one that was strong."""
        return self.quiet >= (1 if self.peak > 4 else 9)


@dataclass
class History:
    #: Checks since the last search, their sample's size, and each column's usual and recent relevance.
    checks: int = 0
    rows: int = 0
    relevance: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))
    records: dict[int, Record] = field(default_factory=dict)

    def restart(self) -> None:
        self.checks, self.relevance = 0, np.zeros((2, 0))

    def renumber(self, moved: dict[int, int]) -> None:
        """The columns that stay keep their order."""
        self.relevance = self.relevance[:, [column for column in moved if column < self.relevance.shape[1]]]
        self.records = {moved[column]: record for column, record in self.records.items() if column in moved}

    def relevance_has_moved(self, sample: Sample, scores: np.ndarray) -> bool:
        """Takes in a check's scores. A column that could not be chosen scores 0."""
        if not 0.8 * self.rows < sample.rows < 1.25 * self.rows or not self.checks:
            # Scores grow with the sample, so those of another size cannot be compared.
            self.restart()
            self.rows = sample.rows
        columns, known = sample.columns, self.relevance.shape[1]
        now = np.zeros(max(known, columns[-1] + 1))
        now[columns] = scores
        averages = np.zeros((2, len(now)))
        averages[:, :known] = self.relevance
        usual, lately = averages if self.checks else (now, now)
        lately = lately + (now - lately) / _RECENT_CHECKS
        # The usual level is itself uncertain while it rests on few checks.
        slack = (1 + 1 / max(self.checks, 1)) ** 0.5
        moved = np.abs(now - usual).max() > JUMP * slack or np.abs(lately - usual).max() > SHIFT * slack
        self.checks += 1
        self.relevance = np.array([usual + (now - usual) / self.checks, lately])
        return bool(moved)

    def note(self, column: int, score: float) -> Record:
        usual, lately, peak, checks, quiet = self.records.get(column, (score, score, 0.0, 0, 0))
        usual += (score - usual) / (checks + 1)
        lately += (score - lately) / _RECENT_CHECKS
        # Early averages are noisy, so they count for less.
        peak = max(peak, usual - 1 / (checks + 1))
        self.records[column] = Record(usual, lately, peak, checks + 1, quiet + 1 if lately < 1.2 else 0)
        return self.records[column]

    def state(self) -> dict[str, Any]:
        records = [[column, *record] for column, record in self.records.items()]
        return {
            "checks": self.checks,
            "rows": self.rows,
            "relevance": self.relevance.tolist(),
            "records": records,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> History:
        records = {column: Record(*values) for column, *values in state["records"]}
        return cls(state["checks"], state["rows"], np.array(state["relevance"]), records)
