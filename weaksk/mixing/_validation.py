"""Checks on a mixing matrix that a user has written down."""

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, dense, distinct_rows, name_some
from weaksk._utils._constants import TOLERANCE

RANK_TOLERANCE = 1e-7


def check_mixing_matrix(
    M: ArrayLike,
    *,
    name: str = "matrix",
    classes: ArrayLike | None = None,
    full_rank: bool = True,
) -> Array:
    """Check that each column of ``M`` is a distribution over the weak labels.

    Return a float64 copy, with the rounding error of the sums divided out. Messages use
    ``name`` and ``classes``. With ``full_rank`` the labels must tell all classes apart.
    """
    matrix = as_finite_matrix(M, name, "a row per weak label and a column per class")
    names = np.arange(matrix.shape[1]) if classes is None else np.asarray(classes)
    if len(names) != matrix.shape[1]:
        raise ValueError(
            f"{name} has {matrix.shape[1]} columns but there are {len(names)} "
            f"classes. It needs a column per class.{_transpose_hint(matrix)}"
        )
    if (matrix < 0).any():
        row, column = np.argwhere(matrix < 0)[0]
        raise ValueError(
            f"{name} must hold probabilities, but {name}[{row}, {column}] is "
            f"negative ({matrix[row, column]:g})."
        )
    sums = matrix.sum(axis=0)
    wrong = np.abs(sums - 1) > TOLERANCE
    if wrong.any():
        remedy = _transpose_hint(matrix) or " Divide each column by its sum."
        raise ValueError(
            f"Each column of {name} is P(weak label | true class) and must sum to 1, "
            f"but the sum is {name_some(sums[wrong].round(6))} for class "
            f"{name_some(names[wrong])}.{remedy}"
        )
    if full_rank:
        check_full_rank(matrix, name, names)
    return matrix / sums


def check_patterns(patterns: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Check the 0/1 weak labels that the rows of a matrix of this shape stand for."""
    layout = "a row per weak label and a column per class"
    table = as_finite_matrix(patterns, "patterns", layout)
    if table.shape != shape:
        raise ValueError(
            f"patterns must have shape {shape}, with {layout}; got {table.shape}."
        )
    if not np.isin(table, (0, 1)).all():
        raise ValueError("patterns must hold only 0 and 1.")
    table = table.astype(np.int64)
    first = distinct_rows(table > 0)[0]
    if len(first) < len(table):
        row = np.setdiff1d(np.arange(len(table)), first)[0]
        raise ValueError(
            f"Row {row} of patterns repeats an earlier one. List each weak label once."
        )
    return table


def as_finite_matrix(values: ArrayLike, name: str, layout: str) -> Array:
    """Convert to a 2-D float64 array; ``layout`` says in words what its axes are."""
    try:
        matrix = np.asarray(dense(values), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers with {layout}.") from error
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(
            f"{name} must be 2-D, with {layout}; its shape is {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(
            f"{name} must be finite, but {name}[{row}, {column}] is "
            f"{matrix[row, column]}."
        )
    return matrix


def check_full_rank(matrix: Array, name: str, classes: Array) -> None:
    """Refuse dependent columns, which stand for the given classes, and name them."""
    confused = dependent_columns(matrix)
    if confused.any():
        raise ValueError(
            f"{name} is rank-deficient: classes {name_some(classes[confused], 10)} "
            "cannot be told apart, because different mixtures of them give the same "
            "weak labels. Merge them, or add weak labels that separate them."
        )


def dependent_columns(matrix: Array) -> Array:
    """Mark the columns that are a linear combination of the others."""
    # The triangular factor has the same null space and is at most square.
    _, singular, right = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular[0])
    return np.linalg.norm(right[rank:], axis=0) > np.sqrt(RANK_TOLERANCE)


def _transpose_hint(matrix: Array) -> str:
    if np.abs(matrix.sum(axis=1) - 1).max() > TOLERANCE:
        return ""
    return " Its rows sum to 1: pass its transpose."
