"""One label a row, which may be wrong."""

import copy
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from weaksk._utils import Array, normalise
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, Traits, is_informative
from weaksk.mixing._crowd import best_class
from weaksk.mixing._flips import fit_flips, single_log_likelihood
from weaksk.mixing._patterns import Counts
from weaksk.mixing._plain_reading import HEDGE, converge, labelled_posterior
from weaksk.mixing._rates import class_positions, has_names, per_class
from weaksk.mixing._validation import check_mixing_matrix

# A class whose own label leads every other by less than this is not identified.
# Pairs of classes that swap 40% of their labels lead by 0.2, and are recovered.
_MIN_LEAD = 0.1


class NoisyLabels(MixingModel):
    """Each row has one label, which may be wrong.

    With neither parameter, an estimator learns the transition matrix together with
    the classifier. That needs features which leave no doubt about the class of some
    rows, and each class to be given its own label more often than any other. Where
    the data cannot tell noise from overlap, the matrix is drawn back to no noise. See
    :doc:`/noisy_labels`.

    Parameters
    ----------
    rate : float or array-like of shape (n_classes,), default=None
        The probability of a wrong label given the true class, spread evenly over
        the other classes.
    transition : array-like of shape (n_classes, n_classes), default=None
        ``transition[seen, true]``, in place of ``rate``. Each column sums to 1.
        A DataFrame is matched by class name.

    Attributes
    ----------
    transition_ : ndarray of shape (n_classes, n_classes)
        The transition matrix, on an estimator's ``mixing_``.

    Examples
    --------
    >>> from weaksk.mixing import NoisyLabels
    >>> NoisyLabels(rate=0.3).virtual_labels([[1, 0, 0]]) * 11
    array([[17., -3., -3.]])
    """

    _total_weight = 0.0

    def __init__(
        self, rate: ArrayLike | None = None, transition: ArrayLike | None = None
    ) -> None:
        self.rate = rate
        self.transition = transition

    @property
    def is_learned(self) -> bool:
        return self.rate is None and self.transition is None

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        identity = np.eye(len(labels.classes))
        if self.rate is not None and self.transition is not None:
            raise ValueError("Give NoisyLabels either rate or transition, not both.")
        if self.rate is not None:
            rate = per_class(self.rate, "rate", labels)
            M = np.where(identity, 1 - rate, rate / (len(identity) - 1))
            self.transition_ = check_mixing_matrix(
                M, name="The transition matrix", classes=labels.classes
            )
        elif self.transition is not None:
            columns = getattr(self.transition, "columns", None)
            true = class_positions(columns, "transition", labels)
            M = check_mixing_matrix(
                self.transition,
                name="transition",
                classes=labels.classes[np.argsort(true)],
            )
            if M.shape != identity.shape:
                raise ValueError(f"transition must be square; got shape {M.shape}.")
            rows = getattr(self.transition, "index", None)
            seen = (
                class_positions(rows, "transition", labels) if has_names(rows) else true
            )
            self.transition_ = M[np.ix_(seen, true)]
        elif counts is None:
            raise ValueError(
                "The noise cannot be estimated from labels alone. State rate= or "
                "transition=, or use the mixing_ of a fitted estimator."
            )
        else:
            self.transition_ = identity

    def _check_rates(self, counts: Counts) -> None:
        own = self.transition_.diagonal()
        # A rate of 1 is a label that names a class which the row is not.
        if self.rate is not None and 0 < own.mean() < 1 / len(own):
            warnings.warn(
                f"By {self!r} a label is right less often than a guess would be. rate "
                "is the share of wrong labels, not of right ones.",
                stacklevel=2,
            )
        super()._check_rates(counts)

    def start(self, labels: Labels, weight: Array) -> Self:
        model = copy.copy(self)
        model._total_weight = weight.sum()  # noqa: SLF001
        return model

    def learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> Self:
        plain, model = labels.block(), copy.copy(self)
        seen, given = plain.argmax(axis=1), weight @ plain
        counts = _count(seen, weight, best_class(proba))
        if first:
            # A classifier of the noisy labels has them right as they are, so EM would
            # stay at the identity. Its confusion matrix errs on the other side.
            model.transition_ = normalise(counts + np.diag(HEDGE * given + 1), axis=0)
            return model
        mistakes = normalise(counts - np.diag(counts.diagonal()), axis=0)
        prior, is_identified = _prior(mistakes, seen, weight, proba)
        rates, proba = fit_flips(mistakes, seen, weight, proba, prior)
        known = weight, labels.shares, self._total_weight

        def e_step(transition: Array) -> Array:
            return labelled_posterior(proba, transition[seen], *known)

        def m_step(posterior: Array) -> Array:
            return normalise(_count(seen, weight, posterior) + np.diag(prior), axis=0)

        start = e_step(mistakes * rates + np.diag(1 - rates))
        # The last count has no prior, so rows that leave no doubt get their full say.
        model = self.m_step(labels, weight, converge(m_step, e_step, start, weight)[1])
        if labels.shares is None:
            identity = np.eye(len(given))
            model.transition_ = np.where(is_identified, model.transition_, identity)
        return model

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Count the transitions from the given posteriors of the rows' classes."""
        values, model = labels.block(), copy.copy(self)
        weight = weight * is_informative(self, values)
        counts = _count(values.argmax(axis=1), weight, posterior)
        model.transition_ = normalise(counts + np.eye(len(counts)), 0)
        return model

    def finish(self, labels: Labels, weight: Array, proba: Array | None) -> Self:
        if proba is None:
            warnings.warn(
                "The transition matrix cannot be identified: the features do not "
                "predict the labels, which are taken as they are. State rate= or "
                "transition=, or use more rows, better features or a more flexible "
                "model.",
                stacklevel=2,
            )
        return self

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        # Inverting an estimated matrix would magnify its errors.
        return Traits(virtual_labels="posterior" if self.is_learned else "auto")

    def log_likelihood(self, values: Array) -> Array:
        return single_log_likelihood(self.transition_, values)

    def _table(self) -> tuple[Array, Array]:
        return self.transition_, np.eye(len(self.classes_), dtype=bool)


def _prior(
    mistakes: Array, seen: Array, weight: Array, proba: Array
) -> tuple[Array, Array]:
    """Return the right labels to credit each class with, and whether it is identified.

    Both are read off the likeliest noise without any prior. Noise can be told from
    overlap only as far as that explanation leaves the rows' classes in no doubt.
    """
    given = np.bincount(seen, weight, len(mistakes))
    rates, proba = fit_flips(mistakes, seen, weight, proba, 0 * given)
    # The Gini impurity, doubled so that a toss between two classes has a doubt of 1.
    doubt = 2 * np.average(1 - (proba**2).sum(axis=1), weights=weight)
    # A rare class can explain any region where two labels mix, by taking rows from a
    # common one. So it is held to the size of the classes that it would take from.
    size = np.maximum(given, given @ mistakes)
    lead = 1 - rates * (1 + mistakes.max(axis=0))
    is_identified = lead * given >= _MIN_LEAD * size
    return size * np.where(is_identified, doubt**2, 1 / _MIN_LEAD**2), is_identified


def _count(seen: Array, weight: Array, posterior: Array) -> Array:
    """Return (seen, true) counts, with one more label spread over each class."""
    cells = seen, np.arange(len(seen))
    by_label = sparse.csr_array((weight, cells), posterior.T.shape)
    return by_label @ posterior + 1 / posterior.shape[1]
