import copy
import io
import json
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from weaksk import candidate_matrix

TREES = ["ash", "elm", "oak"]
NAMES = [
    *["ash", "barn owl", "érable", "Ångström", "Cooper's hawk", 'a "b"', "C++"],
    *["дуб", "δρυς", "樫", "참나무", "بلوط", "אלון", "बलूत", "می\u200cرود", "🌳"],
    *["$5 to $9", "<b>x</b>", "a\\b", "T-shirt/top", "007", "1.10", "oak (red)"],
]


def bits(labels, **options):
    Z = candidate_matrix(labels, **options)
    return ["".join(map(str, row)) for row in Z.to_numpy()]


def random_sets(rng, names):
    """Return rows of names, None if missing, and the table that they mean."""
    names = sorted(names[i] for i in rng.choice(len(names), 5, replace=False))
    table = np.vstack([np.eye(5, dtype=bool), rng.rand(20, 5) < 0.3])
    rows = [[names[i] for i in rng.permutation(5) if row[i]] or None for row in table]
    table[~table.any(axis=1)] = True
    return rows, pd.DataFrame(table.astype(np.int64), columns=names)


def each(convert):
    return lambda rows: [row and convert(row) for row in rows]


delimited = each(lambda row: "|".join(map(str, row)))


def through_csv(column):
    text = pd.DataFrame({"id": 0, "label": column}).to_csv()
    return pd.read_csv(io.StringIO(text))["label"]


def through_parquet(rows):
    return pd.read_parquet(io.BytesIO(pd.DataFrame({"y": rows}).to_parquet()))["y"]


FORMS = {
    "lists": list,
    "sets": each(set),
    "tuples": each(tuple),
    "generator": iter,
    "text": delimited,
    "bytes": lambda rows: each(str.encode)(delimited(rows)),
    "numpy text": lambda rows: np.array([text or "" for text in delimited(rows)]),
    "nullable": lambda rows: pd.Series(delimited(rows), dtype="string"),
    "arrow text": lambda rows: pd.Series(delimited(rows), dtype="string[pyarrow]"),
    "arrow lists": lambda rows: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(rows))
    ),
    "arrow": lambda rows: pa.chunked_array([rows]),
    "categorical": lambda rows: pd.Categorical(delimited(rows)),
    "frame": lambda rows: pd.DataFrame({"y": delimited(rows)}),
    "polars lists": pl.Series,
    "polars frame": lambda rows: pl.DataFrame({"y": delimited(rows)}),
    "polars categorical": lambda rows: pl.Series(delimited(rows), dtype=pl.Categorical),
    "parquet": through_parquet,
    "csv text": lambda rows: through_csv(delimited(rows)),
    "csv lists": through_csv,
    "csv sets": lambda rows: through_csv(each(set)(rows)),
    "csv tuples": lambda rows: through_csv(each(tuple)(rows)),
    "csv frozensets": lambda rows: through_csv(each(frozenset)(rows)),
    "csv arrays": lambda rows: through_csv(through_parquet(rows)),
    "csv numpy scalars": each(lambda row: str(list(np.array(row)))),
    "json": each(json.dumps),
}


@pytest.mark.parametrize("names", [NAMES, list(range(-2, 12))], ids=["text", "numbers"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, names):
    for seed in range(8):
        rows, expected = random_sets(np.random.RandomState(seed), names)
        assert_frame_equal(candidate_matrix(FORMS[form](rows), sep="|"), expected)


@pytest.mark.parametrize("seed", range(20))
def test_what_a_spreadsheet_does_changes_nothing(seed):
    rng = np.random.RandomState(seed)
    rows, expected = random_sets(rng, NAMES)

    def damage(name):
        name = unicodedata.normalize(rng.choice(["NFC", "NFD"]), name)
        before, after = rng.choice(["", " ", "\t", "\xa0", "\ufeff", "\r\n", "\0 "], 2)
        return before + name.replace(" ", rng.choice([" ", "\xa0"])) + after

    labels = [
        "|".join(map(damage, row or [""])) + rng.choice(["", "|"]) for row in rows
    ]
    assert_frame_equal(candidate_matrix(labels, sep="|"), expected)


@pytest.mark.parametrize(
    "dtype", [float, "Int64", "Float32", "int64[pyarrow]", "category", object]
)
def test_numbers_with_gaps_stay_integers(dtype):
    Z = candidate_matrix(pd.Series([10, None, 3], dtype=dtype))
    assert_frame_equal(Z, pd.DataFrame([[0, 1], [1, 1], [1, 0]], columns=[3, 10]))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("ash", "100"),
        ("ash|elm", "110"),
        ("not ash", "011"),
        ("Not  ash", "011"),
        ("not ash|not elm", "001"),
        (["not ash", "not oak"], "010"),
        ("elm|not ash", "010"),
        ("common", "110"),
        ("not common", "001"),
        ("not ash|common", "010"),
        ("tree|not elm", "101"),
        ("[ash, oak]", "101"),
        ("{ash,oak}", "101"),
        ("[ash|oak]", "101"),
        (["ash", None, "?"], "100"),
        *[(gap, "111") for gap in (None, np.nan, pd.NA, " ", "|", "?", [], "[]")],
    ],
)
def test_meaning_of_a_label(label, expected):
    groups = {"tree": ["oak", {"common": ["ash", "elm"]}]}
    options = {"sep": "|", "negation": "not ", "parents": groups, "unlabeled": "?"}
    assert bits([label], classes=TREES, **options) == [expected]
    assert bits([label], **options) == [expected]


