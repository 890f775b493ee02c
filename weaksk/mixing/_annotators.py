"""Votes from several workers or rules."""

# Estimation calls the private steps of a copy, so that it changes no given model.
# ruff: noqa: SLF001

import copy
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, Matrix, name_some, normalise, safe_log, softmax
from weaksk._utils._parameters import is_name
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels
from weaksk.labels._votes import Votes, read_votes
from weaksk.mixing import _confidence, _crowd, _dependence
from weaksk.mixing._base import MixingModel, Traits, is_informative, likelihood_rows
from weaksk.mixing._noisy import NoisyLabels
from weaksk.mixing._patterns import Counts
from weaksk.mixing._plain_reading import HEDGE, converge, labelled_posterior
from weaksk.mixing._virtual import Encoding

# A labeller is shown to move with another who repeats this share of their votes.
_NOTABLE = 0.25
# How often EM and the search for labellers who err together take turns, at most. Three
# language models gain half a point from the fourth turn; two more change little.
_DEPENDENCE_ROUNDS = 4
# The weight that a rule keeps in the classifier that rates it. Others seldom fire where
# it does: on six real sets, accuracies are off by 0.20 at 0, 0.15 at 0.3 and 0.14 at 1.
_OWN_VOICE = 0.3


class Annotators(MixingModel):
    """``y`` is a table of votes, with a column per labeller.

    Each labeller has a confusion matrix, which is drawn towards the crowd's as far
    as their votes are few. Workers are rated by one another and, in rows with one or
    two votes, by a classifier that the others have taught. A worker's silence says
    nothing. A labeller who only ever votes for one class is a rule: it is modelled by
    how often it fires on that class and on the others.
    Labellers who err together share their weight, and a vote may be a set of classes.
    See :doc:`/noisy_labels`, and :func:`weaksk.vote_table` for making the table.

    Parameters
    ----------
    trusted : column name or list of column names, default=None
        Labellers who are always right. For an array, positions.

    Attributes
    ----------
    reliability_ : DataFrame of shape (n_labellers, 5)
        ``kind``, ``votes``, ``accuracy``, ``weight`` and ``moves_with`` (those who
        make the same mistakes), indexed by labeller.
    vote_weight_ : ndarray of shape (n_labellers,)
        What a vote is worth, from 0 to 1: three copies of a labeller get 1/3 each.
    dependence_ : ndarray of shape (n_pairs, 3)
        Two labellers' positions, and the share of the first's votes that the second
        merely repeats.
    labellers_ : ndarray of shape (n_labellers,)
        The names of the columns of ``y``.
    kinds_ : ndarray of shape (n_labellers,)
        ``"worker"``, ``"rule"`` or ``"trusted"``.
    n_votes_ : ndarray of shape (n_labellers,)
        The number of votes, weighted.
    accuracy_ : ndarray of shape (n_labellers,)
        The estimated share of votes that are right; NaN without votes.
    confusion_ : ndarray of shape (n_labellers, n_classes, n_classes)
        ``confusion_[labeller, seen, true]``. Columns sum to 1, except that a rule's
        lack the probability of silence.
    score_lines_ : ndarray of shape (n_labellers, 2)
        The slope and intercept by which a vote's confidence, as a normal score, adds
        to the log odds that it is right. A slope near 0 means useless scores.
    score_quantiles_ : ndarray of shape (n_labellers, n_quantiles)
        The confidences among which a later one is ranked.
    silence_weight_ : float
        The power to which the probability of a rule's silence is raised.
    unvoted_ : ndarray of shape (n_classes,)
        Among rules, the log-likelihood that is given to a row without any vote.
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

    traits = Traits(has_sets=False, virtual_labels="posterior")

    accuracy_: Array
    confusion_: Array
    class_prior_: Array
    dependence_: Array
    n_votes_: Array
    pooled_confusion_: Array
    score_lines_: Array
    score_quantiles_: Array
    vote_weight_: Array
    _total_weight = 0.0

    def __init__(self, trusted: Any = None) -> None:
        self.trusted = trusted

    @property
    def reliability_(self) -> pd.DataFrame:
        """Each labeller's kind, votes, accuracy and weight, and who moves with them."""
        names = list(self.labellers_)
        company: list[tuple[Any, ...]] = [()] * len(names)
        for j, k, share in sorted(self.dependence_, key=lambda pair: -pair[2]):
            company[int(j)] += (names[int(k)],) * int(share > _NOTABLE)
        columns = {
            "kind": self.kinds_,
            "votes": self.n_votes_,
            "accuracy": self.accuracy_,
            "weight": self.vote_weight_,
            "moves_with": company,
        }
        index = pd.Index(names, name="labeller", tupleize_cols=False)
        return pd.DataFrame(columns, index=index)

    # Reading.

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        known = getattr(self, "labellers_", None)
        labels = read_votes(y, classes, strict=strict, labellers=known)
        if self.trusted is not None and strict:
            names = labels.labellers if known is None else known
            kinds = np.where(self._find_trusted(names), "trusted", "worker")
            allowed = _crowd.allowed_classes(labels.values, kinds)
            if len(rows := np.flatnonzero(~allowed.any(axis=1))):
                raise ValueError(
                    f"Trusted labellers disagree in row {name_some(rows)} (counting "
                    "from 0). Correct their votes, or trust fewer columns."
                )
        return labels

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        assert labels.labellers is not None
        self.labellers_ = labels.labellers
        self.kinds_ = np.where(self._find_trusted(self.labellers_), "trusted", "worker")
        named = labels.values.says.any(axis=0)
        # Rules err together, so their silences would add up to false certainty. But
        # if one of two classes gets no vote, silence is all that speaks for it.
        one_sided = len(named) == 2 and not named.all()
        self.silence_weight_ = 1.0 if one_sided else 1 / len(named) ** 2
        self.unvoted_ = np.zeros(len(named))

    def _find_trusted(self, columns: Any) -> Array:
        names = self.trusted if is_list_like(self.trusted) else [self.trusted]
        names = [] if self.trusted is None else list(names)
        labellers = columns.tolist()
        if unknown := [name for name in names if name not in labellers]:
            raise ValueError(
                f"trusted names {name_some(unknown)}, but the columns of y are "
                f"{name_some(labellers)}. Name columns of y; if a step has dropped "
                "their names, give positions."
            )
        return np.array([name in names for name in labellers], dtype=bool)

    def _stated(self, n_classes: int) -> NoReturn:
        raise ValueError(
            "Annotators() has no one mixing matrix to tabulate or draw from. A fitted "
            "estimator has one per labeller in mixing_.confusion_."
        )

    # What votes mean.

    def agreement(self, values: Votes) -> Array:
        return values.matrix @ values.says / np.maximum(values.per_row, 1)[:, None]

    def is_observed(self, values: Votes) -> Array:
        return (values.per_row > 0) | self.unvoted_.any() | self._is_one_sided

    @property
    def _is_one_sided(self) -> bool:
        return self.silence_weight_ == 1

    def log_likelihood(self, values: Votes) -> Array:
        is_rule, n_known = np.flatnonzero(self.kinds_ == "rule"), len(self.labellers_)
        power = np.ones((max(values.n_labellers, n_known), 1))
        power[:n_known, 0] = self.vote_weight_
        # A row starts with every rule silent; a rule's vote takes its silence back.
        silent = np.zeros((len(power), values.n_classes))
        fires = self.confusion_[is_rule].sum(axis=1)
        silent[is_rule] = self.silence_weight_ * power[is_rule] * np.log1p(-fires)
        terms = power[values.who] * self._answer_log_likelihood(values)
        rows = values.matrix @ (terms - silent[values.who]) + silent.sum(axis=0)
        has_vote = (values.per_row > 0) | self._is_one_sided
        return np.where(has_vote[:, None], rows, self.unvoted_)

    def _answer_log_likelihood(self, values: Votes) -> Array:
        """A new labeller, or a rule that names a new class, is an average worker."""
        last = len(self.labellers_) - 1
        known = replace(values, who=np.minimum(values.who, last))
        rows = _crowd.answer_likelihood(known, self.confusion_)
        is_new = (values.who > last) | ~rows.any(axis=1)
        if is_new.any():
            rows[is_new] = values.says[is_new] @ self._average_worker()
        slope, intercept = self.score_lines_[known.who].T * ~is_new
        z = _confidence.normal_scores(known, self.score_quantiles_)
        return (
            safe_log(rows) + np.nan_to_num(slope * z + intercept)[:, None] * known.says
        )

    def _average_worker(self) -> Array:
        share = self.n_votes_ * (self.kinds_ == "worker")
        counts = np.tensordot(share, self.confusion_, 1) * self.class_prior_
        return _crowd.fit_workers(counts[None], 0)[0]

    # Estimation.

    @property
    def is_learned(self) -> bool:
        return True

    def start(self, labels: Labels, weight: Array) -> Self:
        """Rate the labellers by one another's votes, with EM from the majority."""
        model, votes = copy.copy(self), labels.values
        model._total_weight = weight.sum()
        voted = weight * self.is_observed(votes)
        cast = votes.cast(voted)
        kinds = np.where(_crowd.find_rules(cast), "rule", "worker")
        model.kinds_ = np.where(self.kinds_ == "trusted", "trusted", kinds)
        model.n_votes_ = cast.sum(axis=1)
        model.confusion_ = _crowd.symmetric(
            np.where(model.kinds_ == "trusted", 1, _crowd.PRIOR_ACCURACY),
            votes.n_classes,
        )
        model.score_quantiles_ = _confidence.quantiles(votes, voted)
        model._set_dependence(_dependence.by_agreement(votes, voted))
        posterior = majority = model._majority(votes, voted)
        model._rate_rules(cast, _crowd.PRIOR_ACCURACY, voted @ majority + 1)
        symmetry = _crowd.symmetry(votes, voted)

        def m_step(posterior: Array) -> Any:
            mass = voted[:, None] * ((1 - HEDGE) * posterior + HEDGE * majority)
            model._rate_workers(votes, votes.matrix.T @ mass, symmetry)
            # EM lets one class swallow the rest, so the majority has half the say.
            plain = majority if labels.shares is None else posterior
            sizes = voted @ (posterior + plain) / 2 + 1
            model.class_prior_ = sizes / sizes.sum()
            if (model.kinds_ == "rule").any():
                fitted = model.confusion_, model.vote_weight_
                accuracy = _crowd.judge_rules(votes, voted, posterior, *fitted)
                model._rate_rules(cast, accuracy, sizes)
            return model

        e_step = partial(Annotators._e_step, labels=labels, weight=weight)
        for _ in range(_DEPENDENCE_ROUNDS):
            posterior = converge(m_step, e_step, posterior, voted)[1]
            order = _crowd.match_classes(votes, voted, posterior)
            if (np.diff(order) < 0).any() and not (model.kinds_ == "rule").any():
                posterior = majority = posterior[:, order]
                posterior = converge(m_step, e_step, posterior, voted)[1]
            before = model.vote_weight_
            model._set_dependence(model._find_dependence(votes, voted, posterior))
            if np.array_equal(before, model.vote_weight_):
                break
        found = votes.matrix.T @ (voted[:, None] * posterior)
        model._rate_workers(votes, found, symmetry)  # The last count is unhedged.
        model.accuracy_ = model._accuracy(votes, found)
        if model._is_by_rules and weight.sum() > voted.sum():
            # P(no vote | class), were the rows without a vote spread evenly.
            unvoted = (weight.sum() - voted.sum()) / votes.n_classes
            silent = unvoted / (unvoted + voted @ posterior)
            model.unvoted_ = model.silence_weight_ * np.log(silent)
        if labels.shares is not None:
            model.class_prior_ = labels.shares
        return model._pool(labels, weight, posterior)

    def learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> Self:
        """Rate the labellers again; ``proba`` has each teacher's, side by side."""
        model, votes = copy.copy(self), labels.values
        known = weight, labels.shares, self._total_weight
        is_few = self._has_few_votes(votes)
        predicted = np.hsplit(proba, proba.shape[1] // votes.n_classes)
        priors = np.where(is_few[:, None], predicted, self.class_prior_)
        n_teachers = len(priors)
        majority = np.tile(self._majority(votes, weight), n_teachers)
        symmetry = _crowd.symmetry(votes, weight * ~is_few)
        symmetry *= np.average(~is_few, weights=weight * votes.per_row)
        # Each teacher has a posterior of its own, and an answer is judged by one.
        own = np.arange(len(votes.who)), self._halves()[votes.who] % n_teachers

        def e_step(model: Self) -> Array:
            rows = likelihood_rows(model, votes)
            return np.hstack([labelled_posterior(p, rows, *known) for p in priors])

        def by_answer(posteriors: Array) -> Array:
            found = votes.matrix.T @ (weight[:, None] * posteriors)
            return found.reshape(-1, n_teachers, votes.n_classes)[own]

        def m_step(posteriors: Array, hedge: float = HEDGE) -> Any:
            hedged = (1 - hedge) * posteriors + hedge * majority
            model._rate_workers(votes, by_answer(hedged), symmetry)
            return model

        posteriors = e_step(self)
        if first:
            # A worker's lone vote would only confirm itself, so the classifier judges.
            is_worker = (self.kinds_ == "worker")[votes.who]
            alone = (votes.per_row == 1) & (votes.matrix @ is_worker > 0)
            posteriors[alone] = np.hstack([_crowd.best_class(p[alone]) for p in priors])
        else:
            posteriors = converge(m_step, e_step, posteriors, weight)[1]
        m_step(posteriors, HEDGE * first)  # The last count is unhedged.
        source = np.unique(votes.who)
        is_alone = self.kinds_[source].tolist() == ["worker"] and n_teachers == 1
        if is_alone and votes.says.sum() == len(votes.who):
            # One source has no majority to keep to: its votes are noisy labels.
            noise = NoisyLabels().start(labels, np.array([self._total_weight]))
            named = replace(labels, values=self.agreement(votes), labellers=None)
            noise = noise.learn(named, weight, proba, first=first)
            model.confusion_[source] = noise.transition_
            posteriors = e_step(model)
        model.accuracy_ = model._accuracy(votes, by_answer(posteriors))
        posterior = np.mean(np.hsplit(posteriors, n_teachers), axis=0)
        return model._pool(labels, weight, posterior)

    def finish(self, labels: Labels, weight: Array, proba: Array | None) -> Self:
        has_workers = self.n_votes_[self.kinds_ == "worker"].any()
        if proba is None and has_workers and labels.values.per_row.max() < 2:
            warnings.warn(
                "The labellers' reliability cannot be identified: no row has two "
                "votes, and the features do not predict the votes, which are taken "
                "nearly as they are. Have some rows labelled twice.",
                stacklevel=2,
            )
        return self

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Rate every labeller by the given posteriors of the rows' classes."""
        model, votes = copy.copy(self), labels.values
        cast, found = votes.cast(weight), votes.matrix.T @ (weight[:, None] * posterior)
        model._rate_workers(votes, found, 0)
        model.accuracy_ = model._accuracy(votes, found)
        voted = weight * (is_informative(self, votes) | self._is_one_sided)
        model._rate_rules(cast, model.accuracy_, voted @ posterior + 1)
        shown = normalise(weight @ posterior + 1, axis=0)
        model.class_prior_ = shown if labels.shares is None else labels.shares
        return model._pool(labels, weight, posterior)

    def _split_answers(self, labels: Labels) -> tuple[Labels, Array]:
        """Take out the trusted votes for one class; return each row's, or -1."""
        votes = labels.values
        is_trusted = np.isin(votes.who, np.flatnonzero(self.kinds_ == "trusted"))
        is_answer = is_trusted & (votes.says.sum(axis=1) == 1)
        named = votes.matrix @ (votes.says & is_answer[:, None])
        answers = np.where(named.any(axis=1), named.argmax(axis=1), -1)
        return replace(labels, values=votes.without(is_answer)), answers

    def _teachers(self, votes: Votes) -> list[Self]:
        """Return, for each half of the labellers, a copy that nearly ignores them.

        A classifier learns the mistakes that follow the features, and would bear them
        out. So a labeller is rated by one that only the others have taught, if any.
        """
        is_rated = (self.kinds_ != "trusted") & (self.n_votes_ > 0)
        if not is_rated.any() or not self._has_few_votes(votes).any():
            return []
        if is_rated.sum() == 1:
            return [self]
        voice = np.where(self.kinds_ == "rule", _OWN_VOICE, HEDGE)
        teachers = [copy.copy(self), copy.copy(self)]
        for half, teacher in enumerate(teachers):
            is_ignored = is_rated & (self._halves() == half)
            teacher.vote_weight_ = self.vote_weight_ * np.where(is_ignored, voice, 1)
        return teachers

    def _halves(self) -> Array:
        """Deal the labellers into halves, each with workers and each class's rules."""
        target = self.confusion_.diagonal(0, 1, 2).argmax(axis=1)
        keys = -self.n_votes_, target * (self.kinds_ == "rule"), self.kinds_
        return np.argsort(np.lexsort((*keys, self.n_votes_ == 0))) % 2

    def _has_few_votes(self, votes: Votes) -> Array:
        """Mark the rows whose votes cannot judge one another: that takes three."""
        voices = (self.vote_weight_ * (self.kinds_ == "worker"))[votes.who]
        return is_informative(self, votes) & (votes.matrix @ voices <= 2)

    @property
    def _is_by_rules(self) -> bool:
        """Whether rules cast most votes, which then say little of the class shares."""
        return self.n_votes_[self.kinds_ == "rule"].sum() >= self.n_votes_.sum() / 2

    def _majority(self, votes: Votes, weight: Array) -> Array:
        """Return the plain reading, in which a trusted vote decides and ties share."""
        voice = self.vote_weight_ * _crowd.variety(votes.cast(weight))
        tally = votes.matrix @ (votes.shares * voice[votes.who, None]) + 1e-9
        tally *= _crowd.allowed_classes(votes, self.kinds_)
        return normalise(np.isclose(tally, tally.max(axis=1, keepdims=True)))

    def _e_step(self, labels: Labels, weight: Array) -> Array:
        """Return the posteriors from the votes alone."""
        # Among rules the classes start equal: one would otherwise swallow the rest.
        log_prior = 0 if self._is_by_rules else np.log(self.class_prior_)
        if labels.shares is not None:
            log_prior = np.log(labels.shares + 1e-12)
        rows = likelihood_rows(self, labels.values)
        return compute_posterior(log_prior, rows, weight, labels.shares)

    def _rate_workers(self, votes: Votes, found: Array, symmetry: float) -> None:
        """Update in place, given the weight of each answer in each true class."""
        is_worker = self.kinds_ == "worker"
        counts = _crowd.count_confusions(votes, found, self.confusion_)
        self.confusion_ = self.confusion_.copy()
        self.confusion_[is_worker] = _crowd.fit_workers(counts[is_worker], symmetry)
        z = _confidence.normal_scores(votes, self.score_quantiles_)
        self.score_lines_ = _confidence.fit_lines(votes, z, found)

    def _rate_rules(self, cast: Array, accuracy: Any, sizes: Array) -> None:
        is_rule = (self.kinds_ == "rule") & cast.any(axis=1)
        accuracy = np.broadcast_to(accuracy, len(cast))[is_rule]
        self.confusion_[is_rule] = _crowd.fit_rules(cast[is_rule], accuracy, sizes)

    def _accuracy(self, votes: Votes, found: Array) -> Array:
        """Return the share of each labeller's votes that name the true class."""
        hits = votes.by_labeller((found * votes.says).sum(axis=1))
        totals, is_rated = (
            votes.by_labeller(found.sum(axis=1)),
            self.kinds_ != "trusted",
        )
        overall = _crowd.shrink(
            is_rated @ hits, is_rated @ totals, _crowd.PRIOR_ACCURACY
        )
        accuracy = np.where(is_rated, _crowd.shrink(hits, totals, overall), 1)
        return np.where(self.n_votes_ > 0, accuracy, np.nan)

    def _find_dependence(self, votes: Votes, weight: Array, posterior: Array) -> Matrix:
        is_worker, is_rule = self.kinds_ == "worker", self.kinds_ == "rule"
        found = _dependence.by_errors(votes, weight, posterior)
        found = found * is_worker * is_worker[:, None]
        if is_rule.any():
            hits = self.confusion_.diagonal(0, 1, 2)
            target = np.where(is_rule, hits.argmax(axis=1), -1)
            found += _dependence.by_firing(votes, weight, target, hits.max(axis=1))
        return found

    def _set_dependence(self, dependence: Matrix) -> None:
        weights = 1 / (1 + dependence.sum(axis=1))
        self.vote_weight_ = np.where(self.kinds_ == "trusted", 1, weights)
        pairs = dependence.tocoo()
        self.dependence_ = np.column_stack([pairs.row, pairs.col, pairs.data])

    def _pool(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Set ``pooled_confusion_``."""
        votes = labels.values
        is_open = ~_crowd.settled_classes(votes, self.kinds_).any(axis=1)
        mass = (weight * is_open * is_informative(self, votes))[:, None] * posterior
        joint = softmax(self.log_likelihood(votes)).T @ mass
        self.pooled_confusion_ = normalise(joint + np.eye(votes.n_classes), axis=0)
        return self

    # Virtual labels.

    def encoding(self, method: Any) -> Encoding:
        if not is_name(method, "auto", "unbiased", "min_variance"):
            raise ValueError(
                'Votes have one kind of virtual label: leave virtual_labels="auto".'
            )
        inverse = np.linalg.pinv(self.pooled_confusion_).T
        if (self.kinds_ == "rule").any():
            # A rule's mistakes depend on the features, so no one matrix undoes them.
            inverse = np.eye(len(inverse))

        def encode(values: Votes) -> Array:
            known = _crowd.settled_classes(values, self.kinds_)
            unbiased = softmax(self.log_likelihood(values)) @ inverse
            return np.where(known.any(axis=1, keepdims=True), known, unbiased)

        return Encoding(encode, np.eye(len(inverse)))
