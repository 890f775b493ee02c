"""Scores from weak labels, alone or with a few checked rows."""

from weaksk._utils._saved import publish as _publish
from weaksk.metrics._checked import checked_accuracy, compare_checked
from weaksk.metrics._confusion import weak_classification_report, weak_confusion_matrix
from weaksk.metrics._covering import accuracy_bounds, covering_rate
from weaksk.metrics._likelihood import approximated_accuracy, weak_log_loss
from weaksk.metrics._unbiased import unbiased_accuracy, virtual_brier

__all__ = [
    "accuracy_bounds",
    "approximated_accuracy",
    "checked_accuracy",
    "compare_checked",
    "covering_rate",
    "unbiased_accuracy",
    "virtual_brier",
    "weak_classification_report",
    "weak_confusion_matrix",
    "weak_log_loss",
]
_publish(globals())
