"""The one posterior: a prediction, times a label's likelihood, under known shares."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from weaksk._utils import Array, safe_log, softmax

# Shares that the labels rule out would otherwise take the offsets to infinity.
_LARGEST_OFFSET = 20


def compute_posterior(
    log_prior: Array | float,
    likelihood: Array,
    weight: Array | None = None,
    shares: Array | None = None,
) -> Array:
    """Return each row's posterior. The prior is a logarithm, so it cannot underflow.

    With ``shares``, each class is also multiplied by the one factor that makes its
    mean over the rows, weighted by ``weight``, equal to its share.
    """
    scores = log_prior + safe_log(likelihood)
    if shares is not None:
        weight = np.ones(len(scores)) if weight is None else weight
        scores = scores + offsets_for(scores, weight, shares)
    return softmax(scores)


def offsets_for(scores: Array, weight: Array, shares: Array) -> Array:
    """Return what to add to each class's scores for their mean softmax to be shares.

    Of all probabilities with that mean, these are the nearest in relative entropy.
    """
    weight = weight / weight.sum()
    unit = np.sqrt(shares + 1 / len(weight))  # Rare classes curve the dual less.

    def dual(scaled: Array) -> tuple[float, Array]:
        offsets = scaled / unit
        value = weight @ logsumexp(scores + offsets, axis=1) - shares @ offsets
        return value, (weight @ softmax(scores + offsets) - shares) / unit

    bounds = np.outer(unit, [-_LARGEST_OFFSET, _LARGEST_OFFSET])
    options = {"maxiter": 200, "ftol": 1e-12}
    return minimize(dual, 0 * unit, jac=True, bounds=bounds, options=options).x / unit
