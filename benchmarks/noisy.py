"""One label a row: real and simulated noise beside cleanlab, and positives only."""

import numpy as np
import pandas as pd
from _common import TABLES, load_noisy, load_tabular, run_parts, show, timed
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, train_test_split
from sklearn.preprocessing import StandardScaler

from weaksk import WeakAutoClassifier, WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import NoisyLabels, PositiveUnlabeled

RATE, N_SEEDS = 0.3, 5


def plain(C=1.0):
    return LogisticRegression(C=C, max_iter=1000)


def cleanlab(C=1.0):
    return CleanLearning(plain(C), seed=0, find_label_issues_kwargs={"n_jobs": 1})


def accuracies(fits, X, X_test, y_test):
    """Fit each (model, labels), and return its accuracy in per cent."""
    return {
        name: 100 * np.mean(model.fit(X, labels).predict(X_test) == y_test)
        for name, (model, labels) in fits.items()
    }


def split(X, y, seed):
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    scale = StandardScaler().fit(X).transform
    return scale(X), scale(X_test), y, y_test


def real(data):
    rows = []
    for name, X, noisy, y, X_test, y_test in load_noisy(data):
        ours = {"mixing": NoisyLabels(), "C": 0.1}
        models = {
            "noise ignored": plain(0.1),
            "cleanlab": cleanlab(0.1),
            "logistic": WeakLogisticRegression(**ours),
            "convex": WeakLinearClassifier(**ours),
            "shares known": WeakLogisticRegression(**ours, class_prior=np.bincount(y)),
            "auto": WeakAutoClassifier(mixing=NoisyLabels(), random_state=0),
        }
        fits = {key: (model, noisy) for key, model in models.items()}
        fits["true labels"] = plain(0.1), y
        rows.append({"set": name} | accuracies(fits, X, X_test, y_test))
    show("Real noise, C=0.1: accuracy", rows, 1)


def flipped(X, y, kind, seed):
    X, X_test, y, y_test = split(X, y, seed)
    rng, n_classes = np.random.RandomState(seed), y.max() + 1
    step = rng.randint(1, n_classes, len(y)) if kind == "uniform" else 1
    noisy = (y + step * (rng.rand(len(y)) < RATE * (kind != "none"))) % n_classes
    fits = {"noise ignored": (plain(), noisy), "true labels": (plain(), y)}
    found = accuracies(fits, X, X_test, y_test)
    ours = WeakLogisticRegression(mixing=NoisyLabels())
    for name, model in ("cleanlab", cleanlab()), ("weaksk", ours):
        fit = {name: (model, noisy)}
        found[f"{name} s"], accuracy = timed(accuracies, fit, X, X_test, y_test)
        found |= accuracy
    return found | {
        "noise found": 100 * (1 - ours.mixing_.transition_.diagonal().mean())
    }


def simulated(data):
    rows = []
    for name in "optdigits", "pendigits", "segment":
        X, y = load_tabular(data, name)
        for kind in "uniform", "next class", "none":
            runs = pd.DataFrame([flipped(X, y, kind, seed) for seed in range(N_SEEDS)])
            rows.append({"set": name, "noise": kind, **runs.mean()})
    show(f"30% of the labels changed, {N_SEEDS} splits: accuracy", rows, 1)


def regional(data):
    """Simulate a rare label that goes to some rows in one half of a common class."""
    rng, rows = np.random.RandomState(0), []
    y = rng.choice(4, 8000, p=[0.5, 0.25, 0.22, 0.03])
    X = rng.randn(len(y), 10) + 3 * np.eye(4, 10)[y]
    region = (y == 0) & (X[:, 4] > 0)
    X[region, 3:5] += [1.5, 3]
    for rate in 0.2, 0.3, 0.4, 0.5, 0.6:
        noisy = np.where(region & (rng.rand(len(y)) < rate), 3, y)[:4000]
        ours = WeakLogisticRegression(mixing=NoisyLabels(), C=0.1)
        fits = {"noise ignored": (plain(0.1), noisy), "logistic": (ours, noisy)}
        rows.append({"rate": rate} | accuracies(fits, X[:4000], X[4000:], y[4000:]))
    show("Noise that follows the features, C=0.1: accuracy", rows, 1)


def one_sided(X, y, seed):
    X, X_test, y, y_test = split(X, (y < 3).astype(int), seed)
    seen = y * (np.random.RandomState(seed).rand(len(y)) < RATE)
    ours = WeakLogisticRegression(mixing=PositiveUnlabeled())
    fits = {
        "logistic": (ours, seen),
        "tuned": (GridSearchCV(ours, {"C": [0.01, 0.1, 1, 10]}, cv=3), seen),
        "rate stated": (WeakLogisticRegression(mixing=PositiveUnlabeled(RATE)), seen),
        "convex": (WeakLinearClassifier(mixing=PositiveUnlabeled()), seen),
        "true labels": (plain(), y),
    }
    rate = cross_val_predict(plain(), X, seen, method="predict_proba")[seen == 1, 1]
    predicted = plain().fit(X, seen).predict_proba(X_test)[:, 1] > rate.mean() / 2
    found = {"Elkan-Noto": 100 * np.mean(predicted == y_test)}
    return found | accuracies(fits, X, X_test, y_test) | {"rate": ours.mixing_.rate_}


def positives(data):
    rows = []
    for name in TABLES[:-1]:
        X, y = load_tabular(data, name)
        runs = pd.DataFrame([one_sided(X, y, seed) for seed in range(3)])
        rows.append({"set": name, **runs.mean()})
    show("Classes 0 to 2 against the rest, 30% labelled: accuracy", rows, mean=True)


if __name__ == "__main__":
    run_parts(__doc__, real, simulated, regional, positives)
