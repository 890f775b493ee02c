"""Plans of checks, the accuracy from them, and the figures for each class."""

import io
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from weaksk import metrics as weak_metrics
from weaksk.inspection import plan_checks
from weaksk.metrics import (
    checked_accuracy,
    compare_checked,
    weak_classification_report,
    weak_confusion_matrix,
)
from weaksk.mixing import Annotators, Independent, NoisyLabels, SoftLabels

NAMES = np.array(["ash", "elm", "oak", "yew"])


def calibrated(n_rows=1500, seed=0):
    """Return probabilities, classes drawn from them, and sets that hold those."""
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.full(4, 0.4), n_rows)
    y = (proba.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)
    return proba, y, Independent(beta=0.4).sample(y, 4, seed)


P, Y, Z = calibrated()
ACCURACY = np.mean(P.argmax(axis=1) == Y)
NOISY = NoisyLabels(rate=0.25).sample(Y, 4, 1).argmax(axis=1)


def answered(y, proba=P, n=100, truth=Y, **options):
    checks = plan_checks(y, proba, n, **{"random_state": 0} | options)
    return checks.assign(true_class=truth[checks["row"]])


def coverage(found, truth):
    _, low, high = np.transpose(found)
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


@pytest.mark.parametrize(
    ("y", "proba", "mixing", "most_width"),
    [
        (Z, P, None, 0.15),
        (Z, P[::-1] ** 6 / (P[::-1] ** 6).sum(axis=1, keepdims=True), None, 0.17),
        (Z, P, Independent(alpha=0.7, beta=0.05), 0.19),
        (NOISY, P, NoisyLabels(rate=0.25), 0.17),
        (NOISY, P, None, 0.2),
        (np.eye(4)[NOISY] + (np.arange(1500) < 150)[:, None] > 0, P, None, 0.2),
        (Independent(alpha=0.8, beta=0.4).sample(Y, 4, 0), P, None, 0.2),
    ],
    ids=[
        "sets",
        "bad model",
        "bad rates",
        "noise",
        "unstated",
        "gaps",
        "sets that lie",
    ],
)
def test_the_interval_covers(y, proba, mixing, most_width):
    accuracy, found = np.mean(proba.argmax(axis=1) == Y), []
    for seed in range(40):
        checks = answered(y, proba, mixing=mixing, random_state=seed)
        found.append(checked_accuracy(y, proba, checks, mixing=mixing))
    covered, width = coverage(found, accuracy)
    assert covered >= 0.9
    assert width < most_width


def test_the_estimate_is_unbiased_over_every_possible_draw():
    proba = np.array([[0.9, 0.1], [0.6, 0.4], [0.55, 0.45], [0.3, 0.7], [0.4, 0.6]])
    y, truth = np.ones((5, 2)), np.array([0, 1, 0, 1, 0])
    found = [
        checked_accuracy(y, proba, np.where(np.isin(range(5), rows), truth, np.nan))[0]
        for rows in itertools.combinations(range(5), 3)
    ]
    assert np.mean(found) == pytest.approx(3 / 5, abs=0.01)  # Some are clipped.


@pytest.mark.parametrize("n", [1, 2, 7, 100, 700, 1500])
def test_a_plan_has_n_rows_that_stand_for_all(n):
    checks = answered(Z, n=n)
    assert checks["row"].nunique() == len(checks) == n
    assert checks["weight"].sum() == pytest.approx(len(Z))
    found = checked_accuracy(Z, P, checks)
    assert 0 <= found.low <= found.estimate <= found.high <= 1
    if n == len(Z):
        assert_allclose(found, ACCURACY)


def rounds(n_rounds, seed=0, n=100, first=()):
    sheets = [*first]
    for k in range(n_rounds):
        sheets.append(answered(Z, n=n, checked=sheets, random_state=3 * seed + k))
    return sheets


def test_rounds_never_repeat_a_row_and_pool_in_any_order_or_form():
    sheets = rounds(3)
    together = pd.concat(sheets)
    assert together["row"].nunique() == 300
    expected = checked_accuracy(Z, P, sheets)
    for checks in sheets[::-1], together, together.sample(frac=1, random_state=0):
        assert_allclose(checked_accuracy(Z, P, checks), expected)
    # The last alone says nothing of the 200 rows that it could not draw.
    assert np.ptp(checked_accuracy(Z, P, sheets[2])) > 200 / len(Z)
    to_the_end = rounds(4, n=700)
    assert [*map(len, to_the_end)] == [700, 700, 100, 0]
    assert_allclose(checked_accuracy(Z, P, to_the_end), ACCURACY)


