import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from tests.common import blobs, name_of
from weaksk import (
    WeakKernelLogisticRegression,
    WeakKernelSVC,
    WeakLinearClassifier,
    WeakLogisticRegression,
)
from weaksk.losses._names import LOSSES
from weaksk.mixing import Complementary, Independent, SemiSupervised

pytestmark = pytest.mark.filterwarnings("error")
X, Z, Y = blobs(150)
NEW = blobs(40, seed=1)[0]


@pytest.fixture(params=[WeakKernelSVC(), WeakKernelLogisticRegression()], ids=name_of)
def model(request):
    return clone(request.param).set_params(tol=1e-8, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("mixing", [None, Independent()], ids=repr)
def test_linear_kernel_gives_the_linear_estimators(mixing, n_classes):
    X, Z, _ = blobs(150, n_classes)
    settings = {"mixing": mixing, "tol": 1e-9, "C": 1}
    convex = settings | {"virtual_labels": "auto" if mixing else "candidates"}
    svc = WeakKernelSVC(kernel="linear", **convex).fit(X, Z)
    likelihood = WeakKernelLogisticRegression(kernel="linear", **settings).fit(X, Z)
    for ours, peer in [
        (svc, WeakLinearClassifier(svc.loss_, **convex)),
        (likelihood, WeakLogisticRegression(**settings)),
    ]:
        expected = peer.fit(X, Z).predict_proba(NEW)
        assert_allclose(ours.predict_proba(NEW), expected, atol=1e-6)


def test_hinge_with_two_classes_gives_svc():
    X, y = make_circles(200, noise=0.15, factor=0.5, random_state=0)
    expected = SVC(tol=1e-8).fit(X, y).decision_function(X)
    model = WeakKernelSVC("ova_hinge", tol=1e-9, max_iter=5000).fit(X, y)
    assert_allclose(model.decision_function(X), expected, atol=0.01)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "cosine", "chi2"])
def test_named_callable_precomputed_and_sparse_agree(model, kernel):
    train, new = (np.abs(X), np.abs(NEW)) if kernel == "chi2" else (X, NEW)

    def function(A, B):
        return pairwise_kernels(A, B, kernel, filter_params=True, gamma=0.2)

    named = clone(model).set_params(kernel=kernel, gamma=0.2)
    expected = named.fit(train, Z).decision_function(new)
    for settings, rows, new_rows in [
        ({"kernel": function}, train, new),
        ({"kernel": "precomputed"}, function(train, train), function(new, train)),
        ({}, sparse.csr_array(train), sparse.csr_array(new)),
    ]:
        other = clone(named).set_params(**settings).fit(rows, Z)
        assert_allclose(other.decision_function(new_rows), expected, atol=1e-4)


@pytest.mark.parametrize("n_components", [None, 30])
def test_precomputed_kernel_splits_in_cross_validation(model, n_components):
    expected = cross_val_score(
        model.set_params(gamma=0.2, n_components=n_components), X, Z
    )
    model.set_params(kernel="precomputed")
    assert_allclose(cross_val_score(model, rbf_kernel(X, gamma=0.2), Z), expected)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [2020, 1.7e9])
def test_an_offset_changes_no_distance_kernel(model, kernel, form, offset):
    expected = model.set_params(kernel=kernel).fit(X, Y).decision_function(NEW)
    move = [0, 0, 0, offset]
    model.fit(form(X + move), Y)
    assert_allclose(model.decision_function(form(NEW + move)), expected, atol=1e-4)


@pytest.mark.parametrize(("kernel", "rows"), [("rbf", X - X.mean(0)), ("poly", X)])
def test_the_default_gamma_is_scikit_learns(model, kernel, rows):
    model.set_params(kernel=kernel, tol=0.01).fit(rows, Y)
    assert model.gamma_ == pytest.approx(1 / (rows.shape[1] * rows.var()))


def test_n_components(model):
    X, y = make_circles(2100, noise=0.1, factor=0.4, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(0, 0.1, (len(X), 4))])
    model.set_params(kernel="laplacian", tol=0.01)
    for n_components, n_rows, expected in (
        ("auto", 300, 300),
        (None, 600, 600),
        (40, 2100, 40),
    ):
        model.set_params(n_components=n_components).fit(X[:n_rows], y[:n_rows])
        assert_array_equal(model.landmarks_, X[model.support_])
        assert len(model.support_) == expected
        assert model.score(X, y) > 0.95


def on_a_grid(n_rows):
    """Rows with repeats and symmetries, whose kernel has ties and a low rank."""
    X, Z, _ = blobs(n_rows, 3, 2)
    return X.round(), Z


@pytest.mark.parametrize(
    ("kernel", "rows", "n_components"),
    [
        ("rbf", blobs(900, 4), 80),
        ("rbf", blobs(900, 4), "auto"),
        ("cosine", blobs(900, 4), "auto"),
        ("laplacian", on_a_grid(700), "auto"),
        ("rbf", on_a_grid(300), None),
        ("rbf", blobs(300, 3, 2), None),
    ],
)
def test_rounding_does_not_choose_the_landmarks(kernel, rows, n_components):
    X, Z, *_ = rows
    model = WeakKernelSVC(kernel=kernel, n_components=n_components, random_state=0)
    expected = model.fit(X, Z).support_
    noise = np.random.default_rng(0).integers(-4, 5, X.shape) * np.finfo(float).eps
    assert_array_equal(model.fit(X * (1 + noise), Z).support_, expected)


