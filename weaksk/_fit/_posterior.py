"""The E step: from predictions and all that is known of the rows, to posteriors."""

from collections.abc import Sequence
from inspect import signature

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize

from weaksk._fit._sample import Sample
from weaksk._utils import Array, normalise, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._hedged import HedgedLikelihood
from weaksk.losses._softmax import Log, MarginalLikelihood, SoftmaxLoss
from weaksk.mixing._base import MixingModel, likelihood_rows, scoring_rows
from weaksk.mixing._hedged import hedge_of


def likelihood_loss(mixing: MixingModel) -> SoftmaxLoss:
    """Return the loss whose minimum is the fixed point of EM under a mixing model."""
    if not mixing.traits.likelihood:
        return Log()
    hedge = hedge_of(mixing)
    return HedgedLikelihood(hedge) if hedge else MarginalLikelihood()


def count_ambiguous(sample: Sample, mixing: MixingModel) -> float:
    """Return the weight of the rows whose posterior a prediction can change."""

    def is_ambiguous(values: Array) -> Array:
        if not mixing.traits.likelihood:
            return ~mixing.is_observed(values)
        return np.count_nonzero(scoring_rows(mixing, values), axis=1) > 1

    return float(sample.sum_labels(lambda y, weight: weight @ is_ambiguous(y)))


def is_as_labelled(sample: Sample, mixing: MixingModel) -> bool:
    """Whether every row's posterior is simply its label, whatever else is known."""
    is_tilted = sample.labels.shares is not None and not mixing.traits.likelihood
    return not (is_tilted or len(sample.answered) or count_ambiguous(sample, mixing))


class EStep:
    """What a sample's labels make of predictions, under a mixing model that adapts."""

    def __init__(self, sample: Sample, mixing: MixingModel) -> None:
        self.sample, self.mixing, self.weight = sample, mixing, sample.weights
        self.loss = likelihood_loss(mixing)
        rows = sample.by_row(lambda y, _: scoring_rows(mixing, y))
        self.rows = np.asfortranarray(rows, dtype=np.float64)
        """The likelihood rows by which predictions are judged."""
        self._likelihood: Array | None = None
        if not mixing.traits.likelihood:
            self.rows = normalise(self.rows)

    @property
    def is_settled(self) -> bool:
        """Whether no prediction can change the posterior of a row that has a label."""
        single = np.count_nonzero(self.rows) == len(self.rows)
        return single or not self.mixing.traits.likelihood

    def likelihood(self, proba: Array) -> Array:
        """Let the mixing model follow these predictions; return its likelihood rows."""
        if not self.mixing.traits.likelihood:
            return self.rows
        mixing = self.mixing.adapt(self.weight, proba)
        if mixing is not self.mixing or self._likelihood is None:
            self._likelihood = self.sample.by_row(
                lambda y, _: likelihood_rows(mixing, y)
            )
        self.mixing, groups = mixing, self.sample.user_groups
        if groups is None:
            return self._likelihood
        return mixing.within_groups(self._likelihood, proba, groups)

    def posterior(self, proba: Array) -> Array:
        """Combine predictions with the labels, and hedge the result."""
        log_prior = np.log(positive(proba.astype(np.float64)))
        if not self.mixing.traits.likelihood:  # A soft label is a posterior already.
            log_prior *= self.sample.by_row(lambda y, _: ~self.mixing.is_observed(y))[
                :, None
            ]
        posterior = compute_posterior(log_prior, self.likelihood(proba))
        if hedge := hedge_of(self.mixing):
            has_label = ~self.rows.all(axis=1, keepdims=True)
            posterior += hedge * has_label * (normalise(self.rows) - posterior)
        return posterior

    def constrained_posterior(self, proba: Array) -> Array:
        """Also meet the known counts and shares; the sample must hold all the rows."""
        sample, mixing, posterior = self.sample, self.mixing, self.posterior(proba)
        if mixing.traits.has_totals:
            known = [sample.by_row(lambda y, _: y), self.weight, posterior]
            # Users' own models may have the hook without that last parameter.
            takes_groups = "groups" in signature(mixing.match_totals).parameters
            posterior = mixing.match_totals(
                *known, *[sample.user_groups] * takes_groups
            )
        return compute_posterior(0, posterior, self.weight, sample.labels.shares)

    def mean_loss(self, scores: Array) -> float:
        """Return the labels' mean negative log-likelihood under softmax(scores)."""
        values = self.loss.value_and_gradient(scores, self.rows)[0]
        return float(self.weight @ values / max(self.weight.sum(), 1e-300))

    def blend(
        self, scores: Sequence[Array], least: ArrayLike = 0, start: float = 1
    ) -> Array:
        """Return the weights whose sum of held-out scores makes the labels likeliest.

        They need not sum to 1, so they calibrate; for one set of scores that is all
        they do. A pull towards equal weights, as strong as about one row, keeps them
        finite when no row is missed.
        """
        weight, even = self.weight, np.full(len(scores), 1 / len(scores))
        by_class = np.stack([each.T for each in scores], dtype=np.float64)

        def objective(weights: Array) -> tuple[float, Array]:
            total = np.tensordot(weights, by_class, 1).T
            values, gradient = self.loss.value_and_gradient(total, self.rows)
            slope, away = np.tensordot(by_class, gradient.T * weight), weights - even
            return weight @ values + away @ away, slope + 2 * away

        bounds = Bounds(np.broadcast_to(least, even.shape), np.inf)
        return minimize(objective, start * even, jac=True, bounds=bounds).x
