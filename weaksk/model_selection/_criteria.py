"""Which scorers judge a search's candidates, and under which mixing model."""

import copy
from typing import Any

import numpy as np
from sklearn import metrics

from weaksk._utils._parameters import is_name
from weaksk.labels._read import Labels, unwrap
from weaksk.mixing._hedged import as_mixing
from weaksk.model_selection._scorers import METRICS, WeakScorer, get_scorer
from weaksk.model_selection._wrapped import mixing_of

SEVERAL = (list, tuple, set, dict)


def scorers_for(
    scoring: Any, estimators: list[Any], mixing: Any, y: Any, labels: Labels
) -> list[dict[str, Any]]:
    """Return each candidate's scorers by name; a lone one is called "score"."""
    if scoring is None:
        has_likelihood = as_mixing(mixing).traits.likelihood
        scoring = "neg_weak_log_loss" if has_likelihood else "neg_virtual_brier"
        if not all(hasattr(each, "predict_proba") for each in estimators):
            scoring = "covering_rate"
    if not isinstance(scoring, SEVERAL):
        scoring = {"score": scoring}
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    is_column = labels.labellers is None and unwrap(y)[0].shape[1:] in [(), (1,)]
    is_plain = is_column and np.all(labels.values.sum(axis=1) == 1)

    def resolve(given: Any, own: Any) -> Any:
        if is_name(given, *METRICS):
            given = get_scorer(given)
        if isinstance(given, WeakScorer) and given.mixing is None:
            # Likelihoods compare across the rates of one kind of model, and across
            # kinds that give one class a row. All else needs one standard.
            compares = is_plain or type(own) is type(mixing)
            is_own = compares and given.name == "neg_weak_log_loss"
            given = copy.copy(given)
            given.mixing = own if is_own else mixing
        if callable(given):
            return given
        if is_plain and is_name(given, *metrics.get_scorer_names()):
            return metrics.get_scorer(given)
        raise ValueError(
            f"scoring must be a scorer or one of {list(METRICS)}; got {given!r}. "
            "scikit-learn's other names need one class a row in y."
        )

    return [
        {name: resolve(given, own) for name, given in named.items()}
        for own in map(mixing_of, estimators)
    ]
