"""The inner folds of every estimator: stratified on the labels, with groups whole."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import check_cv

from weaksk._fit._sample import Sample, Splits
from weaksk._utils import Array, Matrix, as_pandas, name_some, row_blocks
from weaksk._utils._strata import assign_groups, largest_entries
from weaksk.labels._alignment import check_alignment
from weaksk.mixing._base import MixingModel

N_FOLDS = 3
# Rows that repeat this often are levels of a category, which new rows will share, and
# not copies of one case.
_MOST_COPIES = 4


def with_folds(sample: Sample, cv: Any, X: Any, y: Any, groups: Any) -> Sample:
    """Attach the user's groups, and the folds of a ``cv`` that is not a number."""
    if groups is not None:
        check_alignment(X, y, len(sample), groups=groups)
        n_folds = int(cv) if isinstance(cv, Integral) else 1
        groups = read_groups(groups, len(sample), n_folds)
        labels = replace(sample.labels, is_grouped=True)
        sample = replace(sample, labels=labels, groups=groups)
    if cv is None or isinstance(cv, Integral):
        return sample
    splits = check_cv(cv).split(X, y, sample.groups)
    rows = np.arange(len(sample))
    splits = [(np.sort(rows[train]), np.sort(rows[test])) for train, test in splits]
    if (codes := sample.groups) is not None and any(
        np.intersect1d(codes[train], codes[test]).size for train, test in splits
    ):
        warnings.warn(
            "cv puts rows of one group on both sides of a fold. Pass a number of "
            "folds, or a group splitter such as WeakStratifiedGroupKFold.",
            stacklevel=4,
        )
    return replace(sample, splits=splits)


def read_groups(groups: Any, n_rows: int, n_folds: int) -> Array:
    """Check the user's groups, and number them whatever the order of the rows."""
    groups = as_pandas(groups)
    values = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    if values.shape not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"groups must have one entry for each of the {n_rows} rows; got shape "
            f"{values.shape}."
        )
    codes, names = pd.factorize(values.ravel(), sort=True)
    if (codes < 0).any():
        raise ValueError(
            f"groups is missing in row {name_some(np.flatnonzero(codes < 0))}. Give "
            "each such row a group, of its own if it belongs to none."
        )
    if len(names) < n_folds:
        raise ValueError(
            f"There are {len(names)} groups, fewer than the {n_folds} folds. Use "
            "fewer folds, or finer groups."
        )
    return codes


def refuse_lone_group(sample: Sample) -> None:
    """Refuse to hold out the only group, unless it is a few copies of one row."""
    groups = sample.groups
    if groups is not None and len(groups) >= _MOST_COPIES and not np.ptp(groups):
        raise ValueError(
            "All labelled rows are in one group, fewer groups than the folds that "
            "this fit holds out. Use finer groups, or pass none."
        )


def inner_folds(
    sample: Sample,
    mixing: MixingModel,
    n_folds: int,
    rng: np.random.RandomState | None = None,
    enough: float = np.inf,
) -> Splits:
    """Return the user's folds, or as many of ``n_folds`` as hold out ``enough`` rows.

    Every row must have a weight. Without ``rng`` the folds follow from the rows'
    content, so that their order is immaterial and weights act as repeats.
    """
    if sample.splits is not None:
        if splits := [split for split in sample.splits if all(map(len, split))]:
            return splits
        raise ValueError(
            "cv gives no fold with labelled rows on both sides. Pass a number of "
            "folds, or a list of (train, test) positions that has some."
        )
    refuse_lone_group(sample)
    rows = np.arange(len(sample))
    groups = (sample if rng else with_copies_grouped(sample)).groups
    groups = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    if not groups.any():  # There is nothing to hold out.
        return [(rows, rows)]
    marks = sample.map_labels(lambda y, _: largest_entries(mixing.agreement(y)))
    weight, n_folds = sample.weights, min(n_folds, groups.max() + 1)
    fold = assign_groups(sparse.vstack(marks), weight, groups, n_folds, rng or 0)
    n_used = 1 + np.searchsorted(np.bincount(fold).cumsum(), enough)
    return [(rows[fold != k], rows[fold == k]) for k in range(min(n_used, n_folds))]


@np.errstate(over="ignore", invalid="ignore")
def with_copies_grouped(sample: Sample) -> Sample:
    """Unless there are groups, number the distinct rows by distance from the mean."""
    X = sample.X
    is_numbers = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    if sample.groups is not None or not (is_numbers or sparse.issparse(X)):
        return sample
    mean = np.sum(sample.each(_sum_rows), axis=0) / sample.total_weight
    distance = np.concatenate(sample.each(lambda part: _distances(part.X, mean)))
    order = np.argsort(distance)
    ranked = distance[order]
    is_new = np.diff(ranked, prepend=ranked[0]) > 1e-10 * np.abs(ranked)
    if len(order) >= _MOST_COPIES * (is_new.sum() + 1):
        return replace(sample, groups=np.arange(len(order)), are_copies=True)
    return replace(sample, groups=np.cumsum(is_new)[np.argsort(order)], are_copies=True)


def _sum_rows(part: Sample) -> Any:
    if sparse.issparse(part.X):
        return part.weight @ part.X
    return sum(part.weight[b] @ _finite(part.X[b]) for b in row_blocks(*part.X.shape))


def _distances(X: Matrix, mean: Array) -> Array:
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        return X.power(2).sum(axis=1) - 2 * (X @ mean)
    blocks = row_blocks(*X.shape)
    return np.concatenate([((_finite(X[b]) - mean) ** 2).sum(axis=1) for b in blocks])


def _finite(X: Array) -> Array:
    return np.where(np.isfinite(X), X, 0)
