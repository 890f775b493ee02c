"""Each model against its matrix, written out pattern by pattern."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.base import clone

from tests import brute_force as bf
from weaksk.mixing import (
    Complementary,
    Independent,
    MixingModel,
    NoisyLabels,
    QuasiIndependent,
    SemiSupervised,
    Tabulated,
)
from weaksk.mixing._base import fitted_to, likelihood_rows
from weaksk.mixing._virtual import shift_all, shift_each

pytestmark = pytest.mark.filterwarnings("ignore:With .* classes the pseudo-inverse")


class Delegating(MixingModel):
    """A user's model, which defines nothing but its table."""

    def __init__(self, M):
        self.M = M

    def to_matrix(self, n_classes):
        return self.M, bf.all_patterns(n_classes)


def make(name, c):
    """Return a model, and its matrix on all 2^c patterns."""
    rng = np.random.default_rng(c)
    low, high = rng.uniform(0.05, 0.4, c), rng.uniform(0.6, 0.95, c)
    sizes = rng.dirichlet(np.ones(c), c)
    table = rng.dirichlet(np.ones(2**c), c).T
    model, matrix = {
        "independent": (Independent(0.8, 0.2), lambda: bf.independent(0.8, 0.2, c)),
        "independent_sure": (Independent(1, 0.3), lambda: bf.independent(1, 0.3, c)),
        "independent_clean": (Independent(1, 0), lambda: bf.scenario("A", 0, c)),
        "independent_each": (
            Independent(high, low),
            lambda: bf.independent(high, low, c),
        ),
        "quasi": (
            QuasiIndependent(sizes[0]),
            lambda: bf.quasi_independent(sizes[0], c),
        ),
        "quasi_each": (QuasiIndependent(sizes), lambda: bf.quasi_independent(sizes, c)),
        "pairs": (
            QuasiIndependent(np.c_[1 - low, low]),
            lambda: bf.scenario("E", low, c),
        ),
        "complementary": (
            Complementary(),
            lambda: bf.quasi_independent(np.eye(c)[-2], c),
        ),
        "complementary_half": (
            Complementary(c // 2),
            lambda: bf.quasi_independent(np.eye(c)[-1 - c // 2], c),
        ),
        "noisy": (NoisyLabels(low), lambda: bf.scenario("B", low, c)),
        "semi": (SemiSupervised(high), lambda: bf.scenario("C", high, c)),
        "tabulated": (Tabulated(table[::-1], bf.all_patterns(c)[::-1]), lambda: table),
        "own": (Delegating(table), lambda: table),
    }[name]
    return model, matrix()


@pytest.fixture(
    scope="module",
    params=[
        (name, c)
        for name in [
            *(
                "independent",
                "independent_sure",
                "independent_clean",
                "independent_each",
            ),
            *("quasi", "quasi_each", "pairs", "complementary", "complementary_half"),
            *("noisy", "semi", "tabulated", "own"),
        ]
        for c in range(2, 9)
    ],
    ids=str,
)
def case(request):
    """A model, and its true matrix and patterns without the impossible ones."""
    model, M = make(*request.param)
    possible = M.any(axis=1)
    return model, M[possible], bf.all_patterns(M.shape[1])[possible]


def test_matrix_and_likelihood(case):
    model, M, patterns = case
    found, found_patterns = model.to_matrix(M.shape[1])
    order = slice(None, None, -1 if isinstance(model, Tabulated) else 1)
    assert_array_equal(found_patterns[order], patterns)
    assert_allclose(found[order], M)
    assert_allclose(model.likelihood(patterns), M)
    assert not hasattr(model, "classes_")


def test_closed_forms_equal_the_inverses_of_the_full_table(case):
    model, M, patterns = case
    for method, Y in [
        ("pseudo_inverse", np.linalg.pinv(M)),
        ("min_variance", bf.min_variance(M)),
    ]:
        assert_allclose(model.virtual_labels(patterns, method).T, Y, atol=1e-8)
    assert_allclose(model.virtual_labels(patterns).T @ M, np.eye(M.shape[1]), atol=1e-9)


@pytest.mark.parametrize("method", ["auto", "candidates", "quasi_independent"])
def test_G_follows_the_labels_through_both_shifts(case, method):
    model, M, patterns = case
    fitted = model._stated(M.shape[1])
    plain = fitted.encoding(method)
    lifted = shift_each(fitted._expect, plain)
    for encoding in (plain, lifted, shift_all(plain, 0.7)):
        assert_allclose(encoding.G, encoding.encode(patterns > 0).T @ M, atol=1e-9)
    assert lifted.encode(patterns > 0).min() >= 0
    assert lifted.G.sum(axis=0).mean() == pytest.approx(1)


def test_sample_follows_the_matrix(case):
    model, M, patterns = case
    c, n = M.shape[1], 4000
    Z = model.sample(np.tile(np.arange(c), n), c, random_state=0)
    bits = 1 << np.arange(c)
    codes = (Z @ bits).reshape(n, c)
    counts = np.array([np.bincount(column, minlength=2**c) for column in codes.T]).T
    counts = counts[patterns @ bits]
    assert counts.sum() == n * c
    M = M.clip(0, 1)
    assert np.minimum(binom.cdf(counts, n, M), binom.sf(counts - 1, n, M)).min() > 1e-7


def test_sample_is_seeded():
    draws = [Independent(0.9, 0.3).sample([0, 1, 2] * 9, 3, seed) for seed in (0, 0, 1)]
    assert_array_equal(draws[0], draws[1])
    assert (draws[0] != draws[2]).any()


def rows(*patterns):
    return [[int(bit) for bit in pattern] for pattern in patterns]


EACH = Independent([0.9, 0.8, 0.7], [0.1, 0.3, 0.2])
FLIP = NoisyLabels(transition=0.7 * np.eye(3) + 0.3 * np.roll(np.eye(3), 1, axis=0))
HALF = QuasiIndependent([0.5, 0.5])


@pytest.mark.parametrize(
    ("model", "method", "z", "numerators", "denominator"),
    [
        (QuasiIndependent(), "quasi_independent", "110", (1, 1, -1), 1),
        (QuasiIndependent(), "quasi_independent", "1100", (2, 2, -1, -1), 2),
        (QuasiIndependent(), "quasi_independent", "1110", (1, 1, 1, -2), 1),
        (QuasiIndependent(), "auto", "11000", (3, 3, -1, -1, -1), 3),
        (Independent(0.8, 0.2), "quasi_independent", "111", (0, 0, 0), 1),
        (Independent(0.8, 0.2), "quasi_independent", "000", (0, 0, 0), 1),
        (NoisyLabels(0.3), "auto", "100", (17, -3, -3), 11),
        (FLIP, "auto", "100", (49, -21, 9), 37),
        (SemiSupervised(0.5), "pseudo_inverse", "000", (1, 1, 1), 2),
        (SemiSupervised(0.5), "pseudo_inverse", "100", (3, -1, -1), 2),
        (SemiSupervised(0.5), "min_variance", "000", (1, 1, 1), 3),
        (SemiSupervised(0.5), "min_variance", "100", (5, -1, -1), 3),
        (HALF, "pseudo_inverse", "100", (7, -1, -1), 5),
        (HALF, "pseudo_inverse", "110", (3, 3, -1), 5),
        (HALF, "min_variance", "100", (7, -1, -1), 5),
        (HALF, "min_variance", "110", (3, 3, -1), 5),
        (EACH, "auto", "110", (5, 8, -6), 7),
        (EACH, "auto", "100", (25, -2, -2), 21),
        (Independent(1, 0.5), "min_variance", "100", (19, -5, -5), 9),
        (Independent(1, 0.5), "auto", "110", (7, 7, -5), 9),
    ],
)
def test_worked_virtual_labels(model, method, z, numerators, denominator):
    assert_allclose(model.virtual_labels(rows(z), method) * denominator, [numerators])


def test_worked_likelihoods():
    assert_allclose(EACH.likelihood(rows("110")), [[0.081, 0.168, 0.012]])
    M, patterns = Independent(0.8, 0.2).to_matrix(3)
    assert_allclose(M[:, 0] * 125, [16, 64, 4, 4, 16, 16, 1, 4])
    # Eight patterns, where the first paper prints nine.
    order = rows("000", "100", "010", "001", "110", "101", "011", "111")
    assert_array_equal(patterns, order)


def test_erratum_the_printed_independent_model_does_not_sum_to_one():
    M, z = Independent(0.8, 0.2).to_matrix(3)
    size = z.sum(axis=1)
    printed = np.where(z[:, 0], 0.8, 0.2) * 0.2 ** (size - 1.0) * 0.8 ** (3 - size)
    assert M[:, 0].sum() == pytest.approx(1)
    assert printed.sum() == pytest.approx(1.6)


def test_erratum_the_mixture_of_clean_and_paired_labels():
    d = np.array([0.1, 0.2, 0.7])
    mixture = bf.scenario("A", 0) * (1 - d) + bf.scenario("E", 1) * d
    assert_allclose(QuasiIndependent(np.c_[1 - d, d]).to_matrix(3)[0], mixture[1:-1])
    assert not np.allclose(
        QuasiIndependent(np.c_[d, 1 - d]).to_matrix(3)[0], mixture[1:-1]
    )


def test_erratum_quasi_independent_labels_are_unbiased_only_without_full_sets():
    for sizes, gain in [([0.5, 0.5, 0], 1), ([0.25, 0.5, 0.25], 0.75)]:
        model = QuasiIndependent(sizes)
        M, patterns = model.to_matrix(3)
        G = model.virtual_labels(patterns, "quasi_independent").T @ M
        assert_allclose(G, gain * np.eye(3), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "counted"),
    [
        (Independent(0.8, 0.2), [True, True]),
        (Independent(1, 0.2), [False, True]),
        (Independent(0.8, 0), [True, False]),
        (QuasiIndependent([0.5, 0.5]), [False, False]),
        (QuasiIndependent([0.5, 0.3, 0.2]), [False, True]),
        (Tabulated(bf.M20, bf.all_patterns(3)[1:-1]), [False, False]),
        (Complementary(), [False, False]),
        (NoisyLabels(0.2), [False, False]),
        (SemiSupervised([0.2, 0.5, 0.7]), [True, True]),
    ],
)
def test_empty_and_full_sets_are_missing_unless_the_model_gives_them(model, counted):
    Z = rows("000", "111")
    assert list(model.virtual_labels(Z).any(axis=1)) == counted
    assert list((model.likelihood(Z) < 1).any(axis=1)) == counted


@pytest.mark.parametrize("method", ["auto", "candidates", np.arange(12).reshape(3, 4)])
def test_both_spellings_of_unlabelled_mean_the_same(method):
    empty, full = SemiSupervised(0.4).virtual_labels(rows("000", "111"), method)
    assert_array_equal(empty, full)


@pytest.mark.parametrize(
    ("truth", "unknown", "expected"),
    [
        (Independent(1, 0.3), Independent(), {"beta_": 0.3}),
        (Independent(0.8, 0.1), Independent(0.8), {"beta_": 0.1}),
        (Independent(0.8, 0.1), Independent(None, 0.1), {"alpha_": 0.8}),
        (Independent(0.8, 0.1), Independent(None), {"alpha_": 0.8, "beta_": 0.1}),
        (
            QuasiIndependent([0.2, 0, 0.8]),
            QuasiIndependent(),
            {"sizes_": [0.2, 0, 0.8, 0]},
        ),
        (SemiSupervised(0.6), SemiSupervised(), {"rate_": 0.6}),
    ],
)
def test_parameters_left_none_are_estimated(truth, unknown, expected):
    M, patterns = truth.to_matrix(4)
    fitted, _ = fitted_to(unknown, patterns, weight=M @ [0.1, 0.2, 0.3, 0.4])
    for name, value in expected.items():
        assert_allclose(getattr(fitted, name), value, atol=1e-12)


def test_an_estimated_size_law_accepts_a_size_that_it_has_not_met():
    fitted, _ = fitted_to(QuasiIndependent(), rows("1000", "0110"))
    assert_allclose(fitted.virtual_labels(rows("1110")), [[1, 1, 1, -2]])
    assert_allclose(likelihood_rows(fitted, np.array(rows("1110")) > 0), rows("1110"))


NAMES = ["wren", "cat", "owl"]


@pytest.mark.parametrize(
    "name", ["independent_each", "quasi_each", "noisy", "semi", "tabulated", "own"]
)
def test_per_class_parameters_follow_unsorted_columns(name):
    model, M = make(name, 3)
    possible = M.any(axis=1)
    Z = pd.DataFrame(bf.all_patterns(3)[possible], columns=NAMES)
    assert_allclose(model.likelihood(Z), M[possible])
    assert_allclose(model.virtual_labels(Z), model.virtual_labels(Z.to_numpy()))
    fitted, _ = fitted_to(model, Z)
    assert_allclose(fitted.likelihood(Z), M[possible][:, np.argsort(NAMES)])


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("independent_each", ["alpha"]),
        ("semi", ["rate"]),
        ("quasi_each", ["sizes"]),
        ("tabulated", ["matrix", "patterns"]),
    ],
)
def test_named_parameters_are_matched_by_name(name, parameters):
    model, M = make(name, 3)
    named = clone(model)
    for shift, parameter in enumerate(parameters, start=1):
        value, order = getattr(model, parameter), list(np.roll(NAMES, shift))
        if name == "tabulated":
            value = pd.DataFrame(value, columns=NAMES)[order]
        else:
            value = pd.DataFrame(value, index=NAMES).loc[order].squeeze()
        named.set_params(**{parameter: dict(value) if name == "semi" else value})
    possible = M.any(axis=1)
    Z = pd.DataFrame(bf.all_patterns(3)[possible], columns=NAMES)
    assert_allclose(named.likelihood(Z), M[possible])
    with pytest.raises(ValueError, match="but the classes are 'cat', 'owl', 'rook'"):
        named.likelihood(Z.rename(columns={"wren": "rook"}))


