"""Time the linear estimators beside scikit-learn's, on equal numbers of threads."""

import warnings

import numpy as np
from _common import (
    CANDIDATE_SETS,
    load_candidates,
    load_tabular,
    make_parser,
    show,
    ten_folds,
    timed,
)
from _problems import documents, gaussian
from scipy.special import logsumexp
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk._solvers._objective import Objective


def dense_problems(data):
    yield "100k x 100, 10 classes", *gaussian(100_000, 100, 10)
    yield "the same, correlated", *gaussian(100_000, 100, 10, correlated=True)
    yield "20k x 200, 100 classes", *gaussian(20_000, 200, 100)
    for name in "letter", "usps", "texture":
        X, y = load_tabular(data, name)
        yield name, scale(X), y


def log_objective(model, X, y):
    scores = X @ model.coef_.T + model.intercept_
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
    theirs, peer = fastest_peer(X, y)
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


def dense(data):
    rows = [against_logistic(*problem) for problem in dense_problems(data)]
    show("Dense, beside the fastest LogisticRegression solver", rows, 3)
    print(f"Geometric mean: {gmean([row['times faster'] for row in rows]):.1f}")


def sparse(data):
    row = against_logistic("100k x 50k, 20 classes", *documents(100_000, 50_000, 20))
    show("Sparse, beside the fastest LogisticRegression solver", [row])


def expectation_maximisation(X, Z, rounds=10):
    """Fit one weighted row per candidate, and reweight by the fit."""
    rows, classes = Z.nonzero()
    posterior = Z / Z.sum(axis=1, keepdims=True)
    for _ in range(rounds):
        model = LogisticRegression().fit(X[rows], classes, posterior[rows, classes])
        posterior[:, model.classes_] = model.predict_proba(X) * Z[:, model.classes_]
        posterior /= posterior.sum(axis=1, keepdims=True)
    return model


def candidates(data):
    rows = []
    for name in CANDIDATE_SETS:
        X, Z, y = load_candidates(data, name)
        folds, results = ten_folds(len(y)), []
        for test in (folds == k for k in range(10)):
            scaled = StandardScaler().fit(X[~test]).transform(X)
            for fit in expectation_maximisation, WeakLogisticRegression().fit:
                seconds, model = timed(fit, scaled[~test], Z[~test])
                results += seconds, 100 * model.score(scaled[test], y[test])
        means = np.reshape(results, (10, 4)).mean(axis=0)
        names = "EM s", "EM %", "weaksk s", "weaksk %"
        row = dict(zip(names, means, strict=True))
        rows.append({"set": name, **row, "times faster": means[0] / means[2]})
    show("Candidate sets, beside ten rounds of EM; means of ten folds", rows, 3)


def hinge(data):
    X, y = gaussian(50_000, 100, 10)
    signs = 2 * np.eye(10)[y] - 1
    rows = []
    for model in LinearSVC(loss="hinge"), WeakLinearClassifier("ova_hinge"):
        seconds = timed(model.fit, X, y)[0]
        loss = np.maximum(1 - signs * model.decision_function(X), 0).sum()
        value = loss + (model.coef_**2).sum() / 2
        rows.append({"model": type(model).__name__, "s": seconds, "objective": value})
    show("One-vs-all hinge, 50k x 100, 10 classes", rows)
    print(f"Times faster: {rows[0]['s'] / rows[1]['s']:.1f}")


def one_pass(data):
    rows = []
    for name, X, y in dense_problems(data):
        model = WeakLogisticRegression().fit(X, y)
        parameters = model._parameters()
        problem = model._problem(*model._prepare(X, y, None))
        single, coef = X.astype(np.float32), model.coef_.astype(np.float32)
        # The products alone, in the pass's type and in the faster of two layouts.
        products = min(
            timed(lambda X, W: (W @ X.T) @ X, single, coef, repeats=20)[0],
            timed(lambda X, W: X.T @ (X @ W.T), single, coef, repeats=20)[0],
        )
        with problem.rows.open(np.float32, None) as add:
            objective = Objective(problem, problem.loss, add, np.float32)
            ours = timed(objective, parameters, repeats=20)[0]
        milliseconds = {"products ms": 1e3 * products, "pass ms": 1e3 * ours}
        rows.append({"problem": name, **milliseconds, "ratio": ours / products})
    show("One pass of value and gradient, beside its two matrix products", rows)


def main():
    parts = {f.__name__: f for f in (dense, sparse, candidates, hinge, one_pass)}
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    with threadpool_limits(arguments.threads):
        for name in arguments.only:
            parts[name](arguments.data)


if __name__ == "__main__":
    main()
