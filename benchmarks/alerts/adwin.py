"""The peer: River's ADWIN on the errors of a Hoeffding tree, both with their default settings."""

import math

from river import drift, tree

from benchmarks.alerts.planted import Stream


def alarms(stream: Stream) -> list[int]:
    """The events at which the error has risen. A fall, as when the tree learns, is not held against it."""
    is_numeric = stream.labels.dtype.kind == "f"
    model = tree.HoeffdingTreeRegressor() if is_numeric else tree.HoeffdingTreeClassifier()
    detector, found = drift.ADWIN(), []
    rows = zip(*(cells.tolist() for cells in stream.columns.values()), strict=True)
    for event, (row, label) in enumerate(zip(rows, stream.labels.tolist(), strict=True), start=1):
        values = {name: cell for name, cell in zip(stream.columns, row, strict=True) if not math.isnan(cell)}
        guess, before = model.predict_one(values), detector.estimation
        # ADWIN's bound is for values from 0 to 1, so a number's error is taken relative to its size.
        detector.update(abs(guess - label) / (abs(guess) + abs(label)) if is_numeric else guess != label)
        model.learn_one(values, label)
        if detector.drift_detected and detector.estimation > before:
            found.append(event)
    return found
