"""The likelihood of candidate sets, hedged towards an even split."""

import numpy as np

from weaksk._utils import Array
from weaksk.losses._softmax import Log, MarginalLikelihood, log_ratio


class HedgedLikelihood(MarginalLikelihood):
    """A weighted mean of the likelihood and of the log loss of an even split.

    The split is over the classes whose likelihood is not zero. Where the likelihood is
    flat it decides, and keeps the candidates equally probable.
    """

    def __init__(self, hedge: float) -> None:
        self.hedge = hedge

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        even = np.sign(targets)
        even *= (self.hedge / even.sum(axis=1))[:, None]
        value, gradient = super().value_and_gradient(scores, targets)
        even_value, even_gradient = Log().value_and_gradient(scores, even)
        gradient *= 1 - self.hedge
        gradient += even_gradient
        return (1 - self.hedge) * value + even_value, gradient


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
        value, gradient = log_ratio(scores, targets, power)
        return value + np.log(mass) / power, gradient
