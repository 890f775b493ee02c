"""What the kernel estimators share: choosing landmarks, and scores built on them."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.sparsefuncs import mean_variance_axis

from weaksk._fit._folds import with_copies_grouped
from weaksk._fit._pilot import likelihood_targets
from weaksk._fit._sample import Sample
from weaksk._fit._solver import History, Solver
from weaksk._fit._targets import Targets
from weaksk._models._kernel_map import KernelMap
from weaksk._models._kernels import Kernel, check_kernel
from weaksk._utils import Array, Matrix, row_blocks
from weaksk._utils._parameters import is_name
from weaksk.estimators._base import Task
from weaksk.estimators._landmarks import FIRST_LANDMARKS, grow_map, map_on, map_sample
from weaksk.estimators._score_base import ScoreClassifier
from weaksk.mixing._base import MixingModel

# n_components="auto" stops at as many landmarks, within these limits, as keep the
# features to this many numbers.
_MOST_LANDMARKS, MAP_CELLS = (200, 1200), 24 * 10**7


class KernelClassifier(ScoreClassifier):
    """Scores that are linear in a kernel map of the features."""

    kernel: Any
    gamma: str | float
    degree: int
    coef0: float
    n_components: Any
    random_state: Any

    gamma_: float
    support_: Array
    landmarks_: Matrix
    dual_coef_: Array

    _needs_scaling = True

    def _check_params(self) -> None:
        super()._check_params()
        check_kernel(self.kernel)

    def _grows(self, n_rows: int) -> bool:
        """Whether the landmarks are grown, as they are unless one step takes all."""
        return is_name(self.n_components, "auto") and n_rows > 4 * FIRST_LANDMARKS

    def _n_landmarks(self, sample: Sample) -> int:
        is_all = self.n_components is None or is_name(self.n_components, "auto")
        return len(sample) if is_all else self.n_components

    def _represent(self, task: Task) -> Task:
        sample = task.sample
        if self.kernel == "precomputed" and len(sample) != sample.X.shape[1]:
            raise ValueError(
                "A precomputed kernel must be square in fit, with a row and a column "
                f"per training row; got shape {(len(sample), sample.X.shape[1])}."
            )
        numbers = np.flatnonzero(sample.by_row(lambda y, weight: weight))
        sample = with_copies_grouped(sample.weighted())
        kernel = Kernel(self.kernel, self._gamma(sample), self.degree, self.coef0)
        history = History()
        kernel_map, mapped = self._map(
            kernel, Task(sample, task.mixing, {}, history), numbers
        )
        attributes = task.attributes | {
            "gamma_": kernel.gamma,
            "support_": numbers[kernel_map.positions],
            "landmarks_": None if self.kernel == "precomputed" else kernel_map.rows,
        }
        return Task(mapped, task.mixing, attributes, history)

    def _gamma(self, sample: Sample) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto" or self.kernel == "precomputed":
            return 1 / sample.X.shape[1]
        return scale_gamma(self.kernel, sample) / (1 + (self.gamma == "wide"))

    def _map(
        self, kernel: Kernel, task: Task, numbers: Array
    ) -> tuple[KernelMap, Sample]:
        sample, n_rows, seed = task.sample, len(task.sample), self.random_state
        # Left to itself, a fit is repeatable, as an exact one would be.
        is_own_choice = seed is None and is_name(self.n_components, "auto")
        rng = check_random_state(0 if is_own_choice else seed)
        if not self._grows(n_rows):
            chosen, count = np.arange(n_rows), self._n_landmarks(sample)
            if count < n_rows:
                chosen = np.sort(rng.choice(chosen, count, replace=False))
            kernel_map = map_on(kernel, sample, numbers, chosen)
            return kernel_map, map_sample(kernel_map, sample)
        most = int(np.clip(MAP_CELLS // n_rows, *_MOST_LANDMARKS))
        solver, targets = self._guide(super()._solver(task), sample, task.mixing)
        return grow_map(kernel, targets, numbers, solver, min(most, n_rows), rng)

    def _guide(
        self, solver: Solver, sample: Sample, mixing: MixingModel
    ) -> tuple[Solver, Targets]:
        """Return the smooth problem by which a map is grown."""
        return self._objective(solver).logistic, likelihood_targets(sample, mixing)

    def _solver(self, task: Task | None = None) -> Solver:
        """A grown map misses far more of the optimum than a rough solve does."""
        solver = super()._solver(task)
        is_grown = task is not None and self._grows(len(task.sample))
        return replace(solver, tol=solver.rough().tol) if is_grown else solver

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0)

    def _coefficients(self, parameters: Array, sample: Sample) -> dict[str, Any]:
        assert sample.basis is not None
        dual = parameters[:-1].T @ sample.basis.T
        return {"dual_coef_": dual, "intercept_": parameters[-1]}

    def _scores(self, X: Matrix) -> Array:
        landmarks = self.support_ if self.landmarks_ is None else self.landmarks_
        scores = self._kernel()(X, landmarks) @ self.dual_coef_.T + self.intercept_
        return scores.astype(X.dtype, copy=False)

    def _row_width(self, X: Matrix) -> int:
        return max(len(self.support_), len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags


@np.errstate(over="ignore", invalid="ignore")
def scale_gamma(kernel: Any, sample: Sample) -> float:
    """Return the coefficient at which typical distances count for about one."""
    weights, means, variances = map(np.array, zip(*sample.each(_moments), strict=True))
    centre = np.average(means, axis=0, weights=weights)
    if kernel in ("poly", "polynomial"):  # An offset moves products, but no distance.
        centre = centre.mean()
    variance = np.average(variances + (means - centre) ** 2, 0, weights).mean()
    spread = np.sqrt(variance) if kernel in ("laplacian", "chi2") else variance
    if not np.isfinite(spread):
        raise ValueError("The features are too large to square safely. Scale them.")
    return float(1 / (sample.X.shape[1] * spread)) if spread > 1e-300 else 1.0


def _moments(part: Sample) -> tuple[Any, ...]:
    """Return a part's weight, and the mean and variance of each of its columns."""
    X, total = part.X, part.total_weight
    share = part.weight / total if total else np.full(len(part), 1 / len(part))
    if sparse.issparse(X):
        return total, *mean_variance_axis(X.astype(np.float64), 0, share)
    blocks = list(row_blocks(*X.shape))
    mean = X[0] + sum(share[b] @ (X[b] - X[0]) for b in blocks)  # Exact if constant.
    return total, mean, sum(share[b] @ (X[b] - mean) ** 2 for b in blocks)
