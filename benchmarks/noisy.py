"""Label noise of unknown rates: weaksk against cleanlab and against clean labels."""

import time

import numpy as np
import pandas as pd
from _common import load_tabular, make_parser, show
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression
from weaksk.mixing import NoisyLabels

RATE = 0.3


def fit_and_time(model, X, y):
    """Return the fitted model and the CPU seconds that it took."""
    start = time.process_time()
    model.fit(X, y)
    return model, time.process_time() - start


def run_once(X, y, seed):
    """Measure every method on one split and one draw of the noise."""
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    identity = np.eye(y.max() + 1)
    transition = (1 - RATE) * identity + RATE * np.roll(identity, 1, axis=0)
    moved = np.random.RandomState(seed).rand(len(y)) < RATE
    noisy = np.where(moved, (y + 1) % len(identity), y)

    ours, our_time = fit_and_time(
        WeakLogisticRegression(mixing=NoisyLabels()), X, noisy
    )
    peer = CleanLearning(
        LogisticRegression(max_iter=1000),
        seed=seed,
        find_label_issues_kwargs={"n_jobs": 1},  # so that its CPU time is counted
    )
    peer, peer_time = fit_and_time(peer, X, noisy)
    models = {
        "clean labels": LogisticRegression(max_iter=1000).fit(X, y),
        "noise ignored": LogisticRegression(max_iter=1000).fit(X, noisy),
        "cleanlab": peer,
        "weaksk": ours,
        "weaksk on clean": WeakLogisticRegression(mixing=NoisyLabels()).fit(X, y),
    }
    return {
        **{
            name: 100 * np.mean(m.predict(X_test) == y_test)
            for name, m in models.items()
        },
        "matrix error": np.abs(ours.mixing_.transition_ - transition).max(),
        "time / cleanlab's": our_time / peer_time,
    }


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="splits to average over")
    parser.add_argument(
        "--sets", nargs="+", default=["optdigits", "pendigits", "segment"]
    )
    arguments = parser.parse_args()
    rows = []
    for name in arguments.sets:
        X, y = load_tabular(arguments.data, name)
        run_once(X[:: len(X) // 500], y[:: len(X) // 500], 0)  # pays for lazy imports
        runs = pd.DataFrame([run_once(X, y, seed) for seed in range(arguments.seeds)])
        errors = runs["matrix error"]
        tail = {"worst error": errors.max(), "errors over 0.1": (errors > 0.1).sum()}
        rows.append({"set": name, **runs.mean(), **tail})
    show("Test accuracy in per cent, 30% of labels moved to the next class", rows, 3)


if __name__ == "__main__":
    main()
