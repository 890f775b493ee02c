"""What the linear estimators share: coefficients, and data of any size."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._solvers._online import Memory, learn_batch
from weaksk._solvers._result import Status
from weaksk._utils import Array, Matrix, name_some
from weaksk.estimators._base import observed, support
from weaksk.estimators._dask import DaskSample, example_row, is_dask, map_rows, sum_rows
from weaksk.estimators._parameters import check_flag
from weaksk.estimators._sample import Sample
from weaksk.estimators._scores import ScoreClassifier
from weaksk.labels._read import sort_classes
from weaksk.mixing._base import MixingModel
from weaksk.mixing._patterns import count_sizes
from weaksk.mixing._unstated import as_mixing


class LinearScores(ScoreClassifier):
    """Scores that are linear in the features as given."""

    warm_start: bool

    coef_: Array
    # What partial_fit remembers of the rows seen so far.
    _weight_seen: float
    _hessian: Array | None

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Update the model with one more batch of rows.

        Batches should come in random order. There is no learning rate: see
        :doc:`/large_data`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as in :meth:`fit`.
        classes : array-like of shape (n_classes,), default=None
            All class names, if the first batch does not name them all.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 2 counts as the row given twice.

        Returns
        -------
        self
        """
        with self._draft() as draft:
            draft._check_params()
            begin = draft._resume if hasattr(draft, "coef_") else draft._begin
            draft._learn(*begin(X, y, classes, sample_weight))
        return self

    # One batch at a time.

    def _begin(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Memory]:
        if as_mixing(self.mixing)._is_learned:
            raise ValueError(
                f"partial_fit cannot estimate {self.mixing!r}. Call fit on the first "
                "rows; partial_fit then goes on with what it has found."
            )
        if classes is not None and self.classes is not None:
            _check_same(classes, self.classes)
        named = classes if self.classes is None else self.classes
        sample = self._read_sample(X, y, sample_weight, named, reset=True)
        mixing = self._fit_labels(sample)
        n_scores = 1 if len(self.classes_) == 2 else len(self.classes_)
        zeros = np.zeros((self.n_features_in_ + 1, n_scores))
        return sample, mixing, Memory(zeros, 0, None)

    def _resume(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Memory]:
        if classes is not None:
            _check_same(classes, self.classes_)
        sample = self._read_sample(X, y, sample_weight, self.classes_in_, reset=False)
        mixing = as_mixing(self.mixing)
        more = sample.sum_labels(partial(support, mixing))
        self.class_support_ = self.class_support_ + more
        if mixing._is_learned:
            mixing = as_mixing(self.mixing_)
        else:
            if mixing._has_sets:
                self._size_counts = self._size_counts + sample.sum_labels(count_sizes)
            mixing = mixing._fit(sample.labels, self._size_counts)
        memory = Memory(self._parameters(), self._weight_seen, self._hessian)
        return sample, mixing, memory

    def _learn(self, sample: Sample, mixing: MixingModel, memory: Memory) -> None:
        self.mixing_ = None if self.mixing is None else mixing
        sample = observed(sample, mixing)
        if not sample.total_weight:
            return
        problem = self._problem(sample, mixing)
        if not problem.total_weight:
            return
        result, memory = learn_batch(
            problem, memory, tol=self.tol, max_iter=self.max_iter
        )
        if result.status is Status.DIVERGED:
            self._check_result(problem, result)
        self.n_iter_ = result.n_iter
        self._store(result.parameters, sample)
        self._weight_seen, self._hessian = memory.weight, memory.hessian

    # The coefficients.

    def _check_params(self) -> None:
        super()._check_params()
        check_flag(self.warm_start, "warm_start")

    def _fit_labels(self, sample: Sample) -> MixingModel:
        if self.warm_start and hasattr(self, "coef_"):
            _check_same(sample.labels.classes, self.classes_)
            if self.coef_.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {self.n_features_in_} features, but the fit to start from "
                    f"had {self.coef_.shape[1]}. Set warm_start=False."
                )
        return super()._fit_labels(sample)

    def _start(self) -> Array | None:
        return (
            self._parameters() if self.warm_start and hasattr(self, "coef_") else None
        )

    def _parameters(self) -> Array:
        intercept = self.intercept_ * self.fit_intercept
        return np.vstack([self.coef_.T, intercept]).astype(np.float64)

    def _store(self, parameters: Array, sample: Sample) -> None:
        dtype = np.float32 if sample.X.dtype == np.float32 else np.float64
        self.coef_ = parameters[:-1].T.astype(dtype, order="C")
        self.intercept_ = parameters[-1].astype(dtype)
        self._weight_seen, self._hessian = sample.total_weight, None

    def _scores(self, X: Matrix) -> Array:
        return X @ self.coef_.T + self.intercept_

    def _row_width(self) -> int:
        return max(len(self.classes_), min(self.n_features_in_, 1000))

    # Memory-mapped and Dask input.

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if isinstance(X, np.memmap) and X.dtype.kind in "biuf":
            # Blocks are converted as they are read, so the whole is never copied.
            return validate_data(self, X, reset=reset, dtype=None)
        return super()._check_X(X, reset=reset)

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        if not is_dask(X):
            return super()._read_sample(X, y, sample_weight, classes, reset=reset)
        self._check_X(example_row(X), reset=reset)
        return DaskSample.read(X, y, sample_weight, as_mixing(self.mixing), classes)

    def _map_scores(self, X: Any, finish: Callable[[Any, Array], Array]) -> Array:
        if not is_dask(X):
            return super()._map_scores(X, finish)
        check_is_fitted(self)
        # The result is lazy, and must not follow a later fit of this estimator.
        return map_rows(partial(copy.copy(self)._map_scores, finish=finish), X)

    def _tally(self, X: Any, y: Any, sample_weight: Any) -> Array:
        if not is_dask(X):
            return super()._tally(X, y, sample_weight)
        check_is_fitted(self)
        return sum_rows(self._tally, X, y, sample_weight)


def _check_same(classes: Any, known: Any) -> None:
    new, old = sort_classes(classes)[0], sort_classes(known)[0]
    if new.tolist() != old.tolist():
        raise ValueError(
            f"The classes {name_some(new)} are not the estimator's, {name_some(old)}. "
            "List all of them in classes= from the first fit on."
        )
