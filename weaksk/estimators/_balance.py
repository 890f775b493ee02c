"""What ``balance=`` means: how far to take the sets for bags."""

from typing import Any

import numpy as np

from weaksk._fit._em import resolve_on
from weaksk._fit._sample import Sample
from weaksk.mixing import Bags
from weaksk.mixing._base import MixingModel, scoring_rows
from weaksk.mixing._patterns import Counts
from weaksk.mixing._set_kinds import kind_of_sets


def weighs_bags(model: Any) -> bool:
    """Whether an estimator lets bags be one of the explanations of its sets."""
    return getattr(model, "balance", False) == "auto"


def settle_balance(model: Any, sample: Sample, mixing: MixingModel) -> MixingModel:
    """Set ``balanced_`` and ``set_kind_``, and return the mixing model to fit with."""
    is_forced = model.balance not in (False, "auto")
    weight = getattr(mixing, "bag_weight", isinstance(mixing, Bags))
    model.balanced_, model.set_kind_ = bool(is_forced or weight > 0.5), "stated"
    if model.balanced_:
        model.set_kind_ = "bags"
    elif model.mixing is None and weighs_bags(model):
        sample = sample.weighted()
        model.set_kind_ = kind_of_sets(sample.labels.block(), sample.weight, None)
    return resolve_on(sample, Bags()) if is_forced and model.mixing is None else mixing


def apply_balance(
    balance: Any, sample: Sample, mixing: MixingModel
) -> tuple[Sample, MixingModel]:
    """With ``balance=True``, divide a stated model's likelihoods as ``Bags`` would."""
    if (
        balance in (False, "auto")
        or isinstance(mixing, Bags)
        or not mixing.traits.likelihood
    ):
        return sample, mixing
    rows = sample.by_row(lambda y, _: scoring_rows(mixing, y))
    bags = Bags().resolve(sample.labels, Counts(np.zeros(2), sample.weight @ rows))
    return sample.with_labels(rows), bags
