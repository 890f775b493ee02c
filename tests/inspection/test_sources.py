import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import blobs
from weaksk import WeakLogisticRegression
from weaksk.inspection._sources import review_sources
from weaksk.mixing import Annotators

X, _, y = blobs(900, spread=1.5)
rng = np.random.default_rng(0)
seen = (y[:, None] + (rng.random((900, 3)) > [0.95, 0.8, 0.6])) % 3
votes = pd.DataFrame(
    np.where(rng.random((900, 3)) < 0.8, seen, -1), columns=list("abc")
)
votes = votes.assign(rule=np.where(X[:, 0] > 1.5, 0, -1), never=-1)


def test_every_column_against_its_definition():
    model = make_pipeline(StandardScaler(), WeakLogisticRegression(mixing=Annotators()))
    table = review_sources(model.fit(X, votes), X, votes)

    def best(votes):
        return model[-1].disambiguate(model[0].transform(X), votes).argmax(axis=1)

    for name, own in votes.items():
        others = votes.drop(columns=name)
        expected = [
            own >= 0,
            (own >= 0) & (others >= 0).any(axis=1),
            (own >= 0) & ((others >= 0) & others.ne(own, axis=0)).any(axis=1),
            best(others) != best(votes),
        ]
        assert_allclose(table.loc[name].drop("accuracy"), np.mean(expected, axis=1))
    assert_allclose(table["accuracy"][:3], [0.95, 0.8, 0.6], atol=0.08)
    assert np.isnan(table["accuracy"]["never"])


def test_it_needs_a_model_of_votes_and_the_same_rows():
    with pytest.raises(ValueError, match="Annotators"):
        review_sources(WeakLogisticRegression().fit(X, y), X, votes)
    model = WeakLogisticRegression(mixing=Annotators()).fit(X, votes)
    with pytest.raises(ValueError, match="inconsistent"):
        review_sources(model, X[:5], votes)
