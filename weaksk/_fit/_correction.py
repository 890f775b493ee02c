"""What an expert's answers make of the posteriors of the other rows.

Nobody has said how the answered rows were chosen, so two explanations are weighed.

*By their features and labels, or at random.* The answers are then a fair sample of
P(class | features, label), and a log-linear correction of the posterior is fitted to
them, with a Gaussian prior on none at all. It holds for rows like the answered ones.

*By their true class, or because they were mistakes.* The answers then show only what
somebody looked for, and the other rows' posteriors stay as they are.

The two differ in which rows they expect to be answered, and each counts as far as it
predicts those rows and the answers that it was not fitted to.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, gammaln, logsumexp
from scipy.stats import rankdata

from weaksk._utils import Array, Matrix, normalise, positive, softmax
from weaksk.labels._checked import Answers
from weaksk.losses._softmax import Log

_N_FOLDS = 5
# The prior's standard deviations, among which held-out answers choose.
_SCALES = 0.05, 0.25, 1.25
# No source of evidence may rule a class out: it leaves each about this probability.
_FLOOR = 1e-3
# The Dirichlet prior of a search, in answers: it is mostly for one kind of case.
_CONCENTRATION = 0.2
# Rows are alike if no more than this share of all rows lies between them in a ranking.
_ALIKE = 0.1


class Beliefs(NamedTuple):
    """What is known of all rows without the answers; a column per class."""

    posterior: Array
    proba: Array
    """From the features alone."""
    likelihood: Array
    """From the label alone."""
    named: Matrix
    """What each label names, in columns of any number."""


def correct_posteriors(
    beliefs: Beliefs,
    answers: Answers,
    learn: Callable[[Array, Array, Array | None], Array] | None = None,
) -> Array:
    """Return all rows' posteriors, given the answers.

    ``learn(rows, truth, others)`` fits a classifier to these rows alone, and returns
    its probabilities for other rows, or for all if they are None.
    """
    posterior = beliefs.posterior.astype(np.float64)
    exact = answers.where(answers.sets.sum(axis=1) == 1)
    if len(exact.rows) > 1:  # A lone answer leaves none to test a correction on.
        posterior += _correction(beliefs, *exact, learn)
    # An answer is certain about its own row, even if the label rules it out.
    rows, sets = answers.given
    posterior[rows] = normalise(sets * positive(posterior[rows]))
    return posterior


def _correction(
    beliefs: Beliefs,
    rows: Array,
    truth: Array,
    learn: Callable[[Array, Array, Array | None], Array] | None,
) -> Array:
    """Return what to add to each posterior, given some true classes as one-hot rows."""
    posterior, proba = beliefs.posterior, beliefs.proba
    # The folds follow from the rows' content, so copies of a row stay together.
    content = np.c_[truth.argmax(axis=1), proba[rows][truth].round(6)]
    fold = np.unique(content, axis=0, return_inverse=True)[1].ravel() % _N_FOLDS
    splits = [(fold != k, fold == k) for k in np.unique(fold) if fold.any()]
    opinions = []
    if learn is not None:
        opinions.append(learn(rows, truth, None))
        for train, test in splits:
            opinions[0][rows[test]] = learn(rows[train], truth[train], rows[test])
    design = _Design.of(beliefs, opinions)
    answered = design.take(rows)
    held_out = np.zeros((len(_SCALES), *truth.shape))
    for each, scale in zip(held_out, _SCALES, strict=True):
        for train, test in splits:
            parameters = answered.take(train).fit(truth[train], scale)
            each[test] = softmax(answered.take(test).scores(parameters))
    shares = softmax(_log_likelihood(held_out, truth)[None])[0]
    corrected = sum(
        share * softmax(design.scores(answered.fit(truth, scale)))
        for share, scale in zip(shares, _SCALES, strict=True)
    )
    doubts = posterior.max(axis=1), (posterior * proba).sum(axis=1)
    trust = _chance_of_fair_choice(beliefs, rows, truth, held_out) * _reach(
        doubts, rows
    )
    return trust[:, None] * (corrected - posterior)


def _log_likelihood(proba: Array, truth: Array) -> Array:
    return np.log(positive((proba * truth).sum(axis=-1))).sum(axis=-1)


def _chance_of_fair_choice(
    beliefs: Beliefs, rows: Array, truth: Array, held_out: Array
) -> float:
    """Return the probability that the true classes played no part in the choice.

    Otherwise somebody drew a kind of case, from shares with a Dirichlet prior, and then
    a row by its chance to be of that kind. Kinds are the classes, or right and wrong.
    """
    posterior, proba = beliefs.posterior, beliefs.proba
    # A poor fit must not make a search for its mistakes look unlikely.
    chance = (2 * posterior + proba + 1 / proba.shape[1]) / 4
    # Under either explanation, ambiguous labels may be checked more often than others.
    stratum = 1 * (np.count_nonzero(beliefs.likelihood, axis=1) > 1)
    rate = (
        np.bincount(stratum[rows], minlength=2)[stratum] / np.bincount(stratum)[stratum]
    )
    is_wrong = posterior < posterior.max(axis=1, keepdims=True)

    def by_verdict(values: Array, wrong: Array) -> Array:
        return np.stack([(values * each).sum(axis=-1) for each in (wrong, ~wrong)], -1)

    log_odds = []
    for expected, seen, predicted in [
        (chance, truth, held_out),
        (
            by_verdict(chance, is_wrong),
            by_verdict(truth, is_wrong[rows]),
            by_verdict(held_out, is_wrong[rows]),
        ),
    ]:
        counts, prior = seen.sum(axis=0), _CONCENTRATION / seen.shape[1]
        of_kinds = np.sum(gammaln(prior + counts) - gammaln(prior))
        of_kinds -= gammaln(_CONCENTRATION + len(rows)) - gammaln(_CONCENTRATION)
        lift = expected[rows] / positive(np.average(expected, axis=0, weights=rate))
        fair = logsumexp(_log_likelihood(predicted, seen), b=1 / len(predicted))
        log_odds.append(of_kinds + _log_likelihood(lift, seen) - fair)
    return float(expit(-logsumexp(log_odds)))


def _reach(doubts: Sequence[Array], rows: Array) -> Array:
    """Return how far the answers speak for each row, from 0 to 1.

    Answers on doubtful or surprising rows say little of the others. So a row is
    corrected as far as there are answers on rows that are like it in both ways.
    """
    counts = []
    for doubt in doubts:
        rank = rankdata(doubt.round(9)) / len(doubt)
        low, high = np.searchsorted(np.sort(rank[rows]), [rank - _ALIKE, rank + _ALIKE])
        counts.append(high - low)
    return 1 - np.exp(-np.min(counts, axis=0))


class _Design(NamedTuple):
    """scores = offset + powers @ evidence + features @ shifts."""

    offset: Array
    evidence: Array
    """Logarithms of probabilities, of shape (n_sources, n_rows, n_classes)."""
    features: Matrix

    @classmethod
    def of(cls, beliefs: Beliefs, opinions: Sequence[Array]) -> "_Design":
        posterior, proba, likelihood, named = beliefs
        offset = np.log(posterior + _FLOOR * (proba + _FLOOR))
        sources = posterior, proba, normalise(likelihood), *opinions
        # However much a label names, it shifts the classes about as a constant does.
        named = sparse.csr_array(named, dtype=np.float64)
        named = named / np.sqrt(named.power(2).sum(axis=1).clip(1))[:, None]
        features = sparse.hstack([np.ones((len(proba), 1)), named], format="csr")
        return cls(offset, np.log(np.stack(sources) + _FLOOR), features)

    def take(self, rows: Array) -> "_Design":
        return _Design(self.offset[rows], self.evidence[:, rows], self.features[rows])

    def scores(self, parameters: Array) -> Array:
        n_powers = len(self.evidence)
        shifts = parameters[n_powers:].reshape(self.features.shape[1], -1)
        pooled = np.tensordot(parameters[:n_powers], self.evidence, 1)
        return self.offset + pooled + self.features @ shifts

    def fit(self, truth: Array, scale: float) -> Array:
        """Return the likeliest parameters, under a prior of this standard deviation."""

        def objective(x: Array) -> tuple[float, Array]:
            values, slope = Log().value_and_gradient(self.scores(scale * x), truth)
            gradient = np.append(np.tensordot(self.evidence, slope), transposed @ slope)
            return values.sum() + x @ x / 2, scale * gradient + x

        transposed = self.features.T.tocsr()
        start = np.zeros(len(self.evidence) + self.features.shape[1] * truth.shape[1])
        return (
            scale * minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-4).x
        )
