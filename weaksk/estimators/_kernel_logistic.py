"""The kernel estimator that maximises the likelihood."""

from typing import Any

from weaksk.estimators._docs import shared_docs
from weaksk.estimators._kernel_base import KernelClassifier
from weaksk.mixing._base import MixingModel


@shared_docs
class WeakKernelLogisticRegression(KernelClassifier):
    """Kernel logistic regression that maximises the likelihood of weak labels.

    It is :class:`WeakLogisticRegression` in the feature space of a kernel.

    Parameters
    ----------
    {labels}
    {kernel}
    C : float, default=30.0
        The weight of the summed loss against half the squared norm of the model.
        Kernel features have length 1 at most, so it is higher than a linear model's.
    {solver}
    {verbose}
    {classes}

    Attributes
    ----------
    {kernel_attributes}
    {solver_attributes}
    {label_attributes}

    See Also
    --------
    WeakKernelSVC : The same model, by a convex loss.
    WeakKernelRidgeClassifier : A kernel model that tunes its own penalty.

    References
    ----------
    Jin and Ghahramani (2002): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk import WeakKernelLogisticRegression
    >>> X = [[-2], [-1.8], [0], [0.2], [2], [2.2]]
    >>> y = [{"out"}, {"out", "in"}, {"in"}, {"in"}, {"out"}, {"out", "far"}]
    >>> model = WeakKernelLogisticRegression().fit(X, y)
    >>> model.predict([[-2], [0], [2]]).tolist()
    ['out', 'in', 'out']
    """

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        kernel: Any = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: str | int | None = "auto",
        random_state: Any = None,
        C: float = 30.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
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
