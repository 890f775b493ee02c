import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.common import blobs
from weaksk import (
    WeakKernelLogisticRegression,
    WeakLinearClassifier,
    WeakLogisticRegression,
    aggregate_votes,
)
from weaksk.inspection import plan_checks
from weaksk.mixing import Annotators

pytestmark = pytest.mark.filterwarnings("error")


def crowd(y, accuracies, share=0.5, seed=0):
    """Workers who see a share of the rows, and whose mistakes name the next class."""
    rng = np.random.default_rng(seed)
    shape = len(y), len(accuracies)
    votes = (y[:, None] + (rng.random(shape) > accuracies)) % (y.max() + 1)
    return np.where(rng.random(shape) < share, votes, -1)


def rule(y, target, on_target, elsewhere, seed):
    rate = np.where(y == target, on_target, elsewhere)
    return np.where(np.random.default_rng(seed).random(len(y)) < rate, target, -1)


def learn(X, votes, trusted=None, **options):
    return WeakLogisticRegression(mixing=Annotators(trusted), **options).fit(X, votes)


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


@pytest.mark.parametrize(("share", "spread"), [(0.7, 1), (0.15, 3)])
def test_confusion_matrices_are_recovered(share, spread):
    X, _, y = blobs(round(2500 / share), spread=spread)
    truth = np.array([0.95, 0.8, 0.7, 0.55, 0.3])
    mixing = learn(X, crowd(y, truth, share)).mixing_
    expected = [a * np.eye(3) + (1 - a) * np.roll(np.eye(3), 1, 0) for a in truth]
    assert_allclose(mixing.confusion_, expected, atol=0.06)
    assert_allclose(mixing.reliability_["accuracy"], truth, atol=0.03)
    assert set(mixing.kinds_) == {"worker"}


def test_a_single_labeller_is_judged_by_the_features():
    X, _, y = blobs(2000)
    model = learn(X, crowd(y, [0.7], share=1))
    assert model.mixing_.accuracy_ == pytest.approx([0.7], abs=0.04)


def test_likelihood_and_score_by_hand():
    X, _, y = blobs(300)
    model = learn(X, crowd(y, [0.9, 0.8, 0.7]))
    T = model.mixing_.confusion_
    votes = np.array([[0, 0, 2], [-1, 1, -1], [-1, -1, -1]])
    expected = [T[0, 0] * T[1, 0] * T[2, 2], T[1, 1], np.ones(3)]
    assert_allclose(model.mixing_.likelihood(votes), expected)
    assert model.score(9 * np.eye(3, 4), votes) == pytest.approx((2 / 3 + 1) / 2)


def test_idle_labellers_rows_without_votes_and_three_bad_votes_do_no_harm():
    X, _, y = blobs(600)
    votes = crowd(y, [0.8, 0.8, 0.8])
    few = np.full((600, 2), -1)
    few[np.flatnonzero(y == 0)[:3], 0] = 2
    voted = (np.c_[votes, few] >= 0).any(axis=1)
    plain, model = learn(X[voted], votes[voted]), learn(X, np.c_[votes, few])
    assert np.mean(model.predict(X) == plain.predict(X)) > 0.99
    table = model.mixing_.reliability_
    assert table["votes"].tolist()[3:] == [3, 0]
    assert set(table["kind"]) == {"worker"}
    assert 0.3 < table["accuracy"][3] < 0.6
    assert np.isnan(table["accuracy"][4])


def test_which_rows_a_worker_skips_says_nothing():
    X, _, y = blobs(900)
    votes = crowd(y, [0.8, 0.8, 0.8], share=0.9)
    votes[y == 0, 0] = -1
    model = learn(X, votes)
    assert_allclose(
        model.mixing_.likelihood([[-1, 1, -1]])[0], model.mixing_.confusion_[1, 1]
    )
    assert accuracy(model, X, y) > 0.93


def test_rules_are_told_from_workers_and_a_bad_one_is_found_out():
    X, _, y = blobs(2000)
    rules = [rule(y, k % 3, 0.4, 0.02, seed=k + 1) for k in range(6)]
    votes = np.column_stack([*rules, rule(y, 0, 0.7, 0.7, 9), crowd(y, [0.8], 0.1)])
    model = learn(X, votes)
    table = model.mixing_.reliability_
    assert table["kind"].tolist() == ["rule"] * 7 + ["worker"]
    right = (votes == y[:, None]).sum(axis=0) / (votes >= 0).sum(axis=0)
    assert_allclose(table["accuracy"], right, atol=0.1)
    assert accuracy(model, X, y) > 0.93


