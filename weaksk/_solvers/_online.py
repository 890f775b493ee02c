"""Learning from one batch of rows at a time.

The batches seen so far are remembered as a quadratic about the current parameters,
and each new batch is minimised together with it. There is no learning rate.
"""

from dataclasses import dataclass, replace

import numpy as np

from weaksk._solvers._centring import locate, moved
from weaksk._solvers._hessian import Hessian, as_hessian
from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._moments import check_squares, plain_moments
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import Metric, centred
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result
from weaksk._solvers._rows import BLOCK_CELLS
from weaksk._utils import Array
from weaksk.losses._softmax import MarginalLikelihood

# Fitted freely, a few ambiguous rows lead to an optimum that later ones cannot leave.
# So a first batch of n rows is held to zero, as if by rows of this curvature over n:
# see `batches` in benchmarks/scale.py.
_FIRST_ANCHOR = 1500


@dataclass(frozen=True)
class Memory:
    """What is kept of the rows seen so far."""

    fitted_weight: float = 0
    """That of the rows of a whole fit, whose Hessian was never measured."""
    batch_weight: float = 0
    hessian: Array | None = None
    """That of the batches' summed loss, in features less the offset."""
    offset: Array | None = None
    signs: Array | None = None
    """The subgradient of |W|_1 that the loss's slope balanced after the last batch."""


class _FisherLikelihood(MarginalLikelihood):
    """The likelihood, with a curvature that stands for a label's Fisher information.

    The more classes a label leaves open, the less it should be remembered.
    """

    def curvature(self, scores: Array, targets: Array) -> Array:
        n_classes = targets.shape[1]
        excluded = (n_classes - targets.sum(axis=1, keepdims=True)) / (n_classes - 1)
        return super().curvature(scores, targets) * excluded**2


@dataclass(frozen=True)
class _Anchored(Objective):
    """A batch's objective, with the remembered quadratic in place of the penalty."""

    anchor: Array
    hessian: Array
    signs: Array

    @property
    def centred(self) -> bool:
        """Each class is held on its own, so one may move without the others."""
        return False

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        value, gradient = self.mean_loss(parameters)
        step = parameters - self.anchor
        pull = as_hessian(self.hessian).times(step)
        pull[:-1] += self.problem.penalty * step[:-1]
        pull[-1] *= self.problem.fit_intercept
        value += float(np.vdot(step, pull)) / 2
        if lasso := self.problem.lasso:
            coef = parameters[:-1]
            value += lasso * float(np.abs(coef).sum() - np.vdot(self.signs, coef))
            pull[:-1] -= lasso * self.signs
        return value, gradient + pull


@dataclass(frozen=True)
class _AnchoredMetric(Metric):
    objective: _Anchored

    def hessian(self, parameters: Array | None, slope: Array | float = 0) -> Hessian:
        return as_hessian(super().hessian(parameters).array + self.objective.hessian)


def learn_batch(
    problem: Problem, start: Array, memory: Memory, *, tol: float, max_iter: int
) -> tuple[Result, Memory]:
    """Update the parameters with one batch of rows."""
    offset, typical = locate(problem)
    full = problem.rows.shape[1] ** 2 <= BLOCK_CELLS / 2
    if memory.hessian is not None:
        offset, full = memory.offset, memory.hessian.ndim == 3
    anchor, weight = moved(start, offset, 1), problem.total_weight
    in_batches = memory.batch_weight + weight
    in_all = memory.fitted_weight + in_batches
    with problem.rows.open(np.float64, offset) as add:
        # Kinks are rounded, since a quadratic cannot remember them.
        rounded = problem.loss.rounded(1)[0]
        batch = Objective(problem, rounded, add, np.float64)
        moments = plain_moments(batch, full)
        check_squares(moments.array)
        informed = (
            _FisherLikelihood() if rounded.traits.targets == "likelihood" else rounded
        )
        measure = Metric(replace(batch, loss=informed), moments, 0).hessian
        past = _FIRST_ANCHOR / weight * moments.array
        if memory.hessian is not None:
            # Early batches were measured at poor parameters, so their weight fades.
            past = memory.hessian * max(1 - weight / in_all, 1e-10)
        held = past
        if memory.fitted_weight:  # The batches so far stand in for the fit's rows.
            sampled = past + weight * measure(anchor).array
            held = past + sampled * (memory.fitted_weight / in_batches)
        signs = np.sign(start[:-1]) if memory.signs is None else memory.signs
        anchored = _Anchored(
            **vars(batch), anchor=anchor, hessian=held / weight, signs=signs
        )
        result = lbfgs(
            _AnchoredMetric(anchored, moments, typical),
            anchor,
            tol=tol * np.sqrt(weight / in_all),
            max_iter=max_iter,
            on_step=lambda value: None,
        )
        hessian = past + weight * measure(result.parameters).array
        balanced = None
        if problem.lasso:
            slope = anchored(result.parameters)[1][:-1]
            balanced = np.clip(-slope / problem.lasso, -1, 1)
    parameters = moved(result.parameters, offset, -1)
    if batch.centred:
        parameters = centred(parameters)
    result = replace(result, parameters=parameters)
    return result, Memory(memory.fitted_weight, in_batches, hessian, offset, balanced)
