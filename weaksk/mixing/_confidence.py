"""What the confidence scores of a labeller's votes are worth.

Only a score's rank among its labeller's counts, so scale and overconfidence do not
matter. As a normal score it is Gaussian, with a mean for each labeller and vote, which
is higher by a labeller's own amount if the vote is right. It then adds a linear term
to the log odds that the vote is right.
"""

import numpy as np
from scipy.special import ndtri

from weaksk._utils import Array
from weaksk.labels._votes import Votes
from weaksk.mixing._crowd import shrink

# Ranks are kept to the nearest 5%, so that the fitted state stays small.
_N_QUANTILES = 20


def quantiles(votes: Votes, weight: Array) -> Array:
    """Return evenly spaced quantiles of each labeller's scores; NaN without any."""
    used = weight @ votes.matrix * ~np.isnan(votes.scores)
    if not used.any():
        return np.zeros((votes.n_labellers, 0))
    order, totals = np.lexsort((votes.scores, votes.who)), votes.by_labeller(used)
    levels = (np.arange(_N_QUANTILES) + 0.5) / _N_QUANTILES
    wanted = totals.cumsum()[:, None] - totals[:, None] * levels[::-1]
    found = np.searchsorted(used[order].cumsum(), wanted).clip(max=len(order) - 1)
    return np.where(totals[:, None] > 0, votes.scores[order][found], np.nan)


def _normal_scores(votes: Votes, quantiles: Array) -> Array:
    """Return each answer's midrank as a standard normal value; NaN without a score."""
    above = np.sign(votes.scores[:, None] - quantiles[votes.who]).sum(axis=1)
    return ndtri((1 + above / (quantiles.shape[1] + 1)) / 2)


def log_odds(votes: Votes, quantiles: Array, lines: Array) -> Array:
    """Return what each answer's score adds to the log odds that it is right."""
    slope, intercept = lines[votes.who, votes.says.argmax(axis=1)].T
    return np.nan_to_num(slope * _normal_scores(votes, quantiles) + intercept)


def fit_lines(votes: Votes, quantiles: Array, found: Array) -> Array:
    """Return the slope and the intercept for each labeller and vote.

    ``found`` is the weight of each answer in each true class. The variance is that of
    right and wrong votes together, so clusters of scores cannot pass for the two.
    """
    z, shape = _normal_scores(votes, quantiles), (votes.n_labellers, votes.n_classes)
    found, z = found * ~np.isnan(z)[:, None], np.nan_to_num(z)
    total, right = found.sum(axis=1), (found * votes.says).sum(axis=1)
    cell = np.ravel_multi_index((votes.who, votes.says.argmax(axis=1)), shape)

    def sums(values: Array) -> Array:
        return np.bincount(cell, values, np.prod(shape)).reshape(shape)

    count = sums(total).clip(1e-300)
    mean, accuracy = sums(total * z) / count, sums(right) / count
    z = z - mean.ravel()[cell]
    squares, covariance = sums(total * z**2), sums(right * z).sum(axis=1)
    information = (accuracy * (1 - accuracy) * squares).sum(axis=1)
    crowd = shrink(covariance.sum(), information.sum(), 0)
    slope = shrink(covariance, information, crowd)[:, None] * (squares > 0)
    midpoint = mean + slope * squares / count * (0.5 - accuracy)
    return np.stack([slope, -slope * midpoint], axis=2)
