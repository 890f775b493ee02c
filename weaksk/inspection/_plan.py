"""Which rows an expert should check."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from weaksk._utils import Array
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import pick
from weaksk.metrics._posteriors import Posteriors, list_models, read_posteriors
from weaksk.metrics._sheet import write_sheet
from weaksk.mixing._base import MixingModel

# Fewer checks a stratum make its variance too uncertain; more blur the strata.
_PER_STRATUM = 4
# Posteriors are often too sure, so this much of them is replaced by a coin's toss.
# Ignoring them altogether widened the benchmark's intervals by up to 6%.
_DISTRUST = 0.3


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
) -> pd.DataFrame:
    """Choose the rows whose true class an expert should fill in.

    Use probabilities for rows that the model was not fitted on, such as those of
    :func:`~weaksk.model_selection.cross_val_predict`. Read more in :doc:`/checking`.

    Parameters
    ----------
    {y}
    y_proba : array-like of shape (n_rows, n_classes), or dict
        Predicted probabilities, whose columns follow the sorted classes unless they
        are named. Or a mapping from models' names to such, for
        :func:`~weaksk.metrics.compare_checked`: half of the checks or more then go to
        the rows on which the models disagree, and since any ambiguous row may be
        drawn, the answers can judge later models too.
    n : int
        The number of rows to check.
    goal : {"estimate", "improve"}, default="estimate"
        ``"estimate"`` draws a sample for :func:`~weaksk.metrics.checked_accuracy`. It
        is stratified by the predicted class and its posterior, and is denser where that
        is near one half. Rows whose label tells if the prediction is right are drawn
        only when no others are left. ``"improve"`` takes the rows whose class is most
        in doubt, spread over the pairs of classes that are confused, and never one
        that is certain; it may so return fewer than ``n``.
    {label_options}
    random_state : int, RandomState instance or None, default=None
        Seeds the draw.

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
            A code by which a table made for other data is noticed.

    See Also
    --------
    review_labels : Lists the labels that are probably wrong.

    Examples
    --------
    >>> from weaksk.inspection import plan_checks
    >>> y = [{"a"}, {"a", "b"}, {"b", "c"}, {"a", "c"}]
    >>> plan_checks(y, [[0.6, 0.3, 0.1]] * 4, 2)[["row", "true_class"]]
       row true_class
    0    1       None
    1    3       None
    """
    if goal not in ("estimate", "improve"):
        raise ValueError(f'goal must be "estimate" or "improve"; got {goal!r}.')
    is_mapping = isinstance(y_proba, Mapping)
    probas = list_models(y_proba) if is_mapping else [y_proba]
    posteriors = read_posteriors(y, probas, mixing, classes)
    n_rows = len(posteriors.proba)
    if not isinstance(n, Integral) or not 1 <= n <= n_rows:
        raise ValueError(
            f"n must be a whole number from 1 to {n_rows}, the number of rows; got "
            f"{n!r}."
        )
    rng = check_random_state(random_state)
    if goal == "improve":
        return _to_improve(posteriors, int(n), rng)
    frame = posteriors.is_ambiguous if is_mapping else posteriors.is_open
    return _to_estimate(posteriors, frame, int(n), rng)


def _to_estimate(
    posteriors: Posteriors, frame: Array, n: int, rng: np.random.RandomState
) -> pd.DataFrame:
    """Draw from the rows that ``frame`` marks, and from others once none are left."""
    predicted = posteriors.predictions[0]
    expected = pick(posteriors.posterior, predicted)
    order = rng.permutation(len(expected))
    order = order[np.lexsort([expected[order], predicted[order]])]
    n_framed, is_contested = min(n, frame.sum()), posteriors.is_contested & (n > 1)
    contested, agreed, spare = (
        order[each[order]] for each in (is_contested, frame & ~is_contested, ~frame)
    )
    # Half of the checks serve the differences alone, and half serve all the rows.
    wanted = n_framed * (1 + len(contested) / max(frame.sum(), 1)) // 2
    n_contested = int(min(max(wanted, n_framed - len(agreed)), len(contested)))
    strata = _strata(contested, expected, n_contested)
    strata += _strata(agreed, expected, n_framed - n_contested)
    strata += _strata(spare, expected, n - n_framed)
    counts = [count for _, count in strata]
    return write_sheet(
        posteriors,
        np.concatenate([rng.choice(*each, replace=False) for each in strata]),
        stratum=np.repeat(np.arange(len(strata)), counts),
        weight=np.repeat([len(rows) / count for rows, count in strata], counts),
    )


def _strata(rows: Array, expected: Array, n: int) -> list[tuple[Array, int]]:
    """Cut sorted rows into strata with as many checks each, by Neyman's allocation."""
    if n <= 0:
        return []
    chance = _DISTRUST / 2 + (1 - _DISTRUST) * expected[rows]
    spread = np.sqrt(chance * (1 - chance))
    drawn = np.linspace(0, n, max(n // _PER_STRATUM, 1) + 1).round().astype(int)
    # A stratum holds its checks, and its share of the rows that go unchecked.
    at = np.searchsorted(spread.cumsum(), drawn[1:-1] / n * spread.sum())
    cuts = drawn[1:-1] + np.maximum.accumulate(
        np.clip(at - drawn[1:-1], 0, len(rows) - n)
    )
    return list(zip(np.split(rows, cuts), np.diff(drawn), strict=True))


def _to_improve(
    posteriors: Posteriors, n: int, rng: np.random.RandomState
) -> pd.DataFrame:
    doubt = 1 - posteriors.posterior.max(axis=1) + posteriors.is_contested
    rows = rng.permutation(np.flatnonzero((posteriors.posterior > 0).sum(axis=1) > 1))
    rows = rows[np.argsort(-doubt[rows], kind="stable")]
    # Each answer makes the next between the same two classes worth less.
    pairs = pd.DataFrame(np.sort(posteriors.posterior[rows].argsort(axis=1)[:, -2:]))
    gain = doubt[rows] / np.sqrt(1 + pairs.groupby([0, 1]).cumcount().to_numpy())
    rows = rows[np.argsort(-gain, kind="stable")[:n]]
    candidates = [
        json.dumps(posteriors.classes[allowed].tolist(), ensure_ascii=False)
        for allowed in posteriors.allowed[rows]
    ]
    return write_sheet(posteriors, rows, candidates=candidates)
