"""What a whole bag tells about its rows."""

import itertools

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from tests.common import blobs
from weaksk import WeakLogisticRegression
from weaksk.mixing import Proportions
from weaksk.mixing._bags import _owed
from weaksk.mixing._base import fitted_to


def e_step(shares, proba):
    """With the shares as the overall ones, Bayes' rule alone would change nothing."""
    return fitted_to(Proportions(), shares)[0].e_step(
        shares, np.ones(len(proba)), proba, None
    )


def test_posteriors_come_near_those_of_every_arrangement_of_a_bag():
    proba = np.random.default_rng(0).dirichlet(np.ones(3), 8)
    orders = np.unique(list(itertools.permutations([0, 0, 0, 0, 1, 1, 1, 2])), axis=0)
    chance = proba[range(8), orders].prod(axis=1)
    exact = np.average(np.eye(3)[orders], axis=0, weights=chance)
    shares = np.tile([0.5, 0.38, 0.12], (8, 1))
    found = e_step(shares, proba)
    assert_allclose(found, exact, atol=0.04)
    assert_allclose(found.sum(axis=0), [4, 3, 1], atol=1e-3)


def test_part_of_a_bag_and_missing_labels_are_left_alone():
    proba = np.random.default_rng(0).dirichlet(np.ones(2), 5)
    shares = np.array([[0.5, 0.5]] * 3 + [[0, 0]] * 2)
    assert_allclose(e_step(shares, proba), proba)


def test_probabilities_are_those_of_a_fit_on_true_labels():
    X, _, y = blobs(3000, spread=2.5)
    shares = pd.get_dummies(y).groupby(np.arange(3000) // 20).transform("mean")
    found = WeakLogisticRegression(mixing=Proportions()).fit(X, shares).predict_proba(X)
    assert (
        np.abs(found - WeakLogisticRegression().fit(X, y).predict_proba(X)).mean()
        < 0.02
    )


def test_a_bag_of_sets_holds_each_of_its_candidates():
    proba = np.array([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4]])
    orders = np.array(list(itertools.product([0, 1], repeat=3)))[1:-1]
    chance = proba[range(3), orders].prod(axis=1)
    exact = np.average(np.eye(2)[orders], axis=0, weights=chance)
    joint = proba * _owed(np.ones((3, 2)), proba, np.zeros(3, int)).reshape(3, 2)
    assert_allclose(joint / joint.sum(axis=1, keepdims=True), exact, atol=0.04)
