"""How far the accuracy statements, the audit and the review can be trusted."""

import numpy as np
from _common import CANDIDATE_SETS, load_candidates, run_parts, show, ten_folds
from sklearn.datasets import make_friedman1, make_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakAutoClassifier, WeakLogisticRegression, candidate_matrix
from weaksk.inspection import audit_labels, predict_level, review_labels
from weaksk.metrics import accuracy_bounds, approximated_accuracy, unbiased_accuracy
from weaksk.mixing import (
    Complementary,
    Independent,
    NoisyLabels,
    QuasiIndependent,
    SemiSupervised,
)
from weaksk.model_selection import cross_val_predict

MODEL = make_pipeline(StandardScaler(), WeakLogisticRegression())


def real_sets(data):
    """Set each statement beside the accuracy on the true classes."""
    statements, reviews = [], []
    for name in list(CANDIDATE_SETS)[:3]:
        X, Z, y = load_candidates(data, name)
        folds = PredefinedSplit(ten_folds(len(y)))
        proba = cross_val_predict(MODEL, X, Z, cv=folds, method="predict_proba")
        low, high = accuracy_bounds(Z, proba)
        statements.append(
            {
                "set": name,
                "true accuracy": 100 * np.mean(proba.argmax(axis=1) == y),
                "low": 100 * low,
                "high": 100 * high,
                "approximated": 100 * approximated_accuracy(Z, proba),
                "unbiased": 100 * unbiased_accuracy(Z, proba).estimate,
                "audit p": f"{audit_labels(Z).pvalue:.0e}",
            }
        )
        reviews.append({"set": name, **review(X, Z, y)})
    show("Accuracy statements on real sets (%)", statements, 1)
    show("Review (%)", reviews, 1)


