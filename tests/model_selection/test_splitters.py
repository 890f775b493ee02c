import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score, cross_validate

from tests.common import blobs
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import Annotators, Likelihoods
from weaksk.model_selection import WeakStratifiedKFold, get_scorer, train_test_split

X, y = load_iris(return_X_y=True)
Z = np.eye(3, dtype=int)[y]


@pytest.mark.parametrize(
    "estimator", [WeakLinearClassifier(), WeakLogisticRegression()]
)
def test_iris_sorted_by_class(estimator):
    assert cross_val_score(estimator, X, Z, cv=WeakStratifiedKFold(3)).min() > 0.9


@pytest.mark.parametrize("as_matrix", [True, False])
def test_a_class_with_one_row_scores_finitely_in_every_fold(as_matrix):
    labels = np.r_[3, y[1:]]
    names = ["covering_rate", "neg_weak_log_loss", "neg_virtual_brier"]
    results = cross_validate(
        WeakLogisticRegression(),
        X,
        np.eye(4)[labels] if as_matrix else labels,
        cv=WeakStratifiedKFold(3),
        scoring={name: get_scorer(name) for name in names},
        return_estimator=True,
        error_score="raise",
    )
    assert all(np.isfinite(results[f"test_{name}"]).all() for name in names)
    if as_matrix:
        for fitted in results["estimator"]:
            assert fitted.predict_proba(X).shape == (150, 4)
            assert np.isfinite(fitted.decision_function(X)).all()


@pytest.mark.parametrize(
    ("labels", "mixing"),
    [
        (y, None),
        (sparse.csr_matrix(Z), None),
        ([{label} for label in y], None),
        (pl.DataFrame(Z), None),
        (Z * 0.5 + 0.1, Likelihoods()),
        (np.column_stack([y, y, np.roll(y, 70)]), Annotators()),
    ],
)
def test_every_form_of_label_is_stratified(labels, mixing):
    cv = WeakStratifiedKFold(5, shuffle=True, random_state=0, mixing=mixing)
    tests = [test for _, test in cv.split(X, labels)]
    assert_array_equal(np.sort(np.concatenate(tests)), np.arange(150))
    assert all(list(np.bincount(y[test])) == [10, 10, 10] for test in tests)
    parts = train_test_split(X, labels, y, test_size=30, random_state=0, mixing=mixing)
    assert type(parts[2]) is type(labels)
    assert np.ptp(np.bincount(parts[-1])) <= 2


@pytest.mark.parametrize("seed", range(5))
def test_few_labelled_rows_reach_every_fold(seed):
    few = np.where(np.isin(np.arange(150), [0, 1, 50, 51, 100])[:, None], Z, 1)
    cv = WeakStratifiedKFold(5, shuffle=True, random_state=seed)
    assert all((few[test].sum(axis=1) == 1).sum() == 1 for _, test in cv.split(X, few))


def test_seeds():
    def first_test(seed):
        cv = WeakStratifiedKFold(shuffle=True, random_state=seed)
        return next(cv.split(X, Z))[1].tolist()

    assert first_test(0) == first_test(0) != first_test(1)


def test_bad_arguments():
    with pytest.raises(ValueError, match="n_splits"):
        WeakStratifiedKFold(1)
    with pytest.raises(ValueError, match="shuffle=True"):
        WeakStratifiedKFold(random_state=0)
    with pytest.raises(ValueError, match="y is None"):
        next(WeakStratifiedKFold().split(X))
    with pytest.raises(ValueError, match=r"y\.T"):
        next(WeakStratifiedKFold().split(X, Z.T))
    with pytest.warns(UserWarning, match="GroupKFold"):
        next(WeakStratifiedKFold().split(X, Z, groups=y))
    with pytest.raises(ValueError, match="different orders"):
        train_test_split(pd.DataFrame(X), pd.DataFrame(Z)[::-1])


@pytest.mark.parametrize("seed", range(5))
def test_training_part_keeps_a_class_with_one_row(seed):
    labels = np.r_[3, y[1:]]
    *_, train, test = train_test_split(X, labels, test_size=0.9, random_state=seed)
    assert (len(train), len(test)) == (15, 135)
    assert set(train) == {0, 1, 2, 3}


def test_parts_are_disjoint_aligned_and_alike():
    X, Z, _ = blobs(1000, 4)
    parts = train_test_split(
        pd.DataFrame(X), pd.DataFrame(Z), train_size=500, test_size=200, random_state=0
    )
    X_train, X_test, Z_train, Z_test = parts
    assert X_train.index.equals(Z_train.index)
    assert X_test.index.equals(Z_test.index)
    assert len({*X_train.index, *X_test.index}) == 700
    assert (Z_train.mean() - Z_test.mean()).abs().max() < 0.02


def test_without_shuffling_the_last_rows_are_held_out():
    assert_array_equal(train_test_split(X, Z, test_size=9, shuffle=False)[1], X[-9:])
