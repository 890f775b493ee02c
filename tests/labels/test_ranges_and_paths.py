"""Ranges of ordered classes, and paths in a taxonomy."""

import datetime
import re

import numpy as np
import pandas as pd
import pytest

from weaksk import WeakLogisticRegression, candidate_matrix, vote_table

pytestmark = pytest.mark.filterwarnings("error")

GRADES = [1, 2, 3, 4, 5]
NAMED = ["none", "low-grade", "mild", "moderate", "high-grade"]
TREE = ["animal/bird/owl", "animal/bird/other", "animal/cat/other", "plant/fern"]


def held(cell, others=(), **options):
    row = candidate_matrix([*others, cell], **options).iloc[-1]
    return list(row.index[row == 1])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (cell, expected)
        for expected, cells in {
            (2, 3, 4): [
                *["2-4", " 2 - 4 ", "2\u20134", "2\u20144", "2 TO 4", "2..4", "2~4"],
                *["2.0-4.0", "from 2 to 4", "between 2 and 4", "(1, 4]", "[2, 5)"],
                *[pd.Interval(2, 4, "both"), pd.Interval(1, 5, "neither")],
                *[pd.Interval(1.5, 4.5), "2-3, 4", ["2-3", 4], "not 1, not >4"],
            ],
            (3, 4, 5): [
                *[">=3", ">= 3", "\u22653", "3+", "3 +", "3 or more", "At least 3"],
                *[">2", "over 2", "not <3", pd.Interval(2, np.inf), "(2.0, inf)"],
            ],
            (1, 2): [
                "<3",
                "<=2",
                "\u22642",
                "2 or less",
                "up to 2",
                "(0, 2]",
                "[1, 2]",
            ],
            (2, 4): [(2, 4), "{2, 4}", "2,4", "[4, 2]", "2-4, not 3"],
            (3,): ["3-3", 3.0, "3"],
        }.items()
        for cell in cells
    ],
    ids=str,
)
def test_spellings_of_a_range(cell, expected):
    assert held(cell, order=GRADES, sep=",", negation="not ") == list(expected)


@pytest.mark.parametrize(
    ("cell", "order", "expected"),
    [
        ("-2--1", range(-2, 3), [-2, -1]),
        ("\u22121\u20131", range(-2, 3), [-1, 0, 1]),
        ("-2 - -1", range(-2, 3), [-2, -1]),
        ("<-1", range(-2, 3), [-2]),
        ("-1", range(-2, 3), [-1]),
        ("0.50-1.5", [0, 0.5, 1, 1.5, 2], [0.5, 1, 1.5]),
        ("9-11", range(1, 13), [9, 10, 11]),
        ("mild-moderate", NAMED, ["mild", "moderate"]),
        ("low-grade-high-grade", NAMED, NAMED[1:]),
        ("low-grade", NAMED, ["low-grade"]),
        ("moderate+", pd.CategoricalDtype(NAMED, ordered=True), NAMED[3:]),
        ("2+", ["0", "1+", "2+", "3+"], ["2+"]),
        ("B--A", ["C", "B-", "B", "A"], ["B-", "B", "A"]),
        ("0-9 to 10-19", ["0-9", "10-19", "20+"], ["0-9", "10-19"]),
    ],
)
def test_other_scales(cell, order, expected):
    assert held(cell, order=order) == expected


