"""Fitting a linear estimator one batch of rows at a time."""

from functools import partial
from typing import Any, Self

import numpy as np

from weaksk._solvers._online import Memory, learn_batch
from weaksk._solvers._result import Status
from weaksk._utils import Array
from weaksk.estimators._base import observed, support
from weaksk.estimators._linear_scores import LinearScores, check_same_classes
from weaksk.estimators._sample import Sample
from weaksk.mixing._base import MixingModel
from weaksk.mixing._patterns import count_sizes
from weaksk.mixing._unstated import as_mixing


class OnlineLinearScores(LinearScores):
    """Linear scores that can go on learning."""

    # The fields of a Memory, as a dict so that saved models hold no private class.
    _memory: dict[str, Any]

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
            draft._check_mixing()
            begin = draft._resume if hasattr(draft, "coef_") else draft._begin
            draft._learn(*begin(X, y, classes, sample_weight))
        return self

    def _check_mixing(self) -> None:
        same_kind = type(getattr(self, "mixing_", None)) is type(self.mixing)
        if as_mixing(self.mixing)._is_learned and not same_kind:
            raise ValueError(
                f"partial_fit cannot estimate {self.mixing!r}. Call fit on the first "
                "rows; partial_fit then goes on with what it has found."
            )
        if hasattr(self, "mixing_") and not same_kind:
            raise ValueError("The kind of mixing model has changed. Call fit.")

    def _begin(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Array]:
        if classes is not None and self.classes is not None:
            check_same_classes(classes, self.classes)
        named = classes if self.classes is None else self.classes
        sample = self._read_sample(X, y, sample_weight, named, reset=True)
        mixing = self._fit_labels(sample)
        n_scores = 1 if len(self.classes_) == 2 else len(self.classes_)
        zeros = np.zeros((self.n_features_in_ + 1, n_scores))
        self._memory = vars(Memory())
        return sample, mixing, zeros

    def _resume(
        self, X: Any, y: Any, classes: Any, sample_weight: Any
    ) -> tuple[Sample, MixingModel, Array]:
        if classes is not None:
            check_same_classes(classes, self.classes_)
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
        return sample, mixing, self._parameters()

    def _learn(self, sample: Sample, mixing: MixingModel, start: Array) -> None:
        self.mixing_ = None if self.mixing is None else mixing
        sample = observed(sample, mixing)
        if not sample.total_weight:
            return
        problem = self._problem(sample, mixing)
        if not problem.total_weight:
            return
        result, memory = learn_batch(
            problem, start, Memory(**self._memory), tol=self.tol, max_iter=self.max_iter
        )
        if result.status is Status.DIVERGED:
            self._check_result(problem, result)
        self.n_iter_ = result.n_iter
        self._store(result.parameters, sample)
        self._memory = vars(memory)

    def _fit(self, sample: Sample, mixing: MixingModel) -> None:
        super()._fit(sample, mixing)
        self._memory = vars(Memory(fitted_weight=sample.total_weight))
