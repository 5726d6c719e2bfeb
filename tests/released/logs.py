"""What a release is given, so that what it stores has something of every kind."""

import random

from tests.streams import COLUMNS, random_log

METHODS = ("predictive", "granularity", "entropy", "partition-distance", "cross-similarity", "multiset")
#: Each log is stored after so many events, and then goes on.
STORED_AFTER = 700


def _measured(seed, label_of, count=1_200):
    """Numbers to rank, categories that keep appearing, columns to ignore, and labels that come late."""
    rng = random.Random(seed)
    for row in range(count):
        values = {
            "income": round(rng.lognormvariate(10, 1), 2),
            "age": rng.randrange(18, 80) if rng.random() > 0.05 else None,
            "score": rng.random() * (1 + row / 300),
            "city": f"city {rng.randrange(3 + row // 100)}",
            "zip": f"0{rng.randrange(4)}",
            "serial": f"order {row}",
            "flat": 1,
            "note": rng.choice("ab"),
        }
        label = label_of(values, row > count // 2, rng)
        yield {"op": "add", "id": f"r{row}", "values": values, "label": None if row % 7 == 0 else label}
        if row % 14 == 13:
            yield {"op": "modify", "id": f"r{row - 13}", "label": label}
        if row % 25 == 24:
            yield {"op": "delete", "id": f"r{row - 3}"}


def _classes(values, has_drifted, rng):
    sign = values["zip"] < "02" if has_drifted else values["income"] > 22_000
    return "good" if sign != (rng.random() < 0.05) else "bad"


def _amount(values, has_drifted, rng):
    return (values["age"] or 50) + 30 * values["score"] * has_drifted + rng.random()


def logs():
    """Each dataset's events, by its name."""
    declared = {"zip": {"type": "categorical"}, "note": {"type": "ignore"}, "age": {"range": [0, 100]}}
    kinds = {
        "ranked": ({"columns": declared}, lambda: _measured(1, _classes)),
        "amount": ({"window": 300, "scale": "minmax", "keep": ["city"]}, lambda: _measured(2, _amount)),
        "churn": ({"window": 30, "columns": COLUMNS}, lambda: random_log(3, 900)),
    }
    return {
        f"{method} {kind}": [
            {"op": "configure", "settings": {"method": method, **settings}},
            *events(),
            {"op": "report"},
        ]
        for method in METHODS
        for kind, (settings, events) in kinds.items()
    }


def spelled(count=600):
    """Text that a01e578 took for categories in an event, and for numbers in a file."""
    rng = random.Random(4)
    for row in range(count):
        day, rate, flag = rng.randrange(1, 29), rng.randrange(40), rng.random() < 0.5
        values = {
            "day": f"2024-02-{day:02}",
            "rate": f"{rate / 2:g}%",
            "flag": str(flag),
            "kind": rng.choice("ab"),
        }
        yield {"op": "add", "id": row, "values": values, "label": str(flag != (day > 14)).lower()}


def table(first, last):
    """As a CSV file."""
    adds = [event for event in _measured(5, _classes) if event["op"] == "add"][first:last]
    rows = [[add["id"], *add["values"].values(), add["label"]] for add in adds]
    lines = [["id", *adds[0]["values"], "outcome"], *rows]
    return "".join(",".join("" if cell is None else str(cell) for cell in line) + "\n" for line in lines)


def source_rows(first, last):
    """(key, value) messages for a bridge."""
    rng = random.Random(first)
    for row in range(first, last):
        x = rng.randrange(10)
        yield b"%d" % row, b'{"x": %d, "noise": %d, "y": %d}' % (x, rng.randrange(10), x > 4)
