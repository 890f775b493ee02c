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
from weaksk._fit._folds import with_folds
from weaksk._fit._learn_mixing import learn_mixing
from weaksk._fit._posteriors import (
    as_targets,
    check_shares,
    is_settled,
    posteriors,
    weights_of,
)
from weaksk._fit._sample import Sample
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
from weaksk.estimators._diagnosis import check_scales
from weaksk.estimators._docs import shared_docs
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._read import Labels
from weaksk.metrics._covering import tally_covering
from weaksk.metrics._inputs import mean_of
from weaksk.mixing._base import MixingModel, support
from weaksk.mixing._class_prior import read_class_prior, read_class_weight
from weaksk.mixing._patterns import Counts, count_sizes
from weaksk.mixing._unstated import Unstated, as_mixing

# Rounds of EM under known class shares. Later ones gain little, and entrench mistakes.
# The counts in bags are exact, and go on helping.
_PRIOR_ROUNDS, _TOTALS_ROUNDS = 5, 12
# What a fit makes of the labels themselves, which a refit on posteriors cannot know.
_OF_THE_LABELS = "mixing_", "set_kind_", "balanced_"


class WeakClassifier(Saved, ClassifierMixin, BaseEstimator, ABC):
    """Reads and checks the data once, then hands a :class:`Sample` to ``_fit``."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    _uses_unlabelled = False
    """Whether ``_represent`` sees unlabelled rows; in ``_fit`` they have no weight."""

    _needs_scaling = False
    """Whether one column on a larger scale can hide all the others."""

    mixing: MixingModel | None
    classes: Any
    class_prior: Any
    class_weight: Any
    verbose: int

    classes_: Array
    classes_in_: Array
    class_support_: Array
    mixing_: MixingModel | None
    _size_counts: Any
    _unweighted: "WeakClassifier | None" = None

    @shared_docs
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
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
            draws rows at random, as the automatic, boosted and meta classifiers do.
        {groups}

        Returns
        -------
        self
        """
        with self._undone_on_failure(), threads_for(_length(X)):
            self._fit_prepared(*self._prepare(X, y, sample_weight, groups))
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
        return positive(self._proba(self._check_X(X, reset=False)))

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
        mixing.check(values, np.arange(len(labels)))
        if not mixing.has_likelihood:
            mixing.log_likelihood(values)  # It explains why there is no posterior.
        posterior = compute_posterior(
            log_prior, mixing.likelihood_rows(values).astype(np.float64)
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
        return self._rate(self._tally(X, y, sample_weight))

    # Hooks.

    @abstractmethod
    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        """Set the fitted attributes; return the mixing model as the fit left it."""

    @abstractmethod
    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        """Fit a quick model of this kind, and return its probabilities for ``X``."""

    def _for_pilots(self, sample: Sample, mixing: MixingModel) -> Sample:
        """Return the sample with the features that ``_pilot`` takes."""
        return sample

    def _proba(self, X: Any) -> Array:
        """Return the probabilities of checked rows."""
        raise NotImplementedError

    def _beliefs(self, sample: Sample, mixing: MixingModel, rounds: int) -> Array:
        """Return probabilities for the sample's rows, once the labelled are fitted.

        A rigid model may take ``rounds`` of EM; a flexible one would repeat itself.
        """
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

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Sample, MixingModel]:
        """Do all that does not depend on the penalty."""
        self._check_params()
        sample = self._read_sample(X, y, sample_weight, self.classes, reset=True)
        sample = with_folds(sample, getattr(self, "cv", None), X, y, groups)
        mixing = self._fit_labels(sample)
        sample.check(mixing.check)
        mixing.check_rates(Counts(self._size_counts, self.class_support_))
        read_class_weight(self.class_weight, self.classes_)
        shares = read_class_prior(self.class_prior, sample.labels)
        sample = replace(sample, labels=replace(sample.labels, shares=shares))
        if mixing.is_learned:
            mixing = mixing.start(sample.labels, sample.weight)
        if sample.labels.shares is None and np.count_nonzero(self.class_support_) == 1:
            _warn_of_one_class(sample, mixing)
        if sample.labels.shares is None and not self._uses_unlabelled:
            sample = sample.only(mixing.is_observed)
        return self._represent(sample, mixing), mixing

    def _adopt(self, sample: Sample, mixing: MixingModel) -> Sample:
        """Do the same for a sample that another estimator has read."""
        sample = replace(sample, X=self._check_X(sample.X, reset=True))
        self.classes_, self.classes_in_ = mixing.classes_, mixing.classes_in_
        self.class_support_ = sample.sum_labels(partial(support, mixing))
        self._size_counts = sample.sum_labels(count_sizes) if mixing.has_sets else None
        return self._represent(sample, mixing)

    def _fit_prepared(self, sample: Sample, mixing: MixingModel) -> None:
        self.__dict__.pop("_unweighted", None)
        labelled = sample
        if sample.labels.shares is not None or self._uses_unlabelled:
            labelled = sample.only(mixing.is_observed)
        if mixing.is_learned:
            pilots = self._for_pilots(labelled, mixing)
            mixing = learn_mixing(pilots, mixing, self._pilot)
        ended = self._fit(labelled, mixing)
        self._keep_mixing(ended)
        if (
            sample.labels.shares is not None
            or self.class_weight is not None
            or mixing.has_totals
        ):
            self._fit_classes(sample, mixing, ended)

    def _fit_classes(
        self, sample: Sample, mixing: MixingModel, ended: MixingModel
    ) -> None:
        """Apply known shares, counts and class weights, by refitting on posteriors."""
        is_known = is_settled(sample, mixing)
        rounds = 0 if sample.labels.shares is None else _PRIOR_ROUNDS
        rounds = _TOTALS_ROUNDS if mixing.has_totals else rounds
        proba = None if is_known else self._beliefs(sample, ended, rounds)
        posterior = posteriors(sample, ended, proba)
        if sample.labels.shares is not None:
            check_shares(sample, posterior)
        if rounds and not is_known:
            self._refit(*as_targets(sample, posterior))
        if self.class_weight is None:
            return
        unweighted = copy.copy(self).set_params(class_weight=None)
        mass = posterior * weights_of(self.class_weight, sample, posterior)
        if is_known and mixing.has_likelihood:
            self._refit(sample.masked(mass.sum(axis=1)), mixing)
        else:
            self._refit(*as_targets(sample, mass))
        self._unweighted = unweighted

    def _refit(self, sample: Sample, mixing: MixingModel) -> None:
        kept = {k: v for k, v in vars(self).items() if k in _OF_THE_LABELS}
        self._fit(sample, mixing)
        self.__dict__.update(kept)

    def _keep_mixing(self, mixing: MixingModel) -> None:
        self.mixing_ = None if isinstance(mixing, Unstated) else mixing

    def _read_sample(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, reset: bool
    ) -> Sample:
        X = in_memory(X)
        checked = self._check_X(X, reset=reset)
        n_rows = count_rows(checked)
        check_alignment(X, y, n_rows, sample_weight)
        labels = as_mixing(self.mixing).read(y, classes)
        return Sample(checked, labels, check_weights(sample_weight, n_rows))

    def _fit_labels(self, sample: Sample) -> MixingModel:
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
        self._size_counts = sample.sum_labels(count_sizes) if mixing.has_sets else None
        return self._resolve_mixing(labels)

    def _resolve_mixing(self, labels: Labels) -> MixingModel:
        counts = Counts(self._size_counts, self.class_support_)
        return as_mixing(self.mixing).resolve(labels, counts)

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
        predicted = self.predict(X)
        check_alignment(X, y, len(predicted), sample_weight)
        labels = self._read_labels(y, strict=False)
        weight = check_weights(sample_weight, len(predicted))
        seen = self.classes_[self.class_support_ > 0]
        return tally_covering(as_mixing(self.mixing_), labels, predicted, weight, seen)

    def _rate(self, tally: Array) -> float:
        hits, scored, unseen = tally
        if unseen > scored / 2:
            warnings.warn(
                "Most of these rows belong to classes that training never saw. If the "
                "rows are sorted by class, cross-validate with WeakStratifiedKFold.",
                stacklevel=3,
            )
        return float(mean_of(hits, scored))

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


def _warn_of_one_class(sample: Sample, mixing: MixingModel) -> None:
    """Warn if rows are left out where every label that counts names one class."""
    if sample.sum_labels(lambda y, weight: weight @ _says_nothing(mixing, y)):
        warnings.warn(
            "All labels name one class, so the model will predict it for every row. "
            "If only positive rows are labelled, pass y as 0 and 1, with "
            "mixing=PositiveUnlabeled().",
            stacklevel=4,
        )


def _says_nothing(mixing: MixingModel, values: Any) -> Array:
    return (mixing.likelihood_rows(values) == 1).all(axis=1) | ~mixing.is_observed(
        values
    )
