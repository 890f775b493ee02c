"""The fit template, and the methods that all estimators share."""

import copy
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._dask._order import in_memory
from weaksk._fit._answers import answered_weight, follow_answers, with_trusted_votes
from weaksk._fit._em import (
    as_soft_labels,
    check_shares,
    explain_sets,
    knows_bags,
    needs_explaining,
    with_costs,
)
from weaksk._fit._folds import with_folds
from weaksk._fit._learn_mixing import learn_mixing
from weaksk._fit._posterior import EStep, is_as_labelled
from weaksk._fit._sample import Sample
from weaksk._utils import (
    Array,
    Matrix,
    Saved,
    count_rows,
    name_some,
    positive,
    request_weights,
)
from weaksk._utils._parameters import check_parameters
from weaksk._utils._posterior import compute_posterior
from weaksk._utils._threads import threads_for
from weaksk.estimators._balance import weighs_bags
from weaksk.estimators._diagnosis import check_labels, check_scales
from weaksk.estimators._docs import shared_docs
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._checked import read_checked
from weaksk.labels._read import Labels
from weaksk.metrics._covering import tally_covering
from weaksk.metrics._inputs import mean_of
from weaksk.mixing import Hedged
from weaksk.mixing._base import MixingModel, likelihood_rows, refuse_impossible, support
from weaksk.mixing._class_prior import read_class_prior, read_class_weight
from weaksk.mixing._hedged import hedge_of
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._unstated import as_mixing


