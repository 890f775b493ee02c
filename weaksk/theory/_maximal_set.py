"""All the mixing matrices for which given virtual labels are right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linprog

from weaksk._utils import Array, Matrix
from weaksk.theory._calibration import check_calibration, has_calibrated_form
from weaksk.theory._inputs import KINDS, MixingLike, check_kind, read_table
from weaksk.theory._table import VirtualLabelTable, paragraph


@dataclass(frozen=True, repr=False, eq=False)
class MaximalSet:
    """The result of :func:`maximal_set`. Test membership with ``M in result``.

    Attributes
    ----------
    Y : VirtualLabelTable of shape (n_classes, n_patterns)
        The virtual labels.
    kind : {"unbiased", "proper", "calibrated"}
        The guarantee that defines the set.
    dimension : int
        The number of free parameters of a member: 0 for a single matrix, -1 for none.
    example : ndarray of shape (n_patterns, n_classes) or None
        A member that is zero only where every member is; None if the set is empty.
    """

    Y: VirtualLabelTable
    kind: str
    dimension: int
    example: Array | None

    def __contains__(self, M: MixingLike) -> bool:
        verdict = check_calibration(self.Y, M)
        if self.kind == "calibrated":
            return has_calibrated_form(verdict.G)
        return verdict.kind in KINDS[: KINDS.index(self.kind) + 1]

    def __repr__(self) -> str:
        quality = "of calibrated form" if self.kind == "calibrated" else self.kind
        if self.example is None:
            return f"These virtual labels are {quality} for no mixing matrix."
        n_classes, n_patterns = self.Y.shape
        return paragraph(
            f"These virtual labels are {quality} for a set of mixing matrices of",
            f"dimension {self.dimension}. The set of all {n_patterns} x {n_classes}",
            f"mixing matrices has dimension {(n_patterns - 1) * n_classes}.",
        )


def maximal_set(Y: ArrayLike, kind: str = "proper") -> MaximalSet:
    """Describe the set of all mixing matrices for which ``Y`` has a guarantee.

    The dimension is exact, not a count of equations: a linear programme finds the
    entries of ``M`` that non-negativity forces to zero. It is that of ``Y`` as given,
    so write 1 / 3 and not 0.333: rounded labels can have quite another set.

    Parameters
    ----------
    Y : array-like of shape (n_classes, n_patterns)
        A virtual label in each column.
    kind : {"unbiased", "proper", "calibrated"}, default="proper"
        The form of ``G = Y @ M``: I, a I with a > 0, or λ I + 1 vᵀ with λ > 0. The
        last admits negative entries, since adding a constant to ``Y`` removes them
        and leaves the set as it is.

    Returns
    -------
    MaximalSet
        Its ``dimension``, an ``example``, and membership through ``in``.

    Examples
    --------
    >>> from weaksk.theory import maximal_set
    >>> Y = [[1, 0, 0, 1, 1, -1], [0, 1, 0, 1, -1, 1], [0, 0, 1, -1, 1, 1]]
    >>> proper = maximal_set(Y, "proper")
    >>> proper
    These virtual labels are proper for a set of mixing matrices of dimension 3. The
    set of all 6 x 3 mixing matrices has dimension 15.
    >>> [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]] in proper
    True
    >>> maximal_set(Y, "calibrated").dimension
    10
    """
    check_kind(kind)
    table = read_table(Y)
    equations = _cone_equations(np.asarray(table), kind)
    point, support = _interior_point(equations)
    if not support[-2:].all():
        return MaximalSet(table, kind, -1, None)
    active = equations[:, support]
    rank = np.linalg.matrix_rank((active @ active.T).toarray(), hermitian=True)
    example = (point * support)[:-2].reshape(table.shape).T
    # The scale of the cone is not a parameter of M.
    dimension = int(support.sum() - rank - 1)
    return MaximalSet(table, kind, dimension, example / example.sum(axis=0))


def _cone_equations(labels: Array, kind: str) -> Matrix:
    """Write the set as the cone A x = 0, x >= 0, with x = (τ M by columns, τ λ, τ)."""
    n_classes, n_patterns = labels.shape
    # Subtracting the last row from the others removes the term 1 vᵀ.
    rows = np.eye(n_classes)
    if kind == "calibrated":
        rows = rows[:-1] - rows[-1]
    contrasts = rows @ labels
    scale = np.abs(contrasts).max() or 1.0
    columns = sparse.identity(n_classes)
    blocks = [
        [sparse.kron(columns, contrasts / scale), -rows.T.reshape(-1, 1), None],
        [sparse.kron(columns, np.ones(n_patterns)), None, -np.ones((n_classes, 1))],
    ]
    if kind == "unbiased":
        blocks.append([None, np.array([[scale]]), np.array([[-1.0]])])
    return sparse.bmat(blocks, format="csc")


def _interior_point(equations: Matrix) -> tuple[Array, Array]:
    """Find a point of the cone that is positive wherever any point is; say where.

    Split x into a part in [0, 1] and a non-negative rest, and maximise the first. As
    a cone can be scaled at will, it reaches 1 in each entry not forced to zero.
    """
    n_equations, size = equations.shape
    solution = linprog(
        np.repeat([-1.0, 0.0], size),
        A_eq=sparse.hstack([equations, equations]),
        b_eq=np.zeros(n_equations),
        bounds=np.c_[np.zeros(2 * size), np.repeat([1, np.inf], size)],
    )
    if not solution.success:
        raise RuntimeError(f"The linear programme failed: {solution.message}")
    capped, rest = solution.x.reshape(2, size)
    return capped + rest, capped > 0.5
