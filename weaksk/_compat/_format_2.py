"""Brings the state of format 2 to format 3."""

import numpy as np

from weaksk._utils._saved import upgrade_2
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.mixing import Annotators
from weaksk.preprocessing import TableEncoder


@upgrade_2.register
def _estimator(model: WeakClassifier) -> None:
    """Earlier fits were not hedged, and took no answers."""
    if hasattr(model, "classes_"):
        model.hedge_, model.checked_rows_ = 0.0, np.zeros(0, dtype=np.intp)


@upgrade_2.register
def _boosting(model: WeakBoostingClassifier) -> None:
    """The kinds of the columns were not kept, so none is insisted on."""
    _estimator(model)
    if hasattr(model, "model_"):
        model.__dict__["kinds_"] = {}


@upgrade_2.register
def _encoder(encoder: TableEncoder) -> None:
    """Of the kinds of the columns, only the dates were kept."""
    if hasattr(encoder, "dates_"):
        encoder.kinds_ = dict.fromkeys(encoder.dates_, "date")


@upgrade_2.register
def _annotators(model: Annotators) -> None:
    """Votes had no confidence."""
    if hasattr(model, "confusion_"):
        model.score_quantiles_ = np.zeros((len(model.kinds_), 0))
        model.score_lines_ = np.zeros((len(model.kinds_), 2))
