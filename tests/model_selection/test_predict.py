import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import blobs
from weaksk import WeakKernelLogisticRegression, WeakLogisticRegression
from weaksk.inspection import review_labels
from weaksk.model_selection import cross_val_predict

X, Z, y = blobs(60)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_equals_a_loop_even_with_a_column_of_ones(method):
    frame = pd.DataFrame(Z, columns=["c", "a", "b"]).assign(d=1)
    cv, weight = KFold(3, shuffle=True, random_state=0), np.linspace(1, 2, 60)
    model = WeakLogisticRegression()
    result = cross_val_predict(
        model, X, frame, cv=cv, method=method, params={"sample_weight": weight}
    )
    assert model.classes is None
    for train, test in cv.split(X):
        model.fit(X[train], frame.iloc[train], weight[train])
        check = assert_array_equal if method == "predict" else assert_allclose
        check(result[test], getattr(model, method)(X[test]))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (
            make_pipeline(StandardScaler(), WeakLogisticRegression()),
            "decision_function",
        ),
        (GridSearchCV(WeakLogisticRegression(), {}, cv=KFold(2)), "decision_function"),
        (LogisticRegression(), "predict_proba"),
    ],
)
def test_a_class_with_one_row_keeps_its_column(model, method):
    result = cross_val_predict(model, X, np.r_[0, y[1:] + 1], cv=3, method=method)
    assert result.shape == (60, 4)
    assert np.isfinite(result).all()
    assert np.mean(result.argmax(axis=1) == y + 1) > 0.85


def test_precomputed_kernel_and_groups():
    options = {
        "cv": GroupKFold(3),
        "groups": np.arange(60) % 7,
        "method": "predict_proba",
    }
    given, named = (
        cross_val_predict(
            WeakKernelLogisticRegression(kernel=kernel), data, Z, **options
        )
        for kernel, data in (("precomputed", X @ X.T), ("linear", X))
    )
    assert_allclose(given, named, atol=0.01)


def test_metadata_routing_changes_nothing():
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_val_predict(WeakLogisticRegression(), X, Z)
    assert_array_equal(routed, cross_val_predict(WeakLogisticRegression(), X, Z))


def test_bad_arguments():
    with pytest.raises(ValueError, match="at most one test fold"):
        cross_val_predict(
            WeakLogisticRegression(), X, Z, cv=ShuffleSplit(random_state=0)
        )
    with pytest.raises(ValueError, match="method must be"):
        cross_val_predict(WeakLogisticRegression(), X, Z, method="fit")


@pytest.mark.parametrize("layout", ["alone", "around a pipeline", "in a pipeline"])
def test_a_frozen_model_predicts_as_fitted_and_is_left_alone(layout):
    model = WeakLogisticRegression().fit(X, y)
    frozen = {
        "alone": FrozenEstimator(model),
        "around a pipeline": FrozenEstimator(make_pipeline(model)),
        "in a pipeline": make_pipeline(FrozenEstimator(model)),
    }[layout]
    rows = y > 0
    found = cross_val_predict(frozen, X[rows], y[rows], method="predict_proba")
    assert_allclose(found, model.predict_proba(X[rows]))
    assert model.classes is None


def test_bagging_renumbers_named_classes():
    names, cv = np.array(["ash", "elm", "oak"])[y], KFold(2)
    model = BaggingClassifier(WeakLogisticRegression(), 2, random_state=0)
    expected = sklearn.model_selection.cross_val_predict(model, X, names, cv=cv)
    assert_array_equal(cross_val_predict(model, X, names, cv=cv), expected)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", ["none", "pipeline", "search"])
def test_each_fold_gets_the_answers_of_its_training_rows(wrapper, routing):
    index, cv, model = np.arange(60)[::-1], KFold(2), WeakLogisticRegression()
    checked = pd.Series(np.where(np.arange(60) % 3, np.nan, y), index)
    outer = model if wrapper == "none" else make_pipeline(model)
    if wrapper == "search":
        outer = GridSearchCV(outer, {}, cv=cv)
    options = {"checked": checked, "cv": cv}
    with sklearn.config_context(enable_metadata_routing=routing):
        frame = pd.DataFrame(Z, index)
        found = cross_val_predict(outer, X, frame, method="predict_proba", **options)
        review = review_labels(outer, X, frame, **options)
    for train, test in cv.split(X):
        model.fit(X[train], Z[train], checked=checked.to_numpy()[train])
        assert_allclose(found[test], model.predict_proba(X[test]))
    assert_array_equal(review["predicted"][index], found.argmax(axis=1))


def test_answers_that_cannot_be_used_are_refused():
    with pytest.raises(ValueError, match="known to take checked"):
        cross_val_predict(LogisticRegression(), X, y, checked=y)
    with pytest.raises(ValueError, match="each of the 60 rows"):
        cross_val_predict(WeakLogisticRegression(), X, Z, checked=y[:5])


@pytest.mark.parametrize("labels", [y, y == 0, np.array(["ash", "elm", "oak"])[y]])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_rows_that_are_never_tested_get_nan(labels, method):
    model, cv = WeakLogisticRegression(), TimeSeriesSplit(2)
    found = cross_val_predict(model, X, labels, cv=cv, method=method)
    assert pd.isna(found[:20]).all()
    for train, test in cv.split(X):
        expected = getattr(model.fit(X[train], labels[train]), method)(X[test])
        assert_array_equal(found[test], expected)


def test_arrow_tables():
    X, Z, _ = blobs()
    features, labels = (pd.DataFrame(each).add_prefix("c") for each in (X, Z))
    expected = cross_val_predict(WeakLogisticRegression(), features, labels)
    for kind in pa.Table, pa.RecordBatch:
        tables = kind.from_pandas(features), kind.from_pandas(labels)
        assert (cross_val_predict(WeakLogisticRegression(), *tables) == expected).all()
