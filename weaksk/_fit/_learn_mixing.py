"""Estimating a mixing model together with a classifier.

Each round predicts every row with a classifier that has not seen it, and then
estimates the mixing from those predictions and the labels. Predictions on training
rows would not do: a flexible model reproduces wrong labels, which then look right.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from weaksk._fit._folds import inner_folds
from weaksk._fit._sample import Sample
from weaksk._utils import Array, softmax
from weaksk._utils._em import run_em
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing._annotators import Annotators
from weaksk.mixing._base import MixingModel, likelihood_rows

# Fits a sample under a known mixing model; returns probabilities for other features.
Pilot = Callable[[Sample, MixingModel, Any], Array]

_N_FOLDS = 3
_MAX_ROUNDS = 4
# The rounds end when one moves the mean row's posterior by less than this.
_SETTLED = 0.01
_STANDARD_ERRORS = 2.5


def learn_mixing(sample: Sample, mixing: MixingModel, pilot: Pilot) -> MixingModel:
    """Return a copy of a started mixing model, its unknown parameters estimated."""
    sample = sample.weighted()
    folds = inner_folds(sample, mixing, _N_FOLDS)
    rows, first = np.unique(np.concatenate([t for _, t in folds]), return_index=True)
    held = replace(sample, X=None).take(rows)
    is_first, proba = True, np.zeros(0)

    def predict(teacher: MixingModel) -> Array:
        parts = [pilot(sample.take(a), teacher, sample.take(b).X) for a, b in folds]
        return np.concatenate(parts)[first]

    def m_step(_: Array) -> MixingModel:
        """Refit the classifier, which takes E steps of its own, and then the mixing."""
        nonlocal mixing, is_first, proba
        if not is_first:
            found = map(predict, _teachers(mixing, held))
            proba = np.hstack([_sharpened(held, mixing, each) for each in found])
        mixing = mixing.learn(held.labels, held.weight, proba, first=is_first)
        is_first = False
        return mixing

    def e_step(model: MixingModel) -> Array:
        return compute_posterior(0, likelihood_rows(model, held.labels.block()))

    found = list(map(predict, _teachers(mixing, held)))
    if not any(_predicts_labels(held, mixing, each) for each in found):
        return mixing.finish(sample.labels, sample.weight, None)
    proba, start = np.hstack(found), e_step(mixing)
    run_em(m_step, e_step, start, held.weight, max_iter=_MAX_ROUNDS, tol=_SETTLED)
    return mixing.finish(held.labels, held.weight, proba)


def _teachers(mixing: MixingModel, sample: Sample) -> Sequence[MixingModel]:
    if isinstance(mixing, Annotators):
        return mixing._teachers(sample.labels.values)  # noqa: SLF001
    return [mixing]


def _sharpened(sample: Sample, mixing: MixingModel, proba: Array) -> Array:
    """Correct a far too doubtful classifier, which would hide the noise.

    Only half the best power is applied: the whole would turn real overlap into noise.
    """
    rows, scores = likelihood_rows(mixing, sample.labels.block()), np.log(proba + 1e-12)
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