def test_rules_for_one_class_speak_by_their_silence():
    X, _, y = blobs(1000, n_classes=2)
    votes = np.column_stack([rule(y, 1, 0.4, 0.02, seed) for seed in (1, 2, 3)])
    assert accuracy(learn(X, votes, classes=[0, 1]), X, y) > 0.93
    with pytest.raises(ValueError, match="classes="):
        learn(X, np.where(votes < 0, None, "yes"))


@pytest.mark.parametrize("family", [WeakLogisticRegression, WeakLinearClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_answers_correct_a_crowd_that_is_mostly_wrong(n_classes, family):
    """Only a sheet tells so many contrary answers from a search for mistakes."""
    X, _, y = blobs(900, n_classes)
    votes = pd.DataFrame(crowd(y, [0.15, 0.2, 0.25], 0.8), columns=list("abc"))
    assert accuracy(learn(X, votes), X, y) < 0.2
    proba = np.full((900, n_classes), 1 / n_classes)
    sheet = plan_checks(votes, proba, 45, mixing=Annotators(), random_state=0)
    sheet["true_class"] = y[sheet["row"]]
    model = family(mixing=Annotators()).fit(X, votes, checked=sheet)
    assert accuracy(model, X, y) > 0.93
    votes["expert"] = np.where(np.arange(900) < 45, y, -1)
    model = family(mixing=Annotators("expert")).fit(X, votes)
    assert_array_equal(model.disambiguate(-X, votes)[:45], np.eye(n_classes)[y[:45]])
    assert_array_equal(model.mixing_.confusion_[3], np.eye(n_classes))


def test_one_busy_contrarian_does_not_swap_the_classes():
    X, _, y = blobs(1000, 4)
    model = learn(X, np.c_[crowd(y, [0.8, 0.7, 0.7]), (y + 1) % 4])
    assert accuracy(model, X, y) > 0.9
    assert model.mixing_.accuracy_[3] < 0.05


def test_one_trusted_vote_does_not_swap_the_classes():
    X, _, y = blobs(400, n_classes=2)
    votes = np.c_[crowd(y, [0.8] * 3, 1), np.full(400, -1)]
    votes[0] = [1 - y[0]] * 3 + [y[0]]
    assert accuracy(learn(X, votes, trusted=3), X, y) > 0.95


def test_virtual_labels_are_unbiased():
    X, _, y = blobs(6000)
    votes = crowd(y, [0.75, 0.7, 0.6])
    voted = (votes >= 0).any(axis=1)
    virtual = learn(X, votes).mixing_.virtual_labels(votes)
    means = [virtual[voted & (y == k)].mean(axis=0) for k in range(3)]
    assert_allclose(means, np.eye(3), atol=0.05)


def test_later_tables_are_matched_by_name_and_may_have_new_labellers():
    X, _, y = blobs(300)
    votes = pd.DataFrame(crowd(y, [0.9, 0.7, 0.6]), columns=list("abc"))
    model = pickle.loads(pickle.dumps(learn(X, votes)))
    expected = model.disambiguate(X, votes)
    assert_allclose(model.disambiguate(X, votes[list("cab")].assign(d=-1)), expected)
    assert_allclose(model.disambiguate(X, votes.to_numpy()), expected)
    stranger = model.mixing_.likelihood(pd.DataFrame({"d": [0, 1, 2]}))
    assert_allclose(stranger.diagonal(), 0.73, atol=0.12)
    with pytest.raises(ValueError, match="2 unnamed columns for 3 labellers"):
        model.score(X, votes.to_numpy()[:, :2])


def test_lone_votes_and_useless_features_warn():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="cannot be identified"):
        learn(rng.normal(size=(300, 3)), rng.integers(3, size=(300, 1)))


def test_memory_follows_the_votes():
    n_rows, n_labellers, n_classes = 4000, 500, 10
    X, _, y = blobs(n_rows, n_classes, 10)
    votes = crowd(y, [0.8] * n_labellers, 2 / n_labellers).astype(np.int8)
    tracemalloc.start()
    learn(X, votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_rows * n_labellers * n_classes  # a byte for each would be more


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        ([[0, 0], [1, 1]], {"trusted": "expert"}, "trusted names 'expert'"),
        ([[0, 0], [1, 0]], {"trusted": [0, 1]}, "disagree in row 1"),
        ([[0, 5], [1, 1]], {"classes": [0, 1]}, "not in classes: '5'"),
        ([[0.2, 0.8], [1, 0]], {}, "continuous"),
        ([[-1, -1], [-1, -1]], {"classes": [0, 1]}, "no informative row"),
        ([[0, 1]], {}, "inconsistent numbers"),
        (pd.DataFrame([[0, 1], [1, 0]], columns=["a", "a"]), {}, "more than one"),
    ],
)
def test_bad_input(votes, options, message):
    with pytest.raises(ValueError, match=message):
        learn([[0], [1]], votes, **options)


