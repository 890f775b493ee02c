"""One label a row, which may be wrong."""

import copy
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from weaksk._utils import Array, name_some, normalise, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel
from weaksk.mixing._crowd import N_EM_STEPS, best_class
from weaksk.mixing._flips import fit_flips, single_log_likelihood
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import class_positions, has_names, per_class
from weaksk.mixing._validation import check_mixing_matrix

# Each class is credited with this many right labels, so that of the matrices that
# explain the labels about equally well, the one with the least noise is chosen.
_RIGHT_LABELS = 5
# By how much a class must get its own label more often than any other.
_MIN_LEAD = 0.1
# The held-out log-likelihood by which noise must beat none: a test at about 2%.
_EVIDENCE = 2


class NoisyLabels(MixingModel):
    """Each row has one label, which may be wrong.

    With neither parameter, an estimator learns the transition matrix together with
    the classifier. That needs features which leave no doubt about the class of some
    rows, and each class to be given its own label more often than any other; a fit
    warns where that plainly fails. Only as much noise is kept as makes held-out labels
    clearly likelier. See :doc:`/noisy_labels`.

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

    _to_beat: float
    """While learning, the held-out log-likelihood of a model that knows no noise."""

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

    def check_rates(self, counts: Counts) -> None:
        own = self.transition_.diagonal()
        # A rate of 1 is a label that names a class which the row is not.
        if self.rate is not None and 0 < own.mean() < 1 / len(own):
            warnings.warn(
                f"By {self!r} a label is right less often than a guess would be. rate "
                "is the share of wrong labels, not of right ones.",
                stacklevel=2,
            )
        super().check_rates(counts)

    def learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> Self:
        n_rows, n_classes = proba.shape
        seen = labels.values.argmax(axis=1)
        by_label = sparse.csr_array((weight, (seen, range(n_rows))), proba.T.shape)
        prior = _RIGHT_LABELS * np.eye(n_classes) + 1 / n_classes
        model = copy.copy(self)
        if first:
            held_out = labels.values, weight, proba
            model._to_beat = fit_flips(np.eye(n_classes), *held_out)[1]  # noqa: SLF001
            # A classifier of the noisy labels has them right as they are, so EM would
            # stay at the identity. Its confusion matrix errs on the other side.
            model.transition_ = normalise(by_label @ best_class(proba) + prior, axis=0)
            return model
        log_prior = np.log(positive(proba))
        for _ in range(N_EM_STEPS):
            posterior = compute_posterior(log_prior, model.transition_[seen])
            counts = by_label @ posterior + prior
            model.transition_ = normalise(counts, axis=0)
        model.transition_ = _pool_rates(counts)
        return model

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Count the transitions from the given posteriors of the rows' classes."""
        values, model = labels.block(), copy.copy(self)
        counts = values.T * (weight * self.is_informative(values)) @ posterior
        prior = _RIGHT_LABELS * np.eye(len(counts)) + 1 / len(counts)
        model.transition_ = normalise(counts + prior, axis=0)
        return model

    def finish(self, labels: Labels, weight: Array, proba: Array | None) -> Self:
        model = copy.copy(self)
        if proba is not None:
            identity, held_out = (
                np.eye(len(self.classes_)),
                (labels.values, weight, proba),
            )
            noise, likelihood = fit_flips(self.transition_, *held_out)
            without = max(
                model.__dict__.pop("_to_beat"), fit_flips(identity, *held_out)[1]
            )
            noise *= likelihood > without + _EVIDENCE
            model.transition_ = identity + noise * (self.transition_ - identity)
        own = model.transition_.diagonal()
        unclear = own - (model.transition_ - np.diag(own)).max(axis=0) < _MIN_LEAD
        if proba is None:
            cause = (
                "the features do not predict the labels, which are taken as they are"
            )
        elif unclear.any():
            cause = (
                f"class {name_some(self.classes_[unclear])} seems to get another label "
                "about as often as its own"
            )
        else:
            return model
        warnings.warn(
            f"The transition matrix cannot be identified: {cause}. State rate= or "
            "transition=, or use more rows, better features or a more flexible model.",
            stacklevel=2,
        )
        return model

    def log_likelihood(self, values: Array) -> Array:
        return single_log_likelihood(self.transition_, values)

    def _table(self) -> tuple[Array, Array]:
        return self.transition_, np.eye(len(self.classes_), dtype=bool)


def _pool_rates(counts: Array) -> Array:
    """Return the transition matrix, with the classes' noise rates drawn together.

    This is the James-Stein estimate: it removes the part of their spread that
    sampling explains, and does nothing with fewer than four classes.
    """
    totals, wrong = counts.sum(axis=0), counts - np.diag(counts.diagonal())
    rates, mean = wrong.sum(axis=0) / totals, wrong.sum() / totals.sum()
    spread = totals @ (rates - mean) ** 2 / (mean * (1 - mean))
    rates += (mean - rates) * np.clip((len(counts) - 3) / max(spread, 1e-12), 0, 1)
    return normalise(wrong, axis=0) * rates + np.diag(1 - rates)
