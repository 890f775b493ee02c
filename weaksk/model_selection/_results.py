"""A search's ``cv_results_`` and its report of failures, in scikit-learn's form."""

import warnings
from collections import Counter
from numbers import Number
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

Outcomes = list[list[dict[str, Any]]]
"""What ``run_fold`` found, by candidate and fold."""


def report_failures(outcomes: Outcomes, error_score: Any) -> None:
    """Warn of fits and scores that failed; raise if all the fits did."""
    trials = [trial for row in outcomes for trial in row]
    for stage in "fit", "test", "train":
        errors = Counter(filter(None, (each.get(f"{stage}_error") for each in trials)))
        if not errors:
            continue
        what = "fits" if stage == "fit" else f"{stage} scores"
        details = "To debug, set error_score='raise'.\n" + "".join(
            f"{'-' * 80}\n{count} {what} failed with the following error:\n{error}"
            for error, count in errors.items()
        )
        if stage == "fit" and errors.total() == len(trials):
            raise ValueError(f"All the {len(trials)} fits failed. {details}")
        warnings.warn(
            "Scoring failed. "
            * (stage != "fit")
            + f"{errors.total()} {what} failed out of a total of {len(trials)}, and "
            f"their score is set to {error_score}. {details}",
            FitFailedWarning if stage == "fit" else UserWarning,
            stacklevel=3,
        )


def tabulate(
    settings: list[dict[str, Any]],
    outcomes: Outcomes,
    names: list[str],
    sides: list[str],
    error_score: Any,
) -> dict[str, Any]:
    """Return ``cv_results_``."""
    results: dict[str, Any] = {}

    def summarise(key: str, table: Any) -> None:
        results[f"mean_{key}"] = np.mean(table, axis=1)
        results[f"std_{key}"] = np.std(table, axis=1)

    for key in "fit_time", "score_time":
        summarise(key, [[trial[key] for trial in row] for row in outcomes])
    for name in dict.fromkeys(name for setting in settings for name in setting):
        values = {i: each[name] for i, each in enumerate(settings) if name in each}
        is_number = all(isinstance(value, Number) for value in values.values())
        dtype = np.array([*values.values()]).dtype if is_number else object
        results[f"param_{name}"] = column = np.ma.masked_all(len(settings), dtype)
        for i, value in values.items():
            column[i] = value
    results["params"] = settings
    for name in names:
        for side in sides:
            key, shape = f"{side}_{name}", (len(outcomes), -1)
            found = (trial.get(side, {}) for row in outcomes for trial in row)
            table = np.reshape([float(f.get(name, error_score)) for f in found], shape)
            results |= {f"split{k}_{key}": fold for k, fold in enumerate(table.T)}
            summarise(key, table)
            if not np.isfinite(means := results[f"mean_{key}"]).all():
                message = f"One or more of the {side} scores are non-finite: {means}"
                warnings.warn(message, stacklevel=3)
            if side == "test":
                ranks = rankdata(np.nan_to_num(-means, nan=np.inf), method="min")
                results[f"rank_{key}"] = ranks.astype(np.int32)
    return results


def check_refit(refit: Any, names: list[str]) -> Any:
    """Return ``refit``, if it can choose among several scores."""
    if refit and not callable(refit) and refit not in names:
        raise ValueError(
            f"With several scorers, refit must name one of {names}, or be a function "
            f"or False; got {refit!r}."
        )
    return refit


def choose(results: dict[str, Any], by: Any) -> dict[str, Any]:
    """Return the attributes of the best candidate by a score or a function, if any."""
    if not by:
        return {}
    best = by(results) if callable(by) else results[f"rank_test_{by}"].argmin()
    found = {"best_index_": best, "best_params_": results["params"][best]}
    if not callable(by):
        found["best_score_"] = results[f"mean_test_{by}"][best]
    return found
