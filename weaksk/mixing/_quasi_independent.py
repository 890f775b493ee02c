"""Sets that hold the true class, and are otherwise uniform given their size."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, name_some, normalise
from weaksk.labels._read import Labels
from weaksk.mixing._base import Traits, is_informative
from weaksk.mixing._exchangeable import (
    ExchangeableModel,
    law_with_true_class,
    log_choose,
)
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import class_positions, require_labels
from weaksk.mixing._validation import as_finite_matrix
from weaksk.mixing._virtual import Encoding, quasi_independent


class SizeModel(ExchangeableModel):
    """A model fixed by ``sizes_[m, k - 1]``, P(k candidates | class m)."""

    sizes_: Array

    def _sizes(self) -> Array:
        return np.broadcast_to(self.sizes_, (len(self.classes_),) * 2)

    def _log_size_law(self) -> Array:
        return law_with_true_class(self._sizes())

    def _gram(self) -> Array:
        sizes = self._sizes()
        false = np.arange(len(sizes))
        each = sizes * np.exp(-log_choose(len(sizes) - 1, false))
        gram = (each * false / (len(sizes) - 1)) @ sizes.T
        np.fill_diagonal(gram, (each * sizes).sum(axis=1))
        return gram


class QuasiIndependent(SizeModel):
    """The set holds the true class; given its size, the rest is chosen uniformly.

    Parameters
    ----------
    sizes : array-like of shape (n_classes, max_size) or (max_size,), default=None
        ``sizes[m, k - 1]`` is the probability of ``k`` candidates given class ``m``;
        one row serves all classes. With ``None`` one row is estimated, and the
        virtual labels are those that stay unbiased whatever the true rows are.

    Attributes
    ----------
    sizes_ : ndarray of shape (n_classes, n_classes) or (n_classes,)
        The size probabilities, on an estimator's ``mixing_``.

    Examples
    --------
    >>> from weaksk.mixing import QuasiIndependent
    >>> QuasiIndependent(sizes=[0.5, 0.5]).virtual_labels([[1, 1, 0]])
    array([[ 0.6,  0.6, -0.2]])
    """

    def __init__(self, sizes: ArrayLike | None = None) -> None:
        self.sizes = sizes

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        if self.sizes is None:
            self.sizes_ = normalise(require_labels(counts, "sizes")[1:], axis=0)
            return
        sizes = _check_sizes(self.sizes, len(labels.classes))
        if len(sizes) == 1:
            self.sizes_ = sizes[0]
        else:
            names = getattr(self.sizes, "index", None)
            self.sizes_ = sizes[class_positions(names, "sizes", labels)]
        silent = ~self._sizes()[:, :-1].any(axis=1)
        if silent.any():
            raise ValueError(
                f"By these sizes, class {name_some(labels.classes[silent])} always has "
                "every class as a candidate and cannot be told apart from the others. "
                "Give smaller sets some probability."
            )

    @property
    def _is_exact(self) -> bool:
        return self.sizes is not None

    def is_observed(self, values: Array) -> Array:
        if self._is_exact:
            return super().is_observed(values)
        # A size that the estimate happened not to meet can still occur in new rows.
        return is_informative(self, values) | super().is_observed(values)

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return Traits(likelihood="exact" if self._is_exact else "flat")

    def _auto_encoding(self) -> Encoding:
        if self._is_exact and self._is_shared:
            return super()._auto_encoding()
        # The label of a full set is zero, so the others make up for its share.
        scale = 1 / (1 - self._sizes()[:, -1])
        return Encoding(
            lambda values: quasi_independent(values) * scale,
            np.eye(len(scale)),
            symmetric=bool(np.ptp(scale) == 0),
            exact=self._is_exact,
        )


class Complementary(SizeModel):
    """Each label names classes that the row is not, chosen uniformly.

    In ``y`` the excluded classes are 0 and all others 1, which is how
    :func:`~weaksk.candidate_matrix` writes ``"not oak"``.

    Parameters
    ----------
    n_excluded : int, default=1
        How many classes each label excludes.

    Examples
    --------
    >>> from weaksk.mixing import Complementary
    >>> Complementary().virtual_labels([[0, 1, 1, 1]])
    array([[-2.,  1.,  1.,  1.]])
    """

    def __init__(self, n_excluded: int = 1) -> None:
        self.n_excluded = n_excluded

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        n_classes, n_excluded = len(labels.classes), self.n_excluded
        if not isinstance(n_excluded, Integral) or not 0 < int(n_excluded) < n_classes:
            raise ValueError(
                f"n_excluded must be an integer from 1 to {n_classes - 1}; got "
                f"{n_excluded!r}."
            )
        self.sizes_ = np.zeros(n_classes)
        self.sizes_[n_classes - int(n_excluded) - 1] = 1


def _check_sizes(value: ArrayLike, n_classes: int) -> Array:
    layout = "one row, or a row per class, and a column per set size from 1"
    sizes = as_finite_matrix(
        np.atleast_2d(np.array(value, dtype=object)), "sizes", layout
    )
    transposed = sizes.shape[1] in (1, n_classes) and np.allclose(sizes.sum(axis=0), 1)
    hint = " Its columns sum to 1: pass its transpose." if transposed else ""
    if len(sizes) not in (1, n_classes) or sizes.shape[1] > n_classes:
        raise ValueError(
            f"sizes must have {layout} to at most {n_classes}; got shape "
            f"{sizes.shape}.{hint}"
        )
    totals = sizes.sum(axis=1, keepdims=True)
    if (sizes < 0).any() or not np.allclose(totals, 1):
        raise ValueError(
            "Each row of sizes must hold probabilities that sum to 1; the sums are "
            f"{name_some(totals[:, 0].round(6))}.{hint}"
        )
    return np.pad(sizes / totals, ((0, 0), (0, n_classes - sizes.shape[1])))
