"""Which of a table's rows a worker will reject, as far as the rows and their settings tell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_fs.errors import EventError
from stream_fs.limits import Limits
from stream_fs.messages.blocks import Block
from stream_fs.messages.names import check_name
from stream_fs.messages.settings import Settings
from stream_fs.table.edits import Edits
from stream_fs.table.label_types import LabelRules, are_words, refuse_words, too_many_classes


class Forecast:
    """Takes the worker to have the default limits, and the dataset to have no other settings."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = Settings().changed(settings)
        self._rules = LabelRules(self._settings.label_type, Limits().classes, self._settings.is_published)
        self._classes: set[float] = set()

    def rejections(self, block: Block) -> dict[int, str]:
        """The cause for each such row, by position. Blocks must come in their order."""
        try:
            for name in block.columns:
                check_name("column", name)
        except EventError as error:
            return dict.fromkeys(range(len(block.ids)), str(error))
        cells = Edits(list(block.columns), self._settings, set()).read_block(block)
        causes = {row: str(error) for row, error in cells.errors.items()}
        if (labels := cells.columns[0]) is not None:
            labels = labels.astype(np.float64)
            are_classes = ~np.isnan(labels) if self._rules.declared == "classes" else are_words(labels)
            for row in are_classes.nonzero()[0].tolist():
                if row not in causes and labels[row] not in self._classes:
                    try:
                        self._admit(labels[row])
                    except EventError as error:
                        causes[row] = str(error)
        return causes

    def _admit(self, label: float) -> None:
        refuse_words(np.array([label]), self._rules)
        if len(self._classes) < self._rules.most_classes:
            self._classes.add(label)
        elif self._settings.window is None:
            raise too_many_classes(self._rules)
