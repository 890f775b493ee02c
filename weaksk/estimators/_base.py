"""The fit template, and the methods that all estimators share."""

import copy
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._dask._order import in_memory
from weaksk._fit._answers import answered_weight, with_answers, with_trusted_votes
from weaksk._fit._em import count_sample
from weaksk._fit._folds import with_folds
from weaksk._fit._sample import Sample
from weaksk._fit._solver import History
from weaksk._fit._steps import Steps, run_steps
from weaksk._utils import (
    Array,
    Saved,
    count_rows,
    name_some,
    positive,
    request_weights,
)
from weaksk._utils._parameters import check_parameters
from weaksk._utils._posterior import compute_posterior
from weaksk._utils._threads import threads_for
from weaksk.estimators._diagnosis import (
    check_column_names,
    check_counts,
    check_labels,
    check_scales,
    is_mostly_new,
    tally_classes,
)
from weaksk.estimators._docs import shared_docs
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._read import Labels
from weaksk.metrics._covering import tally_covering
from weaksk.metrics._inputs import mean_of
from weaksk.mixing._base import MixingModel, likelihood_rows, refuse_impossible
from weaksk.mixing._class_prior import read_class_prior, read_class_weight
from weaksk.mixing._hedged import as_mixing
from weaksk.mixing._patterns import Counts, counts_to_state
from weaksk.preprocessing._table import as_frame


class Task(NamedTuple):
    """Data that is ready to be fitted, at any penalty."""

    sample: Sample
    mixing: MixingModel
    attributes: dict[str, Any]
    """The fitted attributes that follow from the data alone."""
    history: History | None = None
    """The solves that went into the features, or into a fit at another penalty."""


