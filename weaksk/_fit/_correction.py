"""What an expert's answers make of the posteriors of the other rows.

If the rows were chosen at random, or by their features and labels, the answers are a
fair sample of P(class | features, label). A log-linear correction of the posterior is
fitted to them, with a Gaussian prior on none at all. It reweighs the posterior, the
prediction, the label and a model of the answers alone, and shifts the classes, overall
and by what the label names. ``_choice`` says how far the sample is fair.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from weaksk._fit._choice import (
    are_like_the_drawn,
    fair_weights,
    is_search,
    list_kinds,
    log_likelihood,
    reach,
)
from weaksk._fit._folds import N_FOLDS
from weaksk._utils import Array, Matrix, normalise, positive, softmax
from weaksk._utils._constants import UNLIKELY
from weaksk.labels._checked import Answers
from weaksk.losses._softmax import Log

# The prior's standard deviations, among which held-out answers choose.
_SCALES = 0.05, 0.25, 1.25

# Fits some answered rows with these weights, and returns the probabilities of other
# rows, or of all if those are None.
Learner: TypeAlias = Callable[[Array, Array, Array | None], Array]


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
    learn: Learner | None = None,
    copies: Array | None = None,
) -> Array:
    """Return all rows' posteriors, given the answers.

    Answers with the same number in ``copies`` are held out together.
    """
    posterior = beliefs.posterior.astype(np.float64)
    is_used = answers.sets.sum(axis=1) == 1
    rows, truth, is_drawn = answers.where(is_used)
    # Beside a plan's rows, others speak for more than themselves only if alike.
    if 0 < is_drawn.sum() < len(rows) and not are_like_the_drawn(
        list_kinds(*beliefs[:3], rows, truth), is_drawn
    ):
        is_used &= answers.is_drawn
    used = answers.where(is_used)
    cases = np.c_[
        used.sets.argmax(axis=1), used.rows if copies is None else copies[is_used]
    ]
    fold = np.unique(cases, axis=0, return_inverse=True)[1].ravel() % N_FOLDS
    if fold.any():  # Otherwise no answer is left to test a correction on.
        posterior += _correction(beliefs, used, fold, learn)
    # An answer is certain about its own row, even if the label rules it out.
    rows, sets, _ = answers.given
    posterior[rows] = normalise(sets * positive(posterior[rows]))
    return posterior


def _correction(
    beliefs: Beliefs, answers: Answers, fold: Array, learn: Learner | None
) -> Array | float:
    """Return what to add to each posterior, given answers of one class each."""
    rows, truth, is_drawn = answers
    posterior, proba = beliefs.posterior, beliefs.proba
    splits = [(fold != k, fold == k) for k in np.unique(fold)]
    sortings = list_kinds(*beliefs[:3], rows, truth)
    weight = np.min([fair_weights(each) for each in sortings], axis=0).clip(UNLIKELY)

    opinions = []
    if learn is not None:
        opinions.append(learn(rows, weight, None))
        for train, test in splits:
            opinions[0][rows[test]] = learn(rows[train], weight[train], rows[test])
    design = _Design.of(beliefs, opinions)
    answered = design.take(rows)
    held_out = np.zeros((len(_SCALES), *truth.shape))
    for each, scale in zip(held_out, _SCALES, strict=True):
        for train, test in splits:
            parameters = answered.take(train).fit(truth[train], weight[train], scale)
            each[test] = softmax(answered.take(test).scores(parameters))
    if not is_drawn.any() and is_search(sortings, held_out, weight):
        return 0
    # A scale's own prior is its inverse: a few answers often favour a wide one by luck.
    evidence = log_likelihood(held_out, truth, weight) - np.log(_SCALES)
    shares = softmax(evidence[None])[0]
    corrected = sum(
        share * softmax(design.scores(answered.fit(truth, weight, scale)))
        for share, scale in zip(shares, _SCALES, strict=True)
    )
    return reach(posterior, proba, rows)[:, None] * (corrected - posterior)


class _Design(NamedTuple):
    """scores = offset + powers @ evidence + features @ shifts."""

    offset: Array
    evidence: Array
    """Logarithms of probabilities, of shape (n_sources, n_rows, n_classes)."""
    features: Matrix

    @classmethod
    def of(cls, beliefs: Beliefs, opinions: Sequence[Array]) -> "_Design":
        posterior, proba, likelihood, named = beliefs
        # No source of evidence may rule a class out.
        offset = np.log(posterior + UNLIKELY * (proba + 1 / proba.shape[1]))
        sources = posterior, proba, normalise(likelihood), *opinions
        # However much a label names, it shifts the classes about as a constant does.
        named = sparse.csr_array(named, dtype=np.float64)
        named = named / np.sqrt(named.power(2).sum(axis=1).clip(1))[:, None]
        features = sparse.hstack([np.ones((len(proba), 1)), named], format="csr")
        return cls(offset, np.log(np.stack(sources) + UNLIKELY), features)

    def take(self, rows: Array) -> "_Design":
        return _Design(self.offset[rows], self.evidence[:, rows], self.features[rows])

    def scores(self, parameters: Array) -> Array:
        n_powers = len(self.evidence)
        shifts = parameters[n_powers:].reshape(self.features.shape[1], -1)
        pooled = np.tensordot(parameters[:n_powers], self.evidence, 1)
        return self.offset + pooled + self.features @ shifts

    def fit(self, truth: Array, weight: Array, scale: float) -> Array:
        """Return the likeliest parameters, under a prior of this standard deviation."""

        def objective(x: Array) -> tuple[float, Array]:
            values, slope = Log().value_and_gradient(self.scores(scale * x), truth)
            slope *= weight[:, None]
            gradient = np.append(np.tensordot(self.evidence, slope), transposed @ slope)
            return weight @ values + x @ x / 2, scale * gradient + x

        transposed = self.features.T.tocsr()
        start = np.zeros(len(self.evidence) + self.features.shape[1] * truth.shape[1])
        found = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-4)
        return scale * found.x
