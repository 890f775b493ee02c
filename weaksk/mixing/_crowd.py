"""The estimation steps for workers and for rules, on arrays.

``confusion[j, k, t]`` is the probability that labeller j votes for k on class t.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import comb, expit, logit

from weaksk._utils import Array, normalise
from weaksk.labels._votes import Votes
from weaksk.mixing._plain_reading import HEDGE

# The share of right votes that is assumed until there is evidence.
PRIOR_ACCURACY = 0.8
# A prior, in votes. A worker's accuracy is drawn to the crowd's, and each column of
# their matrix to the crowd's pattern of mistakes at that accuracy.
_PRIOR_VOTES = 5
# Rules err together, so that their agreement proves little. With a prior of five
# votes two real sets lose one and two points, and with an endless one, seven and 19.
_RULE_PRIOR = 100
# No rule is believed to catch more of its class: silence never rules a class out.
_MAX_RATE = 0.99
# How unlikely a run of votes for one class must be, for a worker, to mark a rule.
_RULE_LEVEL = 1e-3


def best_class(proba: Array) -> Array:
    """Return one-hot rows that mark the most probable class."""
    return np.eye(proba.shape[1])[proba.argmax(axis=1)]


def allowed_classes(votes: Votes, kinds: Array) -> Array:
    """Mark, in each row, the classes that no trusted vote rules out."""
    is_trusted = np.isin(votes.who, np.flatnonzero(kinds == "trusted"))
    return votes.matrix @ (~votes.says & is_trusted[:, None]) == 0


def settled_classes(votes: Votes, kinds: Array) -> Array:
    """Mark the class of each row in which trusted votes leave only one."""
    allowed = allowed_classes(votes, kinds)
    return allowed & (allowed.sum(axis=1, keepdims=True) == 1)


def answer_likelihood(votes: Votes, confusion: Array) -> Array:
    """Return each answer's probability under each class; a set's is its members'."""
    column, named = votes.says.nonzero()
    if not len(column):
        return np.ones(votes.says.shape)
    starts = np.flatnonzero(np.diff(column, prepend=-1))
    return np.add.reduceat(confusion[votes.who[column], named], starts)


def count_confusions(votes: Votes, found: Array, confusion: Array) -> Array:
    """Return (labeller, seen, true) counts, given each answer's weight in each class.

    A set is shared among its members as ``confusion`` has it.
    """
    (column, named), n_classes = votes.says.nonzero(), votes.n_classes
    found = found[column]
    if len(column) > len(votes.who):
        whole = answer_likelihood(votes, confusion)[column]
        found *= confusion[votes.who[column], named] / whole.clip(1e-300)
    cells = votes.who[column] * n_classes + named, np.arange(len(column))
    shape = votes.n_labellers * n_classes, len(column)
    counts = sparse.csr_array((np.ones(len(column)), cells), shape) @ found
    return counts.reshape(-1, n_classes, n_classes)


def find_rules(cast: Array) -> Array:
    """Mark the rules, given each labeller's number of votes for each class."""
    n_named = np.count_nonzero(cast, axis=1)
    if not (n_named > 1).any():
        return n_named == 1
    shares = normalise(cast[n_named > 1].sum(axis=0) + 1, axis=0)
    return (n_named == 1) & (cast @ np.log(shares) < np.log(_RULE_LEVEL))


def variety(cast: Array) -> Array:
    """Return how much each labeller's answers vary, as a share of how the crowd's do.

    Whoever nearly always gives one answer should not sway the majority.
    """
    shares = normalise(np.vstack([cast, cast.sum(axis=0)]) + 1 / cast.shape[1])
    impurity = 1 - (shares**2).sum(axis=1)
    return (2 * impurity[:-1] / impurity[-1]).clip(HEDGE, 1)


def symmetric(accuracy: Array, n_classes: int) -> Array:
    """Return the matrices of labellers whose mistakes go to all classes alike."""
    right = accuracy[:, None, None]
    return np.where(np.eye(n_classes), right, (1 - right) / (n_classes - 1))