def test_pooled_sheets_cover_beside_a_column_of_corrected_mistakes():
    mistakes = as_column(np.flatnonzero(P.argmax(axis=1) != Y)[:150])
    found = [checked_accuracy(Z, P, rounds(3, k, first=[mistakes])) for k in range(12)]
    covered, width = coverage(found, ACCURACY)
    assert covered >= 0.8
    assert width < 0.08
    assert np.mean(found, axis=0)[0] == pytest.approx(ACCURACY, abs=0.015)


def test_blanks_and_alternatives_widen_the_interval_by_what_they_could_be():
    checks = answered(Z).astype({"true_class": object})
    rows, predicted = checks["row"][:4], P.argmax(axis=1)

    def interval(first):
        edited = checks.copy()
        edited.loc[:3, "true_class"] = first
        return checked_accuracy(Z, P, edited)[1:]

    right, wrong, other = ((predicted[rows] + k) % 4 for k in range(3))
    expected = interval(wrong)[0], interval(right)[1]
    assert_allclose(interval(None), expected)
    assert_allclose(interval([*map("{} or {}".format, right, wrong)]), expected)
    assert_allclose(interval([*map("{} or {}".format, other, wrong)]), interval(wrong))


def test_rows_without_a_prediction_are_left_out():
    proba = np.where(np.arange(len(P))[:, None] < 500, np.nan, P)
    with pytest.warns(UserWarning, match="500 of the 1500 rows have no prediction"):
        checks = answered(Z, proba)
    rest = answered(Z[500:], P[500:], truth=Y[500:])
    assert checks["row"].min() >= 500
    assert checks["weight"].sum() == pytest.approx(rest["weight"].sum())
    predicted = np.where(np.isnan(proba[:, 0]), np.nan, P.argmax(axis=1))
    column = at_random(0, n=300)
    for name in set(weak_metrics.__all__) - {"compare_checked"}:
        metric = getattr(weak_metrics, name)
        given, kept = ([column], [column[500:]]) if "checked" in name else ([], [])
        for each in [proba, predicted][: 1 + (name == "covering_rate")]:
            with pytest.warns(UserWarning, match="500 of the 1500 rows"):
                found = metric(Z, each, *given)
            expected = metric(Z[500:], each[500:], *kept)
            assert (
                found == expected if "report" in name else np.allclose(found, expected)
            )
    with pytest.warns(UserWarning, match="500 of the 1500 rows"):
        assert np.ptp(checked_accuracy(Z, proba, checks)) < 0.15


@pytest.mark.parametrize(
    ("y", "mixing"),
    [
        (NOISY, NoisyLabels()),
        (np.column_stack([NOISY, Y, np.roll(Y, 1)]), Annotators()),
        (Z / Z.sum(axis=1, keepdims=True), SoftLabels()),
    ],
    ids=["learned noise", "votes", "soft"],
)
def test_labels_that_settle_nothing(y, mixing):
    checks = answered(y, mixing=mixing)
    assert checks["weight"].sum() == pytest.approx(len(Y))
    _, low, high = checked_accuracy(y, P, checks, mixing=mixing, confidence=0.99)
    assert low < ACCURACY < high


@pytest.mark.parametrize("names", [NAMES, np.array([3, 10, 11, 200])])
def test_a_plan_survives_files_and_sorting(names):
    y = pd.DataFrame(Z, columns=names)
    checks = answered(y, truth=names[Y])
    expected = checked_accuracy(y, P, checks)
    typed = checks.assign(true_class=checks["true_class"].astype(str) + " ", note="x")
    text = typed.sample(frac=1, random_state=0).to_csv(index=False)
    excel = io.BytesIO()
    checks[::-1].to_excel(excel)
    tables = pd.read_csv(io.StringIO(text + ",,,,,\n")), pl.read_csv(text.encode())
    text = " Row ,TRUE_CLASS" + text.removeprefix("row,true_class") + ",,,,,\n" * 2
    as_text = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    for table in *tables, as_text, pd.read_excel(excel):
        assert_allclose(checked_accuracy(y, P, table), expected)


CHECKS = answered(Z)


