import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_circles
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from tests.common import blobs
from weaksk import WeakAutoClassifier, WeakBoostingClassifier, WeakMetaClassifier
from weaksk.estimators._trees import Part
from weaksk.mixing import (
    Annotators,
    Complementary,
    Likelihoods,
    NoisyLabels,
    SemiSupervised,
    SoftLabels,
)
from weaksk.model_selection._auto_ridge import fit_ridge, kernel_scores, make_design
from weaksk.model_selection._auto_search import (
    Plan,
    Task,
    blend,
    fit_plan,
    model_scores,
    tune_kernel,
)

X, Z, Y = blobs(120)


def auto(**parameters):
    return WeakAutoClassifier(random_state=0, **parameters)


@pytest.fixture(scope="module")
def fitted():
    return auto().fit(X, Z)


def test_ridge_and_its_left_out_loss_match_refits():
    X, _, y = blobs(40, spread=1.5)
    targets, weight = np.eye(3)[y], np.linspace(0.5, 1.5, 40)
    design = make_design(X, weight, np.arange(40), "rbf", 1)
    rows = Part(X, targets, weight)
    ridge = fit_ridge(design, rows, 0.3, False)
    scores = kernel_scores(design.state(ridge.coef), X)
    sharpness = scores.sum(axis=1).mean()
    # A large constant in the kernel is an intercept with hardly any penalty.
    K = rbf_kernel(X, gamma=design.kernel["gamma"]) + 1e5
    exact = KernelRidge(0.3, kernel="precomputed").fit(K, targets, weight).predict(K)
    assert_allclose(scores / sharpness, exact, atol=1e-3)
    features, others = design.features[:, :-1], ~np.eye(40, dtype=bool)
    left_out = [
        Ridge(0.3).fit(features[o], targets[o], weight[o]).predict(features[~o])[0]
        for o in others
    ]
    assert ridge.loss == pytest.approx(rows.loss(sharpness * np.array(left_out)), 1e-3)


def test_a_fold_reuses_the_gram_matrix():
    weight = np.linspace(0.5, 1.5, len(X))
    fold = make_design(X, weight, np.arange(30), "laplacian", 1).restrict(
        np.flatnonzero(Y), weight
    )
    expected = fold.features.T * weight[Y > 0] @ fold.features
    assert_allclose(fold.gram, expected, atol=1e-4)


def test_blend_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = list(rng.normal(size=(3, 5000, 4)))
    truth = rng.multinomial(1, softmax(2 * scores[0] + 0.5 * scores[1], axis=1))
    candidates = np.maximum(truth, rng.random(truth.shape) < 0.3).astype(float)
    weights = blend(scores, Part(None, candidates, np.ones(5000)))
    assert_allclose(weights, [2, 0.5, 0], atol=0.12)


def test_leaderboard_finds_the_right_family():
    X, y = make_circles(200, noise=0.1, factor=0.4, random_state=0)
    model = auto().fit(X, y)
    board = model.leaderboard_
    assert board["log_loss"].is_monotonic_increasing
    assert (board["family"][-4:] == "linear").all()
    assert board["covering_rate"][0] > 0.95
    assert board["weight"].sum() == pytest.approx(
        sum(m["weight"] for m in model.models_)
    )
    assert not model.left_out_


def test_leaderboard_is_not_fooled_by_noise():
    noise = np.random.default_rng(0).normal(size=(300, 20))
    board = auto().fit(noise, blobs(300, n_classes=4)[1]).leaderboard_
    assert board["covering_rate"].max() < 0.55


def test_trees_take_over_among_irrelevant_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 30))
    y = np.digitize(np.abs(X[:, 0]), [0.43, 0.97])
    Z = np.maximum(np.eye(3)[y], rng.random((800, 3)) < 0.4)
    assert auto().fit(X[:400], Z[:400]).score(X[400:], y[400:]) > 0.9


def test_balance_reaches_every_family():
    X, _, y = blobs(450, n_classes=4, spread=4)
    Z = np.eye(4)[y]
    Z[:, 0] += (y == 1) | ((y > 1) & (X[:, 0] > 0))
    keep = (y != 1) | (np.arange(450) % 3 == 0)
    task = Task(
        dict.fromkeys(["table", "scaled"], X[keep]),
        Z[keep],
        np.ones(keep.sum()),
        [],
        True,
        0,
    )
    plan = Plan([tune_kernel(task, "rbf", 1)], (1.0,), {"random": 20})
    rare = dict.fromkeys(task.views, X[y == 1])
    with_balance, without = (
        np.array(
            [
                (model_scores(m, rare).argmax(axis=1) == 1).mean()
                for m in fit_plan(t, plan)
            ]
        )
        for t in (task, replace(task, balance=False))
    )
    assert (with_balance > without + 0.3).all()


