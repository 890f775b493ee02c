"""The expected weak loss over the triangle of three-class predictions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from weaksk._utils import Array, import_extra, normalise
from weaksk.losses import Loss
from weaksk.theory import expected_loss, posterior_limit
from weaksk.theory._inputs import MixingLike

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
_RESOLUTION = 100  # Steps along an edge, of a few pixels each.


class ExpectedLossDisplay:
    """Contours of the expected weak loss over all predictions for three classes.

    Make one with :meth:`from_matrices`. If the loss is proper, its minimiser falls
    on the true posterior.

    Parameters
    ----------
    proba : ndarray of shape (n_points, 3)
        Predicted probabilities that cover the simplex.
    values : ndarray of shape (n_points,)
        The expected loss of each.
    eta : ndarray of shape (3,)
        The true posterior.
    minimiser : ndarray of shape (3,)
        The prediction of least expected loss.
    display_labels : sequence of 3 str, default=None
        The names of the corners; by default "class 0" to "class 2".

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    contour_ : matplotlib TriContourSet
        The filled contours.

    Examples
    --------
    >>> from weaksk.inspection import ExpectedLossDisplay
    >>> from weaksk.mixing import Independent
    >>> M = Independent(alpha=0.8, beta=0.2).to_matrix(3)
    >>> display = ExpectedLossDisplay.from_matrices("candidates", M, [0.5, 0.3, 0.2])
    >>> display.minimiser * 60
    array([25., 19., 16.])
    """

    def __init__(
        self,
        *,
        proba: Array,
        values: Array,
        eta: Array,
        minimiser: Array,
        display_labels: Sequence[str] | None = None,
    ) -> None:
        self.proba = proba
        self.values = values
        self.eta = eta
        self.minimiser = minimiser
        self.display_labels = display_labels

    @classmethod
    def from_matrices(
        cls,
        Y: ArrayLike | str,
        M: MixingLike,
        eta: ArrayLike,
        loss: str | Loss = "square",
        *,
        display_labels: Sequence[str] | None = None,
        ax: Any = None,
        colorbar: bool = True,
        **contour_kw: Any,
    ) -> Self:
        """Plot the expected loss of virtual labels ``Y`` under mixing matrix ``M``.

        Parameters
        ----------
        Y, M
            As in :func:`~weaksk.theory.check_calibration`, for three classes.
        eta : array-like of shape (3,)
            The true posterior.
        loss : {"square", "log", "brier"} or Savage, default="square"
            The base loss. A ValueError says so if it has no minimum at ``eta``.
        display_labels : sequence of 3 str, default=None
            The names of the corners.
        ax, colorbar, **contour_kw
            As in :meth:`plot`.

        Returns
        -------
        ExpectedLossDisplay
        """
        if np.shape(eta) != (3,):
            raise ValueError(
                "The simplex can be drawn for three classes only: eta must have shape "
                f"(3,), not {np.shape(eta)}. For others use theory.expected_loss."
            )
        proba = _grid()
        return cls(
            proba=proba,
            values=np.asarray(expected_loss(Y, M, eta, proba, loss)),
            eta=np.array(eta, dtype=np.float64),
            minimiser=posterior_limit(Y, M, eta, loss),
            display_labels=display_labels,
        ).plot(ax, colorbar=colorbar, **contour_kw)

    def plot(self, ax: Any = None, *, colorbar: bool = True, **contour_kw: Any) -> Self:
        """Draw the contours, the true posterior and the minimiser.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        colorbar : bool, default=True
            Whether to add a colour bar.
        **contour_kw
            Passed to ``tricontourf``.

        Returns
        -------
        ExpectedLossDisplay
        """
        names = self.display_labels
        if names is None:
            names = [f"class {j}" for j in range(3)]
        if len(names) != 3:
            raise ValueError(f"display_labels must hold 3 names; got {len(names)}.")
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot")
            ax = pyplot.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        # Levels close up near the minimum, and ignore the log loss's steep rim.
        low, high = np.quantile(self.values, [0, 0.9])
        levels = low + (high - low) * np.linspace(0, 1, 13) ** 2
        style = {"levels": levels, "cmap": "Blues", "extend": "max"} | contour_kw
        if "colors" in style:
            del style["cmap"]
        self.contour_ = ax.tricontourf(*(self.proba @ _CORNERS).T, self.values, **style)
        if colorbar:
            self.figure_.colorbar(
                self.contour_, ax=ax, label="Expected loss", format="%.2f", shrink=0.8
            )
        _draw_frame(ax, names)
        truth, least = self.eta @ _CORNERS, self.minimiser @ _CORNERS
        ax.plot(*truth, "o", color="black", mfc="white", ms=9, label="True posterior")
        ax.plot(*least, "x", color="tab:red", mew=2, ms=7, label="Minimiser")
        ax.legend(loc="upper left", frameon=False, fontsize="small", handletextpad=0)
        return self


def _grid() -> Array:
    """Return a triangular lattice, kept just off the edges where logs are infinite."""
    low, high = np.triu_indices(_RESOLUTION + 1)
    counts = np.column_stack([low, high - low, _RESOLUTION - high]) + 0.1
    return normalise(counts)


def _draw_frame(ax: Any, names: Sequence[str]) -> None:
    """Draw the edges, the names, and the lines on which the best class changes."""
    ax.fill(*_CORNERS.T, fill=False, color="black", lw=1)
    for corner, name, shift in zip(_CORNERS, names, (-0.05, -0.05, 0.04), strict=True):
        x, y = corner
        ax.text(x, y + shift, str(name), ha="center", va="center", parse_math=False)
        opposite = (_CORNERS.sum(axis=0) - corner) / 2
        ax.plot(*np.c_[_CORNERS.mean(axis=0), opposite], ":", color="grey", lw=1)
    ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.1, 0.95))
    ax.set_axis_off()
