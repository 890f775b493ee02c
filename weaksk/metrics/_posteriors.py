"""What labels and predicted probabilities together say of each row's true class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from weaksk._utils import Array, normalise, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._checked import Answers
from weaksk.metrics._inputs import fill_untested, fit_rates, read_proba
from weaksk.mixing._base import (
    MixingModel,
    count_labels,
    is_informative,
    likelihood_rows,
    needs_classifier,
)
from weaksk.mixing._hedged import as_mixing


@dataclass(frozen=True)
class Posteriors:
    """Each matrix has a row per label, and a column per sorted class."""

    classes: Array
    predictions: list[Array]
    """Each model's most probable classes, as columns."""
    proba: Array
    """The mean of the models' probabilities."""
    is_tested: Array
    """The rows that all models have predicted. The others hold placeholders."""
    named: Array
    """The classes that a label names, whatever the mixing model's rates are."""
    likelihood: Array
    posterior: Array

    @property
    def is_ambiguous(self) -> Array:
        return np.count_nonzero(self.likelihood, axis=1) > 1

    def contradicted_by(self, answers: Answers) -> Array:
        """Return the rows whose label rules their answer out."""
        allowed = answers.sets & (self.likelihood[answers.rows] > 0)
        return answers.rows[~allowed.any(axis=1)]


def read_posteriors(
    y: Any, probas: list[Any], mixing: MixingModel | None, classes: Any
) -> Posteriors:
    """Read labels and held-out probabilities; learn from them any rate left open."""
    model = as_mixing(mixing)
    probas, is_tested = fill_untested(probas, stacklevel=4)
    read = [read_proba(y, each, model, classes) for each in probas]
    labels = read[0][0]
    proba: Array = np.mean([each for _, each in read], axis=0)
    values, weight = labels.block(), 1.0 * is_tested
    if needs_classifier(model):
        counts = count_labels(model, values, weight)
        model = model.resolve(labels, counts).learn(labels, weight, lambda _: proba)
    model = fit_rates(model, y, labels, None)[0]
    is_given = is_informative(model, values)[:, None]
    if model.traits.likelihood:
        likelihood = likelihood_rows(model, values).astype(np.float64)
        posterior = compute_posterior(np.log(positive(proba)), likelihood)
    else:
        likelihood = posterior = normalise(np.where(is_given, values, proba))
    credit = model.agreement(values)
    named = is_given & (credit == credit.max(axis=1, keepdims=True))
    predictions = [each.argmax(axis=1) for _, each in read]
    return Posteriors(
        labels.classes, predictions, proba, is_tested, named, likelihood, posterior
    )


def list_models(probas: Any) -> list[Any]:
    """Return the probabilities in a mapping from models' names."""
    if not isinstance(probas, Mapping) or not probas:
        raise ValueError(
            "Map each model's name to its probabilities, as in "
            "{'baseline': old_proba, 'new': proba}."
        )
    return list(probas.values())
