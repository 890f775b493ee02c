"""What the linear and kernel estimators share: scores, a loss and a solver."""

import copy
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksk._solvers._objective import class_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result, Status
from weaksk._solvers._solve import solve
from weaksk._utils import Array, Matrix, row_blocks, softmax
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._joint import learn_mixing, linear_pilot
from weaksk.estimators._parameters import check_flag, check_number
from weaksk.estimators._progress import progress
from weaksk.estimators._sample import Sample
from weaksk.estimators._targets import keeps_order, probabilities
from weaksk.losses._base import Loss
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing._base import MixingModel


class ScoreClassifier(WeakClassifier):
    """Minimises a loss of scores that are linear in some features.

    The loss here is the marginal likelihood; ``ConvexClassifier`` replaces it.
    """

    C: float
    fit_intercept: bool
    tol: float
    max_iter: int

    intercept_: Array
    n_iter_: int

    def fit_path(
        self, X: Any, y: Any, Cs: Iterable[float], sample_weight: Any = None
    ) -> list[Self]:
        """Fit a copy for each C, reading the data and mapping the kernel only once.

        Each copy is the model that :meth:`fit` gives at that C. This estimator is
        left as it is.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as in :meth:`fit`.
        Cs : iterable of float
            The values of C.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.

        Returns
        -------
        list of estimators
            The fitted copies, in the order of ``Cs``.
        """
        if not np.iterable(Cs):
            raise ValueError(f"Cs must be a list of numbers; got {Cs!r}.")
        Cs = list(Cs)
        for C in Cs:
            check_number(C, "C", strict=True)
        shared = clone(self)
        prepared = shared._prepare(X, y, sample_weight)
        models = [copy.deepcopy(shared).set_params(C=C) for C in Cs]
        for model in models:
            model._fit_prepared(*prepared)
        return models

    def decision_function(self, X: Any) -> Array:
        """Return scores that rank the classes as the probabilities do.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) with two classes
            With two classes, a positive score stands for ``classes_[1]``.
        """
        return self._map_scores(X, ScoreClassifier._decide)

    def predict(self, X: Any) -> Array:
        """Return the best class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._map_scores(X, ScoreClassifier._choose)

    @available_if(lambda self: self._loss()._has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each true class.

        It is absent for the plain hinge losses, which determine no probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        return self._map_scores(X, ScoreClassifier._probabilities)

    # Hooks for the kind of features.

    @abstractmethod
    def _store(self, parameters: Array, sample: Sample) -> None:
        """Set the coefficients, from parameters fitted on the sample's features."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Array:
        """Return the scores of a block of checked rows: one column for two classes."""

    def _start(self) -> Array | None:
        return None

    @abstractmethod
    def _row_width(self, X: Matrix) -> int:
        """Return how many numbers it takes to predict one of these rows."""

    # Hooks for the kind of loss.

    def _loss(self) -> Loss:
        return MarginalLikelihood()

    def _solver(self) -> str:
        return "lbfgs"

    def _fit_targets(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Sample, Callable[[Matrix], Array]]:
        """Return the rows that count, and the map from their labels to targets."""
        return sample, mixing._likelihood_rows

    def _recovery(self) -> Array | None:
        """Return the matrix that takes fitted probabilities to true ones, if any."""
        return None

    def _check_result(self, problem: Problem, result: Result) -> None:
        if result.status is Status.DIVERGED:
            raise ValueError(f"The fit diverged. {result.status.value}")
        if result.status is not Status.CONVERGED:
            warnings.warn(
                f"The solver did not converge in {result.n_iter} iterations. "
                f"{result.status.value}",
                ConvergenceWarning,
                stacklevel=2,
            )

    # Fitting.

    def _check_params(self) -> None:
        check_number(self.C, "C", strict=True)
        check_number(self.tol, "tol")
        check_number(self.max_iter, "max_iter", low=1, integer=True)
        check_flag(self.fit_intercept, "fit_intercept")

    def _learn_mixing(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        pilot = partial(linear_pilot, C=self.C, fit_intercept=self.fit_intercept)
        return learn_mixing(sample, mixing, pilot)

    def _problem(self, sample: Sample, mixing: MixingModel) -> Problem:
        sample, encode = self._fit_targets(sample, mixing)
        return Problem(
            sample.rows(encode),
            self._loss(),
            len(self.classes_),
            sample.total_weight,
            float(self.C),
            bool(self.fit_intercept),
        )

    def _fit(self, sample: Sample, mixing: MixingModel) -> None:
        problem = self._problem(sample, mixing)
        with progress(self.verbose, type(self).__name__, self.max_iter) as on_step:
            result = solve(
                problem,
                solver=self._solver(),
                start=self._start(),
                tol=self.tol,
                max_iter=self.max_iter,
                on_step=on_step,
            )
        self._check_result(problem, result)
        self.n_iter_ = result.n_iter
        self._store(result.parameters, sample)

    # Predicting.

    def _map_scores(self, X: Any, finish: Callable[[Any, Array], Array]) -> Array:
        check_is_fitted(self)
        X = self._check_X(X, reset=False)
        blocks = row_blocks(X.shape[0], self._row_width(X))
        return np.concatenate(
            [finish(self, self._finite_scores(X[rows])) for rows in blocks]
        )

    def _finite_scores(self, X: Matrix) -> Array:
        with np.errstate(all="ignore"):
            scores = self._scores(X)
        if not np.isfinite(scores).all():
            raise ValueError(
                "The scores overflow: these features are far larger than those in "
                "training. Scale them alike."
            )
        return scores

    def _probabilities(self, scores: Array) -> Array:
        loss = self._loss()
        wide = class_scores(scores.astype(np.float64), loss)
        if loss._has_probabilities:
            p = probabilities(wide, loss, self._recovery())
        else:
            p = softmax(wide)
        return np.maximum(p, np.finfo(scores.dtype).tiny).astype(
            scores.dtype, order="C"
        )

    def _decide(self, scores: Array) -> Array:
        recovery = self._recovery()
        if recovery is not None and not keeps_order(recovery):
            scores = np.log(self._probabilities(scores))
            if len(self.classes_) == 2:
                scores = scores[:, 1:] - scores[:, :1]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _choose(self, scores: Array) -> Array:
        decision = self._decide(scores)
        best = decision.argmax(axis=1) if decision.ndim == 2 else decision > 0
        return self.classes_[best.astype(np.intp)]

    def _log_probabilities(self, scores: Array) -> Array:
        loss = self._loss()
        if loss._softmax_link and self._recovery() is None:
            return class_scores(scores, loss)
        return np.log(self._probabilities(scores))

    def _log_prior(self, X: Any) -> Array:
        return np.asarray(self._map_scores(X, ScoreClassifier._log_probabilities))
