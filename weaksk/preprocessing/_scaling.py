"""Scaling a table of numbers with gaps and categories; the state is plain arrays.

scikit-learn's scalers would tie a saved model to their version.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn import get_config

from weaksk._utils import Array, Matrix, dense
from weaksk._utils._constants import SPARSE

State: TypeAlias = dict[str, Any]

# The most categories or ranks that are told apart in a column; it bounds the width.
_MOST_LEVELS = 100
# In standard deviations. It keeps the scores of any far-out row finite.
FARTHEST = 1e3


def fit_scaling(table: Matrix, categorical: list[int]) -> State:
    """Learn how to scale, fill and expand a table from ``read_table``."""
    n_rows, n_columns = table.shape
    is_sparse = sparse.issparse(table)
    n_filled = table.count_nonzero() if is_sparse else np.count_nonzero(table)
    mebibytes = 8 * n_rows * n_columns / 2**20
    is_large = is_sparse and mebibytes > get_config()["working_memory"]
    # Standardising would blow up the rare columns of a table that is mostly zeros.
    if is_large or (n_filled < SPARSE * n_rows * n_columns and not categorical):
        return {"unit": _unit(dense(abs(_filled(table)).max(axis=0)).ravel())}
    table = dense(table)
    numeric = np.setdiff1d(np.arange(n_columns), categorical)
    values = table[:, numeric].astype(np.float64, copy=False)
    present = ~np.isnan(values)
    # Dividing by the largest value first keeps the squares within range.
    unit = _unit(np.abs(values).max(axis=0, where=present, initial=0))
    values = values / unit
    counts = np.maximum(present.sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / counts
    spread = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / counts)
    return {
        "numeric": numeric,
        "unit": unit,
        "mean": mean,
        "spread": np.where(spread > 1e-14, spread, np.inf),
        "gaps": np.flatnonzero(np.isnan(table).any(axis=0)),
        "levels": {j: _frequent_levels(table[:, j]) for j in categorical},
    }


def scale(scaling: State, table: Matrix) -> Matrix:
    """Return standardised numbers, then indicators of gaps and of categories."""
    with np.errstate(over="ignore", invalid="ignore"):
        if "mean" not in scaling:
            X = _filled(table)
            X.data = (X.data / scaling["unit"][X.indices]).clip(-FARTHEST, FARTHEST)
            return X
        table = dense(table)
        values = table[:, scaling["numeric"]] / scaling["unit"]
        values = np.nan_to_num((values - scaling["mean"]) / scaling["spread"])
    gaps = np.isnan(table[:, scaling["gaps"]])
    one_hot = [table[:, [j]] == levels for j, levels in scaling["levels"].items()]
    return np.hstack([values.clip(-FARTHEST, FARTHEST), gaps, *one_hot])


def fit_quantiles(X: Array) -> Array:
    """Return evenly spaced order statistics, a row per feature."""
    positions = np.linspace(0, len(X) - 1, min(len(X), _MOST_LEVELS)).astype(int)
    return np.sort(X.T, axis=1)[:, positions]


def ranks(quantiles: Array, X: Array) -> Array:
    """Replace each value by its mid-rank, from 0 to 1, which removes any skew."""
    doubled = [
        np.searchsorted(known, column, "left") + np.searchsorted(known, column, "right")
        for known, column in zip(quantiles, X.T, strict=True)
    ]
    return np.column_stack(doubled) / (2 * quantiles.shape[1])


def _unit(largest: Array) -> Array:
    return np.where(largest > 0, largest, 1)


def _filled(table: Matrix) -> Matrix:
    X = sparse.csr_array(table, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.data[np.isnan(X.data)] = 0
    return X


def _frequent_levels(codes: Array) -> Array:
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
