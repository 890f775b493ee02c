"""The kernel estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from weaksk._utils import Array, Matrix, dense
from weaksk.estimators._convex import ConvexClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._kernel_map import (
    check_kernel,
    check_memory,
    factorise,
    kernel_matrix,
    scale_gamma,
)
from weaksk.estimators._parameters import check_number, is_name
from weaksk.estimators._sample import Sample
from weaksk.estimators._scores import ScoreClassifier
from weaksk.losses._base import Loss
from weaksk.mixing._base import MixingModel

# n_components="auto" is exact up to this many rows. Beyond, it takes as many landmarks
# within these limits as keep the features to this many numbers.
_AUTO_EXACT = 2000
_AUTO_LANDMARKS = 200, 1200
_AUTO_CELLS = 24 * 10**7


@dataclass(frozen=True)
class MappedSample(Sample):
    """A sample whose features are the kernel with the landmarks, times ``basis``."""

    basis: Array


class KernelScores(ScoreClassifier):
    """Scores that are linear in a kernel map of the features."""

    kernel: Any
    gamma: str | float
    degree: int
    coef0: float
    n_components: str | int | None
    random_state: Any

    def _check_params(self) -> None:
        super()._check_params()
        check_kernel(self.kernel)
        if not is_name(self.gamma, "scale", "auto"):
            check_number(self.gamma, 'gamma, if not "scale" or "auto",', strict=True)
        check_number(self.degree, "degree", integer=True)
        check_number(self.coef0, "coef0", low=-np.inf, strict=True)
        if not (self.n_components is None or is_name(self.n_components, "auto")):
            name = 'n_components, if not "auto" or None,'
            check_number(self.n_components, name, low=1, integer=True)

    def _represent(self, sample: Sample) -> Sample:
        X, precomputed = sample.X, self.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(
                "A precomputed kernel must be square in fit, with a row and a column "
                f"per training row; got shape {X.shape}."
            )
        used = np.flatnonzero(sample.weight)
        chosen = self._choose_landmarks(used)
        self.gamma_ = self._choose_gamma(X, sample.weight)
        self._set_landmarks(X, chosen)
        kernel_map = factorise(self._kernel(X[chosen]))
        self._set_landmarks(X, chosen[kernel_map.kept])
        large = len(used) * len(kernel_map.kept) > 2**22
        features = kernel_map.features(
            lambda rows: self._kernel(X[used[rows]]),
            len(used),
            np.float32 if large else np.float64,
        )
        labels = sample.labels.take(used)
        return MappedSample(features, labels, sample.weight[used], kernel_map.basis)

    def _choose_landmarks(self, used: Array) -> Array:
        count: Any = len(used) if self.n_components is None else self.n_components
        if count == "auto":
            fitting = np.clip(_AUTO_CELLS // len(used), *_AUTO_LANDMARKS)
            count = len(used) if len(used) <= _AUTO_EXACT else fitting
        check_memory(len(used), min(int(count), len(used)))
        if count >= len(used):
            return used
        rng = check_random_state(self.random_state)
        return np.sort(rng.choice(used, count, replace=False))

    def _choose_gamma(self, X: Matrix, weight: Array) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto" or self.kernel == "precomputed":
            return 1 / X.shape[1]
        return scale_gamma(self.kernel, X, weight)

    def _set_landmarks(self, X: Matrix, positions: Array) -> None:
        self.support_ = positions
        self.landmarks_ = None if self.kernel == "precomputed" else X[positions]

    def _kernel(self, X: Matrix) -> Array:
        if self.landmarks_ is None:
            return dense(X[:, self.support_]).astype(np.float64, copy=False)
        return kernel_matrix(
            self.kernel,
            X,
            self.landmarks_,
            gamma=self.gamma_,
            degree=self.degree,
            coef0=self.coef0,
        )

    def _store(self, parameters: Array, sample: Sample) -> None:
        assert isinstance(sample, MappedSample)
        self.dual_coef_ = parameters[:-1].T @ sample.basis.T
        self.intercept_ = parameters[-1]

    def _scores(self, X: Matrix) -> Array:
        scores = self._kernel(X) @ self.dual_coef_.T + self.intercept_
        return scores.astype(X.dtype, copy=False)

    def _row_width(self, X: Matrix) -> int:
        return max(len(self.support_), len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags


@shared_docs
class WeakKernelSVC(KernelScores, ConvexClassifier):
    """A kernel classifier that minimises a convex margin loss of weak labels.

    It is :class:`WeakLinearClassifier` in the feature space of a kernel.

    Parameters
    ----------
    loss : str or Loss, default="auto"
        A name from :doc:`/linear`, or an object from :mod:`weaksk.losses`.
        ``"auto"`` is ``"ova_squared_hinge"`` if ``mixing`` or ``virtual_labels`` is
        stated, and otherwise ``"mean_candidate_hinge"``.
    {labels}
    {convex}
    {kernel}
    {solver}
    {verbose}

    Attributes
    ----------
    {kernel_attributes}
    {convex_attributes}
    {label_attributes}

    Examples
    --------
    >>> from weaksk import WeakKernelSVC
    >>> X = [[-2], [-1.8], [0], [0.2], [2], [2.2]]
    >>> y = [{"out"}, {"out", "in"}, {"in"}, {"in"}, {"out"}, {"out", "far"}]
    >>> WeakKernelSVC().fit(X, y).predict([[-2], [0], [2]]).tolist()
    ['out', 'in', 'out']
    """

    _stated_loss = "ova_squared_hinge"
    _unstated_loss = "mean_candidate_hinge"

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


@shared_docs
class WeakKernelLogisticRegression(KernelScores):
    """Kernel logistic regression that maximises the likelihood of weak labels.

    It is :class:`WeakLogisticRegression` in the feature space of a kernel.

    Parameters
    ----------
    {labels}
    {kernel}
    {solver}
    {verbose}

    Attributes
    ----------
    {kernel_attributes}
    {label_attributes}

    Examples
    --------
    >>> from weaksk import WeakKernelLogisticRegression
    >>> X = [[-2], [-1.8], [0], [0.2], [2], [2.2]]
    >>> y = [{"out"}, {"out", "in"}, {"in"}, {"in"}, {"out"}, {"out", "far"}]
    >>> model = WeakKernelLogisticRegression(C=10).fit(X, y)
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
        C: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 5e-4,
        max_iter: int = 1000,
        verbose: int = 0,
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
