"""Losses built on the softmax of the scores."""

from dataclasses import replace

import numpy as np

from weaksk._utils import Array, softmax
from weaksk.losses._base import Loss, Traits, row_dot

# In a sum between 1 / _RANGE and _RANGE, what float32 cannot hold is lost in rounding.
_RANGE = float(np.finfo(np.float32).eps / np.finfo(np.float32).tiny)


def _softmax_and_log_sum(scores: Array) -> tuple[Array, Array]:
    """SciPy takes the exponentials twice for these: see benchmarks/speed.py."""
    top = scores.max(axis=1, keepdims=True)
    p = scores - top
    np.exp(p, out=p)
    total = p.sum(axis=1, keepdims=True)
    p *= 1 / total
    return p, (np.log(total) + top)[:, 0]


class SoftmaxLoss(Loss):
    """A loss whose probabilities are the softmax of the scores."""

    traits = Traits(link="softmax", shift_invariant=True, float32=True)

    def probabilities(self, scores: Array) -> Array:
        """Return the class probabilities at which these scores are optimal."""
        return softmax(scores)


class Log(SoftmaxLoss):
    """l_k = -log p_k."""

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        gradient, log_sum = _softmax_and_log_sum(scores)
        mass = targets.sum(axis=1)
        gradient *= mass[:, None]
        gradient -= targets
        return mass * log_sum - row_dot(targets, scores), gradient

    def curvature(self, scores: Array, targets: Array) -> Array:
        return softmax(scores) * np.abs(targets.sum(axis=1, keepdims=True))


class Brier(SoftmaxLoss):
    """l_k = |e_k - p|^2: bounded whatever the labels, and not convex."""

    traits = replace(SoftmaxLoss.traits, negative="always")

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        p = softmax(scores)
        mass = targets.sum(axis=1)
        value = mass * (1 + row_dot(p, p)) - 2 * row_dot(targets, p)
        in_p = 2 * (mass[:, None] * p - targets)
        return value, p * (in_p - row_dot(in_p, p)[:, None])


class MeanCandidate(SoftmaxLoss):
    """The log loss of the candidates' mean score against the other classes."""

    traits = replace(SoftmaxLoss.traits, targets="candidates")

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        sizes = targets.sum(axis=1)
        mean = row_dot(targets, scores) / sizes
        # Each candidate stands for 1 / size of one merged class that scores `mean`.
        merged = np.where(targets > 0, (mean - np.log(sizes))[:, None], scores)
        gradient, log_sum = _softmax_and_log_sum(merged)
        gradient -= targets * (1 / sizes)[:, None]
        return log_sum - mean, gradient

    def curvature(self, scores: Array, targets: Array) -> Array:
        sizes = targets.sum(axis=1, keepdims=True)
        mean = row_dot(targets, scores)[:, None] / sizes
        return softmax(np.where(targets > 0, mean - np.log(sizes), scores))


class MarginalLikelihood(SoftmaxLoss):
    """-log sum_j L_j p_j for a likelihood row L whose largest entry is about 1."""

    traits = replace(SoftmaxLoss.traits, targets="likelihood")

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        return _log_ratio(scores, targets, 1)

    def curvature(self, scores: Array, targets: Array) -> Array:
        # That of the complete-data problem, which bounds the true one from above.
        return softmax(scores)


class TemperedLikelihood(MarginalLikelihood):
    """log sum_k exp(f_k) - log mean_k exp(power f_k) / power, over the candidates k.

    The targets weigh that mean. At a power of 1 this is the likelihood, up to a
    constant, and it tends to the log loss of an even split as the power goes to 0.
    """

    def __init__(self, power: float) -> None:
        self.power = power

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        mass = targets.sum(axis=1, dtype=scores.dtype)
        if not (power := float(self.power)):
            return Log().value_and_gradient(scores, targets / mass[:, None])
        value, gradient = _log_ratio(scores, targets, power)
        return value + np.log(mass) / power, gradient

    def curvature(self, scores: Array, targets: Array) -> Array:
        # The posterior's own variance is taken off, but a third is always left.
        p, tiny = softmax(scores), np.finfo(scores.dtype).tiny
        q = p ** float(self.power) * targets
        q /= q.sum(axis=1, keepdims=True) + tiny
        missing = float(self.power) * q * (1 - q) / (p * (1 - p) + tiny)
        return p * np.maximum(1 - missing, 1 / 3)


def _log_ratio(scores: Array, weights: Array, power: float) -> tuple[Array, Array]:
    """Return log sum exp(f) - log sum weights exp(power f) / power, with gradient."""
    # Nearly all rows need no guard against overflow; the rest are done again.
    with np.errstate(all="ignore"):
        p = np.exp(scores)
        q = (p if power == 1 else np.exp(power * scores)) * weights
        total, kept = p.sum(axis=1), q.sum(axis=1)
        p *= (1 / total)[:, None]
        q *= (1 / kept)[:, None]
        p -= q
        value = np.log(total) - np.log(kept) / power
        rows = ~((total < _RANGE) & (np.minimum(total, kept) > 1 / _RANGE))
        if rows.any():
            whole, log_total = _softmax_and_log_sum(scores[rows])
            q, log_kept = _softmax_and_log_sum(
                power * scores[rows] + np.log(weights[rows])
            )
            value[rows], p[rows] = log_total - log_kept / power, whole - q
    return value, p
