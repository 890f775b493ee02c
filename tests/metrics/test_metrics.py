import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import norm
from sklearn.metrics import accuracy_score, log_loss

from weaksk.metrics import (
    accuracy_bounds,
    approximated_accuracy,
    covering_rate,
    unbiased_accuracy,
    virtual_brier,
    weak_log_loss,
)
from weaksk.mixing import (
    Annotators,
    Complementary,
    Independent,
    Likelihoods,
    NoisyLabels,
    QuasiIndependent,
    SemiSupervised,
    SoftLabels,
    Tabulated,
)

METRICS = [
    accuracy_bounds,
    approximated_accuracy,
    covering_rate,
    unbiased_accuracy,
    virtual_brier,
    weak_log_loss,
]
STATED = [
    Independent(beta=0.4),
    Independent(alpha=0.8, beta=0.3),
    Independent(alpha=[0.9, 0.8, 0.7], beta=[0.1, 0.3, 0.2]),
    QuasiIndependent([0.3, 0.4, 0.3]),
    QuasiIndependent([[0.5, 0.5, 0], [0.1, 0.6, 0.3], [0.8, 0.1, 0.1]]),
    Complementary(),
    NoisyLabels(rate=[0.1, 0.2, 0.3]),
    SemiSupervised(0.6),
    SemiSupervised([0.2, 0.5, 0.8]),
    Tabulated(
        [[0.5, 0, 0], [0, 0.6, 0], [0, 0, 1], [0.5, 0.4, 0]],
        [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]],
    ),
]

rng = np.random.RandomState(0)
y = rng.randint(3, size=60)
Z = QuasiIndependent([0.5, 0.5]).sample(y, 3, 0)
proba = rng.dirichlet(np.ones(3), 60)
weight = rng.randint(4, size=60)


