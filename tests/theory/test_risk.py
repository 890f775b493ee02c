import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax

from tests import brute_force as bf
from weaksk.losses import Savage
from weaksk.losses._names import LOSSES
from weaksk.mixing import Independent
from weaksk.theory import (
    equivalent_loss,
    estimation_error,
    expected_loss,
    is_convex,
    posterior_limit,
)

PAIR = bf.Y20, bf.M20
MINIMISER = [0.465, 0.285, 0.25]
BASE_LOSSES = [name for name in LOSSES if not name.startswith("mean_candidate")]


def minimise_on_simplex(function):
    return minimize(
        lambda p: function(p.clip(0) / p.clip(0).sum()),
        np.full(3, 1 / 3),
        method="SLSQP",
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-13,
    ).x


@pytest.mark.parametrize("Y", [bf.Y20, "quasi_independent"])
@pytest.mark.parametrize(
    ("loss", "least", "at_eta"),
    [
        ("square", 0.64005, 0.681),
        ("brier", 0.64005, 0.681),
        ("log", 1.0603832395, 1.1410579574),
    ],
)
def test_the_example_of_figure_1(Y, loss, least, at_eta):
    assert_allclose(posterior_limit(Y, bf.M20, bf.ETA20, loss), MINIMISER)
    assert estimation_error(Y, bf.M20, bf.ETA20, loss) == pytest.approx(0.04095)
    values = expected_loss(Y, bf.M20, bf.ETA20, [MINIMISER, bf.ETA20], loss)
    assert_allclose(values, [least, at_eta], atol=1e-10)


def test_candidates_under_independent_labels():
    limit = posterior_limit(
        "candidates", Independent(0.8, 0.2).to_matrix(3), [0.5, 0.3, 0.2]
    )
    assert_allclose(limit, np.array([25, 19, 16]) / 60)


def test_erratum_the_error_formula_holds_only_inside_the_simplex():
    eta = np.array([0.8, 0.1, 0.1])
    assert_allclose(posterior_limit(*PAIR, eta), [0.735, 0.265, 0], atol=1e-12)
    printed = ((eta - bf.Y20 @ bf.M20 @ eta) ** 2).sum()
    assert estimation_error(*PAIR, eta) == pytest.approx(0.04145)
    assert printed > 0.1
    with pytest.raises(ValueError, match="unbounded below"):
        posterior_limit(*PAIR, eta, "log")
    assert expected_loss(*PAIR, eta, [0.7, 0.3, 1e-200], "log") < -50


def test_erratum_a_proper_loss_can_misrank_under_the_calibrated_form():
    weights = np.array([1, 10, 1])
    brier = Savage(lambda p: -(p**2) @ weights, lambda p: -2 * weights * p)
    eta, identity = [0.5, 0.45, 0.05], np.eye(3)

    def minimiser(G):
        return minimise_on_simplex(lambda p: expected_loss(G, identity, eta, p, brier))

    assert_allclose(minimiser(identity), eta, atol=1e-5)
    assert_allclose(minimiser(2 * identity - 1 / 3), [5 / 11, 6 / 11, 0], atol=1e-5)


@pytest.mark.parametrize("Y", [bf.Y20, 3 * bf.Y20, bf.Y20 + 0.1])
def test_the_limit_minimises_the_expected_loss(Y):
    etas = np.random.default_rng(0).dirichlet(np.full(3, 0.5), 5)
    for eta, limit in zip(etas, posterior_limit(Y, bf.M20, etas), strict=True):
        found = minimise_on_simplex(
            lambda p, eta=eta: expected_loss(Y, bf.M20, eta, p, "square")
        )
        assert_allclose(limit, found, atol=1e-5)


@pytest.mark.parametrize("name", BASE_LOSSES)
def test_equivalent_loss_is_the_mean_over_weak_labels(name):
    scores = np.array([0.3, -1.2, 0.8])
    weak = LOSSES[name].value_and_gradient(np.tile(scores, (6, 1)), bf.Y20.T)[0]
    assert_allclose(equivalent_loss(*PAIR, loss=name, scores=scores), bf.M20.T @ weak)


def test_proba_and_scores_agree():
    scores = np.array([[0.3, -1.2, 0.8], [0, 0, 2]])
    assert_allclose(
        expected_loss(*PAIR, bf.ETA20, softmax(scores, axis=1)),
        expected_loss(*PAIR, bf.ETA20, scores=scores),
    )


@pytest.mark.parametrize("name", BASE_LOSSES)
@pytest.mark.parametrize(
    "label", [(1, 0.5, 0), (1, 1, -1), (2, 0.2, -1), (1, -1, -0.5), (1, 1, -2)]
)
def test_is_convex_agrees_with_a_search_for_a_chord_below_the_loss(name, label):
    rng = np.random.default_rng(0)
    centres, steps = rng.normal(0, 3, (5000, 3)), rng.normal(0, 0.3, (5000, 3))
    targets = np.tile(np.array(label, dtype=float), (5000, 1))
    left, middle, right = (
        LOSSES[name].value_and_gradient(centres + side * steps, targets)[0]
        for side in (-1, 0, 1)
    )
    convex = (left + right - 2 * middle).min() > -1e-9
    assert is_convex(np.c_[np.eye(3), label], name) == convex


def test_only_non_negative_labels_keep_every_loss_convex():
    assert is_convex(bf.all_patterns(3).T)
    assert is_convex(bf.Y20 + 1)
    assert not is_convex(bf.Y20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: posterior_limit(*PAIR, [0.5, 0.5]), "3 classes"),
        (lambda: posterior_limit(*PAIR, [0.5, 0.5, 0.5]), "sum to 1"),
        (lambda: posterior_limit(*PAIR, [1.5, -0.5, 0]), "non-negative"),
        (lambda: posterior_limit(*PAIR, bf.ETA20, "ova_hinge"), "no probabilities"),
        (lambda: posterior_limit(bf.Y20 - 1, bf.M20, bf.ETA20), "no positive sum"),
        (lambda: expected_loss(*PAIR, bf.ETA20), "either proba or scores"),
        (lambda: expected_loss(*PAIR, np.eye(3), np.eye(3)[:2]), "as many of each"),
        (lambda: equivalent_loss(*PAIR, bf.ETA20, "ova_hinge"), "Pass scores="),
        (lambda: is_convex(bf.Y20, "mean_candidate"), "not a virtual label times"),
        (lambda: is_convex(bf.Y20, "huber"), "Unknown loss"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
