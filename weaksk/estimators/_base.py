"""The fit template, and the methods that all estimators share."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._utils import Array, Matrix, count_rows, name_some, safe_log, softmax
from weaksk.estimators._joint import learn_mixing
from weaksk.estimators._sample import Sample
from weaksk.labels._read import Labels, check_alignment
from weaksk.metrics._covering import tally_covering
from weaksk.metrics._inputs import check_weights, mean_of
from weaksk.mixing._base import MixingModel
from weaksk.mixing._patterns import count_sizes
from weaksk.mixing._unstated import as_mixing


class WeakClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Reads and checks the data once, then hands a :class:`Sample` to ``_fit``."""

    mixing: MixingModel | None
    classes: Any
    verbose: int

    classes_: Array
    classes_in_: Array
    class_support_: Array
    mixing_: MixingModel | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to weak labels.

        A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Ordinary labels, sets of candidates, a 0/1 candidate matrix, or what
            ``mixing`` reads: see :doc:`/labels`.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 2 counts as the row given twice.

        Returns
        -------
        self
        """
        with self._draft() as draft:
            draft._fit_prepared(*draft._prepare(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def disambiguate(self, X: Any, y: Any) -> Array:
        """Return each row's posterior, given its features and its weak label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as in :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        log_prior = self._log_prior(X)
        check_alignment(X, y, len(log_prior))
        labels = self._read_labels(y)
        mixing = as_mixing(self.mixing_)
        values = labels.block()
        mixing._refuse_rows(np.flatnonzero(mixing._is_impossible(values)))
        likelihood = mixing._likelihood_rows(values).astype(np.float64)
        posterior = softmax(log_prior + safe_log(likelihood))
        return posterior.astype(log_prior.dtype, order="C")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the covering rate: how often the prediction is a candidate.

        Rows without a label are left out. On ordinary labels this is the accuracy;
        on candidate sets it is an upper bound of it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as in :meth:`fit`.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.

        Returns
        -------
        float
        """
        return self._rate(self._tally(X, y, sample_weight))

    # Hooks.

    @abstractmethod
    def _fit(self, sample: Sample, mixing: MixingModel) -> None:
        """Set the fitted attributes. Missing labels have no weight in ``sample``."""

    def _check_params(self) -> None:
        """Refuse bad parameters before any work is done."""

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )

    def _represent(self, sample: Sample) -> Sample:
        """Return the sample with the features that the model is fitted on."""
        return sample

    def _learn_mixing(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        """Estimate a mixing model that only a classifier can identify."""
        return learn_mixing(sample, mixing)

    def _log_prior(self, X: Any) -> Array:
        """Return the log of the probabilities, up to a constant in each row."""
        return np.log(self.predict_proba(X))

    # The template.

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """Yield a shallow copy, whose state replaces this one's if all goes well."""
        draft = copy.copy(self)
        yield draft
        self.__dict__ = draft.__dict__

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel]:
        self._check_params()
        sample = self._read_sample(X, y, sample_weight, self.classes, reset=True)
        mixing = self._fit_labels(sample)
        return self._represent(observed(sample, mixing)), mixing

    def _fit_prepared(self, sample: Sample, mixing: MixingModel) -> None:
        if mixing._is_learned:
            mixing = self._learn_mixing(sample, mixing)
        self.mixing_ = None if self.mixing is None else mixing
        self._fit(sample, mixing)

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        checked = self._check_X(X, reset=reset)
        n_rows = count_rows(checked)
        check_alignment(X, y, n_rows, sample_weight)
        labels = as_mixing(self.mixing)._read(y, classes)
        return Sample(checked, labels, check_weights(sample_weight, n_rows))

    def _fit_labels(self, sample: Sample) -> MixingModel:
        """Set what follows from the labels alone; return the fitted mixing model."""
        labels, mixing = sample.labels, as_mixing(self.mixing)
        if len(labels.classes) < 2:
            raise ValueError(
                f"y has {len(labels.classes)} class, and at least two are needed. If "
                "there are more, list them in classes=."
            )
        if not sample.total_weight:
            raise ValueError("sample_weight is zero for every row. Give some a weight.")
        self.classes_, self.classes_in_ = labels.classes, labels.given_classes
        self.class_support_ = sample.sum_labels(partial(support, mixing))
        if not self.class_support_.any():
            raise ValueError(
                "y has no informative row: every label with a weight is missing, or "
                "names all classes or none. Label some rows."
            )
        self._size_counts = sample.sum_labels(count_sizes) if mixing._has_sets else None
        return mixing._fit(labels, self._size_counts)

    def _read_labels(self, y: Any, *, strict: bool = True) -> Labels:
        """Read labels for a fitted estimator; unnamed columns are as in ``fit``."""
        check_is_fitted(self)
        labels = as_mixing(self.mixing_)._read(y, self.classes_in_, strict=strict)
        reordered = not np.array_equal(self.classes_in_, self.classes_)
        if labels.by_position and reordered and self.classes is None:
            warnings.warn(
                "y has no column names, so its columns are taken in the order that fit "
                f"saw, {name_some(self.classes_in_)}, and not in that of classes_. "
                "Name the columns, or give the order in classes=.",
                stacklevel=4,
            )
        return labels

    def _tally(self, X: Any, y: Any, sample_weight: Any) -> Array:
        """Return the weight of the hits, the scored rows and those of new classes."""
        predicted = self.predict(X)
        check_alignment(X, y, len(predicted), sample_weight)
        labels = self._read_labels(y, strict=False)
        weight = check_weights(sample_weight, len(predicted))
        seen = self.classes_[self.class_support_ > 0]
        return tally_covering(as_mixing(self.mixing_), labels, predicted, weight, seen)

    def _rate(self, tally: Array) -> float:
        hits, scored, unseen = tally
        if unseen > scored / 2:
            warnings.warn(
                "Most of these rows belong to classes that training never saw. If the "
                "rows are sorted by class, cross-validate with WeakStratifiedKFold.",
                stacklevel=3,
            )
        return float(mean_of(hits, scored))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def support(mixing: MixingModel, values: Matrix, weight: Array) -> Array:
    """Return the weight of the labels that speak for each class."""
    return (weight * mixing._is_informative(values)) @ mixing._agreement(values)


def observed(sample: Sample, mixing: MixingModel) -> Sample:
    """Refuse impossible labels, and take the weight off missing ones."""
    mixing._refuse_rows(sample.find_rows(mixing._is_impossible))
    return sample.only(mixing._is_observed)
