"""Votes from several workers or rules."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some, safe_log, softmax
from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels
from weaksk.labels._votes import Votes, read_votes
from weaksk.mixing import _crowd, _crowd_em
from weaksk.mixing._base import MixingModel
from weaksk.mixing._patterns import Counts
from weaksk.mixing._virtual import Encoding

# A labeller is shown to move with another who repeats this share of their votes.
_NOTABLE = 0.25


class Annotators(MixingModel):
    """``y`` is a table of votes, with a column per labeller.

    Each labeller has a confusion matrix, which is drawn towards the crowd's as far
    as their votes are few. A worker's is learned together with the classifier, and
    a worker's silence says nothing. A labeller who only ever votes for one class is
    a rule: it is modelled by how often it fires on that class and on the others.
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
        The estimated share of votes that are right.
    confusion_ : ndarray of shape (n_labellers, n_classes, n_classes)
        ``confusion_[labeller, seen, true]``. Columns sum to 1, except that a rule's
        lack the probability of silence.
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

    has_sets = False

    accuracy_: Array
    confusion_: Array
    class_prior_: Array
    dependence_: Array
    n_votes_: Array
    pooled_confusion_: Array
    vote_weight_: Array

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
        return read_votes(y, classes, strict=strict, labellers=known)

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        assert labels.labellers is not None
        self.labellers_ = labels.labellers
        self.kinds_ = np.where(self._find_trusted(), "trusted", "worker")
        named = labels.values.says.any(axis=0)
        # Rules err together, so their silences would add up to false certainty. But
        # if one of two classes gets no vote, silence is all that speaks for it.
        one_sided = len(named) == 2 and not named.all()
        self.silence_weight_ = 1.0 if one_sided else 1 / len(named) ** 2
        self.unvoted_ = np.zeros(len(named))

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

    def _stated(self, n_classes: int) -> NoReturn:
        raise ValueError(
            "Annotators() has no one mixing matrix to tabulate or draw from. A fitted "
            "estimator has one per labeller in mixing_.confusion_."
        )

    # What votes mean.

    def agreement(self, values: Votes) -> Array:
        return values.matrix @ values.says / np.maximum(values.per_row, 1)[:, None]

    def is_informative(self, values: Votes) -> Array:
        return values.per_row > 0

    def is_observed(self, values: Votes) -> Array:
        return self.is_informative(values) | self.unvoted_.any() | self._is_one_sided

    @property
    def _is_one_sided(self) -> bool:
        return self.silence_weight_ == 1

    def check(self, values: Votes, rows: Array) -> None:
        impossible = rows[~_crowd.allowed_classes(values, self.kinds_).any(axis=1)]
        if len(impossible):
            raise ValueError(
                f"Trusted labellers disagree in row {name_some(impossible)} (counting "
                "from 0). Correct their votes, or trust fewer columns."
            )

    def log_likelihood(self, values: Votes) -> Array:
        is_rule, n_known = np.flatnonzero(self.kinds_ == "rule"), len(self.labellers_)
        power = np.ones((max(values.n_labellers, n_known), 1))
        power[:n_known, 0] = self.vote_weight_
        # A row starts with every rule silent; a rule's vote takes its silence back.
        silent = np.zeros((len(power), values.n_classes))
        fires = self.confusion_[is_rule].sum(axis=1)
        silent[is_rule] = self.silence_weight_ * power[is_rule] * np.log1p(-fires)
        terms = power[values.who] * safe_log(self._answer_likelihood(values))
        rows = values.matrix @ (terms - silent[values.who]) + silent.sum(axis=0)
        has_vote = self.is_informative(values) | self._is_one_sided
        return np.where(has_vote[:, None], rows, self.unvoted_)

    def _answer_likelihood(self, values: Votes) -> Array:
        """A new labeller, or a rule that names a new class, is an average worker."""
        last = len(self.labellers_) - 1
        known = replace(values, who=np.minimum(values.who, last))
        rows = _crowd.answer_likelihood(known, self.confusion_)
        is_new = (values.who > last) | ~rows.any(axis=1)
        if is_new.any():
            rows[is_new] = values.says[is_new] @ self._average_worker()
        return rows

    def _average_worker(self) -> Array:
        share = self.n_votes_ * (self.kinds_ == "worker")
        counts = np.tensordot(share, self.confusion_, 1) * self.class_prior_
        return _crowd.fit_workers(counts[None])[0][0]

    # Estimation.

    @property
    def is_learned(self) -> bool:
        return True

    def start(self, labels: Labels, weight: Array) -> "Annotators":
        return _crowd_em.from_votes(self, labels.values, weight)

    def learn(
        self, labels: Labels, weight: Array, proba: Array, *, first: bool
    ) -> "Annotators":
        return _crowd_em.with_features(self, labels.values, weight, proba, first)

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> "Annotators":
        """Rate every labeller by the given posteriors of the rows' classes."""
        return _crowd_em.from_posteriors(self, labels, weight, posterior)

    def _split_answers(self, labels: Labels) -> tuple[Labels, Array]:
        """Take out the trusted votes for one class; return each row's, or -1."""
        votes = labels.values
        is_trusted = np.isin(votes.who, np.flatnonzero(self.kinds_ == "trusted"))
        is_answer = is_trusted & (votes.says.sum(axis=1) == 1)
        named = votes.matrix @ (votes.says & is_answer[:, None])
        answers = np.where(named.any(axis=1), named.argmax(axis=1), -1)
        return replace(labels, values=votes.without(is_answer)), answers

    def finish(
        self, labels: Labels, weight: Array, proba: Array | None
    ) -> "Annotators":
        votes, model = labels.values, copy.copy(self)
        untrusted = self.n_votes_[self.kinds_ != "trusted"].any()
        if proba is None and untrusted and votes.per_row.max() < 2:
            warnings.warn(
                "The labellers' reliability cannot be identified: no row has two "
                "votes, and the features do not predict the votes, which are taken "
                "nearly as they are. Have some rows labelled twice.",
                stacklevel=2,
            )
        # Features must not set a rule's weight in the fit, but they sharpen its rank.
        prior = self.class_prior_ if proba is None else proba
        mass = weight[:, None] * _crowd_em.posterior_of(self, votes, prior)
        shown = _crowd.share_right(
            _crowd.count_confusions(votes, mass, self.confusion_)
        )
        model.accuracy_ = np.where(self.kinds_ == "rule", shown, self.accuracy_)
        return model

    # Virtual labels.

    @property
    def auto_labels(self) -> str:
        return "posterior" if (self.kinds_ == "rule").any() else "auto"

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

    def expect(self, function: Callable[[Array], Array], symmetric: bool) -> None:
        return None
