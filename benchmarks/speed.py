"""Time weaksk on weak labels beside scikit-learn on the true ones."""

import time
import warnings
from functools import partial

import numpy as np
from _common import (
    SPLIT_SETS,
    Split,
    load_split,
    load_tabular,
    run_parts,
    show,
    timed,
)
from joblib import parallel_config
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax
from scipy.stats import gmean
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from weaksk import WeakKernelSVC, WeakLinearClassifier
from weaksk._models._neighbours import _search_in_cells
from weaksk.losses._softmax import _softmax_and_log_sum
from weaksk.model_selection import WeakGridSearchCV

CS = np.logspace(-3, 2, 6)


def split_sets(data):
    """Yield each set without its rarest classes, so that every fold has them all."""
    for name in SPLIT_SETS:
        X, Z, y, groups, X_test, y_test = load_split(data, name)
        kept = np.bincount(y, minlength=Z.shape[1]) >= 10
        number, Z = np.cumsum(kept) - 1, Z[:, kept]
        rows, tested = kept[y] & Z.any(axis=1), kept[y_test]
        groups = None if groups is None else groups[rows]
        training = X[rows], Z[rows], number[y[rows]], groups
        yield name, Split(*training, X_test[tested], number[y_test[tested]])


def seconds(call, clock=time.process_time):
    """Return the least time of as many calls as begin in a quarter of a second."""
    times = []
    while sum(times) < 0.25:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def peer_seconds(call, clock=time.process_time):
    """Time a peer at its defaults, which may stop at max_iter: that only favours it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", FutureWarning)
        return seconds(call, clock)


def logistic_seconds(X, y):
    peers = (LogisticRegression(solver=name) for name in ("lbfgs", "newton-cg"))
    return min(peer_seconds(partial(peer.fit, X, y)) for peer in peers)


def search_ratio(split, n_jobs, clock):
    peer = LogisticRegressionCV(Cs=CS, cv=5, scoring="neg_log_loss", n_jobs=n_jobs)
    ours = WeakGridSearchCV(WeakLinearClassifier(), {"C": CS}, n_jobs=n_jobs)
    theirs = peer_seconds(lambda: peer.fit(split.X, split.y), clock)
    return theirs / seconds(lambda: ours.fit(*split[:2], groups=split.groups), clock)


def ratios(split):
    X, Z, y, groups, X_test, _ = split
    linear, kernel = WeakLinearClassifier(), WeakKernelSVC()
    logistic = logistic_seconds(X, y)
    svc = peer_seconds(lambda: SVC().fit(X, y).predict(X_test))
    row = {
        "fit": logistic / seconds(lambda: linear.fit(X, Z, groups=groups)),
        "search": search_ratio(split, 1, time.process_time),
    }
    with parallel_config("loky", inner_max_num_threads=1):
        row["n_jobs=2"] = search_ratio(split, 2, time.perf_counter)
    return row | {
        "kernel": svc
        / seconds(lambda: kernel.fit(X, Z, groups=groups).predict(X_test)),
        "fit, true": logistic / seconds(lambda: linear.fit(X, y)),
        "kernel, true": svc / seconds(lambda: kernel.fit(X, y).predict(X_test)),
    }


def tuning(data):
    sets = dict(split_sets(data))
    with parallel_config("loky", inner_max_num_threads=1):  # Start the workers.
        search_ratio(sets["frost"], 2, time.perf_counter)
    rows = [{"set": name} | ratios(split) for name, split in sets.items()]
    for name, summary in ("geometric mean", gmean), ("least", min):
        columns = list(rows[0])[1:]
        found = {
            key: summary([row[key] for row in rows[: len(sets)]]) for key in columns
        }
        rows.append({"set": name} | found)
    show("Times as fast as scikit-learn on the true labels", rows)


def products_share(split):
    """Return the share of a fit that two dense float32 products a pass would take."""
    model, X = WeakLinearClassifier(), split.X.astype(np.float32)
    whole = seconds(lambda: model.fit(split.X, split.Z, groups=split.groups))
    coef = model.coef_.T.astype(np.float32, order="C")
    X = csr_array(X) if np.count_nonzero(X) < X.size / 10 else X
    return model.n_passes_ * seconds(lambda: X.T @ (X @ coef)) / whole


def tight(data):
    rows = []
    for name, split in split_sets(data):
        row = {"set": name, "products %": 100 * products_share(split)}
        for key, model in (
            ("linear", WeakLinearClassifier()),
            ("kernel", WeakKernelSVC()),
        ):
            usual, reached = split.judge(model), model.objective_
            exact = split.judge(model.set_params(tol=1e-5))
            row[f"{key} accuracy"] = usual[0] - exact[0]
            row[f"{key} log loss %"] = 100 * (usual[1] / exact[1] - 1)
            row[f"{key} objective %"] = 100 * (reached / model.objective_ - 1)
        rows.append(row)
    show("The default tolerance, less tol=1e-5", rows)


def hinge(data):
    rows = []
    for name in "segment", "texture", "pendigits":
        X, y = load_tabular(data, name)
        row, X = {"set": name}, scale(X)
        exact = WeakLinearClassifier("ova_hinge", tol=1e-7, max_iter=10_000).fit(X, y)
        for solver in "subgradient", "rounded_hinge":
            model = WeakLinearClassifier("ova_hinge", solver=solver)
            row[f"{solver} s"] = timed(model.fit, X, y)[0]
            excess = 100 * (model.objective_ / exact.objective_ - 1)
            row |= {f"{solver} %": excess, f"{solver} passes": model.n_passes_}
        rows.append(row)
    show("One-vs-all hinge: per cent above the optimum", rows)


def own_routines(data):
    """Time the two routines that weaksk has in place of a library's."""
    scores = np.random.RandomState(0).randn(10, 5000).astype(np.float32).T
    theirs = seconds(lambda: (softmax(scores, axis=1), logsumexp(scores, axis=1)))
    ours = seconds(lambda: _softmax_and_log_sum(scores))
    rows = [{"routine": "softmax and its log-sum", "ratio": theirs / ours}]
    for n_columns in 4, 8, 12, 50:
        options = {"n_informative": n_columns // 2, "random_state": 0}
        X = make_classification(100_000, n_columns, n_redundant=0, **options)[0]
        theirs, exact = timed(NearestNeighbors(n_neighbors=10).fit(X).kneighbors)
        ours, found = timed(_search_in_cells, X, 10, None)
        is_found = (exact[1][:, :, None] == found[1][:, None]).any(axis=2)
        row = {"ratio": theirs / ours, "neighbours found": is_found.mean()}
        rows.append({"routine": f"neighbours in {n_columns} columns"} | row)
    show("Times as fast as SciPy and scikit-learn", rows)


if __name__ == "__main__":
    run_parts(__doc__, tuning, tight, hinge, own_routines)
