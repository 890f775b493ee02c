"""The expected weak loss, where it is least, and whether it is convex."""

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, positive, project_to_simplex
from weaksk._utils._constants import TOLERANCE
from weaksk.losses import Loss, OneVsAll, Pairwise, Savage
from weaksk.losses._base import has_probabilities
from weaksk.losses._margin import MarginLoss
from weaksk.losses._names import as_loss
from weaksk.losses._proper import Square
from weaksk.losses._softmax import Brier, Log
from weaksk.theory._inputs import (
    MixingLike,
    read_pair,
    read_probabilities,
    read_table,
    read_vectors,
)
from weaksk.theory._table import format_vector


def equivalent_loss(
    Y: ArrayLike | str,
    M: MixingLike,
    proba: ArrayLike | None = None,
    loss: str | Loss = "log",
    *,
    scores: ArrayLike | None = None,
) -> Array:
    """Return the mean weak loss given each true class.

    Training on weak labels is, in expectation, training on true labels with this
    loss. For unbiased labels it is the base loss ``l`` itself.

    Parameters
    ----------
    Y, M
        Virtual labels and mixing matrix, as in :func:`check_calibration`.
    proba : array-like of shape (n_classes,) or (n_points, n_classes), default=None
        The predicted probabilities, for "log", "square", "brier" or a
        :class:`~weaksk.losses.Savage` loss. Zero counts as the least positive float.
    loss : str or loss object, default="log"
        The base loss, as for :class:`~weaksk.WeakLinearClassifier`.
    scores : array-like of shape (n_classes,) or (n_points, n_classes), default=None
        The predicted scores, for any loss, in place of ``proba``.

    Returns
    -------
    ndarray of shape (n_classes,) or (n_points, n_classes)

    Examples
    --------
    >>> from weaksk.theory import equivalent_loss
    >>> noise = [[0.9, 0.2], [0.1, 0.8]]
    >>> equivalent_loss("min_variance", noise, [1, 0], "square").round(6) + 0
    array([0., 2.])
    >>> equivalent_loss("candidates", noise, [1, 0], "square")
    array([0.2, 1.6])
    """
    labels, matrix = read_pair(Y, M)
    base = _base_loss(loss)
    points = _as_scores(base, proba, scores, len(labels))
    rows = np.atleast_2d(points)
    # The loss is linear in the label, so the mean label gives the mean loss.
    by_class = [
        base.value_and_gradient(rows, np.tile(mean, (len(rows), 1)))[0]
        for mean in (labels @ matrix).T
    ]
    return np.column_stack(by_class).reshape(points.shape)


def expected_loss(
    Y: ArrayLike | str,
    M: MixingLike,
    eta: ArrayLike,
    proba: ArrayLike | None = None,
    loss: str | Loss = "log",
    *,
    scores: ArrayLike | None = None,
) -> float | Array:
    """Return the mean weak loss of a prediction where the posterior is ``eta``.

    Parameters
    ----------
    Y, M
        Virtual labels and mixing matrix, as in :func:`check_calibration`.
    eta : array-like of shape (n_classes,) or (n_points, n_classes)
        The true posterior.
    proba, loss, scores
        The prediction and the base loss, as in :func:`equivalent_loss`.

    Returns
    -------
    float or ndarray of shape (n_points,)

    Examples
    --------
    >>> from weaksk.theory import expected_loss
    >>> noise, eta = [[0.9, 0.2], [0.1, 0.8]], [0.5, 0.5]
    >>> expected_loss("candidates", noise, eta, [eta, [0.55, 0.45]], "square")
    array([0.5  , 0.495])
    """
    by_class = equivalent_loss(Y, M, proba, loss, scores=scores)
    eta = read_probabilities(eta, "eta", by_class.shape[-1])
    if eta.ndim == by_class.ndim == 2 and len(eta) != len(by_class):
        raise ValueError(
            f"There are {len(eta)} posteriors and {len(by_class)} predictions. Give "
            "as many of each, or a single vector for either."
        )
    return _unwrap((by_class * eta).sum(axis=-1))