class WeakClassifier(Saved, ClassifierMixin, BaseEstimator, ABC):
    """Reads and checks the data once, then hands a :class:`Sample` to ``_fit``."""

    __metadata_request__fit = {"groups": True, "checked": True}  # noqa: RUF012

    _uses_unlabelled = False
    """Whether ``_represent`` sees unlabelled rows; in ``_fit`` they have no weight."""

    _needs_scaling = False
    """Whether one column on a larger scale can hide all the others."""

    _has_e_step = True
    """Whether ``_fit`` runs EM itself, so that it can use what a whole bag implies."""

    mixing: MixingModel | None
    classes: Any
    class_prior: Any
    class_weight: Any
    verbose: int

    classes_: Array
    classes_in_: Array
    class_support_: Array
    mixing_: MixingModel | None
    hedge_: float
    checked_rows_: Array
    _size_counts: Any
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
            self._fit_prepared(*self._prepare(X, y, sample_weight, groups, checked))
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

        ``class_weight`` plays no part in it.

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
        mixing = as_mixing(self.mixing_)
        values = labels.block()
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
        hits, scored, unseen = self._tally(X, y, sample_weight)
        if unseen > scored / 2:
            warnings.warn(
                "Most of these rows belong to classes that training never saw. If the "
                "rows are sorted by class, cross-validate with WeakStratifiedKFold.",
                stacklevel=2,
            )
        return float(mean_of(hits, scored))

    # Hooks.

    @abstractmethod
    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        """Set the fitted attributes; return the mixing model as the fit left it."""

    @abstractmethod
    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        """Fit a quick model of this kind, and return its probabilities for ``X``."""

    def _pilot_of_sets(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Array, Matrix]:
        """Return a quick model's probabilities for its own rows, and their features."""
        return self._pilot(sample, mixing, sample.X), sample.X

    def _proba(self, X: Any) -> Array:
        """Return the probabilities of rows that ``_check_X`` has read."""
        raise NotImplementedError

    def _training_proba(self, sample: Sample, mixing: MixingModel) -> Array:
        """Return probabilities for all the sample's rows, after ``_fit``."""
        return self._proba(sample.X)

    def _check_params(self) -> None:
        """Refuse bad parameters before any work is done."""
        check_parameters(self.get_params(deep=False))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )

    def _represent(self, sample: Sample, mixing: MixingModel) -> Sample:
        """Return the sample with the features that the model is fitted on."""
        return sample

    def _log_prior(self, X: Any) -> Array:
        """Return the log of the probabilities, up to a constant in each row."""
        return np.log(self.predict_proba(X))

    # The template.

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, checked: Any = None
    ) -> tuple[Sample, MixingModel]:
        """Read and check the input: all that does not depend on the penalty."""
        self._check_params()
        sample = self._read_sample(X, y, sample_weight, self.classes, reset=True)
        sample = with_folds(sample, getattr(self, "cv", None), X, y, groups)
        shares = read_class_prior(self.class_prior, sample.labels)
        sample = replace(sample, labels=replace(sample.labels, shares=shares))
        mixing = self._resolve_mixing(sample)
        sample.check(partial(refuse_impossible, mixing))
        read_class_weight(self.class_weight, self.classes_)  # Refuse a bad one now.
        if mixing.is_learned:
            mixing = mixing.start(sample.labels, sample.weight)
        if checked is not None:
            indexed = X if hasattr(X, "iloc") else y
            answers = read_checked(checked, len(sample), self.classes_, indexed)
            sample = replace(sample, answers=answers)
        sample = with_trusted_votes(sample, mixing)
        self.checked_rows_ = sample.answered
        self.class_support_ = self.class_support_ + answered_weight(sample)
        check_labels(sample, mixing, self.class_support_, self._has_e_step)
        if shares is None and not self._uses_unlabelled:
            is_used = sample.by_row(lambda y, _: mixing.is_observed(y))
            is_used[self.checked_rows_] = True
            sample = sample.reweighted(is_used)
        return self._represent(sample, mixing), mixing

    def _fit_prepared(self, sample: Sample, mixing: MixingModel) -> None:
        """Estimate the mixing, fit, and then use whatever else is known."""
        self.__dict__.pop("_unweighted", None)
        labelled, mixing = self._estimate_mixing(
            sample.only(mixing.is_observed), mixing
        )
        self.hedge_ = hedge_of(mixing)
        mixing = self._fit(labelled, mixing)

        # What ties rows together moves their posteriors, and those are fitted anew.
        is_constrained = (
            sample.labels.shares is not None
            or mixing.traits.has_totals
            or len(sample.answered)
            or (knows_bags(sample, mixing) and not self._has_e_step)
        )
        if is_constrained or self.class_weight is not None:
            posterior, mixing = self._posterior(sample, mixing)
        last_fit = labelled, mixing
        if is_constrained and not is_as_labelled(sample, mixing):
            last_fit = as_soft_labels(sample, posterior)
            self._fit(*last_fit)
        self._keep_mixing(mixing)

        # Costs change the decisions, but not what disambiguate knows of a row.
        if self.class_weight is not None:
            self._unweighted = copy.copy(self).set_params(class_weight=None)
            self._fit(*with_costs(*last_fit, posterior, self.class_weight))
            self._keep_mixing(mixing)

    def _estimate_mixing(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Sample, MixingModel]:
        """Learn what the user has left open of how the labels arose."""
        if mixing.is_learned:
            return sample, learn_mixing(sample, mixing, self._pilot)
        if needs_explaining(sample, mixing):
            return sample, explain_sets(sample, self._pilot_of_sets, weighs_bags(self))
        return sample, mixing

    def _posterior(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Array, MixingModel]:
        """Return all rows' posteriors after a fit, and the mixing that they imply."""
        proba = np.ones((len(sample), len(self.classes_)))
        if not is_as_labelled(sample, mixing):
            proba = self._training_proba(sample, mixing)
        posterior = EStep(sample, mixing).constrained_posterior(proba)
        check_shares(sample, posterior)
        if len(sample.answered):
            posterior = follow_answers(sample, mixing, proba, posterior, self._pilot)
            if mixing.is_learned:
                mixing = mixing.m_step(sample.labels, sample.weight, posterior)
        return posterior, mixing

    def _keep_mixing(self, mixing: MixingModel) -> None:
        is_unstated = self.mixing is None and isinstance(mixing, Hedged)
        self.mixing_ = None if is_unstated else mixing

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        X = in_memory(X)
        features = self._check_X(X, reset=reset)
        n_rows = count_rows(features)
        check_alignment(X, y, n_rows, sample_weight)
        labels = as_mixing(self.mixing).read(y, classes)
        return Sample(features, labels, check_weights(sample_weight, n_rows))

    def _resolve_mixing(self, sample: Sample) -> MixingModel:
        """Set what follows from the labels alone; return the fitted mixing model."""
        labels, mixing = sample.labels, as_mixing(self.mixing)
        if len(labels.classes) < 2:
            raise ValueError(
                f"y has {len(labels.classes)} class, and at least two are needed. If "
                "there are more, list them in classes=."
            )
        if not sample.total_weight:
            raise ValueError("sample_weight is zero for every row. Give some a weight.")
        self.classes_, self.classes_in_ = labels.classes, labels.given_classes
        self.class_support_ = sample.sum_labels(partial(support, mixing))
        if not self.class_support_.any():
            raise ValueError(
                "y has no informative row: every label with a weight is missing, or "
                "names all classes or none. Label some rows."
            )
        self._size_counts = (
            sample.sum_labels(count_sizes) if mixing.traits.has_sets else None
        )
        return mixing.resolve(labels, Counts(self._size_counts, self.class_support_))

    def _read_labels(self, y: Any, *, strict: bool = True) -> Labels:
        """Read labels for a fitted estimator; unnamed columns are as in ``fit``."""
        check_is_fitted(self)
        labels = as_mixing(self.mixing_).read(y, self.classes_in_, strict=strict)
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
        """Return the weight of the hits, the scored rows and those of new classes."""
        X = in_memory(X)
        predicted = self.predict(X)
        check_alignment(X, y, len(predicted), sample_weight)
        labels = self._read_labels(y, strict=False)
        weight = check_weights(sample_weight, len(predicted))
        seen = self.classes_[self.class_support_ > 0]
        return tally_covering(as_mixing(self.mixing_), labels, predicted, weight, seen)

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
