import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from tests.common import blobs, name_of
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import (
    Complementary,
    Hedged,
    Independent,
    NoisyLabels,
    QuasiIndependent,
)

pytestmark = pytest.mark.filterwarnings("error")
X, Z, Y = blobs(300)


@pytest.fixture(params=[WeakLinearClassifier(), WeakLogisticRegression()], ids=name_of)
def model(request):
    return clone(request.param)


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_float32_is_kept(model):
    expected = clone(model).fit(X, Z).predict_proba(X)
    p = model.fit(X.astype("f4"), Z).predict_proba(X.astype("f4"))
    assert p.dtype == model.coef_.dtype == model.intercept_.dtype == np.float32
    assert_allclose(p, expected, atol=1e-4)


@pytest.mark.parametrize("n_rows", [300, 60_000])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * [1e5, 1, 1e3, 1],
        lambda X: X + 1e9,
        lambda X: X * 1e30,
        lambda X: np.column_stack([X, X, np.full(len(X), 1e5), np.zeros(len(X))]),
    ],
    ids=["unscaled", "offset", "huge", "constant and duplicated"],
)
def test_awkward_features_fit_as_well(spoil, n_rows):
    X, Z, y = blobs(n_rows, 5)
    plain = WeakLogisticRegression().fit(X, Z).score(X, y)
    assert WeakLogisticRegression().fit(spoil(X), Z).score(spoil(X), y) > plain - 0.02


def test_one_outlier_does_not_hide_its_feature():
    X, _, y = blobs(2000, 3, 3, spread=2)
    X[np.argmax(y == 0), 0] = 999_999_999
    kept = X[:, 0] < 100
    peer = LogisticRegression().fit(X[kept], y[kept])
    model = WeakLogisticRegression().fit(X, y)
    assert_allclose(model.coef_[0, 0], peer.coef_[0, 0], rtol=0.02)
    assert model.score(X, y) > peer.score(X, y) - 0.005


def test_a_large_common_factor_in_wide_features():
    X, _, y = blobs(100, 3, 1200)
    X += 300 * np.random.default_rng(1).normal(size=(100, 1))
    assert WeakLogisticRegression().fit(X, y).score(X, y) == 1


def test_collinear_features_are_not_left_to_float32():
    X, _, y = blobs(40_000, 3, 20)
    expected = WeakLogisticRegression().fit(X, y).score(X, y)
    X += 1e6 * np.random.default_rng(1).normal(size=(len(X), 1))
    model = WeakLogisticRegression().fit(X, y)
    assert model.score(X, y) > expected - 0.003
    assert model.n_iter_ < 30


def test_features_beyond_floating_point_are_refused(model):
    with pytest.raises(ValueError, match="too large"):
        model.fit(X * 1e200, Z)


def test_more_features_than_rows(model):
    X, _, y = blobs(20, 3, 2000)
    assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("n_features", [10, 50, 140])
def test_memory_is_proportional_to_rows_times_classes(model, n_features):
    X, Z, _ = blobs(1000, 200, n_features, false=0.02)
    model.set_params(mixing=Independent())
    assert peak_memory(lambda: model.fit(X, Z)) < 20 * Z.size * 8


def test_sparse_labels_are_never_expanded_whole():
    rng = np.random.default_rng(0)
    y = np.arange(16_000) % 1000
    X = rng.normal(size=(1000, 4))[y] + rng.normal(size=(len(y), 4))
    Z = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), y)))
    model = WeakLogisticRegression(tol=0.1)
    assert peak_memory(lambda: model.fit(X, Z).score(X, Z)) < len(y) * 1000 * 8 / 2
    assert model.score(X, Z) > 0.01


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_memory_mapped_features_are_not_copied(tmp_path, dtype):
    X, Z, _ = blobs(100_000, 3, 100)
    np.save(tmp_path / "X.npy", (10 * X).astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = WeakLogisticRegression()
    with threadpool_limits(1):
        assert peak_memory(lambda: model.fit(mapped, Z)) < X.size * 2
    expected = clone(model).fit(np.array(mapped), Z)
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)


