"""A public estimator as the automatic classifier tries it, on labels already read."""

# A member takes the steps of its fit one by one, to share them among the folds.
# ruff: noqa: SLF001

import copy
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weaksk._fit._sample import Sample, Splits
from weaksk._utils import Array, Matrix
from weaksk.estimators._base import Task, WeakClassifier


@dataclass(frozen=True)
class Member:
    """An estimator with its rows. Fits on some of them share one kernel map."""

    family: str
    settings: dict[str, Any]
    scale: str | None
    """How the ``TableEncoder`` before it scales."""
    estimator: Any
    X: Matrix
    task: Task
    """With the features that the estimator makes of ``X``."""

    @classmethod
    def of(
        cls,
        family: str,
        settings: dict[str, Any],
        scale: str | None,
        estimator: WeakClassifier,
        task: Task,
    ) -> Self:
        """Let the estimator make its features, as ``fit`` does after reading."""
        X = estimator._check_X(task.sample.X, reset=True)
        task = estimator._represent(task._replace(sample=replace(task.sample, X=X)))
        return cls(family, settings, scale, estimator, X, task)

    @property
    def sample(self) -> Sample:
        return self.task.sample

    def with_params(self, **params: Any) -> Self:
        """Change parameters on which the features do not depend."""
        return replace(self, estimator=copy.copy(self.estimator).set_params(**params))

    def fit(self, sample: Sample | None = None) -> Any:
        """Return a copy of the estimator, fitted on all rows or on some."""
        steps = self.estimator._steps(self.task)
        with warnings.catch_warnings():  # Held-out rows judge a fit, however it ended.
            warnings.simplefilter("ignore", ConvergenceWarning)
            fit = steps.fit(sample or self.sample, self.task.mixing)
        attributes = self.task.attributes | fit.attributes
        return copy.copy(self.estimator)._keep(attributes, fit.mixing)

    def attempt(self, splits: Splits) -> tuple[Array, int]:
        """Return the held-out log-probabilities, and the most rounds in any fold."""
        is_trees, scores, n_iter = self.family == "boosting", [], 1
        for train, test in splits:
            validated = replace(self.sample, splits=[(train, test)])
            model = self.fit(validated if is_trees else self.sample.take(train))
            scores.append(np.log(model.predict_proba(self.X[test])))
            n_iter = max(n_iter, model.n_iter_) if is_trees else 1
        return np.concatenate(scores), n_iter
