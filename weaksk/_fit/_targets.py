"""From weak labels to the targets of a convex loss, and back to probabilities."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from weaksk._fit._folds import inner_folds
from weaksk._fit._pilot import ROUGH_TOL
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._solve import solve
from weaksk._utils import Array, Matrix, project_to_simplex, softmax
from weaksk.losses._base import Loss, has_probabilities
from weaksk.losses._names import as_loss
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing._base import MixingModel, expected
from weaksk.mixing._virtual import (
    Encoding,
    refuse_unlisted,
    scale_to_one,
    shift_all,
    shift_each,
    sum_to_one,
)
from weaksk.theory._calibration import has_calibrated_form

ROUNDING = 1e-9
# The share of softmax(scores) in probabilities that could otherwise be zero or tied.
FLOOR = 1e-4
# One temperature is settled by a few hundred rows.
_N_FOLDS, _ENOUGH_HELD_OUT = 5, 500
_HIGHEST_TEMPERATURE = 20


def loss_object(loss: str | Loss | None) -> Loss:
    """Resolve a loss; None is the likelihood of the labels."""
    return MarginalLikelihood() if loss is None else as_loss(loss)


@dataclass(frozen=True)
class Targets:
    """What a linear fit minimises, and the way from its scores to probabilities."""

    sample: Sample
    encode: Callable[[Matrix], Array]
    """Makes a block of the sample's labels into targets."""
    loss: Loss
    name: str | Loss | None
    """The loss as an estimator shows it; None is the likelihood."""
    is_virtual: bool = False
    """Whether the targets are virtual labels, for which the theory gives the link."""
    recovery: Array | None = None
    shift: float = 0
    temperature: float | None = None

    @property
    def needs_temperature(self) -> bool:
        """Whether a margin loss is fitted to targets for which its link fails."""
        is_margin = has_probabilities(self.loss) and self.loss.traits.link == "other"
        return is_margin and not self.is_virtual

    def problem(self, C: float, fit_intercept: bool) -> Problem:
        return self.sample.problem(self.encode, self.loss, C, fit_intercept)


def calibrate(
    targets: Targets, sample: Sample, mixing: MixingModel, C: float, fit_intercept: bool
) -> tuple[float, Targets]:
    """Return the held-out loss of a sample's labels, and targets with a temperature."""
    used = np.flatnonzero(sample.weights)
    sample = sample.weighted()
    splits = inner_folds(sample, mixing, _N_FOLDS, enough=_ENOUGH_HELD_OUT)
    rows = used if len(targets.sample) > len(sample) else np.arange(len(sample))
    scores = np.zeros((len(sample), len(sample.labels.classes)))
    for train, test in splits:
        fold = targets.sample.reweighted(
            np.bincount(rows[train], minlength=len(targets.sample))
        )
        problem = replace(targets, sample=fold).problem(C, fit_intercept)
        if problem.total_weight:
            parameters = solve(problem, tol=ROUGH_TOL).parameters
            X = sample.take(test).collect().X
            scores[test] = class_scores(linear_scores(X, parameters), targets.loss)
    held = np.unique(np.concatenate([test for _, test in splits]))
    labels, scores = EStep(sample.take(held), mixing), scores[held]
    if not targets.needs_temperature:
        p = probabilities(scores, targets.loss, targets.recovery)
        return labels.mean_loss(np.log(p)), targets
    (power,) = labels.blend([scores], least=1 / _HIGHEST_TEMPERATURE)
    return labels.mean_loss(power * scores), replace(targets, temperature=1 / power)


def virtual_targets(
    sample: Sample, mixing: MixingModel, method: Any, name: Any, least: float | None
) -> Targets:
    """Return the virtual labels for a loss, shifted if it needs that.

    ``least`` is the shift that earlier rows needed, or None to allow no shift.
    """
    loss = as_loss(name)
    encoding, shift = _shifted(sample, mixing, method, loss, least)
    recovery = _recovery_matrix(encoding.G, loss)
    return Targets(sample, encoding.encode, loss, name, True, recovery, shift)


