"""Real streams with random walks added: select on one window, and score on the next half."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.public_data import PublicSet
from benchmarks.tomorrow.boosting import Boosting
from stream_fs import Dataset, Update, select
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table

WINDOWS = {
    "electricity": 4000,
    "flights": 10_000,
    "noaa-weather": 1500,
    "bike-hourly": 2000,
    "covertype-binary": 5000,
    "insects-gradual": 2000,
    "appliances": 2000,
    "spam-katakis": 2000,
}
WALKS = [f"walk{number}" for number in range(5)]
TRIALS = 8


def with_walks(public: PublicSet, seed: int) -> PublicSet:
    steps = np.random.default_rng(seed).normal(size=(len(WALKS), len(public.frame)))
    frame = public.frame.assign(**dict(zip(WALKS, steps.cumsum(axis=1), strict=True)))
    return replace(public, frame=frame, numeric=[*public.numeric, *WALKS])


def trials(public: PublicSet, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A window and the half that follows it, from a random start in each eighth of the stream."""
    window = WINDOWS[public.name]
    shares = (np.arange(TRIALS) + np.random.default_rng(seed).random(TRIALS)) / TRIALS
    for start in (shares * (len(public.frame) - 1.5 * window)).astype(int):
        yield np.arange(start, start + window), np.arange(start + window, start + window * 3 // 2)


def settings_of(public: PublicSet) -> dict:
    return {"columns": public.columns, "label_type": "numeric" if public.is_regression else "classes"}


def reduct(public: PublicSet, rows: np.ndarray) -> list[str]:
    """With neither `time` nor `group`: the method has only the order of the rows."""
    frame = public.frame.iloc[rows][[*public.features, public.label]]
    return list(select(frame, public.label, **settings_of(public)).features)


def selections(public: PublicSet, seed: int) -> Iterator[dict]:
    """For each trial and selector, its features and their points against the real columns."""
    walked = with_walks(public, seed)
    boosting, updates = Boosting(walked), followed(walked)
    for train, test in trials(public, seed):
        real = boosting.score(public.features, train, test)
        held = [update.features for update in updates if update.sequence <= train[-1] + 1]
        for selector, features in (
            ("select", reduct(walked, train)),
            ("stream", held[-1] if held else ()),
            ("careful boosting", boosting.careful(walked.features, train)),
        ):
            yield {
                "set": public.name,
                "selector": selector,
                "points": boosting.score(features, train, test) - real,
                "features": len(features),
                "walks": len(set(features) & set(WALKS)),
                "changes": changes(walked, updates) if selector == "stream" else None,
            }


def followed(public: PublicSet) -> list[Update]:
    """The updates of the whole stream."""
    frame = public.frame[[*public.features, public.label]]
    whole = read_table(frame, TableOptions(label=public.label), settings_of(public))
    return Dataset(window=WINDOWS[public.name], **whole.settings).add_block(whole.block)


def changes(public: PublicSet, updates: list[Update]) -> float:
    """For each window, once the first is full."""
    window = WINDOWS[public.name]
    return sum(update.sequence > window for update in updates) / (len(public.frame) / window - 1)
