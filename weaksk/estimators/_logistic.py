"""The linear estimator that maximises the likelihood."""

from typing import Any

from weaksk.estimators._docs import shared_docs
from weaksk.estimators._linear_base import LinearClassifier
from weaksk.mixing._base import MixingModel


@shared_docs
class WeakLogisticRegression(LinearClassifier):
    """Logistic regression that maximises the likelihood of weak labels.

    A row's loss is ``-log sum_j P(label | j) softmax(x W + b)_j``; on ordinary
    labels this is :class:`~sklearn.linear_model.LogisticRegression`. The problem is
    not convex. Without a mixing model the loss is hedged as far as the sets call for.

    Parameters
    ----------
    {labels}
    {C}
    {l1_ratio}
    {solver}
    {warm_start}
    {verbose}
    {classes}

    Attributes
    ----------
    {linear_attributes}
    {solver_attributes}
    {label_attributes}

    See Also
    --------
    WeakLinearClassifier : The same model, by a convex loss.
    WeakKernelLogisticRegression : The same likelihood with a kernel.

    References
    ----------
    Jin and Ghahramani (2002): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> X = [[-3], [-2], [0], [0.5], [2], [3]]
    >>> Z = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [1, 0, 1], [0, 0, 1]]
    >>> WeakLogisticRegression().fit(X, Z).disambiguate(X, Z).argmax(axis=1)
    array([0, 0, 1, 1, 2, 2])
    """

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight
