"""Exported models give weaksk's own results in ONNX Runtime."""

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
)

from tests.common import blobs
from weaksk import (
    WeakAutoClassifier,
    WeakBoostingClassifier,
    WeakKernelLogisticRegression,
    WeakKernelRidgeClassifier,
    WeakKernelSVC,
    WeakLabelSpreading,
    WeakLinearClassifier,
    WeakLogisticRegression,
    WeakMetaClassifier,
)
from weaksk.export import to_onnx
from weaksk.losses._names import LOSSES
from weaksk.mixing import Independent
from weaksk.model_selection import WeakGridSearchCV
from weaksk.preprocessing import TableEncoder, WeakMetaTransformer

X, Z, Y = blobs(200, 4)
NAMES = np.array(["oak", "ash", "鳥", "elm"])


@pytest.fixture
def skl2onnx():
    """It lags behind scikit-learn, and cannot be imported beside the newest."""
    pytest.importorskip("skl2onnx", exc_type=ImportError)


def check(model, X, inputs=None):
    exported = to_onnx(model, X[:3])
    onnx.checker.check_model(exported, full_check=True)
    session = InferenceSession(exported.SerializeToString())
    label, *proba = session.run(None, inputs or {"X": np.asarray(X)})
    assert_array_equal(label, model.predict(X))
    assert len(proba) == hasattr(model, "predict_proba")
    if proba:
        assert_allclose(proba[0], model.predict_proba(X), atol=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("labels", ["auto", "candidates", "posterior"])
@pytest.mark.parametrize("loss", sorted(set(LOSSES) - {"pairwise_squared_hinge"}))
def test_every_loss(loss, labels, n_classes):
    X, Z, _ = blobs(200, n_classes)
    mixing = Independent(beta=np.linspace(0.1, 0.5, n_classes))
    if "candidate" in loss:
        labels, mixing = "auto", None
    model = WeakLinearClassifier(loss, mixing=mixing, virtual_labels=labels).fit(X, Z)
    check(model, np.vstack([X, X / 10, X * -30]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("y", [NAMES[Y], pd.Series(NAMES[Y]), Y * 5, Y > 1, Z])
@pytest.mark.usefixtures("skl2onnx")
def test_class_names_and_precisions(y, dtype):
    rows = X.astype(dtype)
    check(WeakLogisticRegression().fit(rows, y), rows)
    steps = SimpleImputer() if dtype == np.float32 else None, StandardScaler(), PCA(3)
    model = make_pipeline(*steps, make_pipeline(WeakLinearClassifier()))
    check(model.fit(rows, y), rows)


@pytest.mark.usefixtures("skl2onnx")
def test_searches_frames_and_sparse_rows():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = make_pipeline(StandardScaler(), WeakLogisticRegression())
    search = GridSearchCV(model, {"weaklogisticregression__C": [0.1, 1]}, cv=2)
    check(search.fit(frame, Z), frame)
    rows = sparse.csr_array(X)
    check(WeakLinearClassifier().fit(rows, Z), rows, {"X": X})


@pytest.mark.usefixtures("skl2onnx")
def test_a_table_has_an_input_for_each_column():
    table = pd.DataFrame({"size": X[:, 0].astype("f4"), "site": NAMES[Y // 2]})
    columns = (StandardScaler(), ["size"]), (OneHotEncoder(), ["site"])
    model = make_pipeline(make_column_transformer(*columns), WeakLogisticRegression())
    check(model.fit(table, Z), table, {c: table[[c]].to_numpy() for c in table})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WeakKernelSVC(kernel=lambda A, B: A @ B.T), "WeakKernelSVC: only a named"),
        (WeakMetaClassifier(WeakLogisticRegression()), "WeakMetaClassifier"),
        (make_pipeline(StandardScaler()), "got StandardScaler"),
        (
            WeakLinearClassifier("pairwise_squared_hinge", virtual_labels="candidates"),
            "cannot be written",
        ),
    ],
)
def test_what_cannot_be_exported(model, message):
    with pytest.raises(ValueError, match=message):
        to_onnx(model.fit(X, Z), X)


@pytest.mark.usefixtures("skl2onnx")
def test_a_step_that_cannot_be_exported():
    model = make_pipeline(FunctionTransformer(np.tanh), WeakLinearClassifier())
    with pytest.raises(ValueError, match="cannot convert the steps"):
        to_onnx(model.fit(X, Z), X)


@pytest.mark.usefixtures("skl2onnx")
@pytest.mark.parametrize("step", [Normalizer("max"), SimpleImputer(add_indicator=True)])
def test_a_step_that_is_converted_wrongly_is_named(step):
    rows = X.astype("f4")
    rows[::9, 0] = np.nan if isinstance(step, SimpleImputer) else -9
    model = make_pipeline(StandardScaler(), step, PCA(2), WeakLogisticRegression())
    with pytest.raises(ValueError, match=f"up to {type(step).__name__}"):
        to_onnx(model.fit(rows, Z), rows)


@pytest.mark.usefixtures("skl2onnx")
def test_a_step_with_two_outputs():
    model = make_pipeline(KMeans(5, random_state=0), WeakKernelSVC())
    check(model.fit(X, Z), X)


@pytest.mark.parametrize(
    "kernel", ["rbf", "laplacian", "chi2", "cosine", "linear", "poly", "polynomial"]
)
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (WeakKernelSVC, Z),
        (WeakKernelLogisticRegression, Z),
        (WeakKernelRidgeClassifier, Y > 1),
    ],
)
def test_every_named_kernel(kind, y, kernel):
    rows = np.r_[X.clip(0), np.zeros((1, 4))]
    check(
        kind(kernel=kernel, n_components=20, random_state=0).fit(rows[:80], y[:80]),
        rows,
    )


@pytest.mark.parametrize("y", [Z, Y > 1], ids=["four classes", "two"])
def test_trees_keep_thresholds_that_float32_would_round(y):
    rows = X + np.array([1.7e9, -1e8, 0, 0])
    rows[::7, 2] = rows[150::5, 1] = np.nan
    model = WeakBoostingClassifier(max_iter=10, random_state=0)
    check(model.fit(rows[:150], y[:150]), rows)
    check(model.fit(np.ones((150, 4)), y[:150]), rows)
    rows = np.nan_to_num(X)
    model.fit(sparse.csr_array(rows), y)
    check(model, np.where(rows > 1, np.nan, rows))


def test_the_graph():
    check(WeakLabelSpreading().fit(X[:100], Z[:100]), X)


def orders():
    """Rows from 150 on have new categories, and gaps where the others have none."""
    rng = np.random.RandomState(0)
    table = pd.DataFrame(
        {
            "size": np.where(rng.rand(200) < 0.1, np.nan, X[:, 0]),
            "weight": X[:, 1].astype("f4"),
            "site": [f" 鳥{k}" for k in Y * 3 + rng.choice(5, 200)],
            "branch": pd.Categorical(Y // 2 + rng.choice(3, 200), range(9)),
            "order_id": np.arange(200),
        }
    )
    table.loc[::11, ["site", "branch"]] = None
    table.loc[150::3, ["site", "branch", "weight"]] = "new", 8, np.nan
    inputs = {
        c: table[[c]].to_numpy(float, na_value=np.nan) for c in table if c != "site"
    }
    return table, inputs | {"site": table[["site"]].fillna("").to_numpy(object)}


@pytest.mark.parametrize(
    "model",
    [
        WeakBoostingClassifier(max_iter=10, extra_trees=False, random_state=0),
        make_pipeline(TableEncoder(), WeakLinearClassifier()),
        make_pipeline(TableEncoder("rank"), WeakKernelSVC(kernel="laplacian")),
    ],
    ids=["trees", "standard", "rank"],
)
def test_categories_and_gaps(model):
    table, inputs = orders()
    check(model.fit(table[:150], Z[:150]), table, inputs)
    check(model, pl.from_pandas(table.astype({"branch": float})), inputs)
    check(model.fit(table[["site"]], Z), table[["site"]], {"site": inputs["site"]})


@pytest.mark.parametrize("n_labelled", [150, 40])
def test_the_automatic_classifier(n_labelled):
    table, inputs = orders()
    labels = Z[:150] * (np.arange(150) < n_labelled)[:, None]
    model = WeakAutoClassifier(random_state=0).fit(table[:150], labels)
    check(model, table, inputs)


@pytest.mark.usefixtures("skl2onnx")
def test_other_steps_before_and_after_the_encoder():
    table, inputs = orders()
    model = make_pipeline(TableEncoder(), PCA(3), StandardScaler(), WeakKernelSVC())
    check(model.fit(table[:150], Z[:150]), table, inputs)
    check(model.set_output(transform="pandas").fit(table, Z), table, inputs)
    steps = PCA(3), TableEncoder("rank"), PCA(2), TableEncoder(), WeakLinearClassifier()
    check(make_pipeline(*steps).fit(X[:99], Z[:99]), X[99:])


def test_any_index_and_arrow_tables():
    table = pd.DataFrame(X, np.arange(200) + 7.5, list("abcd"))
    model = make_pipeline(TableEncoder(), WeakLogisticRegression()).fit(table, Z)
    expected = to_onnx(model, table.reset_index(drop=True))
    for rows in table, pa.Table.from_pandas(table), pa.RecordBatch.from_pandas(table):
        assert to_onnx(model, rows) == expected


def test_a_table_that_is_kept_sparse():
    rows = np.where(X > 3.5, X, 0)
    model = make_pipeline(TableEncoder("rank"), WeakLogisticRegression()).fit(rows, Z)
    assert sparse.issparse(model[0].transform(rows))
    check(model, rows)


def test_dates_are_refused_by_name():
    table = pd.DataFrame({"when": pd.date_range("2024", periods=200)})
    model = make_pipeline(TableEncoder(), WeakLogisticRegression()).fit(table, Z)
    with pytest.raises(ValueError, match="TableEncoder: 'when' is a date"):
        to_onnx(model, table)


def test_the_member_of_a_blend_that_fails_is_named(monkeypatch):
    model = WeakAutoClassifier(random_state=0).fit(X[:40], Z[:40])
    first = model.estimators_[0][-1]
    monkeypatch.setattr(type(first), "predict_proba", lambda _, X: np.ones((len(X), 4)))
    with pytest.raises(ValueError, match=f"{type(first).__name__}: the result differs"):
        to_onnx(model, X)


def test_an_unfitted_model_or_other_rows_are_refused():
    with pytest.raises(NotFittedError):
        to_onnx(WeakLinearClassifier(), X)
    with pytest.raises(ValueError, match="3 features"):
        to_onnx(WeakLinearClassifier().fit(X, Z), X[:, :3])


def test_searches_and_wrapped_transformers_are_exported_as_their_parts(skl2onnx):
    def search(model):
        return WeakGridSearchCV(model, {}, cv=2)

    select, model = WeakMetaTransformer(SelectKBest(k=2)), WeakLogisticRegression()
    scaled = make_pipeline(StandardScaler(), select)
    columns = make_column_transformer((scaled, [0, 1, 2]), remainder="passthrough")
    check(search(make_pipeline(select, model)).fit(X, Z), X)
    check(make_pipeline(columns, search(model)).fit(X, Z), X)
