"""Histories for the page to show."""

import random

from stream_fs.messages.alerts import Alert
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Step, Update
from stream_fs.page import History


def update(dataset="loans", version=1, features=("age",), before=(), **fields):
    total = sum(range(len(features) + 1))
    defaults = {
        "sequence": 100 * version,
        "reason": "changed",
        "method": "predictive",
        "added": tuple(name for name in features if name not in before),
        "removed": tuple(name for name in before if name not in features),
        "rows": 1000,
        "labelled": 900,
        "skipped": 0,
        "measure": {"log_loss": 0.3 + 1 / (version + 2)},
        "importance": {name: (len(features) - i) / total for i, name in enumerate(features)},
        "ignored": {},
    }
    return Update(dataset=dataset, version=version, features=tuple(features), **defaults | fields)


def alert(sequence, state="raised", dataset="loans", kind="column-missing", features=("age",), **fields):
    fields = {"text": f"{state} at {sequence}"} | fields
    return Alert(dataset=dataset, sequence=sequence, kind=kind, features=features, state=state, **fields)


def stand(history, dataset="loans", **fields):
    defaults = {"version": 1, "sequence": 20_000, "rows": 20_000, "labelled": 19_000}
    history.stand(dataset, Standing(dataset=dataset, **defaults | fields))


def curved(features, **fields):
    """A report whose skill levels off. Its best single feature is in no larger subset."""
    steps = [Step(tuple(features[:size]), 0.6 * (1 - 0.35**size)) for size in range(1, len(features) + 1)]
    steps[0] = Step(("summary",), steps[0].skill)
    return update(features=features, reason="report", curve=tuple(steps), **fields)


def wandering(datasets, updates, columns=60):
    """Each dataset swaps one of six features at each update."""
    history, rng = History(), random.Random(0)
    for index in range(datasets):
        features = []
        for version in range(1, updates + 1):
            before = features
            features = list(dict.fromkeys([*features[-5:], f"column {rng.randrange(columns)}"]))
            history.record(update(f"set-{index:04}", version, features, before))
    return history
