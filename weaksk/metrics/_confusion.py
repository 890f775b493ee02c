"""Expected confusions between the true and the predicted classes."""

import re
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from sklearn.metrics import classification_report

from weaksk._fit._correction import Beliefs, correct_posteriors
from weaksk._utils import Array, safe_log
from weaksk._utils._posterior import compute_posterior
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import pick
from weaksk.metrics._posteriors import Posteriors, read_posteriors
from weaksk.metrics._sheet import Checks, read_checks
from weaksk.metrics._survey import estimate_accuracies
from weaksk.mixing._base import MixingModel


@metric_docs
def weak_confusion_matrix(
    y: Any,
    y_proba: Any,
    *,
    checks: Any = None,
    mixing: MixingModel | None = None,
    classes: Any = None,
    normalize: str | None = None,
    out_of_fold: bool = False,
) -> Array:
    """Return the expected number of rows of each true and each predicted class.

    A row counts towards each true class by its posterior. Without ``checks`` this
    assumes that the probabilities and the mixing model are right, and so it flatters
    a model that is sure of its mistakes. Checked rows count as they were answered, and
    correct the others' posteriors, as in ``fit``. Read more in :doc:`/checking`.

    Parameters
    ----------
    {y}
    {y_proba}
    {checks}
    {label_options}
    normalize : {"true", "pred", "all"}, default=None
        Divide by the total of each true class, of each predicted one, or of all.
    {out_of_fold}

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
    axes = {"true": 1, "pred": 0, "all": None}
    if normalize not in (None, *axes):
        raise ValueError(f"normalize must be None or one of {list(axes)}.")
    posteriors = read_posteriors(y, [y_proba], mixing, classes)
    if checks is not None:
        checks = read_checks(checks, y, posteriors, out_of_fold)
    counts = _count(posteriors, checks)
    if normalize is None:
        return counts
    totals = counts.sum(axis=axes[normalize], keepdims=True)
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
    out_of_fold: bool = False,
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
    {out_of_fold}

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
    if checks is not None:
        checks = read_checks(checks, y, posteriors, out_of_fold)
    counts = sparse.coo_array(_count(posteriors, checks))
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


def _count(posteriors: Posteriors, checks: Checks | None) -> Array:
    posterior = (
        posteriors.posterior if checks is None else _corrected(posteriors, checks)
    )
    counts = np.zeros((len(posteriors.classes),) * 2)
    np.add.at(
        counts.T, posteriors.predictions[0], posterior * posteriors.is_tested[:, None]
    )
    return counts


def _corrected(posteriors: Posteriors, checks: Checks) -> Array:
    """Return posteriors that agree with the answers, and with their accuracy."""
    posterior, predicted = posteriors.posterior, posteriors.predictions[0]
    beliefs = Beliefs(
        posterior, posteriors.proba, posteriors.likelihood, posteriors.named
    )
    logs = safe_log(correct_posteriors(beliefs, checks.answers))
    if not len(posteriors.contradicted_by(checks.answers)):
        logs[posteriors.likelihood == 0] = -np.inf
    is_predicted = predicted[:, None] == np.arange(len(posteriors.classes))

    def shifted(log_odds: float) -> Array:
        return compute_posterior(logs, np.exp(log_odds * is_predicted))

    if not checks.draws:
        return shifted(0)
    accuracy = estimate_accuracies(posteriors, checks)[0][0, 0]

    def gap(log_odds: float) -> float:
        hits = pick(shifted(log_odds), predicted)
        return abs(hits[posteriors.is_tested].mean() - accuracy)

    return shifted(minimize_scalar(gap, bounds=(-15, 15), options={"xatol": 1e-8}).x)
