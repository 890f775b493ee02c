"""Means over all rows, from posteriors and a stratified sample of true classes.

A payoff has a row per label and a column per class: what the row scores, from 0 to 1,
if that class is the true one. Its mean is estimated by the difference estimator of
survey sampling: the expected payoff, plus the weighted error on the checked rows.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import norm, t

from weaksk._utils import Array
from weaksk.metrics._posteriors import Posteriors
from weaksk.metrics._sheet import Answers


def estimate_accuracies(
    posteriors: Posteriors, answers: Answers, confidence: float = 0.95
) -> tuple[Array, Array]:
    """Return each model's accuracy, and its lead over the first, with intervals."""
    if answers.weight is None:
        raise ValueError(
            "checks lacks the columns stratum and weight. Make the plan with "
            'goal="estimate": rows chosen to improve a model are no fair sample.'
        )
    level, classes = (1 + confidence) / 2, np.arange(len(posteriors.classes))
    hits = [
        (each[:, None] == classes).astype(np.float32) for each in posteriors.predictions
    ]
    payoffs = hits + [(1 + each - hits[0]) / 2 for each in hits]
    possible = _possible_classes(posteriors, answers)
    unsure = [_varies(each, possible) for each in payoffs]

    # One set of weights serves all the payoffs, so that the accuracies differ by the
    # leads. It is scaled to the known numbers of contested and of other open rows.
    cells = 1 * np.any(unsure, axis=0) + np.any(unsure[len(hits) :], axis=0)
    cell, outside = cells[answers.rows], answers.are_outside(posteriors)
    scale = np.bincount(cells)[cell] / np.bincount(cell, answers.weight)[cell]
    design = _Design(answers.weight * scale, answers.stratum, cell)
    found = []
    for payoff, is_unsure in zip(payoffs, unsure, strict=True):
        expected = (posteriors.posterior * payoff).sum(axis=1)
        scored = payoff[answers.rows, answers.truth]
        sampled = is_unsure & np.isin(cells, cell)
        errors = scored - expected[answers.rows]
        total = design.total(expected[sampled], errors, sampled[answers.rows], level)
        total += _bounds(expected[is_unsure & ~sampled]) + expected[~is_unsure].sum()
        if outside.any():
            # As large a share of all the labels may exclude the truth, and the rows
            # that they wrongly settle were never sampled. The plan favours rows whose
            # label allows the prediction, so the share is read off the other answers.
            seen = outside[(scored < 1) | outside]
            most = _wilson(
                seen.mean(), seen.var() / len(seen), len(seen), norm.ppf(level)
            )[1]
            settled = expected[~is_unsure & (np.ptp(payoff, axis=1) > 0)]
            hidden = total[2] * most / max(1 - most, 1e-12)
            total += [0, -most * settled.sum(), min(hidden, (1 - settled).sum())]
        found.append(total.round(9))
    accuracy, lead = np.split(np.array(found) / len(cells), 2)
    # When every disagreement is checked a lead is exact, but for rounding.
    differs = np.any(np.not_equal(posteriors.predictions, posteriors.predictions[0]), 1)
    return accuracy, 2 * lead - 1 + np.outer(differs, [0, -1e-15, 1e-15])


def _possible_classes(posteriors: Posteriors, answers: Answers) -> Array:
    """Trust the labels, unless an answer contradicts one or none is ambiguous.

    Then only the kinds of rows that were never drawn are left to their labels.
    """
    if posteriors.is_ambiguous.any() and not answers.are_outside(posteriors).any():
        return posteriors.allowed
    kind = 1 * ~posteriors.is_open + ~posteriors.is_ambiguous  # Open, settled, exact.
    return posteriors.allowed | (kind <= kind[answers.rows].max())[:, None]


def _varies(payoff: Array, possible: Array) -> Array:
    """Mark the rows whose payoff depends on which possible class is true."""
    highest = payoff.max(axis=1, where=possible, initial=0)
    return highest > payoff.min(axis=1, where=possible, initial=1)


def _bounds(expected: Array) -> Array:
    """Return the total and its interval for rows that no check stands for."""
    return np.array([expected.sum(), 0, len(expected)])


class _Design(NamedTuple):
    """For each check: the rows that it stands for, its stratum, and its cell."""

    weight: Array
    stratum: Any
    cell: Array

    def total(
        self, expected: Array, errors: Array, counts: Array, level: float
    ) -> Array:
        """Return some rows' total and its interval; ``counts`` marks their checks."""
        if not counts.any():
            return _bounds(expected)
        weight, stratum, cell = self
        errors = errors * counts
        share = np.clip(expected.mean() + weight @ errors / len(expected), 0, 1)
        # Sampling without replacement: a row that stands for itself adds no variance.
        influence = (weight * (weight - 1)).clip(0)
        if counts.sum() == len(expected) and np.allclose(weight[counts], 1):
            return len(expected) * np.full(3, share)
        # The sizes of the cells are known, so only errors within a cell add variance.
        errors -= (
            np.bincount(cell, weight * errors)[cell] / np.bincount(cell, weight)[cell]
        )
        size = np.bincount(stratum)[stratum]
        errors -= np.bincount(stratum, errors)[stratum] / size
        squares = np.where(size > 1, errors**2 * size / (size - 1).clip(1), counts / 2)
        variance = influence @ squares / len(expected) ** 2
        n_random = weight[counts].sum() ** 2 / max(influence[counts].sum(), 1)
        # Two similar models leave few checks to judge by, hence Student's quantile.
        z = t.ppf(level, counts.sum())
        # Half a row of continuity correction lets a few rows be all right.
        ends = len(expected) * _wilson(share, variance, n_random, z) + [-0.5, 0.5]
        return np.r_[len(expected) * share, ends.clip(0, len(expected))]


def _wilson(share: float, variance: float, n_random: float, z: float) -> Array:
    """Return Wilson's interval for as many random rows as would give this variance.

    The sample is taken to hold one more surprise than it does, so that the interval
    does not close up when the checks happen to hold none.
    """
    surprise = 1 / n_random
    n = (share * (1 - share) + surprise) / (variance + surprise**2)
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return (share + z**2 / (2 * n) + np.array([-half, half])) / (1 + z**2 / n)
