"""Votes of workers and rules, beside settling the labels first.

Every linear model has C=0.1. True classes only score, except where a column says that
their shares are known. Dawid-Skene is crowd-kit's, and is run if that is installed.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from _common import load_votes, run_parts, show
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from weaksk import WeakLinearClassifier, aggregate_votes, vote_table
from weaksk._utils._posterior import compute_posterior
from weaksk.mixing import Annotators

C, N_LOTS = 0.1, 20


def as_long(votes):
    task, worker = np.nonzero(votes >= 0)
    return pd.DataFrame({"task": task, "worker": worker, "label": votes[task, worker]})


def majorities(long):
    """Return the majority's labels under each of several lots for the ties."""
    counts = long.groupby(["task", "label"]).size().unstack(fill_value=0)
    lots = np.random.RandomState(0).rand(N_LOTS, *counts.shape)
    return [(counts + lot / 2).idxmax(axis=1) for lot in lots]


def peers(long):
    """Yield each label model's name, and its labels under each lot."""
    yield "majority", majorities(long)
    if find_spec("crowdkit"):
        from crowdkit.aggregation import DawidSkene

        yield "Dawid-Skene", [DawidSkene(n_iter=100).fit_predict(long)]


def fit_labels(X, labels, X_test, n_classes, shares=None, **options):
    """Return logistic regression's probabilities for the test rows.

    With ``shares``, its intercepts move until its mean on all training rows is those.
    """
    model = LogisticRegression(C=C, max_iter=1000, **options)
    if labels.nunique() == 1:  # Dawid-Skene can give every row one class.
        model = DummyClassifier()
    model.fit(X[labels.index], labels)
    proba = np.full((len(X) + len(X_test), n_classes), 1e-12)
    proba[:, model.classes_] += model.predict_proba(np.r_[X, X_test])
    is_training = np.arange(len(proba)) < len(X)
    return compute_posterior(0, proba, is_training, shares)[~is_training]


def fit_votes(X, votes, X_test, n_classes, shares=None):
    model = WeakLinearClassifier(
        mixing=Annotators(), classes=range(n_classes), C=C, class_prior=shares
    )
    return model.fit(X, votes).predict_proba(X_test)


def measure(y, proba):
    predicted = proba.argmax(axis=1)
    return {
        "accuracy": 100 * np.mean(predicted == y),
        "macro F1": 100 * f1_score(y, predicted, average="macro"),
        "log loss": -np.log(proba[range(len(y)), y].clip(1e-3)).mean(),
    }


def report(data, kind, more=lambda *_: ()):
    """Show the peers, weaksk and ``more`` methods on the sets of a kind."""
    results = {}
    for name, X, votes, y, X_test, y_test in load_votes(data, kind):
        test = X_test, y_test.max() + 1
        methods = {
            peer: [fit_labels(X, labels, *test) for labels in lots]
            for peer, lots in peers(as_long(votes))
        }
        methods["weaksk"] = [fit_votes(X, votes, *test)]
        for method, probas in (methods | dict(more(name, X, votes, y, test))).items():
            runs = pd.DataFrame([measure(y_test, proba) for proba in probas])
            for metric, value in runs.mean().items():
                row = results.setdefault(metric, {}).setdefault(name, {"set": name})
                row[method] = value
    for metric, rows in results.items():
        show(f"{kind}: {metric}", list(rows.values()), mean=True)


def workers(data):
    report(data, "crowd")
    report(data, "llm")


def rules(data):
    def more(name, X, votes, y, test):
        shares = np.bincount(y, minlength=test[1]) / len(y)
        lots, balanced = majorities(as_long(votes))[:5], {"class_weight": "balanced"}
        yield "balanced", [fit_labels(X, each, *test, **balanced) for each in lots]
        yield "majority, shares", [fit_labels(X, each, *test, shares) for each in lots]
        yield (
            "balanced, shares",
            [fit_labels(X, each, *test, shares, **balanced) for each in lots],
        )
        yield "weaksk, shares", [fit_votes(X, votes, *test, shares)]

    report(data, "rules", more)


def scores(data):
    def more(name, X, votes, y, test):
        with np.load(data / "votes" / f"{name}_scored.npz") as file:
            confidence = np.where(votes >= 0, file["confidence"], np.nan)
        table = vote_table(votes, missing=-1, confidence=confidence)
        yield "weaksk, scores", [fit_votes(X, table, *test)]

    report(data, "scored", more)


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
        for method, lots in [*peers(long), ("weaksk", [aggregate(long)])]:
            truth = y[lots[0].index]
            rows[-1][method] = 100 * (np.array(lots) == truth)[:, truth >= 0].mean()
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


if __name__ == "__main__":
    run_parts(__doc__, workers, rules, scores, votes_alone, confidence)
