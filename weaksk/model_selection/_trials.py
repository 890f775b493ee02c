"""Fit and score a search's candidates on one fold, doing shared work once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from inspect import signature
from time import perf_counter
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from weaksk._utils import Array, count_rows
from weaksk.model_selection._folds import features_of
from weaksk.model_selection._scorers import HeldOut, WeakScorer
from weaksk.model_selection._wrapped import fit_keys


class Candidate(NamedTuple):
    number: int
    setting: dict[str, Any]
    estimator: Any
    scorers: dict[str, Any]


Path = list[Candidate]
"""Candidates that differ only in the penalty."""


class Rows(NamedTuple):
    """All that ``fit`` was given."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    checked: Any
    params: dict[str, Any]

    def take(self, estimator: Any, rows: Array, train: Array) -> "Rows":
        def part(value: Any) -> Any:
            shape = getattr(value, "shape", ())
            is_listed = len(shape) or isinstance(value, list | tuple)
            is_by_row = is_listed and count_rows(value) == count_rows(self.X)
            return _safe_indexing(value, rows) if is_by_row else value

        X = features_of(estimator, self.X, rows, train)
        y, weight, groups, checked = map(part, self[1:-1])
        params = {key: part(value) for key, value in self.params.items()}
        return Rows(X, y, weight, groups, checked, params)

    def params_for(self, estimator: Any, *, is_last: bool = True) -> dict[str, Any]:
        """Name the weights, groups and answers as the estimator's ``fit`` expects."""
        found = dict(self.params)
        for name in "sample_weight", "groups", "checked":
            values = getattr(self, name)
            if np.any(pd.notna(values)):  # A fold may have none of the answers.
                keys = fit_keys(estimator, name)
                if name == "sample_weight" and is_last:  # Any classifier may take it.
                    keys = keys or {name}
                found |= dict.fromkeys(keys, values)
        return found

    def has_head(self, estimator: Any) -> bool:
        """Whether there are transformers that can be fitted on their own."""
        return type(estimator) is Pipeline and not self.params

    def last_step(self, estimator: Any) -> Any:
        return estimator[-1] if self.has_head(estimator) else estimator

    def fit_head(self, estimator: Any) -> tuple[Any, Any]:
        """Return a fitted copy of the transformers, and their output."""
        if not self.has_head(estimator):
            return None, self.X
        head = clone(estimator)
        # With this last step the pipeline's memory still caches every transformer.
        head.steps[-1] = head.steps[-1][0], "passthrough"
        params = self.params_for(head, is_last=False)
        return head, head.fit_transform(self.X, self.y, **params)

    def fit_last(self, estimator: Any, features: Any) -> Any:
        """Return a copy of the last step, fitted on the transformers' output."""
        model = clone(self.last_step(estimator))
        return model.fit(features, self.y, **self.params_for(model))


def joined(head: Any, model: Any) -> Any:
    """Put fitted transformers and a fitted classifier together again."""
    if head is None:
        return model
    steps = [*head.steps[:-1], (head.steps[-1][0], model)]
    return Pipeline(**head.get_params(deep=False) | {"steps": steps})


def batches(candidates: list[Candidate], data: Rows, n: int) -> Iterator[list[Path]]:
    """Group candidates into paths, and paths behind the same transformers into n."""
    heads: Any = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        estimator, setting = candidate.estimator, candidate.setting
        last = data.last_step(estimator)
        prefix = "" if last is estimator else f"{estimator.steps[-1][0]}__"
        key = {k: repr(v) if np.isscalar(v) else id(v) for k, v in setting.items()}
        if hasattr(type(last), "fit_path"):
            key.pop(prefix + _penalty(last), None)
        shared = (k for k in key.items() if not f"{k[0]}__".startswith(prefix))
        path = frozenset(key.items())
        heads[(True, frozenset(shared)) if prefix else path][path].append(candidate)
    for by_path in heads.values():
        paths = list(by_path.values())
        yield from (paths[start::n] for start in range(min(n, len(paths))))


def _penalty(model: Any) -> str:
    return "C" if hasattr(model, "C") else "alpha"


def run_fold(
    paths: list[Path], split: Any, *, data: Rows, sides: list[str], raises: bool
) -> dict[int, dict[str, Any]]:
    """Return each candidate's times, its scores on each side, and any errors."""
    first, (train, test) = paths[0][0].estimator, split
    rows, attempt = data.take(first, train, train), partial(_attempt, raises)
    fitted, head_error, head_time = attempt(rows.fit_head, first)
    head, features = fitted or (None, None)
    judges = {
        side: _judge(head, data.take(first, positions, train), raises)
        for side, positions in zip(sides, (test, train), strict=False)
    }
    outcomes = {}
    for path in paths:
        failed = [(None, head_error, 0.0)] * len(path)
        fits = failed if head_error else _fit_path(path, rows, features, raises)
        for candidate, (model, error, time) in zip(path, fits, strict=True):
            time += head_time / sum(map(len, paths))
            outcome = {"fit_error": error, "fit_time": time, "score_time": 0.0}
            for side, judge in () if error else judges.items():
                start = perf_counter()
                outcome[side], outcome[f"{side}_error"] = judge(path[0].scorers, model)
                outcome["score_time"] = outcome["score_time"] or perf_counter() - start
            outcomes[candidate.number] = outcome
    return outcomes


def _attempt(raises: bool, function: Any, *args: Any) -> tuple[Any, Any, float]:
    """Return a call's result, its traceback if it failed, and its seconds."""
    start = perf_counter()
    try:
        return function(*args), "", perf_counter() - start
    except Exception:
        if raises:
            raise
        return None, format_exc(), perf_counter() - start


def _fit_path(path: Path, rows: Rows, features: Any, raises: bool) -> list[Any]:
    steps, start = [rows.last_step(each.estimator) for each in path], perf_counter()
    if len(path) > 1 and hasattr(type(first := steps[0]), "fit_path"):
        values = [getattr(step, _penalty(step)) for step in steps]
        with suppress(Exception):  # Single fits tell which of the candidates fail.
            models = first.fit_path(features, rows.y, values, **rows.params_for(first))
            return [(m, "", (perf_counter() - start) / len(path)) for m in models]
    return [_attempt(raises, rows.fit_last, each.estimator, features) for each in path]


def _judge(head: Any, rows: Rows, raises: bool) -> Callable[..., tuple[Any, str]]:
    """Return what scores a last step on these rows, which it transforms only once."""
    weight = rows.sample_weight
    held_out = HeldOut(rows.y, weight, rows.checked)
    features = cache(lambda: rows.X if head is None else head.transform(rows.X))

    def score(scorer: Any, model: Any) -> Any:
        if isinstance(scorer, WeakScorer):
            return scorer.judge(model, features(), held_out)
        return call_scorer(scorer, joined(head, model), rows.X, rows.y, weight)

    def judge(scorers: dict[str, Any], model: Any) -> tuple[Any, str]:
        scores: dict[str, Any] = {}
        errors = ""
        for name, scorer in scorers.items():
            value, error, _ = _attempt(raises, score, scorer, model)
            if not error:
                scores |= value if isinstance(value, dict) else {name: value}
            errors += error
        return scores, errors

    return judge


def call_scorer(scorer: Any, estimator: Any, X: Any, y: Any, weight: Any) -> Any:
    """Call any scorer, with the weights if it takes them."""
    if weight is None or "sample_weight" not in signature(scorer).parameters:
        return scorer(estimator, X, y)
    return scorer(estimator, X, y, sample_weight=weight)
