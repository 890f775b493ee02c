"""From rows and a loss to parameters: choosing precision, coordinates and solver."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from weaksk._solvers._centring import locate, moved
from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._moments import check_range, plain_moments
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import FEW_FEATURES, SINGLE_TOL, Metric
from weaksk._solvers._problem import LARGE, Problem
from weaksk._solvers._result import Result, Status
from weaksk._solvers._rounded_hinge import rounded_hinge
from weaksk._solvers._subgradient import subgradient
from weaksk._utils import Array
from weaksk.losses._base import Loss

SOLVERS = {"lbfgs": lbfgs, "rounded_hinge": rounded_hinge, "subgradient": subgradient}

# Dense features get a whole Gram matrix up to twice the rows, within these limits.
_GRAM_LIMITS = 1024, 4096
# A fit that takes more steps than this may be held up by rounding: float64 takes over.
_SINGLE_STEPS = 300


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
    start: Array | None = None,
    tol: float = 5e-4,
    max_iter: int = 1000,
    on_step: Callable[[float], None] = lambda value: None,
) -> Result:
    """Minimise from ``start`` or from zero, in float32 for as long as that serves."""
    problem = replace(problem, rows=problem.rows.merged())
    n_rows, n_features = problem.rows.shape
    if start is None:
        start = np.zeros((n_features + 1, problem.n_scores))
    offset, typical = locate(problem)
    most = (
        FEW_FEATURES if problem.rows.is_sparse else np.clip(2 * n_rows, *_GRAM_LIMITS)
    )
    single = problem.loss.traits.float32 and problem.size >= LARGE
    single &= solver != "subgradient"  # It would lose its step size in the handover.
    n_passes = 0

    def counted(*arguments: Any, **options: Any) -> Any:
        nonlocal n_passes
        n_passes += 1
        return add(*arguments, **options)

    result = Result(moved(start, offset, 1), np.nan, 0, Status.STALLED)
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        reach, steps = tol, max_iter - result.n_iter
        if dtype is np.float32:
            reach, steps = max(tol, SINGLE_TOL), min(steps, _SINGLE_STEPS)
        with problem.rows.open(dtype, offset) as add:
            objective = Objective(problem, problem.loss, counted, dtype)
            moments = plain_moments(objective, n_features <= most)
            metric = Metric(objective, moments, typical)
            if dtype is np.float32 and not metric.suits_float32():
                continue
            check_range(moments)
            stage = SOLVERS[solver](
                metric, result.parameters, tol=reach, max_iter=steps, on_step=on_step
            )
        result = replace(stage, n_iter=result.n_iter + stage.n_iter)
        finished = result.status is Status.CONVERGED and reach == tol
        if finished or result.status is Status.DIVERGED:
            break
    if np.isnan(result.value):
        raise ValueError(
            "The loss is not finite at the start. Check its functions near zero."
        )
    parameters = moved(result.parameters, offset, -1)
    return replace(result, parameters=parameters, n_passes=n_passes)
