"""The verdict on a pair of virtual labels and mixing matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array
from weaksk._utils._constants import TOLERANCE
from weaksk.theory._inputs import MixingLike, read_pair
from weaksk.theory._table import format_vector, paragraph


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """The result of :func:`check_calibration`, which prints as plain sentences.

    Attributes
    ----------
    kind : {"unbiased", "proper", "calibrated", "none"}
        The strongest guarantee that holds.
    G : ndarray of shape (n_classes, n_classes)
        ``Y @ M``. Where the posterior is ``eta``, the mean virtual label is
        ``G @ eta``.
    witness : ndarray of shape (n_classes,) or None
        If ``kind`` is "none", a posterior that fails: ``G @ witness`` does not single
        out its most probable class or, if ``G`` only lacks non-negativity, has a
        negative entry.
    """

    kind: str
    G: Array
    witness: Array | None = None

    def __repr__(self) -> str:
        if self.witness is not None:
            return paragraph("No guarantee.", _explain_failure(self.G, self.witness))
        gain = _gain(self.G)
        if self.kind == "unbiased":
            return paragraph(
                "Unbiased: G = I. The expected weak loss equals the expected loss on",
                "true labels.",
            )
        if self.kind == "proper":
            return paragraph(
                f"Proper: G = {gain:.4g} I. A proper loss is least at the true",
                "posterior.",
            )
        return paragraph(
            f"Calibrated: G = {gain:.4g} I + 1 v' with v =",
            f"{format_vector(self.G.min(axis=0))}. The fit ranks the classes",
            "correctly; its probabilities are biased until G is undone.",
        )


def check_calibration(Y: ArrayLike | str, M: MixingLike) -> Calibration:
    """Say what training on virtual labels ``Y`` guarantees under mixing matrix ``M``.

    The verdict depends on ``G = Y @ M`` alone:

    ============ ===================================== ==============================
    kind         G                                     with enough data, the fit
    ============ ===================================== ==============================
    "unbiased"   I                                     has the risk of true labels
    "proper"     a I, a > 0                            finds the posterior
    "calibrated" λ I + 1 vᵀ, λ > 0, no negative entry  ranks the classes correctly
    "none"       anything else                         can choose the wrong class
    ============ ===================================== ==============================

    Parameters
    ----------
    Y : array-like of shape (n_classes, n_patterns) or str
        A virtual label in each column, or "candidates", "quasi_independent",
        "pseudo_inverse" or "min_variance".
    M : array-like of shape (n_patterns, n_classes), tuple or mixing model
        P(weak label | class), the ``(M, patterns)`` of ``to_matrix``, or the model.
        Rows are matched to the columns of ``Y`` by pattern where both have patterns,
        else by position if they are as many, else through the standard order: see
        :class:`VirtualLabelTable`.

    Returns
    -------
    Calibration
        The verdict ``kind``, ``G``, and a failing posterior ``witness``.

    Examples
    --------
    Take noisy labels at face value, first when both classes are equally noisy:

    >>> from weaksk.theory import check_calibration
    >>> check_calibration([[1, 0], [0, 1]], [[0.8, 0.2], [0.2, 0.8]]).kind
    'calibrated'
    >>> check_calibration([[1, 0], [0, 1]], [[0.6, 0.1], [0.4, 0.9]])
    No guarantee. Where the posterior is (0.65, 0.35), class 0 is the most probable,
    but the mean virtual label is (0.425, 0.575), which favours class 1.
    """
    labels, matrix = read_pair(Y, M)
    G = labels @ matrix
    tolerance = _tolerance(G)
    if not has_calibrated_form(G):
        return Calibration("none", G, _misranked_posterior(G))
    if G.min() < -tolerance:
        return Calibration("none", G, np.eye(len(G))[G.min(axis=0).argmin()])
    if np.abs(G.min(axis=0)).max() > tolerance:
        return Calibration("calibrated", G)
    return Calibration("unbiased" if abs(_gain(G) - 1) <= tolerance else "proper", G)


def has_calibrated_form(G: Array, rtol: float = TOLERANCE) -> bool:
    """Tell whether G = λ I + 1 vᵀ for some λ > 0 and v."""
    gain, tolerance = _gain(G), _tolerance(G, rtol)
    spread = np.ptp(G - gain * np.eye(len(G)), axis=0).max()
    # Against the gain too, or a large shift of the labels would hide any fault.
    return bool(gain > tolerance and spread <= min(tolerance, 100 * rtol * gain))


def _gain(G: Array) -> float:
    """Return the λ of the nearest λ I + 1 vᵀ."""
    return float((np.trace(G) - G.sum() / len(G)) / (len(G) - 1))


def _tolerance(G: Array, rtol: float = TOLERANCE) -> float:
    # The floor keeps a G that is all rounding error from being read as structure.
    return max(rtol * float(np.abs(G).max()), 1e-14)


def _misranked_posterior(G: Array) -> Array:
    """Find a posterior whose best class is not the best class of ``G @ posterior``.

    The posteriors led by class i form a polytope whose corners are uniform on a set
    that contains i. A rival's lead in ``G @ posterior`` is linear, so it is greatest
    at a corner, and sorting finds that corner.
    """
    n_classes = len(G)
    # If no rival ever leads, all classes always tie, and argmax misses the last.
    best, posterior = 1e-12 * np.abs(G).max(), np.eye(n_classes)[-1]
    for i in range(n_classes):
        leads = G - G[i]
        order = np.argsort(np.where(np.arange(n_classes) == i, -np.inf, -leads))
        means = np.take_along_axis(leads, order, axis=1).cumsum(axis=1)
        means /= np.arange(1, n_classes + 1)
        rival, last = np.unravel_index(means.argmax(), means.shape)
        if means[rival, last] > best:
            best = means[rival, last]
            # The corner is a tie: step towards class i, keeping half of the lead.
            step = best / (2 * (best - min(leads[rival, i], 0)))
            posterior = np.zeros(n_classes)
            posterior[order[rival, : last + 1]] = (1 - step) / (last + 1)
            posterior[i] += step
    return posterior


def _explain_failure(G: Array, witness: Array) -> str:
    mean = G @ witness
    where = f"Where the posterior is {format_vector(witness)},"
    if has_calibrated_form(G):
        return (
            f"G keeps the order of the classes but has negative entries. {where} the "
            f"mean virtual label is {format_vector(mean)}, so some losses have no "
            f"minimum and others a wrong one. Adding {-G.min():.4g} or more to every "
            "entry of Y makes the pair calibrated."
        )
    favoured = f"class {mean.argmax()}" if np.ptp(mean) > 1e-12 else "no class"
    return (
        f"{where} class {witness.argmax()} is the most probable, but the mean virtual "
        f"label is {format_vector(mean)}, which favours {favoured}."
    )
