"""What labels and predicted probabilities together say of each row's true class."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from weaksk._utils import Array, normalise, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.metrics._inputs import fit_rates, pick, read_proba
from weaksk.mixing._base import (
    MixingModel,
    is_informative,
    likelihood_rows,
    needs_classifier,
    support,
)
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._unstated import as_mixing


@dataclass(frozen=True)
class Posteriors:
    """Each matrix has a row per label, and a column per sorted class."""

    classes: Array
    predictions: list[Array]
    """Each model's most probable classes, as columns."""
    proba: Array
    """The mean of the models' probabilities."""
    agreement: Array
    """The labels themselves, in a form that no rate of the mixing model affects."""
    likelihood: Array
    posterior: Array
    allowed: Array
    """The classes that the label leaves possible. A learned rate rules out none."""

    @cached_property
    def is_ambiguous(self) -> Array:
        return self.allowed.sum(axis=1) > 1

    @property
    def is_open(self) -> Array:
        """Whether the label leaves it open if some model's prediction is right."""
        maybe = np.any([pick(self.allowed, each) for each in self.predictions], axis=0)
        return maybe & self.is_ambiguous

    @property
    def is_contested(self) -> Array:
        """Whether only a check can tell which model is right."""
        return self.is_open & (np.ptp(self.predictions, axis=0) > 0)


def read_posteriors(
    y: Any, probas: list[Any], mixing: MixingModel | None, classes: Any
) -> Posteriors:
    """Read labels and held-out probabilities; learn from them any rate left open."""
    model = as_mixing(mixing)
    read = [read_proba(y, each, model, classes) for each in probas]
    labels = read[0][0]
    proba: Array = np.mean([each for _, each in read], axis=0)
    values, weight = labels.block(), np.ones(len(labels))
    if needs_classifier(model):
        counts = Counts(count_sizes(values, weight), support(model, values, weight))
        model = model.resolve(labels, counts).start(labels, weight)
        model = model.learn(labels, weight, proba, first=True)
    model = fit_rates(model, y, labels, None)[0]
    if model.traits.likelihood:
        likelihood = likelihood_rows(model, values).astype(np.float64)
        posterior = compute_posterior(np.log(positive(proba)), likelihood)
    else:
        is_given = is_informative(model, values)[:, None]
        likelihood = posterior = normalise(np.where(is_given, values, proba))
    is_stated = model.traits.has_sets and not model.is_learned
    return Posteriors(
        labels.classes,
        [each.argmax(axis=1) for _, each in read],
        proba,
        model.agreement(values),
        likelihood,
        posterior,
        allowed=(likelihood > 0) | (not is_stated),
    )


def list_models(probas: Any) -> list[Any]:
    """Return the probabilities in a mapping from models' names."""
    if not isinstance(probas, Mapping) or not probas:
        raise ValueError(
            "Map each model's name to its probabilities, as in "
            "{'baseline': old_proba, 'new': proba}."
        )
    return list(probas.values())
