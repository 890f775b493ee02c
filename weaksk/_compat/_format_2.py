"""Brings the state of format 2 to format 3."""

import importlib
from pathlib import Path

import numpy as np

from weaksk._utils._saved import upgrade_2
from weaksk.estimators._base import WeakClassifier


@upgrade_2.register
def _estimator(model: WeakClassifier) -> None:
    """Earlier fits were not hedged, and took no answers."""
    if hasattr(model, "classes_"):
        model.hedge_, model.checked_rows_ = 0.0, np.zeros(0, dtype=np.intp)


for _path in Path(__file__).parent.glob("_format_2_*.py"):
    importlib.import_module(f"weaksk._compat.{_path.stem}")
