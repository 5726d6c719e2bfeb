"""Seeded tables, each with its label in `y`."""

import numpy as np
import pandas as pd


def planted(rows=300):
    """The label follows from `debt` and `city`."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((rows, 4)), columns=["debt", "a", "b", "c"])
    frame["city"] = random.choice(["Oslo", "Lima"], rows)
    frame["customer"] = [f"c{row}" for row in range(rows)]
    frame["y"] = np.where((frame["debt"] > 0.4) & (frame["city"] == "Oslo"), "bad", "good")
    frame.loc[::7, "a"] = np.nan
    return frame


def noise(rows=400):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.random((rows, 3))).add_prefix("noise").assign(y=random.integers(0, 2, rows))


def walks(rows=1000):
    """A slowly changing label, and series that only tell when a row happened."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).cumsum(0)).add_prefix("walk")
    return frame.assign(y=np.convolve(random.normal(size=rows + 19), np.ones(20), "valid") > 0)


def visits(patients=100, each=10):
    """Height and age only tell who the patient is."""
    random = np.random.default_rng(0)
    who = random.permutation(np.repeat(np.arange(patients), each))
    return pd.DataFrame(
        {
            "patient": [f"p{number}" for number in who],
            "height": random.normal(170, 10, patients).round(1)[who],
            "age": random.integers(20, 80, patients)[who],
            "pulse": random.normal(size=len(who)),
            "y": random.integers(0, 2, patients)[who],
        }
    )


def with_clock(frame, rows_an_hour=1):
    return frame.assign(clock=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index // rows_an_hour, "h"))
