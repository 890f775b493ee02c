"""The baseline, and two published methods for candidate sets, as classifiers."""

from itertools import count, islice, pairwise

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from weaksk.metrics import covering_rate


class Peer(ClassifierMixin, BaseEstimator):
    """The classes are the columns of ``Z``, and the score is weaksk's."""

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

    def score(self, X, Z):
        return covering_rate(Z, self.predict(X))


class Baseline(Peer):
    """LogisticRegression on a row per candidate, weighted by one over their number.

    An expert's answer takes the place of its row's set.
    """

    def __init__(self, C=1.0):
        self.C = C

    def classifier(self):
        return LogisticRegression(C=self.C, max_iter=500)

    def fit(self, X, Z, groups=None, checked=None):
        Z = np.array(Z)
        if checked is not None:
            known = ~np.isnan(checked)
            Z[known] = np.eye(Z.shape[1])[checked[known].astype(int)]
        rows, classes = np.nonzero(Z)
        self.classes_ = np.arange(Z.shape[1])
        self.model_ = self.classifier()
        self.model_.fit(X[rows], classes, 1 / Z.sum(axis=1)[rows])
        return self

    def predict_proba(self, X):
        proba = np.zeros((X.shape[0], len(self.classes_)))
        proba[:, self.model_.classes_] = self.model_.predict_proba(X)
        return proba


class TreeBaseline(Baseline):
    """The baseline with extra trees."""

    def classifier(self):
        return ExtraTreesClassifier(200, min_samples_leaf=5, random_state=0)


class PartialKNN(Peer):
    """PL-KNN: each neighbour votes for its candidates, the nearer ones with more."""

    def __init__(self, n_neighbors=10):
        self.n_neighbors = n_neighbors

    def fit(self, X, Z, groups=None):
        self.search_ = NearestNeighbors(n_neighbors=self.n_neighbors).fit(X)
        self.Z_, self.classes_ = np.asarray(Z), np.arange(Z.shape[1])
        return self

    def predict_proba(self, X):
        distance, index = self.search_.kneighbors(X)
        weight = 1 - distance / (distance.sum(axis=1, keepdims=True) + 1e-12)
        votes = np.einsum("ik,ikc->ic", weight, self.Z_[index])
        return votes / votes.sum(axis=1, keepdims=True)


class Proden(Peer):
    """A linear model, or one with a hidden layer, trained by Adam on mini-batches.

    It minimises the cross-entropy of weights on the candidates, which start even and
    are set to the model's normalised probabilities each time that their row is seen.
    """

    def __init__(self, n_hidden=0, weight_decay=1e-3):
        self.n_hidden, self.weight_decay = n_hidden, weight_decay

    def fit(self, X, Z, groups=None):
        rng, Z = np.random.RandomState(0), np.asarray(Z, dtype=np.float32)
        X, self.classes_ = X.astype(np.float32), np.arange(Z.shape[1])
        sizes = [X.shape[1], *[self.n_hidden] * bool(self.n_hidden), Z.shape[1]]
        self.layers_ = [
            rng.uniform(-1, 1, (n + 1, m)).astype(np.float32) / n**0.5
            for n, m in pairwise(sizes)
        ]
        means, squares = ([0 * layer for layer in self.layers_] for _ in range(2))
        weights = Z / Z.sum(axis=1, keepdims=True)
        for step, rows in enumerate(_batches(len(X), rng), 1):
            *inputs, p = self._forward(X[rows])
            posterior = (p + 1e-20) * Z[rows]
            posterior /= posterior.sum(axis=1, keepdims=True)
            slope = (p - weights[rows]) / len(p)
            weights[rows] = posterior
            for k, layer in reversed(list(enumerate(self.layers_))):
                gradient = np.vstack([inputs[k].T @ slope, slope.sum(axis=0)])
                gradient[:-1] += self.weight_decay * layer[:-1]
                slope = (slope @ layer[:-1].T) * (inputs[k] > 0) if k else None
                means[k] += 0.1 * (gradient - means[k])
                squares[k] += 0.001 * (gradient**2 - squares[k])
                rate = 0.01 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                layer -= rate * means[k] / (np.sqrt(squares[k]) + 1e-8)
        return self

    def _forward(self, X):
        values = [X]
        for layer in self.layers_:
            scores = values[-1] @ layer[:-1] + layer[-1]
            values.append(np.maximum(scores, 0))
        return [*values[:-1], softmax(scores, axis=1)]

    def predict_proba(self, X):
        return self._forward(X)[-1]


def _batches(n_rows, rng, size=256, n_steps=1500):
    epochs = (rng.permutation(n_rows) for _ in count())
    batches = (b for rows in epochs for b in np.array_split(rows, -(-n_rows // size)))
    return islice(batches, n_steps)
