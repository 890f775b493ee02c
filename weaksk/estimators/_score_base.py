"""What the linear and kernel estimators share: scores, a loss and a solver."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksk._dask._chunks import example_row, map_rows, sum_rows
from weaksk._dask._order import is_dask
from weaksk._dask._sample import DaskSample
from weaksk._fit._pilot import pilot
from weaksk._fit._sample import Sample
from weaksk._fit._solver import History, Solver
from weaksk._fit._steps import Fit, Steps
from weaksk._fit._targets import (
    Targets,
    find_temperature,
    keeps_order,
    loss_object,
    probabilities,
)
from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._solve import choose_solver
from weaksk._utils import Array, Matrix, positive, row_blocks, softmax
from weaksk._utils._parameters import check_parameters
from weaksk._utils._threads import threads_for
from weaksk.estimators._base import Task, WeakClassifier
from weaksk.estimators._diagnosis import check_results
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._objectives import Likelihood
from weaksk.losses._base import Loss, has_probabilities
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import as_mixing


class ScoreClassifier(WeakClassifier):
    """Minimises a loss of scores that are linear in some features."""

    _takes_negative_labels = True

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
        checked: Any = None,
    ) -> list[Self]:
        """Fit a copy for each C, reading the data only once.

        The first solve is at a middle value, and each other starts from its neighbour.
        So a copy is the model that :meth:`fit` gives, to within ``tol``, unless a loss
        that is not convex has several optima. All share one kernel map, which is that
        of the largest C. This estimator is left as it is.

        Parameters
        ----------
        {X}
        {y}
        Cs : iterable of float
            The values of C.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.
        {groups}
        {checked}

        Returns
        -------
        list of estimators
            The fitted copies, in the order of ``Cs``.
        """
        return self._path("C", Cs, X, y, sample_weight, groups, checked)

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
        return self._map_scores(X, _decide)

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
        return self._map_scores(X, _choose)

    @available_if(lambda self: has_probabilities(_loss_of(self)))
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
        return self._map_scores(X, _probabilities)

    # Hooks.

    def _objective(self, solver: Solver) -> Likelihood:
        """Return what makes the targets and the loss."""
        return Likelihood(solver, solver)

    def _solver(self, task: Task | None = None) -> Solver:
        """Return the settings of all solves of one fit."""
        name = getattr(self, "solver", "auto")
        bar = type(self).__name__ if self.verbose else ""
        solver = Solver(self.C, self.fit_intercept, name, self.tol, self.max_iter, bar)
        if task and task.history:
            return replace(solver, history=task.history)
        return solver

    @abstractmethod
    def _coefficients(self, parameters: Array, sample: Sample) -> dict[str, Any]:
        """Return the attributes for parameters fitted on the sample's features."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Array:
        """Return the scores of a block of checked rows: one column for two classes."""

    @abstractmethod
    def _row_width(self, X: Matrix) -> int:
        """Return how many numbers it takes to predict one of these rows."""

    # Fitting.

    def _check_params(self) -> None:
        super()._check_params()
        objective = self._objective(self._solver())
        choose_solver(objective.solver.name, loss_object(objective.loss_name))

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
        if not models:
            return []
        Cs = [getattr(model, "C", 1) for model in models]
        shared = clone(models[np.argmax(Cs)])
        task = shared._prepare(*data)  # noqa: SLF001
        histories: dict[int | None, History] = {None: task.history or History()}
        with threads_for(len(task.sample)):
            for at, before in _walk(Cs, getattr(self, "C", 1)).items():
                histories[at] = histories[before].for_next_fit()
                attributes = copy.deepcopy(task.attributes)
                own = Task(task.sample, task.mixing, attributes, histories[at])
                settings = models[at].get_params(deep=False)
                models[at] = copy.copy(shared).set_params(**settings)
                models[at]._fit_task(own)  # noqa: SLF001
        return models

    def _steps(self, task: Task) -> Steps:
        objective = self._objective(self._solver(task))
        fit = partial(self._solve, objective)
        return Steps(fit, partial(pilot, objective.logistic), objective.em)

    def _solve(self, objective: Likelihood, sample: Sample, mixing: MixingModel) -> Fit:
        """Make the targets, and minimise their loss."""
        solver, targets = objective.solver, objective.targets(sample, mixing)
        result = solver.minimise(targets)
        problem = solver.problem(targets)
        check_results(problem, solver.history.results, objective.shift)
        temperature = find_temperature(targets, result.parameters)
        attributes = self._describe(targets, result.parameters) | solver.summary()
        attributes["temperature_"] = temperature
        attributes["objective_"] = float(result.value * self.C * problem.total_weight)

        def predict(X: Matrix) -> Array:
            scores = linear_scores(X, result.parameters)
            return _link(scores, targets.loss, targets.recovery, temperature)

        return Fit(attributes, mixing, predict)

    def _describe(self, targets: Targets, parameters: Array) -> dict[str, Any]:
        """Return the attributes by which a model of these targets predicts."""
        return self._coefficients(parameters, targets.sample) | {
            "loss_": clone(targets.name, safe=False),
            "recovery_": targets.recovery,
            "temperature_": None,
        }

    # Predicting.

    def _map_scores(self, X: Any, finish: Callable[[Self, Array], Array]) -> Array:
        check_is_fitted(self)
        if is_dask(X):
            # The result is lazy, and must not follow a later fit of this estimator.
            frozen = copy.copy(self)
            return map_rows(partial(frozen._map_scores, finish=finish), X)  # noqa: SLF001
        X, blocks = self._check_X(X, reset=False), []
        for rows in row_blocks(X.shape[0], self._row_width(X)):
            with np.errstate(all="ignore"):
                scores = self._scores(X[rows])
            if not np.isfinite(scores).all():
                raise ValueError(
                    "The scores overflow: these features are far larger than those in "
                    "training. Scale them alike."
                )
            blocks.append(finish(self, scores))
        return np.concatenate(blocks)

    def _log_prior(self, X: Any) -> Array:
        return np.asarray(self._map_scores(X, _log_probabilities))

    def _tally(self, X: Any, y: Any, sample_weight: Any) -> Array:
        if not is_dask(X):
            return super()._tally(X, y, sample_weight)
        check_is_fitted(self)
        return sum_rows(self._tally, X, y, sample_weight)


