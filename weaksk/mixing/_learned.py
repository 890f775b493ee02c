"""Mixing models that are estimated together with a classifier."""

from typing import Self

import numpy as np

from weaksk._utils import Array
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel

# EM steps for a mixing model while the class probabilities stay fixed.
N_EM_STEPS = 30


class LearnedMixing(MixingModel):
    """The steps of joint estimation. Each returns a model and changes none.

    ``proba`` holds class probabilities from a classifier that has not seen the row.
    """

    def _start(self, labels: Labels, weight: Array) -> Self:
        """Estimate what the labels alone tell."""
        return self

    def _learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> Self:
        """Improve the estimate; ``first`` if the classifier knew only ``_start``."""
        raise NotImplementedError

    def _finish(self, labels: Labels, weight: Array, proba: Array | None) -> Self:
        """Conclude, and warn if need be; no ``proba`` if features were no help."""
        raise NotImplementedError


def best_class(proba: Array) -> Array:
    """Return one-hot rows that mark the most probable class."""
    return np.eye(proba.shape[1])[proba.argmax(axis=1)]
