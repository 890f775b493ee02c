"""Sets of unknown origin: the fit stays as unsure as the labels leave it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, logsumexp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tests.common import all_estimators, blobs, name_of
from weaksk import WeakAutoClassifier, WeakLinearClassifier, WeakLogisticRegression
from weaksk.losses._hedged import HedgedLikelihood
from weaksk.mixing import Hedged, QuasiIndependent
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


def test_the_loss_is_its_definition():
    rng = np.random.default_rng(0)
    scores, rows = 3 * rng.normal(size=(6, 4)), rng.random((6, 4)) * blobs(6, 4)[1]

    def definition(flat):
        log_p = log_softmax(flat.reshape(6, 4), axis=1)
        even = (log_p * (rows > 0)).sum(axis=1) / (rows > 0).sum(axis=1)
        return -0.7 * logsumexp(log_p, axis=1, b=rows) - 0.3 * even

    value, gradient = HedgedLikelihood(0.3).value_and_gradient(scores, rows)
    assert_allclose(value, definition(scores))
    slope = approx_fprime(scores.ravel(), lambda flat: definition(flat).sum())
    assert_allclose(gradient.ravel(), slope, atol=1e-5)
    far = HedgedLikelihood(0.3).value_and_gradient(
        np.float32(1e3 * scores), np.float32(rows)
    )
    assert np.isfinite(far[0]).all()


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
    assert log_loss(y_test, plain) > 1.5 * even
    assert ours < 1.3 * even


@pytest.mark.parametrize("family", [WeakLogisticRegression, WeakLinearClassifier])
def test_uniform_sets_are_not_hedged(family):
    X, Z, _ = blobs(1000, 5, 5, false=0.5)
    model, plain = (
        family().fit(X, Z),
        WeakLogisticRegression(mixing=Hedged(0)).fit(X, Z),
    )
    assert model.hedge_ < 0.01
    assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=0.05)


def test_a_set_that_one_class_gets_more_often_is_learned():
    rng = np.random.default_rng(0)
    X, _, y = blobs(3000, 4, spread=2)
    Z = np.eye(4, dtype=int)[y]
    Z[np.arange(3000), y ^ 1] = rng.random(3000) < np.where(y % 2, 0.3, 0.95)
    ours, plain = (
        np.abs(
            WeakLogisticRegression(mixing=m).fit(X, Z).predict_proba(X).mean(0) - 0.25
        ).max()
        for m in (None, Hedged(0))
    )
    assert ours < 0.6 * plain


def test_a_stream_hedges_uneven_sets():
    (X, Z, _), model = dictionary(1000, 0), WeakLogisticRegression()
    for rows in np.split(np.arange(1000), 10):
        model.partial_fit(X[rows], Z[rows])
    assert model.hedge_ > 0.05
    assert model.predict_proba(X).mean(axis=0).min() > 0.03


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
