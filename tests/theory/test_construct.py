import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

from tests import brute_force as bf
from weaksk.theory import ambiguity_labels, check_calibration, find_virtual_labels

KINDS = ["unbiased", "proper", "calibrated"]
PATTERNS = bf.all_patterns(3)
FREE_RATES = np.random.default_rng(0).uniform(0.05, 0.6, (8, 3))
SHARED_RATES = [0.1, 0.25, 0.4, 0.6]
V_PAIRS = np.hstack([bf.scenario("E", 0), bf.scenario("E", 1)])[1:-1]


@pytest.mark.parametrize("U", [[0, 1, 2, 0, 1, 2], np.tile(np.eye(3), (2, 1))])
def test_ambiguity_labels_of_singletons_and_pairs(U):
    expected = [[1, 0, 0, 1, 1, -1], [0, 1, 0, 1, -1, 1], [0, 0, 1, -1, 1, 1]]
    assert_allclose(ambiguity_labels(V_PAIRS, U), expected, atol=1e-12)


@pytest.mark.parametrize("c", range(2, 9))
def test_ambiguity_labels_are_unbiased_on_the_spans(c):
    rng = np.random.default_rng(c)
    V = rng.dirichlet(np.ones(3 * c), 2 * c).T
    share = rng.random(c)
    M = V[:, :c] * share + V[:, c:] * (1 - share)
    Y = ambiguity_labels(V, np.tile(np.arange(c), 2))
    assert_allclose(Y @ M, np.eye(c), atol=1e-10)


def test_erratum_a_matrix_outside_the_spans_can_be_unbiased():
    V = (np.ones((4, 4)) + 4 * np.eye(4)) / 8
    M = np.array([[10, 2, 3, 1], [2, 2, 10, 2]]).T / 16
    assert np.linalg.matrix_rank(np.c_[V[:, :2], M[:, 0]]) == 3
    assert check_calibration(ambiguity_labels(V, [0, 0, 1, 1]), M).kind == "unbiased"


@pytest.mark.parametrize(
    ("V", "U", "message"),
    [
        (V_PAIRS, np.tile(np.eye(3), 2), r"shape \(6, n_classes\)"),  # U as printed
        (V_PAIRS, [0, 1, 2, 0, 1, -1], "one class for each"),
        (V_PAIRS, [0, 2, 2, 0, 2, 2], "class 1 no column"),
        (V_PAIRS[:, [0, 1, 2, 2]], [0, 1, 2, 1], "classes 1, 2 cannot be told apart"),
        (2 * V_PAIRS, [0, 1, 2, 0, 1, 2], "must sum to 1"),
    ],
)
def test_ambiguity_labels_bad_input(V, U, message):
    with pytest.raises(ValueError, match=message):
        ambiguity_labels(V, U)


def assert_best_guarantee(family, best):
    for rank, kind in enumerate(KINDS):
        Y = find_virtual_labels(family, kind)
        if best is None or rank < KINDS.index(best):
            assert Y is None
            continue
        for M in [*family, np.mean(family, axis=0)]:
            assert check_calibration(Y, M).kind in KINDS[: rank + 1]
        assert kind != "calibrated" or Y.min() >= 0


@pytest.mark.parametrize(
    ("name", "rates", "best"),
    [
        ("E", FREE_RATES, "unbiased"),
        ("B", FREE_RATES, None),
        ("C", FREE_RATES, None),
        ("D", FREE_RATES, None),
        ("B", SHARED_RATES, "calibrated"),
        ("B", [*SHARED_RATES, 0.7], None),
        ("C", SHARED_RATES, "proper"),
        ("D", SHARED_RATES, "proper"),
        *[(name, FREE_RATES[:1], "unbiased") for name in "ABCDE"],
    ],
)
def test_which_scenarios_have_labels(name, rates, best):
    assert_best_guarantee([bf.scenario(name, t) for t in rates], best)


@pytest.mark.parametrize("c", [3, 5, 8])
def test_independent_labels_with_unknown_rates_are_only_calibrated(c):
    rates = [(a, b) for a in (0.7, 1) for b in np.linspace(0, 0.6, c + 1)]
    assert_best_guarantee([bf.independent(a, b, c) for a, b in rates], "calibrated")


@pytest.mark.parametrize("alpha", [0.8, 1])
def test_calibrated_labels_are_no_noisier_than_the_candidates(alpha):
    family = [bf.independent(alpha, beta, 6) for beta in np.linspace(0.05, 0.6, 8)]

    def noise_over_signal(Y):
        signal = min((Y @ M)[0, 0] - (Y @ M)[1, 0] for M in family)
        return Y.var(axis=0) @ np.mean(family, axis=(0, 2)) / signal**2

    found = np.asarray(find_virtual_labels(family, "calibrated"))
    assert noise_over_signal(found) <= noise_over_signal(bf.all_patterns(6).T)


def is_feasible(family, kind):
    """The programme in its plain form, with every entry of Y as a variable."""
    n, d, c = np.shape(family)
    per_member = np.c_[np.eye(c).ravel(), np.tile(np.eye(c), (c, 1))]
    equations = np.c_[
        np.vstack([np.kron(np.eye(c), M.T) for M in family]),
        -np.kron(np.eye(n), per_member),
    ]
    gain = (1, 1 if kind == "unbiased" else None)
    offset = (0, None if kind == "calibrated" else 0)
    bounds = [(None, None)] * (c * d) + ([gain] + [offset] * c) * n
    zeros = np.zeros(len(bounds))
    return linprog(zeros, A_eq=equations, b_eq=equations @ zeros, bounds=bounds).success


def test_agrees_with_the_plain_linear_programme():
    rng = np.random.default_rng(0)
    answers = []
    for _ in range(40):
        c, d = rng.integers(2, 4), rng.integers(3, 7)
        family = [rng.dirichlet(np.ones(d), c).T for _ in range(rng.integers(2, 4))]
        for kind in KINDS:
            answers.append(is_feasible(family, kind))
            Y = find_virtual_labels(family, kind)
            assert (Y is not None) == answers[-1]
            for M in family * answers[-1]:
                assert check_calibration(Y, M).kind in KINDS[: KINDS.index(kind) + 1]
    assert 0.2 < np.mean(answers) < 0.8


def test_one_matrix_gets_its_least_variance_labels():
    assert_allclose(find_virtual_labels([bf.M20]), bf.min_variance(bf.M20))
    assert_allclose(find_virtual_labels(bf.M20), bf.min_variance(bf.M20))


def test_members_may_list_different_patterns():
    pairs = (bf.scenario("E", 1)[4:7], PATTERNS[4:7])
    singletons = (np.eye(3), PATTERNS[1:4])
    Y = find_virtual_labels([pairs, singletons])
    assert_array_equal(Y.patterns, PATTERNS[[4, 5, 6, 1, 2, 3]])
    assert_allclose(Y, bf.Y20[:, [3, 4, 5, 0, 1, 2]], atol=1e-12)
    assert "unbiased" in repr(Y)


@pytest.mark.parametrize(
    ("matrices", "kind", "message"),
    [
        ([bf.M20], "none", "kind must be one of"),
        ([], "proper", "empty"),
        ([bf.M20, np.eye(3)], "proper", "shapes"),
        ([bf.M20, bf.M20[:, [0, 1, 1]]], "proper", r"matrices\[1\].*classes 1, 2"),
    ],
)
def test_find_virtual_labels_bad_input(matrices, kind, message):
    with pytest.raises(ValueError, match=message):
        find_virtual_labels(matrices, kind)
