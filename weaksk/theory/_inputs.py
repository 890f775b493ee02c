"""Read tables and mixing matrices, and bring their weak labels into one order."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, name_some
from weaksk.mixing import Tabulated
from weaksk.mixing._patterns import find_patterns, format_pattern, standard_patterns
from weaksk.mixing._validation import (
    as_finite_matrix,
    check_mixing_matrix,
    check_patterns,
)
from weaksk.theory._table import VirtualLabelTable

# A matrix, the (matrix, patterns) pair of `to_matrix`, or a mixing model.
MixingLike: TypeAlias = Any

KINDS = ("unbiased", "proper", "calibrated")


def check_kind(kind: str) -> None:
    """Refuse anything but the name of a guarantee."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"kind must be one of {name_some(KINDS)}; got {kind!r}.")


def read_table(Y: ArrayLike) -> VirtualLabelTable:
    """Check virtual labels, keeping their patterns if they have any."""
    return VirtualLabelTable(Y, getattr(Y, "patterns", None))


def _is_pair(M: MixingLike) -> bool:
    """Tell ``(matrix, patterns)`` from a matrix written as a tuple of two rows."""
    return isinstance(M, tuple) and len(M) == 2 and np.ndim(M[0]) == 2


def _read_mixing(M: MixingLike, name: str = "M", *, full_rank: bool = False) -> Any:
    """Return a checked mixing matrix, and its patterns if they came with it."""
    matrix, patterns = M if _is_pair(M) else (M, None)
    matrix = check_mixing_matrix(matrix, name=name, full_rank=full_rank)
    return matrix, None if patterns is None else check_patterns(patterns, matrix.shape)


def read_pair(Y: ArrayLike | str, M: MixingLike) -> tuple[Array, Array]:
    """Return ``Y`` and ``M`` as arrays whose product ``Y @ M`` means something."""
    if isinstance(Y, str):
        return _named_pair(Y, M)
    table = read_table(Y)
    if hasattr(M, "to_matrix"):
        M = M.to_matrix(len(table))
    matrix, rows = _read_mixing(M)
    columns = table.patterns
    same_shape = table.shape == matrix.T.shape
    if same_shape and (rows is None or columns is None):
        return np.asarray(table), matrix
    rows, columns = _or_standard(rows, matrix), _or_standard(columns, table.T)
    if rows is None or columns is None or matrix.shape[1] != len(table):
        raise ValueError(
            "Y must have shape (n_classes, n_patterns) and M (n_patterns, n_classes); "
            f"got {table.shape} and {matrix.shape}."
            + (" Pass the transpose of Y." if table.shape == matrix.shape else "")
        )
    return np.asarray(table), _reorder(matrix, rows, columns)


def _named_pair(method: str, M: MixingLike) -> tuple[Array, Array]:
    """Tabulate named virtual labels on the patterns that can occur under ``M``."""
    if hasattr(M, "to_matrix"):
        raise ValueError(
            f"Neither {method!r} nor {M!r} says how many classes there are. Pass "
            "model.to_matrix(n_classes) as M."
        )
    matrix, patterns = _read_mixing(M, full_rank=True)
    patterns = _or_standard(patterns, matrix)
    if patterns is None:
        raise ValueError(
            f"It is unclear which weak labels the {len(matrix)} rows of M stand for. "
            "Pass the pair (M, patterns)."
        )
    possible = matrix.any(axis=1)
    matrix, patterns = matrix[possible], patterns[possible]
    return Tabulated(matrix, patterns).virtual_labels(patterns, method).T, matrix


def _or_standard(patterns: Array | None, matrix: Array) -> Array | None:
    return standard_patterns(*matrix.T.shape) if patterns is None else patterns


def _reorder(matrix: Array, own: Array, patterns: Array) -> Array:
    """Return the matrix with a row for each of ``patterns``, in place of its own."""
    rows = find_patterns(own, patterns)
    lacking = (rows < 0) & matrix.any(axis=1)
    if lacking.any():
        names = name_some(map(format_pattern, own[lacking]))
        raise ValueError(
            f"Y has no virtual label for {names}, which can occur under M. "
            "Add a column for each."
        )
    ordered = np.zeros(patterns.shape)
    ordered[rows[rows >= 0]] = matrix[rows >= 0]
    return ordered


def read_vectors(values: ArrayLike, name: str, n_classes: int) -> Array:
    """Check one vector over the classes, or a matrix with one in each row."""
    layout = f"a number for each of the {n_classes} classes"
    vectors = as_finite_matrix(np.atleast_2d(np.asarray(values)), name, layout)
    if vectors.shape[1] != n_classes:
        raise ValueError(f"{name} must have {layout}; got shape {np.shape(values)}.")
    return vectors.reshape(np.shape(values))


def read_probabilities(values: ArrayLike, name: str, n_classes: int) -> Array:
    """Check one probability vector, or a matrix with one in each row."""
    vectors = read_vectors(values, name, n_classes)
    if vectors.min() < -1e-12 or not np.allclose(vectors.sum(axis=-1), 1):
        raise ValueError(
            f"{name} must hold probabilities: non-negative numbers that sum to 1."
        )
    return vectors


def read_family(matrices: Sequence[MixingLike]) -> tuple[Array, Array | None]:
    """Stack a family as (n_matrices, n_patterns, n_classes), with its patterns."""
    if _is_pair(matrices) and np.asarray(matrices[1]).dtype.kind in "biu":
        matrices = [matrices]
    members = list(matrices)
    if not members:
        raise ValueError("matrices is empty. Pass at least one mixing matrix.")
    if any(hasattr(member, "to_matrix") for member in members):
        raise ValueError("Pass model.to_matrix(n_classes) for each mixing model.")
    if not _is_pair(members[0]) and np.ndim(members[0]) == 1:
        members = [members]
    family = [
        _read_mixing(member, f"matrices[{index}]", full_rank=True)
        for index, member in enumerate(members)
    ]
    aligned, known = zip(*family, strict=True)
    patterns = None
    is_known = all(each is not None for each in known)
    if is_known and len({matrix.shape[1] for matrix in aligned}) == 1:
        stacked = np.vstack(known)  # Every pattern, in order of first appearance.
        patterns = stacked[np.sort(np.unique(stacked, axis=0, return_index=True)[1])]
        aligned = tuple(_reorder(matrix, own, patterns) for matrix, own in family)
    elif not is_known and any(each is not None for each in known):
        raise ValueError("Give the patterns of every matrix, or of none.")
    if len({matrix.shape for matrix in aligned}) > 1:
        raise ValueError(
            "The matrices must share their weak labels and classes, but their shapes "
            f"are {name_some(matrix.shape for matrix in aligned)}. Pass each as a "
            "(matrix, patterns) pair to have the rows matched."
        )
    return np.stack(aligned), patterns
