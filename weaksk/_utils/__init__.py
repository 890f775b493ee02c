"""Small helpers that every layer may use."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from weaksk._utils._frames import as_pandas as as_pandas
from weaksk._utils._saved import Saved as Saved

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an Array or a scipy sparse matrix


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}: run "
            f'pip install ".[{extra}]" in the weaksk checkout.'
        ) from error


def name_some(
    items: Iterable[Any], limit: int = 5, show: Callable[[Any], str] = repr
) -> str:
    """List the first few items for a message: ``'a', 'b' and 3 more``."""
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    shown = ", ".join(map(show, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def dense(matrix: Matrix) -> Array:
    """Return the matrix as an array, without a copy if it is one."""
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def count_rows(X: Any) -> int:
    """Return the number of rows of a list, an array, a frame or a sparse matrix."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def column_names(table: Any) -> list[Any]:
    """Return the names of a pandas, polars or Arrow table's columns."""
    return list(as_pandas(table).columns)


def to_list(column: Any) -> list[Any]:
    """Return a NumPy, pandas, polars or Arrow column's entries as Python objects."""
    column = as_pandas(column)
    return column.tolist() if hasattr(column, "tolist") else list(column)


def row_blocks(n_rows: int, width: int, cells: int = 2**20) -> Iterator[slice]:
    """Cut rows into equal slices that hold about ``cells`` numbers each."""
    n_blocks = max(1, min(n_rows, -(-n_rows * width // cells)))
    for block in range(n_blocks):
        yield slice(block * n_rows // n_blocks, (block + 1) * n_rows // n_blocks)


def distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """Return where each distinct row is, in order of content, and each row's number."""
    if sparse.issparse(X):  # Equal rows, and no others, have equal random projections.
        X = X @ np.random.RandomState(0).randn(X.shape[1], 2)
    X = np.packbits(X, axis=1) if X.dtype == bool else X + 0.0  # -0.0 is 0.0.
    keys = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def normalise(values: Array, axis: int = 1) -> Array:
    """Scale non-negative numbers to sum to 1 along an axis."""
    return values / values.sum(axis=axis, keepdims=True)


def sum_by(groups: Array, values: Array) -> Array:
    """Sum the rows of ``values`` within each group; groups are numbered from 0."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(rows)), (groups, rows))) @ values


def softmax(scores: Array) -> Array:
    """Return the softmax of each row, in the scores' type and memory layout."""
    return special.softmax(scores, axis=1)


def project_to_simplex(points: Array) -> Array:
    """Return the probability vector nearest to each row."""
    points = points - points.max(axis=1, keepdims=True)
    ranked = np.sort(points, axis=1)[:, ::-1]
    levels = (ranked.cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - levels.max(axis=1, keepdims=True), 0)


def safe_log(values: Array) -> Array:
    """Return the logarithm, with -inf for zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def positive(proba: Array) -> Array:
    """Lift zeros, so that every label keeps a posterior."""
    return np.maximum(proba, np.finfo(proba.dtype).tiny, order="C")


def request_weights(*methods: Any) -> None:
    """Have weights routed to these methods unasked, as scikit-learn does from 1.10."""
    for method in methods:
        if hasattr(method, "add_auto_request"):
            method.add_auto_request("sample_weight")


def join_rows(*tables: Any) -> Any:
    """Stack arrays, sparse matrices or pandas objects; one alone is not copied."""
    if len(tables) == 1:
        return tables[0]
    if sparse.issparse(tables[0]):
        return sparse.vstack(tables, format="csr")
    return (pd.concat if hasattr(tables[0], "iloc") else np.concatenate)(tables)
