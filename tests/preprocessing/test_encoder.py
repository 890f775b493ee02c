"""Tables with dates, free text, ids and Arrow's types."""

import io
from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from weaksk import (
    WeakAutoClassifier,
    WeakBoostingClassifier,
    WeakLogisticRegression,
    WeakMetaClassifier,
)
from weaksk._utils import dense
from weaksk.mixing import Independent
from weaksk.preprocessing import TableEncoder

PLUS_TWO = timezone(timedelta(hours=2))


def tickets(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    words = rng.integers(300, size=(n_rows, 8))
    words[:, :2] = rng.integers(20, size=(n_rows, 2)) + 15 * y[:, None]
    days = rng.integers(400, size=n_rows) + 100 * (y == 1)
    table = {
        "ticket": [f"T{number}" for number in range(n_rows)],
        "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(y / 2)),
        "site": np.array(["a", "b", "c"])[(y + rng.integers(2, size=n_rows)) % 3],
        "opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
        "note": [" ".join(f"w{word}" for word in row) for row in words],
        "customer_id": rng.permutation(2 * n_rows)[:n_rows],
    }
    return pd.DataFrame(table), Independent(beta=0.3).sample(y, 3, 0), y


def test_the_automatic_classifier_is_level_with_a_pipeline_built_by_hand():
    table, Z, y = tickets(3000)
    model = WeakAutoClassifier(random_state=0).fit(table[:900], Z[:900])
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["amount", "day"]),
        (OneHotEncoder(), ["site"]),
        (TfidfVectorizer(), "note"),
    )
    dated = table.assign(day=table["opened"].astype("int64"))
    by_hand = make_pipeline(columns, WeakLogisticRegression(C=3))
    bar = by_hand.fit(dated[:900], Z[:900]).score(dated[900:], y[900:])
    assert model.score(table[900:], y[900:]) > bar - 0.02
    assert {"ticket", "customer_id"} == set(model.left_out_) & set(table)
    other_ids = table.assign(ticket="T1", customer_id=3)
    assert_array_equal(model.predict_proba(other_ids), model.predict_proba(table))
    assert model.estimators_[0].predict(table[:1]).shape == (1,)


@pytest.mark.parametrize("scale", [None, "standard", "rank"])
def test_every_container_gives_the_same_numbers(scale):
    table = tickets(120)[0]
    table.loc[3, ["site", "opened", "note"]] = None
    expected = dense(TableEncoder(scale).fit_transform(table))
    arrow = pa.Table.from_pandas(table.astype({"site": "category"}))
    for other in (
        table.assign(opened=table["opened"].dt.date),
        table.assign(opened=table["opened"].dt.tz_localize("UTC")),
        pd.read_csv(io.StringIO(table.to_csv(index=False))),
        pl.from_pandas(table),
        arrow,
        arrow.to_batches()[0],
        pa.Table.from_pandas(table.set_axis(np.arange(120.0))),
        pa.Table.from_pandas(table.rename_axis("line"), preserve_index=True),
        pl.from_arrow(pa.Table.from_pandas(table, preserve_index=True)),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert_allclose(dense(TableEncoder(scale).fit_transform(other)), expected)
        assert_allclose(
            dense(TableEncoder(scale).fit(table).transform(other)), expected
        )


def test_dates_and_durations_count_days():
    dates = pd.to_datetime(["1970-01-02 06:00", "1969-12-31 00:00", None])
    table = pd.DataFrame({"when": dates, "took": dates - dates[1]})
    found = TableEncoder(None).fit_transform(table)
    assert_array_equal(found[:, :2], [[1.25, 2.25], [-1, 0], [np.nan, np.nan]])
    with pytest.raises(ValueError, match="'when' of X holds something that is no date"):
        TableEncoder().fit(table).transform(table.assign(when="soon"))


def test_arrow_dictionaries_of_numbers_are_categories_and_nulls_are_gaps():
    arrow = pa.table({"code": pa.array([70, None, 10, 70]).dictionary_encode()})
    for table in arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype):
        found = TableEncoder(None).fit_transform(table)
        assert_array_equal(found[:, 0], [0, np.nan, 1, 0])


def test_measurements_and_short_lists_are_no_ids():
    rng = np.random.default_rng(0)
    table = {"cents": rng.permutation(10**6)[:99], "paid": np.arange(99)}
    table |= {"shop_id": rng.integers(20, size=99), "town": ["New York", "a", "b"] * 33}
    encoder = TableEncoder().fit(pd.DataFrame(table))
    assert not encoder.left_out_
    assert not encoder.words_


