"""How far the accuracy statements and the review can be trusted."""

import numpy as np
import pandas as pd
from _common import (
    SPLIT_SETS,
    load_candidates,
    load_noisy,
    load_split,
    run_parts,
    show,
    ten_folds,
)
from accuracy import BAGS
from scipy.stats import binomtest
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression
from weaksk.inspection import plan_checks, review_labels
from weaksk.metrics import (
    accuracy_bounds,
    approximated_accuracy,
    checked_accuracy,
    compare_checked,
    unbiased_accuracy,
)
from weaksk.mixing import Hedged
from weaksk.model_selection import cross_val_predict

N_CHECKS, N_DRAWS, MOST_ROWS = 100, 60, 2000
MODEL = make_pipeline(StandardScaler(), WeakLogisticRegression())


def some_rows(*arrays):
    rows = np.random.RandomState(0).permutation(len(arrays[0]))[:MOST_ROWS]
    return [each[rows] for each in arrays]


def out_of_fold(X, Z, **options):
    model = WeakLogisticRegression(**options)
    return cross_val_predict(model, X, Z, cv=3, method="predict_proba")


def answered(Z, proba, y, rng, checked=None):
    """Plan a sheet, and let the true classes play the expert."""
    sheet = plan_checks(Z, proba, N_CHECKS, checked=checked, random_state=rng)
    return sheet.assign(true_class=y[sheet["row"]])


def draw_for_sets(Z, y, proba, rival, rng):
    """Yield the name of a case, its truth, and the ends of its interval."""
    is_right = proba.argmax(axis=1) == y
    sheets = []
    for _ in range(3):
        sheets.append(answered(Z, proba, y, rng, sheets))
    is_blank = rng.permutation(N_CHECKS) < N_CHECKS // 20
    blanks = sheets[0].assign(true_class=sheets[0]["true_class"].mask(is_blank))
    for name, checks in {"one": sheets[0], "three": sheets, "blanks": blanks}.items():
        yield name, is_right.mean(), *checked_accuracy(Z, proba, checks)[1:]

    hits = rng.choice(is_right, N_CHECKS, replace=False).sum()
    wilson = binomtest(hits, N_CHECKS).proportion_ci(method="wilson")
    yield "random rows, Wilson", is_right.mean(), *wilson

    # A plan that trusts the labels draws only where they leave the verdict open.
    is_allowed = Z[np.arange(len(y)), proba.argmax(axis=1)] > 0
    is_open = is_allowed & (Z.sum(axis=1) > 1)
    some = Z[is_open], proba[is_open]
    sheet = plan_checks(*some, min(N_CHECKS, is_open.sum()), random_state=rng)
    ends = checked_accuracy(*some, sheet.assign(true_class=y[is_open][sheet["row"]]))
    ends = np.array(ends[1:]) * is_open.mean() + np.mean(is_allowed & ~is_open)
    yield "trusting the labels", is_right.mean(), ends[0] - 1e-12, ends[1] + 1e-12

    probas = {"rival": rival, "model": proba}
    table = compare_checked(Z, probas, answered(Z, probas, y, rng))
    lead = is_right.mean() - np.mean(rival.argmax(axis=1) == y)
    yield "difference", lead, *table.iloc[1, -2:]


def intervals(data):
    rng, records = np.random.RandomState(0), []
    for name in SPLIT_SETS:
        X, Z, y = some_rows(*load_split(data, name)[:3])
        probas = out_of_fold(X, Z), out_of_fold(X, Z, mixing=Hedged(1))
        for _ in range(N_DRAWS):
            records += [(name, *each) for each in draw_for_sets(Z, y, *probas, rng)]
    for name, *arrays, _, _ in load_noisy(data):
        X, noisy, y = some_rows(*arrays)
        Z = np.eye(y.max() + 1, dtype=int)[noisy]
        proba = out_of_fold(X, Z, C=0.1)
        for _ in range(3 * N_DRAWS):
            _, *ends = checked_accuracy(Z, proba, answered(Z, proba, y, rng))
            records.append((name, "wrong labels", np.mean(proba.argmax(1) == y), *ends))
    draws = pd.DataFrame(records, columns=["set", "case", "truth", "low", "high"])
    draws["covered"] = 100 * draws["truth"].between(draws["low"], draws["high"])
    draws["width"] = 100 * (draws["high"] - draws["low"])
    by_set = draws.groupby(["case", "set"], sort=False)[["covered", "width"]].mean()
    summary = by_set.groupby("case", sort=False).agg(
        covered=("covered", "mean"), worst=("covered", "min"), width=("width", "mean")
    )
    show("95% intervals (%)", summary.reset_index().to_dict("records"), 1)


def without_checks(data):
    """Set each statement beside the accuracy on the true classes."""
    rows = []
    for name in BAGS:
        X, Z, y = load_candidates(data, name)
        folds = PredefinedSplit(ten_folds(len(y)))
        proba = cross_val_predict(MODEL, X, Z, cv=folds, method="predict_proba")
        figures = {"true accuracy": np.mean(proba.argmax(axis=1) == y)}
        figures |= accuracy_bounds(Z, proba)._asdict()
        figures["approximated"] = approximated_accuracy(Z, proba)
        figures["unbiased"] = unbiased_accuracy(Z, proba).estimate
        rows.append({"set": name} | {k: 100 * each for k, each in figures.items()})
    show("Accuracy statements (%)", rows, 1)


def review(data):
    """Review the labels as they are, and with 5% swapped for sets that are wrong."""
    rows = []
    for name in BAGS:
        X, Z, y = load_candidates(data, name)
        table = review_labels(MODEL, X, Z).sort_index()
        rng = np.random.RandomState(0)
        planted = rng.choice(len(y), len(y) // 20, replace=False)
        lacking = [rng.choice(np.flatnonzero(Z[:, k] == 0)) for k in y[planted]]
        damaged = Z.copy()
        damaged[planted] = Z[lacking]
        after = review_labels(MODEL, X, damaged)
        marks = {
            "best candidate right": table["best_candidate"] == y,
            "flagged": table["probably_outside"],
            "planted and flagged": after["probably_outside"][planted],
            "planted in top tenth": np.isin(planted, after.index[: len(y) // 10]),
        }
        rows.append({"set": name} | {k: 100 * each.mean() for k, each in marks.items()})
    show("Review (%)", rows, 1)


if __name__ == "__main__":
    run_parts(__doc__, intervals, without_checks, review)
