import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_circles

from tests.common import blobs
from weaksk import WeakAutoClassifier, WeakBoostingClassifier, WeakMetaClassifier
from weaksk.mixing import (
    Annotators,
    Bags,
    Complementary,
    Likelihoods,
    NoisyLabels,
    SemiSupervised,
    SoftLabels,
)

X, Z, Y = blobs(120)


def auto(**parameters):
    return WeakAutoClassifier(random_state=0, **parameters)


@pytest.fixture(scope="module")
def fitted():
    return auto().fit(X, Z)


def test_the_blend_is_made_of_its_public_members(fitted):
    logs = [np.log(each.predict_proba(X)) for each in fitted.estimators_]
    expected = softmax(np.tensordot(fitted.weights_, logs, 1), axis=1)
    assert_allclose(fitted.predict_proba(X), expected)


@pytest.mark.parametrize("mixing", [None, Bags()])
def test_the_leaderboard_rebuilds_the_members(mixing):
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(Y, "a", "b"))
    model = auto(mixing=mixing).fit(frame, Z)
    rows = model.leaderboard_.query("weight > 0")
    assert len(rows) == len(model.estimators_) > 1
    for member, weight in zip(model.estimators_, model.weights_, strict=True):
        rebuilt = rows["estimator"][rows["weight"] == weight].item().fit(frame, Z)
        assert_allclose(rebuilt.predict_proba(frame), member.predict_proba(frame))
        assert rebuilt.score(frame, Z) == member.score(frame, Z)


def test_leaderboard_finds_the_right_family():
    X, y = make_circles(200, noise=0.1, factor=0.4, random_state=0)
    model = auto().fit(X, y)
    board = model.leaderboard_
    assert board["log_loss"].is_monotonic_increasing
    assert board["family"][-3:].isin(["linear", "baseline"]).all()
    assert board["covering_rate"][0] > 0.95
    assert board["weight"].sum() == pytest.approx(model.weights_.sum())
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

    def test_negative_soft_labels_are_refused(self, estimator):
        with pytest.raises(ValueError, match="some are negative"):
            estimator.set_params(mixing=SoftLabels()).fit(X, Z - 0.1)

    @pytest.mark.parametrize("n_rows", [1, 2, 60])
    def test_degenerate_samples_give_probabilities(self, estimator, n_rows):
        labels = np.resize([[1, 1, 0], [0, 0, 1]], (n_rows, 3))
        model = estimator.set_params(mixing=None).fit(np.ones((n_rows, 1)), labels)
        assert_allclose(model.predict_proba([[1], [5]]).sum(axis=1), 1)


def test_the_multiprocessing_backend_gives_the_same_model():
    X, Z, _ = blobs(60)
    model = WeakAutoClassifier(random_state=0)
    expected = model.fit(X, Z).predict_proba(X)
    with joblib.parallel_config("multiprocessing"):
        model.set_params(n_jobs=2).fit(X, Z)
    assert_allclose(model.predict_proba(X), expected)
