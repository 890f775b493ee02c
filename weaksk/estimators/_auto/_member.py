"""A public estimator as the automatic classifier tries it, on labels already read."""

import copy
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weaksk._fit._sample import Sample, Splits
from weaksk._utils import Array, Matrix
from weaksk.estimators._base import WeakClassifier
from weaksk.mixing._base import MixingModel, support
from weaksk.mixing._hedged import hedge_of
from weaksk.mixing._patterns import count_sizes


@dataclass(frozen=True)
class Member:
    """An estimator with its rows. Fits on some of them share one kernel map."""

    family: str
    settings: dict[str, Any]
    scale: str | None
    """How the ``TableEncoder`` before it scales."""
    estimator: Any
    X: Matrix
    sample: Sample
    """With the features that the estimator makes of ``X``."""
    mixing: MixingModel

    @classmethod
    def of(
        cls,
        family: str,
        settings: dict[str, Any],
        scale: str | None,
        estimator: WeakClassifier,
        sample: Sample,
        mixing: MixingModel,
    ) -> Self:
        """Take the estimator as far as ``fit`` would before it solves."""
        sample = replace(sample, X=estimator._check_X(sample.X, reset=True))  # noqa: SLF001
        estimator.__dict__.update(
            classes_=mixing.classes_,
            classes_in_=mixing.classes_in_,
            class_support_=sample.sum_labels(partial(support, mixing)),
            _size_counts=sample.sum_labels(count_sizes)
            if mixing.traits.has_sets
            else None,
            hedge_=hedge_of(mixing),
            checked_rows_=sample.answered,
        )
        mapped = estimator._represent(sample, mixing)  # noqa: SLF001
        return cls(family, settings, scale, estimator, sample.X, mapped, mixing)

    def with_params(self, **params: Any) -> Self:
        """Change parameters on which the features do not depend."""
        return replace(self, estimator=copy.copy(self.estimator).set_params(**params))

    def fit(self, sample: Sample | None = None) -> Any:
        """Return a copy of the estimator, fitted on all rows or on some."""
        model = copy.copy(self.estimator)
        with warnings.catch_warnings():  # Held-out rows judge a fit, however it ended.
            warnings.simplefilter("ignore", ConvergenceWarning)
            ended = model._fit(sample or self.sample, self.mixing)  # noqa: SLF001
        model._keep_mixing(ended)  # noqa: SLF001
        return model

    def attempt(self, splits: Splits) -> tuple[Array, int]:
        """Return the held-out log-probabilities, and the most rounds in any fold."""
        is_trees, scores, n_iter = self.family == "boosting", [], 1
        for train, test in splits:
            validated = replace(self.sample, splits=[(train, test)])
            model = self.fit(validated if is_trees else self.sample.take(train))
            scores.append(np.log(model.predict_proba(self.X[test])))
            n_iter = max(n_iter, model.n_iter_) if is_trees else 1
        return np.concatenate(scores), n_iter
