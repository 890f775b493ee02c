"""Candidate sets whose likelihood is not wholly believed."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from weaksk._utils import Array, normalise, safe_log
from weaksk._utils._parameters import check_parameters, is_name
from weaksk.labels._read import Labels
from weaksk.mixing._bags import Bags, as_bags
from weaksk.mixing._base import (
    MixingModel,
    Traits,
    count_labels,
    is_informative,
    likelihood_rows,
    posterior_of,
    scoring_rows,
    with_factors,
)
from weaksk.mixing._departure import MOST_HEDGE, choose_hedge
from weaksk.mixing._likeness import likeness_to_bags
from weaksk.mixing._patterns import Counts, find_patterns, unit_weight
from weaksk.mixing._quasi_independent import SizeModel
from weaksk.mixing._validation import as_finite_matrix, check_patterns
from weaksk.mixing._virtual import Encoding


class Hedged(SizeModel):
    """The set holds the true class, and its likelihood is tempered.

    With scores ``f``, candidates ``Z`` and ``b = 1 - hedge``, a row's loss is::

        log(sum(exp(f))) - log(average(exp(b * f[Z]), weights=class_factors_[Z])) / b

    So its posterior in a fit is proportional to ``class_factors_ * p ** b`` on the set.
    Where the labels cannot say how a set divides among its classes, that keeps one from
    taking all. ``Hedged()`` is what ``mixing=None`` means: see :doc:`/candidate_sets`.

    Parameters
    ----------
    hedge : "auto" or float, default="auto"
        0 is the plain likelihood, and 1 the baseline: a weighted row per candidate.
        ``"auto"`` chooses up to 0.3, from the labels alone.
    bag_weight : float, default=None
        How far to believe :class:`Bags`, from 0 to 1: its likelihood gets this power.
        ``None`` is 0, except that :class:`~weaksk.WeakAutoClassifier` chooses it along
        with ``hedge="auto"``.
    patterns, likelihoods : array-like of shape (n_patterns, n_classes), default=None
        Some 0/1 sets, and each one's probability under each class, up to a factor.
        Any other set is equally likely under the classes in it.

    Attributes
    ----------
    hedge_, bag_weight_ : float
        The values that were stated or chosen, on an estimator's ``mixing_``.
    class_factors_ : ndarray of shape (n_classes,) or None
        Proportional to ``n ** (-hedge * b * a ** 2)``, where ``n`` is the weight of the
        sets that hold a class, and ``a`` the share of the sets that hold several. A
        class that is named often is often a false candidate. None stands for ones.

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
        hedge: str | float = "auto",
        *,
        bag_weight: float | None = None,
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
        self.hedge_ = 0.0 if isinstance(self.hedge, str) else float(self.hedge)
        self.bag_weight_, self.class_factors_ = float(self.bag_weight or 0), None
        if counts is not None and isinstance(self.hedge, str):
            self.hedge_ = round((1 - self.bag_weight_) * choose_hedge(counts), 2)
        if counts is not None and 0 < self.hedge_ < 1 and counts.classes.any():
            named = counts.classes.clip(unit_weight(counts))
            ambiguous = self.sizes_[1:].sum()
            power = self.hedge_ * (1 - self.hedge_) * ambiguous**2
            self.class_factors_ = (named.min() / named) ** power
        if self.bag_weight_:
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
        return Traits(
            likelihood="flat" if is_flat else "relative",
            ties="groups" if self.bag_weight else None,
            virtual_labels="fitted",
            counts_pairs=isinstance(self.hedge, str),
            hedge=getattr(self, "hedge_", 0.0),
            class_factors=getattr(self, "class_factors_", None),
        )

    def is_observed(self, values: Array) -> Array:
        return is_informative(self, values)

    def log_likelihood(self, values: Array) -> Array:
        rows = self._tabulated(values)
        if self.bag_weight:
            rows = rows * likelihood_rows(self._bags, values) ** self.bag_weight
        return safe_log(rows / rows.max(axis=1, keepdims=True).clip(1e-300))

    def _tabulated(self, values: Array) -> Array:
        if self.patterns is None:
            return values.astype(np.float64)
        found = find_patterns(values, self._rows > 0)
        rows = np.where(found[:, None] < 0, values, self._rows[found])
        return rows ** (1 - self.bag_weight_)

    def e_step(
        self, values: Array, weight: Array, proba: Array, groups: Array | None
    ) -> Array:
        rows = with_factors(self, self._tabulated(scoring_rows(self, values)))
        is_bag = self.is_observed(values)
        rows = as_bags(rows, is_bag, weight, proba, groups, self.bag_weight_)
        return posterior_of(self, rows, proba)

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        model = copy.copy(self)
        if self.bag_weight:
            model._bags = self._bags.m_step(labels, weight, posterior)  # noqa: SLF001
        return model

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


def weigh_bags(
    mixing: MixingModel, labels: Labels, weight: Array, groups: Array | None
) -> MixingModel:
    """Choose the ``bag_weight`` of a fitted ``Hedged()``; return any other as it is."""
    is_open = isinstance(mixing, Hedged) and mixing.bag_weight is None
    if not (is_open and mixing.traits.counts_pairs and mixing.traits.hedge):
        return mixing
    sets = labels.block()
    # Uniform sets overlap as freely as bags do, but call for no hedge.
    belief = likeness_to_bags(sets, weight, groups) * mixing.traits.hedge / MOST_HEDGE
    # Sets that hold half the classes leave too much open to do without the hedge.
    false = (np.average(sets.sum(axis=1), weights=weight) - 1) / (sets.shape[1] - 1)
    belief *= max(1 - (2 * false) ** 4, 0)
    model = clone(mixing).set_params(bag_weight=round(float(belief), 1))
    return model.resolve(labels, count_labels(model, sets, weight))


def as_mixing(mixing: Any) -> MixingModel:
    """Check a ``mixing`` argument; None says that the true class is a candidate."""
    if mixing is None:
        return Hedged()
    if not isinstance(mixing, MixingModel):
        raise ValueError(
            "mixing must be None or an instance of a model from weaksk.mixing, such "
            f"as Independent(); got {mixing!r}."
        )
    return mixing
