"""Candidates that are the classes present in a clip, an image or a batch."""

import copy
from typing import Any, NoReturn, Self

import numpy as np

from weaksk._utils import Array, normalise, safe_log, sum_by
from weaksk._utils._em import INNER_STEPS
from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels
from weaksk.mixing._base import (
    MixingModel,
    Traits,
    is_informative,
    posterior_of,
    scoring_rows,
)
from weaksk.mixing._patterns import Counts
from weaksk.mixing._virtual import Encoding

# This much mass is spread over the frequencies, so that dividing by one stays bounded.
_PRIOR = 0.02
# The most by which belief propagation may raise a candidate: one may have no row after
# all, as a name in a script may have no face.
_MOST_RAISED = 10


class Bags(MixingModel):
    """The candidates are the classes present in a row's bag: a clip, image or batch.

    Frequent classes are then frequent false candidates: the sky is in most
    photographs of an aeroplane, and a plain fit explains every aeroplane as sky. Here
    P(set | class j) is proportional to one over the frequency of j. On other sets,
    such as coarse labels, that wrongly favours rare classes.

    Given the bags as ``groups``, a fit also expects each candidate to be the class of
    at least one row. The convex estimators fit ``virtual_labels="posterior"``.

    A row of zeros is a missing label. So is a row of ones, except where bags of all
    classes are to be expected: with two classes, or with ``groups`` if some bags lack
    only one.

    Attributes
    ----------
    frequency_ : ndarray of shape (n_classes,)
        The estimated class shares, on an estimator's ``mixing_``.

    See Also
    --------
    Independent : False candidates that join at one rate.

    Examples
    --------
    >>> from weaksk.mixing import Bags
    >>> Bags().likelihood([[1, 0, 0]] * 7 + [[1, 1, 0], [1, 0, 1]])[-1].round(1)
    array([0.3, 0. , 1. ])
    """

    traits = Traits(likelihood="relative", ties="groups", virtual_labels="posterior")
    _full_is_bag = False

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        if counts is None:
            self._table()
        # With no predictions, a set's mass goes to j as 1 / frequency[j]. Frequencies
        # that reproduce themselves so are about the roots of the candidates' counts.
        self.frequency_ = _shares(
            np.sqrt(counts.classes + self._count_full(labels, counts))
        )

    def _count_full(self, labels: Labels, counts: Counts) -> float:
        """Decide whether a set of all classes is a bag, and return their weight."""
        is_reached = labels.is_grouped and counts.sizes[-2:].all()
        self._full_is_bag = bool(len(labels.classes) == 2 or is_reached)
        return counts.sizes[-1] if self._full_is_bag else 0

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Set the frequencies to the classes' shares of these probabilities."""
        model = copy.copy(self)
        model.frequency_ = _shares(weight @ posterior)
        return model

    def e_step(
        self, values: Array, weight: Array, proba: Array, groups: Array | None
    ) -> Array:
        """Let the frequencies follow the predictions, and use what a bag implies."""
        rows = scoring_rows(self, values)
        rows = as_bags(rows, self.is_observed(values), weight, proba, groups)
        return posterior_of(self, rows, proba)

    def is_observed(self, values: Array) -> Array:
        return is_informative(self, values) | self._full_is_bag & values.any(axis=1)

    def log_likelihood(self, values: Array) -> Array:
        rows = values / self.frequency_
        rows[~self.is_observed(values)] = 1
        return safe_log(rows / rows.max(axis=1, keepdims=True))

    def encoding(self, method: Any) -> Encoding:
        """Scores fall back on uniform false candidates, as without a mixing model."""
        is_auto = is_name(method, "auto", "unbiased")
        return super().encoding("quasi_independent" if is_auto else method)

    def _expect(self, function: Any, symmetric: bool) -> None:
        return None

    def _table(self) -> NoReturn:
        raise ValueError(
            "Bags() fixes no mixing matrix to tabulate or draw from. Use a model that "
            "does, such as Independent(beta=0.3)."
        )


def as_bags(
    rows: Array,
    is_bag: Array,
    weight: Array,
    proba: Array,
    groups: Array | None,
    power: float = 1,
) -> Array:
    """Multiply the likelihood rows of bags by what that implies, to some power."""
    rarity = _shares(weight @ proba) ** -power
    rows = np.where(is_bag[:, None], rows * rarity, rows)
    if groups is not None:
        rows[np.nonzero(rows)] *= _owed(rows, proba, groups) ** power
    return rows


def _owed(rows: Array, proba: Array, groups: Array) -> Array:
    """Return each candidate's factor for being the class of one of its bag's rows.

    By belief propagation: a candidate is divided by the chance that one of the other
    rows has that class.
    """
    sizes, named = np.bincount(groups), sum_by(groups, rows > 0)
    is_bag = (named % sizes.clip(1)[:, None] == 0).all(axis=1)  # It has one set.
    is_bag &= sizes >= np.count_nonzero(named, axis=1)
    row, column = cells = np.nonzero(rows)
    in_bag, owed = groups[row] * rows.shape[1] + column, is_bag[groups[row]]
    joint, factor = (proba[cells] + 1e-4) * rows[cells], np.ones(len(row))
    for _ in range(INNER_STEPS * (is_bag & (sizes > 1)).any()):
        raised = joint * factor
        rivals = np.bincount(row, raised)[row] - raised
        log_not = np.log((rivals / (rivals + joint)).clip(1e-9))
        elsewhere = -np.expm1(np.bincount(in_bag, log_not)[in_bag] - log_not)
        wanted = np.where(owed, 1 / elsewhere.clip(1 / _MOST_RAISED), 1)
        factor = np.sqrt(factor * wanted)  # Half steps keep it from swinging.
    return factor


def _shares(mass: Array) -> Array:
    return normalise(mass / mass.sum() + _PRIOR / len(mass), axis=0)
