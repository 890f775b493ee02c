"""Brings the state of format 1 to format 2."""

from inspect import signature
from typing import Any

import numpy as np

from weaksk._utils import Array
from weaksk._utils._saved import upgrade_1, upgrade_2, upgrade_3
from weaksk.estimators._auto._classifier import WeakAutoClassifier
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.estimators._kernel_ridge import WeakKernelRidgeClassifier
from weaksk.estimators._logistic import WeakLogisticRegression
from weaksk.estimators._score_base import ScoreClassifier
from weaksk.mixing import Annotators
from weaksk.mixing._base import MixingModel
from weaksk.preprocessing import TableEncoder

_SCALES = {"table": None, "scaled": "standard", "ranks": "rank"}
_LABEL_STATE = "classes_", "classes_in_", "class_support_", "mixing_", "_size_counts"


def _add_parameters(saved: Any) -> None:
    for name, parameter in signature(type(saved)).parameters.items():
        if parameter.default is not parameter.empty:
            saved.__dict__.setdefault(name, parameter.default)


@upgrade_1.register
def _mixing(model: MixingModel) -> None:
    if (order := model.__dict__.pop("_order", None)) is not None:
        model.classes_in_ = model.classes_[np.argsort(order)]
    if isinstance(model, Annotators) and hasattr(model, "confusion_"):
        model.unvoted_ = np.zeros(len(model.classes_))
        model.vote_weight_ = np.ones(len(model.kinds_))
        model.dependence_ = np.zeros((0, 3))


@upgrade_1.register
def _estimator(model: WeakClassifier) -> None:
    _add_parameters(model)


@upgrade_1.register
def _scores(model: ScoreClassifier) -> None:
    _estimator(model)
    if hasattr(model, "classes_"):
        new = {"loss_": None, "recovery_": None, "temperature_": None, "_shift": 0.0}
        model.__dict__.update(new | vars(model))


@upgrade_1.register
def _boosting(model: WeakBoostingClassifier) -> None:
    """The columns' medians were not kept, so gaps go to the trees as they are."""
    _estimator(model)
    if hasattr(model, "model_"):
        model.fill_ = None


@upgrade_1.register
def _auto(model: WeakAutoClassifier) -> None:
    """Its models were dicts, which stay as ``models_``; each becomes an estimator."""
    _estimator(model)
    state = model.__dict__
    if "models_" not in state:
        return
    encoder = TableEncoder(scale=None)
    read = "n_features_in_", "feature_names_in_", "categories_", "scaling_"
    encoder.__dict__.update({name: state[name] for name in read if name in state})
    encoder.dates_, encoder.words_, encoder.left_out_ = [], {}, {}
    upgrade_2(encoder)
    upgrade_3(encoder)
    members = [(_SCALES[old["view"]], _member(old, state)) for old in state["models_"]]
    weights = np.array([old["weight"] for old in state["models_"]])
    state.update(encoder_=encoder, weights_=weights, _members=members)


def _member(old: dict[str, Any], state: dict[str, Any]) -> WeakClassifier:
    member: WeakClassifier
    if old["family"] == "boosting":
        member = WeakBoostingClassifier(categorical_features=None)
        fitted = {
            "model_": old["text"],
            "baseline_": old["baseline"],
            "categories_": {},
        }
    elif old["family"] == "linear":
        member = WeakLogisticRegression(**old["settings"])
        fitted = {"coef_": old["coef"][:-1].T, "intercept_": old["coef"][-1]}
    else:
        member = WeakKernelRidgeClassifier(**old["settings"] | {"gamma": old["gamma"]})
        fitted = {
            "gamma_": old["gamma"],
            "landmarks_": old["landmarks"],
            "support_": np.full(len(old["coef"]), -1),  # Positions were not kept.
            "dual_coef_": _one_if_binary(old["coef"]).T,
            "intercept_": _one_if_binary(old["intercept"]),
        }
    member.__dict__.update(fitted, **{name: state[name] for name in _LABEL_STATE})
    upgrade_1(member)
    upgrade_2(member)
    upgrade_3(member)
    return member.set_params(mixing=state["mixing"])


def _one_if_binary(scores: Array) -> Array:
    return np.diff(scores) if scores.shape[-1] == 2 else scores