class WeakClassifier(Saved, ClassifierMixin, BaseEstimator, ABC):
    """Reads and checks the data once, runs its steps, and keeps what they return."""

    __metadata_request__fit = {"groups": True, "checked": True}  # noqa: RUF012

    _uses_unlabelled = False
    """Whether ``_represent`` sees unlabelled rows; in a fit they have no weight."""

    _needs_scaling = False
    """Whether one column on a larger scale can hide all the others."""

    _takes_negative_labels = False
    """Whether a soft label may be a virtual one, and not probabilities."""

    mixing: MixingModel | None
    classes: Any
    class_prior: Any
    class_weight: Any
    verbose: int

    classes_: Array
    classes_in_: Array
    class_support_: Array
    mixing_: MixingModel
    hedge_: float
    checked_rows_: Array
    _counts: dict[str, Any]
    _unweighted: "WeakClassifier | None" = None

    @shared_docs
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        checked: Any = None,
    ) -> Self:
        """Fit the model to weak labels.

        A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Ordinary labels, sets of candidates, a 0/1 candidate matrix, or what
            ``mixing`` reads: see :doc:`/labels`.
        sample_weight : array-like of shape (n_rows,), default=None
            A weight of 2 counts as the row given twice; only roughly so where a fit
            draws or holds out rows: see :doc:`/pitfalls`.
        {groups}
        {checked}

        Returns
        -------
        self
        """
        with undone_on_failure(self), threads_for(_length(X)):
            self._fit_task(self._prepare(X, y, sample_weight, groups, checked))
            if self._needs_scaling:
                check_scales(X, self._log_prior)
        return self

    @shared_docs
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each true class.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        check_is_fitted(self)
        return positive(self._proba(self._check_X(in_memory(X), reset=False)))

    @shared_docs
    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @shared_docs
    def disambiguate(self, X: Any, y: Any) -> Array:
        """Return each row's posterior, given its features and its weak label.

        This is Bayes' rule on the fitted probabilities: ``class_weight`` plays no part
        in it, and it is not tempered as the posteriors within a hedged fit are.

        Parameters
        ----------
        {X}
        {y}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        if self._unweighted is not None:
            return self._unweighted.disambiguate(X, y)
        log_prior = self._log_prior(X)
        check_alignment(X, y, len(log_prior))
        labels = self._read_labels(y)
        mixing, values = self.mixing_, labels.block()
        refuse_impossible(mixing, values, np.arange(len(labels)))
        if not mixing.traits.likelihood:
            mixing.log_likelihood(values)  # It explains why there is no posterior.
        posterior = compute_posterior(
            log_prior, likelihood_rows(mixing, values).astype(np.float64)
        )
        return posterior.astype(log_prior.dtype, order="C")

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the covering rate: how often the prediction is a candidate.

        Rows without a label are left out. On right labels this is the accuracy, and on
        sets that hold the true class an upper bound of it. Wrong labels lower it.

        Parameters
        ----------
        {X}
        {y}
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.

        Returns
        -------
        float
        """
        hits, scored, unseen, *by_class = self._tally(X, y, sample_weight)
        if unseen > scored / 2 or is_mostly_new(by_class, self.class_support_):
            warnings.warn(
                "Most of these rows belong to classes that training never saw, or "
                "hardly. If the rows are sorted by class, cross-validate with the "
                "shuffled folds of WeakGridSearchCV, or with WeakStratifiedKFold.",
                stacklevel=2,
            )
        return float(mean_of(hits, scored))

    # Hooks.

    @abstractmethod
    def _steps(self, task: Task) -> Steps:
        """Return how this model is fitted. No step may change the estimator."""

    def _proba(self, X: Any) -> Array:
        """Return the probabilities of rows that ``_check_X`` has read."""
        raise NotImplementedError

    def _check_params(self) -> None:
        """Refuse bad parameters before any work is done."""
        check_parameters(self.get_params(deep=False))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        X = as_frame(X, None if reset else self)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )

    def _represent(self, task: Task) -> Task:
        """Return the task with the features that the model is fitted on."""
        return task

    def _log_prior(self, X: Any) -> Array:
        """Return the log of the probabilities, up to a constant in each row."""
        return np.log(self.predict_proba(X))

    # The template.

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, checked: Any = None
    ) -> Task:
        """Read and check the input: all that does not depend on the penalty."""
        self._check_params()
        sample = self._read_sample(X, y, sample_weight, self.classes, reset=True)
        sample = with_folds(sample, getattr(self, "cv", None), X, y, groups)
        classes = sample.labels.classes
        shares = read_class_prior(self.class_prior, sample.labels)
        sample = replace(sample, labels=replace(sample.labels, shares=shares))
        stated = as_mixing(self.mixing)
        counts = count_sample(sample, stated)
        check_counts(sample, counts)
        mixing = stated.resolve(sample.labels, counts)  # A hedge is chosen here.
        sample.check(partial(refuse_impossible, mixing))
        read_class_weight(self.class_weight, classes)  # Refuse a bad one now.
        if mixing.is_learned:
            mixing = mixing.learn(sample.labels, sample.weight, None)
        sample = with_trusted_votes(with_answers(sample, checked, X, y), mixing)
        attributes = label_attributes(sample, counts)
        support = attributes["class_support_"]
        check_labels(sample, mixing, support, self._takes_negative_labels)
        if shares is None and not self._uses_unlabelled:
            # Rows without a label or an answer must not shape the features either.
            is_used = sample.by_row(lambda y, _: mixing.is_observed(y))
            is_used[sample.answered] = True
            sample = sample.reweighted(is_used)
        return self._represent(Task(sample, mixing, attributes))

    def _fit_task(self, task: Task) -> None:
        """Run the steps, and keep what they return."""
        fit, weighted = run_steps(
            self._steps(task), task.sample, task.mixing, self.class_weight
        )
        attributes = task.attributes | fit.attributes
        if weighted:  # It predicts, and the plain fit serves disambiguate.
            plain = copy.copy(self).set_params(class_weight=None)
            plain._keep(attributes, fit.mixing)  # noqa: SLF001
            attributes = attributes | weighted.attributes | {"_unweighted": plain}
        self._keep(attributes, fit.mixing)

    def _keep(self, attributes: dict[str, Any], mixing: MixingModel) -> Self:
        """Set the fitted attributes. Only ``_check_X`` sets any other."""
        self.__dict__.update({"_unweighted": None} | attributes)
        self.mixing_, self.hedge_ = mixing, mixing.traits.hedge
        return self

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        X = in_memory(X)
        features = self._check_X(X, reset=reset)
        n_rows = count_rows(features)
        check_alignment(X, y, n_rows, sample_weight)
        labels = as_mixing(self.mixing).read(y, classes)
        if labels.by_position and classes is None:
            check_column_names()
        return Sample(features, labels, check_weights(sample_weight, n_rows))

    def _read_labels(self, y: Any, *, strict: bool = True) -> Labels:
        """Read labels for a fitted estimator; unnamed columns are as in ``fit``."""
        check_is_fitted(self)
        labels = self.mixing_.read(y, self.classes_in_, strict=strict)
        reordered = not np.array_equal(self.classes_in_, self.classes_)
        if labels.by_position and reordered and self.classes is None:
            warnings.warn(
                "y has no column names, so its columns are taken in the order that fit "
                f"saw, {name_some(self.classes_in_)}, and not in that of classes_. "
                "Name the columns, or give the order in classes=.",
                stacklevel=4,
            )
        return labels

    def _tally(self, X: Any, y: Any, sample_weight: Any) -> Array:
        """Return the sums from which ``score`` follows, which add up over chunks."""
        X = in_memory(X)
        predicted = self.predict(X)
        check_alignment(X, y, len(predicted), sample_weight)
        labels = self._read_labels(y, strict=False)
        weight = check_weights(sample_weight, len(predicted))
        seen = self.classes_[self.class_support_ > 0]
        given = self.mixing_, labels, predicted, weight
        return np.r_[tally_covering(*given, seen), tally_classes(*given, self.classes_)]

    def get_metadata_routing(self) -> Any:
        """Return what this estimator asks of metadata routing."""
        request = super().get_metadata_routing()
        request_weights(request.fit, request.score)
        if hasattr(type(self), "partial_fit"):
            request_weights(request.partial_fit)
        return request

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def label_attributes(sample: Sample, counts: Counts) -> dict[str, Any]:
    """Return the fitted attributes that follow from the labels and the answers."""
    return {
        "classes_": sample.labels.classes,
        "classes_in_": sample.labels.given_classes,
        "class_support_": counts.classes + answered_weight(sample),
        "checked_rows_": sample.answered,
        "_counts": counts_to_state(counts),  # For partial_fit to go on from.
    }


def _length(X: Any) -> int:
    """Return the number of rows of unchecked features, or a large one if unknown."""
    n_rows = len(X) if isinstance(X, list) else (*getattr(X, "shape", ()), None)[0]
    return n_rows if isinstance(n_rows, int) else sys.maxsize


@contextmanager
def undone_on_failure(estimator: BaseEstimator) -> Iterator[None]:
    """Restore an estimator's attributes if a fit fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise
