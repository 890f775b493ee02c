"""What every mixing model offers to users, estimators and metrics."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from weaksk._utils import Array, Matrix, name_some, row_blocks, safe_log
from weaksk.labels._read import Labels, read_candidates
from weaksk.mixing._patterns import MAX_TABLE_CLASSES, count_sizes, find_patterns
from weaksk.mixing._validation import check_mixing_matrix, check_patterns
from weaksk.mixing._virtual import Encoding, make_encoding, refuse_unlisted


class MixingModel(BaseEstimator):
    """Base class of the mixing models: how true classes became weak labels.

    A subclass needs only :meth:`to_matrix`; the rest follows from that table.
    Per-class parameters are in the order of ``classes=`` or, without it, of the
    columns of ``y``; a dict or a pandas object is matched by class name. An estimator
    keeps a fitted copy as ``mixing_``, whose attributes and methods follow its sorted
    ``classes_``.

    Examples
    --------
    >>> from weaksk.mixing import Independent
    >>> Independent(alpha=0.8, beta=0.2).likelihood([[1, 1, 0]]).round(3)
    array([[0.128, 0.128, 0.008]])
    """

    # Whether the labels are 0/1 rows over the classes.
    _has_sets: ClassVar[bool] = True

    classes_: Array
    _order: Array

    def likelihood(self, Z: Any) -> Array:
        """Return the probability of each row's weak label under each class.

        Parameters
        ----------
        Z : array-like of shape (n_rows, n_classes)
            Weak labels. Parameters left ``None`` are estimated from them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A missing label gives a row of ones. A row too small for float64 is
            scaled so that its largest entry is 1.
        """
        model, labels = self._prepare(Z)
        values = labels.block()
        logs = model._log_likelihood(values)
        top = logs.max(axis=1, keepdims=True)
        rows = np.exp(logs - np.where(np.isfinite(top) & (top < -600), top, 0))
        rows[~model._is_observed(values)] = 1
        return rows[:, np.argsort(labels.order)]

    def virtual_labels(self, Z: Any, method: str | ArrayLike = "auto") -> Array:
        """Return each row's virtual label, unshifted.

        Parameters
        ----------
        Z : array-like of shape (n_rows, n_classes)
            Weak labels. Parameters left ``None`` are estimated from them.
        method : {"auto", "candidates", "quasi_independent", "pseudo_inverse", \
"min_variance"} or table, default="auto"
            ``"auto"`` is ``"min_variance"`` where that needs no table of all
            patterns, and otherwise the model's own unbiased label.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A missing label gives a row of zeros, and so no loss.
        """
        model, labels = self._prepare(Z)
        values = labels.block()
        observed = np.flatnonzero(model._is_observed(values))
        virtual = np.zeros((len(labels), len(labels.classes)))
        virtual[observed] = model._encoding(method).encode(values[observed])
        refuse_unlisted(np.flatnonzero(np.isnan(virtual).any(axis=1)))
        return virtual[:, np.argsort(labels.order)]

    def sample(self, y: ArrayLike, n_classes: int, random_state: Any = None) -> Array:
        """Draw a weak label for each true class.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            True classes, as integers from 0 to ``n_classes - 1``.
        n_classes : int
            The number of classes.
        random_state : int, RandomState instance or None, default=None
            Seeds the draw.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The candidate matrix.
        """
        model = self._stated(n_classes)
        y = np.asarray(y)
        if y.ndim != 1 or not np.isin(y, np.arange(n_classes)).all():
            raise ValueError(
                f"y must be a 1-D array of integers from 0 to {n_classes - 1}. Encode "
                "class names first, with numpy.unique(y, return_inverse=True)."
            )
        rng = check_random_state(random_state)
        return model._draw(y.astype(int), rng).astype(int)

    def to_matrix(self, n_classes: int) -> tuple[Array, Array]:
        """Return the mixing matrix, and the weak labels that its rows stand for.

        Parameters
        ----------
        n_classes : int
            The number of classes, 16 at most.

        Returns
        -------
        M : ndarray of shape (n_patterns, n_classes)
            ``M[i, j]`` is the probability of ``patterns[i]`` given class ``j``.
        patterns : ndarray of shape (n_patterns, n_classes)
            The 0/1 labels that the model can give, by size and then by class.
        """
        if isinstance(n_classes, int | np.integer) and n_classes > MAX_TABLE_CLASSES:
            raise ValueError(
                f"A table of all patterns is limited to {MAX_TABLE_CLASSES} classes; "
                f"got {n_classes}. Use likelihood and virtual_labels, which need none."
            )
        M, patterns = self._stated(n_classes)._table()
        return M, patterns.astype(int)

    # Reading and fitting.

    def _read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        return read_candidates(y, classes, strict=strict)

    def _fit(self, labels: Labels, size_counts: Array | None) -> Self:
        """Return a copy for these classes, with its parameters checked and complete.

        ``size_counts`` is the weight of the sets of each size, or None where there
        are no labels to estimate from.
        """
        model = clone(self)
        model.classes_, model._order = labels.classes, labels.order
        model._resolve(labels, size_counts)
        return model

    def _resolve(self, labels: Labels, size_counts: Array | None) -> None:
        """Set the fitted attributes, per-class ones reordered by ``labels.order``."""
        if type(self).to_matrix is MixingModel.to_matrix:
            raise NotImplementedError(f"{type(self).__name__} must define to_matrix.")
        M, patterns = self.to_matrix(len(labels.classes))
        M = check_mixing_matrix(M, classes=labels.given_classes)
        self.matrix_ = M[:, labels.order]
        self.patterns_ = check_patterns(patterns, M.shape)[:, labels.order] > 0

    def _prepare(
        self, y: Any, classes: Any = None, weight: Array | None = None
    ) -> tuple[Self, Labels]:
        """Read labels, and fit a copy to them unless this is a fitted one."""
        if hasattr(self, "classes_"):
            model = self
            labels = self._read(y, self.classes_ if classes is None else classes)
        else:
            labels = self._read(y, classes)
            counts = count_sizes(labels.values, weight) if self._has_sets else None
            model = self._fit(labels, counts)
        blocks = row_blocks(len(labels), len(labels.classes))
        impossible = [model._is_impossible(labels.block(rows)) for rows in blocks]
        model._refuse_rows(np.flatnonzero(np.concatenate(impossible)))
        return model, labels

    def _stated(self, n_classes: int) -> Self:
        """Return a fitted copy from the stated parameters alone."""
        if not isinstance(n_classes, int | np.integer) or n_classes < 2:
            raise ValueError(
                f"n_classes must be an integer of at least 2; got {n_classes!r}."
            )
        if hasattr(self, "classes_") and len(self.classes_) == n_classes:
            return self
        classes = np.arange(n_classes)
        return self._fit(Labels(np.zeros((0, n_classes)), classes, classes), None)

    @property
    def _is_learned(self) -> bool:
        """Whether parameters must be estimated together with a classifier."""
        return False

    # What a block of labels means. `values` comes from `Labels.block`.

    def _agreement(self, values: Matrix) -> Array:
        """Return the credit, from 0 to 1, that predicting each class earns."""
        return values

    def _is_informative(self, values: Matrix) -> Array:
        """Mark the labels that say something, whatever the rates: they are scored."""
        return values.any(axis=1) & ~values.all(axis=1)

    def _is_observed(self, values: Matrix) -> Array:
        """Mark the labels that count in a fit; the others are missing."""
        observed = self._is_informative(values)
        if self._has_sets and not observed.all():
            observed[~observed] = self._is_possible(values[~observed])
        return observed

    def _is_possible(self, values: Matrix) -> Array:
        return self._log_likelihood(values).max(axis=1) > -np.inf

    def _is_impossible(self, values: Matrix) -> Array:
        if not self._has_sets:
            return np.zeros(values.shape[0], dtype=bool)
        return self._is_informative(values) & ~self._is_possible(values)

    def _refuse_rows(self, impossible: Array) -> None:
        if len(impossible):
            raise ValueError(
                f"The label in row {name_some(impossible)} (counting from 0) has "
                f"probability zero under {self!r}. Correct the label, or choose a "
                "mixing model that can produce it."
            )

    def _log_likelihood(self, values: Matrix) -> Array:
        M, patterns = self._table()
        found = find_patterns(values, patterns)
        return safe_log(M[found] * (found >= 0)[:, None])

    def _likelihood_rows(self, values: Matrix) -> Array:
        """Return the likelihoods scaled so that a row's largest is 1.

        A missing or impossible label gives ones.
        """
        rows = self._log_likelihood(values)
        top = rows.max(axis=1, keepdims=True)
        possible = top > -np.inf
        return np.where(possible, np.exp(rows - np.where(possible, top, 0)), 1)

    # Virtual labels.

    def _encoding(self, method: Any) -> Encoding:
        return make_encoding(self, method)

    def _auto_encoding(self) -> Encoding:
        return self._encoding("min_variance")

    def _expect(
        self, function: Callable[[Array], Array], symmetric: bool
    ) -> Array | None:
        """Return E[function(z) | class] with a column per class, if it can be had.

        ``symmetric`` promises that permuting z permutes the result alike.
        """
        M, patterns = self._table()
        return function(patterns).T @ M

    def _gram(self) -> Array | None:
        """Return M'M."""
        return self._expect(lambda z: np.exp(self._log_likelihood(z)), self._is_shared)

    @property
    def _is_shared(self) -> bool:
        """Whether the model is known to treat all classes alike."""
        return False

    @property
    def _is_exact(self) -> bool:
        """Whether the whole matrix is claimed, and not just a family it lies in."""
        return True

    # The full table.

    def _table(self) -> tuple[Array, Array]:
        return self.matrix_, self.patterns_

    def _draw(self, y: Array, rng: np.random.RandomState) -> Array:
        M, patterns = self._table()
        return patterns[draw_rows(M, y, rng)]


