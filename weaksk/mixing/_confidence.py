"""What the confidence scores of a labeller's votes are worth.

Only a score's rank among its labeller's counts, so scale and overconfidence do not
matter. As a normal score it is taken to be Gaussian among the right votes and among
the wrong ones, and then adds a linear term to the log odds that the vote is right.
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


def normal_scores(votes: Votes, quantiles: Array) -> Array:
    """Return each answer's midrank as a standard normal value; NaN without a score."""
    above = np.sign(votes.scores[:, None] - quantiles[votes.who]).sum(axis=1)
    return ndtri((1 + above / (quantiles.shape[1] + 1)) / 2)


def fit_lines(votes: Votes, z: Array, found: Array) -> Array:
    """Return each labeller's slope and intercept, by linear discriminant analysis.

    ``found`` is the weight of each answer in each true class.
    """
    sides = np.c_[(found * ~votes.says).sum(axis=1), (found * votes.says).sum(axis=1)]
    sides, z = sides * ~np.isnan(z)[:, None], np.nan_to_num(z)[:, None]
    totals, sums = votes.by_labeller(sides), votes.by_labeller(sides * z)
    means = shrink(sums, totals, shrink(sums.sum(0), totals.sum(0), 0))
    squares = votes.by_labeller(sides * (z - means[votes.who]) ** 2)
    variance = shrink(squares.sum(axis=1), totals.sum(axis=1), 1)
    slope = (means[:, 1] - means[:, 0]) / variance * totals.any(axis=1)
    return np.c_[slope, -slope * means.mean(axis=1)]
