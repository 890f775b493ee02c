"""What a solver and an estimator need to know of a loss."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator

from weaksk._utils import Array, softmax


class Loss(BaseEstimator, ABC):
    """Base class of the losses: ``targets @ l(scores)``, row by row.

    A loss is stateless. A subclass defines :meth:`value_and_gradient`, and
    ``probabilities(scores)`` if its minimiser determines the class probabilities.
    Scores and targets have shape (n_rows, n_classes) and must not be changed.

    Examples
    --------
    >>> import numpy as np
    >>> from weaksk.losses import OneVsAll
    >>> scores, targets = np.array([[0.5, 0, -0.5]]), np.array([[1.0, 1, 0]])
    >>> OneVsAll("squared_hinge").value_and_gradient(scores, targets)[0]
    array([5.])
    """

    # What the rows of `targets` are.
    _targets: ClassVar[Literal["virtual", "candidates", "likelihood"]] = "virtual"
    # Adding a number to all of a row's scores changes nothing.
    _shift_invariant: ClassVar[bool] = False
    # Two classes share one score f: theirs are (-f, f) times the scale, and the loss
    # is multiplied by the weight. That makes C mean what it does in scikit-learn.
    _binary_scale: ClassVar[float] = 0.5
    _binary_weight: ClassVar[float] = 1.0
    # The probabilities are softmax(scores), so never zero and never tied.
    _softmax_link: ClassVar[bool] = False

    @abstractmethod
    def value_and_gradient(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        """Return each row's loss, and its gradient in the scores.

        Parameters
        ----------
        scores : ndarray of shape (n_rows, n_classes)
            The model's scores.
        targets : ndarray of shape (n_rows, n_classes)
            Virtual labels.

        Returns
        -------
        value : ndarray of shape (n_rows,)
        gradient : ndarray of shape (n_rows, n_classes)
        """

    @property
    def _smooth(self) -> bool:
        """Whether the gradient is continuous, as L-BFGS needs."""
        return True

    @property
    def _has_probabilities(self) -> bool:
        return hasattr(self, "probabilities")

    @property
    def _single_precision(self) -> bool:
        """Whether the formulas are known to be safe in float32."""
        return False

    def _needs_shift(self, lowest_entry: float, lowest_sum: float) -> bool:
        """Whether such labels could make the problem non-convex or unbounded."""
        return lowest_entry < 0

    def _mean_label(self, scores: Array) -> Array:
        """Return the mean label, scaled to sum to 1, at which the scores are optimal.

        It differs from the probabilities only if it can have negative entries.
        """
        return self.probabilities(scores)

    def _curvature(self, scores: Array, targets: Array) -> Array | None:
        """Return h >= 0 that approximates each row's Hessian, if there is one.

        The Hessian is taken as diag(h), less h h' / sum(h) if shift-invariant.
        """
        return None

    def _remembered(self) -> "Loss":
        """Return a loss whose curvature is what a row has told about its scores."""
        return self

    def _smoothed(self, width: float) -> "tuple[Loss, Loss]":
        """Return the loss with its kinks rounded, and the matching lower bound.

        The second has the first's gradient, and the value of the plane below the
        true loss that has this slope.
        """
        return self, self


def row_dot(a: Array, b: Array) -> Array:
    """Return the inner product of each row of ``a`` with that of ``b``."""
    return np.einsum("ij,ij->i", a, b)


def normalised(p: Array, scores: Array) -> Array:
    """Scale rows to sum to 1.

    Far from the data a link may overflow or vanish. Only the order of the scores
    is then left, and their softmax stands in.
    """
    with np.errstate(all="ignore"):
        p = np.maximum(p, 0)
        p /= p.sum(axis=1, keepdims=True)
    return np.where(np.isfinite(p).all(axis=1, keepdims=True), p, softmax(scores))
