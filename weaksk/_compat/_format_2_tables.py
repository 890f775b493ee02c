"""Format 2 did not keep the kinds of columns, so only what it shows of them is set."""

from weaksk._utils._saved import upgrade_2
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.preprocessing import TableEncoder


@upgrade_2.register
def _encoder(encoder: TableEncoder) -> None:
    if hasattr(encoder, "dates_"):
        encoder.kinds_ = dict.fromkeys(encoder.dates_, "date")


@upgrade_2.register
def _boosting(model: WeakBoostingClassifier) -> None:
    upgrade_2.dispatch(WeakClassifier)(model)
    if hasattr(model, "model_"):
        model.__dict__["kinds_"] = {}
