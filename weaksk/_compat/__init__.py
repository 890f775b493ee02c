"""Opens what earlier releases saved. Nothing else knows of old paths or old state."""

import sys

from weaksk._compat import _format_1, _format_2, _format_3  # noqa: F401

# Format 1 named the estimators by modules that are gone.
for _old in ("estimators._kernel", "estimators._linear", "model_selection._auto"):
    sys.modules[f"weaksk.{_old}"] = sys.modules["weaksk"]
