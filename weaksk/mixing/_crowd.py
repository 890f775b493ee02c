"""The model of workers, on arrays.

``confusion[j, k, t]`` is the probability that labeller j votes for k on class t. It
has a Dirichlet prior, whose mean is a worker who knows the class, slips as the crowd
does, or guesses by a habit of their own:

    knows[j] * (k == t) + slips[j] * mistakes[k, t] + guesses[j] * habit[j, k]

A worker's three rates and their habit are drawn towards the crowd's in turn.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from weaksk._utils import Array, normalise
from weaksk._utils._em import INNER_STEPS
from weaksk.labels._votes import Votes

# How often a worker knows, slips and guesses, as a prior of that many votes. It is
# the crowd's prior, and a worker is drawn to the crowd by as many.
PRIOR_VOTES = np.array([3.0, 1.0, 1.0])
# The prior of a column of a matrix, in votes. Each cell adds some: the more cells,
# the more easily EM takes a shared mistake for the truth. And the workers share some:
# with few of them, a rare class looks much like a habit that they have in common.
_PER_CELL, _PER_CROWD = 3, 300
# The prior of a habit, as a part of that.
_HABIT = 0.1


def allowed_classes(votes: Votes, kinds: Array) -> Array:
    """Mark, in each row, the classes that no trusted vote rules out."""
    is_trusted = np.isin(votes.who, np.flatnonzero(kinds == "trusted"))
    return votes.matrix @ (~votes.says & is_trusted[:, None]) == 0


def settled_classes(votes: Votes, kinds: Array) -> Array:
    """Mark the class of each row in which trusted votes leave only one."""
    allowed = allowed_classes(votes, kinds)
    return allowed & (allowed.sum(axis=1, keepdims=True) == 1)


def majority(votes: Votes, voice: Array, kinds: Array) -> Array:
    """Return each class's share of a row's votes, unless a trusted vote decides."""
    tally = votes.matrix @ (votes.shares * voice[votes.who, None]) + 1e-9
    return normalise(tally * allowed_classes(votes, kinds))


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


def fit_workers(counts: Array) -> Array:
    """Return the posterior mean matrices, given (worker, seen, true) counts.

    The prior's own parameters are fitted to the counts, by some steps of EM.
    """
    n_workers, n_classes = counts.shape[:2]
    identity, own = np.eye(n_classes), _PER_CELL * n_classes**2
    common = _PER_CROWD * (n_workers > 1)  # A lone source has RIGHT_LABELS instead.
    strength = own + common / max(n_workers, 1)
    ways = np.tile(PRIOR_VOTES / PRIOR_VOTES.sum(), (n_workers, 1))
    mistakes = normalise(1 - identity)
    habit = np.full((n_workers, n_classes), 1 / n_classes)

    def prior_mean() -> Array:
        shared = np.tensordot(ways[:, :2], [identity, mistakes], 1)
        return shared + (ways[:, 2:] * habit)[:, :, None]

    for _ in range(INNER_STEPS):
        ratio = counts / prior_mean()
        guessed = ways[:, 2:] * habit * ratio.sum(axis=2)
        shared = np.tensordot(ratio, [identity, mistakes], ((1, 2), (1, 2)))
        found = np.c_[ways[:, :2] * shared, guessed.sum(axis=1)]
        slipped = mistakes * np.tensordot(ways[:, 1], ratio, 1)
        mistakes = normalise(slipped + 1 - identity, axis=0)
        usual = guessed.sum(axis=0) + own + common
        habit = normalise(guessed + _HABIT * strength * usual / usual.sum())
        crowd = normalise(found.sum(axis=0) + PRIOR_VOTES, axis=0)
        ways = normalise(found + PRIOR_VOTES.sum() * crowd)
    return normalise(counts + strength * prior_mean())


def match_classes(votes: Votes, weight: Array, posterior: Array) -> Array:
    """Return the class that most labellers mean by each name, one voice each.

    EM may name the classes as one busy labeller does, who has swapped them.
    """
    voices = 1 / (votes.cast(weight).sum(axis=1) + PRIOR_VOTES.sum())
    found = votes.matrix.T @ (weight[:, None] * posterior)
    agreement = (votes.shares.T * voices[votes.who]) @ found
    ties = 1e-6 * np.eye(len(agreement))
    return linear_sum_assignment(agreement + ties, maximize=True)[1]


def shrink(sums: Array, totals: Array, prior: Array | float) -> Array:
    """Return a mean, drawn towards a prior that is worth a few votes."""
    return (sums + PRIOR_VOTES.sum() * prior) / (totals + PRIOR_VOTES.sum())
