"""The solvers, against scikit-learn's optima and against their own claims."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigvalsh
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tests.common import blobs
from weaksk import WeakKernelSVC, WeakLinearClassifier, WeakLogisticRegression
from weaksk._solvers import _lbfgs
from weaksk._solvers._hessian import Diagonals
from weaksk._solvers._moments import curved_grams
from weaksk._solvers._objective import Objective
from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import Block, LocalRows, add_up
from weaksk._solvers._solve import solve
from weaksk.losses import Loss
from weaksk.losses._softmax import Log

X, Z, Y = blobs(400, 5, 8, spread=2)
ONE_HOT = np.eye(5)[Y]


class WorstRival(Loss):
    """Crammer and Singer's hinge: a value and a subgradient, and nothing more."""

    traits = replace(Loss.traits, smooth=False)

    def value_and_gradient(self, scores, targets):
        margins = scores + 1 - targets
        rival = np.eye(scores.shape[1])[margins.argmax(axis=1)]
        return margins.max(axis=1) - (scores * targets).sum(axis=1), rival - targets


class WrongSlope(Loss):
    def value_and_gradient(self, scores, targets):
        value, gradient = Log().value_and_gradient(scores, targets)
        return value, -gradient


def objective(loss, C, model):
    scores = X @ model.coef_.T + model.intercept_
    total = loss.value_and_gradient(scores, ONE_HOT)[0].sum()
    return C * total + (model.coef_**2).sum() / 2


def test_smooth_fits_run_on_scipy(monkeypatch):
    methods, minimize = [], _lbfgs.minimize

    def spy(*arguments, **options):
        methods.append(options["method"])
        return minimize(*arguments, **options)

    monkeypatch.setattr(_lbfgs, "minimize", spy)
    model = WeakLinearClassifier("log", C=3).fit(X, Y)
    assert set(methods) == {"L-BFGS-B"}
    peer = LogisticRegression(C=3, tol=1e-10, max_iter=1000).fit(X, Y)
    assert model.status_ == "converged"
    assert model.objective_ == pytest.approx(objective(Log(), 3, peer), 1e-5)
    assert model.n_iter_ < model.n_passes_ < 3 * model.n_iter_ + 10


@pytest.mark.parametrize("C", [0.01, 1, 30])
def test_subgradient_minimises_a_users_loss_with_kinks(C):
    model = WeakLinearClassifier(WorstRival(), C=C, fit_intercept=False).fit(X, Y)
    peer = LinearSVC(C=C, multi_class="crammer_singer", fit_intercept=False, tol=1e-6)
    least = objective(WorstRival(), C, peer.fit(X, Y))
    assert model.status_ == "converged"
    assert model.objective_ == pytest.approx(objective(WorstRival(), C, model))
    assert model.objective_ == pytest.approx(least, rel=0.005)


@pytest.mark.parametrize("loss", ["ova_hinge", "pairwise_hinge", "log"])
def test_subgradient_agrees_with_the_other_solvers(loss):
    least = WeakLinearClassifier(loss, tol=1e-7, max_iter=5000).fit(X, Y).objective_
    reached = WeakLinearClassifier(loss, solver="subgradient").fit(X, Y).objective_
    assert least * (1 - 1e-4) < reached < least * 1.006


@pytest.mark.parametrize("solver", ["lbfgs", "subgradient"])
@pytest.mark.parametrize(
    ("settings", "ends"),
    [
        ({"loss": WrongSlope(), "max_iter": 30}, {"stalled", "max_iter"}),
        ({"loss": "log", "max_iter": 2}, {"max_iter"}),
    ],
)
def test_a_solve_that_falls_short_says_so(solver, settings, ends):
    with pytest.warns(ConvergenceWarning):
        model = WeakLinearClassifier(solver=solver, **settings).fit(X, Z)
    assert model.status_ in ends


def test_max_iter_holds_where_float32_has_used_it_up():
    X, _, y = blobs(5000, 5, 8)
    with pytest.warns(ConvergenceWarning):
        assert WeakLogisticRegression(max_iter=2).fit(X, y).n_iter_ == 2


def test_a_warm_start_may_have_a_shift_that_all_classes_share():
    problem = Problem(LocalRows(X, ONE_HOT.__getitem__, None, 5), Log(), 5, len(X), 1)
    cold = solve(problem)
    warm = solve(problem, start=cold.parameters + 1)
    assert warm.value == pytest.approx(cold.value, abs=1e-6)


