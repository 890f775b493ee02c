"""Labels that were read apart from those of ``fit``, or come in another container."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris

from weaksk import WeakLogisticRegression, candidate_matrix, vote_table
from weaksk.inspection import review_labels
from weaksk.mixing import Annotators, Independent
from weaksk.model_selection import cross_val_predict

pytestmark = pytest.mark.filterwarnings("error")
X, Y = load_iris(return_X_y=True)
NAMES = np.array(["wren", "cat", "owl"])[Y]
Z = candidate_matrix(NAMES)


def votes(labellers):
    right = np.random.RandomState(0).rand(len(Y), 3) < [1, 0.6, 0.6]
    return pd.DataFrame(
        np.where(right, Y[:, None], (Y[:, None] + 1) % 3), columns=labellers
    )


@pytest.mark.parametrize("method", ["score", "disambiguate", "partial_fit"])
def test_a_row_that_fills_too_few_columns_warns(method):
    call = getattr(WeakLogisticRegression().fit(X, Z), method)
    with pytest.warns(UserWarning, match=r"classes=model\.classes_"):
        call(X[:2], candidate_matrix(["cat|owl", "owl"], sep="|"))


def test_a_class_without_a_column_is_no_candidate():
    model = WeakLogisticRegression().fit(X, Z)
    posterior = model.disambiguate(X[:2], candidate_matrix(["cat", "owl"]))
    assert_array_equal(posterior, [[1, 0, 0], [0, 1, 0]])


def test_a_lone_indicator_is_not_taken_for_class_one():
    with pytest.raises(ValueError, match="one column of ones"):
        WeakLogisticRegression().fit(X, Y).score(X[-2:], candidate_matrix([2, 2]))


@pytest.mark.parametrize("text", ["cat|owl", "cat, owl", "", " "])
def test_unread_text_warns_unless_it_is_a_listed_class(text):
    y = [text, *NAMES[1:]]
    with pytest.warns(UserWarning, match="candidate_matrix"):
        classes = WeakLogisticRegression().fit(X, y).classes_
    assert text in WeakLogisticRegression(classes=classes).fit(X, y).classes_


@pytest.mark.parametrize("labellers", [[1, 2, 3], [2, 0, 1], [0, 1, 2], list("cab")])
def test_an_array_of_votes_is_matched_by_position(labellers):
    table = votes(labellers)
    model = WeakLogisticRegression(mixing=Annotators(trusted=labellers[0])).fit(
        X, table
    )
    expected = model.disambiguate(X, table)
    assert_allclose(model.disambiguate(X, table.to_numpy()), expected)
    assert_allclose(model.disambiguate(X, table[sorted(labellers)]), expected)
    assert model.score(X, Y) == pytest.approx((model.predict(X) == Y).mean())


def test_arrow_tables_are_read():
    model = WeakLogisticRegression().fit(X, pa.table(Z))
    assert_array_equal(model.predict(X), WeakLogisticRegression().fit(X, Z).predict(X))
    table = votes(list("abc")).astype("Int64")
    table.iloc[::4, 1] = pd.NA
    assert_array_equal(vote_table(pa.table(table)), vote_table(table))
    model = WeakLogisticRegression(mixing=Annotators())
    assert_allclose(model.fit(X, pa.table(table)).coef_, model.fit(X, table).coef_)


@pytest.mark.parametrize("function", [cross_val_predict, review_labels])
def test_out_of_fold_tools_take_a_sparse_matrix(function):
    model, matrix = WeakLogisticRegression(), Z.to_numpy()
    expected = function(model, X, matrix)
    assert_array_equal(function(model, X, sparse.csr_array(matrix)), expected)


def test_the_models_of_a_path_share_no_parameter():
    model = WeakLogisticRegression(mixing=Independent(beta=0.1))
    first, second = model.fit_path(X, Z, [1, 2])
    first.set_params(mixing__beta=0.3)
    assert second.mixing.beta == 0.1


def test_likelihood_rows_of_many_classes_do_not_vanish():
    row = np.arange(3000) % 3 == 0
    assert_allclose(Independent(beta=0.3).likelihood([row]), [row])
