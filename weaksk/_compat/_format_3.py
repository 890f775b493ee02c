"""Brings the state of format 3 to format 4."""

import numpy as np

from weaksk._models._trees import route_gaps
from weaksk._utils._saved import upgrade_3
from weaksk.estimators._auto._classifier import WeakAutoClassifier
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.estimators._linear_base import LinearClassifier
from weaksk.mixing import Annotators, Bags, Counts, Hedged, Labels, NoisyLabels
from weaksk.preprocessing import TableEncoder


@upgrade_3.register
def _hedged(model: Hedged) -> None:
    """Its parameters were always stated, and there were no class factors."""
    if hasattr(model, "classes_"):
        model.hedge_, model.bag_weight_ = float(model.hedge), model.bag_weight or 0.0
        model.class_factors_ = None


@upgrade_3.register
def _estimator(model: WeakClassifier) -> None:
    """``balance`` becomes a mixing model, and so does a ``mixing_`` of None."""
    state = model.__dict__
    if isinstance(model, LinearClassifier):
        state["l1_ratio"] = 0.0
    balance = state.pop("balance", "auto")
    if state["mixing"] is None and balance != "auto":
        without = (
            Hedged(bag_weight=0) if isinstance(model, WeakAutoClassifier) else None
        )
        state["mixing"] = Bags() if balance else without
    if "classes_" not in state:
        return
    for name in "balanced_", "set_kind_":
        state.pop(name, None)
    counts = Counts(state.pop("_size_counts", None), model.class_support_)
    state["_counts"] = counts._asdict()
    if state["mixing_"] is None:
        order = np.argsort(model.classes_in_)
        labels = Labels(np.zeros((0, len(order))), model.classes_, order)
        model.mixing_ = Hedged().resolve(labels, counts)
        model.mixing_.hedge_ = model.hedge_
    shift = state.pop("_shift", 0.0)
    if "coef_" in state:
        state["_stream"] = {"memory": state.pop("_memory", {}), "shift": shift}


@upgrade_3.register
def _boosting(model: WeakBoostingClassifier) -> None:
    """Gaps were filled before the trees saw them."""
    _estimator(model)
    if hasattr(model, "model_"):
        model.model_ = route_gaps(model.model_, model.fill_)


@upgrade_3.register
def _encoder(encoder: TableEncoder) -> None:
    """It gave arrays, whatever scikit-learn's configuration asked for."""
    encoder.set_output(transform="default")


@upgrade_3.register
def _noisy(model: NoisyLabels) -> None:
    """The counts were not kept; the classes are taken to have been equally common."""
    if total := model.__dict__.pop("_total_weight", 0):
        model.__dict__["_counts"] = model.transition_ * total / len(model.classes_)


@upgrade_3.register
def _annotators(model: Annotators) -> None:
    """Scores had one line for all of a labeller's votes, and no tallies were kept."""
    state = model.__dict__
    if "confusion_" not in state:
        return
    n_rows = state.pop("_total_weight", model.n_votes_.max())
    model.score_lines_ = model.score_lines_[:, None].repeat(len(model.classes_), 1)
    if model.silence_weight_ == 1:  # A row without votes had the rules' silences.
        model.unvoted_ = model._silences(len(model.kinds_)).sum(axis=0)  # noqa: SLF001
    joint = model.confusion_ * model.class_prior_
    counts = joint * (model.n_votes_ / joint.sum(axis=(1, 2)))[:, None, None]
    right, sizes = np.nan_to_num(model.accuracy_), n_rows * model.class_prior_
    hits = np.c_[right, 1 - right] * model.n_votes_[:, None]
    state["_tallies"] = {
        "cast": counts.sum(axis=2),
        "confusions": counts,
        "hits": hits,
        "judged": hits,
        "pooled": model.pooled_confusion_ * sizes,
        "sizes": sizes,
    }
