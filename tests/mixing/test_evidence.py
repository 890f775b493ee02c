"""What the labels do and do not bear out: noise, stated rates, independence."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.common import blobs
from weaksk import WeakLogisticRegression, aggregate_votes, vote_table
from weaksk.inspection import review_labels
from weaksk.mixing import (
    Annotators,
    Independent,
    NoisyLabels,
    PositiveUnlabeled,
    QuasiIndependent,
    SemiSupervised,
)

pytestmark = pytest.mark.filterwarnings("error")


def two_classes(n_rows, share=0.5, distance=1.5):
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < share).astype(int)

    def flipped(rate):
        return y ^ (rng.random(n_rows) < rate)

    return rng.normal(size=(n_rows, 2)) + distance * y[:, None], y, flipped


def test_overlap_is_not_noise():
    X, y, _ = two_classes(10_000, distance=0.7)
    model = WeakLogisticRegression(mixing=NoisyLabels()).fit(X, y)
    assert model.mixing_.transition_.diagonal().min() > 0.96


def test_a_rare_class_is_not_condemned_in_review():
    X, y, flipped = two_classes(8000, 0.02, 1.5)
    seen = flipped(0.002)
    flags = review_labels(WeakLogisticRegression(), X, seen).sort_index()
    assert flags["probably_outside"][(y & seen) == 1].mean() < 0.25
    assert flags["probably_outside"][y != seen].mean() > 0.5


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (Independent(beta=0.2), Independent(beta=0.8), "mean size of a set"),
        (QuasiIndependent([0.1, 0.9]), QuasiIndependent([0.9, 0.1]), "mean size"),
        (SemiSupervised(0.2), SemiSupervised(0.8), "share of unlabelled rows"),
        (NoisyLabels(0.05), NoisyLabels(0.6), "share of labels with 0"),
        (NoisyLabels(0.1), NoisyLabels(0.9), "less often than a guess"),
        (PositiveUnlabeled(0.9), PositiveUnlabeled(0.02), "share of labelled rows"),
    ],
)
def test_stated_rates_that_the_labels_contradict(right, wrong, message):
    X, y, _ = two_classes(2000, 0.3)
    Z = right.sample(y, 2 if isinstance(right, PositiveUnlabeled) else 4, 0)
    WeakLogisticRegression(mixing=right).fit(X, Z)
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        WeakLogisticRegression(mixing=wrong).fit(X, Z)
    assert message in str(caught[0].message)


def test_copies_of_a_poor_labeller_count_once():
    X, y, flipped = two_classes(2000)
    poor = flipped(0.4)
    votes = pd.DataFrame(
        {"a": flipped(0.1), "b": flipped(0.1), **dict.fromkeys("cde", poor)}
    )
    table = (
        WeakLogisticRegression(mixing=Annotators()).fit(X, votes).mixing_.reliability_
    )
    assert_allclose(table["accuracy"], [0.9, 0.9, 0.6, 0.6, 0.6], atol=0.03)
    assert_allclose(table["weight"], [1, 1, 1 / 3, 1 / 3, 1 / 3], atol=0.05)
    assert list(map(set, table["moves_with"][1:3])) == [set(), {"d", "e"}]
    assert np.mean(aggregate_votes(votes).idxmax(axis=1) == y) > 0.87


def test_votes_alone_reach_the_posterior_under_the_true_rates():
    _, _, flipped = two_classes(20_000, 0.3)
    rates = np.array([0.05, 0.2, 0.3, 0.4])
    votes = pd.DataFrame(
        np.column_stack(list(map(flipped, rates))), index=range(5, 20_005)
    )
    odds = np.exp((2 * votes - 1) @ np.log(1 / rates - 1)) * 0.3 / 0.7
    proba = aggregate_votes(votes)
    assert proba.index.equals(votes.index)
    assert (proba[1] - odds / (1 + odds)).abs().mean() < 0.06
    assert_allclose(
        aggregate_votes(votes, class_prior=[3, 1]).mean(), [0.75, 0.25], 1e-3
    )


def test_a_worker_who_always_says_one_thing_does_not_flatten_the_shares():
    _, _, flipped = two_classes(3000, 0.1)
    votes = np.column_stack([flipped(0.25) for _ in range(4)] + [np.zeros(3000, int)])
    assert aggregate_votes(votes)[1].mean() == pytest.approx(0.1, abs=0.05)


def test_an_expert_a_noisy_column_and_coarse_labels_train_one_model():
    rng = np.random.default_rng(0)
    y, names = rng.integers(4, size=1500), np.array(["cat", "dog", "owl", "tit"])
    X = 2 * np.eye(4)[y] + rng.normal(size=(1500, 4))
    wide = {
        "expert": np.where(np.arange(1500) < 100, names[y], None),
        "legacy": names[
            np.where(rng.random(1500) < 0.4, rng.integers(4, size=1500), y)
        ],
        "coarse": np.where(y < 2, "pet", "not pet"),
    }
    votes = vote_table(wide, parents={"pet": ["cat", "dog"]}, negation="not ")
    model = WeakLogisticRegression(mixing=Annotators("expert")).fit(X, votes)
    assert model.mixing_.accuracy_[1] == pytest.approx(0.7, abs=0.04)
    assert np.mean(model.disambiguate(X, votes).argmax(axis=1) == y) > 0.93


def test_counts_of_votes_are_not_read_as_votes():
    counts = np.random.default_rng(0).multinomial(5, [0.5, 0.3, 0.2], 50)
    with pytest.raises(ValueError, match="counts of votes.*SoftLabels"):
        aggregate_votes(counts)


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [-1, 0, 1], ["ant", "bee", ["ant", "cat"]]]
)
def test_a_long_table_aggregates_like_its_vote_table(names):
    rng = np.random.RandomState(0)
    long = pd.DataFrame({"id": np.arange(400) % 97, "who": np.arange(400) % 7})
    long["vote"] = [names[k] for k in (long["id"] + (rng.rand(400) < 0.2)) % 3]
    long = long.sample(frac=1, random_state=0)
    roles = {"item": "id", "annotator": "who", "label": "vote", "missing": -1}
    expected = aggregate_votes(vote_table(long, **roles))
    pd.testing.assert_frame_equal(aggregate_votes(long, **roles), expected)
    with pytest.raises(ValueError, match="Repeated votes"):
        aggregate_votes(pd.concat([long, long]), **roles)


def test_a_long_table_is_never_made_wide():
    line = np.arange(60_000)
    long = pd.DataFrame({"id": line // 3, "who": line % 10_000, "vote": line // 3 % 2})
    tracemalloc.start()
    proba = aggregate_votes(long, item="id", annotator="who", label="vote")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (proba.idxmax(axis=1) == proba.index % 2).all()
    assert peak < 20_000 * 10_000 / 4


@pytest.mark.parametrize("beta", [0.1, 0.7])
def test_true_rates_are_not_doubted_where_many_sets_hold_every_class(beta):
    X, _, y = blobs(3000)
    mixing = Independent(beta=beta)
    model = WeakLogisticRegression(mixing=mixing).fit(X, mixing.sample(y, 3, 0))
    assert model.score(X, y) > 0.9
