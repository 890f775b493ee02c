"""What kind of candidate sets these are, as far as the sets and the groups tell."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from scipy.stats import norm

from weaksk._utils import Array, normalise
from weaksk.mixing._patterns import distinct_patterns

# How often evenly drawn false candidates may be taken for uneven ones.
_LEVEL = 0.001
# The share of the rows that may break a pattern, as slips in labelling do.
_SLIPS = 0.05
# Nesting is checked among this many of the commonest sets.
_MOST_SETS = 1000


def likeness_to_bags(sets: Array, weight: Array, groups: Array | None) -> float:
    """Return how much the sets look like bags, from 0 to 1.

    Bags combine classes freely, so their sets overlap, where hierarchies and
    dictionaries give single or nested ones. But if the rows of a group share their set,
    a single class is just a pure bag. Ranges of grades overlap too, yet are no bags.
    """
    is_shared = groups is not None and _shares_sets(distinct_patterns(sets)[1], groups)
    counted = weight @ (sets.sum(axis=1) > is_shared)
    free = _weight_crossing(sets, weight) / counted
    likeness = free**4 / (free**4 + (1 - free) ** 4)  # 70% is all but conclusive.
    if is_shared or not likeness:
        return float(likeness)
    return float(likeness * (1 - _share_of_ranges(sets, weight) ** 8))


def kind_of_sets(sets: Array, groups: Array | None) -> str:
    """Describe sets as "single", "coarse", "uniform", "bags", "dictionary" or "uneven".

    "uneven" sets look like bags, but no groups confirm it. No fit depends on this.
    """
    is_several = sets.sum(axis=1) > 1
    if not is_several.any():
        return "single"
    if _weight_crossing(sets, np.ones(len(sets))) < _SLIPS * is_several.sum():
        return "coarse"
    # Classes that combine freely give many sets: it takes c log(c) / 2 random pairs
    # merely to link them all.
    pattern, n_seen = distinct_patterns(sets)[1], np.count_nonzero(sets.any(axis=0))
    n_sets = len(np.unique(pattern[is_several]))
    is_short_list = n_sets < min(n_seen * np.log(n_seen) / 2, is_several.sum() / 10)
    if not is_short_list and not _is_uneven(sets):
        return "uniform"
    if groups is not None and not is_short_list and _shares_sets(pattern, groups):
        return "bags"
    is_mostly_single = is_several.mean() < 1 / 2
    return "dictionary" if is_short_list or is_mostly_single else "uneven"


def _shares_sets(pattern: Array, groups: Array) -> bool:
    """Whether most rows have company in their group, and share its set."""
    order = np.argsort(groups, kind="stable")
    is_company = np.diff(groups[order]) == 0
    differs = np.diff(pattern[order])[is_company] != 0
    return bool(len(differs) >= len(groups) / 4 and differs.mean() < _SLIPS)


def _weight_crossing(sets: Array, weight: Array) -> float:
    """Return the weight of the rows whose set crosses, not nests in, a commoner one."""
    patterns, pattern = distinct_patterns(sets)
    mass = np.bincount(pattern, weight) * (patterns.sum(axis=1) > 1)
    commonest = np.argsort(-mass, kind="stable")[:_MOST_SETS]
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


def _is_uneven(candidates: Array) -> bool:
    """Whether some class is a candidate too seldom for false ones to be even.

    If they were, a class that is never true would still be in a set of k with
    probability (k - 1) / (c - 1), and any other class more often.
    """
    seen = candidates.mean(axis=0)
    seen = seen[seen > 0]
    chance = (candidates.sum(axis=1) - 1) / max(len(seen) - 1, 1)
    spread = np.sqrt(chance @ (1 - chance)) / len(chance)
    margin = norm.isf(_LEVEL / len(seen)) * spread
    return bool(spread and seen.min() < chance.mean() - margin)
