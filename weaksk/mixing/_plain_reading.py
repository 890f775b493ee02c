"""What the learned mixing models share: a hedge, and EM under stated class shares."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from weaksk._utils import Array
from weaksk._utils._em import run_em
from weaksk._utils._posterior import compute_posterior

Model = TypeVar("Model")

# The weight that the plain reading (no noise, or the majority) keeps in each M step.
# It is a share of the rows and not a number of them, since real mistakes follow the
# features: more rows would only make EM surer of a model that is wrong. From 0.05 to
# 0.3 the real crowds score about the same, and at 0 two of them lose 1.3 points.
HEDGE = 0.1
# Twice the steps and a tenth of the tolerance move no real set by more than 0.6.
_MAX_STEPS, _TOL = 15, 1e-3


def converge(
    m_step: Callable[[Array], Model],
    e_step: Callable[[Model], Array],
    posterior: Array,
    weight: Array,
) -> tuple[Model, Array]:
    """Run EM on a mixing model alone; return it, and the posterior under it."""
    return run_em(m_step, e_step, posterior, weight, max_iter=_MAX_STEPS, tol=_TOL)[:2]


def labelled_posterior(
    proba: Array, likelihood: Array, weight: Array, shares: Array | None, total: float
) -> Array:
    """Return the posteriors of the labelled rows, under shares that hold for all rows.

    The rest of the ``total`` weight enters as one row with the mean prediction.
    """
    proba = np.vstack([proba, np.average(proba, axis=0, weights=weight)])
    likelihood = np.vstack([likelihood, np.ones(proba.shape[1])])
    weight = np.r_[weight, max(total - weight.sum(), 0)]
    return compute_posterior(np.log(proba + 1e-12), likelihood, weight, shares)[:-1]
