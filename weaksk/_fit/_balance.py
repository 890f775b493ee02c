"""What ``balance=`` means: whether to take the sets for bags."""

from collections.abc import Callable
from typing import Any

import numpy as np

from weaksk._fit._sample import Sample
from weaksk._fit._set_kinds import kind_of_sets, pattern_log_likelihood
from weaksk._utils import Array, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.mixing import Bags
from weaksk.mixing._base import MixingModel
from weaksk.mixing._patterns import Counts
from weaksk.mixing._unstated import Unstated


def assume(
    balance: Any,
    sample: Sample,
    mixing: MixingModel,
    held_out: Callable[[MixingModel], Array] | None = None,
) -> tuple[Sample, MixingModel, str]:
    """Return the labels and the mixing model to fit with, and the kind of the sets.

    ``held_out`` predicts each row from the others, under a mixing model.
    """
    is_unstated = isinstance(mixing, Unstated)
    if isinstance(mixing, Bags):
        return sample, mixing, "bags"
    if sample.is_posterior or not (balance and (is_unstated or balance != "auto")):
        return sample, mixing, "stated"
    rows = sample.by_row(lambda y, _: mixing.scoring_rows(y))
    bags = Bags().resolve(sample.labels, Counts(np.zeros(0), sample.weight @ rows))
    if balance == "auto":
        kind = kind_of_sets(rows, sample.weight, sample.groups)
        if kind == "uneven" and (
            held_out is None or _explains_more(bags, mixing, sample, held_out)
        ):
            kind = "bags"
        if kind != "bags":
            return sample, mixing, kind
    return sample if is_unstated else sample.with_labels(rows), bags, "bags"


def _explains_more(
    bags: Bags,
    plain: MixingModel,
    sample: Sample,
    held_out: Callable[[MixingModel], Array],
) -> bool:
    sets, weight = sample.labels.block(), sample.weight

    def evidence(mixing: MixingModel) -> float:
        proba = positive(held_out(mixing).astype(np.float64))
        posterior = compute_posterior(
            np.log(proba), mixing.adapt(weight, proba).likelihood_rows(sets)
        )
        return float(weight @ pattern_log_likelihood(sets, weight, proba, posterior))

    return evidence(bags) > evidence(plain)
