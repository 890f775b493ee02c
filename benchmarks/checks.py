"""What a hundred checked rows buy. The true classes play the expert, and score."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from _common import (
    CANDIDATE_SETS,
    load_candidates,
    load_noisy,
    load_votes,
    run_parts,
    show,
    ten_folds,
)
from scipy import sparse
from scipy.stats import binomtest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.model_selection import PredefinedSplit, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression
from weaksk.inspection import plan_checks
from weaksk.metrics import checked_accuracy, compare_checked, weak_confusion_matrix
from weaksk.mixing import Annotators, Independent, NoisyLabels
from weaksk.model_selection import cross_val_predict, get_scorer

N_CHECKS, MOST_ROWS = 100, 5000
RULES, CROWDS = ("imdb", "trec", "youtube"), ("music", "mideast", "polarity")
SCALED = make_pipeline(StandardScaler(), WeakLogisticRegression())


def baseline(X, shares, folds):
    """Predict out of fold from a row per candidate, weighted by its share."""
    proba = np.zeros(shares.shape)
    for train, test in folds.split():
        rows, labels = np.nonzero(shares[train])
        weight = (shares / shares.sum(axis=1, keepdims=True).clip(1))[
            train[rows], labels
        ]
        model = LogisticRegression(max_iter=500).fit(X[train[rows]], labels, weight)
        proba[np.ix_(test, model.classes_)] = model.predict_proba(X[test])
    return proba


@cache
def candidate_cases(data):
    """List a name, labels, classes, probabilities, a mixing model and the baseline."""
    cases = []
    for name in CANDIDATE_SETS:
        X, Z, y = load_candidates(data, name)
        folds = PredefinedSplit(ten_folds(len(y)))
        model, scaled = SCALED, StandardScaler().fit_transform
        if name == "Italian":  # Its features are 0/1, and are left unscaled.
            model, X = WeakLogisticRegression(), sparse.csr_array(X)
            folds, scaled = PredefinedSplit(ten_folds(len(y)) % 3), sparse.csr_array
        proba = cross_val_predict(model, X, Z, cv=folds, method="predict_proba")
        plain = baseline(scaled(X), Z, folds)
        rows = np.random.RandomState(0).permutation(len(y))[:MOST_ROWS]
        cases.append((name, Z[rows], y[rows], proba[rows], None, plain[rows]))
    return cases


@cache
def other_cases(data):
    kinds = [
        ((s for s in load_votes(data, "rules") if s[0] in RULES), Annotators()),
        ((s for s in load_votes(data, "crowd") if s[0] in CROWDS), Annotators()),
        (load_noisy(data), NoisyLabels()),
    ]
    cases = []
    for sets, mixing in kinds:
        for name, X, labels, y, *_ in sets:
            rows = np.random.RandomState(0).permutation(len(y))[:MOST_ROWS]
            X, labels, y = X[rows], labels[rows], y[rows]
            classes = range(max(y.max(), labels.max()) + 1)
            folds = PredefinedSplit(ten_folds(len(y)) % 3)
            model = WeakLogisticRegression(C=0.1, mixing=mixing, classes=classes)
            proba = cross_val_predict(
                model, X, labels, cv=folds, method="predict_proba"
            )
            votes = (labels.reshape(len(y), -1, 1) == classes).sum(axis=1)
            fitted = model.fit(X, labels).mixing_
            cases.append((name, labels, y, proba, fitted, baseline(X, votes, folds)))
    return cases


def answered(labels, y, proba, seed, **options):
    checks = plan_checks(labels, proba, N_CHECKS, random_state=seed, **options)
    return checks.assign(true_class=y[checks["row"]])


def draws(labels, y, proba, mixing, n_draws=100):
    """Compare with Wilson's interval from as many random rows."""
    is_right, found = proba.argmax(axis=1) == y, []
    options = {"mixing": mixing, "classes": range(proba.shape[1])}
    for seed in range(n_draws):
        checks = answered(labels, y, proba, seed, **options)
        _, low, high = checked_accuracy(labels, proba, checks, **options)
        hits = np.random.RandomState(seed).choice(is_right, N_CHECKS, replace=False)
        plain = binomtest(hits.sum(), N_CHECKS).proportion_ci(method="wilson")
        found.append([low <= is_right.mean() <= high, high - low, np.ptp(plain)])
    covered, width, plain = 100 * np.mean(found, axis=0)
    accuracy = 100 * is_right.mean()
    return {
        "accuracy": accuracy,
        "covered": covered,
        "width": width,
        "x": width / plain,
    }


