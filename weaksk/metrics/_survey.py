"""Means over all rows, from posteriors and stratified samples of true classes.

A payoff has a row per label and a column per class: what the row scores if that class
is the true one. Its total is estimated by the difference estimator of survey sampling:
the expected payoff, plus the weighted error on the checked rows. Each sample gives one
such estimate, in which the rows asked before it count for themselves alone. These
estimates are uncorrelated, and are averaged by the samples' sizes.
"""

import numpy as np
from scipy.stats import t

from weaksk._utils import Array, normalise, positive
from weaksk.metrics._posteriors import Posteriors
from weaksk.metrics._sheet import Checks, Draw


def estimate_accuracies(
    posteriors: Posteriors, checks: Checks, confidence: float = 0.95
) -> tuple[Array, Array]:
    """Return each model's accuracy, and its lead over the first, with intervals."""
    if not checks.draws:
        raise ValueError(
            'checks has no sheet with goal="estimate". Rows that were chosen to '
            "improve a model are no fair sample of all rows."
        )
    classes, is_tested = np.arange(len(posteriors.classes)), posteriors.is_tested
    hits = [
        ((each[:, None] == classes) & is_tested[:, None]).astype(np.int8)
        for each in posteriors.predictions
    ]
    payoffs = hits + [each - hits[0] for each in hits]
    totals = [_total(each, posteriors, checks, confidence) for each in payoffs]
    accuracy, lead = np.split(np.array(totals) / is_tested.sum(), 2)
    # When every disagreement is checked a lead is exact, but for rounding.
    differs = [each.any() for each in payoffs[len(hits) :]]
    return accuracy, lead + np.outer(differs, [0, -1e-15, 1e-15])


def _total(
    payoff: Array, posteriors: Posteriors, checks: Checks, confidence: float
) -> Array:
    """Return the estimate of a payoff's total, and the ends of its interval."""
    rows, sets, _ = checks.answers
    expected = (posteriors.posterior * payoff).sum(axis=1)
    least, most = payoff.min(axis=1), payoff.max(axis=1)
    spread = most - least
    # An answer that names several classes, or none, leaves its row's payoff a range.
    likely = normalise(sets * positive(posteriors.posterior[rows]))
    least[rows] = payoff[rows].min(axis=1, where=sets, initial=1)
    most[rows] = payoff[rows].max(axis=1, where=sets, initial=-1)
    errors = np.zeros((len(payoff), 3))
    errors[rows] = np.c_[(likely * payoff[rows]).sum(axis=1), least[rows], most[rows]]
    errors[rows] -= expected[rows, None]

    draws, sizes = checks.draws, [len(draw.rows) for draw in checks.draws]
    total, variance = np.full(3, expected.sum()), np.zeros(3)
    n_telling, n_represented, leverage = 0, 0.0, 0.0
    for share, draw in zip(np.divide(sizes, sum(sizes)), draws, strict=True):
        total += share * (draw.weight @ errors[draw.rows] + errors[draw.earlier].sum(0))
        total += share * draw.n_unreached * spread.max() * np.array([0, -1, 1])
        variance += share**2 * _variance(errors[draw.rows], draw)
        weight = draw.weight[spread[draw.rows] > 0]
        n_telling += len(weight)
        n_represented += share * weight.sum()
        leverage += share**2 * weight @ (weight - 1)

    bounds = least.sum(), most.sum()
    if not n_telling or bounds[0] == bounds[1]:
        return np.r_[np.clip(total[0], *bounds), bounds]
    # What one check stands for. By the rule of three, the checks may have missed a few
    # surprises by chance; half a step more is the continuity correction.
    step = spread.max() * leverage / n_represented
    seen = t.ppf((1 + confidence) / 2, n_telling) * np.sqrt(variance)
    margin = np.hypot(seen, np.log(1 - confidence) * step) + step / 2
    return np.clip(total + margin * [0, -1, 1], *bounds)


def _variance(errors: Array, draw: Draw) -> Array:
    """Return the variance of each column's weighted total, without replacement."""
    size = np.bincount(draw.stratum)[draw.stratum, None]
    means = np.stack([np.bincount(draw.stratum, each) for each in errors.T], axis=1)
    centred = errors - means[draw.stratum] / size
    squares = np.where(size > 1, centred**2 * size / (size - 1).clip(1), errors**2)
    return (draw.weight * (draw.weight - 1)).clip(0) @ squares