def _shifted(
    sample: Sample, mixing: MixingModel, method: Any, loss: Loss, least: float | None
) -> tuple[Encoding, float]:
    """Return the virtual labels, and the largest shift."""
    encoding = mixing.encoding(method)
    entry, total = _lowest(sample, encoding, np.asarray, lambda y: y.sum(axis=1))
    if np.isnan(entry):
        sample.check(
            lambda z, rows: refuse_unlisted(rows[np.isnan(encoding.encode(z)).any(1)])
        )
    needed = loss.traits.needs_shift(entry + ROUNDING, total + ROUNDING)
    if least is None or not (needed or least):
        return encoding, 0
    if shifted := shift_each(partial(expected, mixing), encoding):
        return shifted, max(least, -entry)
    return _shift_globally(sample, encoding, least)


def _lowest(
    sample: Sample, encoding: Encoding, *statistics: Callable[[Array], Array]
) -> Array:
    """Return the least value of each statistic of the virtual labels, or 0."""

    def lowest(values: Matrix, weight: Array) -> list[float]:
        labels = encoding.encode(values if weight.all() else values[weight > 0])
        return [statistic(labels).min(initial=0) for statistic in statistics]

    return np.min(sample.map_labels(lowest), axis=0)


def _shift_globally(
    sample: Sample, encoding: Encoding, least: float
) -> tuple[Encoding, float]:
    """Shift every label alike, which can be undone without knowing the matrix."""

    def mass(values: Matrix, weight: Array) -> Array:
        used = weight > 0
        return weight[used] @ encoding.encode(values[used]).sum(axis=1)

    mean_sum = float(sample.sum_labels(mass)) / sample.total_weight
    scaled = scale_to_one(encoding, mean_sum) if mean_sum > ROUNDING else encoding
    shift = max(least, -_lowest(sample, scaled, sum_to_one)[0])
    return shift_all(scaled, shift), shift


def warn_of_unused_columns(sample: Sample, mixing: MixingModel, table: Any) -> None:
    """Warn if a table's guarantee rests on rows that are left out as missing."""
    encoding = mixing.encoding(table)

    def count(values: Matrix, weight: Array) -> Array:
        labels = encoding.encode(values[~mixing.is_observed(values)])
        return (np.abs(labels) > ROUNDING).any(axis=1).sum()

    if n_rows := sample.sum_labels(count):
        warnings.warn(
            f"virtual_labels has a label for {n_rows} rows of all ones or all zeros, "
            "but without a mixing model those are missing labels and are left out. "
            "To have them count, state the model with mixing=.",
            stacklevel=2,
        )


def _recovery_matrix(G: Array, loss: Loss) -> Array | None:
    """Return the inverse of G, or None where nothing is to be undone or can be."""
    if np.allclose(G, G[0, 0] * np.eye(len(G)), atol=ROUNDING) and G[0, 0] > 0:
        return None
    if has_probabilities(loss) and np.linalg.cond(G) < 1 / ROUNDING:
        return np.linalg.inv(G)
    if not keeps_order(G):
        warnings.warn(
            "These virtual labels are not calibrated under this mixing model, and that "
            'cannot be undone after the fit. Use virtual_labels="auto".',
            stacklevel=2,
        )
    return None


def keeps_order(matrix: Array) -> bool:
    """Whether a matrix is a I + 1 v' with a > 0, and so keeps the classes' order."""
    return has_calibrated_form(matrix, ROUNDING)


def probabilities(scores: Array, loss: Loss, recovery: Array | None) -> Array:
    """Return the true posterior that the class scores imply."""
    if recovery is None:
        p = loss.probabilities(scores)
    else:
        # Only raw scores can stand for a mean label that has negative entries.
        if loss.traits.link == "identity":
            p = sum_to_one(scores) @ recovery.T
        else:
            p = loss.probabilities(scores) @ recovery.T
        p = project_to_simplex(p / np.maximum(p.sum(axis=1, keepdims=True), ROUNDING))
    if recovery is not None or loss.traits.link != "softmax":
        p = (1 - FLOOR) * p + FLOOR * softmax(scores)
    return p
