"""scikit-learn estimators that learn from weak labels."""

from weaksk.estimators._kernel import WeakKernelLogisticRegression, WeakKernelSVC
from weaksk.estimators._linear import WeakLinearClassifier, WeakLogisticRegression
from weaksk.labels import candidate_matrix, vote_table

__version__ = "0.1.0"

__all__ = [
    "WeakKernelLogisticRegression",
    "WeakKernelSVC",
    "WeakLinearClassifier",
    "WeakLogisticRegression",
    "candidate_matrix",
    "vote_table",
]
