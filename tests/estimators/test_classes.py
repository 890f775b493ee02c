"""class_prior and class_weight, on every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from tests.common import all_estimators, blobs, name_of
from weaksk import WeakAutoClassifier, WeakLinearClassifier, WeakLogisticRegression
from weaksk._utils._posterior import compute_posterior
from weaksk.mixing import Annotators, Independent, NoisyLabels, SoftLabels

EVERY = pytest.mark.parametrize("model", all_estimators(), ids=name_of)
SHARES = [0.6, 0.35, 0.05]


def skewed(n_rows, distance=1.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=SHARES)
    return distance * np.eye(3)[y] + rng.normal(size=(n_rows, 3)), y, rng


def test_tilting_is_iterative_scaling():
    rng = np.random.default_rng(0)
    p, weight = rng.dirichlet([1, 1, 1], 50), rng.random(50)
    expected = p.copy()
    for _ in range(500):
        expected *= SHARES / np.average(expected, axis=0, weights=weight)
        expected /= expected.sum(axis=1, keepdims=True)
    assert_allclose(
        compute_posterior(np.log(p), 1, weight, np.array(SHARES)), expected, atol=1e-4
    )


@EVERY
def test_known_shares_undo_labels_that_favour_a_class(model):
    X, y, rng = skewed(600, distance=2.5)
    Z = np.eye(3, dtype=int)[y]
    Z[rng.random(600) < np.array([0.93, 0.3, 0])[y]] = 1
    plain = clone(model).fit(X, Z)
    told = clone(model).set_params(class_prior=SHARES).fit(X, Z)
    assert_allclose(told.predict_proba(X).mean(axis=0), SHARES, atol=0.06)
    assert told.score(X, y) > plain.score(X, y)
    assert told.mixing_.hedge_ == 0


@EVERY
def test_balanced_weights_find_a_rare_class_and_change_no_belief(model):
    (X, y, _), (X_test, y_test, _) = skewed(600), skewed(3000, seed=1)
    Z = Independent(beta=0.3).sample(y, 3, random_state=0)
    plain = clone(model).fit(X, Z)
    weighted = clone(model).set_params(class_weight="balanced").fit(X, Z)
    before, after = (
        recall_score(y_test == 2, each.predict(X_test) == 2)
        for each in (plain, weighted)
    )
    assert after > before + 0.03
    assert_allclose(weighted.disambiguate(X, Z), plain.disambiguate(X, Z))
    weighted.set_params(class_weight=None).fit(X[:200], Z[:200])
    assert_allclose(
        weighted.disambiguate(X, Z), plain.fit(X[:200], Z[:200]).disambiguate(X, Z)
    )


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.2, 2: 7}])
@pytest.mark.parametrize(
    "model", [WeakLogisticRegression(tol=1e-8), WeakLinearClassifier("log", tol=1e-8)]
)
def test_on_clean_labels_the_weights_are_scikit_learns(model, class_weight):
    X, y, _ = skewed(300)
    peer = LogisticRegression(class_weight=class_weight, tol=1e-10).fit(X, y)
    model = clone(model).set_params(class_weight=class_weight).fit(X, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)


def test_weights_on_soft_labels_are_weights_on_a_copy_for_each_class():
    X, _, rng = skewed(100)
    soft, class_weight = rng.dirichlet([1, 1, 1], 100), {0: 3, 1: 1, 2: 0.5}
    peer = LogisticRegression(class_weight=class_weight, tol=1e-10)
    peer.fit(X.repeat(3, axis=0), [0, 1, 2] * 100, soft.ravel())
    model = WeakLogisticRegression(
        mixing=SoftLabels(), class_weight=class_weight, tol=1e-8
    )
    assert_allclose(model.fit(X, soft).coef_, peer.coef_, atol=1e-4)


def test_weights_leave_the_learned_noise_alone():
    X, y, rng = skewed(1500, distance=3)
    seen = np.where(rng.random(1500) < 0.2, (y + 1) % 3, y)
    plain, weighted = (
        WeakLogisticRegression(mixing=NoisyLabels(), class_weight=each).fit(X, seen)
        for each in (None, "balanced")
    )
    assert_allclose(weighted.mixing_.transition_, plain.mixing_.transition_)


def test_rules_that_fire_for_a_rare_class_with_known_shares():
    rng = np.random.default_rng(0)
    y = (rng.random(2000) < 0.1).astype(int)
    X = rng.normal(size=(2000, 3)) + 1.5 * y[:, None]
    votes = np.c_[np.where(X[:, :2] > 0.5, 1, -1), np.where(X[:, 2] < -1.5, 0, -1)]
    for family in WeakLogisticRegression, WeakLinearClassifier:
        model = family(mixing=Annotators())
        assert np.mean(model.fit(X, votes).predict(X) == y) < 0.8
        model.set_params(class_prior={1: 0.1, 0: 0.9})
        assert np.mean(model.fit(X, votes).predict(X) == y) > 0.92


def test_shares_by_position_by_name_and_as_counts_agree():
    X, Z, _ = blobs()
    Z = pd.DataFrame(Z, columns=list("cab"))
    named = {"a": 0.3, "b": 0.3, "c": 0.4}
    fits = [
        WeakLogisticRegression(class_prior=prior).fit(X, Z).coef_
        for prior in ([0.4, 0.3, 0.3], named, pd.Series(named), [4, 3, 3])
    ]
    assert_allclose(fits, [fits[0]] * 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_prior": [0.5, 0.5]}, "each of the 3 classes"),
        ({"class_prior": [1.2, 0.1, -0.3]}, "negative"),
        ({"class_prior": [np.nan, 0.5, 0.5]}, "class_prior must"),
        ({"class_prior": {0: 0.5, 1: 0.2, "x": 0.3}}, "'x'"),
        ({"class_prior": [0.1, 0.1, 0.1]}, "sums to 0.3"),
        ({"class_prior": "balanced"}, "class_prior must"),
        ({"class_prior": 0.3}, "class_prior must"),
        ({"class_weight": {"x": 2}}, "names 'x'"),
        ({"class_weight": {0: -1}}, "not negative"),
        ({"class_weight": "uniform"}, "class_weight must"),
    ],
)
def test_bad_values(options, message):
    with pytest.raises(ValueError, match=message):
        WeakLogisticRegression(**options).fit(*blobs()[:2])


def test_shares_that_the_labels_rule_out_warn():
    X, y, _ = skewed(300)
    with pytest.warns(UserWarning, match="contradict class_prior"):
        WeakLogisticRegression(class_prior="uniform").fit(X, y)


@EVERY
def test_weights_of_one_change_nothing(model):
    X, Z, _ = blobs(100, false=0.5, spread=1.5)
    ones = clone(model).set_params(class_weight=dict.fromkeys(range(3), 1.0))
    expected = clone(model).fit(X, Z).predict_proba(X)
    assert_allclose(ones.fit(X, Z).predict_proba(X), expected, atol=1e-3)


def test_members_of_a_blend_with_known_shares_still_read_the_labels():
    X, Z, y = blobs(100)
    model = WeakAutoClassifier(class_prior=np.bincount(y), random_state=0).fit(X, Z)
    for member in model.estimators_:
        assert not member[-1].disambiguate(member[:-1].transform(X), Z)[Z == 0].any()
