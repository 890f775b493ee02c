"""An expert's answers in a fit: into the sample, and from there into its posteriors."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from weaksk._fit._correction import Beliefs, correct_posteriors
from weaksk._fit._folds import with_copies_grouped
from weaksk._fit._learn_mixing import Pilot
from weaksk._fit._sample import Sample
from weaksk._utils import Array, Matrix, join_rows, sum_by
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._checked import Answers, read_answers
from weaksk.labels._votes import Votes
from weaksk.mixing import Hedged
from weaksk.mixing._base import MixingModel, is_informative, likelihood_rows


def with_answers(sample: Sample, checked: Any, X: Any, y: Any) -> Sample:
    """Attach the answers in ``checked``, which may share an index with X or y."""
    if checked is None or (isinstance(checked, list) and not checked):
        return sample
    classes, like = sample.labels.classes, X if hasattr(X, "iloc") else y
    rows, sets, is_drawn = read_answers(checked, len(sample), classes, like).given
    at, named = np.nonzero(sets)
    shape = len(sample), len(classes)
    answers = sparse.csr_array((sets[sets], (rows[at], named)), shape)
    is_drawn = np.isin(np.arange(len(sample)), rows[is_drawn])
    return replace(sample, answers=answers, is_drawn=is_drawn)


def with_trusted_votes(sample: Sample, mixing: MixingModel) -> Sample:
    """Make trusted labellers' votes into answers, unless they are the only ones."""
    if not hasattr(mixing, "_split_answers"):
        return sample
    labels, trusted = mixing._split_answers(sample.labels)  # noqa: SLF001
    if trusted.max() < 0 or not sample.weight @ is_informative(mixing, labels.values):
        return sample
    trusted[sample.answered] = -1
    rows, shape = np.flatnonzero(trusted >= 0), (len(sample), len(labels.classes))
    answers = sparse.csr_array((rows >= 0, (rows, trusted[rows])), shape)
    if sample.answers is not None:
        answers += sample.answers
    return replace(sample, labels=labels, answers=answers)


def answered_weight(sample: Sample) -> Array | float:
    """Return the weight of the answers that name each class."""
    return 0.0 if sample.answers is None else sample.weights @ sample.answers


def answers_as_labels(sample: Sample, rows: Array) -> tuple[Sample, MixingModel]:
    """Return some answered rows, with the answers for their candidate sets."""
    known = sample.take(rows).collect().with_labels(sample.answers[rows].toarray())
    known = replace(known, groups=None, answers=None)
    return known, Hedged(0).resolve(known.labels)


def follow_answers(
    sample: Sample,
    mixing: MixingModel,
    proba: Array,
    posterior: Array,
    pilot: Pilot | None,
) -> Array:
    """Correct the posteriors of a fit that saw no answers and predicted ``proba``.

    With features, a ``pilot`` fit to the answers alone has a say too.
    """
    # Rows without weight have no say in what a random row is like.
    used = sample.weighted()
    is_used, rows = sample.weights > 0, used.answered
    known, exact = answers_as_labels(used, rows)

    def learn(train: Array, weight: Array, test: Array | None) -> Array:
        assert pilot is not None
        some = replace(known.take(np.searchsorted(rows, train)), weight=weight)
        if test is None:
            return used.predict(lambda X: pilot(some, exact, X))
        return pilot(some, exact, known.take(np.searchsorted(rows, test)).X)

    likelihood = used.by_row(lambda y, _: likelihood_rows(mixing, y))
    beliefs = Beliefs(posterior[is_used], proba[is_used], likelihood, _named(used))
    posterior = posterior.astype(np.float64)
    is_drawn = np.zeros(len(rows), bool) if known.is_drawn is None else known.is_drawn
    answers = Answers(rows, known.labels.values, is_drawn)
    copies = with_copies_grouped(known).groups
    posterior[is_used] = correct_posteriors(beliefs, answers, pilot and learn, copies)
    return compute_posterior(0, posterior, sample.weights, sample.labels.shares)


def _named(sample: Sample) -> Matrix:
    """Return what each label names; for votes, each source's answer."""
    if isinstance(votes := sample.labels.values, Votes):
        # The same answer has a column for each confidence that it came with.
        answer = np.unique(np.c_[votes.who, votes.says], axis=0, return_inverse=True)[1]
        return sum_by(answer.ravel(), votes.matrix.T).T
    return join_rows(*sample.map_labels(lambda y, _: sparse.csr_array(y, dtype=float)))
