"""Votes of workers and rules, beside aggregating first with crowd-kit or Snorkel.

Every linear model has C=0.1. True classes only score, except where a column says that
their shares are known.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from _common import load_votes, peak_megabytes, run_parts, show, timed
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import weaksk
from weaksk import WeakLinearClassifier, WeakLogisticRegression, aggregate_votes
from weaksk.mixing import Annotators

C = 0.1


def as_long(votes):
    task, worker = np.nonzero(votes >= 0)
    return pd.DataFrame({"task": task, "worker": worker, "label": votes[task, worker]})


def majority(long):
    """Break ties by lot, and not by the order of the classes."""
    shares = MajorityVote().fit_predict_proba(long)
    return (shares + 1e-6 * np.random.RandomState(0).rand(*shares.shape)).idxmax(axis=1)


def dawid_skene(long):
    return DawidSkene(n_iter=100).fit_predict(long)


def snorkel(votes, n_classes, shares=None):
    from snorkel.labeling.model import LabelModel

    model = LabelModel(n_classes, verbose=False)
    model.fit(votes, class_balance=shares, seed=0, progress_bar=False)
    labels = pd.Series(model.predict(votes, tie_break_policy="random"))
    return labels[(votes >= 0).any(axis=1)]


def fit_labels(X, labels):
    """Fit logistic regression to the rows that ``labels`` has in its index."""
    model = LogisticRegression(C=C, max_iter=1000)
    model = model if labels.nunique() > 1 else DummyClassifier()
    return model.fit(X[labels.index], labels)


def fit_votes(family, X, votes, y_test, **options):
    classes = range(y_test.max() + 1)
    return family(mixing=Annotators(), classes=classes, **options).fit(X, votes)


def report(title, data, kind, make_models):
    accuracy, f1, loss = [], [], []
    for name, X, votes, y, X_test, y_test in load_votes(data, kind):
        accuracy.append({"set": name})
        f1.append({"set": name})
        loss.append({"set": name})
        for method, model in make_models(X, votes, y, y_test):
            predicted = model.predict(X_test)
            accuracy[-1][method] = 100 * np.mean(predicted == y_test)
            f1[-1][method] = 100 * f1_score(y_test, predicted, average="macro")
            proba = np.full((len(y_test), max(y.max(), y_test.max()) + 1), 1e-3)
            proba[:, model.classes_] = model.predict_proba(X_test).clip(1e-3)
            loss[-1][method] = -np.log(proba[range(len(y_test)), y_test]).mean()
    show(f"{title}: accuracy", accuracy, 1, mean=True)
    show(f"{title}: log loss", loss, mean=True)
    if kind != "crowd":
        show(f"{title}: macro F1", f1, 1, mean=True)


def ours(X, votes, y_test, suffix="", **options):
    families = {"logistic": WeakLogisticRegression, "convex": WeakLinearClassifier}
    for name, family in families.items():
        yield name + suffix, fit_votes(family, X, votes, y_test, C=C, **options)


def workers(data):
    def models(X, votes, y, y_test):
        yield "majority", fit_labels(X, majority(as_long(votes)))
        yield "Dawid-Skene", fit_labels(X, dawid_skene(as_long(votes)))
        yield from ours(X, votes, y_test)

    report("Crowds", data, "crowd", models)
    report("Language models", data, "llm", models)


def rules(data):
    def models(X, votes, y, y_test):
        yield "majority", fit_labels(X, majority(as_long(votes)))
        yield from ours(X, votes, y_test)
        known = np.bincount(y, minlength=y_test.max() + 1)
        yield from ours(X, votes, y_test, ", shares", class_prior=known)
        some = np.random.RandomState(0).choice(y, 100, replace=False)
        counted = np.bincount(some, minlength=len(known)) + 1
        options = {"C": C, "class_prior": counted}
        model = fit_votes(WeakLogisticRegression, X, votes, y_test, **options)
        yield "logistic, 100 counted", model

    report("Rules", data, "rules", models)


def label_model(data):
    def models(X, votes, y, y_test):
        known = np.bincount(y, minlength=y_test.max() + 1)
        if len(known) > 10:  # Its search over permutations of the classes is too slow.
            return
        yield "Snorkel", fit_labels(X, snorkel(votes, len(known)))
        yield (
            "Snorkel, shares",
            fit_labels(X, snorkel(votes, len(known), known / len(y))),
        )

    if find_spec("snorkel"):
        report("Rules", data, "rules", models)


def automatic(data):
    def models(X, votes, y, y_test):
        model = fit_votes(weaksk.WeakAutoClassifier, X, votes, y_test, random_state=0)
        yield "auto", model

    report("Crowds", data, "crowd", models)
    report("Language models", data, "llm", models)
    report("Rules", data, "rules", models)


def aggregate(long):
    roles = {"item": "task", "annotator": "worker", "label": "label"}
    return aggregate_votes(long, **roles).idxmax(axis=1)


def votes_alone(data):
    rows = []
    for path in sorted((data / "votes_only").glob("*.npz")):
        with np.load(path) as file:
            names = {"task": "item", "worker": "labeller", "label": "label"}
            long, y = pd.DataFrame({k: file[v] for k, v in names.items()}), file["y"]
        long = long.drop_duplicates(["task", "worker"])
        rows.append({"set": path.stem})
        for method in majority, dawid_skene, aggregate:
            labels = method(long)
            truth = y[labels.index]
            rows[-1][method.__name__] = 100 * np.mean((labels == truth)[truth >= 0])
    show("Votes alone: accuracy", rows, 2, mean=True)


def confidence(data):
    """Simulate three sources that know how likely each of their votes is right."""
    rng, rows = np.random.RandomState(0), []
    for n_classes in 2, 3, 5:
        y, shape = rng.randint(n_classes, size=5000), (5000, 3)
        sure = rng.uniform(1 / n_classes, 1, shape)
        slips = (rng.rand(*shape) > sure) * rng.randint(1, n_classes, shape)
        votes = (y[:, None] + slips) % n_classes
        kinds = {"none": None, "informative": sure, "random": rng.rand(*shape)}
        rows.append({"classes": n_classes})
        for kind, scores in kinds.items():
            labels = aggregate_votes(votes, confidence=scores).idxmax(axis=1)
            rows[-1][kind] = 100 * np.mean(labels == y)
    show("Votes with confidence scores: accuracy", rows, 1)


def million(data):
    rng, rows = np.random.RandomState(0), []
    for n_workers in 100, 2000:
        y, task = rng.randint(4, size=200_000), np.arange(200_000).repeat(5)
        worker = (rng.randint(n_workers, size=(len(y), 1)) + 7 * np.arange(5)).ravel()
        worker %= n_workers
        knows = rng.rand(len(task)) < rng.uniform(0.2, 0.9, n_workers)[worker]
        label = np.where(knows, y[task], rng.randint(4, size=len(task)))
        long = pd.DataFrame({"task": task, "worker": worker, "label": label})
        for method in dawid_skene, aggregate:
            seconds, labels = timed(method, long)
            peak = peak_megabytes(method, long)
            right = 100 * np.mean(labels == y[labels.index])
            found = {"s": seconds, "MB": peak, "%": right}
            rows.append({"workers": n_workers, "method": method.__name__} | found)
    show("A million votes, from the long table", rows, 1)


if __name__ == "__main__":
    parts = workers, rules, label_model, automatic, votes_alone, confidence, million
    run_parts(__doc__, *parts)
