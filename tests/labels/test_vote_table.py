import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from tests.common import blobs
from weaksk import WeakLogisticRegression, vote_table
from weaksk.labels._votes import read_votes
from weaksk.mixing import Annotators

LONG = pd.DataFrame(
    {
        "clip": ["b", "a", "b", "c"],
        "who": ["w2", "w2", "w1", "w3"],
        "genre": ["pop", "jazz", "jazz", None],
    }
)
ROLES = {"item": "clip", "annotator": "who", "label": "genre"}


def cells(table):
    return table.to_numpy().tolist()


def test_a_long_table_follows_the_index_and_keeps_idle_rows_and_labellers():
    before = LONG.copy()
    table = vote_table(LONG, **ROLES, index=["a", "d", "b"])
    assert table.index.tolist() == ["a", "d", "b"]
    assert table.columns.tolist() == ["w1", "w2", "w3"]
    assert cells(table) == [["", "jazz", ""], ["", "", ""], ["jazz", "pop", ""]]
    assert vote_table(LONG, **ROLES).index.tolist() == ["b", "a", "c"]
    assert_frame_equal(LONG, before)


def test_wide_long_and_polars_tables_agree():
    wide = LONG.pivot(index="clip", columns="who", values="genre")
    index = ["c", "a", "b"]
    expected = vote_table(LONG, **ROLES, index=index)
    assert_frame_equal(vote_table(wide, index=index), expected)
    assert_frame_equal(
        vote_table(wide.reset_index(), item="clip", index=index), expected
    )
    assert_frame_equal(vote_table(expected), expected)
    frame = pl.DataFrame({**LONG.to_dict("list"), "genre": [2, 1, 1, None]})
    assert cells(vote_table(frame, **ROLES)) == [[1, 2, -1], [-1, 1, -1], [-1] * 3]


@pytest.mark.parametrize(
    ("marker", "missing"),
    [
        (np.nan, None),
        (None, None),
        (pd.NA, None),
        (" ", None),
        (9, 9),
        ("?", ["?", "-"]),
    ],
)
def test_any_marker_of_a_missing_vote(marker, missing):
    table = vote_table([[0, marker], [marker, 300]], missing=missing)
    assert cells(table) == [[0, -1], [-1, 300]]


def test_minus_one_stays_a_class_unless_it_is_called_missing():
    table = vote_table([[-1, 1], [np.nan, -1]])
    labels = read_votes(table)
    assert labels.classes.tolist() == [-1, 1]
    assert_array_equal(labels.values.matrix @ labels.values.says, [[1, 1], [1, 0]])
    with pytest.warns(UserWarning, match="'-1' .* missing="):
        vote_table([[-1, 1], [0, -1]])


