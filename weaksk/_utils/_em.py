"""The one loop of expectation-maximisation."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from weaksk._utils import Array

Model = TypeVar("Model")


class EMResult(NamedTuple, Generic[Model]):
    """The last M step's model, the posterior under it, and the number of rounds."""

    model: Model
    posterior: Array
    n_iter: int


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
    n_iter, moved = 0, np.inf
    while n_iter < max_iter and moved >= tol:
        model = m_step(posterior)
        before, posterior = posterior, e_step(model)
        moved = float(weight @ np.abs(posterior - before).sum(axis=1) / weight.sum())
        n_iter += 1
        on_step(moved)
        if is_done():
            break
    return EMResult(model, posterior, n_iter)
