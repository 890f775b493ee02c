"""Reading an expert's answers."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from weaksk.labels._checked import read_answers

CLASSES = np.array(["ash", "elm", "fir/pine", "oak or not"])


def read(checked, classes=CLASSES, n_rows=6):
    rows, sets, _ = read_answers(checked, n_rows, np.asarray(classes), None)
    return {row: np.flatnonzero(s).tolist() for row, s in zip(rows, sets, strict=True)}


def sheet(rows, answers):
    return pd.DataFrame({"row": rows, "true_class": answers})


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (" elm ", [1]),
        ("ash or elm", [0, 1]),
        ("elm OR ash", [0, 1]),
        ("ash|elm", [0, 1]),
        ("ash/elm", [0, 1]),
        ("ash, elm or fir/pine", [0, 1, 2]),
        ("oak or not", [3]),
        ('["ash", "oak or not"]', [0, 3]),
        ({"ash", "elm"}, [0, 1]),
        (["elm"], [1]),
        ("?", [0, 1, 2, 3]),
    ],
)
def test_a_cell_names_one_class_or_several(cell, expected):
    assert read([None, cell, "", np.nan, " ", pd.NA]) == {1: expected}
    assert read(sheet([1], [cell])) == {1: expected}


def test_rounds_merge_and_a_blank_on_a_sheet_counts_as_asked():
    first = sheet([4, 0, 2], ["ash or elm", "ash", None])
    column = [None] * 4 + ["elm", "elm"]
    expected = {0: [0], 2: [0, 1, 2, 3], 4: [1], 5: [1]}
    for table in first, pl.read_csv(first.to_csv().encode()), pa.table(first):
        for other in column, np.array(column), pd.Series(column), pa.array(column):
            assert read([table, other]) == expected
    assert read([]) == read(None) == {}
    answers = read_answers([first, column], 6, CLASSES, None)
    assert read(answers.column(6, CLASSES)) == expected
    assert_array_equal(answers.given.rows, [0, 4, 5])


def test_numbers_and_truth_values_as_files_hold_them():
    assert read(sheet(["1", "2"], [3.0, "3 or 10"]), [3, 10]) == {1: [0], 2: [0, 1]}
    assert read(sheet([1, 2], [1.0, "FALSE"]), [False, True]) == {1: [1], 2: [0]}


def test_joined_columns_do_not_displace_the_own_ones():
    joined = pd.DataFrame({"Row": [5], "True_Class": ["elm"], "plan": ["basic"]})
    assert read(joined.join(sheet([1], ["ash"]))) == {1: [0]}


def test_a_class_that_pandas_reads_as_missing_is_not_taken_for_a_blank():
    text = sheet([0, 1], ["None", "mild"]).to_csv()
    with pytest.raises(ValueError, match="keep_default_na=False"):
        read(pd.read_csv(io.StringIO(text)), ["None", "mild"])
    table = pd.read_csv(io.StringIO(text), keep_default_na=False)
    assert read(table, ["None", "mild"]) == {0: [0], 1: [1]}


@pytest.mark.parametrize(
    ("checked", "message"),
    [
        ([sheet([1], ["ash"]), sheet([1], ["elm"])], "Row 1 has answers that contra"),
        (sheet([1], ["ash or yew"]), "unknown class 'yew' in row 1.*classes="),
        (sheet([6], ["ash"]), "positions from 0 to 5"),
        (sheet([None], ["ash"]), "positions from 0 to 5"),
        ("ash", "each of the 6 rows"),
        ({1: "ash"}, "each of the 6 rows"),
        ([sheet([1], ["ash"]), np.zeros(9)], "each of the 6 rows"),
    ],
)
def test_bad_answers_name_their_cause(checked, message):
    with pytest.raises(ValueError, match=message):
        read(checked)
