"""The L1 penalty, against scikit-learn, a linear programme and its own conditions."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression

from tests.common import blobs, name_of
from weaksk import WeakLinearClassifier, WeakLogisticRegression

SIGNAL, Z, Y = blobs(300, 3, 4, spread=2)
X = np.column_stack([SIGNAL, np.random.default_rng(0).normal(size=(300, 20))])


@pytest.fixture(params=[WeakLinearClassifier(), WeakLogisticRegression()], ids=name_of)
def model(request):
    return clone(request.param).set_params(l1_ratio=1, C=0.1)


@pytest.mark.filterwarnings("ignore:.*penalty:FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("y", [Y, Y == 0], ids=["three", "two"])
@pytest.mark.parametrize(("l1_ratio", "fit_intercept"), [(1, True), (0.5, False)])
def test_true_labels_give_logistic_regression(model, form, y, l1_ratio, fit_intercept):
    settings = {"l1_ratio": l1_ratio, "fit_intercept": fit_intercept, "C": 0.3}
    peer = LogisticRegression(solver="saga", tol=1e-8, max_iter=10_000, **settings)
    if peer.get_params().get("penalty") == "l2":  # Before scikit-learn 1.8.
        peer.set_params(penalty="elasticnet")
    peer.set_params(random_state=0).fit(X, y)
    model.set_params(tol=1e-6, **settings).fit(form(X), y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    loss = -np.log(model.predict_proba(X)[np.arange(300), y.astype(int)]).sum()
    penalty = l1_ratio * np.abs(model.coef_) + (1 - l1_ratio) * model.coef_**2 / 2
    assert model.objective_ == pytest.approx(0.3 * loss + penalty.sum())


def test_select_from_model_drops_the_noise(model):
    chosen = SelectFromModel(model, threshold=1e-9).fit(X, Z).get_support()
    assert chosen[:4].sum() >= 2
    assert chosen[4:].sum() <= 4


@pytest.mark.parametrize("solver", ["rounded_hinge", "subgradient"])
def test_the_plain_hinge_reaches_the_linear_programmes_optimum(solver):
    signs, (n_rows, n_features) = np.where(Y == 0, 1, -1)[:, None], X.shape
    margins = np.hstack([signs * X, -signs * X, signs, -signs, np.eye(n_rows)])
    cost = np.r_[np.ones(2 * n_features), 0, 0, np.full(n_rows, 0.1)]
    least = linprog(cost, -margins, -np.ones(n_rows)).fun
    model = WeakLinearClassifier("ova_hinge", solver=solver, l1_ratio=1, C=0.1)
    assert model.fit(X, Y == 0).objective_ == pytest.approx(least, rel=0.01)
    assert model.status_ == "converged"
    assert (model.coef_ == 0).mean() > 0.4


def test_the_subgradient_method_agrees_on_a_smooth_loss():
    model = WeakLinearClassifier(l1_ratio=0.5, C=0.1)
    least = model.fit(X + 5, Y).objective_
    assert (
        model.set_params(solver="subgradient").fit(X + 5, Y).objective_ < 1.006 * least
    )
    assert (model.coef_ == 0).mean() > 0.4


def test_batches_come_near_the_fit(model):
    signal, Z, _ = blobs(2000, 3, 4, spread=1)
    X = np.column_stack([signal, np.random.default_rng(0).normal(size=(2000, 20))])
    whole = clone(model.set_params(C=0.02)).fit(X, Z)
    for rows in np.split(np.arange(2000), 8):
        model.partial_fit(X[rows], Z[rows])
    assert (model.coef_[:, 4:] == 0).mean() > 0.9
    assert np.abs(model.predict_proba(X) - whole.predict_proba(X)).mean() < 0.03


def test_paths_and_dask_give_the_fit(model):
    expected = model.set_params(tol=1e-6).fit(X, Z).coef_
    assert_allclose(
        model.fit_path(X, Z, [1e-3, 0.1, 1, 3])[1].coef_, expected, atol=1e-3
    )
    assert_allclose(
        model.fit(da.from_array(X, (150, -1)), Z).coef_, expected, atol=1e-3
    )


def test_a_strong_penalty_leaves_the_class_shares(model):
    model.set_params(C=1e-4).fit(X[:200], Y[:200])
    assert not model.coef_.any()
    assert_allclose(
        model.predict_proba(X[:1])[0], np.bincount(Y[:200]) / 200, atol=1e-3
    )


@pytest.mark.parametrize("l1_ratio", [-0.1, 2, None, "l1"])
def test_bad_ratio(model, l1_ratio):
    with pytest.raises(ValueError, match="l1_ratio must be a number from 0 to 1"):
        model.set_params(l1_ratio=l1_ratio).fit(X, Z)
