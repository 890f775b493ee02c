"""What ``mixing=None`` means: the true class is among the candidates."""

from typing import Any

from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import Hedged


class Unstated(Hedged):
    """Candidate sets about which nothing else is known. It is never stored.

    Metrics take it as the plain likelihood. A fit first weighs other explanations of
    the sets against that, and goes on with the ``Hedged`` model that results.
    """

    def __init__(self) -> None:
        super().__init__(hedge=0)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return "mixing=None"


def as_mixing(mixing: Any) -> MixingModel:
    """Resolve a ``mixing`` argument."""
    if mixing is None:
        return Unstated()
    if not isinstance(mixing, MixingModel):
        raise ValueError(
            "mixing must be None or an instance of a model from weaksk.mixing, such "
            f"as Independent(); got {mixing!r}."
        )
    return mixing