def test_a_file_with_spaces_a_mark_and_float_ids():
    text = "\ufeffclip, who ,genre\n1, ann,3\n2,ann ,4.0\n,,\n1,bo,\n2,bo, 3\n"
    table = vote_table(pd.read_csv(io.StringIO(text)), **ROLES, index=["2", "1"])
    assert table.columns.tolist() == ["ann", "bo"]
    assert cells(table) == [[4, 3], [3, -1]]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([LONG, LONG[:1]]), ROLES, r"Repeated votes.*\('b', 'w2'\)"),
        (LONG, {**ROLES, "index": ["a"]}, "unknown items: 'b'"),
        (LONG, {**ROLES, "index": list("abb")}, "'b' more than once"),
        (LONG, {**ROLES, "index": LONG}, "pass X.index"),
        (LONG, {**ROLES, "label": "style"}, "label='style'.*'genre'"),
        (LONG, {**ROLES, "label": "who"}, "different columns"),
        (LONG, {"label": "genre"}, "both annotator= and label="),
        (LONG.assign(clip=[None, *"abc"]), ROLES, "Rows 0 .* name no item"),
        (LONG.assign(who=[None, *"abc"]), ROLES, "Rows 0 .* name no labeller"),
        (LONG.assign(genre=0.5), ROLES, "continuous"),
        (LONG.assign(genre=[[["a"]]] * 4), ROLES, "Rows 0, .* Expected one name"),
        (LONG.assign(who=[["a"]] * 4), ROLES, "annotator= must hold ids, not lists"),
        (LONG.assign(clip=[{"a": 1}] * 4), ROLES, "item= must hold ids, not lists"),
        (LONG, {**ROLES, "index": [["a"], "b"]}, "index= must hold ids, not lists"),
        (
            LONG.assign(p=[[1], [1], [1], None]),
            {**ROLES, "confidence": "p"},
            "not a number",
        ),
        (pd.DataFrame([[0, 1]], columns=["a", "a "]), {}, "more than one column"),
        (LONG[:0], ROLES, "no labeller"),
        (sparse.csr_array(np.eye(2)), {}, "sparse"),
        (np.zeros((2, 2, 2)), {}, "table of votes"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(ValueError, match=message):
        vote_table(table, **options)


def test_a_column_of_ids_read_as_a_labeller_warns():
    with pytest.warns(UserWarning, match="column of ids"):
        vote_table({"id": range(100, 130), "a": [0, 1] * 15, "b": [1, 0] * 15})


def test_a_word_among_numbers_warns():
    with pytest.warns(UserWarning, match="'x' .* is no number"):
        vote_table([[1, 2], [2, "x"]])


@pytest.mark.parametrize("n_labellers", [1, 4])
@pytest.mark.parametrize(
    "classes", [["b", "a", "é"], [7, 0, 300], [0, 1], [-1, 1], [False, True]], ids=str
)
def test_the_table_gets_through_a_plain_grid_search(classes, n_labellers):
    X, _, y = blobs(n_classes=len(classes))
    truth = np.array(classes, dtype=object)[y]
    silent = np.random.default_rng(0).random((len(y), n_labellers)) < 0.3
    table = vote_table(np.where(silent, None, truth[:, None]))
    model = WeakLogisticRegression(mixing=Annotators())
    search = GridSearchCV(model, {"C": [0.1, 1]}, cv=3, error_score="raise")
    search.fit(X, table)
    assert search.classes_.tolist() == sorted(classes)
    assert np.mean(search.predict(X) == truth) > 0.9


def test_sets_parents_and_exclusions_as_votes():
    wide = {"a": ["ash|elm", "not ash", "oak"], "b": ["common", None, "ash|elm|oak"]}
    table = vote_table(
        wide, sep="|", negation="not ", parents={"common": ["ash", "elm"]}
    )
    for each in table, pd.read_csv(io.StringIO(table.to_csv(index=False))):
        votes = read_votes(each).values
        assert_array_equal(votes.matrix @ votes.says, [[2, 2, 0], [0, 1, 1], [0, 0, 1]])


def test_brackets_in_a_name_are_no_set_unless_sets_are_announced():
    assert vote_table({"a": ["[0, 5]", "[6, 9]"]})["a"].tolist() == ["[0, 5]", "[6, 9]"]


@pytest.mark.filterwarnings("error")
def test_an_accidental_order_is_not_matched_to_an_array_in_silence():
    X, _, y = blobs()
    long = pd.DataFrame({"clip": range(len(y)), "who": "a", "genre": y})
    model = WeakLogisticRegression(mixing=Annotators())
    mixed = long.sample(frac=1, random_state=0)
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        model.fit(X, vote_table(mixed, **ROLES))
    assert "index=" in str(caught[0].message)
    for table in (
        vote_table(long, **ROLES),
        vote_table(mixed, **ROLES).sort_index(),
        vote_table(mixed, **ROLES, index=range(len(y))),
    ):
        assert model.fit(X, table).score(X, y) > 0.9


def test_an_item_typed_in_wide_digits_is_the_same_item():
    long = pd.DataFrame({"item": ["１２", "12"], "who": ["a", "b"], "vote": ["x", "y"]})
    table = vote_table(long, item="item", annotator="who", label="vote")
    assert table.to_numpy().tolist() == [["x", "y"]]


def test_ranges_paths_and_parents_are_sets():
    assert vote_table({"a": ["2-3", "1"]}, order=[1, 2, 3])["a"][0] == '["2", "3"]'
    paths = vote_table({"a": ["x", "x/u", "x/v", "y"]}, path="/")
    assert paths["a"][0] == '["x/u", "x/v"]'
    wide, parents = {"a": ["bird", "cat"]}, {"bird": ["owl", "tit"]}
    assert vote_table(wide, parents=parents)["a"][0] == '["owl", "tit"]'


@pytest.mark.parametrize(
    ("cell", "sep"), [(["a", "b", "a"], None), ("['a', 'a']", None), ("a; b; a", ";")]
)
def test_several_votes_in_a_cell_warn(cell, sep):
    with pytest.warns(UserWarning, match="several votes"):
        vote_table({"votes": [cell, "b", "c"]}, sep=sep)


@pytest.mark.parametrize("read", [vote_table, read_votes])
def test_a_long_table_without_its_roles_warns(read):
    line = np.arange(300)
    long = pd.DataFrame({"who": line % 10, "id": line // 10, "vote": line % 3})
    with pytest.warns(UserWarning, match="long table") as caught:
        read(long)
    assert "annotator=" in str(caught[0].message)


@pytest.mark.parametrize("kind", [int, float, bool, str])
def test_narrow_rules_saved_as_0_and_1_warn(kind):
    rng = np.random.default_rng(0)
    fired = rng.random((1000, 4)) < np.where(np.arange(1000) < 300, 0.2, 0.003)[:, None]
    with pytest.warns(UserWarning, match="did not fire"):
        read_votes(fired.astype(int).astype(kind))


def said(table, **options):
    labels = read_votes(table, **options)
    counts = labels.values.matrix @ labels.values.says
    return labels.classes.tolist(), counts.tolist()


@pytest.mark.filterwarnings("ignore:Each of these")
@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        *[[0, 1, 2], [-1, 1], [-1, 0, 1], [-2, 0, 2], [-2, -1, 0], [False, True]],
        *[["EU", "NA", "None"], ["007", "1.10", "1e3"], ["false", "true"]],
    ],
    ids=str,
)
def test_a_table_means_the_same_after_a_csv_file(names, has_gaps):
    y = np.random.default_rng(0).integers(-has_gaps, len(names), size=(12, 3))
    table = vote_table(np.array([*names, None], dtype=object)[y])
    expected = names, (y[..., None] == range(len(names))).sum(axis=1).tolist()
    text = table.to_csv(index=False)
    for each in (
        table,
        pd.read_csv(io.StringIO(text)),
        pd.read_csv(io.StringIO(text), dtype=str),
        pl.read_csv(text.encode()),
    ):
        assert said(each) == expected


def graded(names, answered=1.0):
    """Three workers who are mostly right, with -1 where one does not answer."""
    rng = np.random.default_rng(0)
    truth, slips = rng.choice(names, (300, 1)), rng.choice(names, (300, 3))
    votes = np.where(rng.random((300, 3)) < 0.7, truth, slips)
    return np.where(rng.random((300, 3)) < answered, votes, -1)


@pytest.mark.filterwarnings("error")
def test_minus_one_where_it_is_plain():
    assert said(graded(range(-2, 3)))[0] == [-2, -1, 0, 1, 2]
    assert said(np.array([[-1, 1], [np.nan, -1]]))[0] == [-1, 1]
    assert said(graded([0, 1], 0.6))[0] == [0, 1]
    assert said(graded([0, 1, 2], 0.6))[0] == [0, 1, 2]
    assert said(vote_table(graded([0, 1]), index=range(600)))[0] == [0, 1]


@pytest.mark.parametrize(
    ("table", "reading"),
    [
        (graded([-1, 1]), "a class"),
        (graded([-1, 0, 1]), "no vote"),
        ([[-1, 1], [0, np.nan], [2, 2]], "no vote"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_minus_one_where_it_could_be_either(table, reading):
    with pytest.warns(UserWarning, match=f"-1 is read as {reading}.*classes="):
        assert (-1 in said(table)[0]) == (reading == "a class")
    assert np.sum(said(table, classes=[-1, 0, 1, 2])[1]) == np.isfinite(table).sum()
    assert np.sum(said(table, classes=[0, 1, 2])[1]) == (np.array(table) >= 0).sum()


def test_truth_values_saved_in_several_ways():
    table = pd.DataFrame({"u": [True, False], "v": ["1", "0"], "w": [1, 1]})
    for each in table, table.iloc[:, ::-1], vote_table(table):
        assert said(each, classes=[False, True])[1] == said(each)[1] == [[0, 3], [2, 1]]


def test_verdicts_in_a_long_table():
    long = LONG.assign(genre=["pop", "jazz", "folk", "pop"])
    long["answer"] = ["accept", "reject", "accept", "ignore"]
    with pytest.warns(UserWarning, match="'answer' rejects or skips"):
        vote_table(long, **ROLES)
    records = long.rename(columns={"genre": "label"})[["label", "answer"]]
    table = vote_table(long.assign(genre=records.to_dict("records")), **ROLES)
    counts = said(table, classes=["folk", "jazz", "pop"])[1]
    assert counts == [[1, 0, 1], [1, 0, 1], [0, 0, 0]]


def test_an_index_that_arrow_has_stored_is_no_labeller():
    wide = LONG.pivot(index="clip", columns="who", values="genre")
    for saved in pa.Table.from_pandas(wide), pa.RecordBatch.from_pandas(wide):
        for table in vote_table(saved), vote_table(saved, item="clip"):
            assert table.to_dict() == vote_table(wide).to_dict()


def test_a_column_of_ids_is_refused_with_its_count():
    ids = np.arange(12_000)
    with pytest.raises(ValueError, match="12,000 distinct values"):
        Annotators().read(pd.DataFrame({"id": ids, "ann": ids % 3}))