def intervals(data):
    good, bad, wrong = [], [], []
    for name, labels, y, proba, mixing, _ in *candidate_cases(data), *other_cases(data):
        good.append({"set": name} | draws(labels, y, proba, mixing))
        shuffled = np.random.RandomState(0).permutation(proba) ** 4
        shuffled /= shuffled.sum(axis=1, keepdims=True)
        bad.append({"set": name} | draws(labels, y, shuffled, mixing))
        if not isinstance(mixing, Annotators):
            other = None if mixing else Independent(alpha=0.9, beta=0.5)
            with warnings.catch_warnings(action="ignore"):
                wrong.append({"set": name} | draws(labels, y, proba, other))
    show("95% intervals; x is the width over that of random rows", good)
    show("The same, with sharpened probabilities dealt to the wrong rows", bad)
    show("The same, with a wrong mixing model", wrong)


def recalls(data):
    def recall(counts):
        return counts.diagonal() / counts.sum(axis=1).clip(1e-12)

    rows = []
    for name, Z, y, proba, *_ in candidate_cases(data):
        true = confusion_matrix(y, proba.argmax(axis=1), labels=range(Z.shape[1]))
        tables = [None, *(answered(Z, y, proba, seed) for seed in range(20))]
        found = [recall(weak_confusion_matrix(Z, proba, checks=t)) for t in tables]
        gaps = 100 * np.abs(np.array(found) - recall(true)).mean(axis=1)
        rows.append({"set": name, "posteriors": gaps[0], "checked": gaps[1:].mean()})
    show("The mean error of a class's recall, in points", rows, 1)


def paired_draws(labels, y, probas, mixing, *, planned, n_draws=300):
    """Return how often the interval of the difference covers, and its mean width."""
    first, second = (np.mean(each.argmax(axis=1) == y) for each in probas.values())
    options, found = {"mixing": mixing, "classes": range(probas["a"].shape[1])}, []
    for seed in range(n_draws):
        if planned:
            checks = answered(labels, y, probas, seed, **options)
        else:
            is_drawn = np.random.default_rng(seed).permutation(len(y)) < N_CHECKS
            checks = np.where(is_drawn, y, np.nan)
        low, high = compare_checked(labels, probas, checks, **options).iloc[1, -2:]
        found.append([low <= second - first <= high, high - low])
    return 100 * np.mean(found, axis=0)


def differences(data):
    far, near = [], []
    for name, labels, y, proba, mixing, plain in (
        *candidate_cases(data),
        *other_cases(data),
    ):
        for rows, other in (far, plain), (near, 0.9 * proba + 0.1 * plain):
            before, after = other.argmax(axis=1), proba.argmax(axis=1)
            row = {"set": name, "disagree": 100 * np.mean(before != after)}
            row["difference"] = 100 * (np.mean(after == y) - np.mean(before == y))
            for key, planned in {"planned": True, "random": False}.items():
                row[f"{key}: covered"], row[f"{key}: width"] = paired_draws(
                    labels, y, {"a": other, "b": proba}, mixing, planned=planned
                )
            rows.append(row)
    show("95% intervals of the lead over the baseline", far, 1)
    show("The same over a model that is nine tenths the same", near, 1)


def thresholds(data):
    runs, mixing = [], NoisyLabels(rate=0.2)
    for seed in range(10):
        options = {"weights": [0.95], "flip_y": 0, "random_state": seed}
        X, y = make_classification(30_000, n_informative=5, **options)
        (X, X_test), (y, y_test) = np.split(X, [10_000]), np.split(y, [10_000])
        noisy = mixing.sample(y, 2, seed).argmax(axis=1)
        model = WeakLogisticRegression(mixing=mixing)
        scorers = {"plain F1": "f1", "weak F1": get_scorer("f1", mixing)}
        models = {"one half": model} | {
            name: TunedThresholdClassifierCV(model, scoring=scorer)
            for name, scorer in scorers.items()
        }
        predicted = {
            k: each.fit(X, noisy).predict(X_test) for k, each in models.items()
        }
        runs.append({k: f1_score(y_test, each) for k, each in predicted.items()})
    show(
        "A 5% class under 20% noise: true F1 by threshold", [pd.DataFrame(runs).mean()]
    )


if __name__ == "__main__":
    run_parts(__doc__, intervals, differences, recalls, thresholds)
