import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.common import blobs
from weaksk import WeakLogisticRegression, WeakMetaClassifier
from weaksk.mixing import Bags, Hedged, NoisyLabels

X, Z, Y = blobs(200)


def meta(estimator=None, **parameters):
    return WeakMetaClassifier(estimator, random_state=0, **parameters)


def test_clean_labels_give_the_classifier_itself():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    expected = clone(pipeline).fit(X, Y).predict_proba(X)
    assert_allclose(meta(pipeline).fit(X, Y).predict_proba(X), expected)
    assert not hasattr(pipeline[0], "mean_")


def test_em_around_logistic_regression_nears_the_likelihood_fit():
    X, _, y = blobs(1500, spread=1.5)
    mixing = NoisyLabels(rate=0.3)
    Z = mixing.sample(y, 3, random_state=0)
    expected = WeakLogisticRegression(mixing=mixing).fit(X, Z).predict_proba(X)
    assert (
        np.abs(meta(mixing=mixing).fit(X, Z).predict_proba(X) - expected).mean() < 0.02
    )


@pytest.mark.parametrize(
    "classifier",
    [KNeighborsClassifier(15), make_pipeline(LinearDiscriminantAnalysis())],
)
def test_a_classifier_that_takes_no_weights(classifier):
    X, Z, y = blobs(400, false=0.5, spread=4)
    assert meta(classifier).fit(X, Z).score(X, y) > 0.95
    repeats = np.arange(400) % 4
    expected = clone(classifier).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    found = meta(classifier).fit(X, y, sample_weight=repeats)
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-12)


def test_a_tree_does_not_confirm_its_own_guesses():
    """Fully grown, it reproduces its targets, so in-sample EM would never move."""
    X, Z, y = blobs(400, false=0.5, spread=5)
    assert meta(DecisionTreeClassifier(random_state=0)).fit(X, Z).score(X, y) > 0.93


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("routing", [False, True])
def test_pipeline_over_raw_text(container, routing):
    words = np.array(["purr whisker", "bark leash", "hoot wing"])
    text = container([f"{words[k]} filler{i % 7}" for i, k in enumerate(Y)])
    pipeline = make_pipeline(TfidfVectorizer(), make_pipeline(LogisticRegression()))
    with config_context(enable_metadata_routing=routing):
        model = meta(pipeline).fit(text, pd.DataFrame(Z, columns=["cat", "dog", "owl"]))
    assert_array_equal(model.predict(["a hoot", "purr"]), ["owl", "cat"])
    once = TfidfVectorizer().fit(np.array(text)[Z.sum(axis=1) < 3])
    assert_allclose(model.estimator_[0].idf_, once.idf_)


def test_bags_rescue_a_class_that_never_appears_alone():
    X, _, y = blobs(600, n_classes=4, spread=4)
    Z = np.eye(4)[y]
    Z[y == 1, 0] = 1
    Z[(y == 2) & (X[:, 0] > 0), 0] = 1
    keep = (y != 1) | (np.arange(600) % 3 == 0)
    Z = np.column_stack([Z, np.arange(600) == 0])[keep]
    auto, plain = (
        meta(mixing=Bags()).fit(X[keep], Z),
        meta(mixing=Hedged(0)).fit(X[keep], Z),
    )
    assert (auto.predict(X[y == 1]) == 1).mean() > 0.8
    assert (plain.predict(X[y == 1]) == 1).mean() < 0.6


def test_even_false_candidates_are_not_hedged_however_rare_a_class():
    X, Z, y = blobs(900, n_classes=5)
    keep = (y > 0) | (np.arange(900) < 10)
    Z = np.column_stack([Z, np.zeros(900)])
    assert not meta(GaussianNB(), max_iter=1).fit(X[keep], Z[keep]).hedge_


def test_given_folds_skip_unlabelled_rows():
    labelled = np.arange(len(X)) % 4 > 0
    with_gaps = meta(cv=KFold(2)).fit(X, Z * labelled[:, None])
    folds = list(KFold(2).split(X[labelled]))
    without = meta(cv=folds).fit(X[labelled], Z[labelled])
    assert_allclose(with_gaps.predict_proba(X), without.predict_proba(X))


def test_class_names_may_be_fractions():
    model = meta(classes=[0.5, 1.5, 2.5], max_iter=1).fit(X, Z)
    assert (model.predict(X) == Y + 0.5).mean() > 0.9


def test_folds_may_lack_classes():
    model = meta().fit([[0], [1], [2]], [[1, 0, 0], [1, 0, 0], [0, 1, 1]])
    assert model.predict([[0]]) == 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"estimator": LinearSVC()}, "predict_proba"),
        ({"estimator": GaussianNB}, "predict_proba"),
        ({"cv": 1}, "cv must be"),
        ({"cv": "3"}, "cv must be"),
        ({"cv": []}, "no fold"),
    ],
)
def test_bad_parameters_name_their_cause(parameters, message):
    with pytest.raises(ValueError, match=message):
        meta(**parameters).fit(X, Z)


def test_its_own_weights_need_no_routing():
    model = meta(CalibratedClassifierCV(GaussianNB(), cv=2), max_iter=1)
    expected = model.fit(X, Z).predict_proba(X)
    with config_context(enable_metadata_routing=True):
        assert_allclose(model.fit(X, Z).predict_proba(X), expected)
