import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from weaksk._utils._strata import assign_folds


def random_sets(n_samples, n_classes, rate, seed=0):
    rng = np.random.RandomState(seed)
    Z = rng.rand(n_samples, n_classes) < rate
    Z[np.arange(n_samples), rng.randint(n_classes, size=n_samples)] = True
    return Z


def spread(folds):
    return np.ptp(np.bincount(folds, minlength=5))


def test_balanced_one_hot_rows_give_the_folds_of_scikit_learn():
    y = np.repeat([0, 1, 2], 30)
    folds = assign_folds(np.eye(3)[y], 5)
    for fold, (_, test) in enumerate(StratifiedKFold(5).split(y, y)):
        assert_array_equal(np.flatnonzero(folds == fold), test)


@pytest.mark.parametrize("random_state", [None, 0, 1])
def test_sizes_patterns_and_the_rarest_class_are_even(random_state):
    Z = random_sets(503, 6, 0.3)
    Z[10:, 4] = False
    folds = assign_folds(Z, 5, random_state)
    assert spread(folds) <= 1
    assert spread(folds[Z[:, 4]]) <= 1
    for pattern in np.unique(Z, axis=0):
        assert spread(folds[(pattern == Z).all(axis=1)]) <= 1


@pytest.mark.parametrize("n_classes", [4, 80])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.coo_matrix])
def test_sparse_rows_give_the_same_folds_and_stay_unchanged(container, n_classes):
    rows = random_sets(200, n_classes, 0.2) * np.random.RandomState(0).randint(
        3, size=(200, n_classes)
    )
    given = container(rows)
    assert_array_equal(assign_folds(given, 4, 0), assign_folds(rows, 4, 0))
    assert_array_equal(given.toarray(), rows)


def test_real_rows_are_stratified_by_their_largest_entry():
    rows = np.random.RandomState(0).dirichlet(np.ones(4), 300)
    folds = assign_folds(rows, 5, 0)
    assert all(spread(folds[rows.argmax(axis=1) == k]) <= 1 for k in range(4))


def test_thousands_of_classes_are_each_spread_evenly():
    y = np.random.RandomState(0).permutation(np.repeat(np.arange(5000), 5))
    rows = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), y)))
    assert len(np.unique(y * 5 + assign_folds(rows, 5, 0))) == len(y)


def test_the_seed_matters_when_no_two_rows_are_alike():
    Z = random_sets(500, 40, 0.3)
    first, second = assign_folds(Z, 5, 0), assign_folds(Z, 5, 1)
    assert np.bincount(first * 5 + second).max() < 45  # 100 if only renumbered


def test_more_splits_than_rows():
    with pytest.raises(ValueError, match="fewer splits"):
        assign_folds(np.eye(2), 3)