def test_there_is_no_one_matrix():
    with pytest.raises(ValueError, match="confusion_"):
        Annotators().to_matrix(3)


def test_the_m_step_counts_what_known_classes_show():
    X, _, y = blobs(3000)
    votes = np.c_[crowd(y, [0.9, 0.6]), rule(y, 0, 0.5, 0.2, 1)]
    mixing = learn(X, votes).mixing_
    rated = mixing.m_step(mixing.read(votes), np.ones(3000), np.eye(3)[y])
    right = (votes == y[:, None]).sum(axis=0) / (votes >= 0).sum(axis=0)
    assert_allclose(rated.reliability_["accuracy"], right, atol=0.01)
    assert_allclose(rated.class_prior_, 1 / 3, atol=0.03)


def test_trusted_votes_for_one_class_are_split_off_as_answers():
    votes = pd.DataFrame(
        {"crowd": list("abca"), "expert": ["b", "", '["a", "c"]', "a"]}
    )
    mixing = Annotators("expert").resolve(labels := Annotators().read(votes))
    rest, answers = mixing._split_answers(labels)
    assert answers.tolist() == [1, -1, -1, 0]
    assert rest.values.per_row.tolist() == [1, 1, 2, 1]


def test_a_source_is_not_rated_by_a_classifier_that_has_learned_its_mistakes():
    X, _, y = blobs(600)
    regional = np.where(X[:, 3] > 0.5, (y + 1) % 3, y)
    model = WeakKernelLogisticRegression(mixing=Annotators())
    model.fit(X, np.c_[regional, crowd(y, [0.85], 1)])
    assert model.mixing_.accuracy_[0] == pytest.approx(np.mean(regional == y), abs=0.12)