def review(X, Z, y):
    """Review the labels as they are, and with 5% swapped for sets that are wrong."""
    table = review_labels(MODEL, X, Z).sort_index()
    rng = np.random.RandomState(0)
    planted = rng.choice(len(y), len(y) // 20, replace=False)
    damaged = Z.copy()
    damaged[planted] = Z[[rng.choice(np.flatnonzero(Z[:, k] == 0)) for k in y[planted]]]
    after = review_labels(MODEL, X, damaged)
    return {
        "best candidate right": 100 * np.mean(table["best_candidate"] == y),
        "flagged": 100 * table["probably_outside"].mean(),
        "planted and flagged": 100 * after["probably_outside"][planted].mean(),
        "planted in top tenth": 100
        * np.isin(planted, after.index[: len(y) // 10]).mean(),
    }


def draw_classes(n_rows, n_classes, rng, ratio=10):
    """Draw classes of which the commonest is ``ratio`` times the rarest."""
    prior = np.geomspace(ratio, 1, n_classes)
    return rng.choice(n_classes, n_rows, p=prior / prior.sum())


def coverage(data, n_draws=500):
    """Count the draws in which the 95% interval holds the true accuracy."""
    by_class = np.linspace(0.1, 0.5, 5)
    sizes = np.random.RandomState(0).dirichlet(np.ones(4), 5)
    settings = {
        "Independent, 0.3": (Independent(beta=0.3),) * 2,
        "Independent, 0.3 estimated": (Independent(beta=0.3), Independent()),
        "Independent, 0.8 and by class": (Independent(0.8, by_class),) * 2,
        "QuasiIndependent, by class, unknown": (
            QuasiIndependent(sizes),
            QuasiIndependent(),
        ),
        "Complementary": (Complementary(),) * 2,
        "NoisyLabels, 0.3": (NoisyLabels(0.3),) * 2,
        "SemiSupervised, by class": (SemiSupervised(by_class),) * 2,
    }
    rng, records = np.random.RandomState(0), []
    for name, (source, stated) in settings.items():
        record = {"mixing": name}
        for n_rows, accuracy in [(200, 0.7), (2000, 0.7), (2000, 0.95)]:
            covered = 0
            for _ in range(n_draws):
                y = draw_classes(n_rows, 5, rng)
                error = rng.randint(1, 5, n_rows) * (rng.rand(n_rows) > accuracy)
                Z = source.sample(y, 5, rng)
                _, low, high = unbiased_accuracy(Z, (y + error) % 5, mixing=stated)
                covered += low <= accuracy <= high
            record[f"n={n_rows}, {accuracy}"] = 100 * covered / n_draws
        records.append(record)
    show(f"Coverage of the 95% interval in {n_draws} draws (%)", records, 1)


def audit_level(data, n_draws=200):
    """Count rejections when the labels are quasi-independent, and when not quite."""
    rng, records = np.random.RandomState(0), []
    for n_rows, n_classes, ratio in [
        (100, 5, 1),
        (100, 30, 100),
        (1000, 3, 20),
        (1000, 10, 1),
        (1000, 10, 100),
        (5000, 20, 100),
    ]:
        rejected = np.zeros(2)
        for _ in range(n_draws):
            y = draw_classes(n_rows, n_classes, rng, ratio)
            sizes = rng.dirichlet(np.ones(min(n_classes, 6)), n_classes)
            shared = Independent(beta=0.3).sample(y, n_classes, rng)
            by_class = QuasiIndependent(sizes).sample(y, n_classes, rng)
            rejected += [audit_labels(Z).pvalue <= 0.05 for Z in (shared, by_class)]
        records.append(
            {"rows": n_rows, "classes": n_classes, "imbalance": ratio}
            | {"shared rate": 100 * rejected[0] / n_draws}
            | {"sizes by class": 100 * rejected[1] / n_draws}
        )
    show(f"Rejections of quasi-independent labels in {n_draws} draws (%)", records, 1)


def audit_power(data, n_draws=100):
    """Count rejections when some rows also get their class's favourite companion."""
    rng, records = np.random.RandomState(0), []
    for share in (0.05, 0.1, 0.2):
        rejected = 0
        for _ in range(n_draws):
            y = draw_classes(1000, 10, rng)
            Z = Independent(beta=0.15).sample(y, 10, rng)
            rows = np.flatnonzero(rng.rand(1000) < share)
            Z[rows, (y[rows] + 1) % 10] = 1
            rejected += audit_labels(Z).pvalue <= 0.05
        records.append(
            {"rows affected": 100 * share, "rejected": 100 * rejected / n_draws}
        )
    show(f"Rejections of dependent labels in {n_draws} draws (%)", records, 1)


def grades(data):
    """Cut simulated regression targets into ten grades, and give them as ranges."""
    sets = {
        "linear": make_regression(6000, 10, noise=20, random_state=0),
        "Friedman": make_friedman1(6000, random_state=0),
    }
    rows, rng = [], np.random.RandomState(0)
    for name, (X, target) in sets.items():
        X, X_test = np.split(StandardScaler().fit_transform(X), [2000])
        y, y_test = np.split(target.argsort().argsort() // 600, [2000])
        size = rng.randint(2, 5, len(y))
        anywhere = y - rng.randint(size)
        ends = {"anywhere": (anywhere, anywhere + size - 1), "centred": (y - 1, y + 1)}
        for place, (low, high) in ends.items():
            low, high = low.clip(0), high.clip(max=9)
            Z = candidate_matrix(list(map("{}-{}".format, low, high)), order=range(10))
            middles = (low + high + rng.randint(2, size=len(y))) // 2
            at, labels = np.nonzero(Z)
            plain = LogisticRegression(max_iter=500)
            fits = {"baseline": plain.fit(X[at], labels, 1 / (high - low + 1)[at])}
            for kind, given in {"ranges": Z, "middles": middles}.items():
                fits[f"logistic, {kind}"] = WeakLogisticRegression().fit(X, given)
                fits[f"auto, {kind}"] = WeakAutoClassifier(random_state=0).fit(X, given)
            scores = {
                key: f"{100 * np.mean(fit.predict(X_test) == y_test):.1f} / "
                f"{log_loss(y_test, fit.predict_proba(X_test)):.2f}"
                for key, fit in fits.items()
            }
            rows.append({"set": name, "truth": place, **scores})
    show("Grades given as ranges: accuracy / log loss", rows)


def taxonomy(data):
    """Simulate 3 x 3 x 3 classes, with labels that stop at a random depth."""
    rows = []
    for n_rows in 500, 2000, 8000:
        runs = []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            nodes = rng.integers(27, size=(n_rows + 2000, 1)) // [9, 3, 1]
            X = rng.normal(size=(len(nodes), 12))
            for level, scale in enumerate([0.8, 0.6, 0.4]):
                X += scale * rng.normal(size=(27, 12))[nodes[:, level]]
            paths = [[f"n{node}" for node in row] for row in nodes]
            labels = ["/".join(path[: rng.integers(1, 4)]) for path in paths[2000:]]
            leaves = sorted(set(map("/".join, paths)))
            Z = candidate_matrix(labels, path="/", classes=leaves)
            proba = MODEL.fit(X[2000:], Z).predict_proba(X[:2000])
            found = (
                predict_level(proba, leaves, path="/")["label"].dropna().str.split("/")
            )
            right = [paths[row][: len(each)] == each for row, each in found.items()]
            leaf = np.sum(found.map(len) == 3)
            runs.append([len(found) / 20, leaf / 20, 100 * np.mean(right)])
        names = "answered", "with a leaf", "right"
        means = dict(zip(names, np.mean(runs, axis=0), strict=True))
        rows.append({"rows": n_rows, **means, "worst": np.min(runs, axis=0)[2]})
    show("predict_level at a confidence of 0.9 (%)", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, real_sets, coverage, audit_level, audit_power, grades, taxonomy)
