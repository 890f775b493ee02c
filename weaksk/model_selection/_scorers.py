"""The weak metrics as scorers for scikit-learn's tools."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from weaksk._utils import Array, name_some, request_weights
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._checked import read_answers
from weaksk.labels._read import unwrap
from weaksk.metrics import _by_class
from weaksk.metrics._covering import covering_table
from weaksk.metrics._inputs import mean_of, pick, read_predicted
from weaksk.metrics._likelihood import (
    evidence_table,
    likelihood_table,
    mean_log_likelihood,
    mean_posterior,
)
from weaksk.metrics._unbiased import neg_brier, virtual_table
from weaksk.mixing._base import MixingModel, needs_classifier
from weaksk.mixing._hedged import as_mixing
from weaksk.model_selection._wrapped import innermost, widen


class _Metric(NamedTuple):
    table: Callable[..., tuple[Array, Array]]
    """Turns labels into rows and weights, which serve any number of estimators."""
    score: Callable[..., float]
    method: str


def _mean_credit(table: Array, share: Array, predicted: Array) -> float:
    return float(share @ pick(table, predicted))


# Plain counts of wrong labels would mislead these most: they borrow a mixing model.
_BY_CLASS = {
    "balanced_accuracy": _Metric(virtual_table, _by_class.balanced_accuracy, "predict"),
    "f1": _Metric(virtual_table, _by_class.f1, "predict"),
    "f1_macro": _Metric(virtual_table, _by_class.f1, "predict"),
    "roc_auc": _Metric(virtual_table, _by_class.roc_auc, "decision_function"),
    "average_precision": _Metric(
        virtual_table, _by_class.average_precision, "decision_function"
    ),
}
METRICS = {
    "covering_rate": _Metric(covering_table, _mean_credit, "predict"),
    "neg_weak_log_loss": _Metric(evidence_table, mean_log_likelihood, "predict_proba"),
    "approximated_accuracy": _Metric(likelihood_table, mean_posterior, "predict_proba"),
    "neg_virtual_brier": _Metric(virtual_table, neg_brier, "predict_proba"),
    "unbiased_accuracy": _Metric(
        partial(virtual_table, warn=True), _mean_credit, "predict"
    ),
    **_BY_CLASS,
}
_OF_ONE_CLASS = ("f1", "average_precision")


def get_scorer(
    name: str, mixing: MixingModel | None = None, *, pos_label: Any = None
) -> "WeakScorer":
    """Return a scorer to pass as ``scoring=``, alone or in a dict of several.

    Parameters
    ----------
    name : {"covering_rate", "neg_weak_log_loss", "approximated_accuracy", \
"neg_virtual_brier", "unbiased_accuracy", "balanced_accuracy", "f1", "f1_macro", \
"roc_auc", "average_precision"}
        A metric of :mod:`weaksk.metrics`, negated if it is a loss. The last five are
        scikit-learn's, on counts that are corrected as, and assume what,
        :func:`~weaksk.metrics.unbiased_accuracy` does. With over two classes, the last
        two are means over each class against the rest.
    mixing : MixingModel, default=None
        The scorer's own mixing model, so that all the estimators in a search are
        judged alike. With None, the estimator's is used if it reads votes or
        real-valued labels, and by the last five scorers; ``NoisyLabels()`` takes its
        rates. ``TunedThresholdClassifierCV`` hides the estimator, so state it there.
        In place of votes or real-valued labels, ``y`` may be a column of true classes.
    pos_label : int, bool or str, default=None
        The class of two that ``"f1"`` and ``"average_precision"`` score: by default
        that of ``PositiveUnlabeled``, or 1.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y, sample_weight=None)``; greater is better. Under
        metadata routing, ask for weights with
        ``scorer.set_score_request(sample_weight=True)``.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.model_selection import get_scorer
    >>> X, y = [[0], [1], [5], [6]], [{"a"}, {"a", "b"}, {"b", "c"}, {"c"}]
    >>> get_scorer("covering_rate")(WeakLogisticRegression().fit(X, y), X, y)
    1.0
    """
    if not isinstance(name, str) or name not in METRICS:
        raise ValueError(f"Unknown scorer {name!r}. Use one of {list(METRICS)}.")
    as_mixing(mixing)
    if pos_label is not None and name not in _OF_ONE_CLASS:
        raise ValueError(f"pos_label is for {_OF_ONE_CLASS}, and not for {name!r}.")
    return WeakScorer(name, mixing, pos_label)


class HeldOut:
    """Labels to score against, read anew only for another mixing model or classes."""

    def __init__(self, y: Any, sample_weight: Any, answers: Any = None) -> None:
        self.y, self.sample_weight, self.answers = y, sample_weight, answers
        self._last: dict[Any, tuple[Any, ...]] = {}

    def read(self, metric: _Metric, mixing: Any, known: Array) -> tuple[Array, ...]:
        """Return the classes, the metric's table, and each row's share of the score."""
        key = mixing, known.tolist()
        if self._last.get(metric.table, [None])[0] != key:
            self._last[metric.table] = key, self._read(metric, mixing, known)
        return self._last[metric.table][1]

    def _read(self, metric: _Metric, mixing: Any, known: Array) -> tuple[Array, ...]:
        model, plain = as_mixing(mixing), as_mixing(None)
        # The test rows may name a class that the training rows did not.
        labels = model.read(self.y, known, strict=False)
        given = check_weights(self.sample_weight, len(labels))
        table, weight = metric.table(model, labels, given)
        answers = read_answers(self.answers, len(labels), labels.classes, None)
        rows, sets, _ = answers.given
        if len(rows):
            truth = plain.read(sets, labels.classes)
            table[rows], weight[rows] = metric.table(plain, truth, given[rows])
        return labels.classes, table, mean_of(weight, weight.sum())


class WeakScorer:
    """A metric that takes the class names from the estimator it scores."""

    def __init__(self, name: str, mixing: MixingModel | None, pos_label: Any) -> None:
        self.name = name
        self.pos_label = pos_label
        self.mixing = mixing
        self._weight_request: bool | str | None = None

    def __repr__(self) -> str:
        return f"get_scorer({self.name!r}, mixing={self.mixing!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return get_scorer, (self.name, self.mixing), vars(self)

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None
    ) -> float:
        return self.judge(estimator, X, HeldOut(y, sample_weight))

    def judge(self, estimator: Any, X: Any, held_out: HeldOut) -> float:
        """Score against labels that may have been read already."""
        metric, known = METRICS[self.name], estimator.classes_
        method = self._method(estimator)
        output = getattr(estimator, method)(X)
        check_alignment(X, held_out.y, len(output), held_out.sample_weight)
        inner = innermost(estimator)
        mixing = self._mixing_for(inner, held_out.y)
        if np.array_equal(getattr(inner, "classes_", []), known):
            known = getattr(inner, "classes_in_", known)
        classes, table, share = held_out.read(metric, mixing, known)
        if method == "predict":
            output = np.searchsorted(classes, output)
        else:
            output = np.column_stack([-output, output]) if output.ndim == 1 else output
            fill = 0 if method == "predict_proba" else -np.inf
            output = widen(output, estimator.classes_, classes, fill)
        return metric.score(table, share, output, *self._positive(mixing, classes))

    def _method(self, estimator: Any) -> str:
        """Name the method to call: for a ranking, the one that scikit-learn takes."""
        methods = [METRICS[self.name].method]
        if methods == ["decision_function"]:
            is_first = self.name == "roc_auc" and len(estimator.classes_) > 2
            methods.insert(not is_first, "predict_proba")
        for method in methods:
            if hasattr(estimator, method):
                return method
        raise ValueError(
            f"{self.name!r} needs {methods[0]}, which this estimator lacks. "
            "Score by 'covering_rate' or 'unbiased_accuracy', or use another loss."
        )

    def _positive(self, mixing: MixingModel | None, classes: Array) -> list[int]:
        """List the column of the class to score, unless all are."""
        if self.name not in _OF_ONE_CLASS:
            return []
        if self.name != "f1" and len(classes) > 2 and self.pos_label is None:
            return []
        label = self._pos_label(mixing)
        if len(classes) > 2 or label not in classes.tolist():
            raise ValueError(
                f"{self.name!r} needs two classes, of which pos_label={label!r} is "
                f"one; got {name_some(classes)}. Give get_scorer pos_label=, or use "
                '"f1_macro".'
            )
        return [classes.tolist().index(label)]

    def _pos_label(self, mixing: MixingModel | None) -> Any:
        usual = getattr(mixing, "pos_label", 1)
        return usual if self.pos_label is None else self.pos_label

    def _mixing_for(self, estimator: Any, y: Any) -> MixingModel | None:
        mixing, stated = self.mixing, getattr(estimator, "mixing", None)
        fitted = getattr(estimator, "mixing_", stated)
        if mixing is None and stated is not None:
            if self.name in _BY_CLASS:
                mixing = fitted
            elif not stated.traits.has_sets:
                mixing = stated
        if mixing is None or not (mixing.traits.has_sets or _is_table(y, fitted)):
            return None
        is_theirs = needs_classifier(mixing) and type(fitted) is type(mixing)
        return fitted if is_theirs else mixing

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether metadata routing should pass weights, or under which alias."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled: call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what this scorer asks of metadata routing."""
        request = MetadataRequest(owner=repr(self))
        if self._weight_request is None:  # add_request would make that a choice.
            request.score.requests["sample_weight"] = None
            request_weights(request.score)
        else:
            request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    # What scikit-learn asks of a scorer in a dict, and of one that tunes a threshold.

    _sign = 1
    _get_metadata_request = get_metadata_routing

    def _accept_sample_weight(self) -> bool:
        return True

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self._pos_label(self.mixing)} if self.name == "f1" else {}

    def _score_func(self, y: Any, y_pred: Any, **options: Any) -> float:
        metric, mixing = METRICS[self.name], as_mixing(self.mixing)
        if metric.method != "predict":
            raise ValueError(
                f"{self.name!r} scores probabilities, which no threshold changes. Use "
                '"f1" or "balanced_accuracy".'
            )
        labels, predicted = read_predicted(y, y_pred, mixing, None)
        table, weight = metric.table(mixing, labels, options.get("sample_weight"))
        return metric.score(
            table,
            mean_of(weight, weight.sum()),
            np.searchsorted(labels.classes, predicted),
            *self._positive(mixing, labels.classes),
        )


def _is_table(y: Any, fitted: MixingModel | None) -> bool:
    """Whether these are votes or real-valued labels, and no column of true classes."""
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
        return True
    values, names = unwrap(y)
    labellers = list(getattr(fitted, "labellers_", []))
    name = getattr(y, "name", None) if names is None else names[0]
    is_vote = name in labellers or (not name and len(labellers) == 1)
    return is_vote or values.shape[1:] > (1,)