@pytest.mark.parametrize(("share", "slips"), [(1, 0), (0.4, 0), (1, 0.03)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_workers_with_one_answer_do_not_spoil_good_ones(n_classes, share, slips):
    y, rng = np.arange(1500) % n_classes, np.random.default_rng(1)
    good = crowd(y, [0.75] * 5, 1)
    lazy = np.where(rng.random((1500, 3)) < share, rng.random((1500, 3)) < slips, -1)
    alone, joined = (
        np.mean(aggregate_votes(votes).idxmax(axis=1) == y)
        for votes in (good, np.c_[good, lazy])
    )
    assert joined > alone - 0.01


def test_stated_shares_rate_the_rules():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.1).astype(int)
    X = rng.normal(size=(3000, 2)) + y[:, None]
    votes = np.c_[rule(y, 1, 0.9, 0.25, 1), rule(y, 0, 0.3, 0.05, 2)]
    mixing = learn(X, votes, class_prior=[0.9, 0.1]).mixing_
    assert_allclose(mixing.class_prior_, [0.9, 0.1])
    right = (votes == y[:, None]).sum(axis=0) / (votes >= 0).sum(axis=0)
    assert_allclose(mixing.accuracy_, right, atol=0.1)


def test_answers_put_a_mostly_wrong_crowd_right_without_features():
    y = np.arange(900) % 3
    votes = crowd(y, [0.1] * 3, 1)
    proba = np.full((900, 3), 1 / 3)
    sheet = plan_checks(votes, proba, 45, mixing=Annotators(), random_state=0)
    sheet["true_class"] = y[sheet["row"]]
    assert np.mean(aggregate_votes(votes, checked=sheet).idxmax(axis=1) == y) > 0.93


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("sought", ["mistakes", "one class"])
def test_trusted_votes_on_sought_rows_do_no_harm_without_features(n_classes, sought):
    y = np.random.default_rng(1).integers(n_classes, size=1500)
    votes = crowd(y, [0.8] * 3, 1)
    is_right = aggregate_votes(votes).idxmax(axis=1) == y
    rows = np.flatnonzero(~is_right if sought == "mistakes" else y == 0)[:40]
    votes = np.c_[votes, np.where(np.isin(np.arange(1500), rows), y, -1)]
    labels = aggregate_votes(votes, mixing=Annotators(3)).idxmax(axis=1)
    assert (labels == y)[rows].all()
    assert np.mean(labels == y) >= is_right.mean() - 0.005


def test_a_few_workers_do_not_take_a_rare_class_for_a_habit():
    for seed in range(8):
        y = (np.random.default_rng(100 + seed).random(250) < 0.13).astype(int)
        votes = crowd(y, [0.7] * 3, 1, seed)
        majority = np.mean((votes.sum(axis=1) >= 2) == y)
        proba = aggregate_votes(np.array(["common", "rare"])[votes]).to_numpy()
        assert np.mean(proba.argmax(axis=1) == y) > majority - 0.03


def test_answers_on_the_doubtful_rows_do_not_discredit_the_crowd():
    y = np.arange(2000) % 2
    votes = crowd(y, [0.8] * 4, 1)
    is_tied = votes.sum(axis=1) == 2
    votes = np.c_[votes, np.where(is_tied, y, -1)]
    labels = aggregate_votes(votes, mixing=Annotators(4)).idxmax(axis=1)
    assert (labels == y)[is_tied].all()
    assert np.mean(labels == y) > 0.96


def test_three_votes_show_a_pattern_of_mistakes_that_the_majority_misses():
    y = np.arange(3000) % 3
    labels = aggregate_votes(crowd(y, [0.7] * 3, 1)).idxmax(axis=1)
    assert np.mean(labels == y) > 0.95  # Only where all three err is it wrong: 0.973.


def test_three_good_workers_among_twenty_who_guess():
    y, rng = np.arange(1000) % 4, np.random.default_rng(1)
    votes = np.c_[crowd(y, [0.9] * 3, 1), rng.integers(4, size=(1000, 20))]
    assert np.mean(aggregate_votes(votes).idxmax(axis=1) == y) > 0.95


def test_three_voters_do_not_inflate_a_rare_class():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.05).astype(int)
    X = rng.normal(size=(3000, 2)) + 2 * y[:, None]
    model = learn(X, crowd(y, [0.75] * 3, 1, seed=1))
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.05, abs=0.03)


def test_lone_votes_are_taken_as_they_are_without_features():
    votes = np.full((1000, 5), -1)
    votes[np.arange(1000), np.arange(1000) % 5] = y = np.arange(1000) < 80
    assert_array_equal(aggregate_votes(votes).idxmax(axis=1), y)


def test_a_listed_class_that_no_rule_names_is_learned_from_silence():
    X, _, y = blobs(1500, 4, spread=3.5)
    votes = np.column_stack([rule(y, k % 3, 0.8, 0.01, k + 1) for k in range(6)])
    model = learn(X, votes, classes=range(4))
    assert accuracy(model, X[y == 3], 3) > 0.9
    assert accuracy(model, X, y) > 0.95


@pytest.mark.parametrize("family", [WeakLogisticRegression, WeakLinearClassifier])
def test_partial_fit_rates_old_and_new_labellers(family):
    X, _, y = blobs(3000)
    votes = pd.DataFrame(crowd(y, [0.8, 0.8, 0.8, 0.34], 1), columns=list("abcd"))
    votes["rule"] = rule(y, 0, 0.5, 0.02, 1)
    model = family(mixing=Annotators()).fit(X[:300], votes.loc[:299, :"c"])
    for rows in np.split(np.arange(300, 3000), 9):
        model.partial_fit(X[rows], votes.iloc[rows, ::-1])
    table = model.mixing_.reliability_.loc[votes.columns]
    assert table["kind"].tolist() == ["worker"] * 4 + ["rule"]
    assert table["votes"].tolist()[:4] == [3000, 3000, 3000, 2700]
    assert_allclose(table["accuracy"], [0.8, 0.8, 0.8, 0.34, 0.93], atol=0.03)
    assert accuracy(model, X, y) > 0.93
