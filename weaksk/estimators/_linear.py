"""The linear estimators."""

from typing import Any

from weaksk.estimators._convex import ConvexClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._partial_fit import OnlineLinearScores
from weaksk.losses._base import Loss
from weaksk.mixing._base import MixingModel


@shared_docs
class WeakLinearClassifier(OnlineLinearScores, ConvexClassifier):
    """A linear classifier that minimises a convex loss of weak labels.

    It minimises ``C * sum(weight * loss(X W + b, label)) + |W|^2 / 2``. The problem
    has one optimum, and with a mixing model its probabilities are consistent. Where
    accuracy matters more than those guarantees, try :class:`WeakLogisticRegression`.

    Parameters
    ----------
    loss : str or Loss, default="auto"
        A name from :doc:`/linear`, or an object from :mod:`weaksk.losses`.
        ``"auto"`` is ``"log"`` if ``mixing`` or ``virtual_labels`` is stated, and
        otherwise ``"mean_candidate"``.
    {labels}
    {convex}
    {solver}
    {warm_start}
    {verbose}

    Attributes
    ----------
    {linear_attributes}
    {convex_attributes}
    {label_attributes}

    Examples
    --------
    >>> from weaksk import WeakLinearClassifier
    >>> X = [[-3], [-2], [0], [0.5], [2], [3]]
    >>> y = [{"ash"}, {"ash", "elm"}, {"elm"}, {"elm", "oak"}, {"ash", "oak"}, {"oak"}]
    >>> WeakLinearClassifier().fit(X, y).predict([[-4], [4]]).tolist()
    ['ash', 'oak']
    """

    _stated_loss = "log"
    _unstated_loss = "mean_candidate"

    def __init__(
        self,
        loss: str | Loss = "auto",
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        virtual_labels: Any = "auto",
        shift: bool = True,
        solver: str = "auto",
        C: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.loss = loss
        self.mixing = mixing
        self.classes = classes
        self.virtual_labels = virtual_labels
        self.shift = shift
        self.solver = solver
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose


@shared_docs
class WeakLogisticRegression(OnlineLinearScores):
    """Logistic regression that maximises the likelihood of weak labels.

    A row's loss is ``-log sum_j P(label | j) softmax(x W + b)_j``; on ordinary
    labels this is :class:`~sklearn.linear_model.LogisticRegression`. The problem is
    not convex, but from a start at zero it is usually the more accurate linear model.

    Parameters
    ----------
    {labels}
    {solver}
    {warm_start}
    {verbose}

    Attributes
    ----------
    {linear_attributes}
    {label_attributes}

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
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
