"""Folds that do not depend on the order of the rows, nor on how they are repeated."""

from typing import Any

import numpy as np
from scipy import sparse

from weaksk._utils import Array, row_blocks
from weaksk.estimators._sample import Sample
from weaksk.mixing._base import MixingModel

_N_FOLDS = 3


def content_folds(sample: Sample, mixing: MixingModel) -> list[tuple[Array, Array]]:
    """Return training and test rows that depend on the rows' content alone.

    Copies of a row share a fold, so weights act as repeats and order is immaterial.
    """
    groups = _rank_rows(sample.X, sample.weight)
    label = mixing._agreement(sample.labels.block()).argmax(axis=1)
    n_groups = groups.max() + 1
    n_pairs = len(np.unique(label * n_groups + groups))
    if n_groups < 2 * _N_FOLDS or n_pairs > 1.5 * n_groups:
        # Too few distinct rows to hold any out, or to learn their labels by heart.
        rows = np.arange(len(groups))
        return [(rows, rows)]
    # Dealing class by class stratifies the folds.
    group_label = np.zeros(n_groups, dtype=np.intp)
    np.maximum.at(group_label, groups, label)
    fold = np.argsort(np.argsort(group_label, kind="stable"))[groups] % _N_FOLDS
    return [
        (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(_N_FOLDS)
    ]


@np.errstate(over="ignore", invalid="ignore")
def _rank_rows(X: Any, weight: Array) -> Array:
    """Number the distinct rows by their distance from the mean.

    That survives rounding, and the rotation up to which a kernel map is defined.
    """
    share = weight / weight.sum()
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        distance = X.power(2).sum(axis=1) - 2 * (X @ (share @ X))
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf":
        blocks = list(row_blocks(*X.shape))
        mean = sum(share[b] @ _finite(X[b]) for b in blocks)
        squares = [((_finite(X[b]) - mean) ** 2).sum(axis=1) for b in blocks]
        distance = np.concatenate(squares)
    else:
        return np.arange(len(weight))
    order = np.argsort(distance)
    ranked = distance[order]
    is_new = np.diff(ranked, prepend=ranked[0]) > 1e-10 * np.abs(ranked)
    return np.cumsum(is_new)[np.argsort(order)]


def _finite(X: Array) -> Array:
    return np.where(np.isfinite(X), X, 0)
