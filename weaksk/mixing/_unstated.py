"""What ``mixing=None`` means: the true class is among the candidates."""

from typing import Any

from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import Hedged


def as_mixing(mixing: Any) -> MixingModel:
    """Resolve a ``mixing`` argument."""
    if mixing is None:
        return Hedged()
    if not isinstance(mixing, MixingModel):
        raise ValueError(
            "mixing must be None or an instance of a model from weaksk.mixing, such "
            f"as Independent(); got {mixing!r}."
        )
    return mixing