def read(*cells, then=None, dtype=object):
    """Return the numbers for a column, or for what comes in its place after fit."""
    table = pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})
    later = table if then is None else pd.DataFrame({"c": then})
    return dense(TableEncoder(None).fit(table).transform(later))[:, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gap", [" ", "?", "-", "N/A", "#N/A", "n.a.", "NULL"])
def test_marks_among_numbers_and_dates_are_gaps(gap):
    assert_array_equal(read("1.5", gap, " -2e1"), [1.5, np.nan, -20])
    assert_array_equal(read("7", gap, 3), [7, np.nan, 3])
    assert_array_equal(
        read("1970-01-02", gap, "", "1970/01/04"), [1, np.nan, np.nan, 3]
    )
    assert_array_equal(read(1.0, 2.0, then=["3", gap], dtype=float), [3, np.nan])
    assert_array_equal(read("1970-01-02", then=[gap]), [np.nan])


def test_marks_among_categories_are_categories_and_blanks_are_gaps():
    found = read("NA", "+", "-", "", " ", "猫", " NA ", "猫")
    assert_array_equal(found, [0, 1, 2, np.nan, np.nan, 3, 0, 3])
    assert_array_equal(read("1", "猫", "1", "猫"), [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (["101", "102"], [102, 101]),
        (["007", "008"], [8.0, 7.0]),
        ([1, 2], ["2", "1"]),
        (["TRUE", "FALSE"], [False, True]),
        (["a", "A"], ["A ", "a"]),
        ([str(2**60), str(2**60 + 1)], [2**60 + 1, 2**60]),
    ],
)
def test_categories_are_found_under_another_type(known, later):
    assert_array_equal(read(*known, then=later, dtype="category"), [1, 0])


@pytest.mark.parametrize("known", [["yes", "no"], ["01", "1"]])
def test_numbers_that_name_no_one_category_are_gaps_with_a_warning(known):
    with pytest.warns(UserWarning, match="'c' of X held text"):
        assert np.isnan(read(*known, then=[1.0], dtype="category")).all()


@pytest.mark.parametrize(
    ("known", "later", "message"),
    [
        ([1.5], ["1,5"], "'c' of X must hold real numbers.*'1,5'"),
        ([1.5], pd.to_datetime(["2024-01-01"]), "must hold real numbers"),
        ([1.5], pd.to_timedelta([1], "D"), "must hold real numbers"),
        (["2024-01-01"], [20240101], "no date.*20240101"),
        (["2024-01-01"], ["01/02/2024"], "no date"),
        (["2024-01-01"], ["2024-13-01"], "no date.*2024-13-01"),
        (pd.to_timedelta([1], "D"), [86400], "no duration"),
        (pd.Categorical([2**60]), [2.0**60], "long codes as floats"),
    ],
)
@pytest.mark.parametrize(
    ("reader", "method"),
    [(TableEncoder, "transform"), (WeakBoostingClassifier, "predict")],
)
def test_a_column_of_another_kind_is_refused(reader, method, known, later, message):
    model = reader().fit(pd.DataFrame({"c": known}).iloc[[0, 0]], [0, 1])
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(pd.DataFrame({"c": later}))


@pytest.mark.parametrize("form", ["{},5", "${}", "{} kg", "01/02/19{}", "{}"])
def test_figures_that_are_not_read_are_named(form):
    cells = [form.format(k) for k in range(10, 60)] * 2
    with pytest.warns(UserWarning, match="'c' of X looks like numbers or dates"):
        read(*cells)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_ids_with_a_gap_are_still_ids(container):
    table = {
        "user_id": [None, *range(99)],
        "key": ["?"] * 50 + [f"k{k}" for k in range(50)],
    }
    assert set(TableEncoder().fit(container(table)).left_out_) == set(table)


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
def test_a_null_does_not_round_long_codes(container):
    table = container({"c": [2**60, None, 2**60 + 1]})
    model = WeakBoostingClassifier(categorical_features=["c"]).fit(table, [0, 1, 1])
    assert model.categories_[0].tolist() == [2**60, 2**60 + 1]


@pytest.mark.parametrize("gap", ["", "n/a", None])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("खुशी मीठा", ["खुशी", "मीठा"]),
        ("很好", ["好", "很"]),
        ("a good one", ["good", "one"]),
    ],
)
def test_words_of_any_script_in_a_mostly_empty_column(text, words, gap):
    table = pd.DataFrame({"c": [f"{text}{'!' * k}" for k in range(50)] + [gap] * 70})
    encoder = TableEncoder(None).fit(table)
    assert encoder.words_[0][0].tolist() == words
    assert_allclose(dense(encoder.transform(table))[0, 1:], 0.5**0.5)


