"""Split, score, tune and predict out of fold without a true label."""

from weaksk._utils._saved import publish as _publish
from weaksk.model_selection._predict import cross_val_predict
from weaksk.model_selection._scorers import get_scorer
from weaksk.model_selection._search import WeakGridSearchCV, WeakRandomizedSearchCV
from weaksk.model_selection._splitters import (
    WeakStratifiedGroupKFold,
    WeakStratifiedKFold,
    train_test_split,
)

__all__ = [
    "WeakGridSearchCV",
    "WeakRandomizedSearchCV",
    "WeakStratifiedGroupKFold",
    "WeakStratifiedKFold",
    "cross_val_predict",
    "get_scorer",
    "train_test_split",
]
_publish(globals())
