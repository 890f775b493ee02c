"""One label a row, which may be wrong."""

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, safe_log
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, per_class
from weaksk.mixing._validation import check_mixing_matrix


class NoisyLabels(MixingModel):
    """Each row has one label, which may be wrong.

    Parameters
    ----------
    rate : float or array-like of shape (n_classes,), default=None
        The probability of a wrong label given the true class, spread evenly over
        the other classes.
    transition : array-like of shape (n_classes, n_classes), default=None
        ``transition[seen, true]``, in place of ``rate``. Each column sums to 1.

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

    def __init__(
        self, rate: ArrayLike | None = None, transition: ArrayLike | None = None
    ) -> None:
        self.rate = rate
        self.transition = transition

    @property
    def _is_learned(self) -> bool:
        return self.rate is None and self.transition is None

    def _resolve(self, labels: Labels, size_counts: Array | None) -> None:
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
            M = check_mixing_matrix(
                self.transition, name="transition", classes=labels.given_classes
            )
            if M.shape != identity.shape:
                raise ValueError(f"transition must be square; got shape {M.shape}.")
            self.transition_ = M[np.ix_(labels.order, labels.order)]
        else:
            self.transition_ = identity

    def _log_likelihood(self, values: Array) -> Array:
        single = values.sum(axis=1, keepdims=True) == 1
        return np.where(
            single, safe_log(self.transition_)[values.argmax(axis=1)], -np.inf
        )

    def _table(self) -> tuple[Array, Array]:
        return self.transition_, np.eye(len(self.classes_), dtype=bool)
