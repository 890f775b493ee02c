"""Votes from several workers or rules."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.special import logsumexp

from weaksk._utils import Array, name_some, normalise, safe_log, softmax
from weaksk.labels._read import Labels
from weaksk.labels._votes import Votes, read_votes
from weaksk.mixing import _crowd
from weaksk.mixing._learned import N_EM_STEPS, LearnedMixing, best_class
from weaksk.mixing._virtual import Encoding

# The log-likelihood by which trusted votes must show a crowd to be mostly wrong.
_TO_OVERTURN = 10
# EM ends when a step changes the mean row's posterior by less than this.
_SETTLED = 1e-4


class Annotators(LearnedMixing):
    """``y`` is a table of votes, with a column per labeller.

    Each labeller has a confusion matrix, which is drawn towards the crowd's as far
    as their votes are few. A worker's is learned together with the classifier, and
    a worker's silence says nothing. A labeller who only ever votes for one class is
    a rule: it is modelled by how often it fires on that class and on the others.
    See :doc:`/noisy_labels`, and :func:`weaksk.vote_table` for making the table.

    Parameters
    ----------
    trusted : column name or list of column names, default=None
        Labellers who are always right. For an array, positions.

    Attributes
    ----------
    reliability_ : DataFrame of shape (n_labellers, 3)
        ``kind``, ``votes`` and ``accuracy``, indexed by labeller.
    labellers_ : ndarray of shape (n_labellers,)
        The names of the columns of ``y``.
    kinds_ : ndarray of shape (n_labellers,)
        ``"worker"``, ``"rule"`` or ``"trusted"``.
    n_votes_ : ndarray of shape (n_labellers,)
        The number of votes, weighted.
    accuracy_ : ndarray of shape (n_labellers,)
        The estimated share of votes that are right.
    confusion_ : ndarray of shape (n_labellers, n_classes, n_classes)
        ``confusion_[labeller, seen, true]``. Columns sum to 1, except that a rule's
        lack the probability of silence.
    silence_weight_ : float
        The power to which the probability of a rule's silence is raised.
    class_prior_ : ndarray of shape (n_classes,)
        The estimated share of each class.
    pooled_confusion_ : ndarray of shape (n_classes, n_classes)
        The mean normalised likelihood row of each class, as a column, over the rows
        without a trusted vote. Without rules, its inverse makes the virtual labels
        unbiased.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.mixing import Annotators
    >>> X = [[-3], [-2], [-1], [1], [2], [3]]
    >>> y = [[0, 0, 1], [0, 0, 0], [0, -1, 1], [1, 1, 0], [1, 1, -1], [1, 1, 1]]
    >>> model = WeakLogisticRegression(mixing=Annotators()).fit(X, y)
    >>> model.predict([[-2], [2]])
    array([0, 1])
    >>> int(model.mixing_.reliability_["accuracy"].idxmin())
    2
    """

    _has_sets = False

    accuracy_: Array
    confusion_: Array

    def __init__(self, trusted: Any = None) -> None:
        self.trusted = trusted

    @property
    def reliability_(self) -> pd.DataFrame:
        """Each labeller's kind, number of votes and estimated accuracy."""
        return pd.DataFrame(
            {"kind": self.kinds_, "votes": self.n_votes_, "accuracy": self.accuracy_},
            index=pd.Index(list(self.labellers_), name="labeller", tupleize_cols=False),
        )

    # Reading.

    def _read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        known = getattr(self, "labellers_", None)
        return read_votes(y, classes, strict=strict, labellers=known)

    def _resolve(self, labels: Labels, size_counts: Array | None) -> None:
        assert labels.labellers is not None
        self.labellers_ = labels.labellers
        self.kinds_ = np.where(self._find_trusted(), "trusted", "worker")
        named = labels.values.counts().any(axis=0)
        # Rules err together, so their silences would add up to false certainty. But
        # if one of two classes gets no vote, silence is all that speaks for it.
        one_sided = len(named) == 2 and not named.all()
        self.silence_weight_ = 1.0 if one_sided else 1 / len(named) ** 2

    def _find_trusted(self) -> Array:
        names = self.trusted if is_list_like(self.trusted) else [self.trusted]
        names = [] if self.trusted is None else list(names)
        labellers = self.labellers_.tolist()
        if unknown := [name for name in names if name not in labellers]:
            raise ValueError(
                f"trusted names {name_some(unknown)}, but the columns of y are "
                f"{name_some(labellers)}. Name columns of y; if a step has dropped "
                "their names, give positions."
            )
        return np.array([name in names for name in labellers], dtype=bool)

    def _prepare(
        self, y: Any, classes: Any = None, weight: Array | None = None
    ) -> tuple[Self, Labels]:
        model, labels = super()._prepare(y, classes, weight)
        if model is not self:
            weight = np.ones(len(labels)) if weight is None else weight
            model = model._start(labels, weight * model._is_observed(labels.values))
        return model, labels

    def _stated(self, n_classes: int) -> NoReturn:
        raise ValueError(
            "Annotators() has no one mixing matrix to tabulate or draw from. A fitted "
            "estimator has one per labeller in mixing_.confusion_."
        )

    # What votes mean.

    def _agreement(self, values: Votes) -> Array:
        counts = values.counts()
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def _is_informative(self, values: Votes) -> Array:
        return np.diff(values.matrix.indptr) > 0

    def _is_observed(self, values: Votes) -> Array:
        return self._is_informative(values) | (self.silence_weight_ == 1)

    def _trusted_classes(self, values: Votes) -> Array:
        """Mark, in each row, the classes that trusted labellers voted for."""
        rows, who, voted = values.triples()
        sure = np.isin(who, np.flatnonzero(self.kinds_ == "trusted"))
        marks = np.zeros((values.shape[0], values.n_classes), dtype=bool)
        marks[rows[sure], voted[sure]] = True
        return marks

    def _is_impossible(self, values: Votes) -> Array:
        return self._trusted_classes(values).sum(axis=1) > 1

    def _refuse_rows(self, impossible: Array) -> None:
        if len(impossible):
            raise ValueError(
                f"Trusted labellers disagree in row {name_some(impossible)} (counting "
                "from 0). Correct their votes, or trust fewer columns."
            )

    def _log_likelihood(self, values: Votes) -> Array:
        is_rule = self.kinds_ == "rule"
        # A row starts with every rule silent; a rule's vote takes its silence back.
        silent = np.zeros((values.shape[1] // values.n_classes, values.n_classes))
        fires = self.confusion_[is_rule].sum(axis=1)
        silent[np.flatnonzero(is_rule)] = self.silence_weight_ * np.log1p(-fires)
        used = np.flatnonzero(np.bincount(values.matrix.indices))
        who, voted = np.divmod(used, values.n_classes)
        terms = safe_log(self._vote_likelihood(who, voted)) - silent[who]
        rows = values.matrix[:, used] @ terms + silent.sum(axis=0)
        return np.where(self._is_observed(values)[:, None], rows, 0)

    def _vote_likelihood(self, who: Array, voted: Array) -> Array:
        """Return the probability of each vote under each class.

        A new labeller, or a rule that names a new class, counts as an average worker.
        """
        n_known = len(self.labellers_)
        rows = self.confusion_[np.minimum(who, n_known - 1), voted]
        is_new = (who >= n_known) | ~rows.any(axis=1)
        if is_new.any():
            rows[is_new] = self._average_worker()[voted[is_new]]
        return rows

    def _average_worker(self) -> Array:
        share = self.n_votes_ * (self.kinds_ == "worker")
        counts = np.tensordot(share, self.confusion_, 1) * self.class_prior_
        return _crowd.fit_workers(counts[None])[0][0]

    # Estimation.

    @property
    def _is_learned(self) -> bool:
        return True

    def _start(self, labels: Labels, weight: Array) -> Self:
        votes, model = labels.values, copy.copy(self)
        cast = votes.tally(weight)
        is_trusted = self.kinds_ == "trusted"
        kinds = np.where(_crowd.find_rules(cast), "rule", "worker")
        model.kinds_ = np.where(is_trusted, "trusted", kinds)
        model.n_votes_ = cast.sum(axis=1)
        known = self._trusted_classes(votes)
        is_known = known.sum(axis=1) > 0
        shares = normalise(np.where(is_known[:, None], known, votes.counts() + 1e-9))
        best = model._converge(votes, weight, shares, weight)._unpermuted(votes, weight)
        if (weight @ is_known) and model.n_votes_[model.kinds_ == "worker"].any():
            # From the majority, EM cannot find a mistake that most workers share.
            other = model._converge(votes, weight, shares, weight * is_known)
            gain = other._evidence(votes, weight) - best._evidence(votes, weight)
            best = other if gain > _TO_OVERTURN else best
        return best._pool(votes, weight, best.class_prior_)

    def _learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> Self:
        votes, model = labels.values, copy.copy(self)
        posterior = proba
        for _ in range(1 if first else N_EM_STEPS):
            before, posterior = posterior, model._posterior(votes, proba)
            if first:
                # A lone vote would only confirm itself, so the classifier judges it.
                alone = np.diff(votes.matrix.indptr) == 1
                alone &= ~self._trusted_classes(votes).any(axis=1)
                posterior[alone] = best_class(proba[alone])
            model._update_workers(votes, weight[:, None] * posterior)
            if (
                weight @ np.abs(posterior - before).sum(axis=1)
                < _SETTLED * weight.sum()
            ):
                break
        return model._pool(votes, weight, proba)

    def _finish(self, labels: Labels, weight: Array, proba: Array | None) -> Self:
        votes, model = labels.values, copy.copy(self)
        untrusted = self.n_votes_[self.kinds_ != "trusted"].any()
        if proba is None and untrusted and np.diff(votes.matrix.indptr).max() < 2:
            warnings.warn(
                "The labellers' reliability cannot be identified: no row has two "
                "votes, and the features do not predict the votes, which are taken "
                "nearly as they are. Have some rows labelled twice.",
                stacklevel=2,
            )
        # Features must not set a rule's weight in the fit, but they sharpen its rank.
        posterior = self._posterior(
            votes, self.class_prior_ if proba is None else proba
        )
        shown = _crowd.share_right(votes.tally(weight[:, None] * posterior))
        model.accuracy_ = np.where(self.kinds_ == "rule", shown, self.accuracy_)
        return model

    def _converge(
        self, votes: Votes, weight: Array, posterior: Array, first_weight: Array
    ) -> Self:
        """Run EM on the votes alone, from a posterior of some of the rows."""
        model, cast = copy.copy(self), votes.tally(weight)
        is_rule = self.kinds_ == "rule"
        model.confusion_ = np.tile(np.eye(votes.n_classes), (len(cast), 1, 1))
        model.accuracy_ = np.where(self.kinds_ == "trusted", 1, _crowd.PRIOR_ACCURACY)
        sizes, accuracy = weight @ posterior + 1, model.accuracy_[is_rule]
        mass = first_weight[:, None] * posterior
        for _ in range(N_EM_STEPS):
            model._update_workers(votes, mass)
            model.confusion_[is_rule] = _crowd.fit_rules(cast[is_rule], accuracy, sizes)
            rows = model._log_likelihood(votes)
            if is_rule.any():
                judged = _crowd.judge_rules(votes, weight, rows, model.confusion_)
                accuracy = judged[is_rule]
            else:
                # With rules, priors stay equal: one class would swallow the rest.
                rows += np.log(model.class_prior_)
            before, mass = mass, weight[:, None] * softmax(rows)
            sizes = (sizes + mass.sum(axis=0) + 1) / 2  # full steps would oscillate
            if np.abs(mass - before).sum() < _SETTLED * weight.sum():
                break
        return model

    def _unpermuted(self, votes: Votes, weight: Array) -> Self:
        """Name the classes as most workers do, should a busy one have swapped them."""
        posterior = self._posterior(votes, self.class_prior_)
        order = _crowd.match_classes(votes.tally(weight[:, None] * posterior))
        if (self.kinds_ == "rule").any() or (np.diff(order) > 0).all():
            return self
        return self._converge(votes, weight, posterior[:, order], weight)

    def _update_workers(self, votes: Votes, mass: Array) -> None:
        """Take an M step, given the weight that each row has in each class."""
        is_worker = self.kinds_ == "worker"
        self.confusion_, self.accuracy_ = self.confusion_.copy(), self.accuracy_.copy()
        fitted = _crowd.fit_workers(votes.tally(mass)[is_worker])
        self.confusion_[is_worker], self.accuracy_[is_worker] = fitted
        self.class_prior_ = normalise(mass.sum(axis=0) + 1, axis=0)

    def _posterior(self, votes: Votes, prior: Array) -> Array:
        return softmax(self._log_likelihood(votes) + np.log(prior + 1e-12))

    def _evidence(self, votes: Votes, weight: Array) -> float:
        joint = self._log_likelihood(votes) + np.log(self.class_prior_)
        return float(weight @ logsumexp(joint, axis=1))

    # Virtual labels.

    def _pool(self, votes: Votes, weight: Array, prior: Array) -> Self:
        """Set ``pooled_confusion_``."""
        weight = weight * ~self._trusted_classes(votes).any(axis=1)
        mass = weight[:, None] * self._posterior(votes, prior)
        joint = softmax(self._log_likelihood(votes)).T @ mass
        self.pooled_confusion_ = normalise(joint + np.eye(votes.n_classes), axis=0)
        return self

    def _encoding(self, method: Any) -> Encoding:
        if not (isinstance(method, str) and method in ("auto", "min_variance")):
            raise ValueError(
                'Votes have one kind of virtual label: leave virtual_labels="auto".'
            )
        inverse = np.linalg.pinv(self.pooled_confusion_).T
        if (self.kinds_ == "rule").any():
            # A rule's mistakes depend on the features, so no one matrix undoes them.
            inverse = np.eye(len(inverse))

        def encode(values: Votes) -> Array:
            known = self._trusted_classes(values)
            unbiased = softmax(self._log_likelihood(values)) @ inverse
            return np.where(known.any(axis=1, keepdims=True), known, unbiased)

        return Encoding(encode, np.eye(len(inverse)))

    def _expect(self, function: Callable[[Array], Array], symmetric: bool) -> None:
        return None
