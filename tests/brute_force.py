"""The papers' matrices, written out pattern by pattern without the package's help."""

import itertools
import math

import numpy as np

# Equation 20 of the first paper, on the six patterns that are neither empty nor full.
M20 = np.array(
    [[0.5, 0, 0, 0.4, 0.1, 0], [0, 0.5, 0, 0.3, 0, 0.2], [0, 0, 0.6, 0, 0.2, 0.2]]
).T
ETA20 = np.array([0.45, 0.15, 0.4])


def all_patterns(c):
    """Every weak label, by size and then with the ones as far left as possible."""
    patterns = itertools.product((1, 0), repeat=c)
    return np.array(sorted(patterns, key=sum))


def tabulate(probability, c):
    return np.array([[probability(z, m) for m in range(c)] for z in all_patterns(c)])


def scenario(name, rates, c=3):
    """Scenario A to E on all 2^c patterns."""
    rates = np.broadcast_to(rates, c)

    def probability(z, m):
        t = rates[m]
        by_size_and_truth = {
            "A": {(1, 1): 1.0},
            "B": {(1, 1): 1 - t, (1, 0): t / (c - 1)},
            "C": {(1, 1): 1 - t, (0, 0): t},
            "D": {(1, 1): 1 - t - t**2, (2, 1): t / 2, (3, 1): t**2},
            "E": {(1, 1): 1 - t, (2, 1): t / (c - 1)},
        }
        return by_size_and_truth[name].get((z.sum(), z[m]), 0.0)

    return tabulate(probability, c)


def independent(alpha, beta, c=3):
    alpha, beta = np.broadcast_to(alpha, c), np.broadcast_to(beta, c)

    def probability(z, m):
        rates = [alpha[m] if j == m else beta[m] for j in range(c)]
        return math.prod(r if bit else 1 - r for bit, r in zip(z, rates, strict=True))

    return tabulate(probability, c)


def quasi_independent(sizes, c):
    """``sizes[m, k - 1]`` is the probability of k candidates given class m."""
    padded = np.zeros((c, c))
    padded[:, : np.shape(sizes)[-1]] = sizes

    def probability(z, m):
        k = z.sum()
        return padded[m, k - 1] / math.comb(c - 1, k - 1) if z[m] else 0.0

    return tabulate(probability, c)


def quasi_independent_labels(c):
    """Equation 13 of the second paper as a table of 2^c columns."""

    def entry(z, j):
        k = z.sum()
        if k in (0, c):
            return 0.0
        return 1.0 if z[j] else -(k - 1) / (c - k)

    return tabulate(entry, c).T


def min_variance(M):
    """The least-variance left inverse under a uniform prior."""
    frequency = M.mean(axis=1)
    weighted = M.T / np.where(frequency > 0, frequency, 1)
    return np.linalg.solve(weighted @ M, weighted)


Y20 = quasi_independent_labels(3)[:, 1:-1]
