"""Balanced accuracy and F1 from weak labels, and thresholds tuned by them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    TunedThresholdClassifierCV,
)

from tests.common import blobs
from weaksk import WeakLogisticRegression
from weaksk.metrics import unbiased_accuracy
from weaksk.mixing import (
    Annotators,
    Complementary,
    Independent,
    NoisyLabels,
    PositiveUnlabeled,
    SoftLabels,
)
from weaksk.model_selection import get_scorer

X, Y = make_classification(6000, weights=[0.93], flip_y=0, random_state=0)
NOISE = NoisyLabels(rate=0.2)
NOISY = NOISE.sample(Y, 2, 0).argmax(axis=1)


NAMES = ["balanced_accuracy", "f1", "f1_macro", "roc_auc", "average_precision"]


@pytest.mark.parametrize("name", NAMES)
def test_clean_labels_score_as_in_scikit_learn(name):
    model, weight = WeakLogisticRegression().fit(X, Y), np.arange(len(Y))
    expected = sklearn.metrics.get_scorer(name)(model, X, Y, sample_weight=weight)
    assert get_scorer(name)(model, X, Y, weight) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "theirs"), [("roc_auc", "roc_auc_ovr"), ("average_precision",) * 2]
)
def test_rankings_of_three_classes_with_ties(name, theirs):
    X, _, y = blobs(spread=1)
    X = X.round()[:, :2]
    model = WeakLogisticRegression().fit(X, y)
    expected = sklearn.metrics.get_scorer(theirs)(model, X, y)
    assert get_scorer(name)(model, X, y) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_rankings_are_right_on_average_under_noise(name):
    rows = slice(1500)
    model = WeakLogisticRegression().fit(X[:100], Y[:100])
    noisy = (NOISE.sample(Y[rows], 2, seed) for seed in range(100))
    found = [get_scorer(name, NOISE)(model, X[rows], each) for each in noisy]
    expected = sklearn.metrics.get_scorer(name)(model, X[rows], Y[rows])
    assert np.mean(found) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("kind", [Annotators(), SoftLabels()], ids=repr)
def test_every_scorer_takes_true_labels_in_place_of_a_table(kind):
    votes = np.column_stack([NOISE.sample(Y, 2, s).argmax(axis=1) for s in range(3)])
    labels = votes if isinstance(kind, Annotators) else np.eye(2)[votes].mean(axis=1)
    model = WeakLogisticRegression(mixing=kind).fit(X[:500], labels[:500])
    equals = {name: (name, 1) for name in NAMES} | {
        "covering_rate": ("accuracy", 1),
        "unbiased_accuracy": ("accuracy", 1),
        "neg_weak_log_loss": ("neg_log_loss", 1),
        "neg_virtual_brier": ("neg_brier_score", 2),
        "approximated_accuracy": ("accuracy", 1),
    }
    for ours, (theirs, factor) in equals.items():
        expected = factor * sklearn.metrics.get_scorer(theirs)(model, X, Y)
        for mixing, truth in (None, Y), (kind, pd.Series(Y, name="truth")):
            assert get_scorer(ours, mixing)(model, X, truth) == pytest.approx(expected)


def test_the_column_of_a_lone_labeller_stays_votes():
    votes = np.where(np.arange(500) % 2, Y[:500], -1)
    model = WeakLogisticRegression(mixing=Annotators()).fit(X[:500], votes)
    found = get_scorer("covering_rate")(model, X[:500], votes)
    assert found == pytest.approx(model.score(X[1:500:2], Y[1:500:2]))


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1_macro", "roc_auc"])
@pytest.mark.parametrize(
    "mixing", [Independent(beta=0.4), Complementary(), NoisyLabels(0.3)], ids=repr
)
def test_weak_labels_score_as_the_true_ones(name, mixing):
    X, _, y = blobs(30_000, spread=1.5)
    kept = (y > 0) | (np.arange(len(y)) % 4 == 0)
    X, y = X[kept], y[kept]
    model = WeakLogisticRegression().fit(X[:500], y[:500])
    found = get_scorer(name, mixing)(model, X, mixing.sample(y, 3, 0))
    theirs = sklearn.metrics.get_scorer(name.replace("auc", "auc_ovr"))
    assert found == pytest.approx(theirs(model, X, y), 0.03)


def test_f1_borrows_the_estimators_mixing_and_its_positive_class():
    seen = np.where(Y * (np.arange(len(Y)) % 2), "fraud", "other")
    model = WeakLogisticRegression(mixing=PositiveUnlabeled(0.5, "fraud")).fit(X, seen)
    true = f1_score(Y, model.predict(X) == "fraud")
    assert get_scorer("f1")(model, X, seen) == pytest.approx(true, abs=0.06)
    other = pickle.loads(pickle.dumps(get_scorer("f1", pos_label="other")))
    assert other(model, X, seen) > 0.95
    with pytest.raises(ValueError, match="pos_label=1 is one"):
        get_scorer("f1", NOISE)(model, X, seen)


@pytest.mark.parametrize("routing", [False, True])
def test_a_threshold_tuned_on_noisy_labels(routing):
    model = WeakLogisticRegression(mixing=NOISE)
    with sklearn.config_context(enable_metadata_routing=routing):
        plain, weak = (
            TunedThresholdClassifierCV(model, scoring=scorer).fit(X, NOISY).predict(X)
            for scorer in ("f1", get_scorer("f1", NOISE))
        )
    assert f1_score(Y, weak) > f1_score(Y, plain) + 0.2


def test_a_threshold_cannot_be_tuned_on_probabilities():
    scorer = get_scorer("neg_weak_log_loss")
    with pytest.raises(ValueError, match="no threshold changes"):
        TunedThresholdClassifierCV(WeakLogisticRegression(), scoring=scorer).fit(X, Y)


def test_a_threshold_tuned_on_votes():
    votes = np.column_stack([NOISE.sample(Y, 2, s).argmax(axis=1) for s in range(5)])
    model = WeakLogisticRegression(mixing=Annotators()).fit(X, votes)
    proba, scorer = model.predict_proba(X)[:, 1], get_scorer("f1", model.mixing_)
    for threshold in 0.001, 0.3, 0.9:
        cut = FixedThresholdClassifier(FrozenEstimator(model), threshold=threshold)
        assert scorer(cut, X, votes) == pytest.approx(
            f1_score(Y, proba >= threshold), abs=0.05
        )


@pytest.mark.parametrize(
    ("companion", "mixing"), [(0.5, None), (0, Independent(beta=0.02))]
)
def test_unbiased_accuracy_warns_of_labels_that_reject_its_model(companion, mixing):
    y = np.arange(1000) % 6
    Z = Independent(beta=0.2).sample(y, 6, 0)
    unbiased_accuracy(Z, y)
    rows = np.arange(int(companion * len(y)))
    Z[rows, y[rows] ^ 1] = 1
    with pytest.warns(UserWarning, match="labels reject the model.*plan_checks"):
        unbiased_accuracy(Z, y, mixing=mixing)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(5))
def test_unbiased_accuracy_takes_labels_that_follow_its_model(seed):
    y = np.arange(1000) % 6
    estimate = unbiased_accuracy(Independent(beta=0.3).sample(y, 6, seed), y).estimate
    assert estimate == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("wrap", [CalibratedClassifierCV, BaggingClassifier])
def test_the_mixing_is_found_inside_a_wrapper(wrap):
    model = wrap(WeakLogisticRegression(mixing=NOISE)).fit(X[:600], NOISY[:600])
    found, stated = (get_scorer("balanced_accuracy", each) for each in (None, NOISE))
    assert found(model, X, NOISY) == pytest.approx(stated(model, X, NOISY))
