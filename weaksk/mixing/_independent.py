"""Each class joins the candidate set by a coin toss of its own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py, xlogy

from weaksk._utils import Array, name_some
from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels
from weaksk.mixing._exchangeable import ExchangeableModel, log_choose
from weaksk.mixing._patterns import Counts
from weaksk.mixing._rates import per_class, require_labels
from weaksk.mixing._virtual import Encoding, scale_to_one


class Independent(ExchangeableModel):
    """Each class is in the set or not, independently of the others.

    Parameters
    ----------
    alpha : float, array-like of shape (n_classes,) or None, default=1.0
        The probability that the true class is in the set, given that class.
    beta : float, array-like of shape (n_classes,) or None, default=None
        The probability that any one false class is in the set, given the true
        class. It must be below ``alpha``. ``None``, for either, estimates one rate
        for all classes from the sizes of the sets.

    Attributes
    ----------
    alpha_, beta_ : float or ndarray of shape (n_classes,)
        The rates, on an estimator's ``mixing_``.

    Examples
    --------
    >>> from weaksk.mixing import Independent
    >>> Independent(beta=0.5).virtual_labels([[1, 1, 0]]) * 9
    array([[ 7.,  7., -5.]])
    """

    def __init__(
        self, alpha: ArrayLike | None = 1.0, beta: ArrayLike | None = None
    ) -> None:
        self.alpha = alpha
        self.beta = beta

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        alpha = None if self.alpha is None else per_class(self.alpha, "alpha", labels)
        beta = None if self.beta is None else per_class(self.beta, "beta", labels)
        if alpha is None:
            alpha = _estimate_alpha(beta, require_labels(counts, "alpha"))
        if beta is None:
            beta = _estimate_beta(alpha, require_labels(counts, "beta"))
        self.alpha_, self.beta_ = alpha, beta
        wrong = np.broadcast_to(alpha <= beta, labels.classes.shape)
        if wrong.any():
            raise ValueError(
                "alpha must exceed beta, so that the true class is the likeliest "
                f"candidate; for class {name_some(labels.classes[wrong])} it does not "
                f"(alpha={np.round(alpha, 4)}, beta={np.round(beta, 4)}, stated or "
                "estimated). State rates with alpha > beta."
            )

    def _check_rates(self, counts: Counts) -> None:
        if self.alpha is not None and self.beta is not None:
            super()._check_rates(counts)

    def _rates(self) -> tuple[Array, Array]:
        ones = np.ones(len(self.classes_))
        return self.alpha_ * ones, self.beta_ * ones

    def _log_size_law(self) -> Array:
        alpha, beta = self._rates()
        n_others = len(alpha) - 1
        false = np.arange(n_others + 1)[:, None]
        others = xlogy(false, beta) + xlog1py(n_others - false, -beta)
        own = np.stack([xlog1py(1, -alpha), np.log(alpha)])
        return own[:, None, :] + others + log_choose(n_others, false)

    def _gram(self) -> Array:
        alpha, beta = self._rates()

        def agree(u: Array, v: Array) -> Array:
            return np.outer(u, v) + np.outer(1 - u, 1 - v)

        false = agree(beta, beta)
        gram = agree(alpha, beta) * agree(beta, alpha) * false ** (len(alpha) - 2)
        np.fill_diagonal(gram, np.diag(agree(alpha, alpha) * false ** (len(alpha) - 1)))
        return gram

    def encoding(self, method: Any) -> Encoding:
        has_truth = self.alpha is not None and np.all(self.alpha_ == 1)
        if is_name(method, "unbiased") and self.beta is None and has_truth:
            free_of_rates = super().encoding("quasi_independent")
            return scale_to_one(free_of_rates, free_of_rates.G[0, 0])
        return super().encoding(method)

    def _auto_encoding(self) -> Encoding:
        if self._is_shared:
            return super()._auto_encoding()
        alpha, beta = self._rates()
        scale = 1 / (alpha - beta)

        def encode(values: Array) -> Array:
            level = (values @ scale - 1) / scale.sum()
            return (values - level[:, None]) * scale

        return Encoding(encode, np.eye(len(alpha)), exact=True)


def _moments(counts: Array) -> tuple[float, float]:
    sizes = np.arange(len(counts))
    mean = np.average(sizes, weights=counts)
    return mean, np.average((sizes - mean) ** 2, weights=counts)


def _shared(rate: float | Array, known: str, unknown: str) -> float:
    if np.ptp(rate) > 0:
        raise ValueError(
            f"{unknown} cannot be identified from the labels while {known} differs "
            f"between classes. State {unknown} too."
        )
    return float(np.mean(rate))


def _estimate_alpha(beta: float | Array | None, counts: Array) -> float:
    n_classes = len(counts) - 1
    mean, variance = _moments(counts)
    if beta is not None:
        alpha = mean - (n_classes - 1) * _shared(beta, "beta", "alpha")
    else:
        # The mean is alpha + (c - 1) beta; less the variance, the same in squares.
        spread = n_classes * (mean - variance) - mean**2
        if spread <= 0:
            raise ValueError(
                "alpha and beta cannot both be identified: the set sizes vary as much "
                "as if no class were favoured. State one of them."
            )
        alpha = (mean + np.sqrt((n_classes - 1) * spread)) / n_classes
    return float(np.clip(alpha, 0, 1 - counts[0] / counts.sum()))


def _estimate_beta(alpha: float | Array, counts: Array) -> float:
    alpha = _shared(alpha, "alpha", "beta")
    if alpha == 1:  # An empty set is then a missing label.
        counts = np.concatenate([[0], counts[1:]])
    # Every set of two or more holds a false class, whatever alpha is said to be.
    n_false = max(_moments(counts)[0] - alpha, counts[2:].sum() / counts.sum())
    return float(n_false / (len(counts) - 2))
