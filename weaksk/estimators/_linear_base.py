"""What the linear estimators share: coefficients, and learning batch by batch."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from weaksk._fit._em import rows_to_explain
from weaksk._fit._pilot import predict
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._solvers._online import Memory, learn_batch
from weaksk._solvers._result import Status
from weaksk._utils import Array, Matrix, name_some
from weaksk.estimators._base import undone_on_failure
from weaksk.estimators._diagnosis import check_result
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._score_base import ScoreClassifier
from weaksk.labels._read import sort_classes
from weaksk.mixing._base import MixingModel, refuse_impossible, support
from weaksk.mixing._explanations import CAUTIOUS_HEDGE, uneven_companions
from weaksk.mixing._hedged import Hedged, hedge_of
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._unstated import as_mixing


class LinearClassifier(ScoreClassifier):
    """Scores that are linear in the features as given."""

    warm_start: bool

    coef_: Array
    # The fields of a Memory, as a dict so that saved models hold no private class.
    _memory: dict[str, Any]

    @shared_docs
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Update the model with one more batch of rows.

        Batches should come in random order. There is no learning rate: see
        :doc:`/large_data`.

        Parameters
        ----------
        {X}
        {y}
        classes : array-like of shape (n_classes,), default=None
            All class names, if the first batch does not name them all.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 2 counts as the row given twice.

        Returns
        -------
        self
        """
        with undone_on_failure(self):
            self._check_params()
            _check_partial_fit(self)
            begin = self._resume if hasattr(self, "coef_") else self._begin
            self._learn(*begin(X, y, classes, sample_weight))
        return self

    def _begin(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Array]:
        if classes is not None and self.classes is not None:
            _check_same_classes(classes, self.classes)
        named = classes if self.classes is None else self.classes
        sample = self._read_sample(X, y, sample_weight, named, reset=True)
        mixing = self._resolve_mixing(sample)
        n_scores = 1 if len(self.classes_) == 2 else len(self.classes_)
        zeros = np.zeros((self.n_features_in_ + 1, n_scores))
        self._memory, self._shift = vars(Memory()), 0.0
        self.hedge_, self.checked_rows_ = hedge_of(mixing), sample.answered
        return sample, mixing, zeros

    def _resume(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Array]:
        if classes is not None:
            _check_same_classes(classes, self.classes_)
        sample = self._read_sample(X, y, sample_weight, self.classes_in_, reset=False)
        mixing = as_mixing(self.mixing)
        more = sample.sum_labels(partial(support, mixing))
        self.class_support_ = self.class_support_ + more
        if mixing.is_learned:
            return sample, as_mixing(self.mixing_), _parameters(self)
        if mixing.traits.has_sets:
            self._size_counts = self._size_counts + sample.sum_labels(count_sizes)
        counts = Counts(self._size_counts, self.class_support_)
        return sample, mixing.resolve(sample.labels, counts), _parameters(self)

    def _learn(self, sample: Sample, mixing: MixingModel, start: Array) -> None:
        self._keep_mixing(mixing)
        self.__dict__.pop("_unweighted", None)
        if self.mixing is not None:
            self.hedge_ = hedge_of(mixing)
        sample.check(partial(refuse_impossible, mixing))
        sample, objective = sample.only(mixing.is_observed), self._objective()
        if not sample.total_weight:
            return
        if self.mixing is None and objective.is_hedged:
            self.hedge_ = max(self.hedge_, _stream_hedge(sample, start))
            mixing = Hedged(self.hedge_).resolve(sample.labels)
        targets = objective.batch_targets(sample, mixing, self._shift)
        problem = targets.problem(self.C, self.fit_intercept)
        if not problem.total_weight:
            return
        result, memory = learn_batch(
            problem, start, Memory(**self._memory), tol=self.tol, max_iter=self.max_iter
        )
        if result.status is Status.DIVERGED:
            check_result(problem, result, objective.shift)
        self._keep(targets, result)
        for name in ("status_", "objective_", "n_passes_"):  # They describe a fit.
            self.__dict__.pop(name, None)
        self._memory = memory.__dict__

    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        if self.warm_start and hasattr(self, "coef_"):
            sample = replace(sample, start=_parameters(self))
        self._memory = vars(Memory(fitted_weight=sample.total_weight))
        return super()._fit(sample, mixing)

    def _resolve_mixing(self, sample: Sample) -> MixingModel:
        if self.warm_start and hasattr(self, "coef_"):
            _check_same_classes(sample.labels.classes, self.classes_)
            if self.coef_.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {self.n_features_in_} features, but the fit to start from "
                    f"had {self.coef_.shape[1]}. Set warm_start=False."
                )
        return super()._resolve_mixing(sample)

    def _store(self, parameters: Array, sample: Sample) -> None:
        dtype = np.float32 if sample.X.dtype == np.float32 else np.float64
        self.coef_ = parameters[:-1].T.astype(dtype, order="C")
        self.intercept_ = parameters[-1].astype(dtype)

    def _scores(self, X: Matrix) -> Array:
        return X @ self.coef_.T + self.intercept_

    def _row_width(self, X: Matrix) -> int:
        converted = not sparse.issparse(X) and X.dtype != self.coef_.dtype
        return len(self.classes_) + converted * X.shape[1]

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if isinstance(X, np.memmap) and X.dtype.kind in "biuf":
            # Blocks are converted as they are read, so the whole is never copied.
            return validate_data(self, X, reset=reset, dtype=None)
        return super()._check_X(X, reset=reset)


def _stream_hedge(sample: Sample, parameters: Array) -> float:
    """Return the cautious hedge, as far as a batch shows uneven false candidates.

    A batch is too small to weigh the other explanations of its sets.
    """
    some = rows_to_explain(sample)
    plain = EStep(some, Hedged(0).resolve(some.labels))
    posterior = plain.posterior(predict(parameters, some.X))
    return CAUTIOUS_HEDGE * uneven_companions(
        some.labels.block(), some.weight, posterior
    )


def _parameters(model: LinearClassifier) -> Array:
    """Return the coefficients and the intercepts as the solvers have them."""
    intercept = model.intercept_ * model.fit_intercept
    return np.vstack([model.coef_.T, intercept]).astype(np.float64)


def _check_partial_fit(model: LinearClassifier) -> None:
    """Refuse the settings that need all rows at once."""
    if model.class_prior is not None or model.class_weight is not None:
        raise ValueError(
            "class_prior and class_weight need all rows at once. Call fit, or "
            "set them to None."
        )
    same_kind = type(getattr(model, "mixing_", None)) is type(model.mixing)
    if as_mixing(model.mixing).is_learned and not same_kind:
        raise ValueError(
            f"partial_fit cannot estimate {model.mixing!r}. Call fit on the first "
            "rows; partial_fit then goes on with what it has found."
        )
    if hasattr(model, "mixing_") and not same_kind:
        raise ValueError("The kind of mixing model has changed. Call fit.")


def _check_same_classes(classes: Any, known: Any) -> None:
    """Refuse classes other than those that the coefficients belong to."""
    new, old = sort_classes(classes)[0], sort_classes(known)[0]
    if new.tolist() != old.tolist():
        raise ValueError(
            f"The classes {name_some(new)} are not the estimator's, {name_some(old)}. "
            "List all of them in classes= from the first fit on."
        )
