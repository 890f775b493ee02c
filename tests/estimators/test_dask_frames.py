"""Dask frames given to the estimators that fit in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import weaksk
from tests.common import blobs

X, _, Y = blobs(90)
TABLE, LABELS = pd.DataFrame(X).add_prefix("x"), pd.Series(Y)
MODELS = [
    weaksk.WeakAutoClassifier(random_state=0),
    weaksk.WeakBoostingClassifier(max_iter=5, random_state=0),
    weaksk.WeakLabelSpreading(),
    weaksk.WeakMetaClassifier(LogisticRegression()),
]


@pytest.fixture(autouse=True)
def in_process():
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "disk"}):
        yield


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_rows_that_left_their_labels_are_refused(model):
    rows = np.random.RandomState(0).permutation(len(Y))
    with pytest.raises(ValueError, match="different orders"):
        model.fit(dd.from_pandas(TABLE.iloc[rows], 3), LABELS.iloc[rows])
    with pytest.raises(ValueError, match=r"shuffle.*compute\(\)"):
        model.fit(dd.from_pandas(TABLE, 3).shuffle("x0"), Y)


@pytest.mark.parametrize("model", MODELS[1:], ids=lambda model: type(model).__name__)
def test_rows_in_order_give_the_fit_in_memory(model):
    expected = model.fit(TABLE, LABELS).predict_proba(TABLE)
    model.fit(dd.from_pandas(TABLE, 3), LABELS)
    assert_allclose(model.predict_proba(TABLE), expected)
