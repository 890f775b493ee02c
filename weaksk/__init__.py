"""scikit-learn estimators that learn from weak labels."""

from weaksk import _compat  # noqa: F401
from weaksk import model_selection as model_selection
from weaksk._fit._aggregate import aggregate_votes
from weaksk._utils._saved import publish as _publish
from weaksk.estimators._auto._classifier import WeakAutoClassifier
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.estimators._kernel_logistic import WeakKernelLogisticRegression
from weaksk.estimators._kernel_ridge import WeakKernelRidgeClassifier
from weaksk.estimators._kernel_svc import WeakKernelSVC
from weaksk.estimators._linear_classifier import WeakLinearClassifier
from weaksk.estimators._logistic import WeakLogisticRegression
from weaksk.estimators._meta import WeakMetaClassifier
from weaksk.estimators._spreading import WeakLabelSpreading
from weaksk.labels import candidate_matrix, vote_table

__version__ = "0.1.0"

__all__ = [
    "WeakAutoClassifier",
    "WeakBoostingClassifier",
    "WeakKernelLogisticRegression",
    "WeakKernelRidgeClassifier",
    "WeakKernelSVC",
    "WeakLabelSpreading",
    "WeakLinearClassifier",
    "WeakLogisticRegression",
    "WeakMetaClassifier",
    "aggregate_votes",
    "candidate_matrix",
    "vote_table",
]
_publish(globals())
