"""Names that are no class of their own, and honest ones that look like them."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from weaksk import WeakLogisticRegression, candidate_matrix, vote_table
from weaksk.metrics import accuracy_bounds
from weaksk.mixing import Annotators

pytestmark = pytest.mark.filterwarnings("error")


def fit(labels, classes=None, mixing=None):
    X = pd.factorize(np.array(labels, dtype=object).reshape(len(labels), -1)[:, 0])[0]
    return WeakLogisticRegression(classes=classes, mixing=mixing).fit(
        X[:, None], labels
    )


READERS = {
    "candidate_matrix": candidate_matrix,
    "vote_table": lambda labels, **k: vote_table({"a": labels}, **k),
    "fit": fit,
    "fit on votes": lambda y, **k: fit([[a, a] for a in y], mixing=Annotators(), **k),
}
ODD = [
    *["--", "\u2013", "\u2014", "__UNKNOWN__", "<unk>", "Unknown answer", "can't tell"],
    *["unknown", "N/A", "#REF!", "?", "ant?", "Ant", "ANT.", "(ant)"],
    *["ant and bee", "ant OR bee", "(ant|bee)", "ant/bee", "ant, fly", "fly;moth"],
    *["fly,moth", "not ant", "!bee", "ant bee", "ant (0.9)", "ant 90%", "fly:.5"],
]
HONEST = [
    ["York", "New York", "Yorkshire"],
    ["C", "C++", "C#"],
    ["A", "A-", "A+", "A*", "B", "AB"],
    ["1.5", "15", "1", "5", "5%", "15%", "<1"],
    ["0", "1", "2", "3-5", "6-9", "10+"],
    ["<5", "5", ">5"],
    ["0-10", "10-20", "(20, 30]", "2020-01", "2020-02"],
    ["dose 0.5", "dose 0.25"],
    ["spam", "not spam"],
    ["good", "very good", "salt and pepper"],
    ["Paris, France", "Lyon, France", "1,000 or more"],
    ["T-shirt/top", "Shirt", ",", "."],
]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("odd", ODD)
def test_a_warning_gives_the_name_its_count_and_the_remedy(reader, odd):
    labels = ["ant", "bee", "cow"] * 9 + [odd] * 7
    with pytest.warns(
        UserWarning, match=re.escape(repr(odd)) + r" \(\d+ times.*classes="
    ):
        READERS[reader](labels)
    READERS[reader](labels, classes=sorted(set(labels)))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("names", HONEST, ids=str)
def test_honest_names_get_no_warning(reader, names):
    assert READERS[reader](names * 9) is not None


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        (
            "Grey/Brown Moth",
            {"sep": "/"},
            r"'Grey' \(2 times\) looks cut from 'Grey Moth'",
        ),
        ("Brown Moth/Fly", {"sep": "/"}, "'Fly' .* looks cut from 'Brown Fly'"),
        ("Lost", {"unlabeled": "lost"}, "'Lost' .* 'lost'"),
        ("Moth", {"parents": {"moth": ["Grey Moth"]}}, "'Moth' .* 'moth'"),
    ],
)
def test_names_that_the_options_make_odd(cell, options, message):
    with pytest.warns(UserWarning, match=message):
        candidate_matrix(["Grey Moth", "Brown Moth", "Brown Fly", cell] * 2, **options)


def test_a_labeller_spelled_twice():
    long = {"item": [0, 1, 2], "who": ["w1", "w1", "W1"], "label": list("aba")}
    with pytest.warns(UserWarning, match="labeller of its own: 'W1'"):
        vote_table(long, item="item", annotator="who", label="label")


@pytest.mark.parametrize("reader", READERS)
def test_ids_as_labels_are_refused_past_the_limit_and_doubted_below(reader):
    with pytest.raises(ValueError, match="classes, and the limit is 10,000"):
        READERS[reader](list(range(20_000)))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        READERS[reader](list(range(30)))
    assert "30 classes for 30 rows" in str(caught[0].message)


def test_too_many_labellers():
    long = {"who": range(100_001), "label": 0}
    with pytest.raises(ValueError, match="100,001 labellers"):
        vote_table(long, annotator="who", label="label")


@pytest.mark.parametrize("wrap", [pa.chunked_array, lambda a: pa.table({"y": a[0]})])
def test_a_null_in_an_arrow_dictionary_is_no_class(wrap):
    column = wrap([pa.array(["a", None, "b"]).dictionary_encode()])
    assert candidate_matrix(column).to_numpy().tolist() == [[1, 0], [1, 1], [0, 1]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with pytest.raises(ValueError, match="missing .* in row 1"):
            WeakLogisticRegression().fit([[0], [1], [2]], column)


def test_whole_numbers_may_come_back_as_text():
    X, y = [[0], [1], [5], [6]], [3, 3, 10, 10]
    model, Z = WeakLogisticRegression().fit(X, y), candidate_matrix(y)
    assert (
        model.score(X, Z.rename(columns=str)) == model.score(X, list(map(str, y))) == 1
    )
    assert WeakLogisticRegression().fit(X, Z.rename(columns=str)).score(X, y) == 1


@pytest.mark.parametrize(
    "kinds", [(bool, int), (int, bool), (bool, float), (bool, str)]
)
def test_truth_values_may_come_back_as_numbers(kinds):
    X, (y, later) = (
        [[0], [1], [5], [6]],
        (np.array([0, 0, 1, 1]).astype(k) for k in kinds),
    )
    model = WeakLogisticRegression().fit(X, y)
    assert model.score(X, later) == model.score(X, candidate_matrix(later)) == 1
    assert accuracy_bounds(later, model.predict(X)).low == 1


def test_too_large_confusion_matrices():
    votes = np.arange(2000)[:, None].repeat(201, axis=1) % 1000
    with pytest.raises(ValueError, match="201 labellers and 1,000 classes"):
        WeakLogisticRegression(mixing=Annotators()).fit(np.zeros((2000, 1)), votes)


def test_too_many_cells():
    with pytest.raises(ValueError, match="500,000 rows x 9,000 classes are past"):
        candidate_matrix(np.arange(500_000) % 9000)
