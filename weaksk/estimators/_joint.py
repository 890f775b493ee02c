"""Estimating a mixing model together with a classifier.

Each round predicts every row with a classifier that has not seen it, and then
estimates the mixing from those predictions and the labels. Predictions on training
rows would not do: a flexible model reproduces wrong labels, which then look right.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._solve import solve
from weaksk._utils import Array, normalise, softmax
from weaksk.estimators._content_folds import content_folds
from weaksk.estimators._sample import Sample
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing._base import MixingModel
from weaksk.mixing._learned import LearnedMixing

# Fits a sample under a known mixing model; returns probabilities for other features.
Pilot = Callable[[Sample, MixingModel, Any], Array]

_MAX_ROUNDS = 4
# The rounds end when one moves less of the mean normalised likelihood row than this.
_SETTLED = 0.005
_PILOT_TOL = 1e-3
_STANDARD_ERRORS = 2.5


def learn_mixing(
    sample: Sample, mixing: MixingModel, pilot: Pilot | None = None
) -> MixingModel:
    """Return a copy of the mixing model with its unknown parameters estimated."""
    assert isinstance(mixing, LearnedMixing)
    pilot = pilot or linear_pilot
    sample = sample.weighted()
    mixing = mixing._start(sample.labels, sample.weight)
    folds = content_folds(sample, mixing)
    for step in range(_MAX_ROUNDS):
        proba = np.empty((len(sample.labels), len(sample.labels.classes)))
        for train, test in folds:
            features = _safe_indexing(sample.X, test)
            proba[test] = pilot(sample.take(train), mixing, features)
        if step == 0 and not _predicts_labels(sample, mixing, proba):
            return mixing._finish(sample.labels, sample.weight, None)
        if step > 0:
            proba = _sharpen(sample, mixing, proba)
        before = mixing
        mixing = mixing._learn(sample.labels, sample.weight, proba, first=step == 0)
        if _change(sample, before, mixing) < _SETTLED:
            break
    return mixing._finish(sample.labels, sample.weight, proba)


def linear_pilot(
    sample: Sample,
    mixing: MixingModel,
    X: Any,
    C: float = 1,
    fit_intercept: bool = True,
) -> Array:
    """Predict ``X`` with a roughly converged logistic model of the sample."""
    loss = MarginalLikelihood()
    problem = Problem(
        sample.rows(mixing._likelihood_rows),
        loss,
        len(sample.labels.classes),
        sample.total_weight,
        C,
        fit_intercept,
    )
    scores = linear_scores(X, solve(problem, tol=_PILOT_TOL).parameters)
    return softmax(class_scores(scores, loss))


def _predicts_labels(sample: Sample, mixing: MixingModel, proba: Array) -> bool:
    """Whether predictions and labels go together more than chance would have it."""
    share = sample.weight / sample.total_weight
    credit = mixing._agreement(sample.labels.block())
    products = ((proba - share @ proba) * (credit - share @ credit)).sum(axis=1)
    spread = np.sqrt(sample.weight @ products**2)
    return bool(sample.weight @ products > _STANDARD_ERRORS * spread + 1e-9)


def _sharpen(sample: Sample, mixing: MixingModel, proba: Array) -> Array:
    """Correct a far too timid classifier, whose doubt would hide the noise.

    Only half the power that fits the labels best is applied: the whole of it would
    turn a real overlap of the classes into noise.
    """
    likelihood = mixing._likelihood_rows(sample.labels.block())
    scores = np.asfortranarray(np.log(proba + 1e-12))
    best, top = 2, -np.inf
    for power in 2, 3, 4, 6, 8, 12, 16:
        fit = (softmax(power * scores) * likelihood).sum(axis=1)
        value = sample.weight @ np.log(fit + 1e-300)
        if value <= top:
            break
        best, top = power, value
    return softmax(best / 2 * scores)


def _change(sample: Sample, before: MixingModel, after: MixingModel) -> float:
    values = sample.labels.block()
    old, new = (normalise(model._likelihood_rows(values)) for model in (before, after))
    return float(np.average(np.abs(new - old).sum(axis=1) / 2, weights=sample.weight))