def test_threads_change_nothing_and_are_restored():
    X, Z, _ = blobs(40_000, 6, 10)
    coefficients = []
    for n_threads in 1, 2:
        with threadpool_limits(n_threads):
            before = threadpool_info()
            coefficients.append(WeakLogisticRegression().fit(X, Z).coef_)
            assert threadpool_info() == before
    assert_array_equal(*coefficients)


def test_warm_start_goes_on_from_the_last_fit(model):
    cold = clone(model).set_params(C=2, tol=1e-7).fit(X, Z)
    model.set_params(warm_start=True, tol=1e-7).fit(X, Z).set_params(C=2).fit(X, Z)
    assert_allclose(model.coef_, cold.coef_, atol=1e-4)
    assert model.fit(X, Y).fit(X, Y).n_iter_ <= 3 < cold.fit(X, Y).n_iter_
    with pytest.raises(ValueError, match="not the estimator's"):
        model.fit(X, Y + 1)
    with pytest.raises(ValueError, match="warm_start=False"):
        model.fit(X[:, :2], Z)


def test_fit_path_equals_separate_fits_in_fewer_passes(model):
    Cs = [10, 0.01, 1, 3, 0.3, 1]
    path = model.set_params(tol=1e-6).fit_path(X, Z, Cs)
    assert not hasattr(model, "coef_")
    apart = [clone(model).set_params(C=C).fit(X, Z) for C in Cs]
    for fitted, expected in zip(path, apart, strict=True):
        assert fitted.C == expected.C
        assert fitted.objective_ == pytest.approx(expected.objective_, rel=1e-4)
        assert_allclose(fitted.coef_, expected.coef_, atol=1e-3)
    assert sum(m.n_passes_ for m in path) < sum(m.n_passes_ for m in apart)


def test_a_path_keeps_the_classes_that_a_strong_penalty_rules_out():
    X, _, y = blobs(400, 8, 10, spread=2)
    rng = np.random.default_rng(0)
    rows = np.flatnonzero((y > 2) | (rng.random(400) < 0.15))
    Z = np.eye(8, dtype=bool)[y[rows]] | (rng.random((len(rows), 8)) < 0.6)
    model = WeakLogisticRegression(mixing=Hedged(0))
    last = model.fit_path(X[rows], Z, [1e-5, 1e-4, 1e-3, 1])[-1]
    assert last.objective_ == pytest.approx(model.fit(X[rows], Z).objective_, rel=1e-4)


def test_the_convex_solve_starts_where_the_logistic_one_ended():
    first, both = WeakLogisticRegression().fit(X, Z), WeakLinearClassifier().fit(X, Z)
    assert first.n_passes_ < both.n_passes_ <= first.n_passes_ + 3


@pytest.mark.parametrize("offset", [0, 1e9])
def test_dense_one_hot_features_give_the_optimum(offset):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    X = np.c_[
        np.eye(60)[rng.integers(30, size=1500) + 15 * y], y + rng.normal(size=1500)
    ]
    expected = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y).predict_proba(X)
    X[:, -1] += offset
    assert_allclose(
        WeakLogisticRegression().fit(X, y).predict_proba(X), expected, atol=5e-3
    )


def test_large_float64_features_are_not_copied():
    X, Z, _ = blobs(40_000, 3, 100)
    assert peak_memory(lambda: WeakLinearClassifier().fit(X, Z)) < X.nbytes / 2


