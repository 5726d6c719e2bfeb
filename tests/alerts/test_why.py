"""An update says in one sentence what changed, why, and by how much."""

import re

import numpy as np
import pytest

from benchmarks.alerts.planted import stream
from stream_fs import Dataset
from stream_fs.messages.settings import METHODS
from tests.alerts.streams import WINDOW, faulty, sound


def test_a_switch_names_the_features_and_their_skill():
    updates = Dataset(window=WINDOW).add_block(faulty("other features", lasts=WINDOW).block())
    switch = next(update for update in updates if "x9" in update.added)
    assert switch.why == (
        "newer rows follow another pattern than older ones, so 'x8' and 'x9' join the reduct; the "
        f"features now explain {switch.skill.features:.0%} of the label on held-out rows, against "
        f"{max(switch.skill.previous, 0):.0%} for the previous ones"
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_change_names_its_features_and_gives_a_figure(method):
    cells, labels = sound(600, noise=0)
    updates = Dataset(method=method, window=300).add_block(stream(cells, labels).block())
    assert updates
    for update in updates:
        assert all(repr(name) in update.why for name in update.added + update.removed)
        assert re.search(r"\d% of the|\d labelled rows now take \d", update.why)


@pytest.mark.parametrize("method", METHODS)
def test_an_outage_is_named_as_the_cause(method):
    cells, labels = sound(2_200, noise=0)
    cells[0, 1_000:] = np.nan
    updates = Dataset(method=method, window=400).add_block(stream(cells, labels).block())
    leaving = [update for update in updates if "x0" in update.removed][-1]
    assert leaving.why.startswith("'x0' is missing in 100% of the newest")
