import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import brute_force as bf
from weaksk.theory import VirtualLabelTable, check_calibration

PATTERNS = bf.all_patterns(3)
QUASI = bf.quasi_independent_labels(3)


def verdict_on(G):
    return check_calibration(G, np.eye(len(G)))


def assert_misranks(verdict):
    eta = verdict.witness
    assert verdict.kind == "none"
    assert eta.min() >= 0
    assert eta.sum() == pytest.approx(1)
    assert np.sort(eta)[-1] > np.sort(eta)[-2]
    mean = verdict.G @ eta
    assert mean.max() > mean[eta.argmax()]


@pytest.mark.parametrize(
    ("Y", "M", "kind", "G"),
    [
        (QUASI, bf.scenario("E", (0.2, 0.5, 0.9)), "unbiased", np.eye(3)),
        (QUASI, bf.scenario("D", 0.5), "proper", 0.75 * np.eye(3)),
        (PATTERNS.T, bf.independent(0.8, 0.2), "calibrated", 0.6 * np.eye(3) + 0.2),
        (QUASI, bf.scenario("D", (0.2, 0.4, 0.5)), "none", np.diag([0.96, 0.84, 0.75])),
        (bf.Y20, bf.M20, "none", [[1, 0.1, 0], [0.3, 1, 0], [-0.3, -0.1, 1]]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_verdicts_of_the_papers(Y, M, kind, G, dtype):
    verdict = check_calibration(Y.astype(dtype), M.astype(dtype))
    assert verdict.kind == kind
    assert_allclose(verdict.G, G, atol=1e-6)
    assert repr(verdict).lower().startswith("no" if kind == "none" else kind)
    if kind == "none":
        assert_misranks(verdict)
    else:
        assert verdict.witness is None


@pytest.mark.parametrize("c", range(2, 9))
def test_any_departure_from_the_form_has_a_witness(c):
    rng = np.random.default_rng(c)
    G = 0.5 * np.eye(c) + rng.uniform(0.1, 1, c)
    assert verdict_on(G).kind == "calibrated"
    for i, j, change in np.ndindex(c, c, 2):
        changed = G.copy()
        changed[i, j] += (-1e-4, 1e-4)[change]
        assert_misranks(verdict_on(changed))
    assert_misranks(verdict_on(rng.normal(size=(c, c))))
    assert_misranks(verdict_on(1 - np.eye(c)))


def test_labels_without_information_have_no_guarantee():
    verdict = check_calibration(np.eye(3), np.full((3, 3), 1 / 3))
    assert verdict.kind == "none"
    assert verdict.witness.argmax() != (verdict.G @ verdict.witness).argmax()
    assert "no class" in " ".join(repr(verdict).split())


def test_erratum_the_calibrated_form_needs_non_negative_entries():
    G = 2 * np.eye(3) - 1 / 3
    verdict = verdict_on(G)
    assert verdict.kind == "none"
    assert (G @ verdict.witness).min() < 0
    assert "Adding 0.3333" in " ".join(repr(verdict).split())
    assert verdict_on(G + 1 / 3).kind == "proper"


def test_shifting_keeps_calibration_but_clipping_and_rescaling_break_it():
    M = bf.scenario("E", (0.2, 0.5, 0.9))[1:-1]
    shifted = bf.Y20 - bf.Y20.min(axis=0)
    assert check_calibration(bf.Y20 + 1, M).kind == "calibrated"
    assert check_calibration(shifted, M).kind == "calibrated"
    assert_misranks(check_calibration(bf.Y20.clip(0), M))
    assert_misranks(check_calibration(shifted / shifted.sum(axis=0), M))
    assert_misranks(check_calibration(bf.Y20 + 1e5, bf.M20))


def test_rows_are_matched_by_pattern():
    order = np.random.default_rng(0).permutation(8)
    table = VirtualLabelTable(bf.Y20, PATTERNS[1:-1])
    M = bf.scenario("E", (0.2, 0.5, 0.9))
    assert check_calibration(table, (M[order], PATTERNS[order])).kind == "unbiased"
    with pytest.raises(ValueError, match="no virtual label for '111'"):
        check_calibration(table, (bf.scenario("D", 0.5), PATTERNS))


@pytest.mark.parametrize(
    ("Y", "M", "message"),
    [
        (bf.Y20.T, bf.M20, "transpose of Y"),
        (bf.Y20, bf.M20.T, "pass its transpose"),
        (bf.Y20, bf.M20 / 2, "must sum to 1"),
        (bf.Y20[:, :5], bf.M20, r"got \(3, 5\) and \(6, 3\)"),
        (bf.Y20 * np.nan, bf.M20, "Y must be finite"),
        (bf.Y20[0], bf.M20, "Y must be 2-D"),
        ([[1.0]], [[1.0]], "two classes"),
        (bf.Y20, (bf.M20, PATTERNS), "patterns must have shape"),
    ],
)
def test_bad_input(Y, M, message):
    with pytest.raises(ValueError, match=message):
        check_calibration(Y, M)
