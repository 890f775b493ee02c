"""Learning from rows without a label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_blobs, make_moons

from weaksk import WeakAutoClassifier, WeakLabelSpreading, WeakLogisticRegression
from weaksk._models import _graph, _neighbours
from weaksk._utils import distinct_rows
from weaksk.mixing import Annotators, NoisyLabels

X, Y = make_moons(600, noise=0.07, random_state=0)
X_TEST, Y_TEST = make_moons(500, noise=0.07, random_state=1)


def few(y, n_labelled, n_classes=2):
    Z = np.eye(n_classes)[y]
    Z[n_labelled:] = 1
    return Z


@pytest.mark.parametrize(
    "model", [WeakLabelSpreading(), WeakAutoClassifier(random_state=0)], ids=repr
)
def test_unlabelled_rows_reveal_the_clusters(model):
    assert model.fit(X, few(Y, 14)).score(X_TEST, Y_TEST) > 0.97
    assert WeakLogisticRegression().fit(X, few(Y, 14)).score(X_TEST, Y_TEST) < 0.9


def test_noisy_labels_and_votes_spread():
    noise = NoisyLabels(rate=0.25)
    votes = np.column_stack([noise.sample(Y, 2, s).argmax(axis=1) for s in range(3)])
    labels = few(votes[:, 0], 150)
    votes[100:] = -1
    for mixing, y in (noise, labels), (Annotators(), votes):
        assert WeakLabelSpreading(mixing=mixing).fit(X, y).score(X_TEST, Y_TEST) > 0.9


def test_the_mass_solves_its_linear_system():
    edges = _neighbours.edges_among(X[:80], 5, None)
    sources, W = np.random.default_rng(0).random((80, 3)), edges.toarray()
    expected = np.linalg.solve(1.1 * np.diag(W.sum(axis=1)) - W, sources)
    assert_allclose(_graph.graph_solver(edges, 0.1)(sources), expected, rtol=1e-2)


@pytest.mark.parametrize("fitted_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("asked_as", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("width", [3, 20])
def test_neither_an_offset_nor_the_format_moves_the_graph(fitted_as, asked_as, width):
    def edges(nodes, new):
        among = _neighbours.edges_among(nodes, 5, None)
        return sparse.vstack([among, _neighbours.edges_to(nodes, new, 5, None)])

    points = make_blobs(150, width, random_state=0)[0]
    expected = edges(points[:100], points).toarray()
    points[:, -1] += 1.7e9
    found = edges(fitted_as(points[:100]), asked_as(points))
    assert_allclose(found.toarray(), expected, atol=1e-4)


def test_the_search_in_cells_finds_most_true_neighbours(monkeypatch):
    monkeypatch.setattr(_neighbours, "_N_COMPARED", 300)
    points = make_blobs(3000, 12, centers=10, random_state=0)[0]
    exact = _neighbours._search(points, 10, None)[1]
    with config_context(transform_output="pandas"):
        found = _neighbours._search_in_cells(points, 10, None)[1]
    assert (np.diff(np.sort(found), axis=1) > 0).all()
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95


@pytest.mark.parametrize(
    ("features", "y"),
    [
        (X.round(), few(Y, 20)),
        (0 * X, few(Y, 20)),
        (np.vstack([X[:300], X[300:] + 100]), few(Y, 20)),
        (X, few(Y, 20, n_classes=3)),
        (sparse.csr_array(X.clip(0)), few(Y, 20)),
    ],
    ids=["duplicates", "one node", "a part unlabelled", "a class unlabelled", "sparse"],
)
def test_awkward_graphs_give_probabilities(features, y):
    proba = WeakLabelSpreading().fit(features, y).predict_proba(features)
    assert (proba > 0).all()
    assert_allclose(proba.sum(axis=1), 1)


def test_known_shares_move_the_predictions():
    X, y = make_blobs([540, 60], centers=[[0, 0], [2, 0]], random_state=0)
    order = np.argsort(np.where(y, y.cumsum(), (1 - y).cumsum()), kind="stable")
    X, Z = X[order], few(y[order], 30)
    plain, told = (
        WeakLabelSpreading(class_prior=prior).fit(X, Z).predict_proba(X)[:, 1].mean()
        for prior in (None, [0.9, 0.1])
    )
    assert abs(told - 0.1) < 0.05 < abs(plain - 0.1)


def test_a_zero_is_the_same_node_whatever_its_sign():
    first, number = distinct_rows(np.array([[0.0, 1], [2, 1], [-0.0, 1]]))
    assert len(first) == 2
    assert number[0] == number[2]


def test_a_cluster_that_no_label_reaches_is_named():
    X = (
        np.random.default_rng(0).normal(size=(90, 2))
        + np.repeat([0, 30, 60], 30)[:, None]
    )
    Z = np.zeros((90, 2))
    Z[0, 0] = Z[30, 1] = 1
    with pytest.warns(UserWarning, match="No label reaches 30 rows"):
        WeakLabelSpreading().fit(X, Z)
