"""The convex linear estimator."""

from typing import Any

from weaksk._fit._solver import Solver
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._linear_base import LinearClassifier
from weaksk.estimators._objectives import ConvexLoss
from weaksk.losses._base import Loss
from weaksk.mixing._base import MixingModel


@shared_docs
class WeakLinearClassifier(LinearClassifier):
    """A linear classifier that minimises a convex loss of weak labels.

    It minimises ``C * sum(weight * loss(X W + b, q)) + |W|^2 / 2``, where ``q`` is each
    row's virtual label. Given ``q`` that is convex; for the log loss it is
    ``C * sum(weight * q * -log(softmax(X W + b))) + |W|^2 / 2``.

    With a mixing model that has unbiased labels, ``q`` follows from the label alone, so
    the fit is this one convex problem, and its probabilities converge to the true ones.
    With ``mixing=None``, ``q`` is the posterior under the
    :class:`WeakLogisticRegression` of the same settings, which is solved first and is
    not convex. For that model's probabilities ``p``, ``q`` is proportional to
    ``Z * mixing_.class_factors_ * p ** (1 - hedge_)``. With the log loss the two
    problems have the same solution.

    Parameters
    ----------
    loss : str or Loss, default="auto"
        A name from :doc:`/linear`, or an object from :mod:`weaksk.losses`.
        ``"auto"`` is ``"log"``.
    {labels}
    {convex}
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
    {convex_attributes}
    {label_attributes}

    See Also
    --------
    WeakLogisticRegression : The same model, by maximum likelihood.
    WeakKernelSVC : The same losses with a kernel.

    References
    ----------
    Cid-Sueiro (2012), and Cour, Sapp and Taskar (2011): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk import WeakLinearClassifier
    >>> X = [[-3], [-2], [0], [0.5], [2], [3]]
    >>> y = [{"ash"}, {"ash", "elm"}, {"elm"}, {"elm", "oak"}, {"ash", "oak"}, {"oak"}]
    >>> WeakLinearClassifier().fit(X, y).predict([[-4], [4]]).tolist()
    ['ash', 'oak']
    """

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
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.loss = loss
        self.mixing = mixing
        self.classes = classes
        self.virtual_labels = virtual_labels
        self.shift = shift
        self.solver = solver
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    def _objective(self, solver: Solver) -> ConvexLoss:
        return ConvexLoss(solver, solver, self, "log")
