"""Functions of one variable from which the loss families are built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit

from weaksk._utils import Array

Elementwise: TypeAlias = Callable[[Array], Array]
FunctionLike: TypeAlias = Elementwise | tuple[Elementwise, Elementwise]

# The step at which a central difference's rounding and truncation errors are equal.
STEP = float(np.cbrt(np.finfo(np.float64).eps))


class Function:
    """An elementwise function; calling it gives its values and its slopes."""

    def __call__(self, t: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def curvature(self, t: Array) -> Array | None:
        """Return the second derivative, if it is known."""
        return None


class Logistic(Function):
    """log(1 + exp(-t))."""

    def __call__(self, t: Array) -> tuple[Array, Array]:
        value = np.log1p(np.exp(-np.abs(t))) - np.minimum(t, 0)
        return value, np.expm1(-value)

    def curvature(self, t: Array) -> Array:
        return expit(t) * expit(-t)


class SquaredHinge(Function):
    """max(0, 1 - t) ** 2."""

    def __call__(self, t: Array) -> tuple[Array, Array]:
        shortfall = np.maximum(1 - t, 0)
        return shortfall * shortfall, -2 * shortfall

    def curvature(self, t: Array) -> Array:
        return (t < 1) * t.dtype.type(2)


class Hinge(Function):
    """max(0, 1 - t)."""

    def __call__(self, t: Array) -> tuple[Array, Array]:
        return np.maximum(1 - t, 0), -(t < 1).astype(t.dtype)


@dataclass(frozen=True)
class RoundedHinge(Function):
    """The hinge with a parabola of the given width in place of its corner.

    With ``lower`` the value is that of the line through the corner that has the
    same slope, which lies below the hinge everywhere.
    """

    width: float
    lower: bool = False

    def __call__(self, t: Array) -> tuple[Array, Array]:
        excess = t - 1
        slope = excess * (1 / self.width)
        slope -= 0.5
        np.clip(slope, -1, 0, out=slope)
        if not self.lower:
            excess -= (slope + 1) * (self.width / 2)
        excess *= slope
        return excess, slope

    def curvature(self, t: Array) -> Array:
        return (np.abs(t - 1) < self.width / 2) * t.dtype.type(1 / self.width)


@dataclass(frozen=True)
class UserFunction(Function):
    """A user's function, differentiated numerically unless its derivative is given."""

    function: Elementwise
    derivative: Elementwise | None = None

    def __call__(self, t: Array) -> tuple[Array, Array]:
        value = np.asarray(self.function(t))
        if value.shape != t.shape:
            raise ValueError(
                f"A loss's function must work elementwise on arrays: {self.function!r} "
                f"gave shape {value.shape} for {t.shape}."
            )
        if self.derivative is not None:
            return value, np.broadcast_to(self.derivative(t), t.shape)
        step = STEP * np.maximum(np.abs(t), 0.1)
        return value, (self.function(t + step) - self.function(t - step)) / (2 * step)


_MARGINS = {"logistic": Logistic(), "squared_hinge": SquaredHinge(), "hinge": Hinge()}


def as_function(function: Any, name: str) -> Function:
    """Resolve a margin's name, a callable or a (function, derivative) pair."""
    if isinstance(function, Function):
        return function
    if isinstance(function, str) and function in _MARGINS:
        return _MARGINS[function]
    parts = function if isinstance(function, tuple | list) else (function,)
    if len(parts) in (1, 2) and all(map(callable, parts)):
        return UserFunction(*parts)
    raise ValueError(
        f"{name} must be one of {list(_MARGINS)}, a function, or a pair of a function "
        f"and its derivative; got {function!r}."
    )
