"""How much candidate sets look like bags, as far as they and the groups tell."""

import math

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian

from weaksk._utils import Array, distinct_rows, normalise
from weaksk._utils._constants import MOST_WORK, ROUGHLY


def likeness_to_bags(sets: Array, weight: Array, groups: Array | None) -> float:
    """Return how much the sets look like bags, from 0 to 1.

    Bags combine classes freely, so their sets overlap, where hierarchies and
    dictionaries give single or nested ones. But if the rows of a group share their set,
    a single class is just a pure bag. Ranges of grades overlap too, yet are no bags.
    """
    is_shared = groups is not None and shares_sets(distinct_rows(sets)[1], groups)
    counted = weight @ (sets.sum(axis=1) > is_shared)
    free = weight_crossing(sets, weight) / counted
    likeness = free**4 / (free**4 + (1 - free) ** 4)  # 70% is all but conclusive.
    if is_shared or not likeness:
        return float(likeness)
    return float(likeness * (1 - _share_of_ranges(sets, weight) ** 8))


def shares_sets(pattern: Array, groups: Array) -> bool:
    """Whether most rows have company in their group, and share its set."""
    order = np.argsort(groups, kind="stable")
    is_company = np.diff(groups[order]) == 0
    differs = np.diff(pattern[order])[is_company] != 0
    return bool(len(differs) >= len(groups) / 4 and differs.mean() < ROUGHLY)


def weight_crossing(sets: Array, weight: Array) -> float:
    """Return the weight of the rows whose set crosses, not nests in, a commoner one."""
    first, pattern = distinct_rows(sets)
    patterns = sets[first]
    mass = np.bincount(pattern, weight) * (patterns.sum(axis=1) > 1)
    n_compared = math.isqrt(MOST_WORK // sets.shape[1])
    commonest = np.argsort(-mass, kind="stable")[:n_compared]
    patterns = patterns[commonest].astype(np.float32)
    common, sizes = patterns @ patterns.T, patterns.sum(axis=1)
    crosses = np.tril((common > 0) & (common < np.minimum.outer(sizes, sizes)))
    return float(mass.sum() * normalise(mass[commonest], axis=0) @ crosses.any(axis=1))


def _share_of_ranges(sets: Array, weight: Array) -> float:
    """Return the share of the sets of several classes that are runs in one order.

    The order is found by spectral seriation: it sorts the Fiedler vector of the graph
    of classes that appear together.
    """
    is_several = sets.sum(axis=1) > 1
    sets, weight = sets[is_several].astype(float), weight[is_several]
    sets = sets[:, sets.any(axis=0)]
    fiedler = eigh(laplacian(sets.T * weight @ sets), subset_by_index=[1, 1])[1]
    n_runs = (np.diff(sets[:, fiedler[:, 0].argsort()], prepend=0) > 0).sum(axis=1)
    return float(np.average(n_runs == 1, weights=weight))
