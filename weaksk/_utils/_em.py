"""The one loop of expectation-maximisation."""

import warnings
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weaksk._utils import Array

Model = TypeVar("Model")

MAX_ROUNDS = 100
# How often EM takes turns with what it holds fixed: a classifier, or votes' weights.
N_TURNS = 2
# The steps of a fixed-point iteration within one E step or M step.
INNER_STEPS = 12


class EMResult(NamedTuple, Generic[Model]):
    """The last M step's model, the posterior under it, and how the rounds ended."""

    model: Model
    posterior: Array
    n_iter: int
    converged: bool

    def or_warn(self, advice: str) -> "EMResult[Model]":
        """Return this result, with a warning if the rounds ran out."""
        if not self.converged:
            message = f"EM did not converge in {self.n_iter} rounds. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self


def run_em(
    m_step: Callable[[Array], Model],
    e_step: Callable[[Model], Array],
    posterior: Array,
    weight: Array,
    *,
    max_iter: int,
    tol: float,
    on_step: Callable[[float], None] = lambda moved: None,
    is_done: Callable[[], bool] = lambda: False,
) -> EMResult[Model]:
    """Alternate two steps, from a first posterior of each row's class.

    ``m_step`` fits a model to the posteriors, and ``e_step`` returns the posteriors
    under a model. The rounds end when the mean row's changes by less than ``tol``,
    summed over the classes, or when ``is_done`` says so.
    """
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        model = m_step(posterior)
        before, posterior = posterior, e_step(model)
        moved = float(weight @ np.abs(posterior - before).sum(axis=1) / weight.sum())
        on_step(moved)
        n_iter, converged = n_iter + 1, moved < tol or is_done()
    return EMResult(model, posterior, n_iter, converged)