def test_columns_follow_order_unless_classes_are_given():
    labels = pd.Series(["mild", "none-mild"], dtype="category")
    assert list(candidate_matrix(labels, order=NAMED)) == NAMED
    classes = sorted([*NAMED, "other"])
    Z = candidate_matrix([">=moderate", "other"], order=NAMED, classes=classes)
    assert list(Z) == classes
    assert Z.to_numpy().tolist() == [[1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("cell", "options", "cause"),
    [
        *[(c, {"order": GRADES}, "outside") for c in ("2-6", "0-3", ">5", "(0, 9]")],
        ("20-35", {"order": [10, 20, 30]}, "outside"),
        ("4-2", {"order": GRADES}, "reversed"),
        ("moderate-mild", {"order": NAMED}, "reversed"),
        ("mild-fatal", {"order": NAMED}, "neither"),
        ("B+", {"order": list("CBA")}, "neither"),
        ("a-b-c", {"order": ["a", "a-b", "b-c", "c"]}, "two ways"),
        *[(c, {"order": GRADES}, "interval or a list") for c in ("[2, 4]", "(2, 4)")],
        ("04-Feb", {"order": GRADES}, "date"),
        (datetime.datetime(2024, 2, 4), {"order": GRADES}, "date"),
        *[(c, {"path": "/"}, "empty part") for c in ("a//b", "/a", "a/", "a/ /b")],
        ("a > ", {"path": " > "}, "empty part"),
        ("a/not b", {"path": "/", "negation": "not "}, "in front"),
        ("250.0", {"path": "."}, "also the number"),
        ("animal/fish", {"path": "/", "classes": TREE}, "not in classes"),
        ("2-4", {"classes": GRADES}, "order="),
    ],
)
def test_an_error_names_the_row_the_cell_and_the_cause(cell, options, cause):
    text = re.escape(str(cell).strip())
    with pytest.raises(ValueError, match=f"Rows 1.*{text}") as error:
        candidate_matrix([None, cell], **options)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"order": o}, "low to high") for o in ({1, 2}, "12", [2, 1], [], True)],
        ({"order": [1, 2, "2"]}, "order holds duplicate"),
        ({"order": GRADES, "classes": [1, 2]}, "all of order"),
        ({"order": GRADES, "sep": "-"}, "cut a range"),
        ({"path": "/", "sep": "/"}, "cut a path"),
        *[({"path": path}, "path must be") for path in ("", True, ["/"])],
        ({"path": "/", "classes": ["1", "1/2"]}, "both a class and a group"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        candidate_matrix(["1"], **options)


@pytest.mark.parametrize(
    "labels",
    [
        *[["1", "2", "3", "4", c] for c in ("2-4", "2 to 4", ">=3", "3+", "<3")],
        *[["1", "2", "3", "4", c] for c in ("(2, 4]", "4-Feb", "2024-02-04")],
        ["1-3", "2-4", "3-5"],
        ["mild", "moderate", "mild-moderate"],
    ],
    ids=str,
)
def test_a_range_without_order_is_warned_of_by_every_reader(labels):
    X = np.arange(len(labels))[:, None]
    for read in (
        candidate_matrix,
        lambda y: vote_table({"a": y}),
        lambda y: WeakLogisticRegression().fit(X, y),
    ):
        with pytest.warns(UserWarning, match="class") as caught:
            read(labels)
        text = " ".join(str(each.message) for each in caught)
        assert re.search(re.escape(labels[-1]) + ".*order=", text)


def test_intervals_without_order():
    with pytest.raises(ValueError, match="order="):
        WeakLogisticRegression().fit(np.eye(3), [2, 4, pd.Interval(2, 4)])
    with pytest.warns(UserWarning, match="order="):
        candidate_matrix([1, 2, 3, 4, pd.Interval(2, 4, "both")])
    assert candidate_matrix(pd.cut([1, 5, 9], 3)).shape == (3, 3)


@pytest.mark.parametrize("cell", [("owl", 0.9), "('owl', 0.9)", ["owl", 90], "owl|90%"])
def test_a_confidence_beside_a_name(cell):
    with pytest.warns(UserWarning, match="9.* looks like a confidence"):
        candidate_matrix(["owl", "wren", cell], sep="|")


@pytest.mark.parametrize("classes", [None, TREE])
@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("animal", [0, 1, 2]),
        ("animal / bird", [0, 1]),
        ("animal/bird/?", [0, 1]),
        ("animal/cat", [2]),
        ("animal/bird/other", [1]),
        ("animal/cat|plant", [2, 3]),
        (["animal/cat", "plant"], [2, 3]),
        ("not animal/bird", [2, 3]),
        ("animal|not animal/bird/owl", [1, 2]),
        ("garden", [0, 1, 3]),
    ],
)
def test_a_path_holds_the_classes_below_it(cell, expected, classes):
    options = {"path": "/", "sep": "|", "negation": "not ", "unlabeled": "?"}
    parents = {"garden": ["animal/bird", "plant"]}
    found = held(cell, TREE, classes=classes, parents=parents, **options)
    assert sorted(found) == sorted(TREE[at] for at in expected)


def test_classes_keep_their_own_spelling_of_a_path():
    classes = ["a > b > c", "a > b > d", "a > e"]
    assert held("a>b", path=">", classes=classes) == classes[:2]
    assert held("a>e", path=">", classes=classes) == classes[2:]


def test_two_bounds_in_a_list_are_not_read_as_either_one():
    with pytest.raises(ValueError, match="two bounds"):
        candidate_matrix([">=2, <=4"], order=GRADES, sep=",")
    assert held("<2, >4", order=GRADES, sep=",") == [1, 5]


def test_paths_that_may_be_misread_are_warned_of():
    with pytest.warns(UserWarning, match="'animal/unknown' .* missing label"):
        candidate_matrix([*TREE, "animal/unknown"], path="/")
    with pytest.warns(UserWarning, match="'animal/bird' .* path="):
        candidate_matrix([*TREE, "animal/bird"])
