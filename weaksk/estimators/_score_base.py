"""What the linear and kernel estimators share: scores, a loss and a solver."""

import copy
from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksk._dask._chunks import example_row, is_dask, map_rows, sum_rows
from weaksk._dask._sample import DaskSample
from weaksk._fit._held_out import linear_pilot
from weaksk._fit._posteriors import as_targets, posteriors, predict_all
from weaksk._fit._recipe import Plan, Recipe, loss_object
from weaksk._fit._sample import Sample
from weaksk._fit._targets import keeps_order, probabilities
from weaksk._solvers._objective import class_scores
from weaksk._solvers._result import Result
from weaksk._solvers._solve import choose_solver, solve
from weaksk._utils import Array, Matrix, positive, row_blocks, softmax
from weaksk._utils._parameters import check_parameters
from weaksk._utils._progress import progress
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._diagnosis import check_result
from weaksk.estimators._docs import shared_docs
from weaksk.losses._base import Loss, has_probabilities
from weaksk.mixing._base import MixingModel
from weaksk.mixing._unstated import as_mixing


class ScoreClassifier(WeakClassifier):
    """Minimises the loss that a ``Recipe`` gives, of scores linear in some features."""

    C: float
    fit_intercept: bool
    tol: float
    max_iter: int

    intercept_: Array
    loss_: Any
    recovery_: Array | None
    temperature_: float | None

    @shared_docs
    def fit_path(
        self,
        X: Any,
        y: Any,
        Cs: Iterable[float],
        sample_weight: Any = None,
        groups: Any = None,
    ) -> list[Self]:
        """Fit a copy for each C, reading the data only once.

        Each copy is the model that :meth:`fit` gives at that C. A kernel map that does
        not follow C is shared too. This estimator is left as it is.

        Parameters
        ----------
        {X}
        {y}
        Cs : iterable of float
            The values of C.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.
        {groups}

        Returns
        -------
        list of estimators
            The fitted copies, in the order of ``Cs``.
        """
        return self._path("C", Cs, X, y, sample_weight, groups)

    @shared_docs
    def decision_function(self, X: Any) -> Array:
        """Return scores that rank the classes as the probabilities do.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) with two classes
            With two classes, a positive score stands for ``classes_[1]``.
        """
        return self._map_scores(X, "_decide")

    @shared_docs
    def predict(self, X: Any) -> Array:
        """Return the best class of each row.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._map_scores(X, "_choose")

    @available_if(lambda self: has_probabilities(self._loss()))
    @shared_docs
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each true class.

        It is absent for the plain hinge losses, which determine no probabilities.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        return self._map_scores(X, "_probabilities")

    # Hooks.

    def _recipe(self) -> Recipe:
        """Return the settings of the loss: by default, the labels' likelihood."""
        return Recipe(self.C, self.fit_intercept, self.mixing is not None)

    @abstractmethod
    def _store(self, parameters: Array, sample: Sample) -> None:
        """Set the coefficients, from parameters fitted on the sample's features."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Array:
        """Return the scores of a block of checked rows: one column for two classes."""

    @abstractmethod
    def _row_width(self, X: Matrix) -> int:
        """Return how many numbers it takes to predict one of these rows."""

    def _tolerance(self, sample: Sample) -> float:
        return self.tol

    # Fitting.

    def _check_params(self) -> None:
        super()._check_params()
        recipe = self._recipe()
        choose_solver(recipe.solver, loss_object(recipe.losses[0]))

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        if not is_dask(X):
            return super()._read_sample(X, y, sample_weight, classes, reset=reset)
        self._check_X(example_row(X), reset=reset)
        return DaskSample.read(X, y, sample_weight, as_mixing(self.mixing), classes)

    def _path(self, name: str, values: Any, *data: Any) -> list[Self]:
        """Fit a copy for each value of the penalty, on data that is prepared once."""
        if not np.iterable(values):
            raise ValueError(f"{name}s must be a list of numbers; got {values!r}.")
        models = [clone(self).set_params(**{name: value}) for value in values]
        for model in models:
            check_parameters(model.get_params(deep=False))
        return self._fit_together(models, data)

    def _fit_together(self, models: list[Self], data: tuple[Any, ...]) -> list[Self]:
        shared = clone(self)
        prepared = shared._prepare(*data)  # noqa: SLF001
        for model in models:
            model.__dict__.update(
                copy.deepcopy(vars(shared)), **model.get_params(False)
            )
            model._fit_prepared(*prepared)  # noqa: SLF001
        return models

    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        recipe = self._recipe()
        return linear_pilot(recipe.C, recipe.fit_intercept, sample, mixing)(X)

    def _beliefs(self, sample: Sample, mixing: MixingModel, rounds: int) -> Array:
        """A logistic model's, which go on learning from the rows' posteriors."""
        recipe = self._recipe()
        pilot = partial(linear_pilot, recipe.pilot_C * recipe.C, recipe.fit_intercept)
        predict = pilot(sample.only(mixing.is_observed), mixing)
        for _ in range(rounds):
            posterior = posteriors(sample, mixing, predict_all(sample, predict))
            predict = pilot(*as_targets(sample, posterior))
        return predict_all(sample, predict)

    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        recipe = self._recipe()
        plan = recipe.best_plan(sample, mixing)
        problem = plan.goal.problem()
        with progress(self.verbose, type(self).__name__, self.max_iter) as on_step:
            result = solve(
                problem,
                solver=choose_solver(recipe.solver, problem.loss),
                start=sample.start,
                tol=self._tolerance(sample),
                max_iter=self.max_iter,
                on_step=on_step,
            )
        check_result(problem, result, recipe.shift)
        self._keep(plan, result, sample)
        self.status_, self.n_passes_ = result.status.name.lower(), result.n_passes
        self.objective_ = float(result.value / problem.penalty)
        return mixing

    def _keep(self, plan: Plan, result: Result, sample: Sample) -> None:
        self.loss_, self.n_iter_ = clone(plan.loss, safe=False), result.n_iter
        self.recovery_, self.temperature_ = plan.recovery, plan.temperature
        self._shift = plan.shift
        self._store(result.parameters, sample)

    # Predicting.

    def _loss(self) -> Loss:
        is_fitted = hasattr(self, "loss_")
        return loss_object(self.loss_ if is_fitted else self._recipe().losses[0])

    def _map_scores(self, X: Any, finish: str) -> Array:
        check_is_fitted(self)
        if is_dask(X):
            # The result is lazy, and must not follow a later fit of this estimator.
            frozen = copy.copy(self)
            return map_rows(partial(frozen._map_scores, finish=finish), X)  # noqa: SLF001
        X = self._check_X(X, reset=False)
        blocks = row_blocks(X.shape[0], self._row_width(X))
        return np.concatenate(
            [getattr(self, finish)(self._finite_scores(X[rows])) for rows in blocks]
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
        if self.temperature_ or not has_probabilities(loss):
            p = softmax(wide / (self.temperature_ or 1))
        else:
            p = probabilities(wide, loss, self.recovery_)
        return positive(p.astype(scores.dtype))

    def _decide(self, scores: Array) -> Array:
        if self.recovery_ is not None and not keeps_order(self.recovery_):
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
        if loss.traits.link == "softmax" and self.recovery_ is None:
            return class_scores(scores, loss) / float(self.temperature_ or 1)
        return np.log(self._probabilities(scores))

    def _log_prior(self, X: Any) -> Array:
        return np.asarray(self._map_scores(X, "_log_probabilities"))

    def _tally(self, X: Any, y: Any, sample_weight: Any) -> Array:
        if not is_dask(X):
            return super()._tally(X, y, sample_weight)
        check_is_fitted(self)
        return sum_rows(self._tally, X, y, sample_weight)
