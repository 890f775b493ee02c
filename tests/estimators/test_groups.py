"""Groups stay whole in every inner fold, and tell bags from other sets."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import all_estimators, blobs, name_of
from weaksk import (
    WeakAutoClassifier,
    WeakBoostingClassifier,
    WeakKernelRidgeClassifier,
    WeakLabelSpreading,
    WeakLinearClassifier,
    WeakLogisticRegression,
    WeakMetaClassifier,
)
from weaksk.inspection import audit_labels, review_labels
from weaksk.mixing import Bags, NoisyLabels, Proportions, SoftLabels
from weaksk.mixing._bags import _owed
from weaksk.mixing._base import fitted_to
from weaksk.model_selection import WeakStratifiedGroupKFold, cross_val_predict

X, Z, Y = blobs(180)
GROUPS = np.arange(180) // 6
TAGGED = np.column_stack([X, GROUPS])


class Wary(LogisticRegression):
    """Fails if it is asked about a group that it saw in a fold's training."""

    def fit(self, X, y, sample_weight=None):
        self.seen_, self.is_whole_ = set(X[:, -1]), len(np.unique(X, axis=0)) == 180
        return super().fit(X[:, :-1], y, sample_weight)

    def predict_proba(self, X):
        assert self.is_whole_ or self.seen_.isdisjoint(X[:, -1]), "a group was split"
        return super().predict_proba(X[:, :-1])


def wary(**parameters):
    return WeakMetaClassifier(Wary(), max_iter=2, random_state=0, **parameters)


@pytest.mark.parametrize(
    "cv", [3, GroupKFold(3), WeakStratifiedGroupKFold(3)], ids=repr
)
@pytest.mark.parametrize(("mixing", "y"), [(None, Z), (NoisyLabels(), Y)])
def test_inner_folds_keep_groups_whole(cv, mixing, y):
    wary(cv=cv, mixing=mixing).fit(TAGGED, y, groups=GROUPS.astype(str))
    with pytest.raises(AssertionError, match="was split"):
        wary(mixing=mixing).fit(TAGGED, y)


def test_a_learned_mixing_uses_the_users_folds():
    folds = list(GroupKFold(2).split(X, groups=GROUPS))
    seen = []

    class Spy(WeakMetaClassifier):
        def _pilot(self, sample, mixing, X):
            seen.append(len(X))
            return super()._pilot(sample, mixing, X)

    Spy(cv=folds, mixing=NoisyLabels()).fit(X, Y)
    assert set(seen) == {90}


@pytest.mark.parametrize("routing", [False, True])
def test_groups_pass_through_pipelines_searches_and_out_of_fold_tools(routing):
    pipeline = make_pipeline(StandardScaler(), wary())
    search = GridSearchCV(
        pipeline, {}, cv=WeakStratifiedGroupKFold(2), error_score="raise"
    )
    given = {} if routing else {"weakmetaclassifier__groups": GROUPS}
    with sklearn.config_context(enable_metadata_routing=routing):
        assert search.fit(TAGGED, Z, groups=GROUPS, **given).best_score_ > 0.85
        for model in pipeline, clone(search):
            predicted = cross_val_predict(model, TAGGED, Z, groups=GROUPS, cv=2)
            assert (predicted == Y).mean() > 0.85
        assert len(review_labels(pipeline, TAGGED, Z, groups=GROUPS, cv=2)) == 180


