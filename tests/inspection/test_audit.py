import io
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse

from weaksk.inspection import CooccurrenceDisplay, audit_labels
from weaksk.metrics._independence import _pair_statistic
from weaksk.mixing import (
    Annotators,
    Complementary,
    Independent,
    Likelihoods,
    QuasiIndependent,
    SoftLabels,
)

SETS = [{"a"}, {"a"}, {"a", "b"}, {"c", "d"}, {"a", "c", "d"}, set(), set("abcde")]
y = np.arange(300) % 5


def test_counts_by_hand():
    audit = audit_labels(SETS)
    assert (audit.n_rows, audit.n_unlabeled) == (7, 2)
    assert audit.set_sizes.to_dict() == {1: 2, 2: 2, 3: 1}
    assert audit.never_candidate == ["e"]
    assert audit.never_alone == ["b", "c", "d"]
    assert audit.inseparable == [("c", "d")]
    assert audit.cooccurrence.loc["a"].tolist() == [4, 1, 1, 1, 0]
    assert "Always together: ('c', 'd')" in str(audit)
    assert " ".join(str(audit).split()).endswith(audit.advice)


def test_level_with_unbalanced_classes_and_sizes_that_depend_on_the_class():
    rng = np.random.RandomState(0)
    pvalues = []
    for _ in range(60):
        truth = rng.choice(6, 300, p=[0.6, 0.25, 0.1, 0.04, 0.01, 0])
        mixing = QuasiIndependent(rng.dirichlet(np.ones(6) / 2, 6))
        pvalues.append(audit_labels(mixing.sample(truth, 6, rng)).pvalue)
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.1


def test_rejects_a_favourite_companion_though_all_classes_are_equally_common():
    Z = Independent(beta=0.15).sample(y, 5, 0)
    Z[np.arange(150), (y[:150] + 1) % 5] = 1
    audit = audit_labels(sparse.csr_array(Z))
    assert audit.pvalue <= 0.01
    assert "accuracy_bounds" in audit.advice


def test_rejects_complementary_labels_that_favour_one_exclusion():
    Z = Complementary().sample(y, 5, 0)
    Z[:150][y[:150] > 0] = [0, 1, 1, 1, 1]
    assert audit_labels(Z).pvalue < 1e-6


@pytest.mark.parametrize(
    ("labels", "mixing", "advice"),
    [
        (y, None, "NoisyLabels"),
        ([{0}, {1}, {0, 1}], None, "SemiSupervised"),
        (Complementary().sample(y, 5, 0), None, "Complementary"),
        (Independent(beta=0.3).sample(y, 5, 0), None, "QuasiIndependent"),
        (Independent(0.8, 0.3).sample(y, 5, 0), Independent(0.8), "Independent model"),
        (np.ones((4, 3)), None, "Label some"),
        ([[0, 1, -1], [2, 2, 1]], Annotators(), "Annotators"),
        ([[0.2, 0.8], [0.7, 0.1]], Likelihoods(), "Likelihoods"),
        ([[0.2, 0.8], [1.1, -0.1]], SoftLabels(), "WeakLinearClassifier"),
    ],
)
def test_advice(labels, mixing, advice):
    assert advice in str(audit_labels(labels, mixing=mixing)).partition("Advice")[2]


def test_plot_shows_shares_of_each_class_s_rows():
    display = audit_labels(SETS).plot()
    assert_allclose(
        display.im_.get_array()[:2, :3].filled(-1), [[-1, 25, 25], [100, -1, 0]]
    )
    plt.close(display.figure_)


@pytest.mark.parametrize("n_classes", [4, 100])
def test_names_stay_text(n_classes):
    names = ["$\\nonsense{$", "$5 to $9", "<b>x</b>", "érable"]
    names += [f"z{k}" * 20 for k in range(n_classes - 4)]
    Z = pd.DataFrame(np.eye(n_classes), columns=names)
    display = CooccurrenceDisplay.from_labels(Z, ax=Figure().subplots())
    display.figure_.savefig(io.BytesIO(), format="svg")
    assert display.ax_.get_yticklabels()[0].get_text() == "$5 to $9"
    assert "<b>" not in audit_labels(Z).cooccurrence._repr_html_()


def test_every_set_of_three_once_meets_the_identity_of_pairs_exactly():
    Z = np.eye(6, dtype=bool)[list(itertools.combinations(range(6), 3))].any(axis=1)
    assert _pair_statistic(Z) == pytest.approx(0)
    assert _pair_statistic(Z[Z[:, 0] == Z[:, 1]]) > 1


def test_a_class_that_is_never_named_without_another_calls_for_answers():
    audit = audit_labels([{"ash", "elm"}, {"elm"}, {"elm", "oak"}, {"oak"}] * 10)
    assert audit.never_without == [("ash", "elm")]
    assert "('ash', 'elm')" in repr(audit)
    assert "checked=" in audit.advice
    assert "checked=" not in audit_labels(["ash", "elm"] * 10).advice