RATES = np.linspace(0.01, 0.1, 200)


@pytest.mark.parametrize(
    "model",
    [
        Independent(0.9, 0.05),
        Independent(1 - RATES, RATES),
        QuasiIndependent([0.3, 0.3, 0.4]),
        QuasiIndependent(np.c_[1 - 5 * RATES, 5 * RATES]),
        Complementary(150),
        NoisyLabels(RATES),
        SemiSupervised(5 * RATES),
    ],
    ids=lambda model: type(model).__name__,
)
def test_200_classes_take_memory_in_rows_times_classes(model):
    y = np.arange(2000) % 2
    tracemalloc.start()
    Z = model.sample(y, 200, random_state=0)
    assert (model.likelihood(Z)[np.arange(len(y)), y] > 0).all()
    for method in ("candidates", "quasi_independent", "pseudo_inverse", "auto"):
        labels = model.virtual_labels(Z, method)
        assert np.isfinite(labels).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 8 * Z.size
    errors = labels - np.eye(200)[y]
    assert (
        np.abs(errors.mean(axis=0)).max() < 5 * errors.std(axis=0).max() / len(y) ** 0.5
    )


def test_the_pseudo_inverse_warns_with_many_classes():
    model = Independent(0.9, 0.1)
    with pytest.warns(UserWarning, match="very noisy"):
        model.virtual_labels(np.eye(30), "pseudo_inverse")
