"""Rows without a label, and rare classes. True classes only score."""

import numpy as np
import pandas as pd
from _common import TABLES, load_tabular, run_parts, show
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

from weaksk import (
    WeakAutoClassifier,
    WeakLabelSpreading,
    WeakLinearClassifier,
    WeakLogisticRegression,
)
from weaksk.mixing import Independent, NoisyLabels


def over_tables(title, data, measure, n_seeds=3):
    """Average a function of (X, y, X_test, y_test, seed) over random splits."""
    rows = []
    for name in TABLES:
        X, y = load_tabular(data, name)
        X, runs = StandardScaler().fit_transform(X), []
        for seed in range(n_seeds):
            order = np.random.RandomState(seed).permutation(len(y))
            train, test = np.split(order, [min(3000, int(0.7 * len(y)))])
            test = test[:1500]
            runs.append(measure(X[train], y[train], X[test], y[test], seed))
        rows.append({"set": name, **100 * pd.DataFrame(runs).mean()})
    show(title, rows, 1, mean=True)


def ours(X, Z, X_test, y_test):
    kept, found = ~Z.all(axis=1), {}
    auto = WeakAutoClassifier(random_state=0)
    found["auto, labelled rows"] = auto.fit(X[kept], Z[kept]).score(X_test, y_test)
    for name, model in ("graph", WeakLabelSpreading()), ("auto", auto):
        proba = model.fit(X, Z).predict_proba(X_test)
        found[name] = np.mean(proba.argmax(axis=1) == y_test)
        found[f"{name}'s confidence"] = proba.max(axis=1).mean()
    return found


def five_a_class(data):
    def measure(X, y, X_test, y_test, seed):
        kept = pd.Series(y).groupby(y).cumcount().to_numpy() < 5
        peer = LabelSpreading("knn", alpha=0.9, max_iter=200)
        peer.fit(X, np.where(kept, y, -1))
        Z = np.where(kept[:, None], np.eye(y.max() + 1, dtype=int)[y], 1)
        found = {"LabelSpreading": peer.score(X_test, y_test)}
        return found | ours(X, Z, X_test, y_test)

    over_tables("Five labels a class: accuracy", data, measure)


def useless_graph(data):
    rows = []
    for n_labels in 50, 300:
        runs = []
        for seed in range(5):
            options = {"n_classes": 3, "n_clusters_per_class": 1, "random_state": seed}
            X, y = make_classification(3000, 100, n_informative=3, **options)
            Z = np.eye(3, dtype=int)[y[:2000]]
            Z[n_labels:] = 1
            runs.append(ours(X[:2000], Z, X[2000:], y[2000:]))
        rows.append({"labels": n_labels, **100 * pd.DataFrame(runs).mean()})
    show("95 of 100 features are noise: accuracy", rows, 1)


def rare_class(data):
    rows = []
    for mixing in Independent(beta=0.3), NoisyLabels(rate=0.1):
        runs = []
        for seed in range(5):
            options = {"n_classes": 4, "weights": [0.5, 0.3, 0.17], "flip_y": 0}
            X, y = make_classification(
                25_000,
                n_informative=6,
                n_clusters_per_class=1,
                random_state=seed,
                **options,
            )
            (X, X_test), (y, y_test) = np.split(X, [5000]), np.split(y, [5000])
            Z = mixing.sample(y, 4, seed)
            stated = mixing if isinstance(mixing, NoisyLabels) else None
            both = {"mixing": stated, "class_weight": "balanced"}
            models = {
                "true labels": LogisticRegression(class_weight="balanced").fit(X, y),
                "unweighted": WeakLogisticRegression(mixing=stated).fit(X, Z),
                "logistic": WeakLogisticRegression(**both).fit(X, Z),
                "convex": WeakLinearClassifier(**both).fit(X, Z),
            }
            predicted = {name: each.predict(X_test) for name, each in models.items()}
            runs.append(
                {k: balanced_accuracy_score(y_test, p) for k, p in predicted.items()}
            )
        rows.append({"labels": repr(mixing), **100 * pd.DataFrame(runs).mean()})
    show("A 3% class, balanced weights: balanced accuracy", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, five_a_class, useless_graph, rare_class)
