"""The out-of-fold predictions from which a mixing model learns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from weaksk._fit._folds import N_FOLDS, inner_folds
from weaksk._fit._pilot import pilot as logistic_pilot
from weaksk._fit._sample import Sample, Splits
from weaksk._fit._solver import Solver
from weaksk._solvers._moments import check_squares
from weaksk._utils import Array, Matrix
from weaksk.mixing._base import MixingModel

# Fits a sample under a known mixing model; returns probabilities for other features.
Pilot = Callable[[Sample, MixingModel, Any], Array]

# The variance over the rows that a penalty may leave to a class's score, a priori.
_SCORE_VARIANCE = 50


def learn_mixing(sample: Sample, mixing: MixingModel, pilot: Pilot) -> MixingModel:
    """Return a copy of a mixing model, its parameters estimated with a classifier."""
    if sample.labels.shares is None:  # Stated shares hold for unlabelled rows too.
        sample = sample.only(mixing.is_observed)
    sample = sample.weighted()
    folds = inner_folds(sample, mixing, N_FOLDS)
    held = replace(sample, X=None).take(np.unique(np.hstack([b for _, b in folds])))
    predict = partial(_out_of_fold, pilot, sample, folds)
    return mixing.learn(held.labels, held.weight, predict)


def would_memorise(sample: Sample, mixing: MixingModel, C: float) -> bool:
    """Whether labels may be wrong, and a linear model's penalty is weak for X."""
    return mixing.is_learned and C * _moments(sample).var_.sum() > _SCORE_VARIANCE


def without_memorising(solver: Solver, sample: Sample, mixing: MixingModel) -> Array:
    """Return the scale-free pilot's probabilities, out of fold for labelled rows."""
    labelled = sample.only(mixing.is_observed)
    used, is_used = labelled.weighted(), labelled.weights > 0
    proba = np.empty((len(sample), len(sample.labels.classes)))
    if not is_used.all():
        proba = scale_free_pilot(solver, used, mixing, sample.X)
    folds = inner_folds(used, mixing, N_FOLDS)
    proba[is_used] = _out_of_fold(
        partial(scale_free_pilot, solver), used, folds, mixing
    )
    return proba


def scale_free_pilot(
    solver: Solver, sample: Sample, mixing: MixingModel, X: Matrix
) -> Array:
    """Predict by a logistic model that depends neither on units nor on ``C``.

    A column's unit is its deviation or, as far as it holds zeros, the size of its
    other entries: a rare word does not count for as much as a common one.
    """
    moments = _moments(sample)
    varies = moments.scale_ == np.sqrt(moments.var_)  # A constant column's scale is 1.
    filled = (sample.weight @ (sample.X != 0) / sample.total_weight).clip(1e-300)
    squares = moments.var_ + (moments.var_ + moments.mean_**2) * (1 / filled - 1)
    factor = np.where(varies, squares, np.inf) ** -0.5
    C = _SCORE_VARIANCE / (moments.var_ @ factor**2 or 1)
    solver = replace(solver, C=C, fit_intercept=True, l1_ratio=0)
    scale = sparse.diags_array(factor.astype(np.result_type(X.dtype, np.float32)))
    sample = replace(sample, X=sample.X @ scale)
    return logistic_pilot(solver, sample, mixing, X @ scale)


@np.errstate(over="ignore", invalid="ignore")
def _moments(sample: Sample) -> StandardScaler:
    moments = StandardScaler(with_mean=False).fit(sample.X, None, sample.weight)
    check_squares(moments.var_ + moments.mean_**2)
    return moments


def _out_of_fold(
    pilot: Pilot, sample: Sample, folds: Splits, mixing: MixingModel
) -> Array:
    """Return the probabilities of the rows that the folds hold out, in their order."""
    first = np.unique(np.hstack([test for _, test in folds]), return_index=True)[1]
    parts = [
        pilot(sample.take(train).only(mixing.is_observed), mixing, sample.take(test).X)
        for train, test in folds
    ]
    return np.concatenate(parts)[first]
