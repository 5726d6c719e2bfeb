from datetime import datetime, timedelta

import numpy as np
import pytest
from river import checks, evaluate, linear_model, metrics, preprocessing

from stream_fs import SettingsError
from stream_fs.river import ReductSelector


def stream(rows, column, seed=0):
    for cells in np.random.default_rng(seed).normal(size=(rows, 6)):
        yield dict(enumerate(cells)), bool(cells[column] > 0)


@pytest.mark.parametrize(
    "check", list(checks.yield_checks(ReductSelector())), ids=lambda check: check.__name__
)
def test_river_checks(check):
    check(ReductSelector())


def test_a_pipeline_learns_from_the_reduct_and_follows_a_drift():
    selector = ReductSelector(window=300)
    model = selector | preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for column in (2, 5):
        accuracy = evaluate.progressive_val_score(stream(1500, column, column), model, metrics.Accuracy())
        assert accuracy.get() > 0.85
        assert selector.transform_one(dict.fromkeys(range(6), 1.0)) == {column: 1.0}
    assert selector.dataset.rows == 300


def test_what_passes_while_the_reduct_is_empty():
    assert ReductSelector().transform_one({"a": 1}) == {"a": 1}
    assert ReductSelector(if_empty="none").transform_one({"a": 1}) == {}


def test_text_gaps_late_keys_and_unlabelled_rows():
    selector = ReductSelector("entropy")
    selector.learn_one({"debt": None}, None)
    for city, label in [("Oslo", "good"), ("Lima", "bad")] * 5:
        selector.learn_one({"twin": city, "city": city, "debt": 1.5}, label)
    assert selector.transform_one({"twin": "Rome", "city": "Rome", "new": 1}) == {"city": "Rome"}
    assert (selector.dataset.rows, selector.dataset.labelled) == (11, 10)


def test_settings_are_checked_and_cloned():
    assert ReductSelector("entropy", radius=0.3).clone().dataset.settings.radius == 0.3
    with pytest.raises(SettingsError, match="no setting 'radios'"):
        ReductSelector(radios=0.3)
    with pytest.raises(SettingsError, match="if_empty"):
        ReductSelector(if_empty="some")


def test_a_duration_and_a_group_whose_columns_never_pass():
    selector = ReductSelector(time="at", group="who", window="5m")
    assert selector.transform_one({"at": 0, "who": "u", 2: 1.0}) == {2: 1.0}
    for second, (x, y) in enumerate(stream(600, 2)):
        x |= {"at": datetime(2024, 1, 1) + timedelta(seconds=second), "who": f"customer {second % 50}"}
        selector.learn_one(x, y)
    assert (selector.dataset.rows, list(selector.transform_one(x))) == (300, [2])
    assert selector.clone().dataset.settings == selector.dataset.settings


def test_the_weight_never_passes():
    selector = ReductSelector(weight="w", max_features=1, costs={"2": 3}).clone()
    assert selector.transform_one({2: 0.0, "w": 1.0}) == {2: 0.0}
    for x, y in stream(400, 2):
        selector.learn_one(x | {"w": 1 + y}, y)
    assert selector.dataset.reduct == ("2",)
