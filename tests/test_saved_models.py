"""Models saved by every earlier format still open, and predict as they did."""

import pickle
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tests.common import all_estimators, name_of
from weaksk.losses import Savage

FILES = sorted(Path(__file__).with_name("saved_models").glob("[0-9]*/*"))

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn.exceptions.InconsistentVersionWarning",
    "ignore:y has no column names",  # Frames are saved as arrays, which last longer.
)


def load(path):
    return (
        joblib.load(path)
        if path.suffix == ".joblib"
        else pickle.loads(path.read_bytes())
    )


@pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_saved_model_opens_whole(path):
    saved = load(path)
    model, X, y = saved["model"], saved["X"], saved["y"]
    assert_array_equal(model.predict(X), saved["predict"])
    assert_allclose(model.predict_proba(X), saved["predict_proba"], atol=1e-6)
    assert model.score(X, y) == pytest.approx(saved["score"])
    if "disambiguate" in saved:
        assert_allclose(model.disambiguate(X, y), saved["disambiguate"], atol=1e-6)
    assert repr(clone(model)) == repr(model)
    if hasattr(model, "partial_fit"):
        assert (model.partial_fit(X, y).predict(X) == saved["predict"]).mean() > 0.85


def test_the_parts_of_a_saved_search_still_work():
    saved = load(Path(__file__).with_name("saved_models") / "1" / "linear.pickle")
    model, X, y = saved["model"], saved["X"], saved["y"]
    assert saved["scorer"](model, X, y) == pytest.approx(saved["score"])
    assert len(list(saved["cv"].split(X, y))) == 3
    assert isinstance(clone(saved["loss"]), Savage)


def test_every_estimator_has_a_saved_model():
    stored = {name_of(load(path)["model"]) for path in FILES}
    assert stored == set(map(name_of, all_estimators()))
