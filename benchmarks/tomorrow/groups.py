"""Sets with repeated entities: select on some groups, and score on the others."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.public_data import PublicSet
from benchmarks.tomorrow.boosting import Boosting
from benchmarks.tomorrow.streams import reduct, settings_of
from stream_fs import select

GROUPED = ("musk2", "parkinsons-tele")
SPLITS = 20


def selections(public: PublicSet, seed: int) -> Iterator[dict]:
    """For each split and way to select, the features and their points against all features."""
    boosting, frame = Boosting(public), public.frame
    splits = GroupShuffleSplit(SPLITS, test_size=0.3, random_state=seed)
    for train, test in splits.split(frame, groups=frame[public.group]):
        everything = boosting.score(public.features, train, test)
        declared = select(frame.iloc[train], public.label, group=public.group, **settings_of(public))
        for selector, features in (
            ("with group", declared.features),
            ("without", reduct(public, train)),
            ("without, shuffled", reduct(public, np.random.default_rng(seed).permutation(train))),
        ):
            yield {
                "set": public.name,
                "selector": selector,
                "all features": everything,
                "points": boosting.score(features, train, test) - everything,
                "features": len(features),
            }
