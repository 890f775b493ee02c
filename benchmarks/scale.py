"""Measure how time and memory grow with the rows, and what batches cost."""

import time

import numpy as np
from _common import load_tabular, peak_megabytes, run_parts, show, weakened_split
from _problems import gaussian

from weaksk import WeakKernelSVC, WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import Independent
from weaksk.model_selection import WeakGridSearchCV


def measure(model, X, Z):
    """Time one fit, and trace the memory that a second one allocates."""
    start = time.process_time()
    model.fit(X, Z)
    return np.array([time.process_time() - start, peak_megabytes(model.fit, X, Z)])


def rows(data):
    search = WeakGridSearchCV(WeakLinearClassifier(), {"C": np.logspace(-3, 2, 6)})
    table = []
    for model, n_rows in [
        (WeakLinearClassifier(), 500_000),
        (search, 100_000),
        (WeakKernelSVC(), 50_000),
    ]:
        X, y = gaussian(n_rows, 100, 10)
        Z = Independent(beta=0.3).sample(y, 10, random_state=0).astype(bool)
        tenth, whole = (measure(model, X[:n], Z[:n]) for n in (n_rows // 10, n_rows))
        row = {"model": type(model).__name__, "rows": n_rows, "s": whole[0]}
        row["memory / X's"] = whole[1] * 1e6 / X.nbytes
        row["time / a tenth's"], row["memory / a tenth's"] = whole / tenth
        table.append(row)
    show("100 float64 features, 10 classes, false classes at 0.3", table)


def batches(data):
    X, X_test, Z, _, _, y_test = weakened_split(*load_tabular(data, "pendigits"))
    results = []
    for make in WeakLogisticRegression, WeakLinearClassifier:
        row = {"model": make.__name__, "fit": make().fit(X, Z).score(X_test, y_test)}
        for size in 32, 256, 2048:
            model = make()
            for start in [*range(0, len(X), size)] * 5:
                model.partial_fit(X[start : start + size], Z[start : start + size])
            row[f"batches of {size}"] = model.score(X_test, y_test)
        results.append(row)
    show("pendigits: accuracy of fit, and of five epochs of partial_fit", results, 4)


if __name__ == "__main__":
    run_parts(__doc__, rows, batches)
