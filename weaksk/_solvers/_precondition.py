"""Which Hessian preconditions a fit, and when it is measured again.

A fit starts in whitened coordinates. As it goes on, the curvature gathers on the
rows near each class's boundary, and a Hessian per class is measured there.
Where so many matrices would not fit, the classes share one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weaksk._solvers._hessian import Diagonals, Grams, Hessian, Whitener
from weaksk._solvers._moments import PICKS, curved_diagonals, curved_grams
from weaksk._solvers._objective import Objective
from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import LARGE
from weaksk._utils import Array
from weaksk._utils._constants import TOLERANCE

# The share of the plain moments that fills in what the picked rows miss.
_DAMPING = 0.03


def fits_gram(problem: Problem) -> bool:
    """Whether to measure the features' whole Gram matrix, and not just its diagonal."""
    n_rows, n_features = problem.rows.shape
    if problem.l1_ratio:  # Bounds and proximal steps act on each coefficient alone.
        return False
    if problem.rows.is_sparse:  # Passes are cheap: only a matrix for each class pays.
        return problem.n_scores * n_features**2 <= LARGE
    # Its factor must not take much longer than a usual fit's passes.
    return n_features**2 <= max(LARGE, min(2 * n_rows * n_features, 10 * LARGE))


@dataclass(frozen=True)
class Metric:
    """Makes the preconditioners of one objective."""

    objective: Objective
    moments: Hessian
    typical: Array | float
    """The usual size of each feature."""
    earlier: Hessian | None = None
    """The Hessian that an earlier solve measured near the start."""

    def hessian(self, parameters: Array | None, slope: Array | float = 0) -> Hessian:
        """Measure the Hessian at the parameters; guess it without them or a formula.

        ``slope`` is the objective's in the intercepts.
        """
        objective, moments = self.objective, self.moments
        if parameters is None or not self._has_curvature:
            # A softmax starts at about 1 / classes, and flattens from there.
            softmax = objective.loss.traits.link == "softmax"
            guess = 0.7 / objective.problem.n_classes if softmax else 1
            return replace(moments, array=guess * moments.array)
        if isinstance(moments, Diagonals):
            return _damped(curved_diagonals(objective, parameters), moments, slope)
        return _damped(
            curved_grams(objective, parameters, self._pooled), moments, slope
        )

    def whitener(self, hessian: Hessian) -> Whitener:
        """Whiten a Hessian plus the penalty."""
        plain = hessian.whitener(self.objective)
        if not self.objective.centred:
            return plain
        return Whitener(
            lambda gradient: plain.gradient(centred(gradient)),
            lambda step: centred(plain.step(step)),
        )

    def plain_length(self, gradient: Array) -> float:
        """Return the squared length of a gradient, trusting no Hessian.

        One outlier, or correlation that a diagonal misses, can make a Hessian far too
        large, and the gradient would then look small.
        """
        typical = self.typical if isinstance(self.moments, Grams) else 0
        size = np.square(typical) + (self.objective.problem.penalty + 1e-30)
        return float((np.einsum("ij,ij->i", gradient[:-1], gradient[:-1]) / size).sum())

    def suits_float32(self) -> bool:
        """Whether the features are small and distinct enough for float32 passes."""
        if not np.abs(self.moments.array).max() < np.sqrt(np.finfo(np.float32).max):
            return False
        return self.hessian(None).collinearity(self.objective) < 1 / TOLERANCE

    @cached_property
    def interval(self) -> float:
        """How many passes take as long as measuring the Hessian does."""
        problem = self.objective.problem
        if not self._has_curvature:
            return np.inf
        if not isinstance(self.moments, Grams):
            return 3
        cube = problem.rows.shape[1] ** 3
        work = problem.n_scores * (cube * (PICKS + 4) + LARGE) / 4
        work = cube if self._pooled else work
        return 3 + work / max(problem.size, LARGE) / 2

    @cached_property
    def _has_curvature(self) -> bool:
        row = np.ones((1, 2))
        return self.objective.loss.curvature(row, row) is not None

    @cached_property
    def _pooled(self) -> bool:
        problem = self.objective.problem
        n_rows, n_features = problem.rows.shape
        # Their matrices may be as large as the features, within a limit, and must not
        # take longer to measure than a fit takes.
        allowed = np.clip(n_rows * n_features, LARGE, 5 * LARGE)
        is_slow = n_features**2 > max(2 * PICKS * n_rows, LARGE / n_features)
        return is_slow or problem.n_scores * n_features**2 > allowed


def _damped(measured: Hessian, plain: Hessian, slope: Array | float) -> Hessian:
    """Add some of the plain moments, in place.

    A class that a warm start has ruled out has a slope and no curvature. Its Newton
    step would be endless, and is held to one unit of score.
    """
    array, mass = measured.array, measured.mass
    damping = _DAMPING * mass + 1e-5 * mass.mean() + 1e-10
    damping += np.maximum(np.resize(np.abs(slope), mass.shape) - mass, 0)
    array += damping * plain.array.astype(array.dtype)
    return measured


def centred(step: Array) -> Array:
    """Make each feature's parameters sum to zero over the classes."""
    return step - (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
