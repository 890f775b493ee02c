import copy
import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shap
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from tests.common import blobs
from weaksk import WeakBoostingClassifier
from weaksk.mixing import NoisyLabels

X, Z, Y = blobs(200)
KINDS = np.array(["b{", 'c"', "猫"])[Y]


def booster(**parameters):
    return WeakBoostingClassifier(**{"max_iter": 15, "random_state": 0, **parameters})


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_solve_the_mixing(n_classes):
    """Labels in exactly the proportions M @ eta must give eta back."""
    eta = np.array([[0.7, 0.3], [0.2, 0.8]])
    eta = eta if n_classes == 2 else np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])
    M = 0.7 * np.eye(n_classes) + 0.3 * np.roll(np.eye(n_classes), 1, axis=0)
    x, label = (grid.ravel() for grid in np.indices(eta.shape))
    model = booster(
        mixing=NoisyLabels(transition=M),
        min_samples_leaf=1,
        learning_rate=0.5,
        max_iter=150,
    ).fit(x[:, None], label, sample_weight=1000 * (eta @ M.T).ravel())
    assert_allclose(model.predict_proba([[0], [1]]), eta, atol=2e-3)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"[a]": pd.Categorical(KINDS)}),
        pd.DataFrame({"ключ": KINDS}, dtype=object),
        pd.DataFrame({"a": KINDS}, dtype="string[pyarrow]"),
        pd.DataFrame({"a": KINDS}, dtype=pd.ArrowDtype(pa.string())),
        pd.DataFrame({"a": pd.array(np.where(Y == 1, None, Y), dtype="Int64")}),
        pd.DataFrame({"a": pd.array([[True, None, False][k] for k in Y])}),
        pl.DataFrame({"a": KINDS}, schema={"a": pl.Categorical}),
        pl.DataFrame({"a": [[0, None, 2][k] for k in Y]}),
    ],
    ids=range(8),
)
def test_categories_and_gaps_carry_information(frame):
    assert_array_equal(booster().fit(frame, Z).predict(frame), Y)


def test_categories_are_matched_by_name_and_new_ones_are_gaps():
    model = booster().fit(pd.DataFrame({"a": pd.Categorical(KINDS)}), Z)
    later = pd.Categorical(["猫", "b{", "new", None], categories=["猫", "new", "b{"])
    p = model.predict_proba(pd.DataFrame({"a": later}))
    assert_array_equal(p[:2].argmax(axis=1), [2, 0])
    assert_array_equal(p[2], p[3])


@pytest.mark.parametrize("chosen", [[1], ["b"], [False, True]])
def test_categorical_features_can_be_named(chosen):
    frame = pd.DataFrame({"a": X[:, 3], "b": 1.5 * Y - 1})
    model = booster(categorical_features=chosen).fit(frame, Z)
    assert {j: sorted(c) for j, c in model.categories_.items()} == {1: [-1, 0.5, 2]}
    assert_array_equal(model.predict(frame), Y)


def test_sparse_equals_dense():
    features = np.where(X > 1, X, 0)
    p = booster().fit(features, Z).predict_proba(features)
    model = booster().fit(sparse.csc_array(features), Z)
    assert_allclose(model.predict_proba(sparse.coo_array(features)), p)


def test_early_stopping_keeps_the_best_round():
    noisy = NoisyLabels(rate=0.3).sample(Y, 3, random_state=0)
    settings = {"early_stopping": True, "validation_fraction": 0.3}
    model = booster(max_iter=200, **settings).fit(X, noisy)
    assert model.validation_score_.argmax() == model.n_iter_
    assert len(model.validation_score_) == model.n_iter_ + 11
    stopped = booster(max_iter=model.n_iter_, **settings).fit(X, noisy)
    assert_array_equal(stopped.predict_proba(X), model.predict_proba(X))


def test_importances_find_the_useless_feature():
    importances = booster(max_features=1.0).fit(X, Z).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[3] < importances[:3].min() / 3


def test_constant_features_give_the_class_frequencies():
    model = booster(early_stopping=True, validation_fraction=0.2)
    model.fit(np.ones((20, 2)), [0] * 15 + [1] * 5)
    assert_allclose(model.predict_proba([[1, 2]]), [[0.75, 0.25]], atol=1e-6)


