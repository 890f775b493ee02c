"""An expert's answers in fit."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import check_grad, minimize
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.common import all_estimators, blobs, name_of
from weaksk import WeakKernelSVC, WeakLinearClassifier, WeakLogisticRegression
from weaksk.inspection import plan_checks
from weaksk.labels._checked import read_answers
from weaksk.mixing import (
    Annotators,
    Hedged,
    NoisyLabels,
    PositiveUnlabeled,
    Proportions,
    SoftLabels,
)

X, Z, Y = blobs(300, 4, spread=4)
# Classes 0 and 1 always appear together, so only answers can tell them apart.
PAIRED = np.eye(4, dtype=int)[Y] | np.outer(Y < 2, [1, 1, 0, 0])


def answers(rows, y=Y):
    return np.where(np.isin(np.arange(len(y)), rows), y, np.nan)


@pytest.mark.parametrize("model", all_estimators(), ids=name_of)
def test_answers_settle_what_the_sets_leave_open(model):
    rows = np.flatnonzero(Y < 2)[:30]
    model = clone(model).fit(X, PAIRED, checked=answers(rows))
    assert np.mean(model.predict(X) == Y) > 0.92
    assert_array_equal(model.checked_rows_, rows)
    assert not model.disambiguate(X, PAIRED)[PAIRED == 0].any()


def test_no_answers_change_nothing_and_all_answers_are_true_labels():
    def fit(y, **given):
        return WeakLogisticRegression(tol=1e-8).fit(X, y, **given).coef_

    with pytest.warns(UserWarning, match="holds no answer"):
        assert_array_equal(fit(Z, checked=[None] * len(X)), fit(Z))
    assert_allclose(fit(Z, checked=Y), fit(Y), atol=1e-5)
    assert_allclose(fit(np.roll(Z, 1, axis=0), checked=Y), fit(Y), atol=1e-5)


def test_answers_show_that_sets_miss_the_true_class():
    wrong = np.eye(4, dtype=int)[np.where(Y == 3, 2, Y)]
    model = WeakLogisticRegression().fit(X, wrong, checked=answers(range(60)))
    assert np.mean(model.predict(X[Y == 3]) == 3) > 0.9


@pytest.mark.parametrize(
    "mixing", [NoisyLabels(), Annotators(), Annotators(trusted=1)], ids=repr
)
def test_answers_on_the_most_doubtful_rows_do_no_harm(mixing):
    X, _, y = blobs(2000, spread=2)
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(2000) < 0.15, (y + rng.integers(1, 3, 2000)) % 3, y)
    plain = WeakLogisticRegression().fit(X, noisy)
    checked = answers(plain.predict_proba(X)[np.arange(2000), noisy].argsort()[:100], y)
    model = WeakLogisticRegression(mixing=mixing)
    if getattr(mixing, "trusted", None):
        model.fit(X, np.c_[noisy, np.nan_to_num(checked, nan=-1)].astype(int))
    else:
        model.fit(
            X,
            noisy[:, None] if isinstance(mixing, Annotators) else noisy,
            checked=checked,
        )
    assert np.mean(model.predict(X) == y) > plain.score(X, y) - 0.01


def test_answers_rate_a_source_whose_mistakes_follow_the_features():
    X, _, y = blobs(1500, spread=3)
    votes = pd.DataFrame({"prompt": np.where(X[:, 3] > 0.5, (y + 1) % 3, y)})
    model = WeakLogisticRegression(mixing=Annotators()).fit(
        X, votes, checked=answers(range(100), y)
    )
    accuracy = model.mixing_.reliability_["accuracy"]["prompt"]
    assert accuracy == pytest.approx(np.mean(votes["prompt"] == y), abs=0.07)
    assert np.mean(model.predict(X) == y) > 0.92


@pytest.mark.parametrize("mixing", [SoftLabels(), Proportions()], ids=repr)
def test_real_valued_labels_take_answers(mixing):
    shares = PAIRED / PAIRED.sum(axis=1, keepdims=True)
    model = WeakLogisticRegression(mixing=mixing).fit(
        X, shares, checked=answers(range(60))
    )
    assert np.mean(model.predict(X) == Y) > 0.92


def test_an_answer_counts_on_a_row_without_a_label():
    labels = np.eye(4, dtype=int)[Y] * (Y < 3)[:, None]
    model = WeakKernelSVC().fit(X, labels, checked=answers(np.flatnonzero(Y == 3)[:20]))
    assert np.mean(model.predict(X[Y == 3]) == 3) > 0.8


def test_every_way_to_write_the_column_and_to_hold_the_rows():
    names, rows = np.array(["ash", "elm", "fir", "oak"]), np.arange(300) < 40
    labels = pd.DataFrame(PAIRED, columns=names)
    text = np.where(rows, names[Y], "")
    expected = WeakLogisticRegression().fit(X, PAIRED, checked=answers(range(40))).coef_
    for checked in (
        text,
        pd.Series(text).replace("", None),
        [f" {t}" for t in text],
        pd.DataFrame(text),
    ):
        assert_allclose(
            WeakLogisticRegression().fit(X, labels, checked=checked).coef_, expected
        )
    lazy = WeakLogisticRegression().fit(
        da.from_array(X, (100, -1)), labels, checked=text
    )
    assert_allclose(lazy.coef_, expected, atol=0.02)


def test_answers_are_routed_and_cut_by_folds():
    pipeline = make_pipeline(StandardScaler(), WeakLogisticRegression())
    grid, checked = {"weaklogisticregression__C": [1]}, answers(range(0, 300, 4))
    search = GridSearchCV(pipeline, grid, cv=KFold(3), error_score="raise")
    search.fit(X, PAIRED, weaklogisticregression__checked=checked)
    expected = search.predict_proba(X)
    with config_context(enable_metadata_routing=True):
        assert_allclose(
            search.fit(X, PAIRED, checked=checked).predict_proba(X), expected
        )
    assert np.mean(search.predict(X) == Y) > 0.92


@pytest.mark.parametrize(
    ("checked", "message"),
    [
        (Y[:100], "each of the 300 rows"),
        (pd.DataFrame({"id": range(300), "true_class": Y}), "lacks the column 'row'"),
        (pd.Series(Y)[::-1], "another index"),
        (np.where(Y == 3, 7, Y), "unknown class '7' in row"),
        (np.where(Y, -1, 0), "leave it blank"),
    ],
)
def test_bad_answers(checked, message):
    with pytest.raises(ValueError, match=message):
        WeakLogisticRegression().fit(pd.DataFrame(X), Z, checked=checked)


def test_a_class_that_only_answers_name_counts_as_seen():
    labels = np.eye(4, dtype=int)[Y] | (Y == 0)[:, None]
    rows = np.flatnonzero(Y == 0)[:30]
    model = WeakLogisticRegression().fit(X, labels, checked=answers(rows))
    assert_array_equal(model.class_support_, [30, *np.bincount(Y)[1:]])
    assert model.score(X[Y == 0], Y[Y == 0]) > 0.5


def test_answers_go_with_dask_frames_of_unknown_length():
    checked = answers(np.arange(60))
    table = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(PAIRED))
    frame = dd.from_pandas(table.assign(checked=checked), npartitions=3)
    columns = list(table.columns[: X.shape[1]])
    expected = WeakLogisticRegression().fit(X, PAIRED, checked=checked).coef_
    for given in checked, frame["checked"], da.from_array(checked):
        model = WeakLogisticRegression()
        model.fit(frame[columns], frame[[0, 1, 2, 3]], checked=given)
        assert_allclose(model.coef_, expected, atol=0.02)


def test_a_stream_forgets_the_fit_without_costs():
    model = WeakLogisticRegression(class_weight={0: 3}).fit(X[:50], Z[:50])
    model.set_params(class_weight=None).partial_fit(X, Z)
    joint = model.predict_proba(X) * Z
    assert_allclose(model.disambiguate(X, Z), joint / joint.sum(axis=1)[:, None])


def sheet_of(rows, answers=None):
    return pd.DataFrame(
        {"row": rows, "true_class": Y[rows] if answers is None else answers}
    )


def test_sheets_and_columns_of_several_rounds_are_one_column():
    expected = WeakLogisticRegression().fit(X, Z, checked=answers(range(60))).coef_
    rounds = [sheet_of(np.arange(30)), answers(range(20, 60)), sheet_of([70], [None])]
    assert_allclose(WeakLogisticRegression().fit(X, Z, checked=rounds).coef_, expected)
    assert not len(WeakLogisticRegression().fit(X, Z, checked=[]).checked_rows_)


def test_an_answer_of_two_classes_narrows_the_set():
    labels = np.eye(4, dtype=int)[Y] | np.outer(Y < 3, [1, 1, 1, 0])
    rows = np.flatnonzero(Y < 3)
    sheet = sheet_of(rows, np.where(Y[rows] == 2, "2 or 3", "0 or 1"))
    predicted = WeakLogisticRegression().fit(X, labels, checked=sheet).predict(X)
    assert np.mean((predicted == 2) == (Y == 2)) > 0.95


def test_an_answer_adds_a_class_that_classes_lists():
    labels, checked = np.minimum(Y, 2), answers(range(80))
    with pytest.raises(ValueError, match="unknown class '3'.*classes="):
        WeakLogisticRegression().fit(X, labels, checked=checked)
    model = WeakLogisticRegression(classes=range(4)).fit(X, labels, checked=checked)
    assert np.mean(model.predict(X[Y == 3]) == 3) > 0.9


@pytest.mark.parametrize("mixing", [None, NoisyLabels(0.2)], ids=repr)
@pytest.mark.parametrize("kind", [WeakLogisticRegression, WeakLinearClassifier])
def test_a_stream_takes_each_batch_s_answers(kind, mixing):
    labels, model = np.where(Y == 1, 0, Y), kind(mixing=mixing, classes=range(4))
    checked = answers(np.flatnonzero(Y == 1))
    for rows in np.split(np.arange(300), 3):
        model.partial_fit(X[rows], labels[rows], checked=checked[rows])
    assert np.mean(model.predict(X) == Y) > 0.92
    assert type(model.mixing_) is type(mixing or Hedged())


@pytest.mark.parametrize("way", ["mistakes", "one class", "both with random rows"])
@pytest.mark.parametrize("is_noisy", [False, True], ids=["sets", "wrong labels"])
def test_rows_that_somebody_looked_for_do_no_harm(way, is_noisy):
    X, labels, y = blobs(1500, 4, spread=2)
    if is_noisy:
        labels = (y + (np.arange(1500) % 10 == 0)) % 4
    plain = WeakLogisticRegression().fit(X, labels)
    mistakes = np.flatnonzero(plain.disambiguate(X, labels).argmax(axis=1) != y)
    one_class = np.flatnonzero(y == 0)
    mixed = [*mistakes[-30:], *one_class[-60:], *range(60)]
    sought = mistakes if way == "mistakes" else one_class
    for rows in [mixed] if "both" in way else [sought[:3], sought[:100]]:
        model = WeakLogisticRegression().fit(X, labels, checked=answers(rows, y))
        assert model.score(X, y) > plain.score(X, y) - 0.015


def test_known_negatives_leave_the_recall_of_positives():
    X, _, y = blobs(2000, 2, spread=3)
    reported = y * (np.arange(2000) % 3 == 0)
    checked = answers(np.flatnonzero(y == 0)[:200], y)
    model = WeakLogisticRegression(mixing=PositiveUnlabeled())
    before = model.fit(X, reported).predict(X[y == 1]).mean()
    after = model.fit(X, reported, checked=checked).predict(X[y == 1]).mean()
    assert after > before - 0.03


def test_the_correction_is_given_the_gradient_of_its_loss(monkeypatch):
    errors = []

    def checked(loss, start, **options):
        value, slope = (lambda t, k=k: loss(t)[k] for k in (0, 1))
        errors.append(check_grad(value, slope, start + 0.3))
        return minimize(loss, start, **options)

    monkeypatch.setattr("weaksk._fit._correction.minimize", checked)
    WeakLogisticRegression().fit(X, Z, checked=answers(range(20)))
    assert max(errors) < 1e-3


def test_mistakes_beside_a_sheet_count_for_their_own_rows_only():
    """The features tell so little here that mistakes look like any other rows."""
    X, labels, y = blobs(1500, 4, spread=0.5)
    plain = WeakLogisticRegression().fit(X, labels)
    sheet = plan_checks(labels, plain.predict_proba(X), 60, random_state=0)
    sheet["true_class"] = y[sheet["row"]]
    mistakes = np.flatnonzero(plain.disambiguate(X, labels).argmax(axis=1) != y)[:100]
    checked = [sheet, answers(mistakes, y)]
    model = WeakLogisticRegression().fit(X, labels, checked=checked)
    assert model.score(X, y) > plain.score(X, y) - 0.015
    # Folds cut the answers as a column, which must still tell the two apart.
    column = read_answers(checked, len(y), model.classes_, None).column(
        1500, model.classes_
    )
    assert_allclose(clone(model).fit(X, labels, checked=column).coef_, model.coef_)


def test_a_sheet_can_show_that_every_label_is_wrong():
    rotated = (Y + 1) % 4
    proba = WeakLogisticRegression().fit(X, rotated).predict_proba(X)
    sheet = plan_checks(rotated, proba, 45, random_state=0)
    sheet["true_class"] = Y[sheet["row"]]
    assert WeakLogisticRegression().fit(X, rotated, checked=sheet).score(X, Y) > 0.9


def test_a_few_answers_start_from_the_posteriors_of_the_fit_without_them():
    X, y = make_blobs(300, n_features=40, cluster_std=15, random_state=0)
    X = StandardScaler().fit_transform(X)
    noisy = NoisyLabels(rate=0.15).sample(y, 3, 0).argmax(axis=1)
    model = WeakLinearClassifier(mixing=NoisyLabels())
    before = model.fit(X, noisy).predict_proba(X)
    model.fit(X, noisy, checked=np.where(np.arange(300) < 3, y, np.nan))
    assert np.abs(model.predict_proba(X) - before).sum(axis=1).mean() < 0.04


@pytest.mark.parametrize("told", ["checked", "class_prior"])
def test_a_margin_loss_keeps_its_calibration_when_told_more(told):
    X, Z, y = blobs(300, 4, spread=4)
    model = WeakKernelSVC()
    before = model.fit(X, Z).predict_proba(X)
    if told == "checked":
        model.fit(X, Z, checked=np.where(np.arange(300) < 3, y, np.nan))
    else:
        model.set_params(class_prior=np.bincount(y) / 300).fit(X, Z)
    assert np.abs(model.predict_proba(X) - before).sum(axis=1).mean() < 0.02
