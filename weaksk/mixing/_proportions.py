"""Bags whose class shares are known."""

from typing import Any

import numpy as np
from scipy import sparse

from weaksk._utils import Array, name_some, normalise, safe_log
from weaksk._utils._em import INNER_STEPS
from weaksk.labels._read import Labels
from weaksk.mixing._base import Traits
from weaksk.mixing._patterns import Counts
from weaksk.mixing._per_row import PerRowModel
from weaksk.mixing._rates import TYPED_ROUNDING
from weaksk.mixing._virtual import Encoding

# How far a share that was typed with two decimals is from the true one.
_TWO_DECIMALS = 0.0051
# Added to the variance of a count, which is far from Gaussian when that is small.
_LEAST_VARIANCE = 0.5


class Proportions(PerRowModel):
    """Each row of ``y`` holds the class shares of the bag that the row came from.

    The shares are what is known of a row before its features are seen, so by Bayes'
    rule P(bag | class j) is proportional to its share of j over the overall share.
    Pass the bags to ``fit`` as ``groups``; otherwise rows with equal shares are one
    bag. If all of a bag is there, so that its shares come to whole numbers of rows,
    those counts constrain the fit too. A row of zeros is a missing label. ``score`` is
    the share of the predicted class. See :doc:`/groups`.

    Attributes
    ----------
    frequency_ : ndarray of shape (n_classes,)
        The overall class shares, on an estimator's ``mixing_``.

    See Also
    --------
    Bags : Bags of which only the classes present are known.
    SoftLabels : Probabilities that describe each row itself.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.mixing import Proportions
    >>> X = [[0], [0], [5], [0], [5], [5]]
    >>> y = [[2 / 3, 1 / 3]] * 3 + [[1 / 3, 2 / 3]] * 3
    >>> WeakLogisticRegression(mixing=Proportions()).fit(X, y).predict([[0], [5]])
    array([0, 1])
    """

    traits = Traits(has_sets=False, ties="totals", virtual_labels="posterior")

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        labels = super().read(y, classes, strict=strict)
        totals = np.ravel(labels.values.sum(axis=1))
        wrong = (totals != 0) & (np.abs(totals - 1) > TYPED_ROUNDING)
        wrong[(labels.values < 0).nonzero()[0]] = True
        if wrong.any():
            raise ValueError(
                "Proportions must not be negative and must sum to 1, but in row "
                f"{name_some(np.flatnonzero(wrong))} of y they sum to "
                f"{name_some(totals[wrong].round(3))}. Divide counts or percentages "
                "by each row's total."
            )
        return labels

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        if counts is None:
            self._table()
        else:
            self.frequency_ = normalise(counts.classes + 1e-12, axis=0)

    def agreement(self, values: Array) -> Array:
        return values

    def log_likelihood(self, values: Array) -> Array:
        return safe_log(values / self.frequency_)

    def e_step(
        self, values: Array, weight: Array, proba: Array, groups: Array | None
    ) -> Array:
        """Condition on each whole bag's counts, by belief propagation.

        A row is the likelier of a class, the less the bag's other rows can make up its
        count. Their sum is taken as Gaussian.
        """
        posterior = super().e_step(values, weight, proba, groups)
        keys = values if groups is None else np.column_stack([values, groups])
        shares, bag = np.unique(keys, axis=0, return_inverse=True)
        shares, bag = shares[:, : values.shape[1]], bag.ravel()
        members = sparse.csr_array((weight, (bag, np.arange(len(bag)))))
        sizes = members.sum(axis=1)[:, None]
        counts = np.round(shares * sizes)
        is_whole = (np.abs(counts - shares * sizes) <= _TWO_DECIMALS * sizes).all(
            axis=1
        )
        is_whole &= counts.any(axis=1)
        found, factor = posterior, np.ones(shares.shape)
        for _ in range(INNER_STEPS):
            own = found * (1 - found)
            others = ((members @ own)[bag] - own).clip(0) + _LEAST_VARIANCE
            found = normalise(posterior * factor[bag] * np.exp((found - 0.5) / others))
            factor *= (counts + 1e-9) / (members @ found + 1e-9)
            factor = (factor / factor.max(axis=1, keepdims=True)).clip(1e-100)
        return np.where(is_whole[bag, None], found, posterior)

    def encoding(self, method: Any) -> Encoding:
        raise ValueError(
            'Proportions() has no unbiased label. Leave virtual_labels="auto", and '
            "score by the weak log loss."
        )