def _walk(Cs: list[float], own: float) -> dict[int, int | None]:
    """Order a path's positions, each with the one from which it starts.

    A strong penalty lets the intercepts rule out a rare class, and a likelihood never
    brings it back. So the walk goes up only from the estimator's own C, or the median.
    """
    order = np.argsort(Cs).tolist()
    least = min(max(own, np.median(Cs)), max(Cs))
    first = sum(least > C for C in Cs)
    down, up = order[first::-1], order[first:]
    steps = [*pairwise(down), *pairwise(up)]
    return {order[first]: None} | {at: before for before, at in steps}


def _loss_of(model: ScoreClassifier) -> Loss:
    if hasattr(model, "loss_"):
        return loss_object(model.loss_)
    return loss_object(model._objective(model._solver()).loss_name)  # noqa: SLF001


def _link(
    scores: Array, loss: Loss, recovery: Array | None, temperature: float | None
) -> Array:
    wide = class_scores(scores.astype(np.float64), loss)
    if temperature or not has_probabilities(loss):
        p = softmax(wide / (temperature or 1))
    else:
        p = probabilities(wide, loss, recovery)
    return positive(p.astype(scores.dtype))


def _probabilities(model: ScoreClassifier, scores: Array) -> Array:
    return _link(scores, _loss_of(model), model.recovery_, model.temperature_)


def _log_probabilities(model: ScoreClassifier, scores: Array) -> Array:
    loss = _loss_of(model)
    if loss.traits.link == "softmax" and model.recovery_ is None:
        return class_scores(scores, loss) / float(model.temperature_ or 1)
    return np.log(_probabilities(model, scores))


def _decide(model: ScoreClassifier, scores: Array) -> Array:
    if model.recovery_ is not None and not keeps_order(model.recovery_):
        scores = np.log(_probabilities(model, scores))
        if len(model.classes_) == 2:
            scores = scores[:, 1:] - scores[:, :1]
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _choose(model: ScoreClassifier, scores: Array) -> Array:
    decision = _decide(model, scores)
    best = decision.argmax(axis=1) if decision.ndim == 2 else decision > 0
    return model.classes_[best.astype(np.intp)]
