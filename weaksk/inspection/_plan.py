"""Which rows an expert should check."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from weaksk._utils import Array
from weaksk.labels._checked import read_answers
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import pick
from weaksk.metrics._posteriors import Posteriors, list_models, read_posteriors
from weaksk.metrics._sheet import write_sheet
from weaksk.mixing._base import MixingModel

# Fewer checks a stratum make its variance too uncertain; more blur the strata.
_PER_STRATUM = 4


@metric_docs
def plan_checks(
    y: Any,
    y_proba: Any,
    n: int,
    *,
    goal: str = "estimate",
    mixing: MixingModel | None = None,
    classes: Any = None,
    random_state: Any = None,
    checked: Any = None,
) -> pd.DataFrame:
    """Choose the rows whose true class an expert should fill in.

    Use probabilities for rows that the model was not fitted on, such as those of
    :func:`~weaksk.model_selection.cross_val_predict`. Read more in :doc:`/checking`.

    Parameters
    ----------
    {y}
    y_proba : array-like of shape (n_rows, n_classes), or dict
        Predicted probabilities, whose columns follow the sorted classes unless they
        are named; rows of NaN are left out. Or a mapping from models' names to such,
        for :func:`~weaksk.metrics.compare_checked`: half of the checks or more then go
        to the rows on which the models disagree.
    n : int
        The number of rows to check. The sheet has fewer if no more are left.
    goal : {"estimate", "improve"}, default="estimate"
        ``"estimate"`` draws a sample for :func:`~weaksk.metrics.checked_accuracy`. It
        is stratified by the label's verdict on the prediction, by the predicted class
        and by its posterior. Rows that look certain are drawn like all others, since
        labels may be wrong. ``"improve"`` draws evenly from the rows whose label is
        ambiguous, and from no others: it serves ``fit`` only.
    {label_options}
    random_state : int, RandomState instance or None, default=None
        Seeds the draw.
    checked : DataFrame, array-like of shape (n_rows,), or list of those, default=None
        The sheets and answers so far. Their rows are not asked for again.

    Returns
    -------
    DataFrame
        It may be saved as CSV or for Excel, sorted, and given more columns.

        row
            The row's position in ``y``.
        true_class
            Empty, for the expert.
        stratum, weight
            To estimate: the row's stratum, and how many rows it stands for.
        candidates
            To improve: the classes that the label allows, as a JSON list.
        plan
            A code that records the draw, and the data that it was for.

    See Also
    --------
    review_labels : Lists the labels that are probably wrong.

    Examples
    --------
    >>> from weaksk.inspection import plan_checks
    >>> y = [{"a"}, {"a", "b"}, {"b", "c"}, {"a", "c"}]
    >>> plan_checks(y, [[0.6, 0.3, 0.1]] * 4, 2, checked=["a", "b", None, None]).row
    0    2
    1    3
    Name: row, dtype: int64
    """
    if goal not in ("estimate", "improve"):
        raise ValueError(f'goal must be "estimate" or "improve"; got {goal!r}.')
    probas = list_models(y_proba) if isinstance(y_proba, Mapping) else [y_proba]
    posteriors = read_posteriors(y, probas, mixing, classes)
    n_rows = len(posteriors.proba)
    if not isinstance(n, Integral) or not 1 <= n <= n_rows:
        raise ValueError(
            f"n must be a whole number from 1 to {n_rows}, the number of rows; got "
            f"{n!r}."
        )
    is_eligible = posteriors.is_tested & (
        posteriors.is_ambiguous | (goal == "estimate")
    )
    is_eligible[read_answers(checked, n_rows, posteriors.classes, y).rows] = False
    rng = check_random_state(random_state)
    rows = rng.permutation(np.flatnonzero(is_eligible))
    plan = _to_estimate if goal == "estimate" else _to_improve
    return plan(posteriors, rows, min(int(n), len(rows)), rng)


def _to_estimate(
    posteriors: Posteriors, rows: Array, n: int, rng: np.random.RandomState
) -> pd.DataFrame:
    """Draw a stratified sample of these rows, which are in random order."""
    predicted = posteriors.predictions[0]
    expected = pick(posteriors.posterior, predicted)
    # By its label alone, a prediction is wrong (0), open (1) or right (2).
    verdict = (pick(posteriors.likelihood, predicted) > 0) * (
        2 - posteriors.is_ambiguous
    )
    rows = rows[np.lexsort([expected[rows], predicted[rows], verdict[rows]])]
    is_contested = (np.ptp(posteriors.predictions, axis=0)[rows] > 0) & (n > 1)
    contested, agreed = rows[is_contested], rows[~is_contested]
    # Half of the checks serve the differences alone, and half serve all the rows.
    wanted = n * (len(rows) + len(contested)) // max(2 * len(rows), 1)
    n_contested = min(max(wanted, n - len(agreed)), len(contested))
    strata = _strata(contested, n_contested)
    strata += _strata(agreed, n - n_contested)
    counts = np.array([count for _, count in strata], dtype=int)
    return write_sheet(
        posteriors,
        np.concatenate(
            [rows[:0], *(rng.choice(*each, replace=False) for each in strata)]
        ),
        n_eligible=len(rows),
        stratum=np.repeat(np.arange(len(strata)), counts),
        weight=np.repeat([len(members) / count for members, count in strata], counts),
    )


def _strata(rows: Array, n: int) -> list[tuple[Array, int]]:
    """Cut sorted rows into strata, each with its proportional number of checks."""
    if n <= 0:
        return []
    drawn = np.linspace(0, n, max(n // _PER_STRATUM, 1) + 1).round().astype(int)
    strata = np.split(rows, drawn[1:-1] * len(rows) // n)
    return list(zip(strata, np.diff(drawn), strict=True))


def _to_improve(
    posteriors: Posteriors, rows: Array, n: int, rng: np.random.RandomState
) -> pd.DataFrame:
    """Draw a systematic sample, so that each likeliest class has its share."""
    rows = rows[np.argsort(posteriors.posterior[rows].argmax(axis=1), kind="stable")]
    rows = rows[((np.arange(n) + rng.uniform()) * len(rows) / max(n, 1)).astype(int)]
    candidates = [
        json.dumps(posteriors.classes[allowed].tolist(), ensure_ascii=False)
        for allowed in posteriors.likelihood[rows] > 0
    ]
    return write_sheet(posteriors, rows, n_eligible=0, candidates=candidates)
