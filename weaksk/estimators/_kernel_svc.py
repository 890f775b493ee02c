"""The convex kernel estimator."""

from dataclasses import replace
from typing import Any

from weaksk._fit._pilot import KERNEL_C
from weaksk._fit._posterior import count_ambiguous
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._targets import Targets
from weaksk._utils import Array, Matrix
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._kernel_base import KernelClassifier
from weaksk.estimators._objectives import ConvexLoss
from weaksk.losses._base import Loss
from weaksk.losses._margin import MeanCandidateHinge
from weaksk.mixing._base import MixingModel


@shared_docs
class WeakKernelSVC(KernelClassifier):
    """A kernel classifier that minimises a convex margin loss of weak labels.

    It is :class:`WeakLinearClassifier` in the feature space of a kernel: it minimises
    ``C * sum(weight * loss(f, q)) + |W|^2 / 2`` over the scores ``f``, which is convex
    given the virtual labels ``q``. By default ``loss(f, q)`` is
    ``sum(q * max(0, 1 - f)^2 + (sum(q) - q) * max(0, 1 + f)^2)``.

    With a stated mixing model that is the only problem. With ``mixing=None``, ``q`` is
    the posterior under a :class:`WeakKernelLogisticRegression` at ``30 * C`` on the
    same kernel map, which is solved first and is not convex.

    Parameters
    ----------
    loss : str or Loss, default="auto"
        A name from :doc:`/linear`, or an object from :mod:`weaksk.losses`.
        ``"auto"`` is ``"ova_squared_hinge"``.
    {labels}
    {convex}
    {kernel}
    {C}
    {solver}
    {verbose}
    {classes}

    Attributes
    ----------
    {kernel_attributes}
    {solver_attributes}
    {convex_attributes}
    {label_attributes}

    See Also
    --------
    WeakLinearClassifier : The same losses without a kernel.
    WeakKernelLogisticRegression : The same model, by maximum likelihood.

    References
    ----------
    Cid-Sueiro (2012), and Cour, Sapp and Taskar (2011): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk import WeakKernelSVC
    >>> X = [[-2], [-1.8], [0], [0.2], [2], [2.2]]
    >>> y = [{"out"}, {"out", "in"}, {"in"}, {"in"}, {"out"}, {"out", "far"}]
    >>> WeakKernelSVC().fit(X, y).predict([[-2], [0], [2]]).tolist()
    ['out', 'in', 'out']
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
        kernel: Any = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: str | int | None = "auto",
        random_state: Any = None,
        C: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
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
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.random_state = random_state
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    def _objective(self, solver: Solver) -> ConvexLoss:
        logistic = replace(solver, C=KERNEL_C * solver.C)
        return ConvexLoss(solver, logistic, self, "ova_squared_hinge")

    def _guide(
        self, solver: Solver, sample: Sample, mixing: MixingModel
    ) -> tuple[Solver, Targets]:
        """The logistic model if it is solved anyway, or else a hinge of the sets."""
        is_first = self._objective(solver).fits_posteriors(mixing)
        if is_first and count_ambiguous(sample, mixing):
            return super()._guide(solver, sample, mixing)

        def favoured(values: Matrix) -> Array:
            credit = mixing.agreement(values)
            return credit == credit.max(axis=1, keepdims=True)

        return solver, Targets(sample, favoured, MeanCandidateHinge(), None)
