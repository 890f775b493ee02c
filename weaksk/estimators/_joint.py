"""Estimating a mixing model together with a classifier."""

from weaksk.estimators._sample import Sample
from weaksk.mixing._base import MixingModel


def learn_mixing(sample: Sample, mixing: MixingModel) -> MixingModel:
    """Return a copy of the mixing model with its unknown parameters estimated."""
    raise ValueError(f"{mixing!r} needs its parameters stated.")
