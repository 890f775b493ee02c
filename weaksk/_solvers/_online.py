"""Learning from one batch of rows at a time.

The batches seen so far are remembered as a quadratic about the current parameters,
and each new batch is minimised together with it. There is no learning rate.
"""

from dataclasses import dataclass

import numpy as np

from weaksk._solvers._hessian import as_hessian
from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._moments import plain_moments
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import FEW_FEATURES, Metric
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result
from weaksk._utils import Array

# Holds, as firmly as this share of one row, the intercept of a class not yet seen.
_INTERCEPT_RIDGE = 0.1


@dataclass(frozen=True)
class Memory:
    """What is kept of the rows seen so far."""

    parameters: Array
    weight: float
    hessian: Array | None
    """That of their summed loss; None if it was never measured."""


@dataclass(frozen=True)
class _Anchored(Objective):
    """A batch's objective, with the remembered quadratic in place of the penalty."""

    anchor: Array
    hessian: Array

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        value, gradient = self.mean_loss(parameters)
        step = parameters - self.anchor
        pull = as_hessian(self.hessian).times(step)
        pull[:-1] += self.problem.penalty * step[:-1]
        pull[-1] += _INTERCEPT_RIDGE / self.problem.rows.shape[0] * step[-1]
        pull[-1] *= self.problem.fit_intercept
        return value + float(np.vdot(step, pull)) / 2, gradient + pull


@dataclass(frozen=True)
class _AnchoredMetric(Metric):
    objective: _Anchored

    def hessian(self, parameters: Array | None) -> Array:
        return super().hessian(parameters) + self.objective.hessian


def learn_batch(
    problem: Problem, memory: Memory, *, tol: float, max_iter: int
) -> tuple[Result, Memory]:
    """Update the parameters with one batch of rows."""
    weight = problem.total_weight
    seen = memory.weight + weight
    with problem.rows.open(np.float64, None) as add:
        # Kinks are rounded, since a quadratic cannot remember them.
        batch = Objective(problem, problem.loss._smoothed(1)[0], add, np.float64)
        moments = plain_moments(batch, problem.rows.shape[1] <= FEW_FEATURES)
        measure = Metric(batch, moments).hessian
        past = memory.hessian
        if past is None:  # This batch stands in for the rows of an earlier fit.
            past = measure(memory.parameters) * max(memory.weight, 1e-10 * weight)
        # Early batches were measured at poor parameters, so their weight fades.
        past = past * max(memory.weight / seen, 1e-10)
        anchored = _Anchored(
            **vars(batch), anchor=memory.parameters, hessian=past / weight
        )
        result = lbfgs(
            _AnchoredMetric(anchored, moments),
            memory.parameters,
            tol=tol * np.sqrt(weight / seen),
            max_iter=max_iter,
            on_step=lambda value: None,
        )
        hessian = past + weight * measure(result.parameters)
    return result, Memory(result.parameters, seen, hessian)
