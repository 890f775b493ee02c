"""Kernels as explicit features: exact on all rows, a Nyström map on some.

With L L' the kernel matrix of the landmark rows, the features of a row are
L^-1 k(landmarks, row). A pivoted Cholesky factorisation gives L some ten times
faster than the SVD in scikit-learn's ``Nystroem``, and drops repeated rows itself.
"""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from weaksk._utils import Array, Matrix, dense, row_blocks

# Directions with less than this share of the largest diagonal entry are dropped.
_RANK_TOLERANCE = 1e-13
# Directions as long as this would have counted against the penalty.
_NOTICEABLE = 0.01
# What lies beyond this share of the largest entry is more than float32's rounding.
_CLEARLY = 1e-4


def check_kernel(kernel: Any) -> None:
    """Refuse a kernel that is unknown, or known not to be positive semi-definite."""
    names = sorted({*kernel_metrics(), "precomputed"} - {"sigmoid", "additive_chi2"})
    if not (callable(kernel) or (isinstance(kernel, str) and kernel in names)):
        raise ValueError(
            f"kernel must be positive semi-definite: one of {names} or a callable; "
            f"got {kernel!r}."
        )


def kernel_matrix(kernel: Any, A: Matrix, B: Matrix, **parameters: Any) -> Array:
    """Evaluate a named or callable kernel between two sets of rows, in float64."""
    A, B = A.astype(np.float64, copy=False), B.astype(np.float64, copy=False)
    if callable(kernel):
        K = _call(kernel, A, B)
    else:
        if kernel == "chi2":
            A, B = np.array(dense(A)), np.array(dense(B))
        elif kernel in ("rbf", "laplacian") and not any(map(sparse.issparse, (A, B))):
            centre = B.mean(axis=0)  # Distances lose digits far from the origin.
            A, B = A - centre, B - centre
        elif kernel == "laplacian":
            A, B = _small_indices(A), _small_indices(B)
        with np.errstate(over="ignore", invalid="ignore"):
            K = pairwise_kernels(A, B, kernel, filter_params=True, **parameters)
    if not np.isfinite(K.sum()):
        raise ValueError("The kernel is not finite on these rows. Scale the features.")
    return K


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


@np.errstate(over="ignore", invalid="ignore")
def scale_gamma(kernel: Any, X: Matrix, weight: Array) -> float:
    """Return the coefficient at which typical distances count for about one."""
    share = weight / weight.sum()
    if sparse.issparse(X):
        variance = (share @ X.astype(np.float64).power(2)).mean() - (
            share @ X
        ).mean() ** 2
    else:
        mean = share @ X.mean(axis=1, dtype=np.float64)
        blocks = row_blocks(*X.shape)
        variance = sum(share[b] @ ((X[b] - mean) ** 2).mean(axis=1) for b in blocks)
    spread = np.sqrt(abs(variance)) if kernel in ("laplacian", "chi2") else variance
    if not np.isfinite(spread):
        raise ValueError("The features are too large to square safely. Scale them.")
    return float(1 / (X.shape[1] * spread)) if spread > 1e-300 else 1.0


def check_memory(n_rows: int, n_landmarks: int) -> None:
    """Refuse a map whose matrices this machine cannot hold."""
    needed = 4 * n_rows * n_landmarks + 24 * n_landmarks**2
    if needed > _memory():
        raise ValueError(
            f"A kernel map of {n_rows} rows on {n_landmarks} landmarks needs about "
            f"{needed / 2**30:.0f} GB, more than there is. Set n_components to "
            '"auto" or a few thousand.'
        )


def _memory() -> float:
    try:
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):  # Windows has no sysconf.
        return 2.0**36
    try:
        with open("/sys/fs/cgroup/memory.max") as container_limit:
            return min(total, int(container_limit.read()))
    except (OSError, ValueError):
        return total


@dataclass(frozen=True)
class KernelMap:
    """features = kernel(rows, landmarks[kept]) @ basis."""

    kept: Array
    basis: Array
    triangular: bool

    def features(
        self, kernel: Callable[[slice], Array], n_rows: int, dtype: Any
    ) -> Array:
        """Map all rows, given the kernel between a block and the kept landmarks."""
        features = np.empty((n_rows, self.basis.shape[1]), dtype)
        for rows in row_blocks(n_rows, len(self.basis), 2**21):
            K = kernel(rows)
            if self.triangular:
                features[rows] = linalg.blas.dtrmm(1, self.basis.T, K.T, lower=True).T
            else:
                features[rows] = K @ self.basis
        return features


def factorise(K: Array) -> KernelMap:
    """Return the map whose features reproduce the landmarks' kernel matrix."""
    size = np.abs(K).max()
    if np.abs(K - K.T).max() > _CLEARLY * size:
        raise ValueError(
            "The kernel matrix of the training rows is not symmetric. Pass the kernel "
            "of the training rows with themselves, or (K + K.T) / 2."
        )
    if not size:
        return KernelMap(np.zeros(1, dtype=int), np.zeros((1, 1)), False)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(
        K, tol=_RANK_TOLERANCE * size, lower=True
    )
    kept, rest = pivots[:rank] - 1, pivots[rank:] - 1
    if len(rest) and _RANK_TOLERANCE * size > _NOTICEABLE:
        warnings.warn(
            f"The kernel's values reach {size:.0e}, so that smaller features are lost "
            "to rounding. Scale the features.",
            stacklevel=2,
        )
    below = factor[rank:, :rank]
    left = np.abs(K[np.ix_(rest, rest)] - below @ below.T).max(initial=0)
    if rank and left <= 1e-8 * size:
        inverse = linalg.lapack.dtrtri(factor[:rank, :rank], lower=True)[0]
        return KernelMap(kept, np.ascontiguousarray(np.tril(inverse).T), True)
    return _clip(K)


def _clip(K: Array) -> KernelMap:
    """Keep the positive part of a matrix that the Cholesky factor does not cover."""
    values, vectors = linalg.eigh(K, driver="evd")
    size = np.abs(values).max()
    if values[0] < -_CLEARLY * size:
        warnings.warn(
            "The kernel matrix is indefinite: its eigenvalues run from "
            f"{values[0]:.3g} to {values[-1]:.3g}, and the negative ones are clipped "
            "to zero. Check that it holds similarities, not distances.",
            stacklevel=2,
        )
    scale = np.where(values > 1e-9 * size, 1 / np.sqrt(np.maximum(values, 1e-300)), 0)
    first = min(np.count_nonzero(scale == 0), len(K) - 1)
    return KernelMap(np.arange(len(K)), (vectors * scale)[:, first:], False)
