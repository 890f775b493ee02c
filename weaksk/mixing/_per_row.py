"""Labels that already hold what a loss needs, so that mixing may vary by row."""

from dataclasses import replace
from typing import Any

import numpy as np

from weaksk._utils import Array, name_some, safe_log
from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels, read_reals
from weaksk.mixing._base import MixingModel, Traits
from weaksk.mixing._patterns import Counts
from weaksk.mixing._virtual import Encoding


class PerRowModel(MixingModel):
    """``y`` has a real number per row and class; there is no one mixing matrix."""

    traits = Traits(has_sets=False)

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        if not strict and np.ndim(y) == 1:
            # A fit may be scored on true labels: one-hot rows are of either kind.
            labels = super().read(y, classes, strict=False)
            return replace(labels, values=labels.values.astype(np.float64))
        return read_reals(y, classes, strict=strict)

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        pass

    def agreement(self, values: Array) -> Array:
        top = values.max(axis=1, keepdims=True)
        return np.maximum(values, 0) / np.where(top > 0, top, 1)

    def _table(self) -> tuple[Array, Array]:
        raise ValueError(
            f"{self!r} has no mixing matrix to tabulate or draw from: each row of y "
            "brings its own. Use the model that made those rows."
        )


class Likelihoods(PerRowModel):
    """Each row of ``y`` holds P(its weak label | class), up to a factor.

    It serves the likelihood estimators where mixing depends on the features or on
    who labelled the row. A constant row is a missing label.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.mixing import Likelihoods
    >>> X, y = [[-1], [0], [1]], [[0.9, 0.1], [0.4, 0.6], [0.0, 0.3]]
    >>> WeakLogisticRegression(mixing=Likelihoods()).fit(X, y).predict([[2]])
    array([1])
    """

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        labels = super().read(y, classes, strict=strict)
        if labels.values.min() < 0:
            rows = np.unique((labels.values < 0).nonzero()[0])
            raise ValueError(
                f"Likelihoods cannot be negative, as in row {name_some(rows)} of y. "
                "Exponentiate log-likelihoods; for virtual labels use SoftLabels()."
            )
        return labels

    def log_likelihood(self, values: Array) -> Array:
        return safe_log(values)

    def encoding(self, method: Any) -> Encoding:
        raise ValueError(
            "A likelihood row does not determine a virtual label, so a convex loss "
            "or an unbiased score cannot use Likelihoods(). Fit with "
            'virtual_labels="posterior" or by WeakLogisticRegression, and score by the '
            "weak log loss; or pass virtual labels with mixing=SoftLabels()."
        )


class SoftLabels(PerRowModel):
    """Each row of ``y`` is its own target: probabilities, or an unbiased label.

    Every estimator fits them as they are; the likelihood estimators do so by the log
    loss. Entries may be negative, except for trees, kernel ridge and a wrapped
    classifier. A row of zeros is a missing label.

    Examples
    --------
    >>> from weaksk import WeakLinearClassifier
    >>> from weaksk.mixing import SoftLabels
    >>> X, y = [[-1], [0], [1]], [[0.9, 0.1], [0.4, 0.6], [-0.2, 1.2]]
    >>> WeakLinearClassifier(mixing=SoftLabels()).fit(X, y).predict([[2]])
    array([1])
    """

    traits = Traits(has_sets=False, likelihood=None)

    def is_observed(self, values: Array) -> Array:
        return np.any(values, axis=1)

    def log_likelihood(self, values: Array) -> Array:
        raise ValueError(
            "This needs likelihoods, and SoftLabels() holds targets, which only a fit "
            "can use. If the rows are P(weak label | class), use mixing=Likelihoods()."
        )

    def encoding(self, method: Any) -> Encoding:
        if not is_name(method, "auto", "unbiased"):
            raise ValueError(
                'With SoftLabels() y is the virtual label: leave virtual_labels="auto".'
            )
        return Encoding(np.asarray, np.eye(len(self.classes_)))
