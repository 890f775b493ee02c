"""What the estimators that learn from held-out predictions share."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from scipy.stats import norm
from sklearn.model_selection import check_cv

from weaksk._split import assign_folds
from weaksk._utils import Array
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._parameters import check_flag, check_number
from weaksk.estimators._sample import Sample
from weaksk.mixing._base import MixingModel

Splits: TypeAlias = list[tuple[Array, Array]]

# How often evenly drawn false candidates may be taken for uneven ones.
_LEVEL = 0.001
_PILOT_FOLDS = 3


@dataclass(frozen=True)
class SplitSample(Sample):
    """A sample with the folds that the user's ``cv`` made of it."""

    splits: Splits


class CrossFittedClassifier(WeakClassifier):
    """Has inner folds, and may correct the pull towards frequent classes."""

    cv: Any
    balance: str | bool
    random_state: Any

    def _check_params(self) -> None:
        is_folds = hasattr(self.cv, "split") or np.iterable(self.cv)
        if isinstance(self.cv, str) or not is_folds:
            check_number(self.cv, "cv", low=2, integer=True)
        if self.balance != "auto":
            check_flag(self.balance, 'balance, unless "auto",')

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel]:
        """Drop the rows without weight, from the folds too."""
        sample, mixing = super()._prepare(X, y, sample_weight)
        used, kept = sample.weight > 0, sample.weighted()
        if isinstance(self.cv, Integral):
            return kept, mixing
        position = np.cumsum(used) - 1
        splits = [
            (position[train][used[train]], position[test][used[test]])
            for train, test in check_cv(self.cv).split(X, y)
            if used[train].any() and used[test].any()
        ]
        if not splits:
            raise ValueError(
                "cv gives no fold with labelled rows on both sides. Pass a number of "
                "folds, or a list of (train, test) positions that has some."
            )
        return SplitSample(kept.X, kept.labels, kept.weight, splits), mixing

    def _splits(
        self, sample: Sample, likelihood: Array, rng: np.random.RandomState
    ) -> Splits:
        """Return the user's folds, or draw stratified ones."""
        if isinstance(sample, SplitSample):
            return sample.splits
        # A pilot's rows are not those that the user's folds refer to.
        wanted = int(self.cv) if isinstance(self.cv, Integral) else _PILOT_FOLDS
        n_splits = min(wanted, len(likelihood))
        folds = assign_folds(likelihood, n_splits, rng)
        masks = [folds == fold for fold in range(n_splits)]
        return [(np.flatnonzero(~m), np.flatnonzero(m)) for m in masks if not m.all()]

    def _balances(self, likelihood: Array, weight: Array) -> bool:
        if self.balance == "auto":
            return self.mixing is None and _is_uneven(likelihood, weight)
        return bool(self.balance)


def _is_uneven(candidates: Array, weight: Array) -> bool:
    """Whether some class is a candidate too seldom for false ones to be even.

    If they were, a class that is never true would still be in a set of k with
    probability (k - 1) / (c - 1), and any other class more often.
    """
    share = weight / weight.sum()
    seen = share @ candidates
    seen = seen[seen > 0]
    chance = (candidates.sum(axis=1) - 1) / max(len(seen) - 1, 1)
    spread = np.sqrt(share**2 @ (chance * (1 - chance)))
    margin = norm.isf(_LEVEL / len(seen)) * spread
    return bool(spread and seen.min() < share @ chance - margin)
