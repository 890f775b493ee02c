"""scikit-learn estimators that learn from weak labels."""

from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.estimators._kernel import WeakKernelLogisticRegression, WeakKernelSVC
from weaksk.estimators._linear import WeakLinearClassifier, WeakLogisticRegression
from weaksk.estimators._meta import WeakMetaClassifier
from weaksk.labels import candidate_matrix, vote_table
from weaksk.model_selection._auto import WeakAutoClassifier

__version__ = "0.1.0"

__all__ = [
    "WeakAutoClassifier",
    "WeakBoostingClassifier",
    "WeakKernelLogisticRegression",
    "WeakKernelSVC",
    "WeakLinearClassifier",
    "WeakLogisticRegression",
    "WeakMetaClassifier",
    "candidate_matrix",
    "vote_table",
]
