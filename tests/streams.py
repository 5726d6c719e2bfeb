"""Seeded random event logs, and the obvious way to apply them."""

import random
from copy import copy

NUMERIC = ("n0", "n1", "n2", "late")
CATEGORICAL = ("c0", "c1", "c2")
#: With declared ranges, a cell's scaled value does not depend on the calibration.
COLUMNS = {name: {"range": [0, 1]} for name in NUMERIC} | {
    name: {"type": "categorical"} for name in CATEGORICAL
}


def random_values(rng, names, steps=10):
    def cell(name):
        if rng.random() < 0.1:
            return None
        return rng.randint(0, steps) / steps if name in NUMERIC else rng.choice("aabc")

    return {name: cell(name) for name in names if rng.random() > 0.03}


def random_log(seed, length, ids=40, steps=10, labels=("x", "y", "z", None)):
    """Events of every kind that changes rows. The column `late` appears a third of the way in."""
    rng = random.Random(seed)

    def row_event(names):
        op = rng.choices(["add", "modify", "upsert", "delete"], [6, 2, 1, 2])[0]
        row_id = rng.choice([int, str])(rng.randrange(ids))
        event = {"op": op, "id": row_id}
        if op == "add":
            return event | {"values": random_values(rng, names, steps), "label": rng.choice(labels)}
        if op != "delete" and rng.random() < 0.7:
            event["values"] = random_values(rng, rng.sample(names, 2), steps)
        if op != "delete" and rng.random() < 0.5:
            event["label"] = rng.choice(labels)
        return event

    log = []
    for position in range(length):
        names = [name for name in COLUMNS if name != "late" or position > length // 3]
        kind = rng.choices(["row", "batch", "report", "clear"], [90, 7, 2, 200 / length])[0]
        if kind == "batch":
            log.append({"op": "batch", "events": [row_event(names) for _ in range(rng.randrange(6))]})
        else:
            log.append(row_event(names) if kind == "row" else {"op": kind})
    return log


def with_times(log, seed, window, wild=False):
    """Gives rows a time `at`, in seconds: most are recent, some are late, and some have none.

    Unless the times are `wild`, the clock has no cause to doubt one. Wild ones have gaps, and absurd values.
    """
    rng, now, told = random.Random(seed), 10**9, 0
    for event in log:
        told *= event["op"] != "clear"
        for row in event.get("events", [event]):
            if row["op"] not in ("add", "upsert", "modify") or rng.random() < (row["op"] != "add") * 0.6:
                continue
            # Early rows may outvote the clock. A `modify` may find no row, and so tell it nothing.
            is_settled = told >= 10
            time = now - rng.choice([0, 0, 0, 1, 3, window - 1, window, 2 * window, 11 * window]) * is_settled
            if rng.random() < 0.05:
                time = None
            elif row["op"] == "add" and rng.random() < 0.4:
                time = now = now + rng.choice([1, 1, 1, 2, window // 2]) * bool(told)
            if wild and rng.random() < 0.1:
                now += 5 * window * (rng.random() < 0.1)
                time = rng.choice([0, now + window, now + 3 * window, 4 * 10**9, 10**30, now * 1000])
            told += row["op"] == "add" and time is not None
            row["values"] = row.get("values", {}) | {"at": time}
    return log


class NaiveTable:
    """Rows in dicts, oldest first. `window` and `wait` are in rows, or with `time` in seconds."""

    def __init__(self, window=None, wait=None, time=None):
        self.window, self.wait, self.time = window, wait or (window and 10 * window), time
        #: Those in the window, and those that have left it and wait for a label.
        self.rows, self.waiting = {}, {}
        self.skipped = self.late = 0
        #: The newest time, and when each row's stay began.
        self.now, self.since = None, {}

    def apply(self, event):
        """Returns whether the event was accepted."""
        before = {name: copy(value) for name, value in vars(self).items()}
        try:
            for inner in event.get("events", [event]):
                self._apply(inner)
        except KeyError:
            vars(self).update(before)
            return False
        return True

    def _apply(self, event):
        op, key = event["op"], str(event.get("id"))
        is_held = key in self.rows or key in self.waiting
        if op == "clear":
            self.rows, self.waiting, self.now = {}, {}, None
        elif op in ("add", "upsert") or (op == "modify" and is_held):
            self._write(op, key, event)
        elif op == "delete" and is_held:
            self._forget(key)
        elif op == "modify" and not self.window:
            raise KeyError(key)
        elif op != "report":
            self.skipped += 1
        if self.window:
            self._expire_by_time() if self.time else self._expire_by_count()

    def _forget(self, key):
        self.rows.pop(key, None)
        self.waiting.pop(key, None)

    def _write(self, op, key, event):
        old, was_waiting = self.rows.get(key) or self.waiting.get(key), key in self.waiting
        values, label = ({}, None) if op == "add" or not old else old
        row = values, label = values | event.get("values", {}), event.get("label", label)
        is_relabelled = old and (old[1] is None) != (label is None)
        if not self.time:
            is_new = op == "add" or is_relabelled or (was_waiting and op == "upsert")
        else:
            time, names_time = values.get(self.time), op == "add" or self.time in event.get("values", {})
            is_retimed = not old or (names_time and (time is None or time != old[0].get(self.time)))
            if is_retimed and time is not None:
                self.now = time if self.now is None else max(self.now, time)
            if is_new := is_retimed or is_relabelled:
                self.since[key] = self.now if is_relabelled or time is None else time
                self.late += not was_waiting and self._has_stayed(key, self._stay(label))
        if is_new:
            self._forget(key)
        (self.waiting if key in self.waiting else self.rows)[key] = row

    def _stay(self, label):
        return min(self.window, self.wait) if label is None else self.window

    def _has_stayed(self, key, seconds):
        if self.since[key] is None:  # It came before any time was known.
            self.since[key] = self.now
        return self.now is not None and self.now - self.since[key] >= seconds

    def _leave(self, key):
        if (row := self.rows.pop(key))[1] is None:
            self.waiting[key] = row

    def _expire_by_time(self):
        for key, (_, label) in list(self.rows.items()):
            if self._has_stayed(key, self._stay(label)):
                self._leave(key)
        self.waiting = {key: row for key, row in self.waiting.items() if not self._has_stayed(key, self.wait)}

    def _expire_by_count(self):
        labelled = [key for key, (_, label) in self.rows.items() if label is not None]
        unlabelled = [key for key, (_, label) in self.rows.items() if label is None]
        for key in labelled[: -self.window] + unlabelled[: -self._stay(None)]:
            self._leave(key)
        while len(self.waiting) + sum(label is None for _, label in self.rows.values()) > self.wait:
            del self.waiting[next(iter(self.waiting))]