def test_scale_changes_nothing(fitted):
    scaled = X * [2.0**600, 2.0**-600, 1, 4]
    p = auto().fit(scaled, Z, np.full(len(X), 2.0**-40)).predict_proba(scaled)
    assert np.abs(p - fitted.predict_proba(X)).mean() < 0.02
    assert_allclose(fitted.predict_proba(np.full((1, 4), -1e307)).sum(), 1)


def test_frame_with_categories_and_gaps():
    frame = pd.DataFrame(
        {
            "kind": np.where(Y == 0, "a", "b"),
            "size": pd.array(np.where(Y == 1, None, X[:, 3]), dtype="Float64"),
            "empty": np.nan,
            "same": 0.1,
        }
    )
    model = auto().fit(frame, Z)
    assert_array_equal(model.predict(frame), Y)
    assert (model.leaderboard_.groupby("family")["covering_rate"].max() > 0.95).all()
    assert np.isfinite(model.predict_proba(frame.assign(kind="new", empty=1))).all()


def test_wide_sparse_input_stays_sparse():
    words = sparse.random(len(X), 1500, 0.01, random_state=0)
    wide = sparse.hstack([words, sparse.csr_array(np.eye(3)[Y].repeat(5, axis=1))])
    model = auto().fit(wide, Z)
    assert list(model.left_out_) == ["laplacian"]
    assert model.leaderboard_["covering_rate"][0] > 0.95
    assert_allclose(model.predict_proba(wide.toarray()), model.predict_proba(wide))


def test_without_lightgbm_it_says_what_it_left_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.warns(UserWarning, match=r"trees are left out.*\[boost\]"):
        model = auto().fit(X, Z)
    assert "boosting" in model.left_out_
    assert "boosting" not in set(model.leaderboard_["family"])
    assert model.score(X, Y) > 0.9


def test_parallel_equals_serial(fitted):
    with parallel_config("threading"):
        model = auto(n_jobs=2).fit(X, Z)
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X))


def test_saved_state_names_no_private_class(fitted):
    state = pickle.dumps(vars(fitted))
    assert not any(
        name in state for name in (b"weaksk", b"sklearn", b"lightgbm.", b"pandas.")
    )


def _weakened(y):
    rng = np.random.default_rng(0)
    votes = np.where(
        rng.random((len(y), 3)) < 0.7, y[:, None], rng.integers(3, size=(len(y), 3))
    )
    noisy = NoisyLabels(rate=0.2).sample(y, 3, random_state=0)
    yield NoisyLabels(), noisy
    yield Likelihoods(), 0.7 * noisy + 0.1
    yield Annotators(), pd.DataFrame(votes)
    for mixing in Complementary(), SemiSupervised(rate=0.6):
        yield mixing, mixing.sample(y, 3, random_state=0)


THREE = [
    auto(),
    WeakBoostingClassifier(
        max_iter=20, learning_rate=0.4, min_samples_leaf=20, random_state=0
    ),
    WeakMetaClassifier(random_state=0),
]
MORE_X, _, MORE_Y = blobs(300, spread=4)


@pytest.mark.parametrize("estimator", THREE, ids=lambda e: type(e).__name__)
class TestAllThree:
    @pytest.mark.parametrize(
        ("mixing", "y"), list(_weakened(MORE_Y)), ids=lambda v: type(v).__name__
    )
    def test_every_kind_of_mixing(self, estimator, mixing, y):
        model = estimator.set_params(mixing=mixing).fit(MORE_X, y)
        assert (model.predict(MORE_X) == MORE_Y).mean() > 0.9
        if isinstance(mixing, NoisyLabels):
            estimate = model.mixing_.transition_.trace() / 3
            assert estimate == pytest.approx((y.argmax(axis=1) == MORE_Y).mean(), 0.1)

    def test_soft_labels_are_refused(self, estimator):
        with pytest.raises(ValueError, match="holds targets"):
            estimator.set_params(mixing=SoftLabels()).fit(X, Z / 2)

    @pytest.mark.parametrize("n_rows", [1, 2, 60])
    def test_degenerate_samples_give_probabilities(self, estimator, n_rows):
        labels = np.resize([[1, 1, 0], [0, 0, 1]], (n_rows, 3))
        model = estimator.set_params(mixing=None).fit(np.ones((n_rows, 1)), labels)
        assert_allclose(model.predict_proba([[1], [5]]).sum(axis=1), 1)
