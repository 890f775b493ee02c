"""Look at weak labels and at the models fitted to them."""

from weaksk._utils._saved import publish as _publish
from weaksk.inspection._audit import LabelAudit, audit_labels
from weaksk.inspection._cooccurrence import CooccurrenceDisplay
from weaksk.inspection._level import predict_level
from weaksk.inspection._plan import plan_checks
from weaksk.inspection._reliability import ReliabilityDisplay
from weaksk.inspection._review import review_labels
from weaksk.inspection._simplex import ExpectedLossDisplay
from weaksk.inspection._sources import review_sources

__all__ = [
    "CooccurrenceDisplay",
    "ExpectedLossDisplay",
    "LabelAudit",
    "ReliabilityDisplay",
    "audit_labels",
    "plan_checks",
    "predict_level",
    "review_labels",
    "review_sources",
]
_publish(globals())
