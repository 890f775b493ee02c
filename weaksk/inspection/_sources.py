"""What each source of votes covers, and what it is worth."""

from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._alignment import check_alignment
from weaksk.mixing._base import likelihood_rows, refuse_impossible
from weaksk.model_selection._wrapped import innermost


def review_sources(model: Any, X: Any, votes: Any) -> pd.DataFrame:
    """Describe each source of votes: a worker, a rule or a prompt.

    Parameters
    ----------
    model : estimator
        Fitted with ``mixing=Annotators()``, or a pipeline or search that ends in one.
    X : array-like of shape (n_rows, ...)
        The features.
    votes : DataFrame or array-like of shape (n_rows, n_sources)
        A column per source, as :func:`~weaksk.vote_table` makes it.

    Returns
    -------
    DataFrame of shape (n_sources, 5)
        Each column but ``accuracy`` is a share of all rows.

        coverage
            The rows on which the source votes.
        overlap
            Those on which another source votes too.
        conflict
            Those on which it votes, and no one class satisfies every vote.
        accuracy
            The share of its votes that the fit estimated to be right. It is missing
            for a source that has no vote here, or had none in the fit.
        influence
            The rows whose likeliest class, given features and votes, changes without
            its vote. The model is not refitted, so what the source has taught it
            stays: fit once without a source before you give it up.

    Examples
    --------
    >>> import pandas as pd
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.inspection import review_sources
    >>> from weaksk.mixing import Annotators
    >>> X = [[-2], [-1], [1], [2]]
    >>> votes = {"ann": [0, 0, 1, 1], "bo": [0, 1, 1, -1], "cy": [0, 0, -1, -1]}
    >>> model = WeakLogisticRegression(mixing=Annotators()).fit(X, pd.DataFrame(votes))
    >>> review_sources(model, X, pd.DataFrame(votes)).loc["bo", :"conflict"].tolist()
    [0.75, 0.75, 0.25]
    """
    mixing: Any = getattr(innermost(model), "mixing_", None)
    if not hasattr(mixing, "reliability_"):
        raise ValueError(
            "This model knows no sources. Fit it to a vote table with "
            "mixing=Annotators() first."
        )
    log_prior = np.log(positive(model.predict_proba(X)))
    check_alignment(X, votes, len(log_prior))
    labels = mixing.read(votes, mixing.classes_in_)
    values = labels.values
    refuse_impossible(mixing, values, np.arange(len(labels)))
    best = compute_posterior(log_prior, likelihood_rows(mixing, values)).argmax(axis=1)
    agreeing = (values.matrix @ values.says).max(axis=1)
    rows, column = values.pairs()
    counts = np.zeros((values.n_labellers, 4))
    for source, own in pd.Series(rows).groupby(values.who[column]):
        at = own.to_numpy()
        rest = likelihood_rows(mixing, values[at].without(values.who == source))
        changed = compute_posterior(log_prior[at], rest).argmax(axis=1) != best[at]
        cast = values.per_row[at]
        counts[source] = np.sum([cast > 0, cast > 1, agreeing[at] < cast, changed], 1)
    index = pd.Index(list(labels.labellers), name="source", tupleize_cols=False)
    names = ["coverage", "overlap", "conflict", "influence"]
    table = pd.DataFrame(counts / len(labels), index, names)
    accuracy = mixing.reliability_["accuracy"].reindex(index)
    table.insert(3, "accuracy", accuracy.where(counts[:, 0] > 0))
    return table
