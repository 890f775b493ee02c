"""The likelihood of candidate sets, hedged towards an even split."""

import numpy as np

from weaksk._utils import Array
from weaksk.losses._base import row_dot
from weaksk.losses._softmax import MarginalLikelihood


class HedgedLikelihood(MarginalLikelihood):
    """A weighted mean of the likelihood and of the log loss of an even split.

    The split is over the classes whose likelihood is not zero. Where the likelihood is
    flat it decides, and keeps the candidates equally probable.
    """

    def __init__(self, hedge: float) -> None:
        self.hedge = hedge

    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        # Both losses are log(sum(exp(scores))) less a term of the candidates' scores.
        with np.errstate(all="ignore"):
            top = scores.max(axis=1, keepdims=True)
            p = np.exp(
                np.maximum(scores - top, np.log(np.finfo(scores.dtype).tiny) / 2)
            )
            q, even = p * targets, np.sign(targets)
            total, kept = p.sum(axis=1), q.sum(axis=1)
            even *= (self.hedge / even.sum(axis=1))[:, None]
            p *= (1 / total)[:, None]
            q *= ((1 - self.hedge) / kept)[:, None]
            p -= q
            p -= even
            value = np.log(total) - (1 - self.hedge) * np.log(kept)
        return value + self.hedge * top[:, 0] - row_dot(even, scores), p
