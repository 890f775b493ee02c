"""The weak metrics as scorers for scikit-learn's tools."""

from collections.abc import Callable
from operator import itemgetter, neg
from typing import Any, NamedTuple, Self

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from weaksk import metrics
from weaksk._utils import request_weights
from weaksk.labels._alignment import check_alignment
from weaksk.metrics._by_class import balanced_accuracy, f1, f1_macro
from weaksk.mixing._base import MixingModel, needs_classifier
from weaksk.mixing._unstated import as_mixing
from weaksk.model_selection._wrapped import innermost, widen


class _Metric(NamedTuple):
    function: Callable[..., Any]
    method: str
    to_score: Callable[[Any], float] = float


_METRICS = {
    "covering_rate": _Metric(metrics.covering_rate, "predict"),
    "neg_weak_log_loss": _Metric(metrics.weak_log_loss, "predict_proba", neg),
    "approximated_accuracy": _Metric(metrics.approximated_accuracy, "predict_proba"),
    "neg_virtual_brier": _Metric(metrics.virtual_brier, "predict_proba", neg),
    "unbiased_accuracy": _Metric(metrics.unbiased_accuracy, "predict", itemgetter(0)),
}
# Plain counts of wrong labels would mislead these most: they borrow a mixing model.
_BY_CLASS = {"balanced_accuracy": balanced_accuracy, "f1": f1, "f1_macro": f1_macro}
_METRICS |= {name: _Metric(each, "predict") for name, each in _BY_CLASS.items()}


def get_scorer(
    name: str, mixing: MixingModel | None = None, *, pos_label: Any = None
) -> "WeakScorer":
    """Return a scorer to pass as ``scoring=``, alone or in a dict of several.

    Parameters
    ----------
    name : {"covering_rate", "neg_weak_log_loss", "approximated_accuracy", \
"neg_virtual_brier", "unbiased_accuracy", "balanced_accuracy", "f1", "f1_macro"}
        A metric of :mod:`weaksk.metrics`, negated if it is a loss. The last three are
        scikit-learn's, on counts that are corrected as, and assume what,
        :func:`~weaksk.metrics.unbiased_accuracy` does.
    mixing : MixingModel, default=None
        The scorer's own mixing model, so that all the estimators in a search are
        judged alike. With None, the estimator's is used if it reads votes or
        real-valued labels, and by the last three scorers; ``NoisyLabels()`` takes its
        rates. ``TunedThresholdClassifierCV`` hides the estimator, so state it there.
    pos_label : int, bool or str, default=None
        The class that ``"f1"`` scores: by default that of ``PositiveUnlabeled``, or 1.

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
    if not isinstance(name, str) or name not in _METRICS:
        raise ValueError(f"Unknown scorer {name!r}. Use one of {list(_METRICS)}.")
    as_mixing(mixing)
    if pos_label is not None and name != "f1":
        raise ValueError(f'pos_label is for "f1" alone; leave it out for {name!r}.')
    return WeakScorer(name, mixing, pos_label)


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
        metric = _METRICS[self.name]
        if not hasattr(estimator, metric.method):
            raise ValueError(
                f"{self.name!r} needs {metric.method}, which this estimator lacks. "
                "Score by 'covering_rate' or 'unbiased_accuracy', or use another loss."
            )
        output = getattr(estimator, metric.method)(X)
        check_alignment(X, y, len(output))
        inner = innermost(estimator)
        mixing = self._mixing_for(inner)
        known = getattr(inner, "classes_in_", estimator.classes_)
        # The test rows may name a class that the training rows did not.
        labels = as_mixing(mixing).read(y, known, strict=False)
        if metric.method == "predict_proba":
            output = widen(output, estimator.classes_, labels.classes)
        result = metric.function(
            y,
            output,
            mixing=mixing,
            classes=labels.given_classes,
            sample_weight=sample_weight,
            **self._options(mixing),
        )
        return metric.to_score(result)

    def _options(self, mixing: MixingModel | None) -> dict[str, Any]:
        if self.name != "f1":
            return {}
        usual = getattr(mixing, "pos_label", 1)
        return {"pos_label": usual if self.pos_label is None else self.pos_label}

    def _mixing_for(self, estimator: Any) -> MixingModel | None:
        fitted = getattr(estimator, "mixing_", None)
        if self.mixing is None and self.name in _BY_CLASS:
            return getattr(estimator, "mixing", None) if fitted is None else fitted
        if self.mixing is None:
            theirs = getattr(estimator, "mixing", None)
            return None if as_mixing(theirs).traits.has_sets else theirs
        if needs_classifier(self.mixing) and type(fitted) is type(self.mixing):
            return fitted
        return self.mixing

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
        return self._options(self.mixing)

    def _score_func(self, y: Any, y_pred: Any, **options: Any) -> float:
        metric = _METRICS[self.name]
        if metric.method != "predict":
            raise ValueError(
                f"{self.name!r} scores probabilities, which no threshold changes. Use "
                '"f1" or "balanced_accuracy".'
            )
        result = metric.function(y, y_pred, mixing=self.mixing, **options)
        return metric.to_score(result)
