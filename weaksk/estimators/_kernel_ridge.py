"""Kernel ridge regression, by EM on leave-one-out predictions."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from weaksk._fit._pilot import KERNEL_C, pilot, predict
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._steps import Fit, Steps
from weaksk._utils._parameters import is_name
from weaksk._utils._progress import progress
from weaksk.estimators._base import Task
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._kernel_base import MAP_CELLS, KernelClassifier
from weaksk.estimators._ridge_em import RidgeEM
from weaksk.mixing._base import MixingModel

# Landmarks for each class, and their limits.
_PER_CLASS, _LIMITS = 100, (500, 1500)


@shared_docs
class WeakKernelRidgeClassifier(KernelClassifier):
    """Kernel ridge regression on weak labels, with no penalty to tune.

    It alternates a ridge regression on each row's posterior with new posteriors from
    the regression's leave-one-out predictions. Those have a closed form, and no row
    can bias its own. With ``groups`` a row's whole group is left out.

    Parameters
    ----------
    {labels}
    alpha : "auto" or float, default="auto"
        The penalty on the squared norm of the model. ``"auto"`` tries values from
        0.003 to 10, and takes the one that makes left-out labels likeliest.
    {kernel}
    {verbose}
    {classes}

    Attributes
    ----------
    {kernel_attributes}
    alpha_ : float
        The penalty.
    temperature_ : float
        The probabilities are ``softmax(scores / temperature_)``.
    loo_loss_ : float
        The mean negative log-likelihood of left-out labels, up to a constant.
    n_iter_ : int
        The number of rounds at that penalty.
    {label_attributes}

    See Also
    --------
    WeakKernelSVC : A kernel model with a convex loss.
    WeakAutoClassifier : It also chooses the kernel, and scales the features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from weaksk import WeakKernelRidgeClassifier
    >>> from weaksk.mixing import Independent
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = Independent(beta=0.3).sample(y, 3, random_state=0)
    >>> WeakKernelRidgeClassifier().fit(X, Z).score(X, y) > 0.9
    True
    """

    _takes_negative_labels = False

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        alpha: str | float = "auto",
        kernel: Any = "rbf",
        gamma: str | float = "wide",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: str | int | None = "auto",
        random_state: Any = None,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.random_state = random_state
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    @shared_docs
    def fit_path(
        self,
        X: Any,
        y: Any,
        alphas: Iterable[float],
        sample_weight: Any = None,
        groups: Any = None,
        checked: Any = None,
    ) -> list[Self]:
        """Fit a copy for each penalty, mapping the kernel only once.

        Parameters
        ----------
        {X}
        {y}
        alphas : iterable of float
            The penalties.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.
        {groups}
        {checked}

        Returns
        -------
        list of estimators
            The fitted copies, in the order of ``alphas``.
        """
        return self._path("alpha", alphas, X, y, sample_weight, groups, checked)

    def _solver(self, task: Task | None = None) -> Solver:
        """It serves only to learn a mixing model."""
        return Solver(KERNEL_C)

    def _grows(self, n_rows: int) -> bool:
        return False

    def _n_landmarks(self, sample: Sample) -> int:
        if not is_name(self.n_components, "auto"):
            return super()._n_landmarks(sample)
        n_rows = len(sample)
        wanted = np.clip(_PER_CLASS * len(sample.labels.classes), *_LIMITS)
        budget = max(min(int(wanted), MAP_CELLS // n_rows), 50)
        # A map on nearly all rows fits the few others wildly, so it gets them all.
        return n_rows if n_rows < 1.25 * budget else budget

    def _steps(self, task: Task) -> Steps:
        return Steps(self._fit, partial(pilot, self._solver()))

    def _fit(self, sample: Sample, mixing: MixingModel) -> Fit:
        ridge = RidgeEM(sample.collect().weighted())
        with progress(self.verbose, type(self).__name__, 0) as on_step:
            if isinstance(self.alpha, str):
                fit = ridge.tune(mixing, on_step)
            else:
                fit = ridge.fit(mixing, self.alpha, on_step)
        fit.em.or_warn("Raise alpha.")
        is_binary = len(sample.labels.classes) == 2
        parameters = np.diff(fit.parameters) if is_binary else fit.parameters
        attributes = self._coefficients(parameters, sample) | {
            "alpha_": fit.alpha,
            "temperature_": fit.temperature,
            "loo_loss_": fit.loss,
            "n_iter_": fit.em.n_iter,
            "loss_": None,
            "recovery_": None,
        }
        return Fit(
            attributes, fit.mixing, partial(predict, parameters / fit.temperature)
        )
