"""One label a row, with real and simulated noise; beside cleanlab, if installed."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from _common import load_noisy, load_tabular, run_parts, show
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLinearClassifier
from weaksk.mixing import NoisyLabels

RATE = 0.3


def compare(X, noisy, X_test, y_test, C):
    """Return each method's accuracy, and the noise that weaksk reports, in per cent."""
    ours = WeakLinearClassifier(mixing=NoisyLabels(), C=C)
    models = {"noise ignored": LogisticRegression(C=C, max_iter=1000), "weaksk": ours}
    if find_spec("cleanlab"):
        from cleanlab.classification import CleanLearning

        options = {"seed": 0, "find_label_issues_kwargs": {"n_jobs": 1}}
        plain = LogisticRegression(C=C, max_iter=1000)
        models["cleanlab"] = CleanLearning(plain, **options)
    found = {
        name: 100 * np.mean(model.fit(X, noisy).predict(X_test) == y_test)
        for name, model in models.items()
    }
    return found | {"noise": 100 * (1 - ours.mixing_.transition_.diagonal().mean())}


def real(data):
    rows = [
        {"set": name} | compare(X, noisy, X_test, y_test, C=0.1)
        for name, X, noisy, _, X_test, y_test in load_noisy(data)
    ]
    show("Real noise, C=0.1: accuracy", rows, 1)


def flipped(X, y, kind):
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=0
    )
    scale = StandardScaler().fit(X).transform
    rng, n_classes = np.random.RandomState(0), y.max() + 1
    step = rng.randint(1, n_classes, len(y)) if kind == "uniform" else 1
    noisy = (y + step * (rng.rand(len(y)) < RATE * (kind != "none"))) % n_classes
    return compare(scale(X), noisy, scale(X_test), y_test, C=1)


def simulated(data):
    rows = []
    for kind in "uniform", "next class", "none":
        runs = [
            flipped(*load_tabular(data, name), kind)
            for name in ("optdigits", "pendigits", "segment")
        ]
        rows.append({"set": kind, **pd.DataFrame(runs).mean()})
    show("30% of the labels changed, mean of three tables", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, real, simulated)
