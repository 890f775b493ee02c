"""Checks as a sample: the sheet that records a draw, and what its rows stand for."""

import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from weaksk._utils import Array, name_some, normalise
from weaksk.labels._checked import (
    Answers,
    Plan,
    Round,
    merge_rounds,
    own_column,
    read_rounds,
)
from weaksk.labels._names import clean_name
from weaksk.metrics._independence import FALSE_ALARM
from weaksk.metrics._posteriors import Posteriors


class Draw(NamedTuple):
    """A stratified random sample of rows."""

    rows: Array
    stratum: Array
    weight: Array
    """How many rows each stands for."""
    earlier: Array
    """The rows that could not be drawn, because they had been asked for before."""
    n_unreached: int = 0
    """The number of further rows that could not be drawn."""


class Checks(NamedTuple):
    """All the answers, and the random samples among their rows."""

    answers: Answers
    draws: list[Draw]


def write_sheet(
    posteriors: Posteriors, rows: Array, n_eligible: int, **columns: Any
) -> pd.DataFrame:
    """Return the table for these rows. It shows no prediction, which would sway."""
    counts = len(rows), n_eligible, len(posteriors.proba)
    plan = Plan(*counts, _digest(np.sort(rows)), *_digests(posteriors))
    table = {"row": rows, "true_class": None, **columns, "plan": str(plan)}
    return pd.DataFrame(table).sort_values("row", ignore_index=True)


def _digest(*numbers: Array) -> str:
    return f"{zlib.crc32(np.concatenate(numbers).astype('<i8').tobytes()):08x}"


def _digests(posteriors: Posteriors) -> tuple[str, list[str]]:
    """Digest the labels and each model's predictions, whatever classes are added."""
    names = [str(clean_name(name)).encode() for name in posteriors.classes]
    codes = np.array([*map(zlib.crc32, names)])
    rows, columns = np.nonzero(posteriors.named)
    models = [
        _digest(codes[each][posteriors.is_tested]) for each in posteriors.predictions
    ]
    return _digest(rows, codes[columns]), models


def read_checks(
    checks: Any, y: Any, posteriors: Posteriors, out_of_fold: bool
) -> Checks:
    """Read answers for a metric. Columns are a sample only if there is no sheet."""
    n_rows, n_classes = posteriors.proba.shape
    rounds = read_rounds(checks, n_rows, posteriors.classes, y)
    answers = merge_rounds(rounds, n_classes)
    answers = answers.where(posteriors.is_tested[answers.rows])
    if not len(answers.given.rows):
        raise ValueError(
            "checks holds no answer. Pass the sheet from plan_checks with true_class "
            "filled in, or a column with an entry for each row of y."
        )
    if all(each.sheet is None for each in rounds):
        return Checks(answers, [_draw_of_column(answers, posteriors)])

    labels, models = _digests(posteriors)
    draws, planned = [], set()
    for k, (asked, plan, sheet) in enumerate(rounds):
        if sheet is None:
            continue
        if plan is None or plan.labels != labels:
            raise ValueError(
                "checks is not a plan made for these labels, or its column plan has "
                "been changed. Pass the y and mixing that plan_checks was given, with "
                "the rows in the same order, and without the answers in y."
            )
        planned.update(plan.models)
        if plan.n_eligible:
            earlier = _asked_before(rounds, k, posteriors.is_tested)
            draws.append(_draw_of_sheet(asked.rows, plan, sheet, earlier, posteriors))
    if not (out_of_fold or planned.issuperset(models)):
        warnings.warn(
            "These are not the probabilities that plan_checks was given. A model that "
            "was fitted to the answers will look too good on them. Predict with "
            "cross_val_predict(..., checked=), and pass out_of_fold=True.",
            stacklevel=3,
        )
    return Checks(answers, draws)


