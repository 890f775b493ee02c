import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression

from tests.common import blobs
from weaksk import WeakKernelLogisticRegression, WeakLogisticRegression
from weaksk.mixing import Annotators, NoisyLabels

pytestmark = pytest.mark.filterwarnings("error")


def corrupt(y, transition, seed=0):
    draws = np.random.default_rng(seed).random(len(y))
    return (draws > np.cumsum(transition, axis=0)[:, y]).sum(axis=0)


def to_next_class(rates):
    return np.diag(1 - np.array(rates)) + np.roll(np.diag(rates), 1, axis=0)


def learn(X, y, **options):
    return WeakLogisticRegression(mixing=NoisyLabels(), **options).fit(X, y)


@pytest.mark.parametrize(
    "rates", [[0.3] * 5, [0, 0.1, 0.2, 0.35, 0], [0.0] * 3, [0.05, 0.35]], ids=str
)
def test_the_transition_matrix_is_recovered(rates):
    X, _, y = blobs(4000, len(rates), 6)
    transition = to_next_class(rates)
    model = learn(X, corrupt(y, transition))
    assert_allclose(model.mixing_.transition_, transition, atol=0.05)
    assert model.score(X, y) > WeakLogisticRegression().fit(X, y).score(X, y) - 0.015


def test_a_model_that_can_memorise_its_labels_still_finds_the_noise():
    X, y = make_moons(500, noise=0.1, random_state=0)
    transition = to_next_class([0.3, 0.1])
    model = WeakKernelLogisticRegression(mixing=NoisyLabels(), gamma=30, C=30)
    model.fit(X, corrupt(y, transition))
    assert_allclose(model.mixing_.transition_, transition, atol=0.1)


def test_a_strongly_regularised_model_still_finds_the_noise():
    X, _, y = blobs(1000, spread=4)
    transition = to_next_class([0.25] * 3)
    model = learn(X, corrupt(y, transition), C=0.001)
    assert_allclose(model.mixing_.transition_, transition, atol=0.1)


def test_rows_that_repeat_with_different_labels():
    y = np.arange(3000) % 3
    transition = to_next_class([0.3, 0.2, 0.1])
    model = learn(np.eye(3)[y], corrupt(y, transition))
    assert_array_equal(model.predict(np.eye(3)), [0, 1, 2])


def test_useless_features_warn_and_leave_the_labels_as_they_are():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="cannot be identified: the features"):
        model = learn(rng.normal(size=(600, 4)), rng.integers(3, size=600))
    assert_array_equal(model.mixing_.transition_, np.eye(3))


def test_a_class_that_is_mislabelled_nearly_half_the_time_is_recovered():
    X, _, y = blobs(3000)
    model = learn(X, corrupt(y, to_next_class([0.4, 0, 0])))
    assert_allclose(model.mixing_.transition_[:, 0], [0.6, 0.4, 0], atol=0.05)
    assert model.score(X, y) > 0.93


def test_learned_noise_depends_on_neither_units_nor_the_penalty():
    X, _, y = blobs(900)
    seen = corrupt(y, to_next_class([0.2] * 3))
    expected = learn(X, seen).mixing_.transition_
    for model in learn(X * [1, 30, 0.1, 5], seen), learn(X, seen, C=0.001):
        assert_allclose(model.mixing_.transition_, expected, atol=0.015)


def test_a_weak_penalty_does_not_memorise_the_wrong_labels():
    X, _, y = blobs(900, 5, 60, spread=4)
    X, seen = 20 * X, corrupt(y, 0.75 * np.eye(5) + 0.05)[:300]
    plain = WeakLogisticRegression().fit(X[:300], seen).score(X[300:], y[300:])
    assert learn(X[:300], seen).score(X[300:], y[300:]) > plain


def test_partial_fit_goes_on_learning_the_noise():
    X, _, y = blobs(4000)
    later = corrupt(y, to_next_class([0.3] * 3))
    model = learn(X[:400], corrupt(y, to_next_class([0.15] * 3))[:400])
    for rows in np.split(np.arange(400, 4000), 6):
        model.partial_fit(X[rows], later[rows])
    assert_allclose(model.mixing_.transition_.diagonal(), 0.715, atol=0.05)


def test_many_overlapping_classes_in_few_rows_are_not_noise():
    X, _, y = blobs(400, 10, 10, spread=1.2)
    assert learn(X, y).mixing_.transition_.diagonal().mean() > 0.85


@pytest.mark.parametrize(("distance", "rate"), [(3, 0.4), (2, 0.42), (6, 0.45)])
def test_a_rare_label_on_rows_of_a_common_class_does_not_swallow_it(distance, rate):
    rng = np.random.default_rng(0)
    y = rng.choice(4, 4000, p=[0.5, 0.25, 0.22, 0.03])
    X = rng.normal(size=(4000, 5)) + distance * np.eye(4, 5)[y]
    region = (y == 0) & (X[:, 4] > 0)
    X[region, 3:] += [distance / 2, distance]
    seen = np.where(region & (rng.random(4000) < rate), 3, y)
    ignored = LogisticRegression().fit(X, seen, np.full(4000, 0.1))  # C=0.1
    one_source = WeakLogisticRegression(mixing=Annotators(), C=0.1).fit(
        X, seen[:, None]
    )
    for model in learn(X, seen, C=0.1), one_source:
        assert np.mean(model.predict(X) == y) > ignored.score(X, y) - 0.015


def test_stated_shares_settle_noise_that_the_features_leave_open():
    X, _, y = blobs(4000, 2, spread=1.2)
    seen = corrupt(y, to_next_class([0.3, 0]))
    transition = learn(X, seen, class_prior=[0.5, 0.5]).mixing_.transition_
    assert_allclose(transition @ [0.5, 0.5], np.bincount(seen) / 4000, atol=0.01)
    assert_allclose(transition, to_next_class([0.3, 0]), atol=0.06)


def test_missing_labels_and_an_absent_class():
    X, _, y = blobs(900)
    Z = np.eye(4)[corrupt(y, to_next_class([0.2] * 3))]
    Z[::3] = 1
    kept = np.arange(900) % 3 > 0
    model = learn(X, Z)
    assert_allclose(
        model.mixing_.transition_, learn(X[kept], Z[kept]).mixing_.transition_
    )
    assert model.score(X, y) > 0.93


def test_a_labelled_transition_is_matched_by_name():
    frame = pd.DataFrame([[0.3, 0.9], [0.7, 0.1]], ["a", "b"], ["b", "a"])
    model = WeakLogisticRegression(mixing=NoisyLabels(transition=frame))
    model.fit([[0], [1], [2], [3]], list("abab"))
    assert_allclose(model.mixing_.transition_, [[0.9, 0.3], [0.1, 0.7]])


def test_unknown_rates_need_a_classifier():
    with pytest.raises(ValueError, match="from labels alone"):
        NoisyLabels().likelihood(np.eye(3))
    with pytest.raises(ValueError, match="from labels alone"):
        NoisyLabels().sample([0, 1], 2)
