"""From held-out predictions and weak labels to posteriors, and to a calibration."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from weaksk._fit._sample import Sample
from weaksk._utils import Array, normalise
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._softmax import Log, MarginalLikelihood
from weaksk.mixing._base import MixingModel

# Mass spread over the classes, so that no prediction overrules a label outright.
_DOUBT = 0.002
_SHARE_STEPS = 100


class EStep:
    """What a sample's labels make of predictions, under a mixing model that adapts."""

    def __init__(self, sample: Sample, mixing: MixingModel) -> None:
        self.sample, self.mixing = sample, mixing
        self.loss = MarginalLikelihood() if mixing.has_likelihood else Log()
        rows = sample.by_row(lambda y, _: mixing.scoring_rows(y))
        self.rows = np.asfortranarray(rows, dtype=np.float64)
        if not mixing.has_likelihood:
            self.rows = normalise(self.rows)
            if sample.labels.block().min() < 0:
                raise ValueError(
                    "This estimator takes soft labels as probabilities, and some are "
                    "negative. Use WeakLinearClassifier or WeakKernelSVC."
                )

    @property
    def is_settled(self) -> bool:
        """Whether no prediction can change a posterior."""
        single = np.count_nonzero(self.rows) == len(self.rows)
        return single or not self.mixing.has_likelihood

    def by_shares(self) -> Array:
        """Return the posteriors under the likeliest class shares, without features."""
        shares = np.ones(self.rows.shape[1])
        for _ in range(_SHARE_STEPS):
            posterior = normalise(self.rows * shares)
            shares = self.sample.weight @ posterior + self.sample.weight.min()
        return posterior

    def adapted_rows(self, proba: Array) -> Array:
        """Let the mixing model follow these predictions; return its likelihood rows."""
        adapted = self.mixing.adapt(self.sample.weight, proba)
        if adapted is self.mixing:
            return self.rows
        self.mixing = adapted
        rows = self.sample.by_row(lambda y, _: adapted.likelihood_rows(y))
        if self.sample.groups is None or self.sample.are_copies:
            return rows
        return adapted.within_groups(rows, proba, self.sample.groups)

    def posterior(self, proba: Array) -> Array:
        """Combine held-out predictions with the labels."""
        if self.is_settled:
            return normalise(self.rows)
        return compute_posterior(
            np.log(proba + _DOUBT / proba.shape[1]), self.adapted_rows(proba)
        )

    def mean_loss(self, scores: Array) -> float:
        """Return the labels' mean negative log-likelihood under softmax(scores)."""
        values = self.loss.value_and_gradient(scores, self.rows)[0]
        return float(np.average(values, weights=self.sample.weight))

    def blend(
        self, scores: Sequence[Array], least: float = 0, start: float = 1
    ) -> Array:
        """Return the weights whose sum of held-out scores makes the labels likeliest.

        They need not sum to 1, so they calibrate; for one set of scores that is all
        they do. A pull towards equal weights, as strong as about one row, keeps them
        finite when no row is missed.
        """
        weight, even = self.sample.weight, np.full(len(scores), 1 / len(scores))
        by_class = np.stack([each.T for each in scores], dtype=np.float64)

        def objective(weights: Array) -> tuple[float, Array]:
            total = np.tensordot(weights, by_class, 1).T
            values, gradient = self.loss.value_and_gradient(total, self.rows)
            slope, away = np.tensordot(by_class, gradient.T * weight), weights - even
            return weight @ values + away @ away, slope + 2 * away

        bounds = [(least, None)] * len(scores)
        return minimize(objective, start * even, jac=True, bounds=bounds).x
