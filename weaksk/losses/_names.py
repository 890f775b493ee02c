"""The losses that estimators know by name."""

from typing import Any

from weaksk.losses._base import Loss
from weaksk.losses._margin import MeanCandidateHinge, OneVsAll, Pairwise
from weaksk.losses._proper import Square
from weaksk.losses._softmax import Brier, Log, MeanCandidate

LOSSES: dict[str, Loss] = {
    "log": Log(),
    "square": Square(),
    "brier": Brier(),
    "ova_logistic": OneVsAll("logistic"),
    "ova_squared_hinge": OneVsAll("squared_hinge"),
    "ova_hinge": OneVsAll("hinge"),
    "pairwise_logistic": Pairwise("logistic"),
    "pairwise_squared_hinge": Pairwise("squared_hinge"),
    "pairwise_hinge": Pairwise("hinge"),
    "mean_candidate": MeanCandidate(),
    "mean_candidate_hinge": MeanCandidateHinge(),
}


def as_loss(loss: Any) -> Loss:
    """Resolve a loss given by name or as an object."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in LOSSES:
        return LOSSES[loss]
    raise ValueError(
        f"Unknown loss {loss!r}. Use one of {list(LOSSES)}, or an object from "
        "weaksk.losses."
    )
