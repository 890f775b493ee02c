"""Linear fits on inner folds: for posteriors, calibration and learning a mixing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from weaksk._fit._folds import inner_folds
from weaksk._fit._sample import Sample, Splits
from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._solve import solve
from weaksk._utils import Array, Matrix, softmax
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._base import Loss
from weaksk.losses._softmax import Log, MarginalLikelihood
from weaksk.mixing._base import MixingModel

_PILOT_TOL = 1e-3
# With five folds the pilots lose up to two more points on a set of a thousand rows.
_POSTERIOR_FOLDS = 10


@dataclass(frozen=True)
class Goal:
    """A linear fit's rows, the map from their labels to targets, and its objective."""

    sample: Sample
    encode: Callable[[Matrix], Array]
    loss: Loss
    C: float
    fit_intercept: bool = True

    def problem(self) -> Problem:
        """State it for the solvers."""
        sample = self.sample
        return Problem(
            sample.rows(self.encode),
            self.loss,
            len(sample.labels.classes),
            sample.total_weight,
            float(self.C),
            bool(self.fit_intercept),
        )

    def scores(self, X: Matrix, parameters: Array) -> Array:
        """Return a score for each class."""
        return class_scores(linear_scores(X, parameters), self.loss)

    def held_out_scores(
        self, splits: Splits, tol: float, start: Array | None = None
    ) -> list[Array]:
        """Fit each training fold roughly, and return the scores of its test rows."""
        scores = []
        for train, test in splits:
            in_train = np.bincount(train, minlength=len(self.sample))
            problem = replace(self, sample=self.sample.masked(in_train)).problem()
            parameters = np.zeros((problem.rows.shape[1] + 1, problem.n_scores))
            if problem.total_weight:
                parameters = solve(problem, start=start, tol=tol).parameters
            scores.append(self.scores(self.sample.take(test).collect().X, parameters))
        return scores


def linear_pilot(
    C: float, fit_intercept: bool, sample: Sample, mixing: MixingModel
) -> Callable[[Matrix], Array]:
    """Fit a logistic model roughly, and return what gives its probabilities."""
    goal = Goal(sample, mixing.likelihood_rows, MarginalLikelihood(), C, fit_intercept)
    if not mixing.has_likelihood:
        goal = replace(goal, encode=np.asarray, loss=Log())
    parameters = solve(goal.problem(), tol=_PILOT_TOL).parameters
    return lambda X: softmax(class_scores(linear_scores(X, parameters), Log()))


def out_of_fold_posteriors(
    sample: Sample, mixing: MixingModel, C: float, fit_intercept: bool
) -> Array:
    """Return each row's posterior under a logistic model of the other folds.

    The folds start from the fit of all rows, so that they share its local optimum.
    """
    rows = sample.by_row(lambda y, _: mixing.likelihood_rows(y)).astype(np.float64)
    scores = np.zeros(rows.shape)
    if np.count_nonzero(rows) > len(rows):
        loss = MarginalLikelihood()
        goal = Goal(sample, mixing.likelihood_rows, loss, C, fit_intercept)
        start = solve(goal.problem(), tol=_PILOT_TOL).parameters
        splits = inner_folds(sample, mixing, _POSTERIOR_FOLDS)
        held = np.concatenate([test for _, test in splits])
        scores[held] = np.concatenate(goal.held_out_scores(splits, _PILOT_TOL, start))
    return compute_posterior(scores, rows)
