import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.estimator_checks import check_estimator

from tests.common import blobs
from weaksk import WeakLogisticRegression, mixing
from weaksk.model_selection import WeakGridSearchCV
from weaksk.preprocessing import WeakMetaTransformer

X, Z, y = blobs(600, 3, 20, spread=2)
RNG = np.random.RandomState(0)
VOTES = np.column_stack(
    [mixing.NoisyLabels(0.3).sample(y, 3, seed).argmax(axis=1) for seed in range(3)]
)
ENCODERS = [TargetEncoder(), make_column_transformer((TargetEncoder(), [0]))]


@pytest.mark.parametrize(
    "transformer", [SelectKBest(k=4), LinearDiscriminantAnalysis(), TargetEncoder()]
)
def test_ordinary_labels_change_nothing(transformer):
    names, outputs = np.array(["oak", "ash", "elm"])[y], []
    for each in WeakMetaTransformer(transformer), clone(transformer):
        np.random.seed(0)
        outputs.append([each.fit_transform(X.round(), names), each.transform(X)])
    assert_allclose(*outputs)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (Z, None),
        (mixing.Complementary().sample(y, 3, 0), mixing.Complementary()),
        (VOTES[:, 0], mixing.NoisyLabels()),
        (VOTES, mixing.Annotators()),
        (Z / Z.sum(axis=1, keepdims=True), mixing.SoftLabels()),
    ],
)
def test_the_informative_columns_are_selected(labels, kind):
    selector = WeakMetaTransformer(SelectKBest(k=3), mixing=kind).fit(X, labels)
    assert selector.get_feature_names_out().tolist() == ["x0", "x1", "x2"]


def test_copies_make_no_noise_significant():
    selector = WeakMetaTransformer(SelectFpr(alpha=0.2))
    assert 0 < selector.fit_transform(RNG.randn(600, 300), Z).shape[1] < 0.2 * 300


@pytest.mark.parametrize("encoder", ENCODERS)
def test_no_label_leaks_into_its_own_encoding(encoder):
    labels = np.where(np.arange(600)[:, None] % 10, Z, 1)
    wrapper = WeakMetaTransformer(encoder)

    def agreement(encoded):
        return np.corrcoef(encoded.ravel(), np.eye(3)[y].ravel())[0, 1]

    noise = RNG.randint(300, size=(600, 1))
    assert abs(agreement(wrapper.fit_transform(noise, labels))) < 0.1
    assert agreement(wrapper.transform(noise)) > 0.3
    assert agreement(wrapper.fit_transform(y[:, None], labels)) > 0.95


def test_no_label_leaks_within_a_group():
    groups, truth = np.arange(600) // 3, y[:200].repeat(3)
    wrapper = WeakMetaTransformer(TargetEncoder())
    encoded = wrapper.fit_transform(groups[:, None], truth, groups=groups)
    assert np.mean(encoded.argmax(axis=1) == truth) < 0.4


def test_a_class_with_one_row_keeps_its_column():
    labels = np.column_stack([Z, np.arange(600) == 5])
    encoded = WeakMetaTransformer(TargetEncoder()).fit_transform(y[:, None], labels)
    assert encoded.shape == (600, 4)


@pytest.mark.parametrize("inside", [False, True])
def test_names_and_the_index_pass_through(inside):
    frame = pd.DataFrame({"kind": y.astype(str)}, index=np.arange(600)[::-1])
    wrapper = WeakMetaTransformer(TargetEncoder(), classes=["oak", "ash", "elm"])
    (wrapper.transformer if inside else wrapper).set_output(transform="pandas")
    for table in wrapper.fit_transform(frame, Z), wrapper.transform(frame):
        assert list(table) == ["kind_ash", "kind_elm", "kind_oak"]
        assert_array_equal(table.index, frame.index)
        assert_array_equal(table.to_numpy().argmax(axis=1), (y + 2) % 3)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_hands_it_the_answers(routing):
    steps = WeakMetaTransformer(SelectKBest()), WeakLogisticRegression()
    grid = {"weakmetatransformer__transformer__k": [1, 3]}
    search = WeakGridSearchCV(make_pipeline(*steps), grid, cv=2)
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X[:150], Z[:150], checked=y[:150])
    selector = search.best_estimator_[0].transformer_
    assert selector.k == 3
    assert_allclose(selector.scores_, SelectKBest().fit(X[:150], y[:150]).scores_)


def test_bad_input():
    with pytest.raises(ValueError, match="instance that has transform"):
        WeakMetaTransformer(WeakLogisticRegression()).fit(X, Z)
    with pytest.raises(ValueError, match="lacks a label"):
        WeakMetaTransformer(SelectKBest()).fit(X, np.ones_like(Z))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("inner", [SelectKBest(k=1), LinearDiscriminantAnalysis()])
def test_check_estimator(inner):
    results = check_estimator(WeakMetaTransformer(inner), on_fail=None)
    failed = [r for r in results if r["status"] == "failed"]
    assert not {r["check_name"]: r["exception"] for r in failed}
