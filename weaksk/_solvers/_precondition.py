"""Which Hessian preconditions a fit, and when it is measured again.

A fit starts in whitened coordinates. As it goes on, the curvature gathers on the
rows near each class's boundary, and a Hessian per class is measured there: that
takes three to six times fewer passes on real data. Where so many matrices would not
fit, the classes share one, and each keeps only its own centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weaksk._solvers._hessian import Diagonals, Grams, Hessian, Whitener, as_hessian
from weaksk._solvers._moments import PICKS, curved_diagonals, curved_grams
from weaksk._solvers._objective import Objective
from weaksk._solvers._problem import LARGE
from weaksk._utils import Array

# Up to this many features a whole Gram matrix always pays.
FEW_FEATURES = 500
# The share of the plain moments that fills in what the picked rows miss. From 0.01 to
# 0.1 the passes hardly change.
_DAMPING = 0.03
# The classes share one Gram matrix where theirs would hold more numbers than twice
# the data does, within these limits.
_CELL_LIMITS = 2**18, 2**23
# float32 keeps some two digits of what is this small beside its neighbours.
SINGLE_TOL = 1e-5


@dataclass(frozen=True)
class Metric:
    """Makes the preconditioners of one objective."""

    objective: Objective
    moments: Hessian
    typical: Array | float
    """The usual size of each feature."""

    def hessian(self, parameters: Array | None, slope: Array | float = 0) -> Array:
        """Measure the Hessian at the parameters; guess it without them or a formula."""
        objective = self.objective
        if parameters is None or not self._has_curvature:
            # A softmax starts at about 1 / classes, and flattens from there.
            softmax = objective.loss.traits.link == "softmax"
            guess = 0.7 / objective.problem.n_classes if softmax else 1
            return guess * self.moments.array
        if isinstance(self.moments, Grams):
            grams = curved_grams(objective, parameters, self._pooled)
            return _damped(grams, self.moments, slope)
        return _damped(curved_diagonals(objective, parameters), self.moments, slope)

    def whitener(self, parameters: Array | None, slope: Array) -> Whitener:
        """Whiten that Hessian, given the objective's slope in the intercepts."""
        objective, moments = self.objective, self.moments
        if parameters is None or not self._has_curvature:
            plain = as_hessian(self.hessian(None)).whitener(objective)
        elif isinstance(moments, Grams) and self._pooled:
            own = _damped(
                curved_diagonals(objective, parameters), moments.diagonals(), slope
            )
            plain = moments.about(Diagonals(own), objective)
        else:
            plain = as_hessian(self.hessian(parameters, slope)).whitener(objective)
        if parameters is None or not objective.centred:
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
        first = as_hessian(self.hessian(None))
        return first.collinearity(self.objective) < 1 / SINGLE_TOL

    @property
    def interval(self) -> float:
        """How many passes take as long as measuring the Hessian does."""
        problem = self.objective.problem
        if not self._has_curvature:
            return np.inf
        if not isinstance(self.moments, Grams):
            return 3
        work: float = problem.rows.shape[1] ** 3
        if not self._pooled:
            work = problem.n_scores * (work * (PICKS / 4 + 1) + LARGE)
        return 3 + work / max(problem.size, LARGE) / 2

    @cached_property
    def _has_curvature(self) -> bool:
        row = np.ones((1, 2))
        return self.objective.loss.curvature(row, row) is not None

    @property
    def _pooled(self) -> bool:
        problem = self.objective.problem
        n_rows, n_features = problem.rows.shape
        allowed = np.clip(2 * n_rows * (n_features + problem.n_scores), *_CELL_LIMITS)
        return problem.n_scores * n_features**2 > allowed


def _damped(measured: Hessian, plain: Hessian, slope: Array | float) -> Array:
    """Add some of the plain moments, in place.

    A class that a warm start has ruled out has a slope and no curvature. Its Newton
    step would be endless, and is held to one unit of score.
    """
    array, mass = measured.array, measured.mass
    damping = _DAMPING * mass + 1e-5 * mass.mean() + 1e-10
    damping += np.maximum(np.resize(np.abs(slope), mass.shape) - mass, 0)
    array += damping * plain.array.astype(array.dtype)
    return array


def centred(step: Array) -> Array:
    """Make each feature's parameters sum to zero over the classes."""
    return step - (step @ np.full(step.shape[1], 1 / step.shape[1]))[:, None]
