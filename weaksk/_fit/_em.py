"""EM around an estimator: what is known of the bags, the shares and the costs."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from weaksk._fit._pilot import fit_logistic, predict
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._utils import Array
from weaksk._utils._constants import ROUGHLY
from weaksk._utils._em import MAX_ROUNDS, run_em
from weaksk.mixing import SoftLabels
from weaksk.mixing._base import MixingModel, count_labels
from weaksk.mixing._class_prior import read_class_weight
from weaksk.mixing._patterns import Counts, add_counts

# EM around a whole model ends when the mean row changes by less than this.
ROUND_TOL = 1e-2


def count_sample(sample: Sample, mixing: MixingModel) -> Counts:
    """Count the labels of all rows, as a mixing model is resolved on them."""
    return add_counts(*sample.map_labels(partial(count_labels, mixing)))


def knows_bags(sample: Sample, mixing: MixingModel) -> bool:
    """Whether a row's posterior depends on the other rows of its group."""
    return sample.user_groups is not None and mixing.traits.ties == "groups"


def logistic_em(solver: Solver, sample: Sample, mixing: MixingModel) -> Array:
    """Return all rows' probabilities, from a logistic model fitted by EM."""
    labelled = replace(sample.only(mixing.is_observed), start=None)
    parameters = fit_logistic(solver, labelled, mixing)
    proba = sample.predict(partial(predict, parameters))
    has_bags = mixing.traits.ties == "totals" or knows_bags(sample, mixing)
    if not has_bags and sample.labels.shares is None:
        return proba

    def m_step(posterior: Array) -> Array:
        nonlocal parameters
        targets, soft = as_soft_labels(replace(sample, start=parameters), posterior)
        parameters = fit_logistic(solver, targets, soft)
        return sample.predict(partial(predict, parameters))

    e_step = EStep(sample, mixing).constrained_posterior
    found = run_em(
        m_step,
        e_step,
        e_step(proba),
        sample.weights,
        max_iter=MAX_ROUNDS,
        tol=ROUND_TOL,
    )
    return found.or_warn("Lower C.").model


def as_soft_labels(sample: Sample, mass: Array) -> tuple[Sample, MixingModel]:
    """Return a sample of soft labels, its weights multiplied by the rows' sums."""
    total = mass.sum(axis=1)
    targets = sample.with_labels(mass / total.clip(1e-300)[:, None]).reweighted(total)
    return targets, SoftLabels().resolve(sample.labels)


def with_costs(
    sample: Sample, mixing: MixingModel, posterior: Array, class_weight: Any
) -> tuple[Sample, MixingModel]:
    """Weigh each row by the expected weight of its class.

    The rows then look like a sample in which each class is that much more frequent,
    under the same mixing model. No class counts as less than its lightest row.
    """
    costs = read_class_weight(class_weight, sample.labels.classes)
    if costs is None:
        weight = sample.weights
        mass = weight @ posterior
        floored = np.maximum(mass, weight[weight > 0].min())
        costs = mass.sum() / np.count_nonzero(mass) / floored
    if mixing.traits.likelihood:
        # Written so, equal costs give exactly equal weights.
        return sample.reweighted(
            costs.min() + posterior @ (costs - costs.min())
        ), mixing
    return as_soft_labels(sample, posterior * costs)


def check_shares(sample: Sample, posterior: Array) -> None:
    """Warn if the labels do not allow the stated shares."""
    if (stated := sample.labels.shares) is None:
        return
    shares = np.average(posterior, axis=0, weights=sample.weights)
    worst = np.abs(shares - stated).argmax()
    if abs(shares[worst] - stated[worst]) > ROUGHLY:
        warnings.warn(
            f"The labels contradict class_prior: class "
            f"{sample.labels.classes.tolist()[worst]!r} comes no nearer to a share of "
            f"{stated[worst]:.2f} than {shares[worst]:.2f}. Check the shares and "
            "their order; to make classes count equally, use class_weight.",
            stacklevel=5,
        )