def draw_rows(M: Array, y: Array, rng: np.random.RandomState) -> Array:
    """Draw, for each entry of ``y``, a row number from that column of ``M``."""
    drawn = np.empty(len(y), dtype=int)
    for j, column in enumerate(M.T):
        drawn[y == j] = rng.choice(len(M), np.count_nonzero(y == j), p=column)
    return drawn


def has_names(index: Any) -> bool:
    """Tell a pandas axis that names classes from a default one, or anything else."""
    default = isinstance(index, pd.RangeIndex) and index.equals(
        pd.RangeIndex(len(index))
    )
    return isinstance(index, pd.Index) and not default


def class_positions(names: Any, name: str, labels: Labels) -> Array:
    """Return where a parameter has each sorted class: by name, if it has names."""
    if not has_names(names):
        return labels.order
    if names.has_duplicates or set(names) != set(labels.classes):
        raise ValueError(
            f"{name} is labelled {name_some(names)}, but the classes are "
            f"{name_some(labels.classes)}. Name each class once, or pass plain lists."
        )
    return names.get_indexer(labels.classes)


def per_class(value: Any, name: str, labels: Labels) -> float | Array:
    """Check a probability, shared or one per class, and put it in sorted order."""
    n_classes = len(labels.classes)
    if isinstance(value, Mapping):
        value = pd.Series(list(value.values()), index=np.array(list(value), object))
    order = class_positions(getattr(value, "index", None), name, labels)
    try:
        rates = np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a number or a list of one per class; got {value!r}."
        ) from error
    if rates.shape not in ((), (n_classes,)):
        raise ValueError(
            f"{name} must be one number or one for each of the {n_classes} classes; "
            f"got shape {rates.shape}."
        )
    if not ((rates >= 0) & (rates <= 1)).all():
        raise ValueError(f"{name} must lie between 0 and 1; got {value!r}.")
    return rates[order] if rates.ndim else float(rates)


def require_labels(size_counts: Array | None, name: str) -> Array:
    """Return the counts from which a parameter left None is to be estimated."""
    if size_counts is None:
        raise ValueError(
            f"{name} is None and there are no labels to estimate it from. State it, "
            "or use the mixing_ of a fitted estimator."
        )
    if not size_counts[1:-1].any():
        raise ValueError(
            f"{name} cannot be estimated: y has no informative row, one that names "
            "some classes and not others."
        )
    return size_counts
