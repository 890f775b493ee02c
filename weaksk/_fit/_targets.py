"""From weak labels to the targets of a convex loss, and back to probabilities."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from weaksk._fit._sample import Sample
from weaksk._solvers._objective import scores_of
from weaksk._utils import Array, Matrix, project_to_simplex, softmax
from weaksk._utils._constants import ROUNDING
from weaksk.losses._base import Loss, has_probabilities, row_dot
from weaksk.losses._names import as_loss
from weaksk.losses._softmax import Log, MarginalLikelihood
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

# The share of softmax(scores) in probabilities that could otherwise be zero or tied.
FLOOR = 1e-4
_HIGHEST_TEMPERATURE = 20
# The shift is whole up to this many rows for each parameter. The "shift" table of
# benchmarks/accuracy.py shows what happens without it.
_ROWS_PER_PARAMETER = 10


class Earlier(NamedTuple):
    """What the batches of a stream have been so far."""

    shift: float = 0
    weight: float = 0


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
    logistic: Array | None = None
    """The parameters of the logistic model of the labels, if one was fitted."""

    @property
    def needs_temperature(self) -> bool:
        """Whether a margin loss is fitted to targets for which its link fails."""
        is_margin = has_probabilities(self.loss) and self.loss.traits.link == "other"
        return is_margin and not self.is_virtual


def find_temperature(targets: Targets, parameters: Array) -> float | None:
    """Return the one at which the scores' softmax is nearest to the logistic model."""
    if targets.logistic is None or not targets.needs_temperature:
        return None
    scores, logistic = (
        targets.sample.predict(partial(scores_of, each, loss))
        for each, loss in [(parameters, targets.loss), (targets.logistic, Log())]
    )
    proba, weight = softmax(logistic), targets.sample.weights

    def cross_entropy(log_power: float) -> float:
        values = Log().value_and_gradient(np.exp(log_power) * scores, proba)[0]
        return float(weight @ values)

    bounds = np.array([-1, 1]) * np.log(_HIGHEST_TEMPERATURE)
    return float(np.exp(-minimize_scalar(cross_entropy, bounds=bounds).x))


def virtual_targets(
    sample: Sample,
    mixing: MixingModel,
    method: Any,
    name: Any,
    earlier: Earlier | None,
    shift: bool = True,
) -> Targets:
    """Return the virtual labels for a loss, shifted if it needs that and may be."""
    loss, encoding = as_loss(name), mixing.encoding(method)
    least = earlier.shift if earlier else 0
    found = _summarise(sample, encoding)
    if np.isnan(found.lowest):
        sample.check(
            lambda z, rows: refuse_unlisted(rows[np.isnan(encoding.encode(z)).any(1)])
        )
    lowest, least_sum = found.lowest + ROUNDING, found.least_sum + ROUNDING
    if shift and (loss.traits.needs_shift(lowest, least_sum) or least):
        is_convex = loss.traits.link == "softmax" and least_sum > 0
        part = _part_of_shift(sample, found, earlier) if is_convex else 1
        mass = found.mean.sum()
        if loss.traits.link == "other" and mass > ROUNDING:
            # Shifted labels keep every margin active, so the loss becomes a regression
            # on them, and would follow their noise if they counted as true labels do.
            precision = min(mass**2 / found.mean_square, 1)
            sample = sample.reweighted(np.full(len(sample), precision))
        if each := shift_each(partial(expected, mixing), encoding, part):
            encoding, least = each, max(least, -found.lowest)
        else:  # A shift of all labels alike can be undone without knowing the matrix.
            encoding = scale_to_one(encoding, mass) if mass > ROUNDING else encoding
            least = max(least, -_summarise(sample, shift_all(encoding, 0)).lowest)
            encoding = shift_all(encoding, part * least)
    recovery = _recovery_matrix(encoding.G, loss)
    return Targets(sample, encoding.encode, loss, name, True, recovery, least)


class _Summary(NamedTuple):
    """Of the virtual labels that have a weight. The first three are at most 0."""

    lowest: float
    least_sum: float
    mean_lowest: float
    mean_square: float
    mean: Array


def _summarise(sample: Sample, encoding: Encoding) -> _Summary:
    def of_block(values: Matrix, weight: Array) -> Array:
        used = slice(None) if weight.all() else weight > 0
        labels, weight = encoding.encode(values[used]), weight[used]
        lowest = labels.min(axis=1).clip(max=0)
        extremes = lowest.min(initial=0), labels.sum(axis=1).min(initial=0)
        sums = weight @ lowest, weight @ row_dot(labels, labels), weight @ labels
        return np.hstack([*extremes, weight.sum(), *sums])

    blocks = np.array(sample.map_labels(of_block))
    (lowest, least_sum), sums = blocks[:, :2].min(axis=0), blocks[:, 2:].sum(axis=0)
    means = sums[1:] / (sums[0] or 1)
    return _Summary(lowest, least_sum, means[0], means[1], means[2:])


def _part_of_shift(sample: Sample, found: _Summary, earlier: Earlier | None) -> float:
    """Return how much of the shift the log loss keeps, which is convex without any.

    The shift stops a fit from chasing negative labels, but a linear model cannot follow
    the shifted probabilities. So it fades as the rows outnumber the parameters.
    """
    weight = sample.weights[sample.weights > 0]
    n_parameters = (sample.X.shape[1] + 1) * (len(found.mean) - 1)
    # Whole weights from 1 are numbers of copies. Others give Kish's effective size.
    are_copies = weight.min() == 1 and not (weight % 1).any()
    unit = 1 if are_copies else np.average(weight, weights=weight / weight.max())
    n_rows = (weight.sum() + (earlier.weight if earlier else 0)) / unit
    # An intercept is finite only if its class's mean label is above zero.
    needed = 0 if earlier else 2 * found.mean.min() / found.mean_lowest
    return min(max(_ROWS_PER_PARAMETER * n_parameters / n_rows, needed), 1)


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
