"""Read tables and mixing matrices, and bring their weak labels into one order."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, name_some
from weaksk.mixing._validation import check_mixing_matrix, check_patterns
from weaksk.theory._table import VirtualLabelTable, format_pattern

# A matrix, the (matrix, patterns) pair of `to_matrix`, or a mixing model.
MixingLike: TypeAlias = Any

KINDS = ("unbiased", "proper", "calibrated")


class Mixing(NamedTuple):
    """A checked mixing matrix, with the weak label of each row if that is known."""

    matrix: Array
    patterns: Array | None


def check_kind(kind: str) -> None:
    """Refuse anything but the name of a guarantee."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"kind must be one of {name_some(KINDS)}; got {kind!r}.")


def read_table(Y: ArrayLike) -> VirtualLabelTable:
    """Check virtual labels, keeping their patterns if they have any."""
    return VirtualLabelTable(Y, getattr(Y, "patterns", None))


def is_pair(M: MixingLike) -> bool:
    """Tell ``(matrix, patterns)`` from a matrix written as a tuple of two rows."""
    return isinstance(M, tuple) and len(M) == 2 and np.ndim(M[0]) == 2


def read_mixing(M: MixingLike, name: str = "M", *, full_rank: bool = False) -> Mixing:
    """Check a mixing matrix, alone or paired with its patterns."""
    matrix, patterns = M if is_pair(M) else (M, None)
    matrix = check_mixing_matrix(matrix, name=name, full_rank=full_rank)
    if patterns is not None:
        patterns = check_patterns(patterns, matrix.shape)
    return Mixing(matrix, patterns)


def read_pair(Y: ArrayLike, M: MixingLike) -> tuple[Array, Array]:
    """Return ``Y`` and ``M`` as arrays whose product ``Y @ M`` means something."""
    table = read_table(Y)
    if hasattr(M, "to_matrix"):
        M = M.to_matrix(len(table))
    mixing = read_mixing(M)
    same_classes = mixing.matrix.shape[1] == len(table)
    if same_classes and table.patterns is not None and mixing.patterns is not None:
        return np.asarray(table), reorder(mixing, table.patterns)
    if table.shape != mixing.matrix.T.shape:
        raise ValueError(
            "Y must have shape (n_classes, n_patterns) and M (n_patterns, n_classes); "
            f"got {table.shape} and {mixing.matrix.shape}."
            + (" Pass the transpose of Y." * (table.shape == mixing.matrix.shape))
        )
    return np.asarray(table), mixing.matrix


def reorder(mixing: Mixing, patterns: Array) -> Array:
    """Return the matrix with a row for each of ``patterns``, in their order."""
    assert mixing.patterns is not None
    position = {pattern.tobytes(): row for row, pattern in enumerate(patterns)}
    rows = np.array([position.get(z.tobytes(), -1) for z in mixing.patterns])
    lacking = (rows < 0) & mixing.matrix.any(axis=1)
    if lacking.any():
        names = name_some(map(format_pattern, mixing.patterns[lacking]))
        raise ValueError(
            f"Y has no virtual label for {names}, which can occur under M. "
            "Add a column for each."
        )
    matrix = np.zeros(patterns.shape)
    matrix[rows[rows >= 0]] = mixing.matrix[rows >= 0]
    return matrix


def read_family(matrices: Sequence[MixingLike]) -> tuple[Array, Array | None]:
    """Stack a family as (n_matrices, n_patterns, n_classes), with its patterns."""
    if is_pair(matrices) and np.asarray(matrices[1]).dtype.kind in "biu":
        matrices = [matrices]
    members = list(matrices)
    if not members:
        raise ValueError("matrices is empty. Pass at least one mixing matrix.")
    if any(hasattr(member, "to_matrix") for member in members):
        raise ValueError("Pass model.to_matrix(n_classes) for each mixing model.")
    if not is_pair(members[0]) and np.ndim(members[0]) == 1:
        members = [members]
    family = [
        read_mixing(member, f"matrices[{index}]", full_rank=True)
        for index, member in enumerate(members)
    ]
    patterns = _all_patterns(family)
    aligned = [
        member.matrix if patterns is None else reorder(member, patterns)
        for member in family
    ]
    if len({matrix.shape for matrix in aligned}) > 1:
        raise ValueError(
            "The matrices must share their weak labels and classes, but their shapes "
            f"are {name_some(matrix.shape for matrix in aligned)}. Pass each as a "
            "(matrix, patterns) pair to have the rows matched."
        )
    return np.stack(aligned), patterns


def _all_patterns(family: list[Mixing]) -> Array | None:
    """Return every pattern of the family, in order of first appearance."""
    known = [member.patterns for member in family if member.patterns is not None]
    if not known:
        return None
    if len(known) < len(family):
        raise ValueError("Give the patterns of every matrix, or of none.")
    if len({patterns.shape[1] for patterns in known}) > 1:
        raise ValueError("The matrices must all have the same number of classes.")
    stacked = np.vstack(known)
    return stacked[np.sort(np.unique(stacked, axis=0, return_index=True)[1])]
