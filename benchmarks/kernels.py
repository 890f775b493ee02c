"""Score the kernel estimators on clean tables with false candidates."""

import numpy as np
from _common import TABLES, load_tabular, run_parts, show, weakened_split

from weaksk import (
    WeakKernelLogisticRegression,
    WeakKernelRidgeClassifier,
    WeakKernelSVC,
)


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
    run_parts(__doc__, candidates)