def _asked_before(rounds: list[Round], k: int, is_tested: Array) -> Array:
    """Return the rows of other rounds that the plan of round ``k`` has left out.

    Those are samples from more rows, and other answers that are listed before it.
    """
    sizes = [each.plan.n_eligible if each.plan else 0 for each in rounds]
    earlier = [j for j, size in enumerate(sizes) if size > sizes[k]]
    earlier += [j for j in range(k) if not sizes[j]]
    is_eligible = is_tested
    for j in earlier:
        rest = is_eligible.copy()
        rest[rounds[j].answers.rows] = False
        could_be_drawn = rest | ~is_tested
        if rest.sum() >= sizes[k] and could_be_drawn[rounds[k].answers.rows].all():
            is_eligible = rest
    return np.flatnonzero(is_tested & ~is_eligible)


def _draw_of_sheet(
    rows: Array, plan: Plan, sheet: pd.DataFrame, earlier: Array, posteriors: Posteriors
) -> Draw:
    """Check a filled sheet against the code of its plan."""
    if _digest(rows) != plan.rows:
        raise ValueError(
            f"The plan had {plan.n_drawn} rows, but checks has {len(rows)}, or its "
            "column row was changed. Keep each planned row once, blank if need be: "
            "leaving out the hard ones would bias the result."
        )

    def are_weights(column: pd.Series) -> Any:  # A spreadsheet may round them.
        total = pd.to_numeric(column, errors="coerce").sum(skipna=False)
        return np.isclose(total, plan.n_eligible, rtol=0.01)

    def are_strata(column: pd.Series) -> Any:
        return column.notna().all() and weight.groupby(column).nunique().max() == 1

    weight: Any = own_column(sheet, "weight", are_weights)
    if weight is None or (stratum := own_column(sheet, "stratum", are_strata)) is None:
        raise ValueError(
            "The columns stratum and weight of checks have been changed. Restore them; "
            'if the file has decimal commas, read it with decimal=",".'
        )
    n_unreached = max(posteriors.is_tested.sum() - len(earlier) - plan.n_eligible, 0)
    weight = pd.to_numeric(weight).to_numpy(np.float64)
    return Draw(rows, pd.factorize(stratum)[0], weight, earlier, n_unreached)


def _draw_of_column(answers: Answers, posteriors: Posteriors) -> Draw:
    """Take the rows for random ones, of all or of the ambiguous, unless plainly not."""
    is_checked = np.isin(np.arange(len(posteriors.proba)), answers.rows)
    is_ambiguous = posteriors.is_ambiguous & posteriors.is_tested
    # Ambiguous rows alone are a fair sample too, so only surer labels are suspect.
    tests = [
        (normalise(posteriors.likelihood).max(axis=1), posteriors.is_tested, "less"),
        (posteriors.posterior.max(axis=1), is_ambiguous, "two-sided"),
    ]
    for sureness, among, side in tests:
        samples = sureness[among & is_checked], sureness[among & ~is_checked]
        size = len(samples[0]) * len(samples[1]) / max(among.sum(), 1)
        gap = ks_2samp(*samples, side, "asymp").statistic if size >= 1 else 0
        # The Dvoretzky-Kiefer-Wolfowitz bound, which is cautious for few rows.
        if 2 * np.exp(-2 * size * gap**2) < FALSE_ALARM:
            raise ValueError(
                "The checked rows are surer, or less sure, than random rows would be. "
                "Either they were not drawn at random: then pass the sheet from "
                "plan_checks. Or the answers also went into the labels, as trusted "
                "votes do, or into the fit: then pass y as it was before, and "
                "probabilities from cross_val_predict."
            )
    stratum = 1 * is_ambiguous[answers.rows]
    sizes = np.bincount(is_ambiguous[posteriors.is_tested], minlength=2)
    outside = posteriors.contradicted_by(answers)
    if len(outside) and sizes[0] and stratum.all():
        warnings.warn(
            f"The answers of row {name_some(outside)} lie outside their candidates, so "
            "single labels may be wrong too. None of those was checked, and the "
            "interval takes them as right. Draw the rows with plan_checks.",
            stacklevel=4,
        )
    weight = sizes[stratum] / np.bincount(stratum)[stratum]
    n_unreached = 0 if stratum.any() else sizes[1]
    return Draw(answers.rows, stratum, weight, answers.rows[:0], n_unreached)
