"""What a hundred answers of an expert gain. The true classes play the expert."""

import numpy as np
from _common import (
    SPLIT_SETS,
    Split,
    cell,
    load_noisy,
    load_split,
    load_votes,
    run_parts,
    show,
)
from _peers import Baseline

from weaksk import WeakLogisticRegression
from weaksk.mixing import Annotators, NoisyLabels

N_ANSWERS, N_DRAWS = 100, 3


def with_answers(model, split, draws):
    """Return the mean figures over some choices of the answered rows."""
    figures = []
    for rows in draws:
        is_answered = np.isin(np.arange(len(split.y)), rows)
        checked = np.where(is_answered, split.y, np.nan)
        figures.append(split.judge(model, checked=checked))
    return np.mean(figures, axis=0)


def random_rows(eligible):
    rows = np.flatnonzero(eligible)
    return [
        np.random.RandomState(k).choice(rows, N_ANSWERS, replace=False)
        for k in range(N_DRAWS)
    ]


def chosen_rows(model, split):
    """Return the rows that people pick, given a fitted model, in one draw each."""
    posterior, y = model.disambiguate(split.X, split.Z), split.y
    order = np.random.RandomState(0).permutation(np.flatnonzero(y >= 0))
    surprise = (posterior * model.predict_proba(split.X)).sum(axis=1)
    ways = {
        "surprising": order[surprise[order].argsort()],
        "mistakes": order[posterior.argmax(axis=1)[order] != y[order]],
        "one class": order[y[order] == y[order[0]]],
    }
    return {way: [rows[:N_ANSWERS]] for way, rows in ways.items()}


def report(title, rows):
    names = [key for key in rows[0] if key != "set"]
    mean = {"set": "mean"} | {k: np.mean([r[k] for r in rows], axis=0) for k in names}
    cells = [row | {k: cell(row[k]) for k in names} for row in [*rows, mean]]
    show(f"{title}: accuracy / log loss", cells)


def sets(data):
    rows = []
    for name in SPLIT_SETS:
        split, model = load_split(data, name), WeakLogisticRegression()
        row = {"set": name, "none": split.judge(model)}
        ways = {"random": random_rows(split.Z.sum(axis=1) > 1)}
        ways |= chosen_rows(model, split)
        row |= {way: with_answers(model, split, draws) for way, draws in ways.items()}
        row["baseline, random"] = with_answers(Baseline(), split, ways["random"])
        rows.append(row)
    report("Candidate sets", rows)


def votes(data):
    for title, mixing, found in [
        ("Workers", Annotators(), load_votes(data, "crowd")),
        ("Noise", NoisyLabels(), load_noisy(data)),
    ]:
        rows = []
        for name, X, labels, y, X_test, y_test in found:
            classes = range(y_test.max() + 1)
            model = WeakLogisticRegression(mixing=mixing, C=0.1, classes=classes)
            split = Split(X, labels, y, None, X_test, y_test)
            row = {"set": name, "none": split.judge(model)}
            ways = {"random": random_rows(y >= 0)[:1], **chosen_rows(model, split)}
            rows.append(row | {k: with_answers(model, split, ways[k]) for k in ways})
        report(title, rows)


if __name__ == "__main__":
    run_parts(__doc__, sets, votes)
