"""Single labels that pass through a transition matrix, ``transition[seen, true]``."""

import numpy as np
from scipy.optimize import minimize

from weaksk._utils import Array, positive, safe_log, softmax


def single_log_likelihood(transition: Array, values: Array) -> Array:
    """Return log P(label | class); a set of several classes is impossible."""
    single = values.sum(axis=1, keepdims=True) == 1
    return np.where(single, safe_log(transition)[values.argmax(axis=1)], -np.inf)


def fit_flips(
    mistakes: Array, seen: Array, weight: Array, proba: Array, prior: Array
) -> tuple[Array, Array]:
    """Return each class's likeliest rate of wrong labels, and calibrated predictions.

    ``mistakes[seen, true]`` says where wrong labels go, and ``prior`` credits each
    class with some right ones. A doubtful classifier with little noise explains labels
    almost as a sure one with much does, and EM creeps along that ridge. So the rates
    are fitted together with a temperature and intercepts for the predictions.
    """
    scores = np.log(positive(proba.astype(np.float64)))
    scores = (scores - scores.max(axis=1, keepdims=True)).clip(-50)
    centre = np.average(scores, axis=0, weights=weight)
    # With a column for each row, the sums over the classes run over whole arrays.
    scores = np.ascontiguousarray((scores - centre).T)
    right = np.eye(len(mistakes)).take(seen, axis=1)
    change = mistakes.T.take(seen, axis=1) - right
    share, prior = weight / weight.sum(), prior / weight.sum()

    def objective(x: Array) -> tuple[float, Array]:
        rates, intercepts = np.split(x[1:, None], 2)
        p = softmax((x[0] * scores + intercepts).T).T
        joint = p * (right + rates * change + 1e-9)
        mass, rates = joint.sum(axis=0), rates.ravel()
        slope = p - joint / mass
        by_rate = prior / (1 - rates) - p * change @ (share / mass)
        gradient = np.r_[((slope * scores) @ share).sum(), by_rate, slope @ share]
        return -share @ np.log(mass) - prior @ np.log1p(-rates), gradient

    start = np.r_[2, np.full(len(centre), 0.25), 2 * centre]
    bounds = [(0, None)] + [(0, 1 - 1e-4)] * len(centre) + [(None, None)] * len(centre)
    x = minimize(objective, start, jac=True, bounds=bounds, tol=1e-6).x
    rates, intercepts = np.split(x[1:], 2)
    return rates, softmax(x[0] * scores.T + intercepts)
