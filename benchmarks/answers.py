"""What a hundred answers of an expert gain. The true classes play the expert."""

import numpy as np
from _common import (
    SPLIT_SETS,
    Split,
    cell,
    judge,
    load_noisy,
    load_split,
    load_votes,
    run_parts,
    show,
)
from _peers import Baseline
from accuracy import BAGS, folds_of
from sklearn.base import clone

from weaksk import WeakAutoClassifier, WeakLogisticRegression
from weaksk.inspection import plan_checks
from weaksk.mixing import Annotators, NoisyLabels
from weaksk.model_selection import cross_val_predict

N_ANSWERS, N_DRAWS = 100, 3


def with_answers(model, split, draws):
    """Return the mean figures over some choices of the answered rows."""
    figures = []
    for rows in draws:
        is_answered = np.isin(np.arange(len(split.y)), rows) & (split.y >= 0)
        figures.append(
            split.judge(model, checked=np.where(is_answered, split.y, np.nan))
        )
    return np.mean(figures, axis=0)


def answers_alone(split, draws, C):
    figures = []
    for rows in draws:
        rows = rows[split.y[rows] >= 0]
        model = WeakLogisticRegression(C=C, classes=range(split.y_test.max() + 1))
        model.fit(split.X[rows], split.y[rows])
        figures.append(judge(model.predict_proba(split.X_test), split.y_test))
    return np.mean(figures, axis=0)


def random_rows(eligible):
    rows = np.flatnonzero(eligible)
    return [
        np.random.RandomState(k).choice(rows, N_ANSWERS, replace=False)
        for k in range(N_DRAWS)
    ]


def study(name, model, split, eligible):
    """Compare no answers, random ones and planned ones, for a logistic model."""
    row = {"set": name, "none": split.judge(model)}
    proba = cross_val_predict(
        clone(model), split.X, split.Z, cv=3, method="predict_proba"
    )
    options = {"goal": "improve", "mixing": model.mixing_, "classes": model.classes_}
    planned = [
        plan_checks(split.Z, proba, N_ANSWERS, random_state=k, **options)[
            "row"
        ].to_numpy()
        for k in range(N_DRAWS)
    ]
    for way, draws in ("random", random_rows(eligible)), ("improve", planned):
        row[way] = with_answers(model, split, draws)
        row[f"{way}, alone"] = answers_alone(split, draws, model.C)
    return row


def report(title, rows):
    names = [key for key in rows[0] if key != "set"]
    mean = {"set": "mean"} | {k: np.mean([r[k] for r in rows], axis=0) for k in names}
    cells = [row | {k: cell(row[k]) for k in names} for row in [*rows, mean]]
    show(f"{title}: accuracy / log loss", cells)


def fixed_splits(data):
    rows = []
    for name in SPLIT_SETS:
        split = load_split(data, name)
        draws = random_rows(split.Z.sum(axis=1) > 1)
        models = {
            "baseline": Baseline(),
            "logistic": WeakLogisticRegression(),
            "auto": WeakAutoClassifier(random_state=0),
        }
        truth = split._replace(Z=np.eye(split.Z.shape[1], dtype=int)[split.y])
        found = {k: with_answers(model, split, draws) for k, model in models.items()}
        rows.append({"set": name, **found, "true labels": truth.judge(Baseline())})
    report("Answers on random rows that have several candidates", rows)


def sets(data):
    splits = {name: load_split(data, name) for name in SPLIT_SETS}
    splits |= {name: folds_of(data, name, n_folds=1)[0] for name in [*BAGS, "Italian"]}
    rows = [
        study(name, WeakLogisticRegression(), split, split.Z.sum(axis=1) > 1)
        for name, split in splits.items()
    ]
    report("Candidate sets", rows)


def votes(data):
    for title, mixing, found in [
        ("Workers", Annotators(), load_votes(data, "crowd")),
        ("Prompts", Annotators(), load_votes(data, "llm")),
        ("Rules", Annotators(), load_votes(data, "rules")),
        ("Noise", NoisyLabels(), load_noisy(data)),
    ]:
        rows = []
        for name, X, labels, y, X_test, y_test in found:
            model = WeakLogisticRegression(
                mixing=mixing, C=0.1, classes=range(y_test.max() + 1)
            )
            rows.append(
                study(name, model, Split(X, labels, y, None, X_test, y_test), y >= 0)
            )
        report(title, rows)


if __name__ == "__main__":
    run_parts(__doc__, fixed_splits, sets, votes)
