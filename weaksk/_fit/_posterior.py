"""The E step: from predictions and all that is known of the rows, to posteriors."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize

from weaksk._fit._sample import Sample
from weaksk._utils import Array, distinct_rows, normalise
from weaksk._utils._em import run_em
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._softmax import (
    Log,
    MarginalLikelihood,
    SoftmaxLoss,
    TemperedLikelihood,
)
from weaksk.mixing._base import (
    MixingModel,
    posterior_of,
    scoring_rows,
    training_rows,
    with_factors,
)


def likelihood_loss(mixing: MixingModel) -> SoftmaxLoss:
    """Return the loss whose minimum is the fixed point of EM under a mixing model."""
    if not mixing.traits.likelihood:
        return Log()
    hedge = mixing.traits.hedge
    return TemperedLikelihood(1 - hedge) if hedge else MarginalLikelihood()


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
    """What a sample's labels make of predictions."""

    def __init__(self, sample: Sample, mixing: MixingModel) -> None:
        self.sample, self.mixing, self.weight = sample, mixing, sample.weights
        rows = sample.by_row(lambda y, _: with_factors(mixing, scoring_rows(mixing, y)))
        self.rows = np.asfortranarray(rows, dtype=np.float64)
        """The likelihood rows by which predictions are judged."""
        if not mixing.traits.likelihood:
            self.rows = normalise(self.rows)

    @property
    def is_settled(self) -> bool:
        """Whether no prediction can change the posterior of a row that has a label."""
        single = np.count_nonzero(self.rows) == len(self.rows)
        return single or not self.mixing.traits.likelihood

    def alone(self, proba: Array) -> Array:
        """Return each row's posterior, given its own prediction and label."""
        mixing, rows = self.mixing, self.rows
        if not mixing.traits.likelihood:  # A soft label is a posterior already.
            is_given = mixing.is_observed(self._values)
            return np.where(is_given[:, None], rows, normalise(proba))
        if mixing.traits.likelihood == "relative":
            rows = training_rows(mixing, self._values)
        return posterior_of(mixing, rows, proba)

    def posterior(self, proba: Array) -> Array:
        """Also use what the other rows of this sample imply."""
        is_tied = self.mixing.traits.ties == "groups"
        return self._together(proba) if is_tied else self.alone(proba)

    def constrained_posterior(self, proba: Array) -> Array:
        """Also meet the known counts and shares; the sample must hold all the rows."""
        found = self._together(proba) if self.mixing.traits.ties else self.alone(proba)
        return compute_posterior(0, found, self.weight, self.sample.labels.shares)

    def _together(self, proba: Array) -> Array:
        groups = self.sample.user_groups
        return self.mixing.e_step(self._values, self.weight, proba, groups)

    @cached_property
    def _values(self) -> Array:
        return self.sample.by_row(lambda y, _: y)

    def without_features(self) -> Array:
        """Return each row's probabilities under the best model that has no features.

        Among bags the classes are left equal: a frequent one would take others' rows.
        """
        n_classes = self.rows.shape[1]
        if self.mixing.traits.ties == "groups":
            return np.full(self.rows.shape, 1 / n_classes)
        first, label = distinct_rows(self.rows)
        rows, weight = self.rows[first], np.bincount(label, self.weight)

        def m_step(posterior: Array) -> Array:
            shares = weight @ posterior / weight.sum() + 1e-7
            return np.broadcast_to(shares / shares.sum(), rows.shape)

        e_step = partial(posterior_of, self.mixing, rows)
        rounds = 100 if self.mixing.traits.likelihood else 1
        found = run_em(
            m_step, e_step, normalise(rows), weight, max_iter=rounds, tol=1e-4
        )
        return found.model[label]

    def adapted(self, proba: Array) -> MixingModel:
        """Return the mixing model as its E step takes it under these predictions."""
        if self.mixing.traits.ties != "groups":
            return self.mixing
        return self.mixing.m_step(self.sample.labels, self.weight, proba)

    @cached_property
    def split(self) -> Array:
        """Each row divided among its classes as its label alone would have it."""
        return normalise(self.rows)

    def _judge(self, scores: Array) -> tuple[Array, Array]:
        """Return each row's held-out loss, and its gradient in the scores.

        The tempered likelihood is bounded however sure a model is among the candidates,
        so it cannot calibrate. Here the hedge is a part of the log loss of the split.
        """
        if not self.mixing.traits.likelihood:
            return Log().value_and_gradient(scores, self.rows)
        loss, slope = MarginalLikelihood().value_and_gradient(scores, self.rows)
        if not (hedge := self.mixing.traits.hedge):
            return loss, slope
        even_loss, even_slope = Log().value_and_gradient(scores, self.split)
        return loss + hedge * (even_loss - loss), slope + hedge * (even_slope - slope)

    def mean_loss(self, scores: Array) -> float:
        """Return the labels' mean loss under softmax(scores)."""
        values = self._judge(scores)[0]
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
            values, gradient = self._judge(total)
            slope, away = np.tensordot(by_class, gradient.T * weight), weights - even
            return weight @ values + away @ away, slope + 2 * away

        bounds = Bounds(np.broadcast_to(least, even.shape), np.inf)
        return minimize(objective, start * even, jac=True, bounds=bounds, tol=1e-6).x
