"""Each row's nearest rows, as the weighted edges of a graph."""

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import NearestNeighbors

from weaksk._utils import Array, Matrix, row_blocks

# The farthest of a row's neighbours weighs exp(-this). 4 serves nearly as well.
_FALL = 8
# An exact search is quadratic unless a tree can help. Beyond these sizes, a row is
# compared only with those that share one of its few nearest k-means centres.
_EXACT_ROWS, _EXACT_COLUMNS = 30_000, 8
_ROWS_PER_CENTRE, _CENTRES_PER_ROW = 1000, 4


def distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """Return where each distinct row is, in order of content, and each row's number."""
    if sparse.issparse(X):  # Equal rows, and no others, have equal random projections.
        X = X @ np.random.RandomState(0).randn(X.shape[1], 2)
    keys = np.ascontiguousarray(X + 0.0).view(f"V{X.shape[1] * X.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def edges_to(nodes: Matrix, X: Matrix, n_neighbors: int, n_jobs: int | None) -> Matrix:
    """Link new rows to their nearest nodes."""
    _refuse_overflow(X)
    search = NearestNeighbors(n_jobs=n_jobs).fit(nodes)
    found = search.kneighbors(X, min(n_neighbors, nodes.shape[0]))
    return _edges(found[0], found[1], nodes.shape[0])


def edges_among(nodes: Matrix, n_neighbors: int, n_jobs: int | None) -> Matrix:
    """Link each node to its nearest others, and those to it."""
    _refuse_overflow(nodes)
    n_nodes = nodes.shape[0]
    if n_nodes == 1:
        return sparse.csr_array(np.ones((1, 1)))
    if n_nodes <= _EXACT_ROWS or nodes.shape[1] <= _EXACT_COLUMNS:
        found = _search(nodes, n_neighbors, n_jobs)
    else:
        found = _search_in_cells(nodes, n_neighbors, n_jobs)
    edges = _edges(*found, n_nodes=n_nodes)
    return edges + edges.T


def _refuse_overflow(X: Matrix) -> None:
    if max(X.max(), -X.min()) > np.sqrt(np.finfo(X.dtype).max / (4 * X.shape[1])):
        raise ValueError("The features are too large to square safely. Scale them.")


def _search(X: Matrix, n_neighbors: int, n_jobs: int | None) -> tuple[Array, Array]:
    search = NearestNeighbors(n_jobs=n_jobs).fit(X)
    return search.kneighbors(n_neighbors=min(n_neighbors, X.shape[0] - 1))


def _search_in_cells(X: Matrix, k: int, n_jobs: int | None) -> tuple[Array, Array]:
    n_rows = X.shape[0]
    centres = MiniBatchKMeans(n_rows // _ROWS_PER_CENTRE, n_init=1, random_state=0).fit(
        X
    )
    nearest = np.concatenate(
        [
            centres.transform(X[rows]).argsort(axis=1)[:, :_CENTRES_PER_ROW]
            for rows in row_blocks(n_rows, centres.n_clusters)
        ]
    )
    distance = np.full((n_rows, k), np.inf)
    index = np.tile(np.arange(n_rows)[:, None], k)
    for cell in np.flatnonzero(np.bincount(nearest.ravel()) > 1):
        rows = np.flatnonzero((nearest == cell).any(axis=1))
        new, position = _search(X[rows], k, n_jobs)
        new[(rows[position][:, :, None] == index[rows, None]).any(axis=2)] = np.inf
        both = np.c_[distance[rows], new], np.c_[index[rows], rows[position]]
        best = both[0].argsort(axis=1, kind="stable")[:, :k]
        distance[rows], index[rows] = (np.take_along_axis(a, best, 1) for a in both)
    return distance, index


def _edges(distance: Array, index: Array, n_nodes: int) -> Matrix:
    """Weigh by a Gaussian whose width is each row's distance to its last neighbour."""
    distance = np.nan_to_num(distance.astype(np.float64))
    weight = np.exp(-_FALL * (distance / distance[:, -1:].clip(1e-300)) ** 2)
    starts = np.arange(0, weight.size + 1, weight.shape[1])
    return sparse.csr_array(
        (weight.ravel(), index.ravel(), starts), (len(index), n_nodes)
    )
