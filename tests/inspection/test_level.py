"""Answers at the level of a taxonomy that is sure enough."""

import numpy as np
import pandas as pd
import pytest

from weaksk import WeakLogisticRegression, candidate_matrix
from weaksk.inspection import predict_level

PATHS = ["a/x/1", "a/x/2", "a/y/1", "b/x/1", "b/z", "c"]


@pytest.mark.parametrize("confidence", [0.2, 0.6, 0.9])
def test_the_deepest_sure_node_by_brute_force(confidence):
    proba = np.random.default_rng(0).dirichlet(np.full(6, 0.3), 200)
    found = predict_level(proba, PATHS, confidence=confidence, path="/")
    for row, (label, probability) in zip(proba, found.to_numpy(), strict=True):
        mass = {}
        for name, p in zip(PATHS, row, strict=True):
            for end in range(1, len(name) + 1, 2):
                mass[name[:end]] = mass.get(name[:end], 0) + p
        sure = [(len(node), p, node) for node, p in mass.items() if p >= confidence]
        _, p, node = max(sure, default=(0, np.nan, None))
        assert (label, probability) == (node, pytest.approx(p, nan_ok=True))


def test_parents_named_columns_and_the_index():
    proba = pd.DataFrame([[0.1, 0.6, 0.3], [1, 0, 0], [0.5, 0.5, 0]], list("pqr"))
    proba.columns = [30, 10, 20]
    tree = {"all": ["low", 30], "low": [10, 20]}
    found = predict_level(proba, [10, 20, 30], parents=tree)
    assert found["label"].to_dict() == {"p": "low", "q": 30, "r": "all"}
    assert predict_level(proba, [10, 20, 30])["label"].tolist() == [None, 30, None]


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (["a"], {}, "classes_"),
        ("ab", {}, "list of class names"),
        (["a", "b"], {"confidence": 90}, "between 0 and 1"),
        (["a", "a/b"], {"path": "/"}, "both a class and a group"),
        (["a", "b//c"], {"path": "/"}, "empty part"),
        (["a", "b"], {"parents": {"p": ["c"]}}, "not in classes"),
    ],
)
def test_bad_input(classes, options, message):
    with pytest.raises(ValueError, match=message):
        predict_level([[0.5, 0.5]], classes, **options)


@pytest.mark.filterwarnings("error::UserWarning")
def test_answers_on_a_simulated_taxonomy_are_as_right_as_promised():
    rng = np.random.default_rng(0)
    nodes = rng.integers(12, size=(3000, 1)) // [4, 2, 1]
    X = rng.normal(size=(3000, 8))
    for level, scale in enumerate([0.9, 0.6, 0.4]):
        X += scale * rng.normal(size=(12, 8))[nodes[:, level]]
    paths = [[f"n{node}" for node in row] for row in nodes]
    labels = ["/".join(path[: rng.integers(1, 4)]) for path in paths[:1500]]
    model = WeakLogisticRegression().fit(X[:1500], candidate_matrix(labels, path="/"))
    found = predict_level(model.predict_proba(X[1500:]), model.classes_, path="/")
    answers = found["label"].dropna().str.split("/")
    is_right = [paths[1500 + row][: len(a)] == a for row, a in answers.items()]
    assert np.mean(is_right) >= 0.88
    assert len(answers) > 750
    assert set(answers.map(len)) >= {1, 2}
