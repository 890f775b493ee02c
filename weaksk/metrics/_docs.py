"""Parameter descriptions that all metrics share."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PARTS = {
    "{y}": """\
y : array-like of shape (n_rows,) or (n_rows, n_classes)
    Weak labels, in any form of :doc:`/labels`.""",
    "{y_pred}": """\
y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
    Predicted classes, or probabilities of which the largest is taken.""",
    "{y_proba}": """\
y_proba : array-like of shape (n_rows, n_classes)
    Predicted probabilities. The columns follow the sorted classes, as those of
    ``predict_proba`` do, unless they are named by class.""",
    "{options}": """\
mixing : MixingModel, default=None
    How the labels arose; None means that the true class is a candidate. Rates
    left None are estimated from ``y``. An estimator's ``mixing_`` will do.
classes : array-like of shape (n_classes,), default=None
    All the classes, in the order of the columns of ``y`` if those have no names.
sample_weight : array-like of shape (n_rows,), default=None
    The rows' weights.""",
}


def metric_docs(function: _Function) -> _Function:
    """Fill the placeholders in a metric's docstring."""
    text = inspect.cleandoc(function.__doc__ or "")
    for placeholder, part in _PARTS.items():
        text = text.replace(placeholder, part)
    function.__doc__ = text
    return function
