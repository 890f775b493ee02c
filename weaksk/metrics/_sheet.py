"""An expert's answers: a planned sheet that goes out and back, or a plain column."""

import re
import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from weaksk._utils import Array, column_names, name_some, normalise, to_list
from weaksk.labels._checked import read_checked
from weaksk.labels._names import clean_name
from weaksk.metrics._independence import FALSE_ALARM
from weaksk.metrics._posteriors import Posteriors

_COLUMNS = "row", "true_class", "plan", "stratum", "weight"
# In a plan's code: any ambiguous row could be drawn, so it can judge further models.
_ANY_MODEL = "any"


class Answers(NamedTuple):
    """The checked rows, in order. Only a fair sample has strata and weights."""

    rows: Array
    truth: Array
    stratum: Array | None = None
    weight: Array | None = None
    is_planned: bool = True
    """False if some of the predictions may have been made after the answers came."""

    def are_outside(self, posteriors: Posteriors) -> Array:
        """Mark the answers that their row's label rules out."""
        return ~posteriors.allowed[self.rows, self.truth]


def write_sheet(posteriors: Posteriors, rows: Array, **columns: Any) -> pd.DataFrame:
    """Return the table for these rows. It shows no prediction, which would sway."""
    labels, *models = _digests(posteriors)
    code = [f"n{len(rows)}", *models, labels]  # No spreadsheet takes it for a number.
    if round(np.sum(columns.get("weight", 0))) >= posteriors.is_ambiguous.sum():
        code.append(_ANY_MODEL)
    table = {"row": rows, "true_class": None, **columns, "plan": "-".join(code)}
    return pd.DataFrame(table).sort_values("row", ignore_index=True)


def _digests(posteriors: Posteriors) -> list[str]:
    """Digest the labels, and then each model's predictions, safe from rounding."""
    names = str([clean_name(name) for name in posteriors.classes]).encode()
    parts = [posteriors.agreement.astype("<f2")]
    parts += [each.astype("<i8") for each in posteriors.predictions]
    allowed = posteriors.allowed.tobytes()
    return [f"{zlib.crc32(names + each.tobytes() + allowed):08x}" for each in parts]


def read_answers(
    checks: Any, y: Any, posteriors: Posteriors, *, any_model: bool = False
) -> Answers:
    """Read a sheet or a column; ``any_model`` admits models that no plan has seen."""
    names = column_names(checks) if hasattr(checks, "columns") else []
    # A sheet that was read with the wrong separator has its whole header in one name.
    if len(names) > 1 or re.search("row.+true_class", str(names)):
        answers = _read_sheet(checks, posteriors, any_model)
    else:
        answers = _read_column(checks, y, posteriors)
    if len(outside := answers.rows[answers.are_outside(posteriors)]):
        warnings.warn(
            f"{len(outside)} of the {len(answers.rows)} answers lie outside their "
            f"row's candidates (row {name_some(outside)}), so the labels cannot be "
            "trusted to hold the true class, and the result is less sure. State a "
            "mixing= in which labels may be wrong, and plan again.",
            stacklevel=3,
        )
    return answers


def _read_column(checks: Any, y: Any, posteriors: Posteriors) -> Answers:
    """Read answers for random rows, and refuse those that plainly are not."""
    remedy = "Pass the DataFrame from plan_checks, or an entry for each row of y."
    try:
        truth = read_checked(checks, len(posteriors.proba), posteriors.classes, y)
    except ValueError as error:
        raise ValueError(f"Cannot read checks. {error} {remedy}") from error
    is_checked = truth >= 0
    if not is_checked.any():
        raise ValueError(f"checks holds no answer. {remedy}")
    # Ambiguous rows alone are a fair sample too, so only surer labels are suspect.
    tests = [
        (normalise(posteriors.likelihood), np.full(len(truth), True), "less"),
        (posteriors.posterior, posteriors.is_open, "two-sided"),
    ]
    for chances, among, side in tests:
        sureness = chances.max(axis=1)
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
    rows = np.flatnonzero(is_checked)
    weight = np.full(len(rows), len(truth) / len(rows))
    return Answers(rows, truth[rows], np.zeros_like(rows), weight)