def posterior_limit(
    Y: ArrayLike | str, M: MixingLike, eta: ArrayLike, loss: str | Loss = "square"
) -> Array:
    """Return the probabilities to which a fit tends where the posterior is ``eta``.

    They are ``G @ eta`` over its sum, for every strictly proper loss. If that has a
    negative entry, the square and Brier losses give the nearest point of the simplex,
    and the log loss has no minimum.

    This is the minimiser of the expected loss. An estimator's ``predict_proba`` goes
    on to undo the G of the model it was given.

    Parameters
    ----------
    Y, M
        Virtual labels and true mixing matrix, as in :func:`check_calibration`.
    eta : array-like of shape (n_classes,) or (n_points, n_classes)
        The true posterior.
    loss : str or loss object, default="square"
        The base loss. It matters only if ``G @ eta`` has a negative entry, where any
        but "square" and "brier" raises a ValueError.

    Returns
    -------
    ndarray of the shape of ``eta``

    Examples
    --------
    >>> from weaksk.theory import posterior_limit
    >>> posterior_limit("candidates", [[0.9, 0.2], [0.1, 0.8]], [0.5, 0.5])
    array([0.55, 0.45])
    """
    labels, matrix = read_pair(Y, M)
    base = _base_loss(loss)
    if not has_probabilities(base):
        raise ValueError(
            f'The loss {loss!r} determines no probabilities; try "square".'
        )
    eta = read_probabilities(eta, "eta", len(labels))
    mean = np.atleast_2d(eta) @ (labels @ matrix).T
    total, rounding = mean.sum(axis=1), TOLERANCE * np.abs(mean).max(axis=1)
    if (total <= rounding).any():
        raise ValueError(
            f"The mean virtual label {format_vector(mean[total <= rounding][0])} has "
            "no positive sum, so the fit tends to no probabilities. Shift Y upwards."
        )
    outside = mean.min(axis=1) < -rounding
    if outside.any() and not isinstance(base, Square | Brier):
        fate = "is unbounded below" if isinstance(base, Log) else "has no known limit"
        raise ValueError(
            f"The mean virtual label {format_vector(mean[outside][0])} has a negative "
            f'entry, where the loss {loss!r} {fate}. Use loss="square", or shift Y.'
        )
    return project_to_simplex(mean / total[:, None]).reshape(eta.shape)


def estimation_error(
    Y: ArrayLike | str, M: MixingLike, eta: ArrayLike, loss: str | Loss = "square"
) -> float | Array:
    """Return the squared distance from ``eta`` to its :func:`posterior_limit`.

    No amount of data removes this error. It is ``|(I - G) eta|^2`` only while
    ``G @ eta`` is a probability vector.

    Parameters
    ----------
    Y, M, eta, loss
        As in :func:`posterior_limit`.

    Returns
    -------
    float or ndarray of shape (n_points,)

    Examples
    --------
    >>> from weaksk.theory import estimation_error
    >>> round(estimation_error("candidates", [[0.9, 0.2], [0.1, 0.8]], [0.5, 0.5]), 6)
    0.005
    """
    limit = posterior_limit(Y, M, eta, loss)
    return _unwrap(((limit - np.asarray(eta)) ** 2).sum(axis=-1))


def is_convex(Y: ArrayLike, loss: str | Loss | None = None) -> bool:
    """Tell whether the weak loss is sure to be convex in the scores, for every label.

    ================================= ==========================================
    loss                              convex if, in each column y of ``Y``
    ================================= ==========================================
    "log", "square", "ova_logistic"   the sum is not negative
    "pairwise_logistic"               no two entries have a negative sum
    "brier", ``Savage``               never sure: the softmax bends the loss
    any other, and ``None``           no entry is negative
    ================================= ==========================================

    Parameters
    ----------
    Y : array-like of shape (n_classes, n_patterns)
        A virtual label in each column.
    loss : str or loss object, default=None
        The base loss; one built from your own functions is taken to be convex on true
        labels. ``None`` asks about every convex base loss at once.

    Returns
    -------
    bool
        A convex loss may still be unbounded below, as "log" is with a negative entry.

    Examples
    --------
    >>> from weaksk.theory import is_convex
    >>> Y = [[1, 1, -1], [1, -1, 1], [-1, 1, 1]]
    >>> is_convex(Y), is_convex(Y, "log"), is_convex(Y, "ova_squared_hinge")
    (False, True, False)
    """
    labels = np.sort(np.asarray(read_table(Y)), axis=0)
    base = None if loss is None else _base_loss(loss)
    if isinstance(base, Brier | Savage):
        return False
    logistic = isinstance(base, MarginLoss) and base.phi == "logistic"
    if isinstance(base, Log | Square) or (logistic and isinstance(base, OneVsAll)):
        curvature = labels.sum(axis=0)
    elif logistic and isinstance(base, Pairwise):
        curvature = labels[0] + labels[1]
    else:
        curvature = labels[0]
    return bool(curvature.min() >= -TOLERANCE * np.abs(labels).max())


def _base_loss(loss: str | Loss) -> Loss:
    base = as_loss(loss)
    if base.traits.targets != "virtual":
        raise ValueError(
            f"The loss {loss!r} is not a virtual label times a base loss, so this "
            'theory says nothing of it. Choose another, such as "log".'
        )
    return base


def _as_scores(
    loss: Loss, proba: ArrayLike | None, scores: ArrayLike | None, n_classes: int
) -> Array:
    """Return the scores of a prediction that is given in either form."""
    if scores is not None and proba is None:
        return read_vectors(scores, "scores", n_classes)
    if proba is None or scores is not None:
        raise ValueError("Give the prediction as either proba or scores.")
    if not (loss.traits.link == "softmax" or isinstance(loss, Square)):
        raise ValueError(
            f"{loss!r} is a loss of scores, not of probabilities. Pass scores=, or use "
            '"log", "square", "brier" or a Savage loss.'
        )
    proba = read_probabilities(proba, "proba", n_classes)
    if isinstance(loss, Square):
        return proba
    return np.log(positive(proba))


def _unwrap(values: Array) -> float | Array:
    return values if values.ndim else float(values)
