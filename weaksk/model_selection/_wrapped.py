"""Find the weak-label estimator inside pipelines, searches and other wrappers."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from weaksk._utils import Array


def layers(estimator: Any) -> list[Any]:
    """List the wrappers, and last the estimator that reads ``y``, fitted if it is."""
    if hasattr(estimator, "mixing") and not isinstance(estimator, FrozenEstimator):
        return [estimator]
    if isinstance(estimator, Pipeline):
        return [estimator, *layers(estimator[-1])]
    own = getattr(estimator, "__dict__", {})  # A frozen model lends its attributes.
    inner = [own.get(name) for name in ("best_estimator_", "estimator_", "estimator")]
    inner[:0] = [each.estimator for each in own.get("calibrated_classifiers_", [])]
    inner = [each for each in inner if each is not None]
    return [estimator, *layers(inner[0])] if inner else [estimator]


def innermost(estimator: Any) -> Any:
    """Return the estimator that reads ``y``: the fitted one, if there is one."""
    return layers(estimator)[-1]


def mixing_of(estimator: Any) -> Any:
    """Return the mixing model that was given to the estimator that reads ``y``."""
    return getattr(innermost(estimator), "mixing", None)


def is_frozen(estimator: Any) -> bool:
    """Whether ``fit`` leaves the estimator that reads ``y`` as it is."""
    return any(isinstance(each, FrozenEstimator) for each in layers(estimator))


def fit_keys(estimator: Any, name: str) -> set[str]:
    """Return the keys under which ``fit`` passes ``name`` to the steps that use it."""
    if is_frozen(estimator):
        return set()
    if get_config()["enable_metadata_routing"]:
        return get_routing_for_object(estimator).consumes("fit", [name])
    if isinstance(estimator, Pipeline):
        steps = estimator.steps
        return {f"{step}__{k}" for step, each in steps for k in fit_keys(each, name)}
    if has_fit_parameter(estimator, "checked"):  # Ours take weights and groups too.
        return {name}
    if not hasattr(estimator, "refit"):
        return set()
    # A search keeps the plain "groups" for its splitter.
    for_splitter = get_routing_for_object(estimator.cv).consumes("split", [name])
    return fit_keys(estimator.estimator, name) - {"groups"} | for_splitter


def widen(outputs: Array, known: Array, classes: Array, fill: float = 0.0) -> Array:
    """Spread a column per ``known`` class over a column per sorted class."""
    if np.array_equal(known, classes):
        return outputs
    wide = np.full((len(outputs), len(classes)), fill, dtype=outputs.dtype)
    wide[:, np.searchsorted(classes, known)] = outputs
    return wide