def test_groups_nest_by_name_or_in_place():
    by_name = {"animal": ["bird", "cat"], "bird": ["owl", "wren"]}
    in_place = {"animal": {"bird": ["owl", "wren"], "feline": "cat"}}
    for groups in (by_name, in_place):
        assert bits(["animal", "bird", "fern"], parents=groups) == [
            "1011",
            "0011",
            "0100",
        ]


def test_classes_set_the_order_spelling_and_type():
    Z = candidate_matrix([1.0, "2", "e\u0301"], classes=["2", "é", "1", "unseen"])
    assert list(Z.columns) == ["2", "é", "1", "unseen"]
    assert list(Z.to_numpy().argmax(axis=1)) == [2, 0, 1]


def test_listed_names_are_kept_whole():
    names = ["Oak", "oak", "Smith, J", "not sure", "[x]", "NA"]
    Z = candidate_matrix(names, classes=names, sep=",", negation="not ")
    assert (Z.to_numpy() == np.eye(6)).all()


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ([0, -1, 1.0, "-1.0"], {"unlabeled": -1}, ["10", "11", "01", "11"]),
        (["a; b", "b,c"], {"sep": [";", ","]}, ["110", "011"]),
        (["a, b,", "c"], {"sep": ", "}, ["110", "001"]),
        (["a\r\nb", "c"], {"sep": "\n"}, ["110", "001"]),
        (["nothofagus", "not oak"], {"negation": "not"}, ["10", "10"]),
        (["a", "!a", "b"], {"negation": "!"}, ["10", "01", "01"]),
        (["[1. 2.]", "3.0"], {}, ["110", "001"]),
        ([True, None, False], {}, ["01", "11", "10"]),
        (pd.cut([1, 7], [0, 5, 9]), {}, ["10", "01"]),
        ([], {"classes": TREES}, []),
    ],
)
def test_options(labels, options, expected):
    assert bits(labels, **options) == expected


def test_index_is_kept_and_input_unchanged():
    labels = pd.Series([[" b", "a"], {"a"}], index=pd.Index(["x", "x"], name="id"))
    before = copy.deepcopy(labels.tolist())
    assert candidate_matrix(labels).index.identical(labels.index)
    assert labels.tolist() == before


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("fir", {"classes": TREES}, "Rows 'r2', 'r3' .* not in classes: 'fir'"),
        ("OAK", {"classes": TREES}, "'OAK'. The classes are 'ash', 'elm', 'oak'"),
        (["not ash", "not elm"], {"negation": "not "}, "Rows 'r2', 'r3' exclude every"),
        (
            "not ash|elm",
            {"negation": "not ", "sep": "|"},
            "'r3' .* Repeat the negation",
        ),
        ("not ", {"negation": "not "}, "'r3'.* what is excluded"),
        ("['ash', 'el", {"sep": ","}, "'r3'.* cut short"),
        ("['ash' ... 'elm']", {}, "'r3'.* cut short"),
        ([["ash"], "elm"], {}, "'r2'.* Expected one name"),
        ({"ash": 0.9}, {}, "'r2'.* mapping"),
        ({"text": "ash", "answer": "reject"}, {}, "'r2'.* mapping"),
        ('{"ash": 0.9}', {}, "'r2'.* mapping"),
        ('[{"label": "ash"}, {"label": "elm"}]', {}, "'r2'.* several answers"),
        ("ash", {"parents": {"a": ["b"], "b": ["a"]}}, "contains itself"),
        ("ash", {"parents": {"a": []}}, "is empty"),
        ("ash", {"parents": ["a"]}, "parents must map"),
        ("ash", {"parents": {"a": ["fir"]}, "classes": TREES}, "not in classes: 'fir'"),
        ("ash", {"parents": {"oak": ["ash"]}, "classes": TREES}, "a class and a group"),
        ("ash", {"unlabeled": "oak", "classes": TREES}, "both unlabeled and"),
        ("ash", {"classes": ["ash", "elm", "ash "]}, "duplicate"),
        ("ash", {"classes": "ash"}, "must be a list"),
        ("ash", {"sep": ""}, "sep must be"),
        ("ash", {"sep": " ", "negation": "not "}, "contains the separator"),
    ],
)
def test_ambiguous_input_names_rows_and_remedy(label, options, message):
    labels = pd.Series(["ash", "elm", label, label], index=["r0", "r1", "r2", "r3"])
    with pytest.raises(ValueError, match=message):
        candidate_matrix(labels, **options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("ash", "one entry per row"),
        ({"ash", "elm"}, "one entry per row"),
        (np.eye(3), "one column"),
        ([None, ""], "every label is missing"),
    ],
)
def test_not_a_column_of_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        candidate_matrix(labels)


