"""Score and time the kernel estimators, on one thread."""

import numpy as np
from _common import TABLES, load_tabular, run_parts, show, timed, weakened_split
from scipy.stats import gmean
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from weaksk import (
    WeakKernelLogisticRegression,
    WeakKernelRidgeClassifier,
    WeakKernelSVC,
)


def race(name, X, y, repeats):
    """Fit and predict on true labels, with the same C on both sides."""
    X, X_test, _, _, y, y_test = weakened_split(X, y)
    row = {"set": name}
    for side, model in ("SVC", SVC(C=10)), ("weaksk", WeakKernelSVC(C=10)):
        seconds, score = timed(
            lambda m: m.fit(X, y).score(X_test, y_test), model, repeats=repeats
        )
        row |= {f"{side} s": seconds, f"{side} %": 100 * score}
    return row | {"times slower": row["weaksk s"] / row["SVC s"]}


def clean(data):
    names = "segment", "pendigits", "usps", "letter"
    rows = [race(name, *load_tabular(data, name), repeats=3) for name in names]
    show("True labels, fit and predict", rows, 3)
    print(f"Geometric mean: {gmean([row['times slower'] for row in rows]):.2f}")


def per_candidate(data):
    X, X_test, Z, _, _, y_test = weakened_split(*load_tabular(data, "pendigits"))
    rows, classes = Z.nonzero()
    theirs, peer = timed(SVC().fit, X[rows], classes, 1 / Z.sum(axis=1)[rows])
    fits = [(theirs, peer)] + [
        timed(make().fit, X, Z, repeats=2)
        for make in (WeakKernelLogisticRegression, WeakKernelSVC)
    ]
    table = [
        {
            "model": type(model).__name__,
            "%": 100 * model.score(X_test, y_test),
            "s": seconds,
            "times faster": theirs / seconds,
        }
        for seconds, model in fits
    ]
    show("pendigits with false classes at 0.3; SVC has a row per candidate", table)


def noisy(data):
    X, y = make_classification(
        25_000, 30, n_informative=15, n_classes=5, flip_y=0.05, random_state=0
    )
    show("20,000 training rows, 5% of them relabelled", [race("noisy", X, y, 1)], 3)


def candidates(data):
    rows = []
    for name in TABLES:
        X, X_test, Z, _, _, y_test = weakened_split(*load_tabular(data, name))
        row = {"set": name}
        for key, make in [
            ("SVC", WeakKernelSVC),
            ("logistic", WeakKernelLogisticRegression),
            ("ridge", WeakKernelRidgeClassifier),
        ]:
            p = make().fit(X, Z).predict_proba(X_test)
            row[key] = 100 * np.mean(p.argmax(axis=1) == y_test)
            row[f"{key} sure"] = 100 * p.max(axis=1).mean()
        rows.append(row)
    show("Defaults, false classes at 0.3: accuracy and mean confidence", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, clean, per_candidate, noisy, candidates)
