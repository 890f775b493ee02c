"""From a sample and its mixing model to fitted values, for any estimator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from weaksk._fit._answers import follow_answers
from weaksk._fit._em import as_soft_labels, check_shares, knows_bags, with_costs
from weaksk._fit._learn_mixing import Pilot, learn_mixing
from weaksk._fit._posterior import EStep, is_as_labelled
from weaksk._fit._sample import Sample
from weaksk._utils import Array, Matrix
from weaksk.mixing._base import MixingModel


class Fit(NamedTuple):
    """A fitted model, as values."""

    attributes: dict[str, Any]
    mixing: MixingModel
    """As the fit left it."""
    predict: Callable[[Matrix], Array]
    """The probabilities of features like the sample's."""


class Steps(NamedTuple):
    """What an estimator brings to a fit."""

    fit: Callable[[Sample, MixingModel], Fit]
    pilot: Pilot
    """A quick fit."""
    em: Callable[[Sample, MixingModel], Array] | None = None
    """All rows' probabilities by EM, if ``fit`` takes no E steps of its own."""
    rater: Pilot | None = None
    """The quick fit by which a mixing model is learned, if it is not ``pilot``."""


def run_steps(
    steps: Steps, sample: Sample, mixing: MixingModel, class_weight: Any
) -> tuple[Fit, Fit | None]:
    """Return the fit, and the fit with class weights if there are any.

    Those change the decisions, but not what is known of a row's class.
    """
    if mixing.is_learned:
        mixing = learn_mixing(sample, mixing, steps.rater or steps.pilot)
    targets, posterior = (sample.only(mixing.is_observed), mixing), None
    if _ties_rows(steps, sample, mixing):
        posterior, mixing = _posterior(steps, sample, mixing)
        if not is_as_labelled(sample, mixing):
            targets = as_soft_labels(sample, posterior)
    fit = steps.fit(*targets)
    if posterior is not None:
        fit = fit._replace(mixing=mixing)
    if class_weight is None:
        return fit, None
    if posterior is None:
        posterior = EStep(sample, fit.mixing).posterior(sample.predict(fit.predict))
    return fit, steps.fit(*with_costs(*targets, posterior, class_weight))


def _ties_rows(steps: Steps, sample: Sample, mixing: MixingModel) -> bool:
    """Whether a row's posterior depends on more than the estimator's fit can use."""
    return bool(
        sample.labels.shares is not None
        or mixing.traits.ties == "totals"
        or len(sample.answered)
        or (steps.em and knows_bags(sample, mixing))
    )


def _posterior(
    steps: Steps, sample: Sample, mixing: MixingModel
) -> tuple[Array, MixingModel]:
    """Return all rows' posteriors given all that is known, and the mixing model."""
    if is_as_labelled(sample, mixing):
        proba = np.ones((len(sample), len(sample.labels.classes)))
    elif steps.em:
        proba = steps.em(sample, mixing)
    else:
        _, mixing, predict = steps.fit(sample.only(mixing.is_observed), mixing)
        proba = sample.predict(predict)
    posterior = EStep(sample, mixing).constrained_posterior(proba)
    check_shares(sample, posterior)
    if len(sample.answered):
        posterior = follow_answers(sample, mixing, proba, posterior, steps.pilot)
        if mixing.is_learned:
            mixing = mixing.m_step(sample.labels, sample.weight, posterior)
    return posterior, mixing