@pytest.mark.parametrize(
    ("model", "n_features"),
    [
        (WeakLogisticRegression(), 6),
        (WeakLogisticRegression(C=0.01), 600),
        (WeakLinearClassifier(fit_intercept=False), 6),
        (WeakLinearClassifier(virtual_labels="quasi_independent"), 6),
        (WeakLinearClassifier("pairwise_hinge", mixing=Independent()), 6),
    ],
    ids=repr,
)
def test_partial_fit_approaches_fit(model, n_features):
    X, Z, y = blobs(4000, 5, n_features, false=0.15)
    full = clone(model).fit(X[:3000], Z[:3000])
    for start in [*range(0, 3000, 100)] * 2:
        model.partial_fit(X[start : start + 100], Z[start : start + 100])
    assert model.score(X[3000:], y[3000:]) > full.score(X[3000:], y[3000:]) - 0.015
    assert np.corrcoef(model.coef_.ravel(), full.coef_.ravel())[0, 1] > 0.95


def test_partial_fit_is_not_held_back_by_a_large_first_batch():
    X, y = load_digits(return_X_y=True)
    X, Z = X / 16, Independent(beta=0.3).sample(y, 10, random_state=0)
    model = WeakLogisticRegression()
    for _ in range(2):
        model.partial_fit(X, Z)
    expected = clone(model).fit(X, Z).predict_proba(X)
    assert np.abs(model.predict_proba(X) - expected).sum(axis=1).mean() < 0.07


def test_small_batches_end_near_the_fit():
    X, y = load_digits(return_X_y=True)
    X, Z = X / 16, Independent(beta=0.3).sample(y, 10, random_state=0)
    model = WeakLogisticRegression()
    for start in range(0, len(X), 50):
        model.partial_fit(X[start : start + 50], Z[start : start + 50])
    expected = clone(model).fit(X, Z).predict_proba(X)
    assert np.abs(model.predict_proba(X) - expected).sum(axis=1).mean() < 0.085
    assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-10)


def test_partial_fit_row_by_row(model):
    for row in range(100):
        model.partial_fit(X[row, None], Y[row, None], classes=[0, 1, 2])
    assert model.score(X, Y) > 0.9


def test_partial_fit_remembers_an_earlier_fit():
    model = WeakLogisticRegression(mixing=NoisyLabels()).fit(X, Y)
    before = model.predict_proba(X)
    model.partial_fit(X[Y == 0][:5], Y[Y == 0][:5])
    assert 0 < np.abs(model.predict_proba(X) - before).mean() < 0.01


def test_single_rows_do_not_undo_an_earlier_fit():
    X, _, y = blobs(2000, 3, 20, spread=1.5)
    model = WeakLogisticRegression().fit(X, y)
    before = model.predict(X)
    for row in range(30):
        model.partial_fit(X[row, None], y[row, None])
    assert (model.predict(X) == before).mean() > 0.98


def test_partial_fit_on_labels_that_say_little():
    X, y = load_digits(return_X_y=True)
    X, Z = X / 16, Complementary().sample(y, 10, random_state=0)
    model = WeakLogisticRegression()
    for start in [*range(0, len(X), 200)] * 5:
        model.partial_fit(X[start : start + 200], Z[start : start + 200])
    assert model.score(X, y) > 0.75


def test_partial_fit_weights_equal_repeats_far_from_zero(model):
    weight = np.arange(len(X)) % 3
    near = clone(model).partial_fit(X.repeat(weight, axis=0), Z.repeat(weight, axis=0))
    model.partial_fit(X + 1e8, Z, sample_weight=weight)
    assert_allclose(model.predict_proba(X + 1e8), near.predict_proba(X), atol=1e-3)


def test_partial_fit_passes_over_a_batch_without_labels(model):
    before = model.partial_fit(X, Z).coef_
    assert_array_equal(model.partial_fit(X[:3], np.ones((3, 3))).coef_, before)


def test_partial_fit_refuses_new_classes(model):
    model.partial_fit(X[Y < 2], Y[Y < 2])
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(X, Y)
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(X, Y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="Call fit on the first"):
        clone(model).set_params(mixing=NoisyLabels()).partial_fit(X, Y)


