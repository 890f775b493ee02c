"""Ordinary labels, some of them withheld."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, name_some, safe_log
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, Traits, is_informative
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import per_class, require_labels, warn_if_outside
from weaksk.mixing._virtual import Encoding


class SemiSupervised(MixingModel):
    """Each row has its true class or no label, at a rate that may vary by class.

    A row of all ones or all zeros is unlabelled. Where the rates differ, the absence
    of a label is evidence; with one shared rate, it is as if the row were dropped.

    Parameters
    ----------
    rate : float or array-like of shape (n_classes,), default=None
        The probability that a row has no label, given its true class. ``None``
        estimates one rate for all; rates per class cannot be identified from labels.

    Attributes
    ----------
    rate_ : float or ndarray of shape (n_classes,)
        The rate, on an estimator's ``mixing_``.

    Examples
    --------
    >>> from weaksk.mixing import SemiSupervised
    >>> SemiSupervised(rate=[0.1, 0.5, 0.9]).likelihood([[0, 0, 0], [0, 1, 0]])
    array([[0.1, 0.5, 0.9],
           [0. , 0.5, 0. ]])
    """

    def __init__(self, rate: ArrayLike | None = None) -> None:
        self.rate = rate

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        if self.rate is None:
            sizes = require_labels(counts, "rate")
            self.rate_: float | Array = float((sizes[0] + sizes[-1]) / sizes.sum())
            return
        self.rate_ = per_class(self.rate, "rate", labels)
        never = np.broadcast_to(self.rate_ == 1, labels.classes.shape)
        if never.sum() > 1:
            raise ValueError(
                f"Classes {name_some(labels.classes[never])} are never labelled "
                "(rate=1), so they cannot be told apart. Merge them, or lower a rate."
            )

    def _check_rates(self, counts: Counts) -> None:
        total, what = counts.sizes.sum(), "the share of unlabelled rows"
        share = counts.sizes[[0, -1]].sum() / total
        warn_if_outside(self, what, share, self.rate_, total)

    def log_likelihood(self, values: Array) -> Array:
        labelled = is_informative(self, values)[:, None]
        single = values & (values.sum(axis=1, keepdims=True) == 1)
        return safe_log(np.where(labelled, single * (1 - self.rate_), self.rate_))

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        """At one shared rate, unlabelled rows say nothing and get no target."""
        is_shared = not np.ptp(getattr(self, "rate_", 0))
        return Traits(virtual_labels="candidates" if is_shared else "auto")

    def encoding(self, method: Any) -> Encoding:
        encoding = super().encoding(method)

        def encode(values: Array) -> Array:
            # G counts an unlabelled row as all zeros, however it was written.
            return encoding.encode(values & ~values.all(axis=1, keepdims=True))

        return replace(encoding, encode=encode)

    def _table(self) -> tuple[Array, Array]:
        n_classes = len(self.classes_)
        patterns = np.eye(n_classes + 1, n_classes, k=-1, dtype=bool)
        return np.exp(self.log_likelihood(patterns)), patterns
