"""A heat map of the classes that are candidates together."""

from typing import Any, Self

import numpy as np
import pandas as pd

from weaksk._utils import import_extra
from weaksk.inspection._sets import count_sets
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import as_mixing

# What stays legible on a figure seven inches wide.
_MAX_TICKS, _MAX_ANNOTATED, _MAX_NAME_LENGTH = 40, 10, 24


def shorten(names: Any) -> list[str]:
    """Cut names to a length that leaves room for the plot."""
    return [
        name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"
        for name in map(str, names)
    ]


class CooccurrenceDisplay:
    """For each class, the share of its rows on which each other is a candidate.

    Make one with :meth:`from_labels`, or with :meth:`LabelAudit.plot`. Cells that
    stand out from their column are classes that labellers confuse.

    Parameters
    ----------
    cooccurrence : DataFrame of shape (n_classes, n_classes)
        The number of labelled rows that hold both classes; on the diagonal, that
        hold the class.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    im_ : matplotlib AxesImage
        The heat map.

    Examples
    --------
    >>> from weaksk.inspection import CooccurrenceDisplay
    >>> display = CooccurrenceDisplay.from_labels([{"a"}, {"a", "b"}, {"c"}])
    >>> int(display.cooccurrence.loc["a", "b"])
    1
    """

    def __init__(self, cooccurrence: pd.DataFrame) -> None:
        self.cooccurrence = cooccurrence

    @classmethod
    def from_labels(
        cls,
        y: Any,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Count the pairs in weak labels and plot them.

        Parameters
        ----------
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, in any form of :doc:`/labels`.
        mixing : MixingModel, default=None
            Decides how ``y`` is read.
        classes : array-like of shape (n_classes,), default=None
            The class names, as for an estimator.
        **kwargs
            Passed to :meth:`plot`.

        Returns
        -------
        CooccurrenceDisplay
        """
        model = as_mixing(mixing)
        labels = model.read(y, classes)
        pairs = count_sets(model, labels).pairs
        return cls(pd.DataFrame(pairs, labels.classes, labels.classes)).plot(**kwargs)

    def plot(
        self, ax: Any = None, *, cmap: Any = "Blues", colorbar: bool = True
    ) -> Self:
        """Draw the heat map.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default on a new figure.
        cmap : str or matplotlib Colormap, default="Blues"
            The colours.
        colorbar : bool, default=True
            Whether to add a colour bar.

        Returns
        -------
        self
        """
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot")
            _, ax = pyplot.subplots(figsize=(7, 6), layout="constrained")
        counts = self.cooccurrence.to_numpy()
        share = np.ma.masked_array(
            100 * counts / np.maximum(counts.diagonal(), 1)[:, None],
            mask=np.eye(len(counts), dtype=bool),
        )
        top = share.filled(1).max(initial=1)
        self.im_ = ax.imshow(
            share, cmap=cmap, vmin=0, vmax=top, interpolation="nearest", aspect="auto"
        )
        self.ax_, self.figure_ = ax, ax.figure
        self._name_axes()
        if len(counts) <= _MAX_ANNOTATED:
            self._annotate(share)
        if colorbar:
            ax.figure.colorbar(
                self.im_, ax=ax, label="Share of those rows (%)", shrink=0.8
            )
        return self

    def _name_axes(self) -> None:
        classes = self.cooccurrence.index
        ticks = np.arange(0, len(classes), -(-len(classes) // _MAX_TICKS))
        names = shorten(classes[ticks])
        style = {"parse_math": False, "fontsize": "small" if len(ticks) > 20 else None}
        upright = max(map(len, names)) * len(names) > 40
        self.ax_.set_xticks(ticks, names, rotation=90 * upright, **style)
        self.ax_.set_yticks(ticks, names, **style)
        self.ax_.set(ylabel="Rows with this candidate", xlabel="Also a candidate")

    def _annotate(self, share: np.ma.MaskedArray) -> None:
        for (row, column), value in np.ma.ndenumerate(share):
            is_dark = np.mean(self.im_.to_rgba(value)[:3]) < 0.55
            colour = "white" if is_dark else "black"
            self.ax_.text(
                column, row, f"{value:.0f}", ha="center", va="center", c=colour
            )
