import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from tests.common import blobs
from weaksk import WeakLogisticRegression, aggregate_votes, vote_table
from weaksk.mixing import Annotators
from weaksk.model_selection import WeakStratifiedKFold, get_scorer

pytestmark = pytest.mark.filterwarnings("error")

X, _, y = blobs(1500)
rng = np.random.default_rng(0)
SURE = pd.DataFrame(rng.uniform(0.34, 1, (1500, 3)).round(3), columns=list("abc"))
VOTES = (
    y[:, None] + (rng.random((1500, 3)) > SURE) * rng.integers(1, 3, (1500, 3))
) % 3


def merged(confidence):
    return aggregate_votes(vote_table(VOTES, confidence=confidence))


def accuracy(proba):
    return np.mean(proba.idxmax(axis=1) == y)


def test_calibrated_scores_come_near_the_true_posterior():
    odds = np.log(2 * SURE / (1 - SURE).clip(1e-4)).to_numpy()[:, :, None]
    best = (odds * np.eye(3)[VOTES]).sum(axis=1).argmax(axis=1)
    assert accuracy(merged(SURE)) > np.mean(best == y) - 0.015
    assert accuracy(merged(SURE)) > accuracy(merged(None)) + 0.03


def test_random_scores_do_no_harm():
    assert (
        accuracy(merged(SURE[::-1].set_axis(SURE.index)))
        > accuracy(merged(None)) - 0.01
    )


@pytest.mark.parametrize(
    "scores", [100 * SURE, SURE**0.01, SURE.to_numpy(), SURE[list("cab")]]
)
def test_scale_overconfidence_and_layout_make_no_difference(scores):
    assert_allclose(merged(scores), merged(SURE), atol=1e-9)


def test_long_tables_and_saved_tables_give_the_same():
    long = VOTES.melt(ignore_index=False).assign(sure=SURE.melt()["value"].to_numpy())
    roles = {"annotator": "variable", "label": "value", "confidence": "sure"}
    table = vote_table(long, **roles)
    saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    assert (vote_table(saved) == table.to_numpy()).all(axis=None)
    for proba in aggregate_votes(long, **roles), aggregate_votes(saved):
        assert_allclose(proba, merged(SURE), atol=1e-9)


def test_each_source_is_believed_as_far_as_its_scores_deserve():
    scores = SURE.assign(b=rng.random(1500))[["a", "b"]]
    model = WeakLogisticRegression(mixing=Annotators())
    lines = model.fit(X, vote_table(VOTES, confidence=scores)).mixing_.score_lines_
    slopes = lines[:, 0, 0]
    assert slopes[0] > 0.5
    assert_allclose(slopes[1:], 0, atol=0.2)
    later = vote_table({"a": [0, 0]}, confidence={"a": [0.4, 0.99]})
    doubtful, sure = model.disambiguate(np.zeros((2, 4)), later)[:, 0]
    assert sure > doubtful + 0.2


@pytest.mark.parametrize("cv", [2, WeakStratifiedKFold(2, mixing=Annotators())])
def test_scored_votes_go_through_a_search(cv):
    table = vote_table(VOTES, confidence=SURE)[:300]
    model = WeakLogisticRegression(mixing=Annotators())
    scoring = get_scorer("neg_weak_log_loss")
    search = GridSearchCV(model, {"C": [1e-6, 1]}, cv=cv, scoring=scoring)
    assert search.fit(X[:300], table).best_params_ == {"C": 1}


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"a": [0.5, -0.1, None]}, "-0.1 in row 1, column 'a', is negative"),
        ({"a": ["high", 1, None]}, "'high' in row 0, column 'a', is not a number"),
        ({"a": [np.inf, 1, None]}, "is not a number"),
        ({"a": [200, 1, None]}, "is above 100"),
        ({"a": [1, 1, 0.5]}, "row 2, column 'a', belongs to no vote"),
        ({"b": [1, 1, None]}, "some of its columns"),
        ({"a": [1, 1]}, "got 2 rows"),
        (pd.DataFrame({"a": [1, 1, None]}, index=[2, 1, 0]), "index of the table"),
        ("sure", "confidence must"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(ValueError, match=message):
        vote_table({"a": ["x", "y", None]}, confidence=scores)


@pytest.mark.parametrize("n_sources", [1, 3])
def test_scores_that_follow_the_class_voted_for_do_no_harm(n_sources):
    votes = VOTES.iloc[:, :n_sources]
    scores = 0.1 * SURE[::-1].to_numpy()[:, :n_sources] + np.where(votes, 0.9, 0.5)
    model = WeakLogisticRegression(mixing=Annotators())
    scored, plain = (
        model.fit(X, table).predict_proba(X)
        for table in (vote_table(votes, confidence=scores), votes)
    )
    assert np.abs(scored - plain).mean() < 0.01
