"""Ridge regression, with each row's prediction from the other rows.

That has a closed form: the row's residual is divided by 1 - h, with h its leverage. For
a group of rows that is left out together, h is a small matrix.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from weaksk._models._kernel_map import CLEARLY
from weaksk._utils import Array, row_blocks


class Ridge:
    """Centred features and their Gram matrix, which all penalties and targets share."""

    def __init__(self, X: Array, weight: Array, groups: Array | None) -> None:
        self.groups, self.root = groups, np.sqrt(weight)[:, None].astype(X.dtype)
        # Without the mean the Gram matrix is small enough in norm for float32.
        self.mean = (weight / weight.sum()).astype(X.dtype) @ X
        self.design = np.column_stack([X, np.ones(len(X), X.dtype)])
        self.design[:, :-1] -= self.mean
        self.design *= self.root
        blocks = (self.design[b] for b in row_blocks(len(X), X.shape[1], 2**23))
        self.gram: Any = sum((block.T @ block).astype(np.float64) for block in blocks)

    def solver(self, alpha: float) -> Callable[[Array], tuple[Array, Array]]:
        """Return what takes targets to parameters and to left-out predictions."""
        inverse = self._inverse_factor(alpha)
        multiply = linalg.get_blas_funcs("trmm", (inverse,))
        whitened = multiply(1, inverse, self.design.T, lower=True).T
        blocks = list(_left_out_blocks(whitened, self.groups))

        def solve(targets: Array) -> tuple[Array, Array]:
            weighted = (self.root * targets).astype(whitened.dtype)
            coef = weighted.T @ whitened
            residual = weighted - (coef @ whitened.T).T
            for rows, leave_out in blocks:
                residual[rows] = leave_out(residual[rows])
            parameters = (coef @ inverse).T.astype(np.float64)
            parameters[-1] -= self.mean @ parameters[:-1]
            return parameters, targets - residual / self.root

        return solve

    def _inverse_factor(self, alpha: float) -> Array:
        """Invert the Cholesky factor of the Gram matrix; the intercept is free."""
        dtype, diagonal = self.design.dtype, self.gram.diagonal()
        rounding = 10 * np.finfo(dtype).eps * diagonal[:-1].sum()
        penalty = np.append(np.full(len(diagonal) - 1, alpha + rounding), 0)
        matrix = self.gram + np.diag(penalty)
        matrix[-1, :-1] = matrix[:-1, -1] = 0
        factor = linalg.cholesky(matrix, lower=True, check_finite=False).astype(dtype)
        return linalg.get_lapack_funcs("trtri", (factor,))(factor, lower=True)[0]


def _left_out_blocks(
    whitened: Array, groups: Array | None
) -> Iterator[tuple[Array, Callable[[Array], Array]]]:
    """Yield the rows of all groups of one size, and what divides them by 1 - h."""
    groups = np.arange(len(whitened)) if groups is None else groups
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    size_of = sizes[groups[order]]
    for size in np.unique(size_of):
        rows = order[size_of == size].reshape(-1, size)
        yield rows, _leverage_correction(whitened[rows])


def _leverage_correction(A: Array) -> Callable[[Array], Array]:
    """Return multiplication by the inverse of I - A A', for a stack of matrices A."""
    is_tall = A.shape[1] > A.shape[2]
    h = A.swapaxes(1, 2) @ A if is_tall else A @ A.swapaxes(1, 2)
    # 1 - h is zero, but for rounding, for a group that alone determines a direction.
    inverse = np.linalg.inv((1 + CLEARLY) * np.eye(h.shape[1], dtype=h.dtype) - h)
    if is_tall:
        return lambda r: r + A @ (inverse @ (A.swapaxes(1, 2) @ r))
    return partial(np.matmul, inverse)
