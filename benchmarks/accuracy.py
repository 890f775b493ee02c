"""Accuracy on real candidate sets and on weakened tables, beside simple baselines.

    python benchmarks/accuracy.py --data DIR

DIR/partial holds lost.mat (Cour, Sapp, Taskar 2011), MSRCv2.mat (Liu, Dietterich 2012)
and BirdSong.mat (Briggs et al. 2012), as prepared by Min-Ling Zhang's group
(palm.seu.edu.cn/zhangml), for academic use only. DIR/tabular holds segment, texture
and optdigits from the UCI repository, as .npz files with the keys X and y.

Ten folds, features standardised on the training part, accuracy against the true class.
Only the methods marked "true labels" are fitted on it. Times are CPU seconds a fit.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import (
    CANDIDATE_SETS,
    load_candidates,
    load_tabular,
    make_parser,
    show,
    ten_folds,
)
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from weaksk import (
    WeakAutoClassifier,
    WeakBoostingClassifier,
    WeakLinearClassifier,
    WeakLogisticRegression,
    WeakMetaClassifier,
)
from weaksk.mixing import Independent
from weaksk.model_selection import WeakStratifiedKFold

TABLES = ["segment", "texture", "optdigits"]
RATES = [0.3, 0.5, 0.7]
CS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
# Ten folds, but not these: SDIM (Feng, An 2019), and IPAL as reported there.
PUBLISHED = {"Lost": 80.1, "MSRCv2": 52.9, "BirdSong": 75.4}
KEY = ["set", "method", "fold"]

logistic = partial(LogisticRegression, max_iter=1000)
forest = partial(RandomForestClassifier, random_state=0)
auto = partial(WeakAutoClassifier, random_state=0)


def single_candidates(X, Z):
    single = Z.sum(axis=1) == 1
    return logistic().fit(X[single], Z[single].argmax(axis=1))


def row_per_candidate(make, X, Z):
    rows, classes = np.nonzero(Z)
    weight = (Z / Z.sum(axis=1, keepdims=True))[rows, classes]
    return make().fit(X[rows], classes, sample_weight=weight)


def plain_em(X, Z, n_rounds=10):
    shares = Z.astype(float)
    for _ in range(n_rounds):
        model = row_per_candidate(logistic, X, shares)
        shares[:, model.classes_] = model.predict_proba(X) + 1e-12
        shares *= Z
    return model


def tuned(estimator, X, Z):
    """Choose C by the covering rate of inner folds."""
    cv = WeakStratifiedKFold(5, shuffle=True, random_state=0)
    return GridSearchCV(estimator, {"C": CS}, cv=cv).fit(X, Z)


# name: (label, function of the features and the labels that returns a fitted model)
METHODS = {
    "auto": ("WeakAutoClassifier", auto().fit),
    "boosting": ("WeakBoostingClassifier", WeakBoostingClassifier(random_state=0).fit),
    "meta": (
        "WeakMetaClassifier(forest)",
        WeakMetaClassifier(forest(), random_state=0).fit,
    ),
    "logistic": ("WeakLogisticRegression", partial(tuned, WeakLogisticRegression())),
    "linear": ("WeakLinearClassifier", partial(tuned, WeakLinearClassifier())),
    "linear-log": (
        'WeakLinearClassifier(loss="log")',
        partial(tuned, WeakLinearClassifier(loss="log")),
    ),
    "single": ("logistic, single-candidate rows", single_candidates),
    "rows": ("logistic, a row per candidate", partial(row_per_candidate, logistic)),
    "forest-rows": ("forest, a row per candidate", partial(row_per_candidate, forest)),
    "em": ("EM around logistic", plain_em),
    "true-auto": ("WeakAutoClassifier, true labels", auto().fit),
    "true-hgb": (
        "HistGradientBoosting, true labels",
        HistGradientBoostingClassifier(random_state=0).fit,
    ),
}


def problems(data, name, methods):
    """Yield a set's name, a method, the features, what it is fitted on, the truth."""
    if name in CANDIDATE_SETS:
        X, Z, y = load_candidates(data, name)
        for method in methods:
            yield name, method, X, y if method.startswith("true") else Z, y
        return
    X, y = load_tabular(data, name)
    for method in methods:
        if method.startswith("true"):
            yield name, method, X, y, y
    for rate in RATES if "auto" in methods else []:
        Z = Independent(beta=rate).sample(y, y.max() + 1, random_state=0)
        yield f"{name} {rate}", "auto", X, Z, y