def _read_sheet(checks: Any, posteriors: Posteriors, any_model: bool) -> Answers:
    """Check a filled table against the data that it is said to be for."""
    header = {(clean_name(name) or "").lower(): name for name in column_names(checks)}
    if lost := [name for name in _COLUMNS[:3] if name not in header]:
        raise ValueError(
            f"checks lacks the column {name_some(lost)}. Pass the DataFrame from "
            "plan_checks with all its columns, and true_class filled in. Read a file "
            "with its own sep=, and skip any lines above the header."
        )
    cells = {name: to_list(checks[header[name]]) for name in header.keys() & _COLUMNS}
    table = pd.DataFrame(cells, dtype=object).map(clean_name).dropna(how="all")
    numbers = list(cells.keys() & {"row", "weight"})
    table[numbers] = table[numbers].apply(pd.to_numeric, errors="coerce")
    table = table.sort_values("row")
    rows, is_planned = _planned_rows(table, posteriors, any_model)
    truth = _true_classes(table["true_class"], rows, posteriors.classes)
    if not cells.keys() >= {"stratum", "weight"}:
        return Answers(rows, truth)
    stratum = pd.factorize(table["stratum"])[0]
    weight = table["weight"].to_numpy(np.float64)
    # The weights add up to the rows that could be drawn; a spreadsheet may round them.
    frames = posteriors.is_open, posteriors.is_ambiguous
    is_whole = np.isclose(weight.sum(), [*map(np.sum, frames), len(frames[0])], 0.01)
    is_even = table.groupby("stratum")["weight"].nunique() == 1
    if not (is_whole.any() and is_even.all() and stratum.min() >= 0):
        raise ValueError(
            "The columns stratum and weight of checks have been changed. Restore them; "
            'if the file has decimal commas, read it with decimal=",".'
        )
    return Answers(rows, truth, stratum, weight, is_planned)


def _planned_rows(
    table: pd.DataFrame, posteriors: Posteriors, any_model: bool
) -> tuple[Array, bool]:
    """Return the rows, and whether the plan was made for all these models."""
    labels, *models = _digests(posteriors)
    n_planned, *code = " ".join(map(str, table["plan"].unique())).split("-")
    is_planned = set(models) <= set(code)
    # The sheets of earlier releases have only the model's digest.
    has_labels = labels in code or code == models[:1]
    if table["plan"].nunique(dropna=False) != 1 or not has_labels:
        raise ValueError(
            "checks is not one plan made for these data, or its column plan has been "
            "changed. Pass the y, y_proba, mixing and classes that plan_checks was "
            "given, with the rows in the same order, and without the answers in y."
        )
    if not is_planned and not (any_model and _ANY_MODEL in code):
        raise ValueError(
            "checks is not one plan made for these predictions. Pass those that "
            "plan_checks was given. To judge further models, give plan_checks a "
            "mapping from names to probabilities, and use compare_checked."
        )
    rows = table["row"]
    is_known = rows.isin(range(len(posteriors.proba))).all()
    if f"n{len(rows)}" != n_planned or not rows.is_unique or not is_known:
        raise ValueError(
            f"The plan had {n_planned[1:]} rows, but checks has {len(rows)}, or its "
            "column row was changed. Keep each planned row once: leaving out the hard "
            "ones would bias the result."
        )
    return rows.to_numpy(np.intp), is_planned


def _true_classes(answers: pd.Series, rows: Array, classes: Array) -> Array:
    names = pd.Index(answers, dtype=object)
    if names.hasnans:
        raise ValueError(
            f"{names.isna().sum()} of the {len(rows)} checks are unanswered: fill in "
            f"true_class for row {name_some(rows[names.isna()])}. If a class is called "
            '"NA" or "None", read the file with keep_default_na=False.'
        )
    truth = pd.Index([clean_name(name) for name in classes]).get_indexer(names)
    if (truth < 0).any():
        raise ValueError(
            f"true_class holds the unknown class {name_some(names[truth < 0].unique())}"
            f" in row {name_some(rows[truth < 0])}. Use one of the classes: "
            f"{name_some(classes, 20)}."
        )
    return truth
