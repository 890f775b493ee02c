"""How candidate sets of unknown origin may have arisen, and the evidence for each way.

The plain likelihood takes a set to be equally likely under each class in it, whatever
the features: the sets are "coarsened at random". Each departure from that is measured
as a mean of squared z-scores less the 1 that chance gives.
``posterior`` is each row's, under a pilot model, and a weight counts as repeated rows.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import maxabs_scale

from weaksk._utils import Array, Matrix, normalise, sum_by
from weaksk.labels._read import Labels
from weaksk.mixing._hedged import Hedged
from weaksk.mixing._patterns import distinct_patterns

# The variance of a count of 0 or 1 at its largest. It is added to every variance, since
# a count that is expected to be tiny is far from Gaussian. Without it, rare sets pass
# for evidence, and a real set loses six points.
_LEAST_VARIANCE = 0.25
# The hedge before any evidence, and where the features predict the sets. At half of it
# a class that is never alone still loses its rows; at twice it, bags lose ten points.
CAUTIOUS_HEDGE = 0.1
# The prior, as rows for each class that are split evenly. It matters below some 50 rows
# a class: with 400 rows of a dictionary it takes the log loss from 2.1 to 1.5.
_PRIOR_ROWS = 4
# The squared evidence at which a departure weighs as much as the plain likelihood.
_EVEN_ODDS = 2


def weigh_explanations(
    labels: Labels,
    weight: Array,
    posterior: Array,
    X: Matrix,
    *,
    total: float,
    bags: float,
) -> Hedged:
    """Return the model that the evidence for each explanation amounts to.

    As far as a set's probability depends on the class, a table of P(set | class) takes
    the place of the plain likelihood. As far as it depends on the features, no table is
    right, and the fit is hedged instead. Unless false candidates are uniform or
    every class is seen alone, it is also hedged for having few rows, and for what the
    pilot leaves undecided.

    ``total`` is the weight of all rows, of which these may be a sample. ``bags`` is how
    much the sets look like bags, from 0 to 1.
    """
    sets = labels.block()
    patterns, pattern = distinct_patterns(sets)
    counts = sum_by(pattern, weight[:, None] * posterior)
    evidence = (
        uneven_sharing(patterns, counts),
        predictable_sets(sets, weight, posterior, X),
    )
    # All weights are rounded, so that a trace of evidence costs no time.
    _, by_class, by_features = normalise(
        np.r_[_EVEN_ODDS, np.square(evidence)], axis=0
    ).round(2)
    uneven = uneven_companions(sets, weight, posterior)
    prior = _PRIOR_ROWS * np.count_nonzero(sets.any(axis=0))
    # 1 if the pilot cannot tell candidates apart, and 0 if it is sure. The fourth power
    # spares the middle, where the labels still identify the classes.
    undecided = weight @ (1 - (posterior**2).sum(axis=1))
    undecided /= weight @ (1 - 1 / sets.sum(axis=1))
    loose = uneven * unanchored(sets, weight)
    hedges = (
        CAUTIOUS_HEDGE * by_features,
        loose * prior / (prior + total),
        loose * min(undecided, 1) ** 4,
    )
    # Uniform sets and dictionaries can look like bags too.
    bag_weight = round(float(bags * uneven * (1 - by_features**4)), 1)
    # Bags favour rare classes themselves, and lose two points to a hedge besides.
    hedge = (1 - bag_weight) * (1 - np.prod(1 - np.array(hedges)))
    model = Hedged(round(float(hedge), 2), bag_weight=bag_weight)
    if by_class:
        # Each set gets one more row, shared as the plain likelihood would have it.
        totals = counts.sum(axis=0) + 1e-9
        table = (
            patterns * ((counts + normalise(patterns * totals)) / totals) ** by_class
        )
        given = np.ix_(patterns.sum(axis=1) > 1, np.argsort(labels.order))
        model.set_params(patterns=patterns[given], likelihoods=table[given])
    return model


def unanchored(sets: Array, weight: Array) -> float:
    """Return 1 if each set has a class that is never alone; near 0 if none has."""
    is_several = sets.sum(axis=1) > 1
    never_alone = (sets / (1 + (weight * ~is_several) @ sets)).max(axis=1)
    return float(np.average(never_alone, weights=weight * is_several))


def uneven_companions(sets: Array, weight: Array, posterior: Array) -> float:
    """Return the belief, from 0 to 1, that false candidates are not drawn uniformly."""
    is_seen = sets.any(axis=0)
    if is_seen.sum() < 3:
        return 0
    sets, posterior = sets[:, is_seen], posterior[:, is_seen]
    chance = (sets.sum(axis=1) - 1) / (sets.shape[1] - 1)
    excess = posterior.T @ (weight[:, None] * (sets - chance[:, None]))
    variance = (weight * chance * (1 - chance)) @ posterior**2 + _LEAST_VARIANCE
    squares = excess**2 / variance[:, None]
    odds = _beyond_chance(squares[~np.eye(len(squares), dtype=bool)].mean()) ** 2
    return odds / (odds + _EVEN_ODDS)


def uneven_sharing(patterns: Array, counts: Array) -> float:
    """Measure how far a set is from being equally likely under each of its classes.

    ``counts`` has the weight of each class among the rows of each distinct set.
    """
    totals = counts.sum(axis=0)
    rate = (counts.sum(axis=1) / (patterns @ totals))[:, None]
    variance = totals * rate * (1 - rate) + _LEAST_VARIANCE
    squares = (patterns * (counts - rate * totals) ** 2 / variance).sum()
    return _beyond_chance(squares / (patterns.sum() - len(patterns)))


def predictable_sets(sets: Array, weight: Array, posterior: Array, X: Matrix) -> float:
    """Measure how well the features predict a row's set, beyond what its class does."""
    mass = weight[:, None] * posterior
    residual = sets - posterior @ (normalise(mass + 1e-12, axis=0).T @ sets)
    residual -= np.average(residual, axis=0, weights=weight)
    spread = weight * (residual**2).sum(axis=1)
    if sparse.issparse(X):
        X = maxabs_scale(X)
        mean = weight @ X / weight.sum()
        variance = spread @ X.power(2) - mean * (2 * (spread @ X) - mean * spread.sum())
    else:  # A gap counts as the mean of its column.
        is_given = np.isfinite(X)
        mean = weight @ np.where(is_given, X, 0) / (weight @ is_given).clip(1e-300)
        X = np.where(is_given, X - mean, 0)
        X /= np.abs(X).max(axis=0).clip(1e-300)
        variance = spread @ X**2
    products = ((X.T @ (weight[:, None] * residual)) ** 2).sum(axis=1)
    varies = variance > 1e-20
    if not varies.any():
        return 0
    # With few features and sets the mean is noisy, so its standard error is taken off.
    covariance = residual.T @ (weight[:, None] * residual)
    error = np.sqrt(2 * (covariance**2).sum() / varies.sum()) / np.trace(covariance)
    return _beyond_chance(np.mean(products[varies] / variance[varies]) - error)


def _beyond_chance(mean_square: float) -> float:
    return max(float(mean_square) - 1, 0)
