"""L-BFGS on the plain hinge, whose corner is rounded less and less.

The slopes of the rounded hinge give a plane below the true one, and so the gap.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from weaksk._solvers._gap import allowed_gap, fall
from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._precondition import Metric
from weaksk._solvers._result import Result, Status
from weaksk._utils import Array


def rounded_hinge(
    metric: Metric,
    start: Array,
    *,
    tol: float,
    max_iter: int,
    on_step: Callable[[float], None],
) -> Result:
    """Minimise until the relative duality gap is below sqrt(tol) / 4."""
    objective = metric.objective
    best = Result(start, objective(start)[0], 0, Status.MAX_ITER)
    x, n_iter, width, care = start, 0, 1.0, 0.1
    while n_iter < max_iter and width > np.finfo(objective.dtype).eps:
        rounded, lower = objective.loss.rounded(width)
        stage = lbfgs(
            replace(metric, objective=replace(objective, loss=rounded), earlier=None),
            x,
            tol=care * np.sqrt(allowed_gap(tol, best.value)),
            max_iter=max_iter - n_iter,
            on_step=on_step,
        )
        x, n_iter = stage.parameters, n_iter + stage.n_iter
        if stage.status is Status.DIVERGED:
            return replace(stage, n_iter=n_iter)
        if (value := objective(x)[0]) < best.value:
            best = replace(best, parameters=x, value=value)
        allowed = allowed_gap(tol, best.value)
        plane, gradient = replace(objective, loss=lower)(x)
        left = fall(metric, x, gradient, allowed)
        if best.value - (plane - left) <= allowed:
            return replace(best, n_iter=n_iter, status=Status.CONVERGED)
        # Work on the larger part of the gap: the unfinished stage, or the rounding.
        if (
            left > best.value - plane
            and stage.n_iter
            and stage.status is Status.CONVERGED
        ):
            care /= 3
        else:
            width /= 4
    status = Status.MAX_ITER if n_iter == max_iter else Status.STALLED
    return replace(best, n_iter=n_iter, status=status)
