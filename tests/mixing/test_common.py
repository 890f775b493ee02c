"""What holds for every model with a matrix, those of the manual's page included."""

import doctest
import inspect
import typing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from tests.common import blobs
from weaksk import WeakLinearClassifier, WeakLogisticRegression, mixing
from weaksk.metrics import weak_log_loss

PAGE = (Path(__file__).parents[2] / "doc" / "extending.rst").read_text(encoding="utf-8")
SCOPE = {"np": np} | vars(mixing)
for example in doctest.DocTestParser().get_examples(PAGE):
    if example.source.startswith("class") and "(MixingModel)" in example.source:
        exec(example.source, SCOPE)

X, _, Y = blobs(900, spread=4)
EVERY = pytest.mark.parametrize(
    "model",
    [
        SCOPE["Neighbours"](0.6),
        SCOPE["Generous"](0.2),
        mixing.Independent(0.9, 0.2),
        mixing.QuasiIndependent([0.4, 0.6]),
        mixing.Complementary(),
        mixing.NoisyLabels(0.2),
        mixing.SemiSupervised([0.2, 0.4, 0.6]),
        mixing.Tabulated(*mixing.Independent(beta=0.3).to_matrix(3)),
    ],
    ids=lambda model: type(model).__name__,
)


@EVERY
def test_draws_and_virtual_labels_follow_the_matrix(model):
    M, patterns = model.to_matrix(3)
    y = np.arange(9000) % 3
    drawn = (model.sample(y, 3, 0)[:, None] == patterns).all(axis=2)
    assert_allclose(drawn.T @ np.eye(3)[y] / 3000, M, atol=0.03)
    fitted = WeakLogisticRegression(mixing=model).fit(X, model.sample(Y, 3, 0)).mixing_
    M, patterns = fitted.to_matrix(3)
    assert_allclose(fitted.likelihood(patterns), M)
    assert_allclose(fitted.virtual_labels(patterns).T @ M, np.eye(3), atol=1e-9)


@EVERY
@pytest.mark.parametrize("family", [WeakLogisticRegression, WeakLinearClassifier])
def test_estimators_learn_and_leave_the_model_as_it_was(model, family):
    Z, before = model.sample(Y, 3, 0), repr(vars(model))
    fitted = clone(family(mixing=model)).fit(X, Z)
    assert np.mean(fitted.predict(X) == Y) > 0.95
    assert repr(vars(model)) == before
    good, flat = fitted.predict_proba(X), np.full((len(X), 3), 1 / 3)
    losses = [weak_log_loss(Z, p, mixing=fitted.mixing_) for p in (good, flat)]
    assert losses[0] < losses[1]


def test_the_types_of_the_documented_hooks_are_public():
    hooks = "read", "resolve", "log_likelihood", "agreement", "encoding", "m_step"
    for name in hooks:
        assert f"``{name}(" in PAGE
        for hint in typing.get_type_hints(getattr(mixing.MixingModel, name)).values():
            for part in typing.get_args(hint) or [hint]:
                if inspect.isclass(part) and part.__module__.startswith("weaksk"):
                    assert getattr(mixing, part.__name__) is part
