"""From weak labels to the targets of a convex loss, and back to probabilities."""

import warnings
from typing import Any

import numpy as np

from weaksk._utils import Array, Matrix, name_some, project_to_simplex, softmax
from weaksk.estimators._sample import Sample
from weaksk.losses._base import Loss
from weaksk.mixing._base import MixingModel
from weaksk.mixing._virtual import Encoding, shift_all, shift_each, sum_to_one

_ROUNDING = 1e-9
# The share of softmax(scores) in probabilities that could otherwise be zero or tied.
_FLOOR = 1e-4


def virtual_targets(
    sample: Sample, mixing: MixingModel, method: Any, loss: Loss, shift: bool
) -> Encoding:
    """Return the virtual labels, shifted if that is allowed and the loss needs it."""
    encoding = mixing._encoding(method)

    def lowest(values: Matrix, weight: Array) -> list[float]:
        labels = encoding.encode(values if weight.all() else values[weight > 0])
        kinds = labels, labels.sum(axis=1), sum_to_one(labels)
        return [kind.min(initial=0) for kind in kinds]

    entry, total, normalised = np.min(sample.map_labels(lowest), axis=0)
    if np.isnan(entry):
        rows = sample.find_rows(lambda z: np.isnan(encoding.encode(z)).any(axis=1))
        raise ValueError(
            f"virtual_labels has no column for the label in row {name_some(rows)}. "
            "Extend the table, or correct the label."
        )
    if not (shift and loss._needs_shift(entry + _ROUNDING, total + _ROUNDING)):
        return encoding
    return shift_each(mixing, encoding) or shift_all(encoding, -normalised)


def recovery_matrix(G: Array, loss: Loss) -> Array | None:
    """Return the inverse of G, or None where nothing is to be undone or can be."""
    if np.allclose(G, G[0, 0] * np.eye(len(G)), atol=_ROUNDING) and G[0, 0] > 0:
        return None
    if loss._has_probabilities and np.linalg.cond(G) < 1 / _ROUNDING:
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
    rest = matrix - (matrix[0, 0] - matrix[1, 0]) * np.eye(len(matrix))
    tolerance = _ROUNDING * np.abs(matrix).max()
    return matrix[0, 0] > matrix[1, 0] and np.ptp(rest, axis=0).max() <= tolerance


def probabilities(scores: Array, loss: Loss, recovery: Array | None) -> Array:
    """Return the true posterior that the class scores imply."""
    p = loss.probabilities(scores)
    if recovery is not None:
        p = p @ recovery.T
        p = project_to_simplex(p / np.maximum(p.sum(axis=1, keepdims=True), _ROUNDING))
    if recovery is not None or not loss._softmax_link:
        p = (1 - _FLOOR) * p + _FLOOR * softmax(scores)
    return p
