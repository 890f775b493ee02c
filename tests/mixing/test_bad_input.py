import numpy as np
import pytest

from tests import brute_force as bf
from weaksk import WeakLinearClassifier, WeakLogisticRegression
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

PATTERNS = bf.all_patterns(3)[1:-1]
X = np.arange(6.0)[:, None]
CLASSES = ["wren", "cat", "owl"]
BY_ROWS = [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0, 0.2, 0.8]]


@pytest.mark.parametrize("estimator", [WeakLinearClassifier, WeakLogisticRegression])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Tabulated(bf.M20 * [1, 0.5, 1], PATTERNS), "sum is 0.5 for class 'cat'"),
        (Tabulated(bf.M20.T, PATTERNS), "pass its transpose"),
        (Tabulated(BY_ROWS, np.eye(3)), "must sum to 1.*pass its transpose"),
        (NoisyLabels(transition=BY_ROWS), "must sum to 1.*pass its transpose"),
        (Tabulated(bf.M20[:, [0, 1, 0]], PATTERNS), "'wren', 'owl' cannot be told"),
        (NoisyLabels(2 / 3), "cannot be told apart"),
        (SemiSupervised([1, 0.5, 1]), "'owl', 'wren'.*cannot be told apart"),
        (Tabulated(2 * bf.M20 - 1 / 6, PATTERNS), "is negative"),
        (Tabulated(bf.M20 * np.nan, PATTERNS), "must be finite"),
        (Tabulated(bf.M20, PATTERNS[:5]), "patterns must have shape"),
        (Tabulated(bf.M20, PATTERNS[[0, 1, 2, 3, 4, 4]]), "repeats"),
        (Tabulated(np.eye(3), np.eye(3)), "row 3, 4, 5 .*probability zero"),
        (Complementary(), "row 0, 1, 2 .*probability zero"),
        (NoisyLabels(0.1), "row 3, 4, 5 .*probability zero"),
        (SemiSupervised(0.5), "row 3, 4, 5 .*probability zero"),
        (QuasiIndependent([1]), "row 3, 4, 5 .*probability zero"),
        (Independent(1, 0), "row 3, 4, 5 .*probability zero"),
        (Independent(0.3, 0.3), "alpha must exceed beta"),
        (Independent(0.5, [0.1, 0.6, 0.1]), "alpha must exceed beta.*'cat'"),
        (Independent(0.4), "alpha must exceed beta"),
        (Independent([0.9, 0.8, 0.7]), "beta cannot be identified"),
        (Independent(1.2, 0.1), "between 0 and 1"),
        (Independent(1, np.nan), "between 0 and 1"),
        (Independent(1, "low"), "must be a number"),
        (Independent(1, [0.1, 0.2]), "each of the 3 classes"),
        (QuasiIndependent([0.5, 0.4]), "sum to 1"),
        (QuasiIndependent([[0.5, 0.2, 0.3], [0.5, 0.8, 0.7]]), "pass its transpose"),
        (QuasiIndependent([0.25] * 4), "at most 3"),
        (QuasiIndependent([0, 0, 1]), "cannot be told apart"),
        (Complementary(3), "from 1 to 2"),
        (Complementary(1.5), "from 1 to 2"),
        (Independent, "an instance of a model"),
    ],
)
def test_a_fit_names_the_cause(estimator, model, message):
    with pytest.raises(ValueError, match=message):
        estimator(mixing=model, classes=CLASSES).fit(X, PATTERNS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Independent(1, 0.1).to_matrix(17), "limited to 16 classes"),
        (lambda: Complementary().to_matrix(1), "at least 2"),
        (lambda: Complementary().to_matrix(3.0), "an integer"),
        (lambda: Independent().to_matrix(3), "beta is None"),
        (lambda: Independent().likelihood(np.ones((2, 3))), "no informative row"),
        (lambda: Complementary().sample([0, 3], 3), "from 0 to 2"),
        (lambda: Complementary().sample(["cat"], 3), "Encode class names"),
        (lambda: Likelihoods().to_matrix(3), "no mixing matrix"),
        (lambda: SoftLabels().sample([0], 3), "no mixing matrix"),
        (lambda: Likelihoods().likelihood([[1, 0], [1, -1]]), "negative, as in row 1"),
        (
            lambda: Complementary().virtual_labels(PATTERNS[3:], "best"),
            "Unknown virtual",
        ),
        (
            lambda: Independent(1, np.linspace(0.1, 0.2, 17)).virtual_labels(
                np.eye(17), "min_variance"
            ),
            "at most 16 classes",
        ),
        (
            lambda: Independent(1, 0.5).virtual_labels(
                np.eye(1, 1100), "pseudo_inverse"
            ),
            "underflows",
        ),
    ],
)
def test_a_method_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (WeakLinearClassifier(mixing=Likelihoods()), "by WeakLogisticRegression"),
        (
            WeakLinearClassifier(mixing=SoftLabels(), virtual_labels="candidates"),
            "y is the virtual label",
        ),
        (
            WeakLinearClassifier(virtual_labels="min_variance"),
            "needs the mixing matrix",
        ),
        (WeakLinearClassifier(virtual_labels=bf.Y20.T), "Pass its transpose"),
        (WeakLinearClassifier(virtual_labels=bf.Y20[:, :5]), "unclear which"),
        (WeakLinearClassifier(virtual_labels=np.eye(3)), "label in row 3, 4, 5"),
        (
            WeakLinearClassifier(virtual_labels=bf.Y20, mixing=Independent(1, 0.2)),
            "no column for the label '111'",
        ),
    ],
)
def test_what_the_mathematics_does_not_allow(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, PATTERNS)


def test_a_nearly_singular_mixing_matrix_is_not_refused():
    model = WeakLogisticRegression(mixing=NoisyLabels(0.5 - 3e-6))
    assert list(model.fit(X, [0, 0, 0, 1, 1, 1]).classes_) == [0, 1]
