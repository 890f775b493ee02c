"""The linear estimators against scikit-learn and against SciPy's own minimiser."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from tests.common import blobs
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.losses._names import LOSSES
from weaksk.mixing import Independent

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("n_classes", [2, 4])
TIGHT = {"tol": 1e-9, "max_iter": 10_000}


@both
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "model",
    [WeakLogisticRegression(), WeakLinearClassifier("log"), WeakLinearClassifier()],
    ids=repr,
)
def test_clean_labels_give_logistic_regression(
    model, fit_intercept, container, n_classes
):
    X, _, y = blobs(200, n_classes, spread=2)
    X, weight = container(X + 1), np.linspace(0, 2, len(y))
    settings = {"fit_intercept": fit_intercept, **TIGHT}
    # Half the weight is half the C, a parameter that scikit-learn 1.10 deprecates.
    peer = LogisticRegression(**settings).fit(X, y, weight / 2)
    model.set_params(C=0.5, **settings).fit(X, y, weight)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-5)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "container"),
    [
        ((6000, 40), np.asarray),
        ((300, 900), np.asarray),
        ((800, 900), sparse.csr_array),
    ],
    ids=["float32 passes", "wide", "sparse"],
)
def test_large_problems_reach_the_same_optimum(shape, container):
    X, _, y = blobs(shape[0], 5, shape[1])
    X = container(X * (np.random.default_rng(0).random(shape) < 0.3))
    peer = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y).predict_proba(X)
    exact = WeakLogisticRegression(**TIGHT).fit(X, y)
    assert_allclose(exact.predict_proba(X), peer, atol=1e-6)
    assert_allclose(
        WeakLogisticRegression().fit(X, y).predict_proba(X), peer, atol=0.01
    )


@both
@pytest.mark.parametrize("loss", ["ova_squared_hinge", "mean_candidate_hinge"])
def test_squared_hinge_gives_linear_svc(loss, n_classes):
    X, _, y = blobs(200, n_classes, spread=2)
    peer = LinearSVC(fit_intercept=False, **TIGHT).fit(X, y)
    model = WeakLinearClassifier(loss, fit_intercept=False, **TIGHT).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)


def test_square_loss_gives_ridge():
    X, _, y = blobs(200, 4)
    peer = Ridge(alpha=0.5 / 0.1).fit(X, np.eye(4)[y])
    model = WeakLinearClassifier("square", C=0.1, **TIGHT).fit(X, y)
    assert_allclose(model.decision_function(X), peer.predict(X), atol=1e-7)


@both
@pytest.mark.parametrize("C", [0.01, 1, 30])
@pytest.mark.parametrize("spread", [1.5, 6], ids=["overlapping", "separable"])
def test_hinge_ends_within_a_percent_of_linear_svc(n_classes, C, spread):
    X, _, y = blobs(300, n_classes, 8, spread=spread)
    signs = (2 * np.eye(n_classes)[y] - 1)[:, n_classes == 2 :]

    def objective(model):
        margins = signs * (X @ model.coef_.T)
        return C * np.maximum(1 - margins, 0).sum() + (model.coef_**2).sum() / 2

    with warnings.catch_warnings(action="ignore"):
        peer = LinearSVC(loss="hinge", C=C, fit_intercept=False, max_iter=50_000)
        peer.fit(X, y)
    model = WeakLinearClassifier("ova_hinge", C=C, fit_intercept=False).fit(X, y)
    assert objective(model) <= 1.01 * objective(peer)


def test_weak_likelihood_matches_a_general_minimiser():
    X, Z, _ = blobs(100)

    def objective(theta):
        scores = X @ theta[:12].reshape(4, 3) + theta[12:]
        loss = logsumexp(scores, axis=1) - logsumexp(scores, b=Z, axis=1)
        return loss.sum() + theta[:12] @ theta[:12] / 2

    best = minimize(objective, np.zeros(15), tol=1e-9).x
    model = WeakLogisticRegression(**TIGHT).fit(X, Z)
    assert_allclose(model.coef_.T.ravel(), best[:12], atol=1e-4)


@pytest.mark.parametrize("mixing", [None, Independent()], ids=repr)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_from_weak_labels(loss, mixing):
    X, Z, y = blobs(600, 4, false=0.2, spread=4)
    model = WeakLinearClassifier(loss, mixing=mixing).fit(X, Z)
    assert model.score(X, y) > 0.93
    assert hasattr(model, "predict_proba") == (
        loss not in ("ova_hinge", "pairwise_hinge")
    )
    assert (model.disambiguate(X, Z).argmax(axis=1) == y).mean() > 0.96


def test_collapsed_hinge_warns_and_names_the_squared_hinge():
    X, y = load_digits(return_X_y=True)
    Z = Independent(beta=0.3).sample(y, 10, random_state=0)
    with pytest.warns(UserWarning, match="squared hinge"):
        WeakLinearClassifier("ova_hinge", virtual_labels="candidates").fit(X / 16, Z)
    assert (
        WeakLinearClassifier("ova_squared_hinge").fit(X / 16, Z).score(X / 16, y) > 0.8
    )


@pytest.mark.parametrize("loss", ["log", "ova_hinge"])
def test_unconverged_fit_warns_with_advice(loss):
    X, _, y = blobs()
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = WeakLinearClassifier(loss, max_iter=2).fit(X, y)
    assert model.n_iter_ == 2
    assert model.score(X, y) > 0.9
