"""A ranking of the labellers."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from weaksk._utils import import_extra
from weaksk.inspection._cooccurrence import shorten
from weaksk.model_selection._wrapped import innermost

_COLOURS = {"worker": "C0", "rule": "C1", "trusted": "C2"}


class ReliabilityDisplay:
    """Each labeller's estimated accuracy and number of votes, best first.

    Make one with :meth:`from_estimator`. The accuracy of a labeller with few votes
    is mostly the crowd's.

    Parameters
    ----------
    reliability : DataFrame
        The ``reliability_`` of a fitted :class:`~weaksk.mixing.Annotators`.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    bars_ : list of matplotlib BarContainer
        One for each kind of labeller shown.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.inspection import ReliabilityDisplay
    >>> from weaksk.mixing import Annotators
    >>> X, y = [[0], [1], [5], [6]], [[0, 0, 1], [0, 0, 0], [1, 1, 0], [1, 1, -1]]
    >>> model = WeakLogisticRegression(mixing=Annotators()).fit(X, y)
    >>> ReliabilityDisplay.from_estimator(model).reliability["votes"].tolist()
    [4.0, 4.0, 3.0]
    """

    ax_: Any
    bars_: list[Any]

    def __init__(self, reliability: pd.DataFrame) -> None:
        self.reliability = reliability

    @classmethod
    def from_estimator(cls, estimator: Any, **kwargs: Any) -> Self:
        """Plot the labellers of a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            Fitted with ``mixing=Annotators()``, or a pipeline or search that ends
            in such a one.
        **kwargs
            Passed to :meth:`plot`.

        Returns
        -------
        ReliabilityDisplay
        """
        mixing: Any = getattr(innermost(estimator), "mixing_", None)
        if not hasattr(mixing, "reliability_"):
            raise ValueError(
                "This estimator knows no labellers. Fit it to a vote table with "
                "mixing=Annotators() first."
            )
        return cls(mixing.reliability_).plot(**kwargs)

    def plot(self, ax: Any = None, *, max_labellers: int = 50) -> Self:
        """Draw a bar for each labeller who has voted.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default on a new figure.
        max_labellers : int, default=50
            Of more labellers than this, those with the most votes are shown.

        Returns
        -------
        self
        """
        if not isinstance(max_labellers, Integral) or max_labellers < 1:
            raise ValueError(
                f"max_labellers must be a positive integer; got {max_labellers!r}."
            )
        active = self.reliability[self.reliability["votes"] > 0]
        shown = active.nlargest(max_labellers, "votes")
        shown = shown.sort_values("accuracy", ascending=False, kind="stable")
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot")
            size = 6.4, 1.8 + 0.2 * len(shown)
            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        self.ax_, self.figure_, self.bars_ = ax, ax.figure, []
        for kind, colour in _COLOURS.items():
            at = np.flatnonzero(shown["kind"] == kind)
            if len(at):
                widths = shown["accuracy"].iloc[at]
                self.bars_.append(ax.barh(at, widths, color=colour, label=kind))
        self._name_axes(shown, len(active))
        return self

    def _name_axes(self, shown: pd.DataFrame, n_active: int) -> None:
        ax, ticks = self.ax_, np.arange(len(shown))
        ax.set_yticks(ticks, shorten(shown.index), parse_math=False, fontsize="small")
        subset = f" ({len(shown)} busiest of {n_active})" * (len(shown) < n_active)
        ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
        ax.set(xlabel="Estimated share of right votes", ylabel=f"Labeller{subset}")
        counts = ax.secondary_yaxis("right", ylabel="Votes")
        counts.set_yticks(
            ticks, map("{:,.0f}".format, shown["votes"]), fontsize="small"
        )
        if len(self.bars_) > 1:
            ax.legend(
                loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
            )
