"""Virtual labels that serve many mixing matrices at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog, lsq_linear

from weaksk._utils import Array, name_some
from weaksk._utils._constants import TOLERANCE
from weaksk.mixing._validation import RANK_TOLERANCE, check_mixing_matrix
from weaksk.theory._inputs import MixingLike, check_kind, read_family
from weaksk.theory._table import VirtualLabelTable


def ambiguity_labels(
    V: ArrayLike, U: ArrayLike, *, patterns: ArrayLike | None = None
) -> VirtualLabelTable:
    """Build labels that are unbiased however each class mixes its own distributions.

    Give each class a few basis distributions over the weak labels; their span is the
    class's ambiguity set. The labels ``Y = U.T @ pinv(V)`` are unbiased for every
    mixing matrix with each column in its class's set, even one that varies with x.

    Parameters
    ----------
    V : array-like of shape (n_patterns, n_bases)
        A basis distribution in each column.
    U : array-like of shape (n_bases,) or (n_bases, n_classes)
        The class of each column of ``V``: its position, or a 0/1 row with a single 1.
    patterns : array-like of shape (n_patterns, n_classes), default=None
        The 0/1 weak label of each row of ``V``, if not in the standard order.

    Returns
    -------
    VirtualLabelTable of shape (n_classes, n_patterns)

    Examples
    --------
    Each class appears alone, or at an unknown rate with a random other class:

    >>> import numpy as np
    >>> from weaksk.theory import ambiguity_labels
    >>> patterns = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]
    >>> V = np.zeros((6, 6))
    >>> V[:3, :3] = np.eye(3)
    >>> V[3:, 3:] = np.array(patterns[3:]) / 2
    >>> ambiguity_labels(V, [0, 1, 2, 0, 1, 2], patterns=patterns)
    Virtual labels for 3 classes and 6 weak labels. They are unbiased whenever each
    class's weak labels follow a mixture of its basis distributions.
      100 -> (1, 0, 0)
      010 -> (0, 1, 0)
      001 -> (0, 0, 1)
      110 -> (1, 1, -1)
      101 -> (1, -1, 1)
      011 -> (-1, 1, 1)
    """
    bases = check_mixing_matrix(V, name="V", full_rank=False)
    owners = _read_owners(U, bases.shape[1])
    labels = owners.T @ np.linalg.pinv(bases, RANK_TOLERANCE)
    confused = np.abs(labels @ bases - owners.T).max(axis=1) > TOLERANCE
    if confused.any():
        raise ValueError(
            f"V is rank-deficient: classes {name_some(np.flatnonzero(confused), 10)} "
            "cannot be told apart, because their basis distributions depend linearly "
            "on one another. Use smaller ambiguity sets."
        )
    return VirtualLabelTable(
        labels,
        patterns,
        description="They are unbiased whenever each class's weak labels follow a "
        "mixture of its basis distributions.",
    )


def _read_owners(U: ArrayLike, n_bases: int) -> Array:
    """Return the 0/1 matrix that marks the class of each basis distribution."""
    owners = np.asarray(U)
    if owners.ndim == 1 and owners.size and owners.dtype.kind in "iu":
        owners = owners[:, None] == np.arange(owners.max() + 1)
    is_table = owners.ndim == 2 and len(owners) == n_bases
    if not (is_table and np.isin(owners, (0, 1)).all() and all(owners.sum(1) == 1)):
        raise ValueError(
            f"U must give one class for each of the {n_bases} columns of V: a list of "
            f"class positions, or a 0/1 matrix of shape ({n_bases}, n_classes) with a "
            "single 1 in each row."
        )
    if not owners.any(axis=0).all():
        lacking = name_some(np.flatnonzero(~owners.any(axis=0)))
        raise ValueError(f"U gives class {lacking} no column of V; each needs one.")
    return owners.astype(np.float64)


def find_virtual_labels(
    matrices: Sequence[MixingLike], kind: str = "proper"
) -> VirtualLabelTable | None:
    """Find one table of virtual labels that is right for a whole family of matrices.

    A linear programme decides whether there is one. Of all such tables, the result
    has the least noise, under the family's mean, for its weakest signal: the least λ
    in ``G = λ I + 1 vᵀ``. Proper labels are unbiased where they can be. Calibrated
    ones are shifted to be non-negative, so they keep every convex loss convex.

    The guarantee extends to every weighted mean of the given matrices.

    Parameters
    ----------
    matrices : sequence of array-like of shape (n_patterns, n_classes), or of tuples
        The mixing matrices, each alone or as the ``(M, patterns)`` of ``to_matrix``.
    kind : {"unbiased", "proper", "calibrated"}, default="proper"
        The least guarantee wanted; see :func:`check_calibration`.

    Returns
    -------
    VirtualLabelTable of shape (n_classes, n_patterns), or None
        None if the programme is infeasible: no such labels exist.

    Examples
    --------
    Two classes, whose labels are flipped at one unknown rate:

    >>> from weaksk.theory import find_virtual_labels
    >>> family = [[[1 - t, t], [t, 1 - t]] for t in (0.0, 0.2, 0.4)]
    >>> find_virtual_labels(family, "proper") is None
    True
    >>> find_virtual_labels(family, "calibrated")
    Virtual labels for 2 classes and 2 weak labels. They are calibrated for every
    matrix of the family.
      column 0 -> (1, 0)
      column 1 -> (0, 1)
    """
    check_kind(kind)
    family, patterns = read_family(matrices)
    n_classes = family.shape[2]
    # Side by side, the members give one linear system: Y @ stack = [λ_k * target].
    # Centring the target removes the term 1 vᵀ, which the final shift puts back.
    stack = np.hstack(list(family))
    target = np.eye(n_classes) - (kind == "calibrated") / n_classes
    spread, directions, null_space = _factor_inverse(stack)
    # It is solvable just when its right-hand side vanishes on the stack's null space.
    # That is linear in the gains λ, and free of the number of patterns.
    conditions = _by_member(null_space, target)
    gains = np.ones(len(family))
    is_even = np.abs(conditions @ gains).max(initial=0) <= TOLERANCE
    if is_even and kind != "calibrated":
        kind = "unbiased"
    else:
        squares, vectors = np.linalg.eigh(conditions.T @ conditions)
        basis = vectors[:, squares <= TOLERANCE**2]
        if kind == "unbiased" or not _spans_positive_vector(basis):
            return None
        gains = _quietest_gains(basis, _by_member(spread.T, target))
    labels = np.kron(gains, target) @ spread @ directions
    if kind == "calibrated":
        labels -= labels.min(axis=0)
    description = f"They are {kind} for every matrix of the family."
    return VirtualLabelTable(labels, patterns, description=description)


def _factor_inverse(stack: Array) -> tuple[Array, Array, Array]:
    """Return two factors of the least-variance pseudo-inverse, and the null space.

    The rows of the second factor are orthonormal under the mean pattern frequencies,
    so the first alone sets the mean square of the labels.
    """
    frequency = stack.mean(axis=1)
    weights = np.where(frequency > 0, frequency, np.inf) ** -0.5
    left, singular, right = np.linalg.svd(
        stack * weights[:, None], full_matrices=stack.shape[0] < stack.shape[1]
    )
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular[0])
    return right[:rank].T / singular[:rank], left[:, :rank].T * weights, right[rank:]


def _by_member(vectors: Array, target: Array) -> Array:
    """Return the matrix that takes gains to ``vectors @ kron(gains, target).T``."""
    n_members = vectors.shape[1] // len(target)
    blocks = vectors.reshape(-1, n_members, len(target)) @ target
    return blocks.transpose(0, 2, 1).reshape(-1, n_members)


def _spans_positive_vector(basis: Array) -> bool:
    """Maximise t over (w, t) subject to t <= basis @ w <= 1; tell whether t > 0."""
    ones = np.ones((len(basis), 1))
    solution = linprog(
        np.r_[np.zeros(basis.shape[1]), -1],
        A_ub=np.block([[-basis, ones], [basis, 0 * ones]]),
        b_ub=np.repeat([0, 1], len(basis)),
        bounds=(None, None),
    )
    if not solution.success:
        raise RuntimeError(f"The linear programme failed: {solution.message}")
    return bool(solution.x[-1] > TOLERANCE)


def _quietest_gains(basis: Array, noise: Array) -> Array:
    """Minimise |noise @ gains| over gains >= 1 in the span; scale the largest to 1."""
    # In coordinates where the noise is a plain norm this is a least-distance problem,
    # whose dual is non-negative least squares.
    whitened = basis @ np.linalg.inv(np.linalg.qr(noise @ basis, mode="r"))
    system = np.vstack([whitened.T, np.ones(len(basis))])
    multipliers = lsq_linear(
        system, np.eye(len(system))[-1], (0, np.inf), method="bvls", tol=1e-15
    ).x
    gains = whitened @ (whitened.T @ multipliers)
    return gains / gains.max()
