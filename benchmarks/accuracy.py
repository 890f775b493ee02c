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
    weakened_split,
)
from _peers import Baseline, PartialKNN, Proden, TreeBaseline
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler, scale

import weaksk
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import Bags, Hedged, Independent, Proportions, SoftLabels
from weaksk.model_selection import WeakStratifiedGroupKFold, WeakStratifiedKFold

BAGS = ["Lost", "MSRCv2", "BirdSong"]
auto = partial(weaksk.WeakAutoClassifier, random_state=0)


def linear_models():
    return {
        "baseline": Baseline(),
        "plain likelihood": WeakLogisticRegression(mixing=Hedged(0)),
        "linear": WeakLinearClassifier(),
    }


def nonlinear_models():
    return {
        "baseline, trees": TreeBaseline(),
        "kernel SVC": weaksk.WeakKernelSVC(),
        "auto": auto(),
    }


def compare(title, models, sets, each_set=True):
    """Show each model on each set, a list of splits, and against the first."""
    rows, found = [], []
    for name, splits in sets.items():
        sizes = [len(split.y_test) for split in splits]
        figures = [
            [split.judge(model) for split in splits] for model in models.values()
        ]
        found.append(np.average(figures, axis=1, weights=sizes))
        rows.append(
            {"set": name} | dict(zip(models, map(cell, found[-1]), strict=True))
        )
    accuracy, loss = np.transpose(found)
    worst = zip((accuracy - accuracy[0]).min(1), (loss / loss[0]).max(1), strict=True)
    summary = {
        "mean": map(cell, np.mean(found, axis=0)),
        "worst": (f"{lead:+.1f} / x{ratio:.2f}" for lead, ratio in worst),
    }
    rows = rows * each_set + [
        {"set": name} | dict(zip(models, cells, strict=True))
        for name, cells in summary.items()
    ]
    show(f"{title}: accuracy / log loss", rows)


def split_sets(data):
    return {name: [load_split(data, name)] for name in SPLIT_SETS}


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
    models = linear_models() | nonlinear_models()
    compare("Real sets with a fixed split", models, split_sets(data))


def hedge(data):
    models = {"baseline": Baseline()} | {
        f"hedge {value}": WeakLinearClassifier(mixing=Hedged(value))
        for value in (0, 0.15, 0.3, 0.6, "auto")
    }
    compare("The hedge, on the split sets", models, split_sets(data), each_set=False)


def random_folds(data):
    models = linear_models() | nonlinear_models()
    del models["kernel SVC"]
    sets = {name: folds_of(data, name) for name in BAGS}
    sets["Italian"] = folds_of(data, "Italian", n_folds=2)
    compare("Random folds", models, sets)


def grouped_folds(data):
    sets = {name: folds_of(data, name, grouped=True) for name in BAGS}
    models = linear_models() | {"linear, bags": WeakLinearClassifier(mixing=Bags())}
    compare("Five folds of whole groups", models, sets)


class Tuned:
    """Chooses one parameter by the covering rate of inner folds."""

    def __init__(self, model, **grid):
        self.model, self.grid = model, grid

    def fit(self, X, Z, groups=None):
        splitter = WeakStratifiedKFold if groups is None else WeakStratifiedGroupKFold
        cv = list(splitter(3, shuffle=True, random_state=0).split(X, Z, groups))
        self.search = GridSearchCV(self.model, self.grid, cv=cv).fit(X, Z)

    def predict_proba(self, X):
        return self.search.predict_proba(X)


def published(data):
    decays = [1e-2, 1e-3, 1e-4]
    models = {
        "baseline": Baseline(),
        "PL-KNN": Tuned(PartialKNN(), n_neighbors=[5, 10, 20]),
        "PRODEN, linear": Tuned(Proden(0), weight_decay=decays),
        "PRODEN, network": Tuned(Proden(100), weight_decay=decays),
    }
    compare("Published methods, tuned", models, split_sets(data), each_set=False)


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
    compare("Simulated sets", linear_models(), sets)


def shift(data):
    X, y = load_tabular(data, "pendigits")
    order, mixing = np.random.RandomState(0).permutation(len(y)), Independent(beta=0.4)
    X, y = scale(X)[order], y[order]
    Z = mixing.sample(y, 10, random_state=0)
    sets = {
        f"{n} rows": [Split(X[:n], Z[:n], y[:n], None, X[9000:], y[9000:])]
        for n in (300, 2000, 9000)
    }
    models = {
        "default": WeakLinearClassifier(mixing=mixing),
        "shift=False": WeakLinearClassifier(mixing=mixing, shift=False),
        "likelihood": WeakLogisticRegression(mixing=mixing),
    }
    compare("Pendigits under Independent(beta=0.4)", models, sets)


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
    real = fixed_splits, hedge, random_folds, grouped_folds, published
    run_parts(__doc__, *real, simulated, shift, proportions)
