import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import blobs
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.inspection import review_labels
from weaksk.mixing import Annotators, Independent, Likelihoods, NoisyLabels, SoftLabels

X, Z, y = blobs(200, 4, spread=5)
wrong = np.arange(200) < 6
bad = np.where(wrong[:, None], np.eye(4, dtype=int)[(y + 1) % 4], Z)
noisy = (y + wrong) % 4


def test_probability_is_the_out_of_fold_posterior():
    model = WeakLogisticRegression(mixing=Independent(beta=[0.2, 0.3, 0.3, 0.5]))
    review = review_labels(model, X, Z, cv=KFold(2)).sort_index()
    for train, test in KFold(2).split(X):
        posterior = model.fit(X[train], Z[train]).disambiguate(X[test], Z[test])
        assert_allclose(review["probability"][test], posterior.max(axis=1))
        assert_array_equal(review["best_candidate"][test], posterior.argmax(axis=1))


@pytest.mark.parametrize(
    ("labels", "model"),
    [
        (bad, WeakLogisticRegression()),
        (noisy, WeakLogisticRegression(mixing=NoisyLabels(0.1))),
        (noisy, WeakLogisticRegression(mixing=NoisyLabels())),
        (bad * 0.5, WeakLogisticRegression(mixing=Likelihoods())),
        (np.eye(4)[noisy], WeakLinearClassifier(mixing=SoftLabels())),
    ],
)
def test_wrong_labels_come_first(labels, model):
    review = review_labels(model, X, labels, cv=3)
    assert set(review.index[:6]) == set(range(6))
    assert review["probably_outside"].is_monotonic_decreasing
    assert 4 <= review["probably_outside"].sum() <= 7
    assert np.mean(review.sort_index()["best_candidate"] == y) > 0.93


def test_votes():
    votes = np.column_stack(
        [NoisyLabels(0.3).sample(y, 4, s).argmax(axis=1) for s in range(3)]
    )
    votes[0] = -1
    review = review_labels(WeakLogisticRegression(mixing=Annotators()), X, votes, cv=3)
    review = review.sort_index()
    assert review["candidates"][0] == (0, 1, 2, 3)
    assert review["candidates"][1] == tuple(np.unique(votes[1]))
    assert np.mean(review["best_candidate"] == y) > 0.93
    missed = (votes[1:] != y[1:, None]).all(axis=1)
    assert review["probably_outside"][1:][missed].mean() > 0.5


def test_fitted_search_names_and_an_index_with_repeats():
    index = pd.Index([f"row {k // 2}" for k in range(200)], name="id")
    names = np.array(["<b>", "$a$", "дуб", "ash"])
    frame, labels = pd.DataFrame(X, index), pd.DataFrame(bad, columns=names)
    pipeline = make_pipeline(StandardScaler(), WeakLogisticRegression())
    search = GridSearchCV(pipeline, {}, cv=2).fit(frame, labels)
    review = review_labels(search, frame, labels, cv=3)
    assert review.index.name == "id"
    assert sorted(review.index) == sorted(index)
    assert set(review.index[:6]) == set(index[:6])
    assert sorted(review["predicted"][:6]) == sorted(names[y[:6]])
    assert "<b>" not in review._repr_html_()


def test_needs_probabilities():
    with pytest.raises(ValueError, match="needs predict_proba"):
        review_labels(WeakLinearClassifier(loss="ova_hinge"), X, Z)


@pytest.mark.parametrize("is_searched", [False, True])
def test_a_frozen_model_reviews_as_it_was_fitted(is_searched):
    model = WeakLogisticRegression(mixing=NoisyLabels(rate=0.1))
    outer = GridSearchCV(model, {}, cv=KFold(2)) if is_searched else model
    outer.fit(X[100:], noisy[100:])
    review = review_labels(FrozenEstimator(outer), X[:100], noisy[:100]).sort_index()
    assert_array_equal(review["predicted"], outer.predict(X[:100]))
    assert review["probably_outside"][:6].sum() >= 5


def test_answered_rows_come_last_and_are_not_flagged():
    first = review_labels(WeakLogisticRegression(), X, bad, cv=3).index[:8]
    sheet = pd.DataFrame({"row": first, "true_class": [*y[first[:7]], None]})
    again = review_labels(WeakLogisticRegression(), X, bad, checked=sheet, cv=3)
    assert set(again.index[-8:]) == set(first)
    assert not again["probably_outside"][first].any()
    assert_array_equal(again["best_candidate"][first[:7]], y[first[:7]])


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_copies_of_a_row_do_not_vouch_for_each_other(form):
    rows = np.r_[np.arange(200), np.repeat(np.arange(6), 9)]
    memorable = np.c_[X, 5 * np.eye(200)[:, :6]][rows]
    review = review_labels(WeakLogisticRegression(), form(memorable), noisy[rows], cv=3)
    assert review["probably_outside"].sort_index()[wrong[rows]].mean() > 0.8


def test_rows_that_are_never_tested_come_last():
    with pytest.warns(UserWarning, match="never tests 50 of the 200 rows"):
        review = review_labels(WeakLogisticRegression(), X, Z, cv=TimeSeriesSplit(3))
    assert list(review.index[-50:]) == list(range(50))
    assert review["probability"].isna().sum() == 50
