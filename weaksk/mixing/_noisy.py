"""One label a row, which may be wrong."""

import copy
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, Traits, is_informative
from weaksk.mixing._crowd import fit_workers
from weaksk.mixing._flips import RIGHT_LABELS, scale_noise, single_log_likelihood
from weaksk.mixing._learning import Predict, bayes_rule, learn_in_rounds
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import class_positions, has_names, per_class
from weaksk.mixing._validation import check_mixing_matrix


class NoisyLabels(MixingModel):
    """Each row has one label, which may be wrong.

    With neither parameter, an estimator learns the transition matrix together with
    the classifier, as :class:`Annotators` would for one worker. That needs features
    which leave no doubt about the class of some rows. Where the data cannot tell noise
    from overlap, the matrix is drawn back to no noise. See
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

    _counts: Array | None = None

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

    def learn(self, labels: Labels, weight: Array, predict: Predict | None) -> Self:
        """Estimate the noise as that of a crowd of one."""
        if predict is None:
            return self

        def calibrate(model: Self, proba: Array) -> tuple[Self, Array]:
            noise = model.transition_, labels.block(), weight, proba, RIGHT_LABELS
            model.transition_, proba = scale_noise(*noise)
            return model, proba

        # A classifier that expected no noise would learn it, so start from the prior.
        start = self._counted(np.zeros_like(self.transition_))
        return learn_in_rounds(start, labels, weight, predict, calibrate) or self

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Count the transitions from the given posteriors of the rows' classes."""
        return self._counted(self._count(labels, weight, posterior))

    def _update(self, labels: Labels, weight: Array, proba: Array) -> Self:
        if self._counts is None:  # The fit found no noise that it could identify.
            return self
        posterior = bayes_rule(self, labels, weight, proba)
        return self._counted(self._counts + self._count(labels, weight, posterior))

    def _count(self, labels: Labels, weight: Array, posterior: Array) -> Array:
        values = labels.block()
        return (values.T * weight * is_informative(self, values)) @ posterior

    def _counted(self, counts: Array) -> Self:
        model = copy.copy(self)
        model.transition_, model._counts = fit_workers(counts[None])[0], counts  # noqa: SLF001
        return model

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        # Inverting an estimated matrix would magnify its errors.
        return Traits(virtual_labels="posterior" if self.is_learned else "auto")

    def log_likelihood(self, values: Array) -> Array:
        return single_log_likelihood(self.transition_, values)

    def _table(self) -> tuple[Array, Array]:
        return self.transition_, np.eye(len(self.classes_), dtype=bool)
