"""From rows and a loss to parameters: choosing precision, coordinates and solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._moments import plain_moments
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import FEW_FEATURES, Metric
from weaksk._solvers._problem import LARGE, Problem
from weaksk._solvers._result import Result, Status
from weaksk._solvers._rows import Terms
from weaksk._solvers._subgradient import subgradient
from weaksk._utils import Array, Matrix
from weaksk.losses._base import Loss

SOLVERS = {"lbfgs": lbfgs, "subgradient": subgradient}


def choose_solver(solver: str, loss: Loss) -> str:
    """Resolve a solver's name, and check that it suits the loss."""
    if solver == "auto":
        return "lbfgs" if loss._smooth else "subgradient"
    if not isinstance(solver, str) or solver not in SOLVERS:
        raise ValueError(f"Unknown solver {solver!r}. Use one of {['auto', *SOLVERS]}.")
    if solver == "lbfgs" and not loss._smooth:
        raise ValueError(
            'solver="lbfgs" needs a smooth loss, and the plain hinge has a kink. Use '
            'solver="auto" or the squared hinge.'
        )
    return solver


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
    n_rows, n_features = problem.rows.shape
    if start is None:
        start = np.zeros((n_features + 1, problem.n_scores))
    offset = _offset(problem)
    full = n_features <= FEW_FEATURES or (
        not problem.rows.is_sparse and n_features <= min(2 * n_rows, 4096)
    )
    single = problem.loss._single_precision and problem.size >= LARGE
    result = Result(_moved(start, offset, 1), np.nan, 0, Status.STALLED)
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        # float32 resolves the gradient to about this; float64 finishes the rest.
        reach = max(tol, 1e-5) if dtype is np.float32 else tol
        with problem.rows.open(dtype, offset) as add:
            objective = Objective(problem, problem.loss, add, dtype)
            try:
                moments = plain_moments(objective, full)
            except ValueError:
                if dtype is np.float64:
                    raise
                continue  # The features are too large for float32.
            stage = SOLVERS[solver](
                Metric(objective, moments),
                result.parameters,
                tol=reach,
                max_iter=max_iter - result.n_iter,
                on_step=on_step,
            )
        result = replace(stage, n_iter=result.n_iter + stage.n_iter)
        if result.status is not Status.STALLED and reach == tol:
            break
    if np.isnan(result.value):
        raise ValueError(
            "The loss is not finite at the start. Check its functions near zero."
        )
    return replace(result, parameters=_moved(result.parameters, offset, -1))


def _offset(problem: Problem) -> Array | None:
    """Return a centre for features so far from zero that sums would lose digits."""
    if problem.rows.is_sparse or not problem.fit_intercept:
        return None
    count, first, second = problem.rows.probe(_rough_moments)
    with np.errstate(all="ignore"):
        mean = first / count
        spread = second / count - mean**2 + problem.penalty
        return mean if (mean**2 > 100 * spread).any() else None


def _rough_moments(X: Matrix, weight: Array | None) -> Terms:
    some = slice(None, None, max(1, X.shape[0] // 200))
    X = np.asarray(X[some], dtype=np.float64)
    share = np.ones(len(X)) if weight is None else weight[some]
    with np.errstate(all="ignore"):
        return share.sum(), share @ X, share @ X**2


def _moved(parameters: Array, offset: Array | None, sign: int) -> Array:
    """Restate the intercepts for features that have had sign * offset taken off."""
    parameters = parameters.astype(np.float64)
    if offset is not None:
        parameters[-1] += sign * offset @ parameters[:-1]
    return parameters
