"""Approximate Hessians in the parameters, without the terms between classes.

Both forms hold weighted moments of the features in one array, so that sums and
multiples of them are sums and multiples of that array.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg

from weaksk._solvers._objective import Objective
from weaksk._utils import Array

Preconditioner: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class Grams:
    """Sums of h [x, 1] [x, 1]': one matrix for each score, or one for all."""

    array: Array

    @property
    def mass(self) -> Array:
        """The sums of h, shaped to multiply ``array``."""
        return self.array[:, -1:, -1:]

    def times(self, step: Array) -> Array:
        return _apply(self.array, step)

    def _roots(self, objective: Objective) -> Array:
        grams: Array = self.array.astype(objective.dtype)
        if not objective.problem.fit_intercept:
            grams[:, -1, :-1] = grams[:, :-1, -1] = 0
        for gram in grams:
            gram[:] = _inverse_root(gram, objective.problem.penalty)
        return grams

    def collinearity(self, objective: Objective) -> float:
        """Return by how much, at most, a feature exceeds the part of it that is new."""
        roots = self._roots(objective).diagonal(axis1=1, axis2=2).astype(np.float64)
        return float((roots**2 * self.array.diagonal(axis1=1, axis2=2)).max())

    def inverse(self, objective: Objective) -> Preconditioner:
        """Invert this plus the penalty."""
        grams = self._roots(objective)

        def precondition(gradient: Array) -> Array:
            whitened = _apply(grams, gradient.astype(grams.dtype))
            step = _apply(grams.transpose(0, 2, 1), whitened)
            return step.astype(gradient.dtype, order="C")

        return precondition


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

    def _centre(self, fit_intercept: bool = True) -> tuple[Array, Array, Array]:
        first, second = np.split(self.array[:-1], 2)
        mean = first * (fit_intercept / self.mass)
        return mean, np.maximum(second - mean * first, 0), second

    def times(self, step: Array) -> Array:
        mean, spread, _ = self._centre()
        along = self.mass * ((mean * step[:-1]).sum(axis=0) + step[-1])
        return np.vstack([spread * step[:-1] + mean * along, along])

    def collinearity(self, objective: Objective) -> float:
        """Return by how much, at most, a feature exceeds its spread about the mean."""
        _, spread, second = self._centre()
        return float((second / (spread + objective.problem.penalty + 1e-30)).max())

    def inverse(self, objective: Objective) -> Preconditioner:
        """Invert this plus the penalty."""
        mean, spread, second = self._centre(objective.problem.fit_intercept)
        rounding = 100 * np.finfo(objective.dtype).eps * second
        scale = 1 / (spread + rounding + (objective.problem.penalty + 1e-30))
        mass = self.mass.copy()

        def precondition(gradient: Array) -> Array:
            step = np.empty_like(gradient)
            np.multiply(gradient[:-1] - mean * gradient[-1], scale, out=step[:-1])
            step[-1] = gradient[-1] / mass - np.einsum("ij,ij->j", mean, step[:-1])
            return step

        return precondition


Hessian: TypeAlias = Grams | Diagonals


def as_hessian(array: Array) -> Hessian:
    """Wrap the array of either form."""
    return Grams(array) if array.ndim == 3 else Diagonals(array)


def _apply(matrices: Array, columns: Array) -> Array:
    """Multiply each column by its own matrix, or all by the only one."""
    if len(matrices) == 1:
        return matrices[0] @ columns
    return (matrices @ np.ascontiguousarray(columns.T)[:, :, None])[:, :, 0].T


def _inverse_root(gram: Array, penalty: float) -> Array:
    """Return R with R'R the inverse of the penalised matrix, which is overwritten.

    A ridge the size of the rounding error grows until the matrix is positive.
    """
    factorise, invert = linalg.get_lapack_funcs(("potrf", "trtri"), (gram,))
    diagonal = gram.diagonal().copy()
    ridge = 10 * np.finfo(gram.dtype).eps * diagonal + 1e-30
    diagonal[:-1] += min(penalty, 1e30)
    while True:
        np.fill_diagonal(gram, diagonal + ridge)
        factor, failed = factorise(gram.T)
        if not failed or not np.isfinite(ridge).all():
            return invert(factor, overwrite_c=True)[0].T
        ridge *= 10
