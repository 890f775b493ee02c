"""A subgradient method that asks a loss for its value and one subgradient.

Steps are whitened by the features' Gram matrix and carry momentum. When they bring
no progress for as long as the momentum lasts, the method goes back to the best point
with half the step. A running mean of the tangent planes tells when to stop. Under an
L1 penalty the steps are only scaled, and each ends with a proximal step.
"""

from collections.abc import Callable

import numpy as np

from weaksk._solvers._gap import allowed_gap, fall
from weaksk._solvers._hessian import Whitener, as_hessian
from weaksk._solvers._precondition import Metric
from weaksk._solvers._result import Result, Status, floor_below
from weaksk._utils import Array

# The passes that momentum lasts at first, when a step is one margin long. The hinge
# table of benchmarks/speed.py chose it.
_FIRST_MOMENTUM = 20


def subgradient(
    metric: Metric,
    start: Array,
    *,
    tol: float,
    max_iter: int,
    on_step: Callable[[float], None],
) -> Result:
    """Minimise until the estimated relative gap is below sqrt(tol) / 4."""
    objective, step = metric.objective, 2.0
    best, (least, best_gradient) = start, objective(start)
    floor, planes = floor_below(least), _MeanPlane(metric)
    patience = 0.0
    for n_iter in range(1, max_iter + 1):
        if patience <= 0:
            step /= 2
            if not np.isfinite(least):
                return Result(best, least, n_iter - 1, Status.STALLED)
            # Shorter steps need more momentum to cross the flat directions.
            lasts = _FIRST_MOMENTUM / step**0.5
            whitener = as_hessian(metric.moments.array / step).whitener(objective)
            x, gradient, patience = best, best_gradient, lasts
            velocity = np.zeros_like(start)
        velocity *= 1 - 1 / lasts
        velocity -= whitener.step(whitener.gradient(gradient))
        if objective.problem.lasso:
            shrinkage = _proximal_step(x + velocity, whitener, objective.problem.lasso)
            x, velocity = x + velocity + shrinkage, velocity + shrinkage
        else:
            x = x + velocity
        value, gradient = objective(x)
        patience -= 1
        if value < least:
            best, least, best_gradient, patience = x, value, gradient, lasts
        on_step(least)
        if least < floor:
            return Result(best, least, n_iter, Status.DIVERGED)
        if not value < -floor:
            patience = 0
            continue
        planes.add(x, value, gradient, lasts)
        allowed = allowed_gap(tol, least)
        if n_iter % 10 == 0 and planes.gap(best, least, allowed) <= allowed:
            return Result(best, least, n_iter, Status.CONVERGED)
    return Result(best, least, max_iter, Status.MAX_ITER)


def _proximal_step(x: Array, whitener: Whitener, lasso: float) -> Array:
    """Return the step that shrinks the coefficients, and keeps the mean scores."""
    scale = whitener.step(np.ones_like(x))[:-1]
    shrinkage = np.clip(-x[:-1], -lasso * scale**2, lasso * scale**2)
    intercepts = whitener.step(np.vstack([shrinkage / scale, 0 * x[-1]]))[-1]
    return np.vstack([shrinkage, intercepts])


class _MeanPlane:
    """A mean of the loss's recent tangent planes, as slopes and then an offset.

    Subgradients swing from side to side of a kink. A running mean of a running mean
    cancels that far better than one does.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric, self.count = metric, 0
        self.once = self.twice = np.zeros(1)

    def add(self, x: Array, value: float, gradient: Array, lasts: float) -> None:
        """Add a plane, and forget the others as fast as the momentum does."""
        ridge, pull = self._penalty(x)
        slope = gradient - pull
        plane = np.append(slope, value - ridge - np.vdot(slope, x))
        self.count += 1
        share = 1 / min(self.count, lasts)
        self.once = self.once + share * (plane - self.once)
        self.twice = self.twice + share * (self.once - self.twice)

    def gap(self, x: Array, value: float, allowed: float) -> float:
        """Return how far the objective, which is ``value`` at x, can still fall."""
        ridge, pull = self._penalty(x)
        slope = self.twice[:-1].reshape(x.shape)
        below = self.twice[-1] + np.vdot(slope, x) + ridge
        return abs(value - below) + fall(self.metric, x, slope + pull, allowed)

    def _penalty(self, x: Array) -> tuple[float, Array]:
        pull = self.metric.objective.problem.penalty * x
        pull[-1] = 0
        return self.metric.objective.penalties(x), pull
