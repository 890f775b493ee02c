"""Check an installation that has no extras."""

from importlib.resources import files

from weaksk import WeakBoostingClassifier
from weaksk.inspection import audit_labels

assert files("weaksk").joinpath("py.typed").is_file()

X, Z = [[0], [1], [2]], [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
for extra, use in {
    "boost": lambda: WeakBoostingClassifier().fit(X, Z),
    "plot": lambda: audit_labels(Z).plot(),
}.items():
    message = ""
    try:
        use()
    except ImportError as error:
        message = str(error)
    assert f'pip install ".[{extra}]"' in message, (extra, message)
    assert "\n" not in message
