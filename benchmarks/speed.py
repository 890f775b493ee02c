"""Time the linear estimators beside scikit-learn's, on equal numbers of threads."""

import warnings

import numpy as np
from _common import (
    load_tabular,
    run_parts,
    show,
    timed,
)
from _problems import documents, gaussian
from scipy.special import logsumexp
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from weaksk import WeakKernelSVC, WeakLinearClassifier, WeakLogisticRegression
from weaksk._solvers._objective import Objective
from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import LocalRows
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.mixing import Independent


def dense_problems(data, tables):
    yield "100k x 100, 10 classes", *gaussian(100_000, 100, 10)
    yield "the same, correlated", *gaussian(100_000, 100, 10, correlated=True)
    yield "20k x 200, 100 classes", *gaussian(20_000, 200, 100)
    for name in tables:
        X, y = load_tabular(data, name)
        yield name, scale(X), y


def log_objective(model, X, y):
    scores = X @ model.coef_.T.astype(float) + model.intercept_
    loss = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return loss.sum() + (model.coef_**2).sum() / 2


def fastest_peer(X, y):
    """Return the time and the fit of the first solver to converge, at its defaults."""
    solvers = ["lbfgs", "newton-cg", "sag", "saga"]
    if X.shape[1] * (y.max() + 1) < 3000:  # Beyond, its Hessian alone takes minutes.
        solvers.append("newton-cholesky")
    best = np.inf, None
    for solver in solvers:
        model = LogisticRegression(solver=solver, max_iter=2, random_state=0)
        # A solver gets as many iterations as could fit in thrice the best time.
        allowed = 3 * best[0] / (timed(model.fit, X, y)[0] / 2)
        model.max_iter = int(np.clip(allowed, 2, 10_000))
        seconds = timed(model.fit, X, y)[0]
        if model.n_iter_.max() < model.max_iter and seconds < 1.3 * best[0]:
            seconds = min(seconds, timed(model.fit, X, y, repeats=2)[0])
            best = min(best, (seconds, model), key=lambda entry: entry[0])
    return best


def against_logistic(name, X, y):
    with warnings.catch_warnings():  # The race cuts slow solvers short on purpose.
        warnings.simplefilter("ignore", ConvergenceWarning)
        theirs, peer = fastest_peer(X, y)
    clone(peer).fit(X, y)  # If the winner has something to warn of, it shows.
    ours, model = timed(WeakLogisticRegression().fit, X, y, repeats=3)
    excess = log_objective(model, X, y) / log_objective(peer, X, y) - 1
    return {
        "problem": name,
        "peer": peer.solver,
        "peer s": theirs,
        "weaksk s": ours,
        "times faster": theirs / ours,
        "objective / peer's - 1": f"{excess:.0e}",
    }


def compare(title, problems):
    rows = [against_logistic(*problem) for problem in problems]
    show(f"{title}, beside the fastest LogisticRegression solver", rows, 3)
    print(f"Geometric mean: {gmean([row['times faster'] for row in rows]):.1f}")


def single_problems(data):
    tables = "letter", "usps", "texture", "optdigits", "pendigits"
    for name, X, y in dense_problems(data, tables):
        if "correlated" not in name:
            yield name, X.astype(np.float32), y


def single(data):
    compare("float32", single_problems(data))


def pass_over_products(X, y):
    """Return the time of a value and a gradient, over that of their two products."""
    n_classes = y.max() + 1
    rows = LocalRows(X, np.eye(n_classes)[y].__getitem__, None, n_classes)
    problem = Problem(rows, MarginalLikelihood(), n_classes, len(y), C=1)
    parameters = np.random.default_rng(0).normal(0, 0.1, (X.shape[1] + 1, n_classes))
    coef = parameters[:-1].T.astype(X.dtype)
    with rows.open(X.dtype, None) as add:
        objective = Objective(problem, problem.loss, add, X.dtype)
        whole = timed(objective, parameters, repeats=20)[0]
    return whole / timed(lambda: (coef @ X.T) @ X, repeats=20)[0]


def passes(data):
    rows = [
        {
            "problem": name,
            "lbfgs iterations": LogisticRegression(max_iter=10_000)
            .fit(X, y)
            .n_iter_[0],
            "weaksk passes": WeakLogisticRegression().fit(X, y).n_passes_,
            "pass / products": pass_over_products(X, y),
        }
        for name, X, y in single_problems(data)
    ]
    show("Passes over the rows, in float32", rows, 1)


def small(data):
    X, y = gaussian(200, 10, 4)
    Z = Independent(beta=0.3).sample(y, 4, random_state=0)
    theirs, rows = timed(LogisticRegression().fit, X, y, repeats=30)[0], []
    for make in WeakLogisticRegression, WeakLinearClassifier:
        row = {"model": make.__name__}
        for kind, labels in ("true labels", y), ("candidate sets", Z):
            row[kind] = timed(make().fit, X, labels, repeats=30)[0] / theirs
        rows.append(row)
    show(f"200 rows: time over LogisticRegression's {1000 * theirs:.1f} ms", rows, 1)


def threads(data):
    fits = [(WeakLogisticRegression(), *problem) for problem in single_problems(data)]
    fits.append((WeakKernelSVC(C=10), "pendigits, kernel SVC", *fits[-1][2:]))
    rows = []
    for model, name, X, y in fits:
        seconds = []
        for n_threads in 1, 2:
            with threadpool_limits(n_threads):
                seconds.append(timed(model.fit, X, y, repeats=5)[0])
        rows.append({"problem": name, "times faster": seconds[0] / seconds[1]})
    show("Two threads beside one", rows)


def double(data):
    compare("float64", dense_problems(data, ["letter", "usps", "texture"]))


def sparse(data):
    row = against_logistic("100k x 50k, 20 classes", *documents(100_000, 50_000, 20))
    show("Sparse, beside the fastest LogisticRegression solver", [row])


def hinge(data):
    X, y = gaussian(20_000, 100, 10)
    signs = 2 * np.eye(10)[y] - 1
    rows = []
    for model in LinearSVC(loss="hinge"), WeakLinearClassifier("ova_hinge"):
        seconds = timed(model.fit, X, y)[0]
        loss = np.maximum(1 - signs * model.decision_function(X), 0).sum()
        value = loss + (model.coef_**2).sum() / 2
        ended = (
            "stopped at max_iter" if model.n_iter_ >= model.max_iter else "converged"
        )
        name = type(model).__name__
        rows.append({"model": name, "s": seconds, "objective": value, "end": ended})
    show("One-vs-all hinge, 20k x 100, 10 classes", rows)
    print(f"Times faster: {rows[0]['s'] / rows[1]['s']:.1f}")


def subgradient(data):
    rows = []
    for name in "segment", "texture", "optdigits", "pendigits", "letter":
        X, y = load_tabular(data, name)
        row, X = {"set": name}, scale(X)
        exact = WeakLinearClassifier("ova_hinge", tol=1e-7, max_iter=10_000).fit(X, y)
        for solver in "subgradient", "rounded_hinge":
            seconds, model = timed(
                WeakLinearClassifier("ova_hinge", solver=solver).fit, X, y
            )
            excess = 100 * (model.objective_ / exact.objective_ - 1)
            row |= {f"{solver} %": excess, f"{solver} passes": model.n_passes_}
            row[f"{solver} s"] = seconds
        rows.append(row)
    show("One-vs-all hinge: per cent above the optimum", rows)


if __name__ == "__main__":
    warnings.simplefilter("always", ConvergenceWarning)
    run_parts(
        __doc__, single, passes, small, threads, double, sparse, hinge, subgradient
    )
