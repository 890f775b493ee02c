"""What the linear and kernel estimators share: scores, a loss and a solver."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksk._dask._chunks import example_row, is_dask, map_rows, sum_rows
from weaksk._dask._sample import DaskSample
from weaksk._fit._em import explain_sets, logistic_em, needs_explaining
from weaksk._fit._pilot import ROUGH_TOL, LogisticPilot, predict
from weaksk._fit._sample import Sample
from weaksk._fit._targets import Targets, keeps_order, loss_object, probabilities
from weaksk._solvers._objective import class_scores
from weaksk._solvers._result import Result
from weaksk._solvers._solve import choose_solver, solve
from weaksk._utils import Array, Matrix, positive, row_blocks, softmax
from weaksk._utils._parameters import check_parameters
from weaksk._utils._progress import progress
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._diagnosis import check_result
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._objectives import Likelihood
from weaksk.losses._base import Loss, has_probabilities
from weaksk.mixing._base import MixingModel
from weaksk.mixing._unstated import as_mixing


class ScoreClassifier(WeakClassifier):
    """Minimises a loss of scores that are linear in some features."""

    _has_e_step = False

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

    def _objective(self) -> Likelihood:
        """Return what makes the targets and the loss."""
        return Likelihood(LogisticPilot(self.C, self.fit_intercept))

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
        objective = self._objective()
        choose_solver(objective.solver, loss_object(objective.loss_name))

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
        return predict(
            self._objective().pilot.fit(replace(sample, start=None), mixing), X
        )

    def _estimate_mixing(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Sample, MixingModel]:
        """The pilot of the sets is also where the fit starts."""
        objective, start = self._objective(), sample.start
        if mixing.is_learned:
            return super()._estimate_mixing(sample, mixing)
        if not (objective.is_hedged and needs_explaining(sample, mixing)):
            return sample, mixing

        def pilot(some: Sample, cautious: MixingModel) -> tuple[Array, Matrix]:
            nonlocal start
            start = replace(objective.pilot, tol=ROUGH_TOL).fit(
                replace(some, start=None), cautious
            )
            return predict(start, some.X), some.X

        mixing = explain_sets(sample, pilot)
        return replace(sample, start=start), mixing

    def _training_proba(self, sample: Sample, mixing: MixingModel) -> Array:
        return logistic_em(sample, mixing, self._objective().pilot)

    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        objective = self._objective()
        targets = objective.targets(sample, mixing)
        problem = targets.problem(self.C, self.fit_intercept)
        with progress(self.verbose, type(self).__name__, self.max_iter) as on_step:
            result = solve(
                problem,
                solver=choose_solver(objective.solver, problem.loss),
                start=targets.sample.start,
                tol=self._tolerance(sample),
                max_iter=self.max_iter,
                on_step=on_step,
            )
        check_result(problem, result, objective.shift)
        self._keep(targets, result)
        self.status_, self.n_passes_ = result.status.name.lower(), result.n_passes
        self.objective_ = float(result.value / problem.penalty)
        return mixing

    def _keep(self, targets: Targets, result: Result) -> None:
        self.loss_, self.n_iter_ = clone(targets.name, safe=False), result.n_iter
        self.recovery_, self.temperature_ = targets.recovery, targets.temperature
        self._shift = targets.shift
        self._store(result.parameters, targets.sample)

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


def _loss_of(model: ScoreClassifier) -> Loss:
    is_fitted = hasattr(model, "loss_")
    return loss_object(model.loss_ if is_fitted else model._objective().loss_name)  # noqa: SLF001


def _probabilities(model: ScoreClassifier, scores: Array) -> Array:
    loss = _loss_of(model)
    wide = class_scores(scores.astype(np.float64), loss)
    if model.temperature_ or not has_probabilities(loss):
        p = softmax(wide / (model.temperature_ or 1))
    else:
        p = probabilities(wide, loss, model.recovery_)
    return positive(p.astype(scores.dtype))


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
