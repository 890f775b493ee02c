"""Posteriors as targets: how ``class_prior`` and ``class_weight`` reach any model."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from weaksk._fit._sample import Sample
from weaksk._utils import Array, Matrix, positive, safe_log, softmax
from weaksk._utils._posterior import compute_posterior
from weaksk.mixing import SoftLabels
from weaksk.mixing._base import MixingModel
from weaksk.mixing._class_prior import read_class_weight

# Stated shares are rough, and may miss what the labels allow by this much.
_ROUGHLY = 0.05


def predict_all(sample: Sample, predict: Callable[[Matrix], Array]) -> Array:
    """Apply a function of the features to every row, wherever it is."""
    return np.concatenate(sample.each(lambda part: predict(part.X)))


def is_settled(sample: Sample, mixing: MixingModel) -> bool:
    """Whether no prediction can change the posterior of a row that has a weight."""

    def open_weight(values: Matrix, weight: Array) -> Array:
        if not mixing.has_likelihood:
            return weight @ ~mixing.is_observed(values)
        return weight @ (np.count_nonzero(mixing.likelihood_rows(values), axis=1) > 1)

    is_tilted = sample.labels.shares is not None and not mixing.has_likelihood
    return not is_tilted and not sample.sum_labels(open_weight)


def posteriors(sample: Sample, mixing: MixingModel, proba: Array | None) -> Array:
    """Combine predictions with the labels, and with the class shares if stated."""
    rows = sample.by_row(lambda y, _: mixing.likelihood_rows(y))
    scores = safe_log(rows.astype(np.float64))
    if proba is not None:
        # A soft label is a posterior already.
        is_open = sample.by_row(lambda y, _: ~mixing.is_observed(y))
        scores += np.log(positive(proba)) * (is_open | mixing.has_likelihood)[:, None]
    if mixing.has_totals:
        values = sample.by_row(lambda y, _: y)
        scores = safe_log(
            mixing.match_totals(values, _weights(sample), softmax(scores))
        )
    return compute_posterior(scores, np.ones(1), _weights(sample), sample.labels.shares)


def as_targets(sample: Sample, mass: Array) -> tuple[Sample, MixingModel]:
    """Return a sample of soft labels, its weights multiplied by the rows' sums."""
    total = mass.sum(axis=1)
    targets = sample.with_labels(mass / total.clip(1e-300)[:, None]).masked(total)
    return replace(targets, is_posterior=True), SoftLabels().resolve(sample.labels)


def weights_of(class_weight: Any, sample: Sample, posterior: Array) -> Array:
    """Return each class's weight. No class counts as less than its lightest row."""
    stated = read_class_weight(class_weight, sample.labels.classes)
    if stated is not None:
        return stated
    weight = _weights(sample)
    mass = weight @ posterior
    floored = np.maximum(mass, weight[weight > 0].min())
    return mass.sum() / np.count_nonzero(mass) / floored


def check_shares(sample: Sample, posterior: Array) -> None:
    """Warn if the labels do not allow the stated shares."""
    assert sample.labels.shares is not None
    shares = np.average(posterior, axis=0, weights=_weights(sample))
    worst = np.abs(shares - sample.labels.shares).argmax()
    if abs(shares[worst] - sample.labels.shares[worst]) > _ROUGHLY:
        warnings.warn(
            f"The labels contradict class_prior: class "
            f"{sample.labels.classes.tolist()[worst]!r} comes no nearer to a share of "
            f"{sample.labels.shares[worst]:.2f} than {shares[worst]:.2f}. Check "
            "the shares and their order; to make classes count equally, use "
            "class_weight.",
            stacklevel=5,
        )


def _weights(sample: Sample) -> Array:
    return sample.by_row(lambda _, weight: weight)