def symmetry(votes: Votes, weight: Array) -> float:
    """Return how far the workers' matrices are drawn towards symmetric ones.

    Each class has ``n_classes - 2`` free rates for where its mistakes go, with which
    EM can pass off a mistake that two workers share as the truth. What speaks against
    that is the other pairs of votes in a row. Without the squares, three votes on
    three classes could not show a plain pattern of mistakes.
    """
    pairs = weight @ comb(votes.per_row, 2) / max(weight.sum(), 1e-300)
    free = votes.n_classes - 2
    return float(free**2 / max(free**2 + pairs**2, 1))


def share_right(counts: Array, prior: float | Array = PRIOR_ACCURACY) -> Array:
    """Return the accuracy that (seen, true) counts show, drawn towards a prior."""
    hits, totals = counts.trace(axis1=-2, axis2=-1), counts.sum(axis=(-2, -1))
    return shrink(hits, totals, prior)


def fit_workers(counts: Array, symmetry: float) -> Array:
    """Return confusion matrices, from (worker, seen, true) counts."""
    identity = np.eye(counts.shape[1])
    pooled = counts.sum(axis=0)
    overall = share_right(pooled)
    by_class = shrink(pooled.diagonal(), pooled.sum(axis=0), overall)
    mistakes = normalise((pooled + _PRIOR_VOTES / len(pooled)) * (1 - identity), 0)
    accuracy = share_right(counts, overall)
    odds = logit(by_class) + logit(accuracy)[:, None, None] - logit(overall)
    expected = expit(odds) * identity + expit(-odds) * mistakes
    free = normalise(counts + _PRIOR_VOTES * expected)
    plain = symmetric(accuracy, len(identity))
    return normalise(free ** (1 - symmetry) * plain**symmetry)


def match_classes(votes: Votes, weight: Array, posterior: Array) -> Array:
    """Return the class that most labellers mean by each name, one voice each.

    EM may name the classes as one busy labeller does, who has swapped them.
    """
    voices = 1 / (votes.cast(weight).sum(axis=1) + _PRIOR_VOTES)
    found = votes.matrix.T @ (weight[:, None] * posterior)
    agreement = (votes.shares.T * voices[votes.who]) @ found
    ties = 1e-6 * np.eye(len(agreement))
    return linear_sum_assignment(agreement + ties, maximize=True)[1]


def judge_rules(
    votes: Votes, weight: Array, posterior: Array, confusion: Array, power: Array
) -> Array:
    """Return the share of each labeller's votes that the other labellers bear out.

    A rule's own vote is left out, and so are the features: a rule is a function of
    them, so a classifier would only repeat it. Rows with one vote say nothing.
    """
    rows, column = votes.pairs()
    who, voted = votes.who[column], votes.says.argmax(axis=1)[column]
    posterior = posterior[rows, voted]
    other = (voted + 1) % votes.n_classes
    own = confusion[who, voted, voted] / confusion[who, voted, other].clip(1e-300)
    support = posterior / (posterior + (1 - posterior) * own ** power[who]).clip(1e-300)
    counted = (weight * (votes.per_row > 1))[rows]
    hits = np.bincount(who, counted * support, len(confusion))
    totals = np.bincount(who, counted, len(confusion))
    return shrink(hits, totals, PRIOR_ACCURACY, _RULE_PRIOR)


def fit_rules(cast: Array, accuracy: Array, sizes: Array) -> Array:
    """Return how often rules of a given accuracy fire on each class.

    A rule has one rate on its own class and one on the others. ``sizes`` is the
    weight of each class.
    """
    fired, target = cast.sum(axis=1), cast.argmax(axis=1)
    own, rest = sizes[target], sizes.sum() - sizes[target]
    accuracy = np.minimum(accuracy, _MAX_RATE * own / fired)
    hit_rate = accuracy * fired / own
    false_rate = np.minimum((1 - accuracy) * fired / rest, hit_rate)
    marks = cast > 0
    rates = np.where(marks, hit_rate[:, None], false_rate[:, None])
    return marks[:, :, None] * rates[:, None, :]


def shrink(
    sums: Array, totals: Array, prior: Any, votes: float = _PRIOR_VOTES
) -> Array:
    """Return a mean, drawn towards a prior that is worth some votes."""
    return (sums + votes * prior) / (totals + votes)
