"""Mixing models: how true classes became the labels that we see."""

from weaksk._utils._saved import publish as _publish
from weaksk.labels._read import Labels
from weaksk.mixing._annotators import Annotators
from weaksk.mixing._bags import Bags
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import Hedged
from weaksk.mixing._independent import Independent
from weaksk.mixing._noisy import NoisyLabels
from weaksk.mixing._patterns import Counts
from weaksk.mixing._per_row import Likelihoods, SoftLabels
from weaksk.mixing._positive_unlabeled import PositiveUnlabeled
from weaksk.mixing._proportions import Proportions
from weaksk.mixing._quasi_independent import Complementary, QuasiIndependent
from weaksk.mixing._semi_supervised import SemiSupervised
from weaksk.mixing._tabulated import Tabulated
from weaksk.mixing._virtual import Encoding

__all__ = [
    "Annotators",
    "Bags",
    "Complementary",
    "Counts",
    "Encoding",
    "Hedged",
    "Independent",
    "Labels",
    "Likelihoods",
    "MixingModel",
    "NoisyLabels",
    "PositiveUnlabeled",
    "Proportions",
    "QuasiIndependent",
    "SemiSupervised",
    "SoftLabels",
    "Tabulated",
]
_publish(globals())
