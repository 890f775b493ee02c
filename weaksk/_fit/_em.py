"""EM around an estimator: what is unknown of the sets, and known of the classes."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from weaksk._fit._folds import with_copies_grouped
from weaksk._fit._pilot import LogisticPilot, predict
from weaksk._fit._posterior import EStep, count_ambiguous
from weaksk._fit._sample import Sample
from weaksk._utils import Array, Matrix
from weaksk._utils._em import run_em
from weaksk.mixing import Hedged, SoftLabels
from weaksk.mixing._base import MixingModel, support
from weaksk.mixing._class_prior import read_class_weight
from weaksk.mixing._explanations import CAUTIOUS_HEDGE, unanchored, weigh_explanations
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._set_kinds import likeness_to_bags
from weaksk.mixing._unstated import Unstated

Model = TypeVar("Model", bound=MixingModel)

# The explanations of the sets are weighed on at most this many rows, and rows x
# classes. Beyond, ever slighter departures would count as evidence.
_MOST_ROWS, _MOST_CELLS = 5000, 2**19
# Rounds of EM under known counts or shares. Shares need only five, but counts all.
_N_ROUNDS = 12
# Stated shares are rough, and may miss what the labels allow by this much.
_ROUGHLY = 0.05


def rows_to_explain(sample: Sample) -> Sample:
    """Return evenly spaced labelled rows, in this process."""
    rows = np.flatnonzero(sample.weights)
    most = min(_MOST_ROWS, _MOST_CELLS // len(sample.labels.classes))
    if len(rows) > most:
        # Multiples of the golden ratio cannot fall in step with sorted or cyclic rows.
        rows = rows[np.arange(len(rows)) * (5**0.5 - 1) / 2 % 1 < most / len(rows)]
    return (sample if len(rows) == len(sample) else sample.take(rows)).collect()


def resolve_on(sample: Sample, mixing: Model) -> Model:
    """Return a copy of a model of sets that is fitted to a sample's classes."""
    sizes = sample.sum_labels(count_sizes)
    classes = sample.sum_labels(partial(support, mixing))
    return mixing.resolve(sample.labels, Counts(sizes, classes))


def needs_explaining(sample: Sample, mixing: MixingModel) -> bool:
    """Whether there are sets of several classes, and no word of how they arose."""
    return isinstance(mixing, Unstated) and count_ambiguous(sample, mixing) > 0


def explain_sets(
    sample: Sample,
    pilot: Callable[[Sample, MixingModel], tuple[Array, Matrix]],
    bags: bool = False,
) -> Hedged:
    """Weigh the explanations of the sets, by a cautious first fit.

    ``pilot`` makes that fit. It returns the rows' probabilities, and their features as
    numbers. ``bags`` lets those be an explanation too.
    """
    some = rows_to_explain(sample)
    plain = Hedged(0).resolve(some.labels)
    if not count_ambiguous(some, plain):
        return resolve_on(sample, Hedged(0))
    # Evidence is counted in distinct rows, so that large weights do not pass for more.
    copies = with_copies_grouped(replace(some, groups=None)).groups
    n_distinct = len(some) if copies is None else copies.max() + 1
    weight = some.weight * n_distinct / some.total_weight
    sets = some.labels.block()
    hedge = CAUTIOUS_HEDGE * unanchored(sets, weight)
    proba, features = pilot(some, Hedged(hedge).resolve(some.labels))
    posterior = EStep(some, plain).posterior(proba)
    likeness = likeness_to_bags(sets, weight, some.user_groups) if bags else 0
    found = weigh_explanations(
        some.labels,
        weight,
        posterior,
        features,
        total=sample.total_weight,
        bags=likeness,
    )
    return resolve_on(sample, found)


def knows_bags(sample: Sample, mixing: MixingModel) -> bool:
    """Whether a row's posterior depends on the other rows of its group."""
    overrides_hook = type(mixing).within_groups is not MixingModel.within_groups
    weight = getattr(mixing, "bag_weight", overrides_hook)
    return sample.user_groups is not None and weight > 0


def logistic_em(sample: Sample, mixing: MixingModel, pilot: LogisticPilot) -> Array:
    """Return all rows' probabilities, from a logistic model fitted by EM."""
    labelled = sample.only(mixing.is_observed)
    parameters = pilot.fit(replace(labelled, start=None), mixing)
    proba = sample.predict(partial(predict, parameters))
    has_bags = mixing.traits.has_totals or knows_bags(sample, mixing)
    if not has_bags and sample.labels.shares is None:
        return proba

    def m_step(posterior: Array) -> Array:
        nonlocal parameters
        targets, soft = as_soft_labels(replace(sample, start=parameters), posterior)
        parameters = pilot.fit(targets, soft)
        return sample.predict(partial(predict, parameters))

    e_step = EStep(sample, mixing).constrained_posterior
    start = e_step(proba)
    return run_em(
        m_step, e_step, start, sample.weights, max_iter=_N_ROUNDS, tol=1e-3
    ).model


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
    if abs(shares[worst] - stated[worst]) > _ROUGHLY:
        warnings.warn(
            f"The labels contradict class_prior: class "
            f"{sample.labels.classes.tolist()[worst]!r} comes no nearer to a share of "
            f"{stated[worst]:.2f} than {shares[worst]:.2f}. Check the shares and "
            "their order; to make classes count equally, use class_weight.",
            stacklevel=5,
        )
