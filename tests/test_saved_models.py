"""Models saved by every earlier format still open, and predict as they did."""

import pickle
import pickletools
from pathlib import Path

import joblib
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tests.common import all_estimators, name_of
from tests.saved_models.make import as_table, wrappers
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
    model, X, y = saved["model"], as_table(saved["X"]), saved["y"]
    assert_array_equal(model.predict(X), saved["predict"])
    assert_allclose(model.predict_proba(X), saved["predict_proba"], atol=1e-6)
    assert model.score(X, y) == pytest.approx(saved["score"])
    if "disambiguate" in saved:
        assert_allclose(model.disambiguate(X, y), saved["disambiguate"], atol=1e-6)
    assert repr(clone(model)) == repr(model)
    if hasattr(model, "partial_fit") and model.class_weight is None:
        assert (model.partial_fit(X, y).predict(X) == saved["predict"]).mean() > 0.85


def test_the_parts_of_a_saved_search_still_work():
    saved = load(Path(__file__).with_name("saved_models") / "1" / "linear.pickle")
    model, X, y = saved["model"], saved["X"], saved["y"]
    assert saved["scorer"](model, X, y) == pytest.approx(saved["score"])
    assert len(list(saved["cv"].split(X, y))) == 3
    assert isinstance(clone(saved["loss"]), Savage)


def test_saved_searches_and_transformers_give_what_they_did():
    saved = [load(path) for path in FILES if path.stem == "linear"]
    X, y = saved[0]["X"], saved[0]["y"]
    saved.append(pickle.loads(pickle.dumps({"wrappers": list(wrappers(X, y))})))
    for wrapper, method, output in (w for s in saved for w in s.get("wrappers", [])):
        assert_allclose(getattr(wrapper, method)(X), output, atol=1e-6)
        data = skops.io.dumps(wrapper)
        opened = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
        assert_allclose(getattr(opened, method)(X), output, atol=1e-6)


def test_every_estimator_has_a_saved_model():
    stored = {name_of(load(path)["model"]) for path in FILES}
    assert stored == set(map(name_of, all_estimators()))


@pytest.mark.parametrize(
    "path",
    [p for p in FILES if p.parent.name != "1"],
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_only_public_paths_are_recorded_and_skops_takes_them(path):
    saved = load(path)
    model, X = saved["model"], as_table(saved["X"])
    texts = (str(text) for _, text, _ in pickletools.genops(pickle.dumps(model)))
    assert not [text for text in texts if text.startswith("weaksk.") and "._" in text]
    data = skops.io.dumps(model)
    opened = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    assert_array_equal(opened.predict_proba(X), model.predict_proba(X))
