"""Sets of unknown origin: the fit stays as unsure as the labels leave it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tests.common import all_estimators, blobs, name_of
from weaksk import (
    WeakAutoClassifier,
    WeakKernelRidgeClassifier,
    WeakKernelSVC,
    WeakLinearClassifier,
    WeakLogisticRegression,
)
from weaksk.mixing import Hedged, NoisyLabels, QuasiIndependent
from weaksk.mixing._base import likelihood_rows


def baseline(X, Z, **options):
    rows, classes = np.nonzero(Z)
    return LogisticRegression(**options).fit(X[rows], classes, 1 / Z.sum(axis=1)[rows])


def dictionary(n_rows, seed):
    """The features give the word, and nothing tells which of its two tags is meant."""
    rng = np.random.default_rng(seed)
    word, tags = (
        rng.integers(4, size=n_rows),
        np.array([[0, 1], [1, 2], [3, 4], [4, 5]]),
    )
    X = 3 * np.eye(4)[word] + rng.normal(size=(n_rows, 4)) / 2
    y = tags[word, rng.integers(2, size=n_rows)]
    return X, np.eye(6, dtype=int)[tags].sum(axis=1)[word], y


def coarse(n_rows, seed, hidden=0.9):
    """A class of 4% shares a label with one of 46% on most of their rows."""
    rng = np.random.default_rng(seed)
    y = rng.choice(4, n_rows, p=[0.46, 0.04, 0.25, 0.25])
    X, Z = rng.normal(size=(n_rows, 4)) + 2.5 * np.eye(4)[y], np.eye(4, dtype=int)[y]
    Z[(y < 2) & (rng.random(n_rows) < hidden), :2] = 1
    return X, Z, y


def bags(n_rows=300, n_classes=6):
    X, _, y = blobs(n_rows, n_classes, n_classes)
    Z = np.eye(n_classes, dtype=int)[y]
    Z[::2] |= Z[1::2] | Z[::2, ::-1]
    return X, Z


def test_the_objective_is_the_docstrings():
    (X, Z), weight = bags(), 1 + np.arange(300) % 3
    model = WeakLogisticRegression(C=0.5, tol=1e-8).fit(X, Z, weight)
    hedge, several = model.hedge_, np.average(Z.sum(axis=1) > 1, weights=weight)
    factors = Z * (weight @ Z) ** (-hedge * (1 - hedge) * several**2)
    factors /= factors.sum(axis=1, keepdims=True)

    def objective(flat):
        f, b = X @ flat[6:].reshape(6, 6).T + flat[:6], 1 - hedge
        loss = logsumexp(f, axis=1) - logsumexp(b * f, axis=1, b=factors) / b
        return 0.5 * weight @ loss + flat[6:] @ flat[6:] / 2

    found = np.r_[model.intercept_, model.coef_.ravel()]
    assert hedge > 0.1
    assert model.objective_ == pytest.approx(objective(found))
    assert_allclose(approx_fprime(found, objective), 0, atol=1e-3)


@pytest.mark.parametrize("loss", ["log", "ova_squared_hinge"])
def test_the_convex_objective_is_the_docstrings(loss):
    X, Z = bags()
    first = WeakLogisticRegression(tol=1e-8).fit(X, Z)
    model = WeakLinearClassifier(loss, tol=1e-8).fit(X, Z)
    q = Z * model.mixing_.class_factors_ * first.predict_proba(X) ** (1 - model.hedge_)
    q, f = q / q.sum(axis=1, keepdims=True), model.decision_function(X)
    values = q * np.maximum(1 - f, 0) ** 2 + (1 - q) * np.maximum(1 + f, 0) ** 2
    if loss == "log":
        values = -q * log_softmax(f, axis=1)
        assert_allclose(model.coef_, first.coef_, atol=1e-5)
    assert model.objective_ == pytest.approx(values.sum() + (model.coef_**2).sum() / 2)
    assert model.n_iter_ >= first.n_iter_


@pytest.mark.parametrize("family", [WeakLinearClassifier, WeakKernelSVC])
def test_naming_the_default_loss_changes_nothing(family):
    X, Z = bags()
    default = family().fit(X, Z)
    named = family(default.loss_).fit(X, Z)
    assert_allclose(named.predict_proba(X), default.predict_proba(X))


@pytest.mark.parametrize("family", [WeakLinearClassifier, WeakKernelSVC])
@pytest.mark.parametrize("solver", ["lbfgs", "subgradient"])
def test_the_settings_govern_both_solves(family, solver):
    with pytest.warns(ConvergenceWarning, match="in 2 iterations"):
        model = family(solver=solver, max_iter=2, tol=1e-9).fit(*bags())
    assert (model.n_iter_, model.status_) == (4, "max_iter")


def test_the_hedge_is_its_definition():
    Z = bags(120)[1]
    sizes, apart = Z.sum(axis=1), ~np.eye(6, dtype=bool)
    sets, k = Z[sizes > 1], sizes[sizes > 1][:, None, None]
    pairs, alone = sets.T @ (sets / k[:, 0]), Z[sizes == 1].sum(axis=0)[:, None]
    false, also = (k - 1) / 5, (k - 2) / 4
    shares = (pairs.diagonal() - (false / k).sum()).clip(0)
    chance = false * (also + (1 - also) * np.add.outer(shares, shares) / shares.sum())
    noise = (chance * (1 - chance) / k**2).sum(axis=0)
    squares = ((pairs - (chance / k).sum(axis=0)) ** 2 - noise)[apart].sum()
    clear = alone / (alone + pairs.diagonal()[:, None] - pairs + 1)
    doubt = 1 - np.average(np.minimum(clear, clear.T)[apart], weights=pairs[apart])
    expected = 3 * squares / (pairs[apart] ** 2).sum() * doubt**2
    assert 0.05 < expected < 0.29
    model = WeakLogisticRegression().fit(np.zeros((120, 1)), Z)
    assert model.hedge_ == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_neither_C_nor_the_scale_of_the_weights_moves_the_hedge(scale):
    (X, Z), weight = bags(120), 1 + np.arange(120) % 3
    repeated = WeakLogisticRegression(tol=1e-8)
    repeated.fit(X.repeat(weight, axis=0), Z.repeat(weight, axis=0))
    scaled = WeakLogisticRegression(C=1 / scale, tol=1e-8).fit(X, Z, scale * weight)
    assert scaled.hedge_ == repeated.hedge_
    assert_allclose(scaled.coef_, repeated.coef_, atol=1e-4)


def test_a_vanishing_weight_is_as_good_as_a_small_one():
    X, Z = bags(120)
    X, Z = X.astype(np.float32), np.c_[Z, np.zeros(120, dtype=int)]
    small, tiny = (
        WeakLogisticRegression().fit(X, Z, np.r_[first, np.ones(119)])
        for first in (1e-9, 1e-300)
    )
    assert tiny.hedge_ == small.hedge_ < 0.3
    assert_allclose(tiny.predict_proba(X), small.predict_proba(X), atol=0.01)


def test_the_chosen_hedge_can_be_stated():
    X, Z = bags()
    model = WeakLogisticRegression().fit(X, Z)
    stated = WeakLogisticRegression(mixing=Hedged(model.mixing_.hedge_)).fit(X, Z)
    assert_allclose(stated.coef_, model.coef_)


@pytest.mark.parametrize("shares", [np.ones(10), np.geomspace(1, 0.05, 10)])
def test_exclusions_are_not_hedged(shares):
    rng = np.random.default_rng(0)
    y = rng.choice(10, 2000, p=shares / shares.sum())
    Z = 1 - np.eye(10, dtype=int)[(y + rng.integers(1, 10, 2000)) % 10]
    assert WeakLogisticRegression().fit(np.zeros((2000, 1)), Z).hedge_ == 0


@pytest.mark.parametrize("model", all_estimators(), ids=name_of)
def test_a_rare_class_in_a_coarse_label_stays_rare(model):
    X, Z, _ = coarse(2000, 0)
    assert clone(model).fit(X, Z).predict_proba(X)[:, 1].mean() < 0.1


def test_its_two_ends_are_the_baseline_and_the_plain_likelihood():
    X, Z, _ = blobs()
    even, plain, uniform = (
        WeakLogisticRegression(mixing=mixing, tol=1e-8).fit(X, Z).coef_
        for mixing in (Hedged(1), Hedged(0), QuasiIndependent())
    )
    is_labelled = ~Z.all(axis=1)
    peer = baseline(X[is_labelled], Z[is_labelled], tol=1e-10)
    assert_allclose(even, peer.coef_, atol=1e-4)
    assert_allclose(plain, uniform, atol=1e-4)


@pytest.mark.parametrize("model", all_estimators(), ids=name_of)
def test_a_class_that_is_never_alone_keeps_its_rows(model):
    (X, Z, _), (X_test, _, y_test) = dictionary(400, 0), dictionary(1000, 1)
    even, ours = (
        log_loss(
            y_test, clone(model).set_params(mixing=each).fit(X, Z).predict_proba(X_test)
        )
        for each in (Hedged(1), None)
    )
    plain = WeakLogisticRegression(mixing=Hedged(0)).fit(X, Z).predict_proba(X_test)
    assert log_loss(y_test, plain) > 2 * even
    # A softmax of scores that are no logarithms overstates small differences.
    is_sharpened = isinstance(model, WeakKernelSVC | WeakKernelRidgeClassifier)
    assert ours < (1.55 if is_sharpened else 1.3) * even


@pytest.mark.parametrize("family", [WeakLogisticRegression, WeakLinearClassifier])
def test_uniform_sets_are_not_hedged(family):
    X, Z, _ = blobs(1000, 5, 5, false=0.5)
    model, plain = (
        family().fit(X, Z),
        WeakLogisticRegression(mixing=Hedged(0)).fit(X, Z),
    )
    assert model.hedge_ < 0.01
    assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=0.05)


@pytest.mark.parametrize("loss", ["log", "ova_logistic"])
def test_a_stream_fits_the_same_objective(loss):
    (X, Z, _), model = dictionary(2000, 0), WeakLinearClassifier(loss)
    for rows in np.split(np.arange(2000), 10):
        model.partial_fit(X[rows], Z[rows])
    whole = WeakLinearClassifier(loss).fit(X, Z)
    assert model.hedge_ == whole.hedge_ == 0.3
    assert_allclose(model.mixing_.class_factors_, whole.mixing_.class_factors_)
    gap = softmax(model.decision_function(X), 1) - softmax(
        whole.decision_function(X), 1
    )
    assert np.abs(gap).mean() < 0.03


def test_a_stream_chooses_its_hedge_after_a_stated_one():
    X, Z, _ = dictionary(200, 0)
    model = WeakLogisticRegression(mixing=Hedged(0.1)).fit(X, Z)
    assert model.set_params(mixing=None).partial_fit(X, Z).hedge_ == 0.3


def test_the_table_follows_the_order_of_the_columns():
    X, Z, _ = blobs()
    stated = {"patterns": [[1, 1, 0]], "likelihoods": [[0.9, 0.1, 0]]}
    model = WeakLogisticRegression(mixing=Hedged(**stated))
    expected = clone(model).fit(X, Z).predict_proba(X)
    named = model.fit(X, pd.DataFrame(Z, columns=list("cab")))
    assert_allclose(named.predict_proba(X), expected[:, [1, 2, 0]], atol=1e-3)
    assert_allclose(
        likelihood_rows(named.mixing_, np.array([[True, False, True]])), [[1 / 9, 0, 1]]
    )


def test_the_baseline_is_on_the_leaderboard():
    X, Z, _ = dictionary(200, 0)
    board = WeakAutoClassifier(random_state=0).fit(X, Z).leaderboard_
    pipeline = board.query("family == 'baseline'")["estimator"].item().fit(X, Z)
    scaled = pipeline[0].transform(X)
    assert_allclose(
        pipeline.predict_proba(X), baseline(scaled, Z).predict_proba(scaled), atol=0.02
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hedge": 1.5}, "hedge must be a number from 0 to 1"),
        ({"patterns": [[1, 1, 0]]}, "likelihoods must"),
        (
            {"patterns": [[1, 1, 0]], "likelihoods": [[1, 0, 1]]},
            "above 0 for the classes",
        ),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        WeakLogisticRegression(mixing=Hedged(**options)).fit(*blobs()[:2])


def test_chance_in_a_few_features_does_not_inflate_a_rare_class():
    shares = []
    for seed in range(20):
        rng = np.random.RandomState(seed)
        y = rng.choice(3, 3000, p=[0.6, 0.05, 0.35])
        X, Z = 2 * np.eye(3, 4)[y] + rng.randn(3000, 4), np.eye(3, dtype=int)[y]
        Z[(y < 2) & (rng.rand(3000) < 0.9), :2] = 1
        shares.append(WeakLogisticRegression().fit(X, Z).predict_proba(X)[:, 1].mean())
    assert np.mean(shares) == pytest.approx(0.05, abs=0.015)


def test_the_fits_that_learn_noise_are_governed_and_counted():
    X, _, y = blobs(200)
    model = WeakLogisticRegression(mixing=NoisyLabels(), max_iter=1, tol=1e-9)
    with pytest.warns(ConvergenceWarning, match="in 1 iterations"):
        assert model.fit(X, y).n_iter_ > 3
