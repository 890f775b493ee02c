"""Some positives are labelled, and nothing else is."""

import copy
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from weaksk._utils import Array, name_some
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, Traits
from weaksk.mixing._flips import scale_noise, single_log_likelihood
from weaksk.mixing._learning import Predict, learn_in_rounds
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import warn_if_outside


class PositiveUnlabeled(MixingModel):
    """Some positive rows are labelled; every other row may be of either class.

    ``y`` has two values. One is ``pos_label``; the other means "not labelled", and
    names the negative class. The labelled rows must be a random sample of the
    positives. To estimate the rate, the features must leave no doubt about some of
    them; if the share of positives is known, the rate is the share of labelled rows
    divided by it. See :doc:`/few_labels`.

    ``score`` is the mean of two shares: of the labelled rows that are predicted
    positive, and of the others that are predicted negative. Whatever the rate, it is
    a rising linear function of the true balanced accuracy, so it can tune a model.

    Parameters
    ----------
    rate : float, default=None
        The share of the positive rows that are labelled. ``None`` learns it together
        with the classifier.
    pos_label : int, bool or str, default=1
        The value in ``y`` of a labelled row.

    Attributes
    ----------
    rate_ : float
        The rate, on an estimator's ``mixing_``.

    See Also
    --------
    SemiSupervised : Every class has some labelled rows.

    References
    ----------
    Elkan and Noto (2008): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk.mixing import PositiveUnlabeled
    >>> PositiveUnlabeled(rate=0.3).likelihood([0, 1])
    array([[1. , 0.7],
           [0. , 0.3]])
    """

    traits = Traits(virtual_labels="posterior", balanced_score=True)

    def __init__(self, rate: float | None = None, pos_label: Any = 1) -> None:
        self.rate = rate
        self.pos_label = pos_label

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        with warnings.catch_warnings():  # Here "unlabeled" is the right name.
            warnings.filterwarnings("ignore", ".* usually marks a missing label")
            labels = super().read(y, classes, strict=strict)
        if len(labels.classes) != 2 or self.pos_label not in labels.classes.tolist():
            raise ValueError(
                f"PositiveUnlabeled needs y with two values, of which pos_label="
                f"{self.pos_label!r} is one; got {name_some(labels.classes)}. Set "
                "pos_label, and give all unlabelled rows one other value."
            )
        is_positive = _is_positive(labels.classes, self.pos_label)
        is_labelled = (labels.values == is_positive).all(axis=1, keepdims=True)
        return replace(labels, values=is_labelled == is_positive)

    @property
    def is_learned(self) -> bool:
        return self.rate is None

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        if self.rate is None and counts is None:
            raise ValueError(
                "The rate cannot be estimated from labels alone. State rate=, or use "
                "the mixing_ of a fitted estimator."
            )
        if not _is_positive(labels.classes, self.pos_label).any():
            raise ValueError(
                f"The classes are numbered here, so pos_label={self.pos_label!r} names "
                "none of them. Set pos_label to 0 or 1."
            )
        rate: Any = 1 if self.rate is None else self.rate
        if not isinstance(rate, Real) or not 0 < float(rate) <= 1:
            raise ValueError(f"rate must be above 0 and at most 1; got {rate!r}.")
        self.rate_ = float(rate)

    def _check_rates(self, counts: Counts) -> None:
        labelled = counts.classes @ _is_positive(self.classes_, self.pos_label)
        total = counts.classes.sum()
        what = "the share of labelled rows"
        warn_if_outside(self, what, labelled / total, [0, self.rate_], total)

    def learn(self, labels: Labels, weight: Array, predict: Predict | None) -> Self:
        """Take the rate from stated shares, or fit it with the classifier."""
        if labels.shares is not None:
            return self.m_step(labels, weight, np.tile(labels.shares, (len(labels), 1)))
        if predict is None:
            return self

        def calibrate(model: Self, proba: Array) -> tuple[Self, Array]:
            noise = self._transition(1 / 2), labels.block(), weight, proba
            transition, proba = scale_noise(*noise, right_labels=0)
            model.rate_ = float(transition.diagonal().min())
            return model, proba

        return learn_in_rounds(self, labels, weight, predict, calibrate) or self

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Set the rate to the labelled share of the given posteriors' positives."""
        model, marks = copy.copy(self), _is_positive(self.classes_, self.pos_label)
        labelled, positive = weight @ labels.values @ marks, weight @ posterior @ marks
        model.rate_ = float(labelled / max(labelled, positive)) if labelled else 1.0
        return model

    def _transition(self, rate: float) -> Array:
        matrix = np.array([[1, 1 - rate], [0, rate]], dtype=float)
        is_second = _is_positive(self.classes_, self.pos_label)[1]
        return matrix if is_second else matrix[::-1, ::-1]

    def log_likelihood(self, values: Array) -> Array:
        return single_log_likelihood(self._transition(self.rate_), values)

    def _table(self) -> tuple[Array, Array]:
        return self._transition(self.rate_), np.eye(2, dtype=bool)


def _is_positive(classes: Array, pos_label: Any) -> Array:
    return np.array([name == pos_label for name in classes.tolist()])
