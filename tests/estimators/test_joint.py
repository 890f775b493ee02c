"""Mixing models that are learned with the classifier, in every estimator and tool."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import all_estimators, blobs, exact_estimators, name_of
from weaksk import WeakLogisticRegression, vote_table
from weaksk.inspection import review_labels
from weaksk.mixing import Annotators, NoisyLabels
from weaksk.model_selection import WeakStratifiedKFold, get_scorer

NAMES = np.array(["ash", "elm", "oak"])
SCORERS = [
    "covering_rate",
    "neg_weak_log_loss",
    "approximated_accuracy",
    "neg_virtual_brier",
    "unbiased_accuracy",
]

pytestmark = pytest.mark.parametrize(
    "mixing", [NoisyLabels(), Annotators()], ids=name_of
)


def problem(mixing, n_rows=300):
    """Return features, labels of which a quarter name the next class, and the truth."""
    X, _, y = blobs(n_rows, spread=4)
    rng = np.random.default_rng(1)
    seen = NAMES[(y[:, None] + (rng.random((n_rows, 3)) < 0.25)) % 3]
    if isinstance(mixing, NoisyLabels):
        return X, pd.Series(seen[:, 0]), NAMES[y]
    return X, vote_table(np.where(rng.random(seen.shape) < 0.5, seen, "")), NAMES[y]


def matrices(model):
    mixing = model.mixing_
    return mixing.confusion_ if isinstance(mixing, Annotators) else mixing.transition_


@pytest.mark.parametrize("estimator", all_estimators(), ids=name_of)
def test_every_estimator_learns_the_mixing(estimator, mixing):
    X, y, truth = problem(mixing, 600)
    model = clone(estimator).set_params(mixing=mixing).fit(X, y)
    assert np.mean(model.predict(X) == truth) > 0.9
    assert np.mean(matrices(model).diagonal(0, -2, -1)) == pytest.approx(0.75, abs=0.1)
    assert not hasattr(mixing, "classes_")


@pytest.mark.parametrize(
    "estimator",
    exact_estimators(),
    ids=name_of,
)
def test_weights_equal_repeated_rows_in_any_order(estimator, mixing):
    X, y, _ = problem(mixing, 90)
    rng = np.random.default_rng(0)
    weight = rng.integers(4, size=len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), weight))
    estimator = clone(estimator).set_params(mixing=mixing)
    if "tol" in estimator.get_params():
        estimator.set_params(tol=1e-6)
    weighted = clone(estimator).fit(X, y, sample_weight=weight)
    repeated = estimator.fit(X[rows], y.iloc[rows])
    assert_allclose(matrices(weighted), matrices(repeated), atol=1e-6)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


def test_sparse_features_give_the_same_estimate(mixing):
    X, y, _ = problem(mixing)
    model = WeakLogisticRegression(mixing=mixing)
    expected = matrices(model.fit(X, y))
    assert_allclose(matrices(model.fit(sparse.csr_array(X), y)), expected, atol=0.01)


@pytest.mark.filterwarnings("ignore:The transition matrix cannot be identified")
def test_every_scorer_rejects_a_crippled_pipeline(mixing):
    X, y, _ = problem(mixing)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), WeakLogisticRegression(mixing=mixing)),
        {"weaklogisticregression__C": [1e-6, 1]},
        scoring={name: get_scorer(name, mixing) for name in SCORERS},
        cv=WeakStratifiedKFold(3, mixing=mixing),
        refit=False,
        error_score="raise",
    ).fit(X, y)
    for name in SCORERS:
        crippled, sound = search.cv_results_[f"mean_test_{name}"]
        assert crippled < sound, name


def test_review_flags_the_wrong_labels(mixing):
    X, y, truth = problem(mixing, 600)
    review = review_labels(
        WeakLogisticRegression(mixing=mixing), X, y, cv=3
    ).sort_index()
    wrong = [
        t not in named for t, named in zip(truth, review["candidates"], strict=True)
    ]
    assert np.mean(wrong) > 0.05
    assert np.mean(review["probably_outside"] == wrong) > 0.98