def test_without_lightgbm_a_model_loads_and_a_fit_names_the_extra(monkeypatch):
    saved = pickle.dumps(booster().fit(X, Z))
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert pickle.loads(saved).model_.startswith("tree")
    with pytest.raises(ImportError, match=r"\[boost\]"):
        booster().fit(X, Z)


@pytest.mark.parametrize(
    ("parameters", "features", "message"),
    [
        ({"max_features": 2}, X, "max_features"),
        ({"learning_rate": 0}, X, "learning_rate"),
        ({"early_stopping": "yes"}, X, "early_stopping"),
        ({"categorical_features": [9]}, X, "holds 9"),
        ({"categorical_features": "all"}, X, "must be"),
        ({}, pd.DataFrame({"t": Y * 1j}), "'t' of X must hold real"),
        ({}, pd.DataFrame({"t": X.tolist()}), "holds lists"),
        ({}, pd.DataFrame({"t": np.where(Y, 1, np.inf)}), "infinity"),
    ],
)
def test_bad_input_names_its_cause(parameters, features, message):
    with pytest.raises(ValueError, match=message):
        booster(**parameters).fit(features, Z)


def test_a_gap_that_training_never_saw_is_a_usual_value():
    x = np.c_[np.r_[np.linspace(0, 1, 10), np.linspace(5, 10, 190)]]
    model = booster().fit(x, x[:, 0] < 2)
    for container in np.array, sparse.csr_array:
        found = model.predict_proba(container([[np.nan]]))
        assert_array_equal(found, model.predict_proba([[np.median(x)]]))


def test_tiny_weights_grow_the_same_trees():
    tiny = booster().fit(X, Z, np.full(len(X), 2.0**-20))
    assert_allclose(tiny.predict_proba(X), booster().fit(X, Z).predict_proba(X))


@pytest.mark.parametrize("y", [Z, Y > 0], ids=["three classes", "two"])
def test_shap_values_add_up_to_the_scores(y):
    table = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(KINDS)})[::-1]
    model = booster().fit(table, y[::-1])
    explained = shap.TreeExplainer(model.booster_)(table)
    raw = explained.values.sum(axis=1) + explained.base_values
    scores = model.baseline_ + (raw if raw.ndim == 2 else np.outer(raw, [0, 1]))
    assert_allclose(softmax(scores, axis=1), model.predict_proba(table))


def as_the_user_has_it():
    table = pd.DataFrame({"size": X[:, 0] + 5, "code": 100 - 7.5 * Y})
    dates = np.datetime_as_string(np.datetime64("2024-01-01") + 9 * Y)
    mixed = table.assign(kind=KINDS, day=dates)
    yield table.to_numpy(), [1]
    yield table, ["code"]
    yield mixed, "from_dtype"
    yield pl.from_pandas(mixed), "from_dtype"


@pytest.mark.parametrize(("table", "categorical"), list(as_the_user_has_it()))
def test_the_booster_reads_what_the_estimator_reads(table, categorical):
    model = booster(categorical_features=categorical).fit(table, Z)
    expected, trees = model.predict_proba(table), model.booster_
    model.fit(table[::-1], Z)  # A booster that was handed out stays as it is.
    for each in trees, copy.deepcopy(trees), pickle.loads(pickle.dumps(trees)):
        assert_allclose(softmax(each.predict(table) + model.baseline_, 1), expected)
    explainer = shap.TreeExplainer(trees)
    raw = explainer.shap_values(table).sum(axis=1) + explainer.expected_value
    assert_allclose(softmax(raw + model.baseline_, axis=1), expected)


def test_the_trees_themselves_take_a_new_gap_for_the_median():
    rows = X + 5
    model = booster().fit(rows, Z)
    is_gap = np.random.default_rng(0).random(X.shape) < 0.3
    expected = model.predict_proba(np.where(is_gap, np.median(rows, axis=0), rows))
    plain = lightgbm.Booster(model_str=model.booster_.model_to_string())
    raw = plain.predict(np.where(is_gap, np.nan, rows))
    assert_allclose(softmax(raw + model.baseline_, axis=1), expected)


def test_more_leaves_than_lightgbm_takes_set_no_limit():
    X = np.linspace(-1, 1, 2**17 + 2)[:, None]
    model = WeakBoostingClassifier(
        max_leaf_nodes=10**6, max_iter=1, extra_trees=False, early_stopping=False
    )
    assert model.fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.99
