"""Steps to put before an estimator: for tables, and for supervised transformers."""

from weaksk._utils._saved import publish as _publish
from weaksk.preprocessing._encoder import TableEncoder
from weaksk.preprocessing._meta import WeakMetaTransformer

__all__ = ["TableEncoder", "WeakMetaTransformer"]
_publish(globals())
