"""Each row's nearest rows, as the weighted edges of a graph."""

from itertools import chain

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import row_norms

from weaksk._models._kernels import recentred
from weaksk._utils import Array, Matrix, dense, row_blocks

# The farthest of a row's neighbours weighs exp(-this).
_FALL = 8
# An exact search is quadratic unless a tree can help, as it does in few columns. So in
# a large table each row is compared with this many: see benchmarks/speed.py.
_N_COMPARED, _TREE_COLUMNS = 7500, 8


def edges_to(nodes: Matrix, X: Matrix, n_neighbors: int, n_jobs: int | None) -> Matrix:
    """Link new rows to their nearest nodes."""
    _refuse_overflow(X)
    # Dense nodes may be held in a tree, which takes no sparse rows.
    X, nodes = recentred(X if sparse.issparse(nodes) else dense(X), nodes)
    search = NearestNeighbors(n_jobs=n_jobs).fit(nodes)
    found = search.kneighbors(X, min(n_neighbors, nodes.shape[0]))
    return _edges(found[0], found[1], nodes.shape[0])


def edges_among(nodes: Matrix, n_neighbors: int, n_jobs: int | None) -> Matrix:
    """Link each node to its nearest others, and those to it."""
    _refuse_overflow(nodes)
    n_nodes = nodes.shape[0]
    if n_nodes == 1:
        return sparse.csr_array(np.ones((1, 1)))
    _, nodes = recentred(nodes[:1], nodes)
    if n_nodes <= 4 * _N_COMPARED or nodes.shape[1] <= _TREE_COLUMNS:
        found = _search(nodes, n_neighbors, n_jobs)
    else:
        found = _search_in_cells(nodes, min(n_neighbors, n_nodes - 1), n_jobs)
    edges = _edges(*found, n_nodes=n_nodes)
    return edges + edges.T


def _refuse_overflow(X: Matrix) -> None:
    if max(X.max(), -X.min()) > np.sqrt(np.finfo(X.dtype).max / (4 * X.shape[1])):
        raise ValueError("The features are too large to square safely. Scale them.")


def _search(X: Matrix, n_neighbors: int, n_jobs: int | None) -> tuple[Array, Array]:
    search = NearestNeighbors(n_jobs=n_jobs).fit(X)
    return search.kneighbors(n_neighbors=min(n_neighbors, X.shape[0] - 1))


def _search_in_cells(X: Matrix, k: int, n_jobs: int | None) -> tuple[Array, Array]:
    """Compare the rows of each k-means cell with the rows in and around that cell."""
    n_rows = X.shape[0]
    n_cells = int(np.sqrt(n_rows))
    means = MiniBatchKMeans(
        n_cells, init="random", n_init=1, max_iter=1, random_state=0
    )
    centres = means.set_params(compute_labels=False).fit(X).cluster_centers_
    cell_of, to_own = pairwise_distances_argmin_min(X, centres)
    # A row is ranked by its squared distance to the cell's centre, less half of that
    # to its own centre: an outlying row is far from all centres, but has neighbours.
    base = row_norms(X, squared=True) - to_own**2 / 2
    cells = np.unique(cell_of)
    blocks = row_blocks(len(cells), n_rows)
    products = chain.from_iterable(centres[cells[some]] @ X.T for some in blocks)
    distance, index = np.empty((n_rows, k)), np.empty((n_rows, k), dtype=np.intp)
    for cell, product in zip(cells, products, strict=True):
        rank, inside = base - 2 * product, np.flatnonzero(cell_of == cell)
        rank[inside] = -np.inf
        n_near = max(_N_COMPARED, len(inside), k + 1)
        near = np.argpartition(rank, n_near - 1)[:n_near]
        search = NearestNeighbors(n_jobs=n_jobs).fit(X[near])
        length, position = search.kneighbors(X[inside], k + 1)  # The first is itself.
        distance[inside], index[inside] = length[:, 1:], near[position[:, 1:]]
    return distance, index


def _edges(distance: Array, index: Array, n_nodes: int) -> Matrix:
    """Weigh by a Gaussian whose width is each row's distance to its last neighbour."""
    distance = np.nan_to_num(distance.astype(np.float64))
    weight = np.exp(-_FALL * (distance / distance[:, -1:].clip(1e-300)) ** 2)
    starts = np.arange(0, weight.size + 1, weight.shape[1], dtype=np.int32)
    return sparse.csr_array(
        (weight.ravel(), index.ravel().astype(np.int32), starts), (len(index), n_nodes)
    )