def value(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize(
    ("metric", "row", "expected"),
    [
        (weak_log_loss, [0.9, 0.1, 0], 0),
        (weak_log_loss, [0.4, 0.4, 0.2], -np.log(0.8)),
        (weak_log_loss, [0, 0, 1], 36.04365),
        (approximated_accuracy, [0.6, 0.2, 0.2], 0.75),
        (approximated_accuracy, [0.2, 0.2, 0.6], 0),
        (approximated_accuracy, [0, 0, 1], 0),
        (virtual_brier, [0.5, 0.3, 0.2], 0.18),
    ],
)
def test_values_by_hand(metric, row, expected):
    assert metric([[1, 1, 0]], [row]) == pytest.approx(expected)


def test_log_loss_uses_the_stated_likelihood():
    mixing = Independent(alpha=[0.9, 0.8, 0.7], beta=[0.1, 0.3, 0.2])
    loss = weak_log_loss([[1, 1, 0]], [[0.5, 0.3, 0.2]], mixing=mixing)
    assert loss == pytest.approx(-np.log(0.5 * 0.081 + 0.3 * 0.168 + 0.2 * 0.012))


def test_clean_labels_give_the_ordinary_scores():
    options = {"sample_weight": weight}
    predicted = proba.argmax(axis=1)
    accuracy = pytest.approx(accuracy_score(y, predicted, **options))
    assert covering_rate(y, predicted, **options) == accuracy
    assert accuracy_bounds(y, predicted, **options) == (accuracy, accuracy)
    assert unbiased_accuracy(y, predicted, **options).estimate == accuracy
    assert approximated_accuracy(y, proba, **options) == accuracy
    assert weak_log_loss(y, proba, **options) == pytest.approx(
        log_loss(y, proba, **options)
    )
    brier = np.average(((proba - np.eye(3)[y]) ** 2).sum(axis=1), weights=weight)
    assert virtual_brier(y, proba, **options) == pytest.approx(brier)


@pytest.mark.parametrize("n_hits", [30, 60])
def test_clean_labels_give_the_agresti_coull_interval(n_hits):
    predicted = np.where(np.arange(60) < n_hits, y, (y + 1) % 3)
    z = norm.ppf(0.95)
    centre = (n_hits + z**2 / 2) / (60 + z**2)
    half = z * np.sqrt(centre * (1 - centre) / (60 + z**2))
    _, low, high = unbiased_accuracy(y, predicted, confidence=0.9)
    assert (low, high) == pytest.approx((centre - half, min(1, centre + half)))


@pytest.mark.parametrize("metric", METRICS)
class TestEveryMetric:
    @pytest.mark.parametrize("mixing", [None, Independent(beta=0.3)])
    def test_unlabelled_rows_change_nothing(self, metric, mixing):
        more = np.vstack([Z, np.ones((5, 3)), np.zeros((5, 3))])
        result = metric(more, np.vstack([proba, proba[:10]]), mixing=mixing)
        assert result == pytest.approx(metric(Z, proba, mixing=mixing))

    def test_weights_equal_repeats(self, metric):
        rows = np.repeat(np.arange(60), weight)
        weighted = metric(Z, proba, mixing=Independent(), sample_weight=weight)
        repeated = metric(Z[rows], proba[rows], mixing=Independent())
        assert value(weighted) == pytest.approx(value(repeated))

    def test_container_and_column_order_change_nothing(self, metric):
        expected = pytest.approx(metric(Z, proba))
        names, order = np.array(["a", "b", "c"]), [2, 0, 1]
        frame = pd.DataFrame(Z[:, order], columns=names[order])
        assert metric(sparse.csr_array(Z), proba) == expected
        assert metric([set(names[row > 0]) for row in Z], proba) == expected
        assert metric(frame, proba) == expected
        assert metric(Z[:, order], proba, classes=names[order]) == expected
        assert (
            metric(frame, pd.DataFrame(proba[:, order], columns=names[order]))
            == expected
        )

    def test_bad_input(self, metric):
        with pytest.raises(ValueError, match="no informative row"):
            metric(np.ones((60, 3)), proba)
        with pytest.raises(ValueError, match="inconsistent numbers"):
            metric(Z, proba[:-1])
        with pytest.raises(ValueError, match="has 3 classes"):
            metric(Z, proba[:, :2])
        with pytest.raises(ValueError, match="must hold probabilities"):
            metric(Z, np.log(proba))
        with pytest.raises(ValueError, match="Negative"):
            metric(Z, proba, sample_weight=-weight)


@pytest.mark.parametrize("mixing", [*STATED, None], ids=repr)
def test_expectation_over_all_patterns_is_the_score_on_true_classes(mixing):
    source = mixing or QuasiIndependent([[0.5, 0.5], [0.1, 0.9], [1, 0]])
    M, patterns = source.to_matrix(3)
    # Each class has its own prediction, so that no bias can cancel.
    prior, rows = (
        np.array([0.5, 0.3, 0.2]),
        np.array([[6, 3, 1], [5, 1, 4], [1, 2, 7]]) / 10,
    )
    labels, predicted = np.repeat(patterns, 3, axis=0), np.tile(rows, (len(M), 1))
    options = {"mixing": mixing, "sample_weight": (M * prior).ravel()}
    brier = prior @ ((rows - np.eye(3)) ** 2).sum(axis=1)
    assert unbiased_accuracy(labels, predicted, **options)[0] == pytest.approx(0.7)
    assert virtual_brier(labels, predicted, **options) == pytest.approx(brier)


@pytest.mark.parametrize("mixing", [STATED[1], STATED[5], STATED[8]], ids=repr)
def test_interval_covers_at_its_level(mixing):
    rng = np.random.RandomState(0)
    covered = []
    for _ in range(300):
        truth = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
        predicted = (truth + (rng.rand(200) > 0.75)) % 3
        labels = mixing.sample(truth, 3, rng)
        _, low, high = unbiased_accuracy(labels, predicted, mixing=mixing)
        covered.append(low <= 0.75 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("mixing", [Independent(), QuasiIndependent()], ids=repr)
def test_missing_labels_do_not_reach_the_estimate_through_a_rate(mixing):
    more = np.vstack([Z, np.ones((60, 3))])
    result = unbiased_accuracy(more, np.r_[y, y], mixing=mixing)
    assert result == pytest.approx(unbiased_accuracy(Z, y))


def test_bounds_are_the_extremes_over_all_possible_truths():
    predicted = proba[:9].argmax(axis=1)
    truths = itertools.product(*map(np.flatnonzero, Z[:9]))
    accuracies = [np.mean(predicted == truth) for truth in truths]
    assert accuracy_bounds(Z[:9], predicted) == (min(accuracies), max(accuracies))
    assert accuracy_bounds(y, y, mixing=NoisyLabels(0.1)) == (0, 1)


def test_votes_and_real_rows_earn_part_credit():
    votes = [[0, 0, 1], [1, -1, -1], [-1, -1, -1]]
    assert covering_rate(votes, [0, 0, 0], mixing=Annotators()) == pytest.approx(1 / 3)
    for mixing in (Likelihoods(), SoftLabels()):
        assert covering_rate([[0.2, 0.8]], [0], mixing=mixing) == 0.25


def test_a_class_that_is_only_predicted_is_a_miss():
    assert covering_rate(["a", "b"], ["a", "c"]) == 0.5
    with pytest.raises(ValueError, match="classes="):
        covering_rate([[1, 0], [0, 1]], ["a", "b"])


def test_unknown_noise_is_not_taken_for_none():
    with pytest.raises(ValueError, match="mixing_ of a fitted"):
        unbiased_accuracy(y, y, mixing=NoisyLabels())


def test_learned_rates_come_with_a_warning():
    with pytest.warns(UserWarning, match="leaves out their error"):
        unbiased_accuracy(np.column_stack([y, y, y[::-1]]), y, mixing=Annotators())


def test_confidence_is_a_probability():
    with pytest.raises(ValueError, match="between 0 and 1"):
        unbiased_accuracy(y, y, confidence=95)
