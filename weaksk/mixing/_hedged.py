"""Candidate sets whose likelihood is not wholly believed."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from weaksk._utils import Array, normalise, safe_log
from weaksk._utils._parameters import check_parameters, is_name
from weaksk.labels._read import Labels
from weaksk.mixing._bags import Bags
from weaksk.mixing._base import MixingModel, Traits, is_informative, likelihood_rows
from weaksk.mixing._patterns import Counts, find_patterns
from weaksk.mixing._quasi_independent import SizeModel
from weaksk.mixing._validation import as_finite_matrix, check_patterns
from weaksk.mixing._virtual import Encoding


class Hedged(SizeModel):
    """The set holds the true class, and a part of each row is split evenly over it.

    A row's posterior is ``(1 - hedge) * Bayes' rule + hedge * even split``. Where the
    labels cannot say how a set divides among its classes, the hedge keeps those equally
    probable. With ``mixing=None`` an estimator chooses these parameters from the data:
    see :doc:`/candidate_sets`. Virtual labels ignore them all.

    Parameters
    ----------
    hedge : float, default=0.1
        0 is the plain likelihood, and 1 the baseline: a weighted row per candidate.
    bag_weight : float, default=0.0
        How far to believe :class:`Bags`, from 0 to 1. Its likelihood gets this power,
        and the other likelihood the rest.
    patterns, likelihoods : array-like of shape (n_patterns, n_classes), default=None
        Some 0/1 sets, and each one's probability under each class, up to a factor.
        Any other set is equally likely under the classes in it.

    See Also
    --------
    QuasiIndependent : False candidates that are known to be uniform.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.mixing import Hedged
    >>> X, Z = [[0]] * 10, [[1, 1, 0]] * 8 + [[1, 0, 0], [0, 0, 1]]
    >>> for hedge in 0, 1:
    ...     model = WeakLogisticRegression(mixing=Hedged(hedge)).fit(X, Z)
    ...     print(model.predict_proba([[0]]).round(2))
    [[0.9 0.  0.1]]
    [[0.5 0.4 0.1]]
    """

    def __init__(
        self,
        hedge: float = 0.1,
        *,
        bag_weight: float = 0.0,
        patterns: Any = None,
        likelihoods: Any = None,
    ) -> None:
        self.hedge = hedge
        self.bag_weight = bag_weight
        self.patterns = patterns
        self.likelihoods = likelihoods

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        check_parameters(self.get_params())
        self.sizes_ = np.eye(1, len(labels.classes))[0]
        if counts is not None and counts.sizes[1:-1].any():
            self.sizes_[:-1] = normalise(counts.sizes[1:-1], axis=0)
        if self.bag_weight:
            self._bags = Bags().resolve(labels, counts)
        if self.patterns is not None or self.likelihoods is not None:
            rows = as_finite_matrix(
                self.likelihoods, "likelihoods", "a row per pattern"
            )
            patterns = check_patterns(self.patterns, (len(rows), len(labels.classes)))
            if (
                not np.array_equal(np.sign(rows), patterns)
                or not rows.any(axis=1).all()
            ):
                raise ValueError(
                    "likelihoods must be above 0 for the classes in each pattern, and "
                    "0 for the others."
                )
            self._rows = (rows / rows.max(axis=1, keepdims=True))[:, labels.order]

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        is_flat = self.patterns is None and not self.bag_weight
        return Traits(likelihood="flat" if is_flat else "relative")

    def is_observed(self, values: Array) -> Array:
        return is_informative(self, values)

    def log_likelihood(self, values: Array) -> Array:
        rows = values.astype(np.float64)
        if self.patterns is not None:
            found = find_patterns(values, self._rows > 0)
            rows = np.where(found[:, None] < 0, rows, self._rows[found])
        if self.bag_weight:
            rows = self._mix(rows, likelihood_rows(self._bags, values))
        return safe_log(rows / rows.max(axis=1, keepdims=True).clip(1e-300))

    def adapt(self, weight: Array, proba: Array) -> Self:
        if not self.bag_weight:
            return self
        model = copy.copy(self)
        model.__dict__["_bags"] = self._bags.adapt(weight, proba)
        return model

    def within_groups(self, rows: Array, proba: Array, groups: Array) -> Array:
        if not self.bag_weight:
            return rows
        return self._mix(rows, self._bags.within_groups(rows, proba, groups))

    def _mix(self, rows: Array, of_bags: Array) -> Array:
        """Return the weighted geometric mean of two explanations' likelihoods."""
        mixed, named = np.zeros(rows.shape), np.nonzero(rows)
        mixed[named] = rows[named] * (of_bags[named] / rows[named]) ** self.bag_weight
        return mixed

    # A mean virtual label is estimated as if false candidates were uniform.

    def encoding(self, method: Any) -> Encoding:
        if is_name(method, "pseudo_inverse", "min_variance"):
            raise ValueError(
                f"{method!r} needs the mixing matrix. State a model with mixing=, or "
                'use virtual_labels="quasi_independent", which needs no rates.'
            )
        return super().encoding(
            "quasi_independent" if is_name(method, "unbiased") else method
        )

    def _auto_encoding(self) -> Encoding:
        return self.encoding("candidates")

    def _expect(
        self, function: Callable[[Array], Array], symmetric: bool
    ) -> Array | None:
        return super()._expect(function, symmetric) if symmetric else None

    @property
    def _is_exact(self) -> bool:
        return False


def hedge_of(mixing: MixingModel) -> float:
    """Return a model's hedge; any other than ``Hedged`` is taken at its word."""
    return mixing.hedge if isinstance(mixing, Hedged) else 0
