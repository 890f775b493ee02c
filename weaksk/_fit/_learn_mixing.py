"""Estimating a mixing model together with a classifier.

Each round predicts every row with a classifier that has not seen it, and then
estimates the mixing from those predictions and the labels. Predictions on training
rows would not do: a flexible model reproduces wrong labels, which then look right.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from weaksk._fit._folds import inner_folds
from weaksk._fit._sample import Sample
from weaksk._utils import Array, normalise, softmax
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing._base import MixingModel

# Fits a sample under a known mixing model; returns probabilities for other features.
Pilot = Callable[[Sample, MixingModel, Any], Array]

_N_FOLDS = 3
_MAX_ROUNDS = 4
# The rounds end when one moves less of the mean normalised likelihood row than this.
_SETTLED = 0.005
_STANDARD_ERRORS = 2.5


def learn_mixing(sample: Sample, mixing: MixingModel, pilot: Pilot) -> MixingModel:
    """Return a copy of a started mixing model, its unknown parameters estimated."""
    sample = sample.weighted()
    folds = inner_folds(sample, mixing, _N_FOLDS)
    rows, first = np.unique(np.concatenate([t for _, t in folds]), return_index=True)
    held = replace(sample, X=None).take(rows)
    for step in range(_MAX_ROUNDS):
        proba = np.concatenate(
            [pilot(sample.take(a), mixing, sample.take(b).X) for a, b in folds]
        )[first]
        if step == 0 and not _predicts_labels(held, mixing, proba):
            return mixing.finish(sample.labels, sample.weight, None)
        if step > 0:
            proba = _sharpened(held, mixing, np.log(proba + 1e-12))
        before = mixing
        mixing = mixing.learn(held.labels, held.weight, proba, first=step == 0)
        if _change(held, before, mixing) < _SETTLED:
            break
    return mixing.finish(held.labels, held.weight, proba)


def _sharpened(sample: Sample, mixing: MixingModel, scores: Array) -> Array:
    """Correct a far too doubtful classifier, which would hide the noise.

    Only half the best power is applied: the whole would turn real overlap into noise.
    """
    rows = mixing.likelihood_rows(sample.labels.block())
    loss = MarginalLikelihood().value_and_gradient
    best = minimize_scalar(
        lambda power: sample.weight @ loss(power * scores, rows)[0], bounds=(2, 16)
    )
    return softmax(best.x / 2 * scores)


def _predicts_labels(sample: Sample, mixing: MixingModel, proba: Array) -> bool:
    """Whether predictions and labels go together more than chance would have it."""
    share = sample.weight / sample.total_weight
    credit = mixing.agreement(sample.labels.block())
    products = ((proba - share @ proba) * (credit - share @ credit)).sum(axis=1)
    spread = np.sqrt(sample.weight @ products**2)
    return bool(sample.weight @ products > _STANDARD_ERRORS * spread + 1e-9)


def _change(sample: Sample, before: MixingModel, after: MixingModel) -> float:
    values = sample.labels.block()
    old, new = (normalise(model.likelihood_rows(values)) for model in (before, after))
    return float(np.average(np.abs(new - old).sum(axis=1) / 2, weights=sample.weight))
