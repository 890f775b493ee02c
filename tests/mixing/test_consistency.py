"""From weak labels to the true posterior, through the estimators."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import entr
from sklearn.model_selection import GridSearchCV

from tests import brute_force as bf
from tests.common import blobs
from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.losses import Background, OneVsAll, Pairwise, Savage
from weaksk.mixing import (
    Complementary,
    Independent,
    Likelihoods,
    NoisyLabels,
    QuasiIndependent,
    SemiSupervised,
    SoftLabels,
    Tabulated,
)
from weaksk.theory import VirtualLabelTable, find_virtual_labels

ETA = np.array([bf.ETA20, [0.2, 0.7, 0.1], [0.1, 0.3, 0.6], [0.3, 0.35, 0.35]])
CELLS = np.eye(len(ETA))
PATTERNS = bf.all_patterns(3)
T = np.array([0.2, 0.4, 0.5])
M20 = np.pad(bf.M20, ((1, 1), (0, 0)))
SCENARIOS = {
    "A": (QuasiIndependent([1]), bf.scenario("A", 0)),
    "B": (NoisyLabels(T / 1.5), bf.scenario("B", T / 1.5)),
    "C": (SemiSupervised(T), bf.scenario("C", T)),
    "D": (QuasiIndependent(np.c_[1 - T - T**2, T, T**2]), bf.scenario("D", T)),
    "E": (QuasiIndependent(np.c_[1 - T, T]), bf.scenario("E", T)),
    "independent": (Independent(0.8, 0.2), bf.independent(0.8, 0.2)),
    "independent_each": (Independent(1 - T / 2, T), bf.independent(1 - T / 2, T)),
    "complementary": (Complementary(), bf.scenario("E", 1)),
    "M20": (Tabulated(bf.M20, PATTERNS[1:-1]), M20),
}


def draw(M, n_rows=200_000):
    """Draw cells, and weak labels from the true matrix."""
    rng = np.random.default_rng(0)
    joint = (ETA @ M.T).ravel() / len(ETA)
    cell, pattern = np.divmod(rng.choice(joint.size, n_rows, p=joint), len(M))
    return CELLS[cell], PATTERNS[pattern]


def population(M, eta=ETA):
    """An infinite sample: each cell and weak label once, weighted by probability."""
    joint = eta @ M.T
    cell, pattern = joint.nonzero()
    patterns = bf.all_patterns(eta.shape[1])
    return CELLS[cell], patterns[pattern], 1e6 * joint[cell, pattern]


def limit(estimator, M, eta=ETA):
    estimator.set_params(C=1, tol=1e-9, max_iter=2000)
    return estimator.fit(*population(M, eta)).predict_proba(CELLS)


@pytest.mark.parametrize("name", list(SCENARIOS)[1:])
def test_both_estimators_recover_the_posterior_from_a_sample(name):
    model, M = SCENARIOS[name]
    X, Z = draw(M)
    for estimator in (WeakLinearClassifier, WeakLogisticRegression):
        fitted = estimator(mixing=model, C=100).fit(X, Z)
        assert_allclose(fitted.predict_proba(CELLS), ETA, atol=0.03)


def test_quasi_independent_labels_need_no_rates_but_do_need_the_family():
    estimator = WeakLinearClassifier(virtual_labels="quasi_independent", C=100)
    p = estimator.fit(*draw(SCENARIOS["E"][1])).predict_proba(CELLS)
    assert_allclose(p, ETA, atol=0.03)
    p = estimator.fit(*draw(M20)).predict_proba(CELLS)
    assert_allclose(p[0], [0.465, 0.285, 0.25], atol=0.03)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize(
    "method", ["auto", "candidates", "quasi_independent", "pseudo_inverse"]
)
@pytest.mark.parametrize("shift", [True, False])
def test_every_virtual_label_is_undone_under_a_known_model(name, method, shift):
    model, M = SCENARIOS[name]
    estimator = WeakLinearClassifier(
        mixing=model,
        virtual_labels=method,
        shift=shift,
        loss="log" if shift else "square",
    )
    assert_allclose(limit(estimator, M), ETA, atol=1e-3)


@pytest.mark.parametrize(
    "loss",
    [
        *("log", "square", "brier", "ova_logistic", "ova_squared_hinge"),
        *("pairwise_logistic", "pairwise_squared_hinge"),
        OneVsAll(lambda t: np.exp(-t)),
        Pairwise(lambda t: np.exp(-t)),
        Background(np.negative, np.log, np.exp),
        Background(np.negative, np.positive, np.exp),
        Savage(lambda p: entr(p).sum(axis=1), lambda p: -1 - np.log(p)),
    ],
    ids=lambda loss: loss if isinstance(loss, str) else type(loss).__name__,
)
@pytest.mark.parametrize("c", [2, 3])
def test_every_loss_recovers_the_posterior(loss, c):
    eta = ETA[:, :c] / ETA[:, :c].sum(axis=1, keepdims=True)
    alpha, beta = 1 - T[:c] / 2, T[:c]
    estimator = WeakLinearClassifier(mixing=Independent(alpha, beta), loss=loss)
    p = limit(estimator, bf.independent(alpha, beta, c), eta)
    assert_allclose(p, eta, atol=1e-3)
    assert (estimator.predict(CELLS) == eta.argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("parameters", "M"),
    [
        ({"mixing": QuasiIndependent()}, SCENARIOS["E"][1]),
        ({"mixing": QuasiIndependent()}, bf.scenario("D", 0.5)),
        ({"mixing": Independent()}, bf.independent(1, 0.4)),
        ({"mixing": Independent(None)}, bf.independent(0.8, 0.1)),
        ({"mixing": SemiSupervised()}, bf.scenario("C", 0.6)),
        ({"loss": "log"}, bf.independent(1, 0.4)),
        ({"virtual_labels": bf.Y20}, SCENARIOS["E"][1]),
        ({"virtual_labels": 3 * bf.Y20}, SCENARIOS["E"][1]),
        ({"virtual_labels": find_virtual_labels([bf.M20])}, M20),
        ({"virtual_labels": np.linalg.pinv(bf.M20)}, M20),
    ],
)
def test_the_posterior_is_recovered_with_rates_withheld(parameters, M):
    assert_allclose(limit(WeakLinearClassifier(**parameters), M), ETA, atol=1e-3)


def test_a_table_follows_its_patterns_and_the_order_of_classes():
    table = find_virtual_labels([(bf.M20[::-1], PATTERNS[-2:0:-1])])
    estimator = WeakLinearClassifier(virtual_labels=table, classes=["c", "a", "b"])
    assert_allclose(limit(estimator, M20), ETA[:, [1, 2, 0]], atol=1e-3)


def test_a_table_warns_if_rows_that_it_needs_are_left_out():
    model, M = SCENARIOS["C"]
    table = find_virtual_labels([model.to_matrix(3)])
    with pytest.warns(UserWarning, match="4 rows of all ones or all zeros"):
        limit(WeakLinearClassifier(virtual_labels=table), M)
    p = limit(WeakLinearClassifier(virtual_labels=table, mixing=model), M)
    assert_allclose(p, ETA, atol=1e-3)


def test_tables_and_rates_work_in_a_grid_search():
    X, Z, _ = blobs()
    table = VirtualLabelTable(PATTERNS.T, PATTERNS)
    grid = {"virtual_labels": [table, "candidates"], "mixing__beta": [0.3]}
    search = GridSearchCV(WeakLinearClassifier(mixing=Independent()), grid, cv=3)
    scores = search.fit(X, Z).cv_results_["mean_test_score"]
    assert scores[0] == scores[1] > 0.9


def test_mixing_that_differs_between_rows():
    sources = [SCENARIOS[name] for name in ("B", "C", "complementary")]
    parts = [(model, *population(M)) for model, M in sources]
    X, weight = (np.concatenate([part[i] for part in parts]) for i in (1, 3))
    for estimator, method in [
        (WeakLogisticRegression(mixing=Likelihoods(), tol=1e-9), "likelihood"),
        (WeakLinearClassifier(mixing=SoftLabels(), tol=1e-9), "virtual_labels"),
    ]:
        y = np.vstack([getattr(model, method)(Z) for model, _, Z, _ in parts])
        assert_allclose(
            estimator.fit(X, y, weight).predict_proba(CELLS), ETA, atol=1e-3
        )


def test_a_fit_on_real_valued_rows_is_scored_on_true_labels():
    X, Z, y = blobs()
    for estimator in (
        WeakLogisticRegression(mixing=Likelihoods()),
        WeakLinearClassifier(mixing=SoftLabels()),
    ):
        estimator.fit(X, Z / Z.sum(axis=1, keepdims=True))
        assert estimator.score(X, y) == pytest.approx(
            (estimator.predict(X) == y).mean()
        )


def test_200_classes_with_class_dependent_rates():
    model = Independent(1, np.linspace(0.01, 0.03, 200))
    y = np.arange(2000) % 200
    X = np.random.default_rng(0).normal(size=(200, 30))[y]
    estimator = WeakLinearClassifier(mixing=model).fit(X, model.sample(y, 200, 0))
    assert (estimator.predict(X) == y).mean() > 0.95


@pytest.mark.parametrize(
    "loss", ["log", "ova_logistic", "pairwise_logistic", "ova_squared_hinge", "square"]
)
@pytest.mark.parametrize("C", [0.001, 1])
def test_an_unshifted_fit_never_passes_off_divergence_as_success(loss, C):
    n_unbounded = 0
    for seed in range(8):
        X, _, y = blobs(n_rows=60 + 40 * seed, n_classes=5, n_features=5, seed=seed)
        Z = Complementary().sample(y, 5, seed)
        # Along the intercept of such a class, the log loss falls without end.
        unbounded = Complementary().virtual_labels(Z).mean(axis=0).min() < -1e-9
        n_unbounded += unbounded
        estimator = WeakLinearClassifier(
            mixing=Complementary(), loss=loss, C=C, shift=False
        )
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                estimator.fit(X, Z)
            except (ValueError, UserWarning) as complaint:
                assert "shift=True" in str(complaint)  # noqa: PT017
                assert loss != "square"
                continue
        assert not (unbounded and loss in ("log", "ova_logistic"))
        assert np.abs(estimator.decision_function(X)).max() < 30
    assert 0 < n_unbounded < 8
