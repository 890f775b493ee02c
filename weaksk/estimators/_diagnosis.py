"""Telling the user what went wrong in a fit."""

import traceback
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE

from weaksk._fit._sample import Sample
from weaksk._solvers._objective import linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result, Status
from weaksk._solvers._rows import Terms
from weaksk._utils import Array, Matrix, row_blocks, softmax
from weaksk._utils._constants import STANDARD_ERRORS
from weaksk.labels._read import Labels
from weaksk.metrics._inputs import informative_weight
from weaksk.mixing._base import MixingModel, likelihood_rows
from weaksk.mixing._patterns import Counts

# Predictions that vary by less than this share of what they could are all but constant.
_FLAT = 0.1
# A column this many times as wide as the median one hides the others from a distance.
_DOMINANT = 30


def check_counts(sample: Sample, counts: Counts) -> None:
    """Refuse labels from which nothing can be learned."""
    if len(counts.classes) < 2:
        raise ValueError(
            f"y has {len(counts.classes)} class, and at least two are needed. If "
            "there are more, list them in classes=."
        )
    if not sample.total_weight:
        raise ValueError("sample_weight is zero for every row. Give some a weight.")
    if not counts.classes.any():
        raise ValueError(
            "y has no informative row: every label with a weight is missing, or "
            "names all classes or none. Label some rows."
        )


def check_column_names() -> None:
    """Warn if ``RFE`` has made an array of a table of labels, and so lost the classes.

    Nothing that it passes on shows that, so this looks at the call of its ``fit``.
    """
    for frame, _ in traceback.walk_stack(None):
        given = frame.f_locals if frame.f_code.co_name == "fit" else {}
        if isinstance(given.get("self"), RFE) and hasattr(given.get("y"), "columns"):
            warnings.warn(
                "RFE drops the column names of y, so the classes are numbered. To keep "
                "the names, give the estimator classes=list(y.columns).",
                stacklevel=2,
            )


def check_labels(
    sample: Sample, mixing: MixingModel, support: Array, takes_negative: bool
) -> None:
    """Refuse soft labels that EM cannot use; warn of no answers, or of one class."""
    if (
        not takes_negative
        and not mixing.traits.likelihood
        and min(sample.map_labels(lambda y, _: y.min())) < 0
    ):
        raise ValueError(
            "This estimator takes soft labels as probabilities, and some are "
            "negative. Use WeakLinearClassifier or WeakKernelSVC."
        )

    if sample.answers is not None and not sample.answers.nnz:
        warnings.warn(
            "checked holds no answer, so the fit goes on without any. Fill in the "
            "column true_class of a sheet.",
            stacklevel=4,
        )

    def says_nothing(values: Matrix, weight: Array) -> Array:
        is_flat = (likelihood_rows(mixing, values) == 1).all(axis=1)
        return weight @ (is_flat | ~mixing.is_observed(values))

    is_alone = sample.labels.shares is None and np.count_nonzero(support) == 1
    if is_alone and sample.answers is None and sample.sum_labels(says_nothing):
        warnings.warn(
            "All labels name one class, so the model will predict it for every row. "
            "If only positive rows are labelled, pass y as 0 and 1, with "
            "mixing=PositiveUnlabeled().",
            stacklevel=4,
        )


def check_results(problem: Problem, results: list[Result], shift: bool) -> None:
    """Refuse solves that diverged, and warn of any that is not to be trusted.

    The last one is of this problem.
    """
    traits, result = problem.loss.traits, results[-1]
    failed = {r.status: r for r in results if r.status is not Status.CONVERGED}
    if Status.DIVERGED in failed:
        raise ValueError(f"The fit diverged. {Status.DIVERGED.value}")
    for status, each in failed.items():
        warnings.warn(
            f"The solver did not converge in {each.n_iter} iterations. {status.value}",
            ConvergenceWarning,
            stacklevel=2,
        )
    if not shift and result.value < 0 and traits.needs_shift(-1, 0):
        warnings.warn(
            "The objective ended below zero, which true labels never allow: the "
            "fit is chasing negative virtual labels. Use shift=True or a lower C.",
            stacklevel=2,
        )
    if not traits.smooth and _spread(problem, result.parameters) < _FLAT:
        warnings.warn(
            "The plain hinge collapsed to a nearly constant model, as it does when "
            "few rows have a single candidate or C is tiny. Use the squared hinge: "
            'loss="ova_squared_hinge".',
            stacklevel=2,
        )


def _spread(problem: Problem, parameters: Array) -> float:
    """Return the root mean variance of the scores over some of the training rows."""
    count, first, second = problem.rows.probe(partial(_score_moments, parameters))
    return float(np.sqrt(abs(np.mean(second / count - (first / count) ** 2))))


def _score_moments(parameters: Array, X: Matrix, weight: Array | None) -> Terms:
    scores = linear_scores(X[:: max(1, X.shape[0] // 2000)], parameters)
    return len(scores), scores.sum(axis=0), (scores**2).sum(axis=0)


@np.errstate(all="ignore")
def check_scales(X: Any, log_proba: Callable[[Any], Array]) -> None:
    """Warn if a model has learned next to nothing, and an unscaled column is why."""
    if not isinstance(X, np.ndarray | pd.DataFrame) or X.ndim != 2:
        return
    rows = X[:: max(1, len(X) // 500)]
    spread = pd.DataFrame(rows).select_dtypes("number").astype(np.float64).std()
    spread = spread[spread > 0]
    if not spread.max() > _DOMINANT * spread.quantile(interpolation="lower"):
        return
    p = softmax(log_proba(rows))
    if p.var(axis=0).sum() < _FLAT * (1 - (p.mean(axis=0) ** 2).sum()):
        warnings.warn(
            f"The model is hardly better than chance, and column {spread.idxmax()} "
            "of X is on a far larger scale than the others. Put StandardScaler before "
            "it in a Pipeline.",
            stacklevel=4,
        )


def tally_classes(
    mixing: MixingModel, labels: Labels, predicted: Array, weight: Array, classes: Array
) -> Array:
    """Count the labelled rows; weigh each class in their labels and predictions."""
    weight = informative_weight(mixing, labels, weight)
    blocks = row_blocks(len(labels), len(labels.classes))
    named = np.sum([weight[b] @ mixing.agreement(labels.block(b)) for b in blocks], 0)
    chosen = np.bincount(np.searchsorted(classes, predicted), weight, len(classes))
    named = named[np.isin(labels.classes, classes)]
    return np.r_[np.count_nonzero(weight), named, chosen]


def is_mostly_new(tally: Any, support: Array) -> bool:
    """Whether most rows are of classes that training lacked and that go unpredicted.

    Such a class may well have had support in training, as a false candidate. So its
    share is estimated from how much more often the labels name it now.
    """
    n_rows, (named, chosen) = tally[0], np.reshape(tally[1:], (2, -1))
    if not named.any():
        return False
    size = named.sum() / chosen.sum()
    rise = size * (named / named.sum() - support / support.sum())
    variance = (1 / n_rows + size / support.sum()) / 4  # The most, for two shares.
    if not (is_risen := rise > STANDARD_ERRORS * np.sqrt(variance)).any():
        return False
    false_rate = max(size - 1, 0) / (len(support) - 1)
    missed = rise / (1 - false_rate) - chosen / chosen.sum()
    return bool(missed[is_risen].clip(0).sum() > 1 / 2)
