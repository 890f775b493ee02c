"""Accuracy and log loss on candidate sets. True classes only score."""

from functools import partial

import numpy as np
import pandas as pd
from _common import (
    SPLIT_SETS,
    Split,
    cell,
    judge,
    load_candidates,
    load_split,
    load_tabular,
    run_parts,
    show,
    ten_folds,
    timed,
    weakened_split,
)
from _peers import Baseline, Network, PartialKNN
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler, scale

import weaksk
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import Bags, Hedged, Proportions, SoftLabels
from weaksk.model_selection import WeakStratifiedGroupKFold, WeakStratifiedKFold

BAGS = ["Lost", "MSRCv2", "BirdSong"]
auto = partial(weaksk.WeakAutoClassifier, random_state=0)


def linear_models():
    return {
        "baseline": Baseline(),
        "plain likelihood": WeakLogisticRegression(mixing=Hedged(0)),
        "logistic": WeakLogisticRegression(),
        "convex": WeakLinearClassifier(),
    }


def defaults():
    return linear_models() | {"kernel SVC": weaksk.WeakKernelSVC(), "auto": auto()}


def compare(title, models, sets):
    """Show each model on each set, which is a list of splits."""
    rows = [{"set": name} for name in sets]
    for row, splits in zip(rows, sets.values(), strict=True):
        sizes = [len(split.y_test) for split in splits]
        for name, model in models.items():
            figures = [split.judge(model) for split in splits]
            row[name] = cell(np.average(figures, axis=0, weights=sizes))
    show(f"{title}: accuracy / log loss", rows)


def folds_of(data, name, *, grouped=False, n_folds=10):
    """Return the splits of a set that has none of its own."""
    X, Z, y = load_candidates(data, name)
    folds, runs = ten_folds(len(y)), None
    if grouped:  # A group is a run of rows with the same set.
        runs = np.r_[0, np.cumsum((Z[1:] != Z[:-1]).any(axis=1))]
        folds = (np.random.RandomState(0).permutation(runs[-1] + 1) % 5)[runs]
    splits = []
    for test in (folds == k for k in range(min(n_folds, folds.max() + 1))):
        is_bags = name in BAGS
        ready = (
            StandardScaler().fit(X[~test]).transform(X)
            if is_bags
            else sparse.csr_array(X)
        )
        train = ready[~test], Z[~test], y[~test], runs[~test] if grouped else None
        splits.append(Split(*train, ready[test], y[test]))
    return splits


def fixed_splits(data):
    sets = {name: [load_split(data, name)] for name in SPLIT_SETS}
    compare("Real sets with a fixed split", defaults(), sets)


def random_folds(data):
    sets = {name: folds_of(data, name) for name in BAGS}
    sets["Italian"] = folds_of(data, "Italian", n_folds=2)
    compare("Random folds", linear_models() | {"auto": auto()}, sets)


def grouped_folds(data):
    sets = {name: folds_of(data, name, grouped=True) for name in BAGS}
    compare("Five folds of whole groups", linear_models() | {"auto": auto()}, sets)


class Tuned:
    """Chooses one parameter by the covering rate of inner folds: alike for all."""

    def __init__(self, model, **grid):
        self.model, self.grid = model, grid

    def fit(self, X, Z, groups=None):
        splitter = WeakStratifiedKFold if groups is None else WeakStratifiedGroupKFold
        cv = list(splitter(3, shuffle=True, random_state=0).split(X, Z, groups))
        self.search = GridSearchCV(self.model, self.grid, cv=cv).fit(X, Z)

    def predict_proba(self, X):
        return self.search.predict_proba(X)


def published(data):
    Cs, decays = [0.1, 1, 10], [1e-2, 1e-3, 1e-4]
    models = {"baseline": Tuned(Baseline(), C=Cs)}
    models["PL-KNN"] = Tuned(PartialKNN(), n_neighbors=[5, 10, 20])
    for method in "PRODEN", "CC":
        for kind, n_hidden in ("linear", 0), ("network", 100):
            models[f"{method}, {kind}"] = Tuned(
                Network(method, n_hidden), weight_decay=decays
            )
    models["logistic"] = Tuned(WeakLogisticRegression(), C=Cs)
    sets = {name: [load_split(data, name)] for name in SPLIT_SETS}
    sets |= {name: folds_of(data, name, n_folds=2) for name in BAGS}
    compare("Published methods, each with three settings tried", models, sets)


def stated_bags(data):
    makers = {
        "logistic": WeakLogisticRegression,
        "kernel ridge": weaksk.WeakKernelRidgeClassifier,
        "boosting": partial(weaksk.WeakBoostingClassifier, random_state=0),
    }
    models = {"baseline": Baseline()} | {
        f"{name}, {mixing}": make(mixing=mixing)
        for name, make in makers.items()
        for mixing in (None, Bags())
    }
    sets = {name: folds_of(data, name, n_folds=2) for name in BAGS}
    compare("Stating Bags()", models, sets | {"frost": [load_split(data, "frost")]})


def weakened(data, name, kind):
    X, y = load_tabular(data, name)
    rng, classes = np.random.RandomState(0), np.arange(y.max() + 1)
    rows = rng.permutation(len(y))[:4500]
    X, y, n = scale(X)[rows], y[rows], len(rows)
    truth = y[:, None]
    if kind == "uniform":
        false = rng.rand(n, len(classes)) < 0.3
    elif kind == "coarse":
        false = (classes // 2 == truth // 2) & (
            rng.rand(n, 1) < np.where(truth % 2, 0.5, 0.95)
        )
    else:
        false = (classes - truth + rng.randint(3, size=(n, 1))) % len(classes) < 3
    Z, train = (false | (classes == truth)).astype(int), min(3000, int(0.7 * n))
    return [Split(X[:train], Z[:train], y[:train], None, X[train:], y[train:])]


def simulated(data):
    kinds = [
        (n, k) for n in ("segment", "letter") for k in ("uniform", "coarse", "ranges")
    ]
    sets = {
        f"{n}, {k}": weakened(data, n, k) for n, k in [*kinds, ("pendigits", "coarse")]
    }
    compare("Simulated sets", defaults(), sets)


def seconds(data):
    sets = {name: load_split(data, name) for name in SPLIT_SETS[:2]}
    sets |= {
        name: folds_of(data, name, n_folds=1)[0] for name in ("BirdSong", "Italian")
    }
    rows = []
    for name, split in sets.items():
        times = {
            method: timed(model.fit, split.X, split.Z, repeats=3)[0]
            for method, model in linear_models().items()
        }
        rows.append({"set": name} | times)
    show("Seconds a fit", rows, 3)


def proportions(data):
    rows = []
    for name in "pendigits", "optdigits", "segment":
        X, X_test, _, _, y, y_test = weakened_split(*load_tabular(data, name))
        bag = np.arange(len(y)) // 32
        shares = pd.get_dummies(y).groupby(bag).transform("mean")
        rows.append({"set": name})
        for mixing, labels in (
            (None, y),
            (Proportions(), shares),
            (SoftLabels(), shares),
        ):
            model = WeakLogisticRegression(mixing=mixing).fit(X, labels, groups=bag)
            rows[-1][repr(mixing)] = cell(judge(model.predict_proba(X_test), y_test))
    show("Bags of 32 rows: true labels, and the bags' shares read in two ways", rows, 1)


if __name__ == "__main__":
    real = fixed_splits, random_folds, grouped_folds, published, stated_bags
    run_parts(__doc__, *real, simulated, proportions, seconds)
