"""Properties that hold for every loss, and each family against its definition."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import entr, logsumexp, softmax
from sklearn.base import clone

from tests import brute_force as bf
from weaksk.losses import Background, OneVsAll, Pairwise, Savage
from weaksk.losses._base import has_probabilities
from weaksk.losses._names import LOSSES, as_loss
from weaksk.losses._softmax import MarginalLikelihood, TemperedLikelihood


def decay(t):
    return np.exp(-t)


def decay_slope(t):
    return -np.exp(-t)


def entropy(p):
    return entr(p).sum(axis=1)


def entropy_gradient(p):
    return -1 - np.log(p)


def minus_norm(p):
    return -np.linalg.norm(p, axis=1)


def minus_norm_gradient(p):
    return -p / np.linalg.norm(p, axis=1, keepdims=True)


EVERY_LOSS = LOSSES | {
    "marginal": MarginalLikelihood(),
    "ova_own": OneVsAll(decay),
    "ova_own_pair": OneVsAll((decay, decay_slope)),
    "pairwise_own": Pairwise(decay),
    "pairwise_own_pair": Pairwise((decay, decay_slope)),
    "background_log": Background(np.negative, np.log, np.exp),
    "background_exp": Background((decay, decay_slope), np.positive, np.exp),
    "savage_log": Savage(entropy, entropy_gradient),
    "savage_spherical": Savage(minus_norm, minus_norm_gradient),
}
MARGINS = {
    "logistic": lambda t: np.logaddexp(0, -t),
    "squared_hinge": lambda t: np.maximum(1 - t, 0) ** 2,
    "hinge": lambda t: np.maximum(1 - t, 0),
    "own": decay,
    "own_pair": decay,
}


def base_loss(name, f, k):
    """l_k(f) straight from its definition."""
    family, _, phi = name.partition("_")
    e, p = np.eye(len(f))[k], softmax(f)
    if family == "ova":
        return MARGINS[phi](f[k]) + MARGINS[phi](-np.delete(f, k)).sum()
    if family == "pairwise":
        return MARGINS[phi](f[k] - f).sum()
    return {
        "square": ((e - f) ** 2).sum(),
        "brier": ((e - p) ** 2).sum(),
        "background_exp": np.exp(-f[k]) + np.exp(f).sum(),
        "savage_spherical": -p[k] / np.linalg.norm(p),
    }.get(name, -np.log(p[k]))


def weak_loss(name, f, y):
    if name == "marginal":
        return -np.log(y @ softmax(f))
    if name == "mean_candidate":
        return logsumexp([f[y > 0].mean(), *f[y == 0]]) - f[y > 0].mean()
    if name == "mean_candidate_hinge":
        return MARGINS["squared_hinge"](np.r_[f[y > 0].mean(), -f[y == 0]]).sum()
    return sum(y[k] * base_loss(name, f, k) for k in range(len(f)))


def draw(loss, c, clean=False):
    """Scores, and targets of the kind that the loss takes."""
    rng = np.random.default_rng(c)
    scores, truth = rng.normal(0, 1.5, (12, c)), np.eye(c)[rng.integers(c, size=12)]
    if clean:
        return scores, truth
    sets = np.maximum(truth, rng.random((12, c)) < 0.3)
    factors = {
        "candidates": 1,
        "likelihood": rng.uniform(0.1, 1, (12, c)),
        "virtual": rng.normal(0.5, 1, (12, c)),
    }
    return scores, sets * factors[loss.traits.targets]


def losses_with(test):
    return [name for name, loss in EVERY_LOSS.items() if test(loss)]


@pytest.mark.parametrize("name", EVERY_LOSS)
@pytest.mark.parametrize("c", [2, 3, 8])
@pytest.mark.parametrize("clean", [False, True])
def test_value_and_gradient(name, c, clean):
    loss = EVERY_LOSS[name]
    scores, targets = draw(loss, c, clean)
    scores.flags.writeable = targets.flags.writeable = False
    value, gradient = loss.value_and_gradient(scores, targets)
    expected = [weak_loss(name, f, y) for f, y in zip(scores, targets, strict=True)]
    assert_allclose(value, expected, atol=1e-10)
    for j, step in enumerate(1e-6 * np.eye(c)):
        above = loss.value_and_gradient(scores + step, targets)[0]
        below = loss.value_and_gradient(scores - step, targets)[0]
        assert_allclose(gradient[:, j], (above - below) / 2e-6, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_shift_invariance_is_declared_truly(name):
    loss = EVERY_LOSS[name]
    scores, targets = draw(loss, 4)
    before, after = (loss.value_and_gradient(scores + s, targets)[0] for s in (0, 1))
    # Background cannot know what the user's functions do, so it declares nothing.
    expected = loss.traits.shift_invariant or name == "background_log"
    assert np.allclose(before, after) == expected


@pytest.mark.parametrize("name", losses_with(lambda loss: loss.traits.float32))
@pytest.mark.parametrize("scale", [1, 50, 1e4])
def test_single_precision_and_extreme_scores(name, scale):
    loss = EVERY_LOSS[name]
    scores, targets = (np.asfortranarray(a, np.float32) for a in draw(loss, 5))
    scores *= scale
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        single = loss.value_and_gradient(scores, targets)
        double = loss.value_and_gradient(scores.astype(float), targets.astype(float))
    for rough, exact in zip(single, double, strict=True):
        assert rough.dtype == np.float32
        assert np.isfinite(exact).all()
        assert_allclose(rough, exact, atol=1e-5 * max(1, np.abs(exact).max()))


@pytest.mark.parametrize("name", losses_with(has_probabilities))
@pytest.mark.parametrize("eta", [(0.7, 0.3), (0.4, 0.35, 0.25), (0.1, 0.6, 0.05, 0.25)])
def test_probabilities_at_the_minimiser_are_the_posterior(name, eta):
    loss, c = EVERY_LOSS[name], len(eta)

    def risk(f):
        value, gradient = loss.value_and_gradient(np.tile(f, (c, 1)), np.eye(c))
        return value @ eta, gradient.T @ eta

    best = minimize(risk, np.zeros(c), jac=True, tol=1e-9).x
    assert_allclose(loss.probabilities(best[None])[0], eta, atol=1e-5)
    assert_array_equal(np.argsort(best), np.argsort(eta))


@pytest.mark.parametrize("name", losses_with(has_probabilities))
@pytest.mark.parametrize("scale", [0, 1, 30, 1000])
def test_probabilities_are_a_distribution_for_any_scores(name, scale):
    scores = scale * draw(EVERY_LOSS[name], 4)[0]
    p = EVERY_LOSS[name].probabilities(scores)
    assert p.min() >= 0
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose(p[np.arange(len(p)), scores.argmax(axis=1)], p.max(axis=1))


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_clone_and_pickle(name):
    loss = EVERY_LOSS[name]
    twin = pickle.loads(pickle.dumps(clone(loss)))
    data = draw(loss, 3)
    assert_array_equal(
        twin.value_and_gradient(*data)[0], loss.value_and_gradient(*data)[0]
    )


F = np.array([0.5, 0, -0.5])
QUASI, CANDIDATES = (1, 1, -1), (1, 1, 0)


def values_at(loss, scores, labels):
    labels = np.array(labels, dtype=float)
    return as_loss(loss).value_and_gradient(np.tile(scores, (len(labels), 1)), labels)[
        0
    ]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("pairwise_squared_hinge", [5 / 4, 14 / 4, 29 / 4, -5 / 2, 19 / 4]),
        ("ova_squared_hinge", [3 / 2, 7 / 2, 11 / 2, -1 / 2, 5]),
    ],
)
def test_worked_margin_losses(loss, expected):
    assert_allclose(values_at(loss, F, [*np.eye(3), QUASI, CANDIDATES]), expected)


@pytest.mark.parametrize("name", ["log", "background_log", "savage_log"])
def test_worked_log_loss(name):
    value, gradient = EVERY_LOSS[name].value_and_gradient(
        F[None], np.array([QUASI], float)
    )
    assert_allclose(value, [0.1802696706], atol=1e-10)
    assert_allclose(gradient, [[-0.493520, -0.692804, 1.186324]], atol=1e-6)


def test_worked_savage_losses():
    scores = np.log([0.5, 0.3, 0.2])
    square = Savage(lambda p: 1 - (p**2).sum(axis=1), lambda p: -2 * p)
    assert_allclose(values_at(square, scores, [QUASI]), 0.18)
    assert_allclose(values_at(EVERY_LOSS["savage_log"], scores, [QUASI]), np.log(4 / 3))


@pytest.mark.parametrize("name", ["ova_squared_hinge", "background_log"])
def test_erratum_the_sign_and_factor_of_the_expanded_losses(name):
    phi = MARGINS["squared_hinge"]
    own, common = (
        (phi(F) - phi(-F), phi(-F).sum()) if "ova" in name else (-F, logsumexp(F))
    )
    corrected = own[0] + own[1] - own[2] + common
    printed = own[0] + own[1] + own[2] + 3 * common
    assert_allclose(values_at(EVERY_LOSS[name], F, [QUASI]), corrected)
    assert abs(printed - corrected) > 1


def test_erratum_the_marginal_likelihood_is_proper_but_no_virtual_label_loss():
    def marginal(scores):
        return values_at(EVERY_LOSS["marginal"], scores, bf.M20)

    frequencies = bf.M20 @ bf.ETA20
    best = minimize(lambda f: marginal(f) @ frequencies, np.zeros(3), tol=1e-9).x
    assert_allclose(softmax(best), bf.ETA20, atol=1e-5)
    # Were it Y'l(f), its six values would span three dimensions as f varies.
    points = np.random.default_rng(0).normal(size=(20, 3))
    assert np.linalg.matrix_rank([marginal(f) for f in points]) == 6


@pytest.mark.parametrize("power", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tempered_likelihood_is_its_formula(power, scale, dtype):
    rng = np.random.default_rng(0)
    scores = (scale * rng.normal(size=(40, 4))).astype(dtype)
    weights = rng.random((40, 4)) * (
        np.arange(40)[:, None] % 15 + 1 >> np.arange(4) & 1
    )
    shares = weights / weights.sum(axis=1, keepdims=True)

    def formula(f):
        if not power:
            return logsumexp(f, axis=1) - (shares * f).sum(axis=1)
        return logsumexp(f, axis=1) - logsumexp(power * f, axis=1, b=shares) / power

    loss, f = TemperedLikelihood(power), scores.astype(float)
    value, gradient = loss.value_and_gradient(scores, weights.astype(dtype))
    slopes = [(formula(f + h) - formula(f - h)) / 2e-5 for h in 1e-5 * np.eye(4)]
    assert value.dtype == gradient.dtype == dtype
    assert_allclose(value, formula(f), atol=1e-5 * scale)
    assert_allclose(gradient, np.transpose(slopes), atol=1e-4)


def test_the_plain_pairwise_hinge_is_not_calibrated():
    eta = np.array([[0.4, 0.35, 0.25]])
    grid = np.mgrid[-2:2:41j, -2:2:41j, 0:1].reshape(3, -1).T
    risk = LOSSES["pairwise_hinge"].value_and_gradient(grid, eta.repeat(len(grid), 0))[
        0
    ]
    assert_allclose(grid[risk < risk.min() + 1e-9], [[1, 1, 0]])


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("huber", "Unknown loss"),
        (OneVsAll, "Unknown loss"),
        (OneVsAll("huber"), "phi must be one of"),
        (Pairwise((decay, 2)), "phi must be one of"),
        (OneVsAll(np.sum), "elementwise"),
        (Background(np.negative, None, np.exp), "s must be"),
        (Savage(entr, entropy_gradient), "h must give"),
    ],
)
def test_bad_losses(loss, message):
    with pytest.raises(ValueError, match=message):
        values_at(loss, F, [QUASI])
