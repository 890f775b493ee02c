"""Checks with weak labels, which every exported estimator joins by itself."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import (
    INEXACT_WEIGHTS,
    all_estimators,
    blobs,
    exact_estimators,
    name_of,
)
from weaksk.mixing import Bags, Independent, SoftLabels

X, Z, Y = blobs(120)
NAMES = np.array(["ash", "elm", "oak"])


@pytest.fixture(params=all_estimators(), ids=name_of, scope="module")
def fitted(request):
    return clone(request.param).fit(X, Z)


@pytest.fixture
def estimator(fitted):
    return clone(fitted)


def assert_valid(p):
    assert (p > 0).all()
    assert_allclose(p.sum(axis=1), 1, atol=1e-6)


def test_learns_from_candidates(fitted):
    p = fitted.predict_proba(X)
    assert_valid(p)
    assert_array_equal(fitted.predict(X), p.argmax(axis=1))
    assert (fitted.predict(X) == Y).mean() > 0.88
    if hasattr(fitted, "decision_function"):
        assert_array_equal(fitted.decision_function(X).argsort(), p.argsort())


def test_disambiguate_is_bayes_rule(fitted):
    joint = fitted.predict_proba(X) * Z
    assert_allclose(fitted.disambiguate(X, Z), joint / joint.sum(axis=1, keepdims=True))


def test_score_is_the_covering_rate(fitted):
    labels = np.roll(Z, 1, axis=0)
    labels[:5] = 0
    scored = np.isin(labels.sum(axis=1), [1, 2])
    hits = labels[np.arange(len(X)), fitted.predict(X)]
    weight = np.arange(len(X))
    assert fitted.score(X, labels) == pytest.approx(hits[scored].mean())
    assert fitted.score(X, labels, weight) == pytest.approx(
        np.average(hits[scored], weights=weight[scored])
    )


def test_one_hot_equals_ordinary_labels(estimator):
    expected = clone(estimator).fit(X, Y).predict_proba(X)
    assert_allclose(estimator.fit(X, np.eye(3)[Y]).predict_proba(X), expected)


@pytest.mark.parametrize(
    "y",
    [
        sparse.csr_matrix(Z),
        pd.DataFrame(Z == 1, columns=NAMES)[["oak", "ash", "elm"]],
        pl.DataFrame(Z, schema=NAMES.tolist()).select("elm", "oak", "ash"),
        pd.Series([set(NAMES[row == 1].tolist()) for row in Z]),
    ],
    ids=["sparse", "pandas", "polars", "sets"],
)
def test_container_and_column_order_change_nothing(fitted, y):
    model = clone(fitted).fit(X, y)
    assert model.classes_.tolist() == sorted(model.classes_)
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X))
    assert model.score(X, y) == fitted.score(X, Z)


def test_classes_name_columns_and_order_the_rates(estimator):
    beta, order = np.array([0.2, 0.3, 0.4]), [2, 0, 1]
    plain = clone(estimator).set_params(mixing=Independent(beta=beta)).fit(X, Z)
    estimator.set_params(classes=NAMES[order], mixing=Independent(beta=beta[order]))
    estimator.fit(X, Z[:, order])
    assert_array_equal(estimator.mixing_.beta_, beta)
    assert_allclose(estimator.predict_proba(X), plain.predict_proba(X), atol=1e-9)
    assert estimator.score(X, Z[:, order]) == plain.score(X, Z)


@pytest.mark.parametrize("estimator", exact_estimators(), ids=name_of)
def test_weights_equal_repeats(estimator):
    weight = np.random.default_rng(0).integers(4, size=len(X))
    repeated = clone(estimator).fit(X.repeat(weight, axis=0), Z.repeat(weight, axis=0))
    estimator.fit(X, Z, sample_weight=weight)
    assert_allclose(estimator.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


def test_weights_decide_between_labels_that_disagree(estimator):
    both = np.tile(X, (2, 1)), np.r_[Y, (Y + 1) % 3]
    for weights, heard in ([9, 1], Y), ([1, 9], (Y + 1) % 3):
        estimator.fit(*both, sample_weight=np.repeat(weights, len(X)))
        assert (estimator.predict(X) == heard).mean() > 0.85


def test_soft_labels_are_fitted_as_they_are(estimator):
    X = np.repeat([[0.0], [1.0]], 60, axis=0)
    y = np.repeat([[0.2, 0.8], [0.4, 0.6], [0.9, 0.1], [0.7, 0.3]], 30, axis=0)
    p = estimator.set_params(mixing=SoftLabels()).fit(X, y).predict_proba([[0], [1]])
    assert_allclose(p[:, 0], [0.3, 0.8], atol=0.07)


@pytest.mark.filterwarnings("ignore:Most of these rows")
def test_bags_rescue_a_class_that_never_comes_alone(estimator):
    X, _, y = blobs(450, n_classes=4, spread=4)
    Z = np.eye(4)[y]
    Z[:, 0] += (y == 1) | ((y > 1) & (X[:, 0] > 0))
    kept = (y != 1) | (np.arange(450) % 3 == 0)
    recalls = [
        estimator.set_params(mixing=mixing)
        .fit(X[kept], Z[kept])
        .score(X[y == 1], y[y == 1])
        for mixing in (Independent(), Bags())
    ]
    assert recalls[1] > min(recalls[0] + 0.3, 0.95)  # A graph needs no rescue here.
    assert estimator.mixing_.frequency_.argmin() == 1


def test_two_classes(estimator):
    X, Z, y = blobs(120, n_classes=2)
    estimator.fit(X, Z)
    assert estimator.predict_proba(X).shape == (120, 2)
    assert (estimator.predict(X) == y).mean() > 0.9
    if hasattr(estimator, "decision_function"):
        assert_array_equal(estimator.decision_function(X) > 0, estimator.predict(X))


@pytest.mark.parametrize("fill", [0, 1], ids=["empty", "all ones"])
def test_constant_column_keeps_its_class(estimator, fill):
    estimator.fit(X, np.column_stack([Z, np.full(len(X), fill)]))
    p = estimator.predict_proba(X)
    assert p.shape == (len(X), 4)
    assert_valid(p)
    if not fill:
        assert 3 not in estimator.predict(X)


def test_unlabelled_rows_have_no_weight(fitted):
    blank = np.repeat([[0, 0, 0], [1, 1, 1]], 10, axis=0)
    model = clone(fitted).fit(np.vstack([X, X[:20] + 1]), np.vstack([Z, blank]))
    if name_of(model) in (*INEXACT_WEIGHTS, "WeakLabelSpreading"):
        assert (model.predict(X) == fitted.predict(X)).mean() > 0.9
    else:
        assert_allclose(model.predict_proba(X), fitted.predict_proba(X), atol=1e-7)
    assert_allclose(model.disambiguate(X[:20], blank), model.predict_proba(X[:20]))


def test_a_pickle_names_public_paths_and_its_format(fitted):
    saved = pickle.dumps(clone(fitted).set_params(mixing=Independent()).fit(X, Z))
    assert not re.search(rb"weaksk[.\w]*\._|lightgbm\.|pandas\.", saved)
    with pytest.raises(ValueError, match="format 99 by a newer weaksk"):
        clone(fitted).__setstate__(fitted.__getstate__() | {"_weaksk_format": 99})


def test_pickles(fitted):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    assert_array_equal(loaded.disambiguate(X, Z), fitted.disambiguate(X, Z))


def test_inputs_are_left_unchanged(estimator):
    arrays = X.copy(), Z.astype(bool, order="F"), np.ones(len(X))
    for array in arrays:
        array.flags.writeable = False
    mixing = Independent()
    estimator.set_params(mixing=mixing).fit(*arrays).score(*arrays)
    assert vars(mixing) == vars(Independent())
    assert_array_equal(arrays[0], X)


def test_grid_search_over_a_pipeline(estimator):
    grid = {f"{name_of(estimator).lower()}__mixing": [None, Independent()]}
    pipeline = make_pipeline(StandardScaler(), estimator)
    search = GridSearchCV(pipeline, grid, cv=KFold(2), error_score="raise")
    search.fit(X, pd.DataFrame(Z, columns=NAMES).iloc[:, ::-1])
    assert search.cv_results_["mean_test_score"].min() > 0.75
    assert (search.predict(X) == NAMES[Y]).mean() > 0.85


def test_failed_fit_leaves_the_estimator_as_it_was(fitted, monkeypatch):
    def interrupt(self, *arguments):
        raise KeyboardInterrupt

    fresh, used = clone(fitted), pickle.loads(pickle.dumps(fitted))
    monkeypatch.setattr(type(fitted), "_steps", interrupt)
    for model in fresh, used:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:, :2], NAMES[Y])
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    assert_array_equal(used.predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, np.where(Z, 1, np.nan)), "NaN in row"),
        ((X, 2 * Z), "values other than 0 and 1"),
        ((X, Z.T), r"y\.T"),
        ((X, Z[1:]), "120 and 119 rows"),
        ((pd.DataFrame(X), pd.DataFrame(Z)[::-1]), "different orders"),
        ((X, pd.DataFrame(Z, columns=["a", "b", "a"])), "Duplicate class names: 'a'"),
        ((X, np.ones_like(Z)), "no informative row"),
        ((X, Z, -np.ones(len(X))), "Negative values in sample_weight"),
        ((X, Z, np.zeros(len(X))), "zero for every row"),
    ],
)
def test_bad_input_names_its_cause(estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*arguments)


def test_verbose_shows_a_progress_bar(estimator, capsys):
    estimator.set_params(verbose=1).fit(X, Z)
    assert "%|" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_unscaled_column_is_harmless_or_named(estimator):
    X, _, y = blobs(400, 2)
    X = np.c_[X, np.random.default_rng(0).uniform(1.7e9, 1.73e9, len(y))]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        is_right = estimator.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.8
    assert is_right != any("column 4 of X" in str(each.message) for each in caught)
