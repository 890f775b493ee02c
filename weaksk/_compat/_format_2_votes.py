"""Brings a crowd's state from format 2 to format 3."""

import numpy as np

from weaksk._utils._saved import upgrade_2
from weaksk.mixing import Annotators


@upgrade_2.register
def _annotators(model: Annotators) -> None:
    if hasattr(model, "confusion_"):
        model.score_quantiles_ = np.zeros((len(model.kinds_), 0))
        model.score_lines_ = np.zeros((len(model.kinds_), 2))