def test_score_warns_of_classes_that_training_never_saw(model):
    one_hot = np.eye(3)[Y]
    for y in Y, one_hot:
        model.fit(X[Y < 2], y[Y < 2])
        with pytest.warns(UserWarning, match="never saw"):
            assert model.score(X[Y == 2], y[Y == 2]) == 0


def test_score_aligns_columns_by_name(model):
    frame = pd.DataFrame(Z, columns=["oak", "ash", "elm"])
    expected = model.fit(X, frame).score(X, frame)
    assert model.score(X, frame[["elm", "oak", "ash"]]) == expected > 0.9
    with pytest.warns(UserWarning, match="order that fit saw"):
        assert model.score(X, Z) == expected
    numbered = pd.DataFrame(Z)
    assert model.fit(X, numbered[[2, 0, 1]]).score(X, numbered) == expected


def test_weights_in_another_order_are_refused(model):
    weight = pd.Series(np.arange(len(X)))[::-1]
    with pytest.raises(ValueError, match="X and sample_weight are in different orders"):
        model.fit(pd.DataFrame(X), Z, weight)


def test_disambiguate_ranks_candidates_whose_probabilities_underflow():
    model = WeakLogisticRegression().fit(X.astype("f4"), Y)
    far = np.float32([[900, 300, 0, 0]])
    assert model.predict_proba(far)[0, 1] == model.predict_proba(far)[0, 2]
    assert_allclose(model.disambiguate(far, [[0, 1, 1]]), [[0, 1, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "hinge"}, "Unknown loss 'hinge'"),
        ({"solver": "sgd"}, "Unknown solver"),
        ({"loss": "ova_hinge", "solver": "lbfgs"}, "needs a smooth loss"),
        (
            {"loss": "mean_candidate", "virtual_labels": "min_variance"},
            "sets themselves",
        ),
        ({"C": 0}, "C must be a number above 0"),
        ({"C": np.nan}, "C must be"),
        ({"max_iter": 1.5}, "max_iter must be an integer"),
        ({"shift": "no"}, "shift must be True or False"),
        ({"mixing": Independent}, "an instance"),
        ({"classes": ["a", "b"]}, "3 unnamed columns for 2 classes"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(ValueError, match=message):
        WeakLinearClassifier(**settings).fit(X, Z)


@pytest.mark.parametrize(
    "mixing", [Independent(beta=0.4), QuasiIndependent()], ids=repr
)
def test_under_a_true_mixing_the_probabilities_converge(mixing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    proba = softmax(2 * X @ rng.normal(size=(3, 4)), axis=1)
    y = (proba.cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    Z = Independent(beta=0.4).sample(y, 4, random_state=0)
    model = WeakLinearClassifier(mixing=mixing)
    few, many = (
        np.abs(model.fit(X[:n], Z[:n]).predict_proba(X) - proba).sum(axis=1).mean() / 2
        for n in (300, 40_000)
    )
    assert many < 0.04
    assert few < 0.25


@pytest.mark.parametrize("light", [1e-3, 1e-300])
def test_one_light_row_does_not_make_the_others_count_as_many(light):
    excluded = Complementary().sample(Y[:60], Z.shape[1], random_state=0)
    without, with_it = (
        WeakLinearClassifier(mixing=Complementary())
        .fit(X[:60], excluded, np.r_[first, np.ones(59)])
        .predict_proba(X)
        for first in (0, light)
    )
    assert_allclose(with_it, without, atol=0.01)


def test_a_class_without_rows_keeps_the_unshifted_fit_finite():
    X, _, y = blobs(20_000, 3, 3)
    for seed in range(4):
        Z = Independent(beta=0.4).sample(y, 4, random_state=seed)
        model = WeakLinearClassifier(mixing=Independent(beta=0.4)).fit(X, Z)
        assert model.status_ == "converged"
        assert model.score(X, y) > 0.9