@pytest.mark.parametrize(
    "cell",
    [
        '{"choices": ["ash", "elm"]}',
        '[{"from_name": "tree", "value": {"choices": ["elm", "ash"]}}]',
        '{"text": "a tree", "accept": ["ash", "elm"]}',
        {"labels": ["ash", "elm"]},
    ],
)
def test_a_labelling_tools_records(cell):
    assert bits([cell, '{"label": "oak"}', '{"choices": []}']) == ["110", "001", "111"]


SAVED = [lambda record: record, json.dumps, str, lambda record: [record]]


@pytest.mark.parametrize("save", SAVED, ids=["dict", "json", "printed", "in a list"])
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"label": "ash", "answer": "accept", "_task_hash": 7}, "100"),
        ({"label": "ash", "answer": "reject"}, "011"),
        ({"label": "ash", "answer": "ignore"}, "111"),
        ({"accept": ["ash", "elm"], "answer": "reject"}, "001"),
        ({"accept": [], "answer": "reject"}, "111"),
        ({"label": "ash", "status": "Rejected"}, "011"),
        ({"label": "ash", "rejected": True}, "011"),
        ({"label": "ash", "skipped": False}, "100"),
        ({"result": [{"value": {"choices": ["ash"]}}], "was_cancelled": True}, "111"),
        ({"result": [{"type": "choices", "value": {"choices": ["ash"]}}]}, "100"),
        ({"status": "skipped"}, "111"),
    ],
)
def test_a_verdict_is_part_of_a_record(record, expected, save):
    assert bits([save(record)], classes=TREES) == [expected]


@pytest.mark.parametrize("save", SAVED, ids=["dict", "json", "printed", "in a list"])
@pytest.mark.parametrize(
    "more",
    [
        *[{"answer": each} for each in ("maybe", False, None)],
        *[{"correct": False}, {"accept": False}, {"score": 0.1}, {"type": "negative"}],
    ],
    ids=str,
)
def test_a_record_is_never_read_in_part(more, save):
    with pytest.raises(ValueError, match=f"Rows 1: .*'ash'.*{next(iter(more))}.*Pass"):
        candidate_matrix(["elm", save({"label": "ash"} | more)])


def test_records_in_a_column_of_structs():
    records = [{"label": "ash", "skipped": None}, {"label": "elm", "skipped": True}]
    for column in pa.array(records), pl.Series(records):
        assert bits(column, classes=TREES) == ["100", "111"]


@pytest.mark.filterwarnings("error")
def test_truth_values_in_any_spelling_are_two_classes():
    Z = candidate_matrix([True, "1", 1.0, "TRUE", 0, "False", "0"])
    assert_frame_equal(Z, candidate_matrix([True] * 4 + [False] * 3))
    assert list(candidate_matrix(["true", "false"])) == ["false", "true"]
    assert bits([True, "0"], classes=[1, 0]) == ["10", "01"]
    assert bits([False, 0, 2, 3], unlabeled=0) == ["11", "11", "10", "01"]


def test_text_is_never_evaluated(tmp_path):
    with pytest.raises(ValueError, match="more than plain names"):
        candidate_matrix([f"[open({str(tmp_path / 'made')!r}, 'w')]"])
    assert not list(tmp_path.iterdir())
