"""Spreading mass over a graph.

Some nodes are sources, and the mass solves ``(L + decay D) U = sources``, with L the
graph's Laplacian and D its degrees. Ranking classes by U is Poisson learning.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, cg

from weaksk._solvers._rows import LARGE
from weaksk._utils import Array, Matrix
from weaksk._utils._constants import TOLERANCE


def graph_solver(edges: Matrix, decay: float) -> Callable[[Array], Array]:
    """Solve for all classes at once, by conjugate gradients on the normalised graph."""
    root = 1 / np.sqrt(edges.sum(axis=1))[:, None]
    walk = sparse.csr_array(edges * root * root.T)
    # With neighbours close in memory, a large graph's products stay in the cache.
    order = reverse_cuthill_mckee(walk, symmetric_mode=True)
    walk, back = walk[order][:, order].sorted_indices(), np.argsort(order)
    # A large graph's products wait on memory, so half the bytes save time.
    dtype = np.float32 if walk.nnz > LARGE else np.float64
    walk = walk.astype(dtype, copy=False)

    def apply(vector: Array) -> Array:
        return (1 + decay) * vector - (walk @ vector.reshape(len(root), -1)).ravel()

    def solve(sources: Array) -> Array:
        system = LinearOperator((sources.size,) * 2, apply, dtype=dtype)
        right = (root * sources)[order].ravel()
        size = np.abs(right).max() or 1  # Weights of any size then fit in float32.
        solution = cg(system, (right / size).astype(dtype), rtol=TOLERANCE)[0]
        return (size * root * solution.reshape(sources.shape)[back]).clip(0)

    return solve