def test_the_rank_follows_the_penalty_and_reaches_the_exact_fit(model):
    X, Z, _ = blobs(1500, 4, 6, spread=2)
    model.set_params(tol=5e-4)
    if isinstance(model, WeakKernelSVC):  # The default targets depend on the map.
        model.set_params(virtual_labels="candidates")
    weak, strong = (clone(model).set_params(C=C).fit(X, Z) for C in (0.01, 10))
    assert len(weak.support_) < len(strong.support_)
    exact = model.set_params(C=10, n_components=None).fit(X, Z)
    assert exact.objective_ <= strong.objective_ * 1.001 < 1.06 * exact.objective_
    assert (exact.predict(X) == strong.predict(X)).mean() > 0.95


@pytest.mark.parametrize("model", [WeakKernelSVC(), WeakKernelLogisticRegression()])
def test_default_probabilities_are_calibrated_on_candidate_sets(model):
    X, Z, y = blobs(3000, 8, 10, spread=3.5)
    p = model.fit(X[:800], Z[:800]).predict_proba(X[800:])
    accuracy = np.mean(p.argmax(axis=1) == y[800:])
    assert p.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_noisy_virtual_labels_count_for_less_in_a_margin_loss():
    X, y = load_digits(return_X_y=True)
    Z = Complementary().sample(y[:900], 10, random_state=0)
    model = WeakKernelSVC(mixing=Complementary()).fit(X[:900], Z)
    assert model.score(X[900:], y[900:]) > 0.5  # At full weight, 0.2.


@pytest.mark.parametrize(
    "mixing", [SemiSupervised(0.9), Independent(beta=0.2)], ids=repr
)
def test_stating_the_true_mixing_does_no_harm(mixing):
    X, y = load_digits(return_X_y=True)
    Z = mixing.sample(y[:900], 10, random_state=0)
    plain, stated = (
        model.fit(X[:900], Z).score(X[900:], y[900:])
        for model in (
            WeakKernelSVC("mean_candidate_hinge"),
            WeakKernelSVC(mixing=mixing),
        )
    )
    assert stated > plain - 0.02


@pytest.mark.parametrize("loss", LOSSES)
def test_svc_takes_every_loss(loss):
    X, Z, y = blobs(200, false=0.15)
    assert WeakKernelSVC(loss).fit(X, Z).score(X, y) > 0.9


@pytest.mark.parametrize("n_rows", [150, 600])
def test_fit_path_maps_the_kernel_once(model, n_rows):
    (X, Z, _), calls = blobs(n_rows), []

    def counting(A, B):
        calls.append(len(A))
        return rbf_kernel(A, B)

    model.set_params(kernel=counting, C=10, tol=1e-5).fit(X, Z)
    for_one = len(calls)
    path = model.fit_path(X, Z, [0.1, 1, 10])
    assert len(calls) == 2 * for_one
    assert_array_equal(path[0].support_, model.support_)
    assert_allclose(path[-1].predict_proba(NEW), model.predict_proba(NEW), atol=0.01)


def test_the_solves_that_grow_a_map_are_limited_and_counted(model):
    X, Z, _ = blobs(600)
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=2).fit(X, Z)
    assert model.n_iter_ > 2 * (1 + isinstance(model, WeakKernelSVC))


def test_repeated_rows_and_a_singular_kernel_fit(model):
    assert model.fit(np.tile(X, (3, 1)), np.tile(Z, (3, 1))).score(X, Y) > 0.9
    assert len(model.support_) <= len(X)
    for kernel in "rbf", "linear":
        p = model.set_params(kernel=kernel).fit(0 * X, Y).predict_proba(0 * X)
        assert_allclose(p, 1 / 3, atol=1e-6)


def test_kernel_may_take_two_rows(model):
    expected = clone(model).set_params(gamma=1).fit(X[:40], Z[:40]).predict_proba(NEW)
    model.set_params(kernel=lambda a, b: np.exp(-((a - b) ** 2).sum()))
    assert_allclose(model.fit(X[:40], Z[:40]).predict_proba(NEW), expected, atol=1e-6)


def test_features_lost_to_rounding_are_reported(model):
    cause = pytest.warns(UserWarning, match="column 3 of X is on a far larger scale")
    with cause, pytest.warns(UserWarning, match="lost to rounding"):
        model.set_params(kernel="linear", tol=1e-3).fit(X * [1, 1, 1, 1e8], Z)


def test_float32_rounding_is_not_called_indefinite(model):
    K = (X @ X.T).astype(np.float32)
    assert model.set_params(kernel="precomputed").fit(K, Z).score(K, Y) > 0.9


def test_indefinite_kernel_is_clipped_with_a_warning(model):
    K = np.tanh(X @ X.T / 4 - 1)
    with pytest.warns(UserWarning, match="indefinite"):
        model.set_params(kernel="precomputed").fit(K, Y)
    values, vectors = np.linalg.eigh(K)
    clipped = (vectors * values.clip(0)) @ vectors.T
    expected = clone(model).fit(clipped, Y).decision_function(clipped)
    assert_allclose(model.decision_function(K), expected, atol=1e-4)


def test_exact_kernel_beyond_memory_is_refused(model):
    y = np.arange(1_000_000) % 2
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=None).fit(y[:, None], y)


@pytest.mark.parametrize(
    ("settings", "features", "message"),
    [
        ({"kernel": "precomputed"}, X, "must be square"),
        ({"kernel": "precomputed"}, np.triu(X @ X.T), "not symmetric"),
        ({"kernel": "sigmoid"}, X, "positive semi-definite"),
        ({"kernel": lambda A, B: A}, X, "two sets of rows"),
        ({"gamma": "large"}, X, "gamma"),
        ({"n_components": 0}, X, "n_components"),
    ],
)
def test_bad_input(model, settings, features, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(features, Z)
