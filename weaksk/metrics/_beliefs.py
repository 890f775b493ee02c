"""What labels and predicted probabilities together say of each row's true class."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from weaksk._utils import Array, normalise, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._names import clean_name
from weaksk.metrics._inputs import fit_rates, pick, read_proba
from weaksk.mixing._base import MixingModel, needs_classifier, support
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._unstated import as_mixing


@dataclass(frozen=True)
class Beliefs:
    """Each array has a row per label, and a column per sorted class."""

    classes: Array
    proba: Array
    likelihood: Array
    posterior: Array
    allowed: Array
    """The classes that the label leaves possible. A learned rate rules out none."""

    @property
    def predicted(self) -> Array:
        return self.proba.argmax(axis=1)

    @property
    def is_settled(self) -> Array:
        """Whether the label alone tells if the prediction is right."""
        return ~pick(self.allowed, self.predicted) | (self.allowed.sum(axis=1) == 1)

    @property
    def fingerprint(self) -> str:
        """A digest of all that a plan of checks rests on, safe from rounding."""
        names = str([clean_name(name) for name in self.classes]).encode()
        predicted = self.predicted.astype("<i8").tobytes()
        return f"{zlib.crc32(names + predicted + self.allowed.tobytes()):08x}"


def read_beliefs(
    y: Any, y_proba: Any, mixing: MixingModel | None, classes: Any
) -> Beliefs:
    """Read labels and held-out probabilities; learn from them any rate left open."""
    model = as_mixing(mixing)
    labels, proba = read_proba(y, y_proba, model, classes)
    values, weight = labels.block(), np.ones(len(labels))
    if needs_classifier(model):
        counts = Counts(count_sizes(values, weight), support(model, values, weight))
        model = model.resolve(labels, counts).start(labels, weight)
        model = model.learn(labels, weight, proba, first=True)
    model = fit_rates(model, y, labels, None)[0]
    if model.has_likelihood:
        likelihood = model.likelihood_rows(values).astype(np.float64)
        posterior = compute_posterior(np.log(positive(proba)), likelihood)
    else:
        is_given = model.is_informative(values)[:, None]
        likelihood = posterior = normalise(np.where(is_given, values, proba))
    is_stated = model.has_sets and not model.is_learned
    allowed = (likelihood > 0) | (not is_stated)
    return Beliefs(labels.classes, proba, likelihood, posterior, allowed)
