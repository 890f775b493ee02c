"""Single labels that pass through a transition matrix, ``transition[seen, true]``."""

import numpy as np
from scipy.optimize import minimize

from weaksk._utils import Array, positive, safe_log, softmax

# Noise and overlap explain labels almost equally well. So a source that nobody can
# contradict is credited with this many right labels a class, a priori.
RIGHT_LABELS = 16


def single_log_likelihood(transition: Array, values: Array) -> Array:
    """Return log P(label | class); a set of several classes is impossible."""
    single = values.sum(axis=1, keepdims=True) == 1
    return np.where(single, safe_log(transition)[values.argmax(axis=1)], -np.inf)


def scale_noise(
    transition: Array, named: Array, weight: Array, proba: Array, right_labels: float
) -> tuple[Array, Array]:
    """Return the likeliest multiple of the noise, and calibrated probabilities.

    A doubtful classifier with little noise explains labels almost as a sure one with
    much does, and EM creeps along that ridge. So the amount of noise is fitted
    together with a temperature and intercepts for the predictions. ``named`` marks
    the classes that each label names.
    """
    identity, weight = np.eye(len(transition)), weight * (named.sum(axis=1) == 1)
    share, prior = weight / weight.sum(), right_labels * len(identity) / weight.sum()
    rates = 1 - transition.diagonal()
    noise = (transition - identity) / rates.max()
    mean_rate = share @ named @ rates / rates.max()
    scores = np.log(positive(proba.astype(np.float64)))
    scores = (scores - scores.max(axis=1, keepdims=True)).clip(-50)
    centre = share @ scores
    # With a column for each row, the sums over the classes run over whole arrays.
    scores, seen = np.ascontiguousarray((scores - centre).T), named.argmax(axis=1)
    right, change = identity.take(seen, axis=1), noise.T.take(seen, axis=1)

    def objective(x: Array) -> tuple[float, Array]:
        power, rate, intercepts = x[0], x[1], x[2:, None]
        p = softmax((power * scores + intercepts).T).T
        joint = p * (right + rate * change + 1e-9)
        mass, kept = joint.sum(axis=0), 1 - rate * mean_rate
        slope = p - joint / mass
        by_rate = prior * mean_rate / kept - (p * change @ (share / mass)).sum()
        gradient = np.r_[((slope * scores) @ share).sum(), by_rate, slope @ share]
        return -share @ np.log(mass) - prior * np.log(kept), gradient

    bounds = [(0, None), (1e-4, 1 - 1e-4)] + [(None, None)] * len(centre)
    start = np.r_[1, min(rates.max(), 0.5), centre]
    x = minimize(objective, start, jac=True, bounds=bounds, tol=1e-7).x
    return identity + x[1] * noise, softmax(x[0] * scores.T + x[2:])