def test_joined_columns_never_displace_those_of_the_sheet():
    table = pd.DataFrame({"weight": 70.0, "plan": "basic"}, index=range(len(Z)))
    for checks in [
        CHECKS.join(table.rename(columns=str.title), on="row"),
        table.assign(row=table.index).merge(CHECKS, on="row"),
        pd.concat([table[:100], CHECKS], axis=1),
    ]:
        assert checked_accuracy(Z, P, checks) == checked_accuracy(Z, P, CHECKS)


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        (plan_checks(Z, P, 5), "holds no answer"),
        (CHECKS.assign(true_class="fir"), "unknown class 'fir'"),
        (CHECKS[1:], "had 100 rows, but checks has 99"),
        (CHECKS.assign(row=range(100)), "row was changed"),
        (CHECKS.drop(columns="plan"), "column plan has been changed"),
        (CHECKS.assign(weight="4,5"), "decimal"),
        (pd.read_csv(io.StringIO(CHECKS.to_csv(sep=";"))), "own sep="),
        (CHECKS.assign(weight=1), "weight of checks have been changed"),
        (CHECKS.assign(weight=2 * CHECKS["weight"]), "weight of checks"),
        (answered(Z[1:], P[1:]), "planned for 1499 rows"),
        ([None] * len(Y), "no answer"),
        (answered(Z[::-1], P[::-1]), "not a plan made for these labels"),
        (answered(Z, goal="improve"), "no fair sample"),
        ([0, 1], "a sheet from plan_checks"),
    ],
)
def test_a_bad_table_names_its_cause(checks, message):
    with pytest.raises(ValueError, match=message):
        checked_accuracy(Z, P, checks)


@pytest.mark.parametrize("options", [{"n": 0}, {"n": 1501}, {"n": 0.5}, {"goal": "x"}])
def test_a_bad_request_is_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        plan_checks(Z, P, **{"n": 5} | options)


def test_a_column_of_ambiguous_rows_warns_if_labels_prove_wrong():
    column = at_random(0, Z.sum(axis=1) > 1)
    row = np.flatnonzero(~np.isnan(column) & ~Z.all(axis=1))[0]
    column[row] = Z[row].argmin()
    with pytest.warns(UserWarning, match=f"row {row} lie outside"):
        checked_accuracy(Z, P, column)


def test_rows_to_improve_are_an_even_sample_of_the_ambiguous_ones():
    proba = np.repeat([[0.5, 0.5, 0], [0.1, 0.3, 0.6], [0.005, 0.99, 0.005]], 30, 0)
    y = np.repeat([[1, 1, 0], [0, 1, 1], [1, 1, 0]], 30, axis=0)
    y[::6] = [1, 0, 0]
    checks = plan_checks(y, proba, 12, goal="improve", random_state=0)
    assert np.bincount(checks["row"] // 30).tolist() == [4, 4, 4]
    assert set(checks["candidates"]) == {"[0, 1]", "[1, 2]"}
    assert len(plan_checks(y, proba, 90, goal="improve")) == 75
    assert len(plan_checks(y, proba, 90, goal="improve", checked=checks)) == 63
    assert plan_checks(Y, P, 5, goal="improve").empty


def as_column(rows):
    return np.where(np.isin(np.arange(len(Y)), rows), Y, np.nan)


def at_random(seed, among=None, n=100):
    rows = len(Y) if among is None else np.flatnonzero(among)
    return as_column(np.random.default_rng(seed).choice(rows, n, replace=False))


@pytest.mark.parametrize("among", [None, Z.sum(axis=1) > 1], ids=["all", "ambiguous"])
def test_a_column_of_random_answers_covers(among):
    found = [checked_accuracy(Z, P, at_random(seed, among)) for seed in range(50)]
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= ACCURACY) & (high >= ACCURACY)) >= 0.9
    assert np.mean(high - low) < 0.15
    assert estimate.mean() == pytest.approx(ACCURACY, abs=0.01)
    assert_allclose(checked_accuracy(Z, P, Y), ACCURACY)


def test_a_few_rows_may_differ_from_the_rest_by_chance():
    proba = [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.6, 0.4]]
    assert checked_accuracy(np.ones((4, 2)), proba, [0, 0, None, None]).high == 1


def test_answers_that_are_no_fair_sample_or_went_into_the_labels_are_refused():
    doubtful = as_column(((P * Z).max(axis=1) / (P * Z).sum(axis=1)).argsort()[:100])
    column = at_random(0)
    is_checked = ~np.isnan(column)[:, None]
    votes = pd.DataFrame({"a": NOISY, "b": np.roll(NOISY, 1), "expert": -1})
    later = votes.assign(expert=np.nan_to_num(column, nan=-1).astype(int))
    for y, proba, checks, mixing in [
        (Z, P, doubtful, None),
        (np.where(is_checked, np.eye(4)[Y], Z), P, column, None),
        (Z, np.where(is_checked, np.eye(4)[Y], P), column, None),
        (later, P, column, Annotators(trusted="expert")),
    ]:
        with pytest.raises(ValueError, match="not drawn at random.*trusted"):
            checked_accuracy(y, proba, checks, mixing=mixing)
    checks = answered(votes, mixing=Annotators())
    with pytest.raises(ValueError, match="without the answers in y"):
        checked_accuracy(later, P, checks, mixing=Annotators(trusted="expert"))


def rival(share):
    """Return a model that guesses on a share of the rows, and is P on the others."""
    guesses = np.random.default_rng(1).random((len(Y), 1)) < share
    return np.where(guesses, P[::-1], P)


