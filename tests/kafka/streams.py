"""Seeded logs of every kind of event, and the updates that an uninterrupted run makes of them."""

import random
from collections import defaultdict

from stream_fs.engine.processor import Processor
from stream_fs.messages.codec import encode


def drifting_events(count, seed, settings, features=8, period=400):
    """The label follows two features, which change every `period` events."""
    rng = random.Random(seed)
    if settings:
        yield {"op": "configure", "settings": settings}
    for number in range(count - 1 - bool(settings)):
        cells = [rng.randrange(3) for _ in range(features)]
        first = number // period
        label = (cells[first % features] + cells[(first + 3) % features]) % 3
        row = {"values": {f"f{column}": cell for column, cell in enumerate(cells)}, "label": label}
        recent, dice = max(0, number - rng.randrange(1, 30)), rng.random()
        if dice < 0.05:
            yield {"op": "delete", "id": recent}
        elif dice < 0.10:
            yield {"op": "upsert", "id": recent, **row}
        elif dice < 0.11:
            yield {
                "op": "batch",
                "events": [{"op": "delete", "id": recent}, {"op": "add", "id": number, **row}],
            }
        elif dice < 0.115:
            yield {"op": "report"}
        else:
            yield {"op": "add", "id": number, **row}
    yield {"op": "report"}


def drifting_log(count, datasets=4, methods=("granularity", "predictive")):
    """(key, value) messages of several datasets, interleaved, in both encodings."""
    streams = [
        drifting_events(count // datasets, number, {"method": methods[number % len(methods)], "window": 200})
        for number in range(datasets)
    ]
    return [
        (f"set-{number}".encode(), encode(event, "json" if number % 3 == 0 else "msgpack"))
        for events in zip(*streams, strict=True)
        for number, event in enumerate(events)
    ]


def outage_events(count=3_000, missing=range(1_200, 1_900)):
    """The label follows `income`, which is null for a while."""
    rng = random.Random(0)
    yield {"op": "configure", "settings": {"window": 1_000}}
    for number in range(count):
        income, age = rng.random(), rng.random()
        values = {"income": None if number in missing else income, "age": age}
        yield {"op": "add", "id": number, "values": values, "label": income + rng.gauss(0, 0.1) > 0.5}


def log_of(name, events):
    return [(name.encode(), encode(event, "msgpack")) for event in events]


def by_dataset(updates):
    """Kafka keeps the order within each dataset, and none between them."""
    grouped = defaultdict(list)
    for update in updates:
        grouped[update.dataset].append(update)
    return dict(grouped)


def assert_unbroken(updates):
    """Versions rise by one, and each update's changes lead on from the one before."""
    for history in by_dataset(updates).values():
        assert [update.version for update in history] == list(range(1, len(history) + 1))
        features = set()
        for update in history:
            features = features - set(update.removed) | set(update.added)
            assert features == set(update.features)


def uninterrupted(log, processor=None):
    processor = processor or Processor()
    outcomes = (processor.process(log[start : start + 5000]) for start in range(0, len(log), 5000))
    return [update for outcome in outcomes for _, update in outcome.updates]
