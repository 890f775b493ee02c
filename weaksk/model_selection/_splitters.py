"""Splits that are stratified by weak labels."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.utils import _safe_indexing, check_random_state, indexable

from weaksk._fit._folds import read_groups
from weaksk._utils import Array, Matrix, Saved, count_rows, row_blocks
from weaksk._utils._strata import assign_folds, assign_groups, hold_out, largest_entries
from weaksk.labels._alignment import check_alignment
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import as_mixing


class WeakStratifiedKFold(Saved, model_selection.BaseCrossValidator):
    """K folds that each hold the same mix of weak labels.

    Every label pattern is spread evenly, rare classes first, and so are the
    unlabelled rows. Votes and real-valued labels are stratified by the classes
    that they favour most. A class may have fewer rows than there are folds.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to draw the folds at random. Otherwise the rows of each pattern go
        to the folds in consecutive runs.
    random_state : int, RandomState instance or None, default=None
        Seeds the shuffle.
    mixing : MixingModel, default=None
        Decides how ``y`` is read. Needed for votes and real-valued labels.

    Examples
    --------
    >>> from weaksk.model_selection import WeakStratifiedKFold
    >>> y = [{"a"}, {"a"}, {"a", "b"}, {"a", "b"}, {"c"}, {"c"}]
    >>> [test.tolist() for _, test in WeakStratifiedKFold(2).split(range(6), y)]
    [[0, 2, 4], [1, 3, 5]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: Any = None,
        mixing: MixingModel | None = None,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer from 2; got {n_splits!r}.")
        if not shuffle and random_state is not None:
            raise ValueError("random_state has no effect unless you set shuffle=True.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.mixing = mixing

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training and the test rows of each fold.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            Only its length is used.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, in any form of :doc:`/labels`.
        groups : array-like of shape (n_rows,), default=None
            Each row's group. Only :class:`WeakStratifiedGroupKFold` uses them.

        Yields
        ------
        train, test : ndarray
        """
        rng = check_random_state(self.random_state) if self.shuffle else None
        folds = self._assign(_strata(X, y, self.mixing), groups, rng)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are ignored."""
        return self.n_splits

    def _assign(self, strata: Matrix, groups: Any, rng: Any) -> Array:
        if groups is not None:
            warnings.warn(
                "The groups parameter is ignored by WeakStratifiedKFold. To keep "
                "groups together, use WeakStratifiedGroupKFold.",
                stacklevel=3,
            )
        return assign_folds(strata, self.n_splits, rng)


class WeakStratifiedGroupKFold(WeakStratifiedKFold):
    """K folds that keep groups whole, with as even a mix of weak labels as they allow.

    ``split`` needs ``groups``, and asks metadata routing for them.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to the number of groups.
    shuffle : bool, default=False
        Whether to deal out groups of equal size in random order.
    random_state : int, RandomState instance or None, default=None
        Seeds the shuffle.
    mixing : MixingModel, default=None
        Decides how ``y`` is read. Needed for votes and real-valued labels.

    See Also
    --------
    WeakStratifiedKFold : For rows that are independent.

    Examples
    --------
    >>> from weaksk.model_selection import WeakStratifiedGroupKFold
    >>> y, groups = [{"a"}] * 4 + [{"b", "c"}] * 4, list("ppqqrrss")
    >>> [t.tolist() for _, t in WeakStratifiedGroupKFold(2).split(y, y, groups)]
    [[0, 1, 4, 5], [2, 3, 6, 7]]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def _assign(self, strata: Matrix, groups: Any, rng: Any) -> Array:
        if groups is None:
            raise ValueError(
                "WeakStratifiedGroupKFold needs groups=, one for each row."
            )
        codes = read_groups(groups, strata.shape[0], self.n_splits)
        marks, weight = largest_entries(strata), np.ones(len(codes))
        return assign_groups(marks, weight, codes, self.n_splits, rng)


def train_test_split(
    X: Any,
    y: Any,
    *arrays: Any,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
    mixing: MixingModel | None = None,
) -> list[Any]:
    """Split rows at random into two parts with the same mix of weak labels.

    The training part gets a row of every class, however rare.

    Parameters
    ----------
    X : array-like of shape (n_rows, ...)
        The features.
    y : array-like of shape (n_rows,) or (n_rows, n_classes)
        Weak labels, in any form of :doc:`/labels`.
    *arrays : array-like of shape (n_rows, ...)
        Anything else to split alike, such as weights.
    test_size, train_size : float or int, default=None
        A share or a number of rows. By default a quarter is held out.
    random_state : int, RandomState instance or None, default=None
        Seeds the draw.
    shuffle : bool, default=True
        If False, the test rows follow the training rows and nothing is stratified.
    stratify : array-like, default=None
        Weak labels to stratify by in place of ``y``.
    mixing : MixingModel, default=None
        Decides how those labels are read. Needed for votes and real-valued labels.

    Returns
    -------
    list
        The training and the test part of each input, in its own type.

    Examples
    --------
    >>> from weaksk.datasets import make_weak_classification
    >>> from weaksk.model_selection import train_test_split
    >>> X, Z, _ = make_weak_classification(random_state=0)
    >>> X_train, X_test, Z_train, Z_test = train_test_split(X, Z, random_state=0)
    >>> Z_train.shape, Z_test.shape
    ((75, 3), (25, 3))
    """
    check_alignment(X, y, count_rows(X))
    inputs = indexable(X, y, *arrays)
    parts = model_selection.train_test_split(
        np.arange(count_rows(X)),
        test_size=test_size,
        train_size=train_size,
        shuffle=False,
    )
    if shuffle:
        strata = _strata(X, y if stratify is None else stratify, mixing)
        rng = check_random_state(random_state)
        parts = hold_out(strata, len(parts[0]), len(parts[1]), rng)
    elif stratify is not None:
        raise ValueError("A stratified split must shuffle. Set shuffle=True.")
    return [_safe_indexing(each, part) for each in inputs for part in parts]


def _strata(X: Any, y: Any, mixing: MixingModel | None) -> Matrix:
    """Return a column per class, largest where the label favours the class."""
    model = as_mixing(mixing)
    labels = model.read(y)
    check_alignment(X, y, count_rows(X))
    if model.traits.has_sets:
        return labels.values
    blocks = row_blocks(len(labels), len(labels.classes))
    return np.concatenate([model.agreement(labels.block(rows)) for rows in blocks])
