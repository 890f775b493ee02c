"""Votes from several workers or rules."""

from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some, safe_log, softmax
from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels
from weaksk.labels._votes import Votes, read_votes
from weaksk.mixing import _confidence, _crowd
from weaksk.mixing._base import MixingModel, Traits
from weaksk.mixing._learning import Predict
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rating import Rating
from weaksk.mixing._virtual import Encoding

# A labeller is shown to move with another who repeats this share of their votes.
_NOTABLE = 0.25


class Annotators(MixingModel):
    """``y`` is a table of votes, with a column per labeller.

    Each worker has a confusion matrix, which is drawn towards the crowd's as far as
    their votes are few. Workers are rated by one another and by the features, and
    their silence says nothing. A labeller who only ever votes for one class is a rule:
    it is modelled by how often it fires on that class and on the others. Labellers who
    err together share their weight, and a vote may be a set of classes.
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
    score_lines_ : ndarray of shape (n_labellers, n_classes, 2)
        For each class voted for, the slope and intercept by which the confidence, as a
        normal score, adds to the log odds of being right. Useless scores have slope 0.
    score_quantiles_ : ndarray of shape (n_labellers, n_quantiles)
        The confidences among which a later one is ranked.
    silence_weight_ : float
        The power to which the probability of a rule's silence is raised: 1 with stated
        shares or a class that no rule names, and otherwise slight.
    unvoted_ : ndarray of shape (n_classes,)
        The log-likelihood of a row without a vote; zeros unless silence counts in full.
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
    _tallies: dict[str, Array]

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
        self.silence_weight_, self.unvoted_ = 0.0, np.zeros(len(labels.classes))
        self._tallies = {}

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
        return (values.per_row > 0) | self.unvoted_.any()

    def log_likelihood(self, values: Votes) -> Array:
        # A row starts with every rule silent; a rule's vote takes its silence back.
        silent = self._silences(max(values.n_labellers, len(self.kinds_)))
        power = np.r_[self.vote_weight_, np.ones(values.n_labellers)][values.who, None]
        terms = power * self._answer_log_likelihood(values) - silent[values.who]
        rows = values.matrix @ terms + silent.sum(axis=0)
        return np.where(values.per_row[:, None] > 0, rows, self.unvoted_)

    def _silences(self, n_labellers: int) -> Array:
        """Return the log-likelihood of each labeller's silence."""
        silent = np.zeros((n_labellers, len(self.classes_)))
        (rules,) = np.nonzero(self.kinds_ == "rule")
        power = self.silence_weight_ * self.vote_weight_[rules, None]
        silent[rules] = power * np.log1p(-self.confusion_[rules].sum(axis=1))
        return silent

    def _answer_log_likelihood(self, values: Votes) -> Array:
        """A new labeller, or a rule that names a new class, is an average worker."""
        last = len(self.labellers_) - 1
        known = replace(values, who=np.minimum(values.who, last))
        rows = _crowd.answer_likelihood(known, self.confusion_)
        is_new = (values.who > last) | ~rows.any(axis=1)
        if is_new.any():
            rows[is_new] = values.says[is_new] @ self._average_worker()
        odds = _confidence.log_odds(known, self.score_quantiles_, self.score_lines_)
        return safe_log(rows) + (odds * ~is_new)[:, None] * values.says

    def _average_worker(self) -> Array:
        share = self.n_votes_ * (self.kinds_ == "worker")
        counts = np.tensordot(share, self.confusion_, 1) * self.class_prior_
        return _crowd.fit_workers(counts[None])[0]

    # Estimation.

    @property
    def is_learned(self) -> bool:
        return True

    def learn(self, labels: Labels, weight: Array, predict: Predict | None) -> Self:
        """Rate the labellers by one another's votes, and then by a classifier."""
        model = self
        if predict is None or not self._tallies:
            model = Rating(model, labels, weight).by_votes()
        if predict is not None:
            model = Rating(model, labels, weight).by_features(predict)
        return model

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Rate every labeller by the given posteriors of the rows' classes."""
        return Rating(self, labels, weight).by_posterior(posterior)

    def _update(self, labels: Labels, weight: Array, proba: Array) -> Self:
        return Rating(self, labels, weight).further(proba)

    @property
    def _is_by_rules(self) -> bool:
        """Whether rules cast most votes, which then say little of the class shares."""
        return self.n_votes_[self.kinds_ == "rule"].sum() >= self.n_votes_.sum() / 2

    def _prior(self, labels: Labels) -> Array:
        """Return the class probabilities of a row without features."""
        if labels.shares is not None:
            return labels.shares[None]
        return np.where(self._is_by_rules, 1, self.class_prior_)[None]

    def _split_answers(self, labels: Labels) -> tuple[Labels, Array]:
        """Take out the trusted votes for one class; return each row's, or -1."""
        votes = labels.values
        is_trusted = np.isin(votes.who, np.flatnonzero(self.kinds_ == "trusted"))
        is_answer = is_trusted & (votes.says.sum(axis=1) == 1)
        named = votes.matrix @ (votes.says & is_answer[:, None])
        answers = np.where(named.any(axis=1), named.argmax(axis=1), -1)
        return replace(labels, values=votes.without(is_answer)), answers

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
