"""Virtual labels that remember which weak label each of them stands for."""

import textwrap
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from weaksk._utils import Array, Saved
from weaksk.mixing._patterns import format_pattern
from weaksk.mixing._validation import as_finite_matrix, check_patterns


class VirtualLabelTable(Saved, NDArrayOperatorsMixin):
    """A virtual label for each weak label, ready for ``virtual_labels=``.

    It behaves as the array ``Y``. Entrywise arithmetic such as ``Y + 1`` keeps
    ``patterns``; anything that may reorder the columns gives a plain array.

    Parameters
    ----------
    labels : array-like of shape (n_classes, n_patterns)
        A virtual label in each column.
    patterns : array-like of shape (n_patterns, n_classes), default=None
        The 0/1 weak label that each column stands for. By default an estimator
        takes the order from its mixing model, or else assumes the standard one:
        000, 100, 010, 001, 110, 101, 011, 111. A table that is one column short lacks
        the first, one that is two short the last too, and a square one has the single
        classes.
    description : str, default=""
        What the labels guarantee, printed above them.

    Examples
    --------
    >>> from weaksk.theory import VirtualLabelTable
    >>> Y = VirtualLabelTable([[0, 1, 0.5], [1, 0, 0.5]], [[0, 1], [1, 0], [1, 1]])
    >>> Y + 1
    Virtual labels for 2 classes and 3 weak labels.
      01 -> (1, 2)
      10 -> (2, 1)
      11 -> (1.5, 1.5)
    >>> Y @ [0.5, 0.25, 0.25]
    array([0.375, 0.625])
    """

    def __init__(
        self,
        labels: ArrayLike,
        patterns: ArrayLike | None = None,
        *,
        description: str = "",
    ) -> None:
        layout = "a row per class and a column per weak label"
        self._labels = as_finite_matrix(labels, "Y", layout).copy()
        if len(self._labels) < 2:
            raise ValueError(f"Y needs at least two classes, with {layout}.")
        self.patterns = (
            None if patterns is None else check_patterns(patterns, self._labels.T.shape)
        )
        self.description = description

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> Array:
        return np.array(self._labels, dtype=dtype)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any
    ) -> Any:
        if any(isinstance(out, VirtualLabelTable) for out in kwargs.get("out", ())):
            del kwargs["out"]  # so that `Y += 1` rebinds and drops the description
        arrays = [
            np.asarray(x) if isinstance(x, VirtualLabelTable) else x for x in inputs
        ]
        result = getattr(ufunc, method)(*arrays, **kwargs)
        entrywise = method == "__call__" and ufunc.signature is None
        if (
            entrywise
            and getattr(result, "shape", None) == self._labels.shape
            and result.dtype.kind == "f"
            and np.isfinite(result).all()
        ):
            return VirtualLabelTable(result, self.patterns)
        return result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __len__(self) -> int:
        return len(self._labels)

    def copy(self) -> "VirtualLabelTable":
        """Return a copy that keeps the patterns."""
        return VirtualLabelTable(self, self.patterns, description=self.description)

    def __repr__(self) -> str:
        n_classes, n_patterns = self._labels.shape
        title = f"Virtual labels for {n_classes} classes and {n_patterns} weak labels."
        lines = [paragraph(title, self.description)]
        for column, label in enumerate(self._labels.T[:16]):
            name = f"column {column}"
            if self.patterns is not None:
                name = format_pattern(self.patterns[column])
            lines.append(f"  {name} -> {format_vector(label)}")
        if n_patterns > 16:
            lines.append(f"  and {n_patterns - 16} more")
        return "\n".join(lines)


def paragraph(*sentences: str) -> str:
    """Join sentences into text that fits a terminal."""
    return textwrap.fill(" ".join(filter(None, sentences)), width=79)


def format_vector(vector: Array) -> str:
    """Write a vector as ``(1, 0.333, 0)``, without its rounding noise."""
    shown = np.where(np.abs(vector) > 1e-12, vector, 0.0)
    return "(" + ", ".join(f"{value:.4g}" for value in shown) + ")"
