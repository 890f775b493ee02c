"""The E step: from predictions and weak labels to posteriors."""

import numpy as np

from weaksk._utils import Array, normalise
from weaksk.estimators._sample import Sample
from weaksk.mixing._base import MixingModel

# Mass spread over the classes, so that no prediction overrules a label outright.
_DOUBT = 0.002
# Mass spread over the class frequencies before they divide anything.
_FREQUENCY_PRIOR = 0.02


def posterior(proba: Array, likelihood: Array, weight: Array, balance: bool) -> Array:
    """Combine held-out predictions with the labels: the E step."""
    rows = balanced(likelihood, proba, weight) if balance else likelihood
    return normalise((proba + _DOUBT / proba.shape[1]) * rows)


def balanced(likelihood: Array, proba: Array, weight: Array) -> Array:
    """Divide likelihood rows by the class frequencies that the predictions imply.

    That gives P(label | class) where false candidates are as frequent as their classes.
    """
    frequency = weight @ proba / weight.sum() + _FREQUENCY_PRIOR / proba.shape[1]
    return likelihood * (frequency.min() / frequency)


def likelihood_rows(sample: Sample, mixing: MixingModel) -> Array:
    """Return P(label | class) for every row, scaled so that its largest is 1."""
    blocks = sample.map_labels(lambda values, weight: mixing._likelihood_rows(values))
    return np.concatenate(blocks, dtype=np.float64)


def positive(proba: Array) -> Array:
    """Lift zeros, so that every label keeps a posterior."""
    return np.maximum(proba, np.finfo(proba.dtype).tiny, order="C")
