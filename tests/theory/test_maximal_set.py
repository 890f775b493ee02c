import numpy as np
import pytest

from tests import brute_force as bf
from weaksk.theory import maximal_set

POSITIVE = np.random.default_rng(0).dirichlet(np.ones(6), 3).T


@pytest.mark.parametrize(
    ("Y", "proper", "calibrated"),
    [
        (bf.Y20, 3, 10),
        (bf.quasi_independent_labels(4)[:, 1:-1], 16, 41),
        (bf.all_patterns(3).T, 1, 16),
        (bf.min_variance(POSITIVE), 9, 10),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_dimensions(Y, proper, calibrated, scale):
    for kind, dimension in [("proper", proper), ("calibrated", calibrated)]:
        found = maximal_set(scale * Y, kind)
        assert found.dimension == dimension
        assert found.example in found
        assert f"dimension {dimension}." in " ".join(repr(found).split())


def test_erratum_the_printed_bound_is_too_low_when_labels_sum_to_one():
    c, d = 3, 6
    dimension = maximal_set(bf.min_variance(POSITIVE)).dimension
    assert dimension == d * c - c**2 > d * c - c**2 - c + 1


def test_membership():
    Y = bf.quasi_independent_labels(3)
    sets = [maximal_set(Y, kind) for kind in ("unbiased", "proper", "calibrated")]
    for M, expected in [
        (bf.scenario("E", (0.1, 0.5, 0.9)), [True, True, True]),
        (bf.scenario("D", 0.5), [False, True, True]),
        (bf.scenario("B", 0.3), [False, False, True]),
        (bf.scenario("B", 0.9), [False, False, False]),
        (bf.scenario("D", (0.2, 0.4, 0.5)), [False, False, False]),
    ]:
        assert [M in found for found in sets] == expected


def test_a_single_matrix_and_the_empty_set():
    single = maximal_set(bf.all_patterns(3).T, "unbiased")
    assert single.dimension == 0
    np.testing.assert_allclose(single.example, bf.scenario("A", 0))
    for empty in (maximal_set(bf.Y20 + 2), maximal_set(np.ones((3, 6)), "calibrated")):
        assert empty.dimension == -1
        assert empty.example is None
        assert "no mixing matrix" in repr(empty)


def test_a_shift_leaves_the_calibrated_set_alone():
    for shift in (-5, 5):
        found = maximal_set(bf.Y20 + shift, "calibrated")
        assert found.dimension == 10
        assert bf.scenario("E", 0.3)[1:-1] in found
