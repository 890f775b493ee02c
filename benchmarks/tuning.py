"""What tuning gains on real candidate sets, and what a supervised step does."""

import numpy as np
from _common import SPLIT_SETS, load_split, run_parts, show
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from weaksk import WeakKernelSVC, WeakLinearClassifier
from weaksk.model_selection import WeakGridSearchCV
from weaksk.preprocessing import WeakMetaTransformer

SCORERS = ["neg_weak_log_loss", "covering_rate"]


def gains(data, model, Cs):
    rows = []
    for name in SPLIT_SETS:
        split = load_split(data, name)
        search = WeakGridSearchCV(model, {"C": Cs}, scoring=SCORERS, refit=False)
        results = search.fit(split.X, split.Z, groups=split.groups).cv_results_
        chosen = {s: Cs[results[f"rank_test_{s}"].argmin()] for s in SCORERS}
        accuracy = {
            C: split.judge(clone(model).set_params(C=C))[0]
            for C in {model.C, *chosen.values()}
        }
        gain = {s: accuracy[C] - accuracy[model.C] for s, C in chosen.items()}
        rows.append({"set": name, "untuned": accuracy[model.C], **gain})
    show(f"Points that tuning gains: {type(model).__name__}", rows, 1, mean=True)


def linear(data):
    gains(data, WeakLinearClassifier(), [0.01, 0.1, 1, 10, 100])


def kernel(data):
    gains(data, WeakKernelSVC(), [0.01, 0.1, 1, 10, 100])


def useless_columns(data):
    """Add 300 columns of noise to 800 training rows, in three draws."""
    models = {
        "all columns": WeakLinearClassifier(),
        "SelectKBest": make_pipeline(
            WeakMetaTransformer(SelectKBest(k=20)), WeakLinearClassifier()
        ),
    }
    rows = []
    for name in "nba_between", "fermi":
        split, found = load_split(data, name), []
        for rng in map(np.random.RandomState, range(3)):
            some = rng.permutation(len(split.X))[:800]
            X, X_test = (
                np.c_[part, rng.randn(len(part), 300)]
                for part in (split.X[some], split.X_test)
            )
            fits = (model.fit(X, split.Z[some]) for model in models.values())
            found.append([100 * model.score(X_test, split.y_test) for model in fits])
        rows.append({"set": name, **dict(zip(models, np.mean(found, 0), strict=True))})
    show("Accuracy with useless columns", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, linear, kernel, useless_columns)
