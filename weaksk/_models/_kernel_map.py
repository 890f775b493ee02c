"""Kernels as explicit features: exact on all rows, a Nyström map on some.

With L L' the kernel matrix of the landmark rows, the features of a row are
L^-1 k(landmarks, row). A pivoted Cholesky factorisation gives L for a fraction of
the work of the SVD in scikit-learn's ``Nystroem``, and drops repeated rows itself.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from weaksk._models._kernels import Kernel
from weaksk._utils import Array, Matrix, row_blocks
from weaksk._utils._constants import ROUNDING, TOLERANCE

# What lies beyond this share of the largest entry is more than float32's rounding.
CLEARLY = 1e-4


@dataclass(frozen=True)
class KernelMap:
    """features = kernel(rows, landmarks) @ basis."""

    kernel: Kernel
    positions: Array
    """Of the landmarks, in the sample."""
    rows: Matrix
    landmarks: Matrix
    basis: Array
    triangular: bool

    @classmethod
    def on(
        cls, kernel: Kernel, positions: Array, rows: Matrix, numbers: Array
    ) -> "KernelMap":
        """Build the map on some rows; ``numbers`` are the user's for them."""
        landmarks = numbers if kernel.is_precomputed else rows
        kept, basis, triangular = _factorise(kernel(rows, landmarks))
        return cls(
            kernel, positions[kept], rows[kept], landmarks[kept], basis, triangular
        )

    def features(self, X: Matrix, dtype: Any = np.float64) -> Array:
        """Map some rows."""
        features = np.empty((X.shape[0], self.basis.shape[1]), dtype)
        # The basis magnifies the kernel's rounding, which may rule out float32.
        rounding = np.finfo(dtype).eps * np.abs(self.basis).max()
        is_mild = rounding < TOLERANCE * abs(self.basis[0, 0])
        basis = self.basis.astype(dtype if is_mild else np.float64, copy=False)
        multiply = linalg.get_blas_funcs("trmm", (basis,))
        for rows in row_blocks(X.shape[0], len(basis), 2**20):
            K = self.kernel(X[rows], self.landmarks).astype(basis.dtype, copy=False)
            features[rows] = (
                multiply(1, basis.T, K.T, lower=True).T
                if self.triangular
                else K @ basis
            )
        return features


def _factorise(K: Array) -> tuple[Array, Array, bool]:
    """Return the landmarks to keep, their basis, and whether that is triangular."""
    size = np.abs(K).max()
    if np.abs(K - K.T).max() > CLEARLY * size:
        raise ValueError(
            "The kernel matrix of the training rows is not symmetric. Pass the kernel "
            "of the training rows with themselves, or (K + K.T) / 2."
        )
    if not size:
        return (np.zeros(1, dtype=int), np.zeros((1, 1)), False)
    # The pivot is the row with the most left of its diagonal. Rows often tie, as all do
    # at first in an RBF kernel, so earlier ones are favoured, or rounding would choose.
    favour = np.geomspace(1, 0.5, len(K))
    factor, pivots, rank, _ = linalg.lapack.dpstrf(
        K * favour * favour[:, None], tol=ROUNDING * size, lower=True
    )
    factor = factor[:, :rank] / favour[pivots - 1, None]
    kept, rest = pivots[:rank] - 1, pivots[rank:] - 1
    if len(rest) and ROUNDING * size > 1:  # They outweighed the penalty.
        warnings.warn(
            f"The kernel's values reach {size:.0e}, so that smaller features are lost "
            "to rounding. Scale the features.",
            stacklevel=2,
        )
    below = factor[rank:, :rank]
    left = np.abs(K[np.ix_(rest, rest)] - below @ below.T).max(initial=0)
    if rank and left <= 1e-8 * size:
        inverse = linalg.lapack.dtrtri(factor[:rank, :rank], lower=True)[0]
        return (kept, np.ascontiguousarray(np.tril(inverse).T), True)
    return _clip(K)


def _clip(K: Array) -> tuple[Array, Array, bool]:
    """Keep the positive part of a matrix that the Cholesky factor does not cover."""
    values, vectors = linalg.eigh(K, driver="evd")
    size = np.abs(values).max()
    if values[0] < -CLEARLY * size:
        warnings.warn(
            "The kernel matrix is indefinite: its eigenvalues run from "
            f"{values[0]:.3g} to {values[-1]:.3g}, and the negative ones are clipped "
            "to zero. Check that it holds similarities, not distances.",
            stacklevel=2,
        )
    scale = np.where(
        values > ROUNDING * size, 1 / np.sqrt(np.maximum(values, 1e-300)), 0
    )
    first = min(np.count_nonzero(scale == 0), len(K) - 1)
    return (np.arange(len(K)), (vectors * scale)[:, first:], False)
