"""What the linear estimators share: coefficients, and data of any size."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._utils import Array, Matrix, name_some
from weaksk.estimators._dask import DaskSample, example_row, is_dask, map_rows, sum_rows
from weaksk.estimators._parameters import check_flag
from weaksk.estimators._sample import Sample
from weaksk.estimators._scores import ScoreClassifier
from weaksk.labels._read import sort_classes
from weaksk.mixing._base import MixingModel
from weaksk.mixing._unstated import as_mixing


class LinearScores(ScoreClassifier):
    """Scores that are linear in the features as given."""

    warm_start: bool

    coef_: Array

    def _check_params(self) -> None:
        super()._check_params()
        check_flag(self.warm_start, "warm_start")

    def _fit_labels(self, sample: Sample) -> MixingModel:
        if self.warm_start and hasattr(self, "coef_"):
            check_same_classes(sample.labels.classes, self.classes_)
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

    def _scores(self, X: Matrix) -> Array:
        return X @ self.coef_.T + self.intercept_

    def _row_width(self, X: Matrix) -> int:
        converted = not sparse.issparse(X) and X.dtype != self.coef_.dtype
        return len(self.classes_) + converted * X.shape[1]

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


def check_same_classes(classes: Any, known: Any) -> None:
    """Refuse classes other than those that the coefficients belong to."""
    new, old = sort_classes(classes)[0], sort_classes(known)[0]
    if new.tolist() != old.tolist():
        raise ValueError(
            f"The classes {name_some(new)} are not the estimator's, {name_some(old)}. "
            "List all of them in classes= from the first fit on."
        )
