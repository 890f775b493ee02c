"""Votes of workers and rules: weaksk against aggregating first with crowd-kit."""

import numpy as np
import pandas as pd
from _common import make_parser, show
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLinearClassifier, WeakLogisticRegression, vote_table
from weaksk.mixing import Annotators
from weaksk.model_selection import WeakStratifiedKFold

GRID = [0.01, 0.03, 0.1, 0.3, 1]


def load_music(data):
    """Return features, a long table of votes and classes; then the test set."""
    train, test, votes = (
        pd.read_csv(data / "votes" / f"music_{part}.csv", index_col="song")
        for part in ("train", "test", "votes")
    )
    y, y_test = train.pop("true_genre"), test.pop("true_genre")
    scaler = StandardScaler().fit(train)
    votes = votes.assign(task=train.index.get_indexer(votes.index))
    votes = votes.rename(columns={"genre": "label"}).reset_index(drop=True)
    return scaler.transform(train), votes, y, scaler.transform(test), y_test


def load_rules(data, name):
    """Return the same as ``load_music``, for a set labelled by rules."""
    with np.load(data / "votes" / f"{name}_rules.npz") as file:
        rows, rules = np.nonzero(file["votes"] >= 0)
        votes = {"task": rows, "worker": rules, "label": file["votes"][rows, rules]}
        return file["X"], pd.DataFrame(votes), file["y"], file["X_test"], file["y_test"]


def fit_labels(X, labels, C):
    """Fit logistic regression to the rows that ``labels`` has in its index."""
    model = LogisticRegression(C=C, max_iter=1000)
    model = model if labels.nunique() > 1 else DummyClassifier()
    return model.fit(X[labels.index], labels)


def random_ties(votes, seed):
    """Return the majority votes, with ties broken by lot and not by class order."""
    shares = MajorityVote().fit_predict_proba(votes)
    return (shares + 1e-6 * np.random.RandomState(seed).rand(*shares.shape)).idxmax(
        axis=1
    )


def measure(title, X, votes, y, X_test, y_test):
    """Print the test accuracies for each C, and for a tuned one."""

    def accuracy(model):
        return 100 * np.mean(model.predict(X_test) == np.asarray(y_test))

    table = vote_table(
        votes, item="task", annotator="worker", label="label", index=range(len(X))
    )
    labels = {
        "majority": [MajorityVote().fit_predict(votes)],
        "ties by lot": [random_ties(votes, seed) for seed in range(5)],
        "Dawid-Skene": [DawidSkene(n_iter=100).fit_predict(votes)],
        "true labels": [pd.Series(np.asarray(y))],
    }
    ours = {"weaksk": WeakLogisticRegression, "weaksk convex": WeakLinearClassifier}
    records = []
    for C in 0.1, 1:
        record = {"C": C}
        for name, draws in labels.items():
            record[name] = np.mean([accuracy(fit_labels(X, z, C)) for z in draws])
        for name, family in ours.items():
            record[name] = accuracy(family(mixing=Annotators(), C=C).fit(X, table))
        records.append(record)
    show(f"{title}: test accuracy in per cent", records, 1)
    cv = WeakStratifiedKFold(5, mixing=Annotators())
    search = GridSearchCV(
        WeakLogisticRegression(mixing=Annotators()), {"C": GRID}, cv=cv
    )
    search.fit(X, table)
    print(
        f"weaksk, tuned on the votes to {search.best_params_}: {accuracy(search):.1f}"
    )


def main():
    data = make_parser(__doc__).parse_args().data
    sets = {name: load_rules(data, name) for name in ("youtube", "trec")}
    for name, arrays in {"music": load_music(data), **sets}.items():
        measure(name, *arrays)


if __name__ == "__main__":
    main()
