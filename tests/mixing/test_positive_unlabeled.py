import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

from tests.common import all_estimators, name_of
from weaksk import WeakLogisticRegression, candidate_matrix
from weaksk.metrics import covering_rate
from weaksk.mixing import PositiveUnlabeled, SemiSupervised

rng = np.random.default_rng(0)
y = (rng.random(1500) < 0.35).astype(int)
X = rng.normal(size=(1500, 2)) + 2.5 * y[:, None]
seen = y * (rng.random(1500) < 0.4)


@pytest.mark.parametrize("rate", [None, 0.4])
@pytest.mark.parametrize("model", all_estimators(), ids=name_of)
def test_every_estimator_finds_the_unlabelled_positives(model, rate):
    model = clone(model).set_params(mixing=PositiveUnlabeled(rate)).fit(X, seen)
    assert np.mean(model.predict(X) == y) > 0.86
    assert model.mixing_.rate_ == pytest.approx(0.4, abs=0.07)


def test_any_two_values_in_either_order():
    expected = WeakLogisticRegression(mixing=PositiveUnlabeled()).fit(X, seen)
    model = WeakLogisticRegression(mixing=PositiveUnlabeled(pos_label="fraud"))
    model.fit(X, np.where(seen, "fraud", "other"))
    assert_allclose(
        model.predict_proba(X)[:, ::-1], expected.predict_proba(X), atol=0.01
    )
    assert_allclose(expected.disambiguate(X, seen)[seen == 1, 1], 1)


def test_the_score_ranks_as_the_true_balanced_accuracy_does():
    guesses = [(X.sum(axis=1) > t).astype(int) for t in (-99, 0, 2.5, 5.5, 99)]
    weak = [covering_rate(seen, each, mixing=PositiveUnlabeled()) for each in guesses]
    true = [balanced_accuracy_score(y, each) for each in guesses]
    assert_allclose(weak, [balanced_accuracy_score(seen, each) for each in guesses])
    assert np.corrcoef(weak, true)[0, 1] > 0.99


@pytest.mark.parametrize("mixing", [None, SemiSupervised()])
def test_other_models_warn_and_name_this_one(mixing):
    Z = candidate_matrix(seen * 2 - 1, unlabeled=-1, classes=[0, 1])
    with pytest.warns(UserWarning, match="PositiveUnlabeled"):
        WeakLogisticRegression(mixing=mixing).fit(X, Z)
    model = WeakLogisticRegression(mixing=PositiveUnlabeled()).fit(X, Z)
    assert np.mean(model.predict(X) == y) > 0.9


@pytest.mark.parametrize(
    ("mixing", "labels", "message"),
    [
        (PositiveUnlabeled(), seen + 2, "pos_label=1"),
        (PositiveUnlabeled(), seen + y, "two values"),
        (PositiveUnlabeled(0), seen, "rate must"),
        (PositiveUnlabeled(30), seen, "rate must"),
    ],
)
def test_bad_input(mixing, labels, message):
    with pytest.raises(ValueError, match=message):
        WeakLogisticRegression(mixing=mixing).fit(X, labels)


def test_stated_shares_settle_the_rate():
    model = WeakLogisticRegression(mixing=PositiveUnlabeled(), class_prior=[0.6, 0.4])
    assert model.fit(X, seen).mixing_.rate_ == pytest.approx(seen.mean() / 0.4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("other", ["unlabeled", "unknown", "?"])
def test_the_other_value_may_be_a_usual_mark_of_a_gap(other):
    model = WeakLogisticRegression(mixing=PositiveUnlabeled(pos_label="yes"))
    model.fit(X, np.where(seen, "yes", other))
    assert np.mean((model.predict(X) == "yes") == y) > 0.9


def test_numbered_classes_need_a_numbered_pos_label():
    with pytest.raises(ValueError, match="pos_label='spam'"):
        PositiveUnlabeled(0.4, "spam").sample(y, 2)
