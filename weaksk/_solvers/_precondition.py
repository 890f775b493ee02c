"""Approximate inverse Hessians, in whose coordinates the problem is round.

A fit starts in whitened coordinates. As it goes on, the curvature gathers on the
rows near each class's boundary, and a Hessian per class is measured there: that
takes three to six times fewer passes on real data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import linalg

from weaksk._solvers._moments import Moments, curved_diagonals, curved_grams
from weaksk._solvers._objective import Objective
from weaksk._solvers._problem import LARGE
from weaksk._utils import Array

Preconditioner: TypeAlias = Callable[[Array], Array]

# Rows picked per feature for a measured Hessian, and the share of the plain Gram
# matrix that fills in the directions which they miss.
_PICKS = 8
_DAMPING = 0.03
# Beyond this many numbers, the classes share one Hessian.
_MAX_CELLS = 2**23


@dataclass(frozen=True)
class Metric:
    """Makes preconditioners for one set of rows."""

    moments: Moments

    def initial(self, objective: Objective) -> Preconditioner:
        """Invert the Hessian that a constant curvature in the scores would give."""
        moments = self.moments
        h = 0.7 / objective.problem.n_classes if objective.loss._softmax_link else 1.0
        if moments.gram is not None:
            return _from_grams(objective, h * moments.gram[None])
        first, second = moments.first[:, None], moments.second[:, None]
        return _from_diagonals(objective, np.array([h]), h * first, h * second)

    def measured(self, objective: Objective, parameters: Array) -> Preconditioner:
        """Invert the Hessian at these parameters, less its terms between classes."""
        moments = self.moments
        if moments.gram is None:
            mass, first, second = curved_diagonals(objective, parameters)
            extra = _damping(mass)
            first += np.outer(moments.first, extra)
            second += np.outer(moments.second, extra)
            inverse = _from_diagonals(objective, mass + extra, first, second)
        else:
            n_rows, n_features = objective.problem.rows.shape
            share = min(1, max(_PICKS * n_features, 200) / n_rows)
            # Exact sums, where they are cheap, keep weights equal to repeated rows.
            exact = objective.problem.size * n_features < 10 * LARGE
            grams = curved_grams(
                objective, parameters, None if exact else share, _pooled(objective)
            )
            extra = _damping(grams[:, -1, -1])[:, None, None]
            grams += extra * moments.gram.astype(grams.dtype)
            inverse = _from_grams(objective, grams)
        if objective.loss._shift_invariant and objective.problem.n_scores > 1:
            # The optimum lies where the classes' parameters sum to zero.
            return lambda gradient: _centred(inverse(gradient))
        return inverse

    def interval(self, objective: Objective) -> float:
        """Return how many passes take as long as measuring the Hessian does."""
        problem = objective.problem
        probe = np.zeros((1, problem.n_classes))
        if objective.loss._curvature(probe, probe + 1) is None:
            return np.inf
        if self.moments.gram is None:
            return 3
        n_features = problem.rows.shape[1]
        n_grams = 1 if _pooled(objective) else problem.n_scores
        work = n_grams * (n_features**3 * (_PICKS / 4 + 1) + 1e6)
        return 3 + work / max(problem.size, LARGE) / 2


def _pooled(objective: Objective) -> bool:
    problem = objective.problem
    return problem.n_scores * problem.rows.shape[1] ** 2 > _MAX_CELLS


def _damping(mass: Array) -> Array:
    return _DAMPING * mass + 1e-5 * mass.mean() + 1e-10


def _centred(step: Array) -> Array:
    step -= (step @ np.full(step.shape[1], 1 / step.shape[1], step.dtype))[:, None]
    return step


def _from_diagonals(
    objective: Objective, mass: Array, first: Array, second: Array
) -> Preconditioner:
    """Scale each feature by its curvature about its mean."""
    mean = first / mass * objective.problem.fit_intercept
    rounding = 100 * np.finfo(objective.dtype).eps * second
    spread = np.maximum(second - mean * first, 0) + rounding
    scale = 1 / (spread + objective.problem.penalty + 1e-30)
    mean, scale = np.ascontiguousarray(mean), np.ascontiguousarray(scale)

    def precondition(gradient: Array) -> Array:
        step = np.empty_like(gradient)
        np.multiply(gradient[:-1] - mean * gradient[-1], scale, out=step[:-1])
        step[-1] = gradient[-1] / mass - np.einsum("ij,ij->j", mean, step[:-1])
        return step

    return precondition


def _from_grams(objective: Objective, grams: Array) -> Preconditioner:
    """Invert a Hessian for each score, or one for all."""
    grams = grams.astype(objective.dtype, copy=False)
    if not objective.problem.fit_intercept:
        grams[:, -1, :-1] = grams[:, :-1, -1] = 0
    roots = np.stack([_inverse_root(gram, objective.problem.penalty) for gram in grams])

    def precondition(gradient: Array) -> Array:
        columns = gradient.astype(roots.dtype, copy=False)
        if len(roots) == 1:
            return (roots[0].T @ (roots[0] @ columns)).astype(gradient.dtype)
        whitened = roots @ np.ascontiguousarray(columns.T)[:, :, None]
        step = whitened.transpose(0, 2, 1) @ roots
        return step[:, 0].T.astype(gradient.dtype, order="C")

    return precondition


def _inverse_root(gram: Array, penalty: float) -> Array:
    """Return R with R'R the inverse of the penalised Gram matrix.

    A ridge the size of the rounding error grows until the matrix is positive.
    """
    factorise, invert = linalg.get_lapack_funcs(("potrf", "trtri"), (gram,))
    diagonal = gram.diagonal().copy()
    ridge = 10 * np.finfo(gram.dtype).eps * diagonal + 1e-30
    diagonal[:-1] += penalty
    while True:
        np.fill_diagonal(gram, diagonal + ridge)
        factor, failed = factorise(gram.T)
        if not failed:
            return invert(factor, overwrite_c=True)[0].T
        ridge *= 10
