import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

import stream_fs.sklearn
from stream_fs import InputError, SettingsError, select
from stream_fs.sklearn import ReductSelector

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


def planted(rows=400, seed=0, columns=(1, 4)):
    X = np.random.default_rng(seed).random((rows, 6))
    return X, (X[:, columns].sum(axis=1) > 1).astype(int)


def chosen(selector):
    return selector.get_support(indices=True).tolist()


@pytest.fixture
def loans():
    X, _ = planted()
    frame = pd.DataFrame({"noise": X[:, 0], "debt": X[:, 1], "city": np.where(X[:, 2] > 0.5, "Oslo", "Lima")})
    frame["opened"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((X[:, 3] * 99).round(), "D")
    frame.loc[::5, "noise"] = np.nan
    return frame, pd.Series(np.where((frame["debt"] > 0.4) & (frame["city"] == "Oslo"), "bad", "good"))


@estimator_checks.parametrize_with_checks([ReductSelector(), ReductSelector("entropy")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_checks_of_column_names(check):
    check("ReductSelector", ReductSelector("entropy"))


def test_a_frame_with_text_dates_and_gaps_keeps_its_names_and_types(loans):
    frame, y = loans
    selector = ReductSelector().fit(frame, y)
    assert (
        tuple(selector.get_feature_names_out()) == select(frame.assign(y=y), "y").features == ("debt", "city")
    )
    assert (selector.feature_importances_ > 0).tolist() == [False, True, True, False]
    assert selector.transform(frame).shape == (400, 2)
    pd.testing.assert_frame_equal(
        selector.set_output(transform="pandas").transform(frame), frame[["debt", "city"]]
    )
    polars = pl.from_pandas(frame)
    selector = ReductSelector().set_output(transform="polars")
    kept = selector.fit_transform(polars, pl.Series(y))
    assert kept.rows() == polars["debt", "city"].rows()
    # Before 1.9, scikit-learn does not see the names in a Polars frame.
    assert kept.columns == (["debt", "city"] if hasattr(selector, "feature_names_in_") else ["x1", "x2"])


def test_arrays_of_objects_and_of_text(loans):
    frame, y = loans
    cells = frame.drop(columns="opened").to_numpy()
    assert (
        chosen(ReductSelector().fit(cells, y)) == chosen(ReductSelector().fit(cells.astype(str), y)) == [1, 2]
    )


def test_a_sparse_zero_is_a_number(monkeypatch):
    monkeypatch.setattr(stream_fs.sklearn, "_DENSE_CELLS", 500)
    X, _ = planted()
    X[X < 0.6] = 0
    y = np.where(X[:, 3] > 0, "some", "none")
    selector = ReductSelector().fit(sparse.coo_array(X), y)
    assert selector.update_ == ReductSelector().fit(X, y).update_
    assert (selector.transform(sparse.csr_array(X)).toarray() == X[:, [3]]).all()


def test_too_wide_a_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(InputError, match="X has 1,000,000 columns"):
        ReductSelector().fit(sparse.csr_array((4, 10**6)), [0, 1, 0, 1])


def test_a_missing_target_is_an_unlabelled_row():
    X, y = planted()
    selector = ReductSelector().fit(X, np.where(np.arange(400) % 4, y, np.nan))
    assert (selector.update_.labelled, chosen(selector)) == (300, [1, 4])


def test_a_target_may_be_a_quantity_in_fractions_or_in_whole_numbers():
    X, _ = planted()
    for y in (X[:, 2] ** 2, (X[:, 2] * 300).round()):
        selector = ReductSelector().fit(X, y)
        assert (selector.update_.label_type, chosen(selector)) == ("numeric", [2])


def test_an_empty_reduct_says_why_or_passes_everything():
    X, _ = planted()
    with pytest.warns(UserWarning, match="every labelled row has the same label"):
        assert ReductSelector().fit_transform(pd.DataFrame(X), np.ones(400)).shape == (400, 0)
    assert (ReductSelector(if_empty="all").fit_transform(X, np.ones(400)) == X).all()


def test_partial_fit_follows_a_drift_and_survives_pickling():
    selector = ReductSelector(window=400).partial_fit(*planted())
    assert chosen(selector) == [1, 4]
    selector = pickle.loads(pickle.dumps(selector))
    for seed in range(1, 4):
        selector.partial_fit(*planted(200, seed, columns=(0, 5)))
    assert (chosen(selector), selector.update_.rows) == ([0, 5], 400)


def test_partial_fit_adds_rows_under_the_present_parameters_and_fit_forgets_them():
    selector = ReductSelector().fit(*planted()).set_params(keep=["x0"]).partial_fit(*planted(seed=1))
    assert (selector.update_.rows, chosen(selector)) == (800, [0, 1, 4])
    assert selector.fit(*planted()).update_.rows == 400


def test_transform_needs_no_training_rows():
    X, y = planted()
    selector = ReductSelector().fit(X, y)
    del selector.dataset_
    assert (pickle.loads(pickle.dumps(selector)).transform(X) == X[:, [1, 4]]).all()


def test_a_pipeline_under_grid_search():
    pipeline = make_pipeline(ReductSelector(), DecisionTreeClassifier(random_state=0))
    grid = {"reductselector__method": ["predictive", "entropy"], "reductselector__radius": np.r_[0.1, 0.2]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*planted())
    assert search.best_score_ > 0.9
    assert chosen(search.best_estimator_[0]) == [1, 4]


@pytest.mark.parametrize("bad", [{"method": "best"}, {"radius": 2}, {"if_empty": "some"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(SettingsError, match=next(iter(bad))):
        ReductSelector(**bad).fit(*planted())


def test_a_duration_slides_over_partial_fits():
    X, y = planted(600)
    frame = pd.DataFrame(X).add_prefix("f").assign(at=pd.date_range("2024-01-01", periods=600, freq="h"))
    selector = ReductSelector(time="at", window="15d", wait="30d")
    for start in range(0, 600, 200):
        selector.partial_fit(frame[start : start + 200], y[start : start + 200])
    assert (chosen(selector), selector.update_.rows) == ([1, 4], 360)
    assert selector.update_.time == "2024-01-25T23:00:00Z"
    assert chosen(ReductSelector(time="at", if_empty="all").fit(frame, 0 * y)) == list(range(6))


@pytest.mark.parametrize(
    "spelled",
    [
        lambda who: who + 2**60,
        lambda who: who.astype(str).tolist(),
        lambda who: pd.Series(who.astype(str), dtype="category"),
        lambda who: pl.Series(who.astype(str)),
        lambda who: who.astype("datetime64[D]"),
    ],
)
def test_groups_reach_the_table_and_are_no_feature(spelled):
    X, y = planted()
    selector = ReductSelector(method="entropy").fit(X, y, groups=spelled(np.arange(400) % 20 * 2 + y))
    table = selector.dataset_._table
    assert len(set(table.groups(table.slots()))) == 40
    assert selector.transform(X).shape[1] == len(selector.update_.features)
    assert selector.partial_fit(X, y).update_.ignored == {"$groups": "group"}
    assert selector.set_params(group="x0").partial_fit(X, y).update_.ignored.keys() == {"x0", "$groups"}


def test_groups_that_cannot_be_meant_are_refused():
    X, y = planted()
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        ReductSelector().fit(X, y, groups=y[1:])
    with pytest.raises(SettingsError, match="not both"):
        ReductSelector(group="x0").fit(X, y, groups=y)


def test_weights_reach_the_table_and_are_no_feature():
    X, y = planted()
    weights = np.arange(400) % 4
    selector = ReductSelector(max_features=2, costs={"x0": 3}).fit(X, y, sample_weight=weights)
    table = selector.partial_fit(X, y).dataset_._table
    assert table.weights(table.slots()).tolist() == [*weights, *[1] * 400]
    assert (chosen(selector), selector.update_.ignored) == ([1, 4], {"$sample_weight": "weight"})
    assert chosen(ReductSelector(weight="x0", if_empty="all").fit(X, 0 * y)) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("settings", "weights", "cause"),
    [
        ({}, -1, "finite number of 0 or more"),
        ({}, 0, "not zero"),
        ({"weight": "x0"}, 1, "not both"),
        ({"method": "entropy"}, 1, "needs the default method"),
        ({"costs": {"age": 2}}, None, "no column 'age' for a cost"),
    ],
)
def test_weights_and_costs_that_cannot_be_meant_are_refused(settings, weights, cause):
    with pytest.raises(ValueError, match=cause):
        ReductSelector(**settings).fit(*planted(), sample_weight=weights)
