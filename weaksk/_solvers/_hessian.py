"""Approximate Hessians in the parameters, without the terms between classes.

Both forms hold weighted moments of the features in one array, so that sums and
multiples of them are sums and multiples of that array.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg

from weaksk._solvers._objective import Objective
from weaksk._utils import Array


class Whitener(NamedTuple):
    """Coordinates in which a Hessian is the identity: R'R is its inverse."""

    gradient: Callable[[Array], Array]
    """Takes a gradient into them, by R."""
    step: Callable[[Array], Array]
    """Takes a step out of them, by R'."""


@dataclass(frozen=True)
class Grams:
    """Sums of h [x, 1] [x, 1]': one matrix for each score, or one for all."""

    array: Array

    @property
    def mass(self) -> Array:
        """The sums of h, shaped to multiply ``array``."""
        return self.array[:, -1:, -1:]

    def times(self, step: Array) -> Array:
        return _times(self.array, step)

    def diagonals(self) -> "Diagonals":
        """Return the other form."""
        squares = self.array.diagonal(axis1=1, axis2=2)
        return Diagonals(np.hstack([self.array[:, -1, :-1], squares]).T)

    def collinearity(self, objective: Objective) -> float:
        """Return by how much, at most, a feature exceeds the part of it that is new."""
        new = _cholesky(self.array, objective)[0].diagonal()
        return float((self.array[0].diagonal() / new / new).max())

    def whitener(self, objective: Objective) -> Whitener:
        """Whiten this plus the penalty."""
        factors = _cholesky(self.array, objective)
        if len(factors) == 1:
            return Whitener(*(partial(_divide, factors[0], way) for way in (0, 1)))
        # Many small matrices are applied in one call, which needs their inverses.
        invert = linalg.get_lapack_funcs("trtri", dtype=factors.dtype)
        for factor in factors:
            invert(factor.T, lower=True, overwrite_c=True)
        return Whitener(
            partial(_times, factors.swapaxes(1, 2)), partial(_times, factors)
        )


@dataclass(frozen=True)
class Diagonals:
    """Sums of h x, of h x^2 and of h, stacked: a column for each score, or for all.

    The features are taken to be uncorrelated about their mean.
    """

    array: Array

    @property
    def mass(self) -> Array:
        """The sums of h, shaped to multiply ``array``."""
        return self.array[-1]

    def diagonals(self) -> "Diagonals":
        return self

    def centre(self, fit_intercept: bool = True) -> tuple[Array, Array, Array]:
        """Return the means, and the sums of squares about them and about zero."""
        first, second = np.split(self.array[:-1], 2)
        mean = first * (fit_intercept / self.mass)
        return mean, np.maximum(second - mean * first, 0), second

    def times(self, step: Array) -> Array:
        mean, spread, _ = self.centre()
        along = self.mass * ((mean * step[:-1]).sum(axis=0) + step[-1])
        return np.vstack([spread * step[:-1] + mean * along, along])

    def collinearity(self, objective: Objective) -> float:
        """Return by how much, at most, a feature exceeds its spread about the mean."""
        _, spread, second = self.centre()
        return float((second / (spread + objective.problem.penalty + 1e-30)).max())

    def whitener(self, objective: Objective) -> Whitener:
        """Whiten this plus the penalty."""
        mean, spread, second = self.centre(objective.problem.fit_intercept)
        rounding = 100 * np.finfo(objective.dtype).eps * second
        scale = (spread + rounding + (objective.problem.penalty + 1e-30)) ** -0.5
        scale = np.vstack([scale, self.mass**-0.5])

        def gradient(raw: Array) -> Array:
            centred = raw.copy()
            centred[:-1] -= mean * raw[-1]
            return np.multiply(centred, scale, out=centred)

        def step(whitened: Array) -> Array:
            raw = whitened * scale
            raw[-1] -= np.einsum("ij,ij->j", mean, raw[:-1])
            return raw

        return Whitener(gradient, step)


Hessian: TypeAlias = Grams | Diagonals


def as_hessian(array: Array) -> Hessian:
    """Wrap the array of either form."""
    return Grams(array) if array.ndim == 3 else Diagonals(array)


def _times(matrices: Array, columns: Array) -> Array:
    """Multiply each column by its own matrix, or all by the only one."""
    rows = matrices @ columns.T.astype(matrices.dtype, order="C")[:, :, None]
    return rows[:, :, 0].T.astype(np.float64, order="C")


def _divide(factor: Array, transpose: int, columns: Array) -> Array:
    solve = linalg.get_blas_funcs("trsm", dtype=factor.dtype)
    solved = solve(1, factor.T, columns, lower=True, trans_a=transpose)
    return solved.astype(np.float64, order="C")


def _cholesky(grams: Array, objective: Objective) -> Array:
    """Return the upper Cholesky factor of each matrix plus the penalty.

    A ridge the size of the rounding error grows until the matrices are positive.
    """
    factorise = linalg.get_lapack_funcs("potrf", dtype=objective.dtype)
    along = np.arange(grams.shape[1])
    diagonals = grams[:, along, along]
    ridge = 10 * np.finfo(objective.dtype).eps * np.abs(diagonals) + 1e-30
    diagonals[:, :-1] += min(objective.problem.penalty, 1e30)
    while True:
        matrices: Array = grams.astype(objective.dtype, order="C")
        matrices[:, :-1, -1] *= objective.problem.fit_intercept
        matrices[:, along, along] = diagonals + ridge
        failed = [factorise(m.T, lower=True, overwrite_a=True)[1] for m in matrices]
        if not any(failed) or not np.isfinite(ridge).all():
            return matrices
        ridge *= 10