@pytest.mark.parametrize("scale", [None, "standard", "rank"])
def test_each_feature_has_a_name(scale):
    table = tickets(120)[0]
    encoder = TableEncoder(scale).fit(table)
    names = encoder.get_feature_names_out()
    found = pd.DataFrame(dense(encoder.transform(table)), columns=names)
    assert found.columns.is_unique
    assert_array_equal(found["note:w20"] > 0, table["note"].str.contains(r"\bw20\b"))
    if scale:
        assert_array_equal(found["site=b"], table["site"] == "b")
        assert_array_equal(found["amount_missing"], table["amount"].isna())
        assert_array_equal(found["opened_month=3"], table["opened"].dt.month == 3)
    plain = TableEncoder(scale).fit(np.eye(20)[:, :2])
    assert plain.get_feature_names_out(["a", "b"]).tolist() == ["a", "b"]


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd), ("polars", pl)])
@pytest.mark.parametrize("columns", [["amount", "site"], ["amount", "note"]])
def test_set_output(columns, output, kind):
    table = tickets(120)[0][columns]
    encoder = TableEncoder().fit(table)
    expected = dense(encoder.transform(table))
    with config_context(transform_output=output):
        asked_globally = encoder.transform(table)
    for found in asked_globally, encoder.set_output(transform=output).transform(table):
        assert isinstance(found, kind.DataFrame)
        assert list(found.columns) == list(encoder.get_feature_names_out())
        assert_array_equal(found.to_numpy(), expected)


def test_the_automatic_classifier_ignores_a_request_for_frames():
    table, Z, _ = tickets(60)
    with config_context(transform_output="pandas"):
        model = WeakAutoClassifier(random_state=0).fit(table, Z)
        found = model.predict_proba(table), model.estimators_[0].predict_proba(table)
    assert_array_equal(found[0], model.predict_proba(table))
    assert_array_equal(found[1], model.estimators_[0].predict_proba(table))


def test_free_text_stays_text_when_a_cell_is_a_number():
    table = tickets(120)[0][["note"]].astype(object)
    table.loc[:1, "note"] = [404, 404]
    assert "note:404" in TableEncoder().fit(table).get_feature_names_out()


def test_a_model_that_was_fitted_with_a_stored_index_still_gets_it():
    saved = pa.Table.from_pandas(
        pd.DataFrame({"a": [1.0, 2.0]}, index=[7, 3]).take([0, 1, 0])
    )
    encoder = TableEncoder(None).fit(saved.to_pandas(ignore_metadata=True))
    assert_array_equal(encoder.transform(saved), [[1, 7], [2, 3], [1, 7]])


def test_dates_beyond_the_range_of_nanoseconds():
    days = [date(9999, 12, 31), None, date(1, 1, 1)]
    expected = [2932896, np.nan, -719162]
    times = [day and datetime.combine(day, time(2), PLUS_TWO) for day in days[:2]]
    for table in (
        pd.DataFrame({"c": days}),
        pd.DataFrame({"c": np.array(days, "M8[s]")}),
        pd.DataFrame({"c": ["9999-12-31T02:00+02:00", "", "0001/01/01"]}),
        pa.table({"c": days}).to_pandas(types_mapper=pd.ArrowDtype),
        *[pa.table({"c": days}), pl.DataFrame({"c": days}), pa.table({"c": times})],
    ):
        found = TableEncoder(None).fit_transform(table)[:, 0]
        assert_array_equal(found, expected[: len(table)])


@pytest.mark.parametrize("other", ["NORTH", "north.", "ｎｏｒｔｈ"])
def test_a_category_in_two_spellings_is_named(other):
    with pytest.warns(UserWarning, match=f"'c' of X has a category '{other}'.*'north'"):
        read("north", "south", other)


@pytest.mark.parametrize("text", ["a;b\nx;y", "a\tb\nx\ty", "sep=,\na,b\nx,y"])
def test_a_file_that_was_read_with_another_separator_is_named(text):
    with pytest.warns(UserWarning, match="its own sep="):
        TableEncoder().fit(pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    "kind",
    [
        WeakLogisticRegression,
        WeakBoostingClassifier,
        WeakMetaClassifier,
        WeakAutoClassifier,
    ],
)
def test_a_stored_index_is_no_feature_of_an_estimator(kind):
    table, _, y = tickets(40)
    table = table[["amount"]].fillna(0)[y != 1]
    saved = pa.RecordBatch.from_pandas(table)
    model = kind().fit(saved, y[y != 1])
    assert list(model.feature_names_in_) == ["amount"]
    assert_array_equal(model.predict_proba(saved), model.predict_proba(table))
