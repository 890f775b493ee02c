"""Which rows a person should look at, and in what order."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from weaksk._fit._folds import with_copies_grouped
from weaksk._fit._sample import Sample
from weaksk._utils import Array, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._checked import Answers, read_answers
from weaksk.labels._read import Labels
from weaksk.metrics._inputs import pick
from weaksk.mixing._base import is_informative, likelihood_rows
from weaksk.mixing._hedged import as_mixing
from weaksk.model_selection._folds import cut, fit_folds, read_for
from weaksk.model_selection._wrapped import innermost, widen

# What a class outside the label weighs against one inside, if the model says nothing.
# A label that is used less than the average is as much less often given by mistake.
_DOUBT = 0.2


def review_labels(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    checked: Any = None,
    cv: Any = 10,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Resolve each weak label out of fold, and list the doubtful rows first.

    Parameters
    ----------
    estimator : estimator
        A weak-label estimator with ``predict_proba``, or a pipeline or search that
        ends in one. It is cloned, unless it is a
        :class:`~sklearn.frozen.FrozenEstimator`. Of a fitted search, the best is used.
    X : array-like of shape (n_rows, ...)
        The features.
    y : array-like of shape (n_rows,) or (n_rows, n_classes)
        Weak labels, as the estimator reads them.
    groups : array-like of shape (n_rows,), default=None
        Each row's group. A number of folds keeps the groups whole, and so do the
        estimator's inner folds, if there are enough groups. Without groups, it keeps
        copies of a row together, unless rows repeat as often as a category's levels.
    checked : DataFrame, array-like of shape (n_rows,), or list of those, default=None
        An expert's answers, as for ``fit``. They take the place of their rows' labels,
        and those rows come last. No row's prediction has seen its own answer.
    cv : int, splitter or iterable of splits, default=10
        As in :func:`~weaksk.model_selection.cross_val_predict`. Rows that it never
        tests come last, with NaN.
    n_jobs : int, default=None
        The number of folds to fit in parallel.
    verbose : int, default=0
        How much progress to print.
    params : dict, default=None
        Passed to ``fit``; arrays with an entry per row are split.

    Returns
    -------
    DataFrame of shape (n_rows, 6)
        On the index of ``X`` or ``y``. Flagged rows come first, and within each
        part those whose best candidate is least likely to be the true class.

        candidates
            The classes that the label names, or that got a vote; all if missing.
        best_candidate
            The most probable of them.
        probability
            Its posterior probability, given the features and the label.
        predicted
            The most probable class given the features alone.
        outside_probability
            The probability that the true class is no candidate. Where the mixing
            model rules that out, or has only learned the noise of single labels, the
            label counts as odds of at most five to one, or more if it is rarely used.
            It is only as good as the model: it is high wherever that errs badly.
        probably_outside
            The flag: ``outside_probability`` exceeds one half.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.inspection import review_labels
    >>> X = [[0]] * 10 + [[5]] * 10 + [[10]] * 10
    >>> y = [{"a"}] * 9 + [{"b", "c"}] + [{"b"}] * 10 + [{"c"}] * 10
    >>> review = review_labels(WeakLogisticRegression(), X, y)
    >>> review[["candidates", "predicted", "probably_outside"]].head(1)
      candidates predicted  probably_outside
    9     (b, c)         a              True
    """
    estimator = vars(estimator).get("best_estimator_", estimator)
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            "review_labels needs predict_proba, which this estimator lacks. Use "
            "WeakLogisticRegression, or a loss that gives probabilities."
        )
    labels = read_for(estimator, X, y)
    answers = read_answers(checked, len(labels), labels.classes, X)
    if groups is None and isinstance(cv, Integral):
        copies = _number_copies(X, labels)
        if cv <= copies.max() + 1 < len(labels):
            cv = cut(estimator, X, y, cv, copies)[0]
    options = {"n_jobs": n_jobs, "verbose": verbose, "params": params or {}}
    parts = []
    folds = fit_folds(estimator, X, y, labels, cv, groups, checked, options)
    for fitted, X_test, test in folds:
        proba = widen(fitted.predict_proba(X_test), fitted.classes_, labels.classes)
        part = _review_fold(innermost(fitted), labels, answers, test, proba)
        parts.append(part.set_axis(test))
    table = pd.concat(parts).reindex(range(len(labels)))
    if n_untested := table["predicted"].isna().sum():
        warnings.warn(
            f"cv never tests {n_untested} of the {len(table)} rows. They come last, "
            "with NaN.",
            stacklevel=2,
        )
    is_asked = table.index.isin(answers.rows)
    table["probably_outside"] = (table["outside_probability"] > 0.5) & ~is_asked
    order = np.lexsort(
        (table.pop("confidence") + 2 * is_asked, ~table["probably_outside"])
    )
    return table.set_axis(_index_of(X, y, len(table))).iloc[order]


def _number_copies(X: Any, labels: Labels) -> Array:
    """Give equal rows one number, whatever the features are."""
    if not sparse.issparse(X):
        cells = np.asarray(X, dtype=None if hasattr(X, "dtype") else object)
        hashes = pd.util.hash_pandas_object(
            pd.DataFrame(cells.reshape(len(cells), -1)), index=False
        )
        X = np.sqrt(pd.factorize(hashes)[0])[:, None]
    groups = with_copies_grouped(Sample(X, labels, np.ones(len(labels)))).groups
    assert groups is not None
    return groups


def _review_fold(
    model: Any, labels: Labels, answers: Answers, rows: Array, proba: Array
) -> pd.DataFrame:
    mixing, values = as_mixing(getattr(model, "mixing_", None)), labels.block(rows)
    inside = (mixing.agreement(values) > 0) | ~is_informative(mixing, values)[:, None]
    likelihood = likelihood_rows(mixing, values).astype(np.float64)
    given = answers.given
    _, answered, at = np.intersect1d(rows, given.rows, return_indices=True)
    inside[answered] = likelihood[answered] = given.sets[at]
    log_prior = np.log(positive(proba.astype(np.float64)))
    posterior = compute_posterior(log_prior, likelihood)
    usage = getattr(model, "class_support_", np.ones(proba.shape[1]))
    doubt = _DOUBT * (inside * usage / usage.mean()).max(axis=1, keepdims=True).clip(
        max=1
    )
    doubt[answered] = 0
    is_doubted = ~(likelihood * ~inside).any(axis=1, keepdims=True)
    # A small learned rate would outweigh what a cautious classifier says of any row.
    is_doubted |= mixing.is_learned and mixing.traits.has_sets
    doubted = np.maximum(likelihood, doubt * (is_doubted & ~inside))
    doubting = compute_posterior(log_prior, doubted)
    best = np.where(inside, posterior, -1).argmax(axis=1)
    return pd.DataFrame(
        {
            "candidates": [tuple(labels.classes[row].tolist()) for row in inside],
            "best_candidate": labels.classes[best],
            "probability": pick(posterior, best),
            "predicted": labels.classes[proba.argmax(axis=1)],
            "outside_probability": np.minimum((doubting * ~inside).sum(axis=1), 1),
            "confidence": pick(doubting, best),
        }
    )


def _index_of(X: Any, y: Any, n_rows: int) -> pd.Index:
    """Return the first index that says more than the rows' positions."""
    positions = pd.RangeIndex(n_rows)
    frames = [each for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)]
    telling = [each for each in frames if not each.index.equals(positions)]
    return (telling or frames)[0].index if frames else positions