def test_held_out_losses_are_not_flattered_by_a_groups_other_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 5))[GROUPS] + rng.normal(0, 0.01, (180, 5))
    y = rng.integers(3, size=30)[GROUPS]  # Nothing carries over to another group.
    for model, loss in [
        (WeakKernelRidgeClassifier(), lambda m: m.loo_loss_),
        (WeakAutoClassifier(random_state=0), lambda m: m.leaderboard_["log_loss"][0]),
        (
            WeakBoostingClassifier(
                early_stopping=True, validation_fraction=0.4, random_state=0
            ),
            lambda m: -m.validation_score_.max(),
        ),
    ]:
        assert loss(model.fit(X, y)) < 0.5 < 0.8 < loss(model.fit(X, y, groups=GROUPS))


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (GROUPS[1:], "each of the 180 rows"),
        (np.where(GROUPS == 3, np.nan, GROUPS), "missing in row 18,"),
        ([None, *"a" * 179], "missing in row 0"),
        (
            pa.chunked_array([pa.array(["a", None] * 90).dictionary_encode()]),
            "missing in row 1,",
        ),
        (pd.Series(GROUPS)[::-1], "different orders"),
    ],
)
def test_bad_groups(estimator, groups, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(pd.DataFrame(X), Z, groups=groups)


def test_too_few_groups_and_folds_that_split_them():
    with pytest.raises(ValueError, match="2 groups, fewer than the 3 folds"):
        WeakAutoClassifier().fit(X, Z, groups=GROUPS % 2)
    with pytest.raises(ValueError, match="2 groups, fewer than the 5 folds"):
        next(WeakStratifiedGroupKFold().split(X, Z, GROUPS % 2))
    with pytest.raises(ValueError, match="in one group"):
        WeakKernelRidgeClassifier().fit(X, Z, groups=0 * GROUPS)
    with pytest.warns(UserWarning, match="on both sides"):
        WeakMetaClassifier(cv=KFold(7)).fit(X, Z, groups=GROUPS)


@pytest.mark.parametrize("seed", range(3))
def test_group_folds_are_even_in_size_and_in_classes(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(80), rng.integers(1, 30, 80))
    y = (np.arange(80) % 4)[groups]
    cv = WeakStratifiedGroupKFold(4, shuffle=True, random_state=seed)
    tests = [test for _, test in cv.split(y, y, groups)]
    assert sum(len(set(groups[test])) for test in tests) == 80
    counts = np.array([np.bincount(y[test]) for test in tests])
    assert_allclose(counts / counts.sum(axis=0), 0.25, atol=0.06)


def simulated(kind, n_rows=1200):
    rng = np.random.default_rng(0)
    y = rng.choice(8, n_rows, p=np.array([40, 3, 20, 3, 15, 3, 13, 3]) / 100)
    X, Z = 3 * np.eye(8)[y] + rng.normal(size=(n_rows, 8)), np.eye(8, dtype=bool)[y]
    rows = np.arange(n_rows)
    if kind == "bags":
        Z = Z.reshape(-1, 4, 8).any(axis=1).repeat(4, axis=0)
    elif kind == "coarse":
        Z[rows, y ^ 1] = rng.random(n_rows) < 0.9
    elif kind == "uniform":
        Z |= rng.random(Z.shape) < 0.3
    else:
        Z[:, 0] |= (y > 0) & (y < 5) & (rng.random(n_rows) < 0.6)
        Z[:, 2] |= (y == 1) & (rng.random(n_rows) < 0.5)
    return X, Z, y


@pytest.mark.parametrize("kind", ["bags", "coarse", "uniform", "dictionary"])
def test_the_kind_of_sets_is_told_and_probabilities_stay_honest(kind):
    X, Z, y = simulated(kind)
    audit = audit_labels(Z, groups=np.arange(len(y)) // 4)
    assert audit.kind == kind
    assert f"Kind of sets: {kind}" in repr(audit)
    if kind == "coarse":  # Some rows of each rare class must be labelled exactly.
        X, Z, y = simulated(kind, 5000)
    family = WeakAutoClassifier if kind == "bags" else WeakMetaClassifier
    model = family(random_state=0).fit(X, Z)
    assert (model.mixing_.bag_weight_ > 0.5) == (kind == "bags")
    assert_allclose(model.predict_proba(X).mean(0), np.bincount(y) / len(y), atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_ranges_of_grades_are_no_bags_in_any_order_of_the_classes(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(8, size=600)
    X = y[:, None] + rng.normal(size=(600, 2))
    Z = abs(rng.permutation(8) - y[:, None]) <= 1
    model = WeakAutoClassifier(random_state=0).fit(X[:300], Z[:300])
    assert not model.mixing_.bag_weight_
    assert model.predict_proba(X).mean(axis=0).min() > 0.05


def test_each_candidate_of_a_bag_gets_a_row():
    rows, groups = np.ones((6, 2)), np.array([0, 0, 0, 1, 2, 2])
    proba = np.array([[0.9, 0.1], [0.9, 0.1], [0.8, 0.2], [0.9, 0.1], [1, 0], [0, 1]])
    raised = _owed(rows, proba, groups).reshape(6, 2)
    posterior = proba * raised / (proba * raised).sum(axis=1, keepdims=True)
    worlds = np.array(list(product([0, 1], repeat=3)))[1:-1]  # Both classes occur.
    chance = proba[range(3), worlds].prod(axis=1)
    assert_allclose(posterior[:3, 1], chance @ worlds / chance.sum(), atol=0.02)
    # One bag has too few rows for its candidates, and the other already has them all.
    assert_allclose(posterior[3:], proba[3:])


def test_many_classes_leave_out_what_shows_no_promise():
    rng = np.random.default_rng(0)
    y = np.arange(800) % 40
    X = np.maximum(np.eye(40, 200)[y], rng.random((800, 200)) < 0.02)
    model = WeakAutoClassifier(random_state=0).fit(X, y)
    assert "mostly zeros" in model.left_out_["laplacian"]
    assert "no promise" in model.left_out_["boosting"]
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("estimator", [WeakLogisticRegression, WeakLinearClassifier])
def test_proportions_recover_the_classifier_that_soft_labels_blur(estimator):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 4000, p=[0.6, 0.3, 0.1])
    X = 2.5 * np.eye(3)[y] + rng.normal(size=(4000, 3))
    shares = np.eye(3)[y].reshape(-1, 8, 3).mean(axis=1).repeat(8, axis=0)
    truth = LogisticRegression().fit(X, y).predict_proba(X)
    good, blurred = (
        np.abs(estimator(mixing=mixing).fit(X, shares).predict_proba(X) - truth).mean()
        for mixing in (Proportions(), SoftLabels())
    )
    assert good < 0.03 < 0.2 < blurred
    with pytest.raises(ValueError, match="must sum to 1, but in row 0, 1"):
        estimator(mixing=Proportions()).fit(X, 100 * shares)


def test_two_bags_with_equal_shares_each_meet_their_own_counts():
    shares, groups = np.full((4, 2), 0.5), np.array([0, 0, 1, 1])
    posterior = np.array([[0.9, 0.1], [0.7, 0.3], [0.3, 0.7], [0.1, 0.9]])
    found = fitted_to(Proportions(), shares)[0].e_step(
        shares, np.ones(4), posterior, groups
    )
    assert_allclose([found[:2].sum(axis=0), found[2:].sum(axis=0)], 1, atol=0.01)
    X, _, y = blobs(200, 2, spread=1.5)
    shares = np.eye(2)[y].reshape(-1, 4, 2).mean(axis=1).repeat(4, axis=0)
    pooled, apart = (
        WeakLogisticRegression(mixing=Proportions()).fit(X, shares, groups=each).coef_
        for each in (None, np.arange(200) // 4)
    )
    assert np.abs(pooled - apart).max() > 0.01


@pytest.mark.parametrize(("shares", "size"), [([0.92, 0.08], 10), ([0.7, 0.2, 0.1], 8)])
def test_a_bag_of_all_classes_is_no_missing_label(shares, size):
    rng, n_classes = np.random.default_rng(0), len(shares)
    y = rng.choice(n_classes, 1200, p=shares)
    X = 3 * np.eye(n_classes)[y] + rng.normal(size=(1200, n_classes))
    Z = (
        np.eye(n_classes)[y]
        .reshape(-1, size, n_classes)
        .max(axis=1)
        .repeat(size, axis=0)
    )
    model = WeakLogisticRegression(mixing=Bags()).fit(
        X, Z, groups=np.arange(1200) // size
    )
    assert np.mean(model.predict(X[y == n_classes - 1]) == n_classes - 1) > 0.8


def test_the_order_of_grouped_rows_is_immaterial():
    X, _, y = blobs(200, spread=1.5)
    order, groups = np.random.default_rng(0).permutation(200), np.arange(200) // 8
    first, second = (
        WeakLabelSpreading().fit(X[rows], y[rows], groups=groups[rows]).predict_proba(X)
        for rows in (np.arange(200), order)
    )
    assert_allclose(first, second, atol=1e-4)


def test_classes_that_are_never_trained_on_and_held_out_together():
    X, _, y = blobs(100, 5, 5, spread=6)
    assert WeakAutoClassifier(random_state=0).fit(X, y, groups=y).score(X, y) > 0.95
    first = np.isin(np.arange(100), np.unique(y, return_index=True)[1])
    model = WeakAutoClassifier(random_state=0).fit(X, np.eye(5)[y] * first[:, None])
    assert model.score(X, y) > 0.9