def evaluate(fit, X, labels, y, test):
    scaler = StandardScaler().fit(X[~test])
    start = time.process_time()
    model = fit(scaler.transform(X[~test]), labels[~test])
    seconds = time.process_time() - start
    correct = model.predict(scaler.transform(X[test])) == y[test]
    return {"accuracy": 100 * correct.mean(), "seconds": seconds}


def measure(arguments):
    """Return a record per set, method and fold, reusing those in ``--results``."""
    path, records = arguments.results, []
    known = pd.read_csv(path).to_dict("records") if path and path.exists() else []
    known = {tuple(record[key] for key in KEY): record for record in known}
    for source in arguments.sets:
        for name, method, *data in problems(arguments.data, source, arguments.methods):
            folds = ten_folds(len(data[0]))
            for fold in range(arguments.folds):
                record = known.get((name, method, fold))
                if record is None:
                    record = dict(zip(KEY, (name, method, fold), strict=True))
                    record |= evaluate(METHODS[method][1], *data, folds == fold)
                    if path:
                        pd.DataFrame([record]).to_csv(
                            path, mode="a", header=not path.exists(), index=False
                        )
                records.append(record)
    groups = pd.DataFrame(records).groupby(["set", "method"], sort=False)
    return groups.agg(
        accuracy=("accuracy", "mean"),
        sd=("accuracy", "std"),
        seconds=("seconds", "mean"),
    )


def report(summary):
    for source in [*CANDIDATE_SETS, *TABLES]:
        rows = []
        for (name, method), result in summary.iterrows():
            if name.split()[0] != source:
                continue
            row = {"set": name, "method": METHODS[method][0], **result}
            if (source, "true-hgb") in summary.index:
                row["x HGB's time"] = (
                    result.seconds / summary.seconds[source, "true-hgb"]
                )
            if (source, "true-auto") in summary.index:
                row["gap"] = summary.accuracy[source, "true-auto"] - result.accuracy
            rows.append(row)
        if rows:
            best = (
                f" (best published: {PUBLISHED[source]})" if source in PUBLISHED else ""
            )
            show(source + best, rows, digits=1)


def draw(summary, names, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 + 2.4 * len(names), 4.4), layout="constrained")
    axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for ax, name in zip(axes, names, strict=True):
        for method, result in summary.loc[name].iterrows():
            label = METHODS[method][0]
            colour = "C0" if label.startswith("Weak") else "C1"
            colour = "0.5" if method.startswith("true") else colour
            ax.errorbar(result.accuracy, label, xerr=result.sd, fmt="o", color=colour)
        ax.axvline(PUBLISHED[name], color="k", linestyle=":", label="best published")
        ax.set(title=name, xlabel="accuracy (%), ± s.d. over folds")
        ax.grid(axis="y", alpha=0.3)
    axes[0].invert_yaxis()
    axes[0].legend(loc="lower left", fontsize="small")
    figure.savefig(path, dpi=110)
    print(f"\nThe figure is in {path}.")


def main():
    sets = [*CANDIDATE_SETS, *TABLES]
    parser = make_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument(
        "--folds", type=int, choices=range(1, 11), default=10, help="run the first few"
    )
    parser.add_argument(
        "--results", type=Path, help="a CSV file that keeps each fit, to resume a run"
    )
    parser.add_argument("--figure", type=Path, default=Path("accuracy.png"))
    arguments = parser.parse_args()
    print(__doc__.split("\n\n", 2)[2], flush=True)
    summary = measure(arguments)
    report(summary)
    if names := [name for name in CANDIDATE_SETS if name in arguments.sets]:
        draw(summary, names, arguments.figure)


if __name__ == "__main__":
    main()
