"""Brings the state of format 2 to format 3."""

import importlib
from pathlib import Path

from weaksk._utils._saved import upgrade_2
from weaksk.estimators._base import WeakClassifier


@upgrade_2.register
def _estimator(model: WeakClassifier) -> None:
    pass


for _path in Path(__file__).parent.glob("_format_2_*.py"):
    importlib.import_module(f"weaksk._compat.{_path.stem}")