def test_badly_scaled_features_cost_few_iterations():
    skewed = X @ np.random.default_rng(0).normal(size=(8, 8)) * np.logspace(0, 5, 8)
    assert WeakLogisticRegression(C=1e4).fit(skewed + 1e3, Y).n_iter_ < 40


@pytest.mark.parametrize("estimator", [WeakLinearClassifier, WeakKernelSVC])
def test_posterior_labels_resolve_sets_that_mislead_the_mean(estimator):
    X, Z, y = blobs(3000, 6, 6, false=0.1, spread=3)
    Z[np.arange(3000), (y + 1) % 6] |= np.arange(3000) % 10 < 8
    plain, posterior = (
        estimator(virtual_labels=labels).fit(X[:600], Z[:600]).score(X[600:], y[600:])
        for labels in ("auto", "posterior")
    )
    likelihood = WeakLogisticRegression().fit(X[:600], Z[:600]).score(X[600:], y[600:])
    assert min(plain, posterior) > likelihood - 0.03


def test_posterior_labels_are_ordinary_ones_where_those_are_sure():
    ours = WeakLinearClassifier(virtual_labels="posterior", tol=1e-8).fit(X, Y)
    assert_allclose(
        ours.coef_, LogisticRegression(tol=1e-10).fit(X, Y).coef_, atol=1e-4
    )


@pytest.mark.parametrize("n_rows", [3000, 30_000])
@pytest.mark.parametrize("pooled", [False, True])
def test_picked_rows_estimate_the_hessian_however_they_are_cut(n_rows, pooled):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 4  # A period that evenly spaced picks could match.
    X = rng.normal(size=(n_rows, 30)) + np.eye(4, 30)[y]
    weight, parameters = rng.random(n_rows), np.eye(31, 4)
    p, rows = softmax(X[:, :4], axis=1), np.c_[X, np.ones(n_rows)]
    h = p * (1 - p) * weight[:, None] / weight.sum()
    exact = np.stack([(column * rows.T) @ rows for column in h.T])

    def measure(*cuts):
        def add(function, combine=add_up):
            pieces = zip((0, *cuts), (*cuts, n_rows), strict=True)
            blocks = (
                Block(X[a:b], np.eye(4)[y[a:b]], weight[a:b], a) for a, b in pieces
            )
            return combine(map(function, blocks))

        problem = Problem(LocalRows(X, None, weight, 4), Log(), 4, weight.sum(), 1)
        return curved_grams(Objective(problem, Log(), add, float), parameters, pooled)

    found = measure().array
    assert_allclose(measure(1, 700).array, found, atol=1e-12)
    ratios = eigvalsh(found[0], exact.mean(axis=0) if pooled else exact[0])
    assert 0.3 < ratios.min() < ratios.max() < 2.2


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_many_classes_that_share_a_hessian_reach_the_optimum(fit_intercept):
    X, _, y = blobs(1000, 30, 120, spread=0.4)
    X[:, 0], settings = 1, {"C": 0.1, "fit_intercept": fit_intercept}
    peer = LogisticRegression(tol=1e-8, max_iter=1000, **settings).fit(X, y)
    model = WeakLogisticRegression(**settings).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=0.01)
    assert model.n_iter_ < 30


def test_a_warm_start_recovers_a_class_that_it_had_ruled_out():
    problem = Problem(LocalRows(X, ONE_HOT.__getitem__, None, 5), Log(), 5, len(X), 1)
    cold = solve(problem)
    start = cold.parameters.copy()
    start[-1] -= 15 * (np.eye(5)[0] - 0.2)
    warm = solve(problem, start=start)
    assert warm.value == pytest.approx(cold.value, abs=1e-5)
    assert warm.n_passes < 3 * cold.n_passes


def test_the_diagonal_hessian_is_exact_for_one_feature():
    x, h = np.random.default_rng(0).random((2, 50))
    sums = Diagonals(np.array([[h @ x], [h @ x**2], [h.sum()]]))
    rows, step = np.c_[x, np.ones(50)], np.array([[2.0], [-1.0]])
    assert_allclose(sums.times(step), (h * rows.T) @ rows @ step)
