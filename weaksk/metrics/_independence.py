"""A test of quasi-independence that needs neither features nor true classes.

Under quasi-independence a set of k of the c classes is the true class and k - 1
others drawn uniformly. Whatever the class priors and the size rates, two things
follow among the sets of size k:

- each class is in at least a share (k - 1)/(c - 1) of them;
- P(i and j) = a (P(i) + P(j)) - a k/(c - 1), with a = (k - 1)/(c - 2).

The first is tested exactly, the second against simulations of the fitted model.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.stats import binom

from weaksk._utils import Array
from weaksk._utils._constants import ROUNDING

# The level of a test that nobody asked for, and that may run in every fold of a search.
FALSE_ALARM = 1e-6
# The level of a test that was asked for.
LEVEL = 0.05
# Besag and Clifford's (1991) sequential test stops at this many exceedances, or when
# they would take the p-value to the level.
_FEW_SIMULATIONS = 20
# Standard deviations. Student's t for 20 simulations has about FALSE_ALARM beyond 7,
# and the statistic is skewed to the right.
_PLAIN_GAP = 8


def quasi_independence_pvalue(Z: Array, rng: np.random.RandomState) -> float:
    """Return the p-value for a boolean matrix, or NaN if no row can bear on it."""
    pvalue = rare_class_pvalue(Z)
    if len(Z := _with_pairs(Z)):
        return min(1.0, 2 * pvalue, 2 * _pairs_pvalue(Z, rng))
    return pvalue


def is_plainly_dependent(Z: Array) -> bool:
    """Whether a boolean matrix fails either test by so much that few draws show it."""
    if (is_rare := rare_class_pvalue(Z) < FALSE_ALARM) or not len(Z := _with_pairs(Z)):
        return is_rare
    statistics = _pair_statistics(Z, np.random.RandomState(0))
    observed, *simulated = islice(statistics, _FEW_SIMULATIONS + 1)
    return observed > np.mean(simulated) + _PLAIN_GAP * np.std(simulated).clip(1)


def _with_pairs(Z: Array) -> Array:
    """Sets of all classes but one satisfy the identity for pairs whatever they are."""
    sizes = Z.sum(axis=1)
    return Z[(sizes > 1) & (sizes < Z.shape[1] - 1)]


def count_pairs(sets: Array) -> Array:
    """Return ``sets.T @ sets`` for fewer than 2**24 boolean rows."""
    block = sets.astype(np.float32)
    return (block.T @ block).astype(np.int64)


def _count_by_size(Z: Array) -> tuple[Array, Array, Array]:
    """Return the sizes that occur, their rows, and each class's rows per size."""
    row_sizes = Z.sum(axis=1)
    sizes, n_rows = np.unique(row_sizes, return_counts=True)
    return sizes, n_rows, np.array([Z[row_sizes == k].sum(axis=0) for k in sizes])


def rare_class_pvalue(Z: Array) -> float:
    """Test whether a class is rarer than a class that is never true would be."""
    if not len(Z := Z[(Z.sum(axis=1) > 1) & ~Z.all(axis=1)]):
        return np.nan
    sizes, n_rows, counts = _count_by_size(Z)
    tails = binom.cdf(counts.min(axis=1), n_rows, (sizes - 1) / (Z.shape[1] - 1))
    return float(min(1.0, counts.size * tails.min()))


def _pair_statistic(Z: Array) -> float:
    """Sum the squared gaps between the pair counts and what the identity expects."""
    n_classes = Z.shape[1]
    sizes, n_rows, counts = _count_by_size(Z)
    slopes = (sizes - 1) / (n_classes - 2)
    half = slopes @ counts - (slopes * sizes) @ n_rows / (2 * (n_classes - 1))
    expected = half[:, None] + half
    gaps = (count_pairs(Z) - expected) ** 2 / (np.maximum(expected, 0) + 1)
    return float(gaps.sum() - gaps.trace())


def _pairs_pvalue(Z: Array, rng: np.random.RandomState) -> float:
    """Compare the statistic with simulations, which stop early if it is ordinary."""
    statistics = _pair_statistics(Z, rng)
    observed, exceedances = next(statistics), 0
    n_statistics = round(_FEW_SIMULATIONS / LEVEL)  # The observed one is among them.
    for n_simulations in range(1, n_statistics):
        exceedances += next(statistics) >= observed * (1 - ROUNDING)
        if exceedances == _FEW_SIMULATIONS:
            return exceedances / n_simulations
    return (exceedances + 1) / n_statistics


def _pair_statistics(Z: Array, rng: np.random.RandomState) -> Iterator[float]:
    """Yield the statistic of these sets, and then those of simulated ones."""
    n_classes = Z.shape[1]
    max_rows = int(np.clip(2e8 / n_classes**2, 1_000, 10_000))  # bounds the cost
    if len(Z) > max_rows:
        Z = Z[rng.choice(len(Z), max_rows, replace=False)]
    yield _pair_statistic(Z)

    sizes, n_rows, counts = _count_by_size(Z)
    by_chance = n_rows * (sizes - 1) / (n_classes - 1)
    priors = np.maximum(counts - by_chance[:, None], 0)
    priors /= priors.sum(axis=1, keepdims=True)
    row_sizes = np.repeat(sizes, n_rows)

    while True:
        truth = [
            rng.choice(n_classes, n, p=p) for n, p in zip(n_rows, priors, strict=True)
        ]
        yield _pair_statistic(
            _draw_sets(np.concatenate(truth), row_sizes, n_classes, rng)
        )


def _draw_sets(
    truth: Array, sizes: Array, n_classes: int, rng: np.random.RandomState
) -> Array:
    """Draw sets of the given ascending sizes, by Floyd's sampling algorithm."""
    Z = np.zeros((len(truth), n_classes), dtype=bool)
    Z[np.arange(len(truth)), truth] = True
    # False classes are numbered by their distance after the true one, 1 to c - 1.
    for last in range(n_classes - sizes[-1] + 1, n_classes):
        rows = np.arange(np.searchsorted(sizes, n_classes - last + 1), len(truth))
        drawn = (truth[rows] + rng.randint(1, last + 1, len(rows))) % n_classes
        Z[rows, np.where(Z[rows, drawn], (truth[rows] + last) % n_classes, drawn)] = (
            True
        )
    return Z
