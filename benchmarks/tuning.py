"""What tuning gains on real candidate sets, and what a supervised step does."""

import numpy as np
from _common import SPLIT_SETS, judge, load_split, run_parts, show
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from weaksk import WeakKernelSVC, WeakLinearClassifier
from weaksk.mixing import Hedged
from weaksk.model_selection import WeakGridSearchCV
from weaksk.preprocessing import WeakMetaTransformer

CS = [0.01, 0.1, 1, 10, 100]
SCORERS = ["neg_weak_log_loss", "covering_rate"]


def gains(data, model):
    """Print how each way to choose C changes the test rows' accuracy and log loss."""
    points, losses = [], []
    for name in SPLIT_SETS:
        split = load_split(data, name)
        search = WeakGridSearchCV(model, {"C": CS}, scoring=SCORERS, refit=False)
        results = search.fit(split.X, split.Z, groups=split.groups).cv_results_
        path = model.fit_path(split.X, split.Z, CS, groups=split.groups)
        probas = (each.predict_proba(split.X_test) for each in path)
        found = np.array([judge(proba, split.y_test) for proba in probas])
        chosen = {each: results[f"rank_test_{each}"].argmin() for each in SCORERS}
        chosen["the test rows"] = found[:, 0].argmax()
        changes = found - found[CS.index(model.C)]
        for rows, change in zip((points, losses), changes.T, strict=True):
            rows.append({"set": name} | {by: change[k] for by, k in chosen.items()})
    show(f"{model}: change in accuracy, by what chose C", points, 1, mean=True)
    show(f"{model}: change in log loss", losses, mean=True)


def linear(data):
    gains(data, WeakLinearClassifier())


def kernel(data):
    gains(data, WeakKernelSVC())


def useless_columns(data):
    """Add 300 columns of noise to 800 training rows, in three draws."""
    models = {
        "all columns": WeakLinearClassifier(),
        "L1": WeakLinearClassifier(l1_ratio=1, C=0.1),
        "baseline, L1": WeakLinearClassifier(l1_ratio=1, C=0.1, mixing=Hedged(1)),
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
