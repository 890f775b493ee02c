"""How far to hedge candidate sets of unknown origin, from their pairs of candidates."""

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix, normalise
from weaksk.mixing._patterns import Counts, unit_weight

# hedge = min(MOST_HEDGE, _STEEPNESS (departure doubt)^2). The "hedge" table of
# benchmarks/accuracy.py shows what other hedges do.
MOST_HEDGE, _STEEPNESS = 0.3, 3


def choose_hedge(counts: Counts) -> float:
    """Return the hedge that the labels call for. The lightest row counts as one."""
    if counts.pairs is None or not counts.sizes[2:-1].any():
        return 0.0
    unit = unit_weight(counts)
    pairs = sparse.coo_array(counts.pairs / unit)
    named, sizes = counts.classes / unit, counts.sizes / unit
    # A row adds 1 / size to each of its pairs, so 1 to the pairs of each candidate.
    shared, alone = pairs.diagonal(), (named - pairs.sum(axis=1)).clip(0)
    apart = sparse.triu(pairs, 1)
    is_seen = named > 0
    need = _departure(apart, shared, sizes, is_seen) * _doubt(apart, shared, alone)
    return round(float(min(MOST_HEDGE, _STEEPNESS * need**2)), 2)


def _doubt(pairs: Matrix, shared: Array, alone: Array) -> float:
    """Return how much of what tells two fellow candidates apart is itself ambiguous.

    That is the rows which hold one and not the other. A pair is as doubtful as the
    worse of its two classes, and one imagined ambiguous row stands for no evidence.
    """
    one, other = (
        alone[k] / (alone[k] + shared[k] - pairs.data + 1)
        for k in (pairs.row, pairs.col)
    )
    return 1 - np.average(np.minimum(one, other), weights=pairs.data)


def _departure(pairs: Matrix, shared: Array, sizes: Array, is_seen: Array) -> float:
    """Return the relative distance of the pairs from uniform false candidates.

    Under those, classes with shares s and t are both in a set of k with the chance
    ``false * (also + (1 - also) * (s + t))``. The variance of the counts is taken off.
    """
    c = int(is_seen.sum())
    k = np.arange(2, min(c + 1, len(is_seen)))
    if c < 3:
        return 0
    n_rows, false, also = sizes[k], (k - 1) / (c - 1), (k - 2) / (c - 2)
    shares = normalise((shared - n_rows / k @ false).clip(1e-12)[is_seen], axis=0)
    # A size's chance for a pair is the sum of an entry for each of its two classes.
    base, slope = false * also / 2, false * (1 - also)

    def squares(base: Array, slope: Array) -> Array:
        """Sum the squares of such sums over all pairs, without listing those."""
        total = c * base + slope
        own = c * base**2 + 2 * base * slope + slope**2 * (shares @ shares)
        return (c - 2) * own + total**2

    mean_base, mean_slope = n_rows / k @ base, n_rows / k @ slope
    half = np.zeros(len(is_seen))
    half[is_seen] = mean_base + mean_slope * shares
    seen = pairs.data @ pairs.data
    crossed = pairs.data @ (half[pairs.row] + half[pairs.col])
    distance = seen - 2 * crossed + squares(mean_base, mean_slope)
    variance = n_rows / k**2 @ (k * (k - 1) / 2 - squares(base, slope))
    return np.sqrt(max(distance - variance, 0) / seen)
