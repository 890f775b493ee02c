"""What the linear estimators share: coefficients, and learning batch by batch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from weaksk._fit._answers import answers_as_labels, with_answers
from weaksk._fit._em import as_soft_labels, count_sample
from weaksk._fit._learn_mixing import (
    scale_free_pilot,
    without_memorising,
    would_memorise,
)
from weaksk._fit._pilot import likelihood_targets, with_posteriors
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._solver import History, Solver
from weaksk._fit._steps import Fit, Steps
from weaksk._fit._targets import Earlier, Targets
from weaksk._solvers._online import Memory, learn_batch
from weaksk._solvers._result import Result, Status
from weaksk._utils import Array, Matrix, name_some
from weaksk._utils._parameters import is_name
from weaksk.estimators._base import Task, label_attributes, undone_on_failure
from weaksk.estimators._diagnosis import check_counts, check_results
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._score_base import ScoreClassifier
from weaksk.labels._read import sort_classes
from weaksk.losses._names import as_loss
from weaksk.mixing._base import MixingModel, refuse_impossible
from weaksk.mixing._hedged import as_mixing
from weaksk.mixing._patterns import (
    add_counts,
    counts_from_state,
    counts_to_state,
)


class LinearClassifier(ScoreClassifier):
    """Scores that are linear in the features as given."""

    l1_ratio: float
    warm_start: bool

    coef_: Array
    # What partial_fit goes on from: the "memory" of the rows so far, the "shift", and
    # the "logistic" model's parameters and memory. They are dicts, so that no private
    # class is saved.
    _stream: dict[str, Any]

    @shared_docs
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        checked: Any = None,
    ) -> Self:
        """Update the model with one more batch of rows.

        Batches should come in random order. There is no learning rate, and ``solver``
        plays no part: see :doc:`/large_data`.

        Parameters
        ----------
        {X}
        {y}
        classes : array-like of shape (n_classes,), default=None
            All class names, if the first batch does not name them all.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 2 counts as the row given twice.
        checked : DataFrame, array-like of shape (n_rows,), or list, default=None
            An expert's answers for this batch, as for ``fit``. Here they only take the
            place of their own rows' labels.

        Returns
        -------
        self
        """
        with undone_on_failure(self):
            self._check_params()
            _check_partial_fit(self)
            is_first = not hasattr(self, "coef_")
            task = self._read_batch(X, y, classes, sample_weight, checked, is_first)
            for part in _split_batch(task):
                self._keep(task.attributes | self._learn_batch(part), task.mixing)
            for name in ("status_", "objective_", "n_passes_"):  # They describe a fit.
                self.__dict__.pop(name, None)
        return self

    def _read_batch(
        self,
        X: Any,
        y: Any,
        classes: Any,
        sample_weight: Any,
        checked: Any,
        is_first: bool,
    ) -> Task:
        """Read a batch, and resolve the mixing model on all labels so far."""
        known = self.classes if is_first else self.classes_in_
        if classes is not None and known is not None:
            _check_same_classes(classes, known)
        named = classes if known is None else known
        sample = self._read_sample(X, y, sample_weight, named, reset=is_first)
        sample = with_answers(sample, checked, X, y)
        mixing = as_mixing(self.mixing)
        counts = count_sample(sample, mixing)
        attributes = label_attributes(sample, counts)
        if is_first:
            check_counts(sample, counts)
        else:
            attributes["class_support_"] += self.class_support_
            earlier = counts_from_state(self._counts)
            # If pairs are needed and were not counted so far, counting starts anew.
            if earlier.pairs is not None or counts.pairs is None:
                counts = add_counts(earlier, counts)
            attributes["_counts"] = counts_to_state(counts)
        if mixing.is_learned:
            sample, mixing = self._rate_batch(sample, X, y)
        else:
            mixing = mixing.resolve(sample.labels, counts)
        sample.check(partial(refuse_impossible, mixing))
        return Task(sample, mixing, attributes)

    def _rate_batch(self, sample: Sample, X: Any, y: Any) -> tuple[Sample, MixingModel]:
        """Let the mixing model learn from rows that the classifier has not yet seen."""
        sample = replace(sample, labels=self.mixing_.read(y, self.classes_in_))
        sample.check(partial(refuse_impossible, self.mixing_))
        weight = sample.only(self.mixing_.is_observed).weight
        if not weight.any():
            return sample, self.mixing_
        proba = self.predict_proba(X)
        return sample, self.mixing_._update(sample.labels, weight, proba)  # noqa: SLF001

    def _steps(self, task: Task) -> Steps:
        task = task._replace(history=task.history or History())
        steps, objective = super()._steps(task), self._objective(self._solver(task))
        solver = objective.logistic

        # The likelihood would memorise wrong labels, so posteriors take their place.
        def fit(sample: Sample, mixing: MixingModel) -> Fit:
            if not (
                objective.takes_posteriors(mixing)
                and would_memorise(sample, mixing, self.C)
            ):
                return steps.fit(sample, mixing)
            sample = sample.weighted()
            posterior = EStep(sample, mixing).posterior(
                without_memorising(solver, sample, mixing)
            )
            return steps.fit(*as_soft_labels(sample, posterior))._replace(mixing=mixing)

        def em(sample: Sample, mixing: MixingModel) -> Array:
            if len(sample.answered) and would_memorise(sample, mixing, self.C):
                return without_memorising(solver, sample, mixing)
            return objective.em(sample, mixing)

        return steps._replace(fit=fit, em=em, rater=partial(scale_free_pilot, solver))

    def _learn_batch(self, task: Task) -> dict[str, Any]:
        """Update the model, and first the logistic one if it makes the targets."""
        sample, mixing = task.sample, task.mixing
        objective = self._objective(self._solver())
        stream = getattr(self, "_stream", {})
        start = _parameters(self) if hasattr(self, "coef_") else None
        if not sample.total_weight:
            return {}
        name, logistic = objective.loss_name, stream.get("logistic")
        if not objective.fits_posteriors(mixing):
            seen = Memory(**stream.get("memory", {}))
            weight = seen.fitted_weight + seen.batch_weight
            earlier = Earlier(stream.get("shift", 0), weight)
            targets = objective.row_targets(sample, mixing, earlier)
        elif is_name(name, "log"):  # The two models are then one.
            targets = replace(likelihood_targets(sample, mixing), name=name)
        else:
            first = likelihood_targets(sample, mixing)
            result, memory = _update(objective.logistic, first, *logistic or (None, {}))
            logistic = result.parameters, memory
            sample = with_posteriors(sample, mixing, result.parameters)
            targets = Targets(sample, np.asarray, as_loss(name), name)
        if not targets.sample.total_weight:
            return {}
        result, memory = _update(
            objective.solver, targets, start, stream.get("memory", {})
        )
        shift = targets.shift or stream.get("shift", 0)
        stream = {"memory": memory, "shift": shift, "logistic": logistic}
        attributes = self._describe(targets, result.parameters)
        return attributes | {"n_iter_": result.n_iter, "_stream": stream}

    def _solver(self, task: Task | None = None) -> Solver:
        return replace(super()._solver(task), l1_ratio=self.l1_ratio)

    def _represent(self, task: Task) -> Task:
        if not (self.warm_start and hasattr(self, "coef_")):
            return task
        _check_same_classes(task.sample.labels.classes, self.classes_)
        if self.coef_.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {self.n_features_in_} features, but the fit to start from "
                f"had {self.coef_.shape[1]}. Set warm_start=False."
            )
        return task._replace(sample=replace(task.sample, start=_parameters(self)))

    def _describe(self, targets: Targets, parameters: Array) -> dict[str, Any]:
        memory = vars(Memory(fitted_weight=targets.sample.total_weight))
        logistic = None if targets.logistic is None else (targets.logistic, memory)
        stream = {"memory": memory, "shift": targets.shift, "logistic": logistic}
        return super()._describe(targets, parameters) | {"_stream": stream}

    def _coefficients(self, parameters: Array, sample: Sample) -> dict[str, Any]:
        dtype = np.float32 if sample.X.dtype == np.float32 else np.float64
        coef = parameters[:-1].T.astype(dtype, order="C")
        return {"coef_": coef, "intercept_": parameters[-1].astype(dtype)}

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


def _update(
    solver: Solver, targets: Targets, start: Array | None, memory: dict[str, Any]
) -> tuple[Result, dict[str, Any]]:
    """Learn one batch; return the result, and what is remembered of all so far."""
    problem = solver.problem(targets)
    if start is None:
        start = np.zeros((problem.rows.shape[1] + 1, problem.n_scores))
    result, remembered = learn_batch(
        problem, start, Memory(**memory), tol=solver.tol, max_iter=solver.max_iter
    )
    if result.status is Status.DIVERGED:
        check_results(problem, [result], shift=True)
    return result, vars(remembered)


def _split_batch(task: Task) -> Iterator[Task]:
    """Yield the answered rows, whose labels are then exact, and the other rows."""
    sample, mixing, attributes, _ = task
    if len(rows := sample.answered):
        known, exact = answers_as_labels(sample, rows)
        yield Task(known, exact, attributes)
        sample = sample.reweighted(~np.isin(np.arange(len(sample)), rows))
    yield Task(sample.only(mixing.is_observed), mixing, attributes)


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
    same_kind = type(getattr(model, "mixing_", None)) is type(as_mixing(model.mixing))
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
