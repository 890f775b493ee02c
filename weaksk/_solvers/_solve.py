"""From rows and a loss to parameters: choosing precision, coordinates and solver."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from weaksk._solvers._centring import locate, moved
from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._moments import check_squares, plain_moments
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import Metric, fits_gram
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result, Status, Survey
from weaksk._solvers._rounded_hinge import rounded_hinge
from weaksk._solvers._rows import is_tiny
from weaksk._solvers._subgradient import subgradient
from weaksk._utils import Array
from weaksk._utils._constants import TOLERANCE
from weaksk.losses._base import Loss

SOLVERS = {"lbfgs": lbfgs, "rounded_hinge": rounded_hinge, "subgradient": subgradient}


def choose_solver(solver: str, loss: Loss) -> str:
    """Resolve a solver's name, and check that it suits the loss."""
    suited = ["subgradient"]
    if loss.traits.smooth:
        suited.insert(0, "lbfgs")
    elif loss.rounded(1)[0] is not loss:
        suited.insert(0, "rounded_hinge")
    if not isinstance(solver, str) or solver not in ["auto", *SOLVERS]:
        raise ValueError(f"Unknown solver {solver!r}. Use one of {['auto', *SOLVERS]}.")
    if solver not in ["auto", *suited]:
        raise ValueError(
            f"solver={solver!r} does not suit this loss: L-BFGS needs a smooth loss, "
            f"and the rounded hinge a plain hinge. Use one of {['auto', *suited]}."
        )
    return suited[0] if solver == "auto" else solver


def solve(
    problem: Problem,
    *,
    solver: str = "lbfgs",
    start: Array | Result | None = None,
    tol: float = 5e-4,
    max_iter: int = 1000,
    on_step: Callable[[float], None] = lambda value: None,
) -> Result:
    """Minimise from ``start`` or from zero, in float32 for as long as that serves.

    A start may be the result of a problem with the same features and weights. What
    that solve has measured is then not measured again.
    """
    if not isinstance(start, Result):
        zeros = np.zeros((problem.rows.shape[1] + 1, problem.n_scores))
        start = Result(zeros if start is None else start, np.nan, 0, Status.STALLED)
    like, offset, typical, moments = start.survey or (None, *locate(problem), None)
    problem = replace(problem, rows=problem.rows.compacted(like, offset is None))
    single = (
        problem.loss.traits.float32
        and not is_tiny(problem.rows.shape, problem.n_classes)
        # These would lose their step size or their bounds' signs in the handover.
        and solver != "subgradient"
        and not problem.l1_ratio
    )
    n_passes = 0

    def counted(*arguments: Any, **options: Any) -> Any:
        nonlocal n_passes
        n_passes += 1
        return add(*arguments, **options)

    result = replace(start, parameters=moved(start.parameters, offset, 1), n_iter=0)
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        reach = max(tol, TOLERANCE) if dtype is np.float32 else tol
        with problem.rows.open(dtype, offset) as add:
            objective = Objective(problem, problem.loss, counted, dtype)
            moments = moments or plain_moments(objective, fits_gram(problem))
            metric = Metric(objective, moments, typical, result.hessian)
            if dtype is np.float32 and not metric.suits_float32():
                moments = None
                continue
            check_squares(moments.array)
            stage = SOLVERS[solver](
                metric,
                result.parameters,
                tol=reach,
                max_iter=max_iter - result.n_iter,
                on_step=on_step,
            )
        survey = Survey(problem.rows, offset, typical, moments)
        result = replace(stage, n_iter=result.n_iter + stage.n_iter, survey=survey)
        is_rough = result.status is Status.CONVERGED and reach > tol
        if (
            not (is_rough or result.status is Status.STALLED)
            or result.n_iter >= max_iter
        ):
            break
    if np.isnan(result.value):
        raise ValueError(
            "The loss is not finite at the start. Check its functions near zero."
        )
    parameters = moved(result.parameters, offset, -1)
    return replace(result, parameters=parameters, n_passes=n_passes)