@pytest.mark.parametrize("share", [0.01, 0.4])
@pytest.mark.parametrize("planned", [True, False])
def test_the_interval_of_a_difference_covers(share, planned):
    probas = {"old": rival(share), "new": P}
    lead, found = ACCURACY - np.mean(probas["old"].argmax(axis=1) == Y), []
    for seed in range(30):
        checks = answered(Z, probas, random_state=seed) if planned else at_random(seed)
        table = compare_checked(Z, probas, checks)
        found.append(table.loc["new", "difference":])
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= lead) & (high >= lead)) >= 0.9
    assert np.mean(high - low) < (0.1 if planned else 0.2)
    assert estimate.mean() == pytest.approx(lead, abs=0.01)


def test_a_comparison_is_consistent_and_exact_on_all_rows():
    probas = {"old": rival(0.4), "new": P, "same": rival(0.4) ** 2}
    probas["same"] /= probas["same"].sum(axis=1, keepdims=True)
    table = compare_checked(Z, probas, answered(Z, probas))
    assert list(table.index) == list(probas)
    assert_allclose(table["accuracy"] - table["accuracy"]["old"], table["difference"])
    assert not table.loc[["old", "same"], "difference":].to_numpy().any()
    true = np.array([np.mean(each.argmax(axis=1) == Y) for each in probas.values()])
    expected = np.repeat(np.c_[true, true - true[0]], 3, axis=1)
    for checks in Y, answered(Z, probas, n=len(Y)):
        assert_allclose(compare_checked(Z, probas, checks), expected, atol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 3, 100, 1400])
def test_a_plan_for_several_models_favours_their_disagreements(n):
    probas = {"old": rival(0.2), "new": P}
    checks = answered(Z, probas, n)
    differs = probas["old"].argmax(axis=1) != P.argmax(axis=1)
    assert checks["row"].nunique() == n
    assert differs[checks["row"]].sum() >= min(n // 2, 50)
    _, low, high = checked_accuracy(Z, P, checks)
    assert low <= ACCURACY <= high


def test_models_that_the_plan_has_not_seen():
    probas = {"old": rival(0.4), "new": P}
    checks = answered(Z, {"old": probas["old"]})
    with pytest.warns(UserWarning, match="fitted to the answers"):
        compare_checked(Z, probas, checks)
    table = compare_checked(Z, probas, checks, out_of_fold=True)
    assert table["low"]["new"] < ACCURACY < table["high"]["new"]
    with pytest.warns(UserWarning, match="out_of_fold=True"):
        checked_accuracy(Z, P, checks)
    with pytest.raises(ValueError, match="Map each model's name"):
        compare_checked(Z, P, checks)
    with pytest.raises(ValueError, match="use compare_checked"):
        checked_accuracy(Z, probas, checks)


def test_on_clean_labels_all_equals_scikit_learn():
    y, predicted = NAMES[Y], NAMES[P.argmax(axis=1)]
    checks = answered(y, truth=y)
    assert checked_accuracy(y, P, checks).estimate == pytest.approx(ACCURACY)
    for given in None, checks:
        for normalize in None, "true", "pred", "all":
            assert_allclose(
                weak_confusion_matrix(y, P, checks=given, normalize=normalize),
                metrics.confusion_matrix(y, predicted, normalize=normalize),
            )
        report = weak_classification_report(y, P, checks=given, digits=3)
        assert report == metrics.classification_report(y, predicted, digits=3)


def test_checks_correct_the_confusions_of_an_overconfident_model():
    _, y, _ = calibrated(seed=1)
    y = np.where(np.arange(len(y)) % 2, y, Y)  # The model knows half of the rows.
    sets, proba = Independent(beta=0.7).sample(y, 4, 0), P**4
    proba = proba / proba.sum(axis=1, keepdims=True)
    true = metrics.confusion_matrix(y, proba.argmax(axis=1))
    checks = answered(sets, proba, truth=y)
    corrected = weak_confusion_matrix(sets, proba, checks=checks)
    plain = weak_confusion_matrix(sets, proba)
    assert np.abs(corrected - true).sum() < 0.5 * np.abs(plain - true).sum()
    estimate = checked_accuracy(sets, proba, checks).estimate
    assert corrected.trace() / len(y) == pytest.approx(estimate)
    everything = answered(sets, proba, len(y), y)
    assert_allclose(weak_confusion_matrix(sets, proba, checks=everything), true)


def test_calibrated_posteriors_need_no_checks():
    true = metrics.confusion_matrix(Y, P.argmax(axis=1), normalize="true")
    assert_allclose(weak_confusion_matrix(Z, P, normalize="true"), true, atol=0.03)
