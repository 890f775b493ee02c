"""Evaluating kernels."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from weaksk._utils import Array, Matrix, dense, row_blocks
from weaksk._utils._parameters import is_name


def check_kernel(kernel: Any) -> None:
    """Refuse a kernel that is unknown, or known not to be positive semi-definite."""
    names = sorted({*kernel_metrics(), "precomputed"} - {"sigmoid", "additive_chi2"})
    if not (callable(kernel) or (isinstance(kernel, str) and kernel in names)):
        raise ValueError(
            f"kernel must be positive semi-definite: one of {names} or a callable; "
            f"got {kernel!r}."
        )


@dataclass(frozen=True)
class Kernel:
    """A named or callable kernel. A precomputed one's landmarks are column numbers."""

    function: Any
    gamma: float
    degree: int = 3
    coef0: float = 1

    @property
    def is_precomputed(self) -> bool:
        return is_name(self.function, "precomputed")

    def __call__(self, X: Matrix, landmarks: Matrix) -> Array:
        """Return the kernel between rows and landmarks, in float64."""
        if self.is_precomputed:
            return dense(X[:, landmarks]).astype(np.float64, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            K = self._evaluate(*(A.astype(float, copy=False) for A in (X, landmarks)))
            if not np.isfinite(K.sum()):
                raise ValueError(
                    "The kernel is not finite on these rows. Scale the features."
                )
        return K

    def diagonal(self, X: Matrix, numbers: Array) -> Array:
        """Return the kernel of each row with itself, given the rows' numbers."""
        if is_name(self.function, "rbf", "laplacian", "chi2"):
            return np.ones(len(numbers))
        own = numbers if self.is_precomputed else X
        blocks = row_blocks(len(numbers), 1, 128)
        return np.concatenate([self(X[b], own[b]).diagonal() for b in blocks])

    def _evaluate(self, A: Matrix, B: Matrix) -> Array:
        name = self.function
        if callable(name):
            return _call(name, A, B)
        if name == "rbf":
            A, B = recentred(A, B)
            if not any(map(sparse.issparse, (A, B))):
                return _rbf(A, B, self.gamma)
        if name == "chi2":
            A, B = np.array(dense(A)), np.array(dense(B))
        elif name == "laplacian" and any(map(sparse.issparse, (A, B))):
            A, B = _small_indices(A), _small_indices(B)
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(A, B, name, filter_params=True, **settings)


def recentred(A: Matrix, B: Matrix) -> list[Matrix]:
    """Move both sets of rows so that B lies about the origin.

    Distances are computed from squared lengths, and lose their digits to an offset
    such as a timestamp's. A median is zero in a sparse column, which so stays sparse.
    """
    some = B[np.linspace(0, B.shape[0] - 1, 9).astype(int)]
    centre = np.median(dense(some), axis=0)
    return [
        X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])
        if sparse.issparse(X)
        else X - centre
        for X in (A, B)
    ]


def _rbf(A: Array, B: Array, gamma: float) -> Array:
    """One product and one exponential, where scikit-learn's takes six passes."""
    A, B = A * gamma**0.5, B * gamma**0.5
    left = np.column_stack([A, (A * A).sum(axis=1), np.ones(len(A))])
    right = np.column_stack([2 * B, -np.ones(len(B)), -(B * B).sum(axis=1)])
    K = left @ right.T
    return np.exp(np.minimum(K, 0, out=K), out=K)


def _call(kernel: Callable[..., Any], A: Matrix, B: Matrix) -> Array:
    """Call a function of two sets of rows, as SVC does, or else one of two rows."""
    with suppress(ValueError):
        if np.shape(kernel(A[[0, 0]], B[[0, 0, 0]])) == (2, 3):
            return dense(kernel(A, B)).astype(np.float64, copy=False)
    try:
        return pairwise_kernels(A, B, kernel)
    except ValueError as error:
        raise ValueError(
            "A callable kernel takes two sets of rows and returns their matrix, or "
            "takes two rows and returns a number."
        ) from error


def _small_indices(X: Matrix) -> Matrix:
    """Return a copy as scikit-learn's sparse Manhattan distance needs and alters it."""
    X = sparse.csr_array(X, copy=True)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X
