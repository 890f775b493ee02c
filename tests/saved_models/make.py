"""Save small fitted models, with their predictions, as a new format's fixtures.

Run it at the lowest versions declared: ``python -m tests.saved_models.make FORMAT``.
"""

import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import weaksk
from tests.common import blobs
from weaksk import losses, mixing, model_selection, preprocessing, theory

NAMES = np.array(["oak", "ash", "elm"])
LIKELIHOODS = {"patterns": [[1, 1, 0]], "likelihoods": [[0.6, 0.4, 0]]}


def cases():
    """Yield a name, an estimator and its labels: every public class that is stored."""
    _, Z, y = blobs(60)
    sets, single = pd.DataFrame(Z, columns=NAMES), NAMES[y]
    linear, likelihood = weaksk.WeakLinearClassifier, weaksk.WeakLogisticRegression
    yield "linear", linear(), sets
    yield "logistic", likelihood(), sets
    yield "lasso", linear(l1_ratio=0.5), sets
    yield "svc", weaksk.WeakKernelSVC(mixing=mixing.Independent()), sets
    yield "kernel", weaksk.WeakKernelLogisticRegression(n_components=10), sets
    yield (
        "boosting",
        weaksk.WeakBoostingClassifier(max_iter=5, min_samples_leaf=5),
        sets,
    )
    yield "ridge", weaksk.WeakKernelRidgeClassifier(mixing=mixing.Bags()), sets
    yield "meta", weaksk.WeakMetaClassifier(likelihood()), sets
    yield "auto", weaksk.WeakAutoClassifier(), sets
    yield "table", weaksk.WeakAutoClassifier(), sets
    yield (
        "checked",
        linear(mixing=mixing.Hedged(0.2, bag_weight=0.5, **LIKELIHOODS)),
        sets,
    )
    yield "spreading", weaksk.WeakLabelSpreading(), sets
    yield "weighted", linear(class_prior="uniform", class_weight="balanced"), sets
    yield "positive", likelihood(mixing=mixing.PositiveUnlabeled(0.9)), (y == 0) * 1
    shares = (
        pd.get_dummies(y)
        .groupby(y.argsort(kind="stable").argsort() // 6)
        .transform("mean")
    )
    yield "proportions", weaksk.WeakKernelSVC(mixing=mixing.Proportions()), shares

    quasi, excluded = mixing.QuasiIndependent(), mixing.Complementary()
    M, patterns = mixing.Independent(beta=0.3).to_matrix(3)
    table = theory.VirtualLabelTable(np.linalg.pinv(M), patterns)
    tabulated = mixing.Tabulated(M, patterns)
    log = losses.Background(np.negative, np.log, np.exp)
    yield "quasi_independent", linear(losses.OneVsAll("logistic"), mixing=quasi), sets
    yield (
        "complementary",
        linear(losses.Pairwise(), mixing=excluded),
        excluded.sample(y, 3, 0),
    )
    yield "tabulated", linear(log, mixing=tabulated, virtual_labels=table), Z
    yield "soft", linear(mixing=mixing.SoftLabels()), Z / Z.sum(axis=1, keepdims=True)
    yield "likelihoods", likelihood(mixing=mixing.Likelihoods()), Z + 0.1
    yield (
        "semi_supervised",
        likelihood(mixing=mixing.SemiSupervised()),
        Z * (Z.sum(axis=1) == 1)[:, None],
    )
    yield "noisy", likelihood(mixing=mixing.NoisyLabels()), single
    votes = np.column_stack([single, single, np.roll(single, 1)])
    yield "annotators", likelihood(mixing=mixing.Annotators()), votes


def wrappers(X, y):
    """Yield each fitted search and transformer, a method, and what that returns."""
    arguments = weaksk.WeakLinearClassifier(), {"C": [0.1, 1]}
    for wrapper, method in [
        (model_selection.WeakGridSearchCV(*arguments), "predict_proba"),
        (model_selection.WeakRandomizedSearchCV(*arguments, n_iter=2), "predict_proba"),
        (preprocessing.WeakMetaTransformer(preprocessing.TableEncoder()), "transform"),
    ]:
        yield wrapper.fit(X, y), method, getattr(wrapper, method)(X)


def as_table(columns):
    """A DataFrame's pickle would not last, so a table is saved as a dict of lists."""
    return pd.DataFrame(columns) if isinstance(columns, dict) else columns


def features(name):
    X, _, y = blobs(60)
    if name != "table":
        return X
    return {
        "size": X[:, 0].tolist(),
        "kind": NAMES[y].tolist(),
        "id": list(range(60)),
        "day": (np.datetime64("2024-01-01") + np.arange(60)).astype(str).tolist(),
        "note": [f"an old {name} no{row}" for row, name in enumerate(NAMES[y])],
    }


def main():
    folder = Path(__file__).with_name(sys.argv[1])
    folder.mkdir()
    for number, (name, model, y) in enumerate(cases()):
        X = as_table(features(name))
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
        if name == "logistic":
            model.partial_fit(X, y)
        elif name == "checked":
            model.fit(X, y, checked=[*NAMES[blobs(60)[2][:20]], *[None] * 40])
        else:
            model.fit(X, y)
        saved = {"model": model, "X": features(name), "y": np.asarray(y)}
        saved["predict"] = model.predict(X)
        saved["predict_proba"] = model.predict_proba(X)
        saved["score"] = model.score(X, y)
        if name != "soft":
            saved["disambiguate"] = model.disambiguate(X, y)
        if name == "linear":  # What else a saved search may hold.
            saved["scorer"] = model_selection.get_scorer("covering_rate")
            saved["cv"] = model_selection.WeakStratifiedKFold(3)
            saved["loss"] = losses.Savage(np.sum, np.ones_like)
            saved["wrappers"] = list(wrappers(X, y))
        if number % 2:
            joblib.dump(saved, folder / f"{name}.joblib")
        else:
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(saved))


if __name__ == "__main__":
    main()
