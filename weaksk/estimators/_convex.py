"""The choice of loss, virtual labels and solver in the convex estimators."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from weaksk._solvers._objective import linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result
from weaksk._solvers._rows import Terms
from weaksk._solvers._solve import choose_solver
from weaksk._utils import Array, Matrix
from weaksk.estimators._parameters import check_flag, is_name
from weaksk.estimators._sample import Sample
from weaksk.estimators._scores import ScoreClassifier
from weaksk.estimators._targets import recovery_matrix, virtual_targets
from weaksk.losses._base import Loss
from weaksk.losses._names import as_loss
from weaksk.mixing._base import MixingModel

# Scores that vary by less than this, against a margin of 1, are all but constant.
_FLAT = 0.1


class ConvexClassifier(ScoreClassifier):
    """Minimises a loss of virtual labels, or of the candidates' mean score."""

    # What loss="auto" is when something is stated about the mixing, and when not.
    _stated_loss: ClassVar[str]
    _unstated_loss: ClassVar[str]

    loss: str | Loss
    virtual_labels: Any
    shift: bool
    solver: str

    loss_: str | Loss
    recovery_: Array | None

    def _chosen_loss(self) -> str | Loss:
        if not is_name(self.loss, "auto"):
            return self.loss
        unstated = self.mixing is None and is_name(self.virtual_labels, "auto")
        return self._unstated_loss if unstated else self._stated_loss

    def _loss(self) -> Loss:
        return as_loss(self.loss_ if hasattr(self, "loss_") else self._chosen_loss())

    def _solver(self) -> str:
        return choose_solver(self.solver, self._loss())

    def _recovery(self) -> Array | None:
        return self.recovery_

    def _check_params(self) -> None:
        super()._check_params()
        check_flag(self.shift, "shift")
        self.loss_ = clone(self._chosen_loss(), safe=False)
        self._solver()

    def _fit_labels(self, sample: Sample) -> MixingModel:
        self._shift = 0.0
        return super()._fit_labels(sample)

    def _fit_targets(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Sample, Callable[[Matrix], Array]]:
        loss = self._loss()
        if loss._targets == "virtual":
            least = self._shift if self.shift else None
            encoding, self._shift = virtual_targets(
                sample, mixing, self.virtual_labels, loss, least
            )
            self.recovery_ = recovery_matrix(encoding.G, loss)
            return sample, encoding.encode
        if not (
            mixing._has_sets and is_name(self.virtual_labels, "auto", "candidates")
        ):
            raise ValueError(
                f"loss={self.loss_!r} works on the candidate sets themselves, without "
                f'virtual labels. Leave loss="auto", or use {self._stated_loss!r}.'
            )
        self.recovery_ = None
        return sample.only(mixing._is_informative), np.asarray

    def _check_result(self, problem: Problem, result: Result) -> None:
        super()._check_result(problem, result)
        if not self.shift and result.value < 0 and problem.loss._needs_shift(-1, 0):
            warnings.warn(
                "The objective ended below zero, which true labels never allow: the "
                "fit is chasing negative virtual labels. Use shift=True or a lower C.",
                stacklevel=2,
            )
        if not problem.loss._smooth and _spread(problem, result.parameters) < _FLAT:
            warnings.warn(
                "The plain hinge collapsed to a nearly constant model, as it does when "
                "few rows have a single candidate or C is tiny. Use the squared hinge: "
                'loss="ova_squared_hinge".',
                stacklevel=2,
            )


def _spread(problem: Problem, parameters: Array) -> float:
    """Return the root mean variance of the scores over some of the training rows."""
    count, first, second = problem.rows.probe(partial(_score_moments, parameters))
    return float(np.sqrt(abs(np.mean(second / count - (first / count) ** 2))))


def _score_moments(parameters: Array, X: Matrix, weight: Array | None) -> Terms:
    scores = linear_scores(X[:: max(1, X.shape[0] // 2000)], parameters)
    return len(scores), scores.sum(axis=0), (scores**2).sum(axis=0)
