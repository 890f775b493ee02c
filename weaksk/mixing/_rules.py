"""The model of rules: labellers who only ever vote for one class."""

import numpy as np

from weaksk._utils import Array, normalise
from weaksk._utils._constants import UNLIKELY
from weaksk.labels._votes import Votes

# A rule's accuracy has a prior of this many right and wrong votes. It is strong, since
# rules err together, so that their agreement proves little.
_RULE_PRIOR = np.array([80, 20])


def find_rules(cast: Array) -> Array:
    """Mark the rules, given each labeller's number of votes for each class.

    Among workers, a run of votes for one class must be too long for chance.
    """
    n_named = np.count_nonzero(cast, axis=1)
    if not (n_named > 1).any():
        return n_named == 1
    shares = normalise(cast[n_named > 1].sum(axis=0) + 1, axis=0)
    return (n_named == 1) & (cast @ np.log(shares) < np.log(UNLIKELY))


def other_class(cast: Array) -> Array:
    """Mark the class that no vote names, if silence can stand for it.

    It cannot tell two such classes apart. And where some have only a vote or two, one
    with none is just rare.
    """
    n_votes = cast.sum(axis=0)
    return (n_votes == 0) & ((n_votes <= 2).sum() == 1 or len(n_votes) == 2)


def judge_rules(
    votes: Votes, weight: Array, posterior: Array, confusion: Array, power: Array
) -> Array:
    """Return how many of each labeller's votes the others bear out, and how many not.

    A rule's own vote is left out, and so are the features: a rule is a function of
    them, so a classifier would only repeat it.
    """
    rows, column = votes.pairs()
    who, voted = votes.who[column], votes.says.argmax(axis=1)[column]
    posterior = posterior[rows, voted]
    other = (voted + 1) % votes.n_classes
    own = confusion[who, voted, voted] / confusion[who, voted, other].clip(1e-300)
    support = posterior / (posterior + (1 - posterior) * own ** power[who]).clip(1e-300)
    sides = weight[rows] * support, weight[rows] * (1 - support)
    return np.transpose([np.bincount(who, side, len(confusion)) for side in sides])


def fit_rules(cast: Array, judged: Array, sizes: Array) -> Array:
    """Return how often each rule fires on each class.

    A rule has one rate on its own class and one on the others. ``judged`` counts its
    right and wrong votes, and ``sizes`` is the weight of each class.
    """
    fired, target = cast.sum(axis=1), cast.argmax(axis=1)
    own, rest = sizes[target], sizes.sum() - sizes[target]
    accuracy = normalise(judged + _RULE_PRIOR)[:, 0]
    hit_rate = np.minimum(accuracy * fired / own, own / (own + 1))
    false_rate = np.minimum((fired - hit_rate * own) / rest, hit_rate)
    marks = cast > 0
    rates = np.where(marks, hit_rate[:, None], false_rate[:, None])
    return marks[:, :, None] * rates[:, None, :]
