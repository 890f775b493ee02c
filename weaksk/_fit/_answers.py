"""What an expert's answers make of the posteriors of all the other rows.

The answered rows may have been chosen by their features and weak labels, so they are no
fair sample of the classes, or of the labels that each class gets. But they are a fair
sample of P(class | features, label), and that is what is fitted to them: a small
log-linear correction of the posterior, with a Gaussian prior on no correction at all.
It reweighs the posterior, the prediction, the label and a model of the answers alone,
and shifts the classes, overall and by what the label names.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from weaksk._fit._folds import inner_folds
from weaksk._fit._learn_mixing import Pilot
from weaksk._fit._sample import Sample, Splits
from weaksk._utils import Array, Matrix, join_rows, normalise, softmax, sum_by
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._votes import Votes
from weaksk.losses._softmax import Log
from weaksk.mixing import Annotators, Hedged
from weaksk.mixing._base import MixingModel, is_informative, likelihood_rows

_N_FOLDS = 5
# The prior's standard deviations, among which held-out answers choose.
_SCALES = 0.03, 0.1, 0.3, 1, 3
# No source of evidence may rule a class out: it leaves each at least this probability.
_FLOOR = 1e-3


def with_trusted_votes(sample: Sample, mixing: MixingModel) -> Sample:
    """Make trusted labellers' votes into answers, unless they are the only ones."""
    if not isinstance(mixing, Annotators) or mixing.trusted is None:
        return sample
    labels, trusted = mixing._split_answers(sample.labels)  # noqa: SLF001
    if trusted.max() < 0 or not sample.weight @ is_informative(mixing, labels.values):
        return sample
    given = trusted if sample.answers is None else sample.answers
    return replace(sample, labels=labels, answers=np.where(given < 0, trusted, given))


def answered_weight(sample: Sample) -> Array | float:
    """Return the weight of the answers that name each class."""
    if sample.answers is None:
        return 0.0
    rows, n_classes = sample.answered, len(sample.labels.classes)
    return np.bincount(sample.answers[rows], sample.weights[rows], n_classes)


def follow_answers(
    sample: Sample, mixing: MixingModel, proba: Array, posterior: Array, pilot: Pilot
) -> Array:
    """Correct the posteriors of a fit that saw no answers and predicted ``proba``."""
    assert sample.answers is not None
    rows = sample.answered
    truth = np.eye(proba.shape[1], dtype=bool)[sample.answers[rows]]
    known = sample.take(rows).collect().with_labels(truth)
    known, weight = replace(known, groups=None), known.weight / known.weight.mean()
    exact = Hedged(0).resolve(known.labels)
    splits = inner_folds(known, exact, _N_FOLDS)
    alone = sample.predict(lambda X: pilot(known, exact, X))
    for train, test in splits:
        alone[rows[test]] = pilot(known.take(train), exact, known.take(test).X)

    likelihood = normalise(sample.by_row(lambda y, _: likelihood_rows(mixing, y)))
    is_out = likelihood == 0
    # The classes outside a set get as much as the answers have given to such classes.
    missed = np.average((is_out[rows] & truth).any(axis=1), weights=weight)
    outside = is_out * (proba + _FLOOR)
    outside /= outside.sum(axis=1, keepdims=True).clip(_FLOOR)
    centre = np.where(is_out, missed * outside, (1 - missed) * (posterior + _FLOOR))
    evidence = np.log(np.stack([posterior, proba, likelihood, alone]) + _FLOOR)
    parts = np.log(centre + 1e-30), evidence, _label_features(sample)

    designs = [_Design(*parts, scale) for scale in _SCALES]
    losses = [each.take(rows).held_out_loss(truth, weight, splits) for each in designs]
    corrected = sum(
        share * softmax(design.scores(design.take(rows).fit(truth, weight)))
        for design, share in zip(designs, softmax(-np.array([losses]))[0], strict=True)
    )
    reach = _reach(posterior, sample.weights, rows)[:, None]
    corrected = reach * corrected + (1 - reach) * posterior
    corrected[rows] = truth
    return compute_posterior(0, corrected, sample.weights, sample.labels.shares)


def _reach(posterior: Array, weight: Array, answered: Array) -> Array:
    """Return how far the answers speak for each row, from 0 to 1.

    Answers on doubtful rows say little of sure ones. So a row is corrected as far as
    there are answers among the fifth of the rows that are nearest to it in doubt.
    """
    sureness = posterior.max(axis=1).round(9)
    level = np.unique(sureness, return_inverse=True)[1]
    mass = np.bincount(level, weight)
    rank = ((mass.cumsum() - mass / 2) / mass.sum())[level]
    low, high = np.searchsorted(np.sort(rank[answered]), [rank - 0.1, rank + 0.1])
    return 1 - np.exp(low - high)


def _label_features(sample: Sample) -> Matrix:
    """Return a constant, and what each label names; for votes, each source's answer."""
    named: Matrix
    if isinstance(votes := sample.labels.values, Votes):
        # The same answer has a column for each confidence that it came with.
        answer = np.unique(np.c_[votes.who, votes.says], axis=0, return_inverse=True)[1]
        named = sum_by(answer.ravel(), votes.matrix.T).T
    else:
        named = join_rows(
            *sample.map_labels(lambda y, _: sparse.csr_array(y, dtype=float))
        )
    # However much a label names, it shifts the classes by about as much as a constant.
    named = named.multiply(
        1 / np.sqrt(np.maximum(named.power(2).sum(axis=1), 1))[:, None]
    )
    return sparse.hstack([np.ones((named.shape[0], 1)), named], format="csr")


@dataclass(frozen=True)
class _Design:
    """scores = offset + powers @ evidence + features @ shifts."""

    offset: Array
    evidence: Array
    """Logarithms of probabilities, of shape (n_sources, n_rows, n_classes)."""
    features: Matrix
    scale: float
    """The prior's standard deviation."""

    def take(self, rows: Array) -> "_Design":
        parts = self.offset[rows], self.evidence[:, rows], self.features[rows]
        return _Design(*parts, self.scale)

    def scores(self, parameters: Array) -> Array:
        """Return the scores, for parameters in units of the prior's deviation."""
        powers, shifts = np.split(self.scale * parameters, [len(self.evidence)])
        shifts = shifts.reshape(self.features.shape[1], -1)
        pooled = np.tensordot(powers, self.evidence, 1)
        return self.offset + pooled + self.features @ shifts

    def fit(self, truth: Array, weight: Array) -> Array:
        """Return the likeliest parameters."""

        def objective(x: Array) -> tuple[float, Array]:
            values, slope = Log().value_and_gradient(self.scores(x), truth)
            slope *= self.scale * weight[:, None]
            by_power = np.tensordot(self.evidence, slope)
            return weight @ values + x @ x / 2, np.append(
                by_power, transposed @ slope
            ) + x

        transposed = self.features.T.tocsr()
        start = np.zeros(len(self.evidence) + self.features.shape[1] * truth.shape[1])
        return minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-4).x

    def held_out_loss(self, truth: Array, weight: Array, splits: Splits) -> float:
        """Return the summed log loss of the answers, each left out in turn."""
        loss = 0.0
        for train, test in splits:
            scores = self.take(test).scores(
                self.take(train).fit(truth[train], weight[train])
            )
            loss += weight[test] @ Log().value_and_gradient(scores, truth[test])[0]
        return loss
