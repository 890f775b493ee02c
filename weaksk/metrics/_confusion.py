"""Expected confusions between the true and the predicted classes."""

import re
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax
from sklearn.metrics import classification_report

from weaksk._utils import Array, safe_log
from weaksk._utils._posterior import compute_posterior
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import pick
from weaksk.metrics._posteriors import Posteriors, read_posteriors
from weaksk.metrics._sheet import Answers, read_answers
from weaksk.metrics._survey import estimate_accuracies
from weaksk.mixing._base import MixingModel

_AXES = {"true": 1, "pred": 0, "all": None}


@metric_docs
def weak_confusion_matrix(
    y: Any,
    y_proba: Any,
    *,
    checks: Any = None,
    mixing: MixingModel | None = None,
    classes: Any = None,
    normalize: str | None = None,
) -> Array:
    """Return the expected number of rows of each true and each predicted class.

    A row counts towards each true class by its posterior. Without ``checks`` this
    assumes that the probabilities and the mixing model are right, and so it flatters
    a model that is sure of its mistakes. Checked rows count as they were answered, and
    recalibrate the posteriors of the others. Read more in :doc:`/checking`.

    Parameters
    ----------
    {y}
    {y_proba}
    {checks}
    {label_options}
    normalize : {"true", "pred", "all"}, default=None
        Divide by the total of each true class, of each predicted one, or of all.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        True by predicted, in the order of the sorted classes, as
        :class:`~sklearn.metrics.ConfusionMatrixDisplay` takes it.

    See Also
    --------
    weak_classification_report : Precision and recall from this matrix.

    Examples
    --------
    >>> from weaksk.metrics import weak_confusion_matrix
    >>> weak_confusion_matrix([{"a"}, {"a", "b"}], [[0.4, 0.6], [0.8, 0.2]])
    array([[0.8, 1. ],
           [0.2, 0. ]])
    """
    if normalize not in (None, *_AXES):
        raise ValueError(f"normalize must be None or one of {list(_AXES)}.")
    counts = _count(read_posteriors(y, [y_proba], mixing, classes), y, checks)
    if normalize is None:
        return counts
    totals = counts.sum(axis=_AXES[normalize], keepdims=True)
    return counts / np.where(totals > 0, totals, 1)


@metric_docs
def weak_classification_report(
    y: Any,
    y_proba: Any,
    *,
    checks: Any = None,
    mixing: MixingModel | None = None,
    classes: Any = None,
    digits: int = 2,
    output_dict: bool = False,
) -> Any:
    """Report each class's precision, recall and F1 from expected counts.

    This is :func:`sklearn.metrics.classification_report` on the counts of
    :func:`weak_confusion_matrix`, and it assumes what that does.

    Parameters
    ----------
    {y}
    {y_proba}
    {checks}
    {label_options}
    digits : int, default=2
        The number of decimals in the text.
    output_dict : bool, default=False
        Whether to return a dict, which ``pandas.DataFrame`` takes, in place of text.

    Returns
    -------
    str or dict

    Examples
    --------
    >>> from weaksk.metrics import weak_classification_report
    >>> y, y_proba = [{"a"}, {"a", "b"}], [[0.6, 0.4], [0.8, 0.2]]
    >>> weak_classification_report(y, y_proba, output_dict=True)["a"]["precision"]
    0.9
    """
    posteriors = read_posteriors(y, [y_proba], mixing, classes)
    counts = sparse.coo_array(_count(posteriors, y, checks))
    report = classification_report(
        counts.row,
        counts.col,
        sample_weight=counts.data,
        labels=np.arange(len(posteriors.classes)),
        target_names=[str(name) for name in posteriors.classes],
        digits=digits,
        output_dict=output_dict,
        zero_division=0,
    )
    if output_dict:
        return report
    return re.sub(r"(?m) +(\d[\d.e+-]*)$", lambda m: f"{float(m[1]):10.0f}", report)


def _count(posteriors: Posteriors, y: Any, checks: Any) -> Array:
    posterior = posteriors.posterior
    if checks is not None:
        posterior = _corrected(posteriors, read_answers(checks, y, posteriors))
    counts = np.zeros((len(posteriors.classes),) * 2)
    np.add.at(counts.T, posteriors.predictions[0], posterior)
    return counts


def _corrected(posteriors: Posteriors, answers: Answers) -> Array:
    """Return posteriors that agree with the answers, and with their accuracy."""
    logs, classes = (
        _recalibrate(posteriors, answers),
        np.arange(len(posteriors.classes)),
    )
    logs[answers.rows] = safe_log(1.0 * (answers.truth[:, None] == classes))
    predicted = posteriors.predictions[0]

    def shifted(log_odds: float) -> Array:
        return compute_posterior(
            logs, np.exp(log_odds * (predicted[:, None] == classes))
        )

    if answers.weight is None:
        return shifted(0)
    accuracy = estimate_accuracies(posteriors, answers)[0][0, 0]

    def gap(log_odds: float) -> float:
        return abs(pick(shifted(log_odds), predicted).mean() - accuracy)

    return shifted(minimize_scalar(gap, bounds=(-15, 15), options={"xatol": 1e-8}).x)


def _recalibrate(posteriors: Posteriors, answers: Answers) -> Array:
    """Fit a power for the model and for the label, and odds for each class.

    Each has a normal prior of unit variance, about the value that changes nothing.
    """
    floor = 1 / len(posteriors.proba)  # The rows cannot vouch for a smaller chance.
    logs = np.log(np.stack([posteriors.proba, posteriors.likelihood]) + floor)
    barred = safe_log(
        1.0 * (posteriors.allowed | answers.are_outside(posteriors).any())
    )
    start = np.r_[1, 1, np.zeros(len(posteriors.classes))]

    def scores(theta: Array, rows: Any) -> Array:
        return np.tensordot(theta[:2], logs[:, rows], 1) + theta[2:] + barred[rows]

    def loss(theta: Array) -> tuple[float, Array]:
        log_proba = log_softmax(scores(theta, answers.rows), axis=1)
        slope = np.exp(log_proba)
        slope[np.arange(len(slope)), answers.truth] -= 1
        pull = theta - start
        return (
            pull @ pull / 2 - pick(log_proba, answers.truth).sum(),
            pull + np.r_[np.tensordot(logs[:, answers.rows], slope), slope.sum(axis=0)],
        )

    return scores(minimize(loss, start, jac=True, method="L-BFGS-B").x, slice(None))
