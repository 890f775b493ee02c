"""Class probabilities from votes alone."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from weaksk._fit._answers import follow_answers, with_answers, with_trusted_votes
from weaksk._fit._sample import Sample
from weaksk._utils import normalise
from weaksk.labels._vote_table import gather_votes
from weaksk.mixing._annotators import Annotators
from weaksk.mixing._base import fitted_to
from weaksk.mixing._class_prior import read_class_prior
from weaksk.mixing._learning import bayes_rule


def aggregate_votes(
    votes: Any,
    *,
    mixing: Annotators | None = None,
    classes: Any = None,
    class_prior: Any = None,
    checked: Any = None,
    **reading: Any,
) -> pd.DataFrame:
    """Return each row's class probabilities, from its votes and no features.

    Each labeller's reliability is estimated as :class:`~weaksk.mixing.Annotators`
    describes. If you do have features, an estimator's ``disambiguate`` does better.

    Parameters
    ----------
    votes : DataFrame or array-like of shape (n_rows, n_labellers)
        A column per labeller, as :func:`vote_table` makes it, or a long table with
        one vote a line.
    mixing : Annotators, default=None
        ``Annotators(trusted=...)``, or an estimator's fitted ``mixing_``.
    classes : array-like of shape (n_classes,), default=None
        All class names. By default, those that got a vote.
    class_prior : array-like of shape (n_classes,), dict or "uniform", default=None
        The known class shares among these rows, in the order of ``classes``. The
        columns of the result then have these means.
    checked : DataFrame, array-like of shape (n_rows,), or list of those, default=None
        An expert's answers for the rows of the result: see :doc:`/checking`.
    **reading
        Arguments of :func:`vote_table`, such as the ``item``, ``annotator``,
        ``label`` and ``confidence`` of a long table. The wide table is then never
        built, so memory grows only with the votes.

    Returns
    -------
    DataFrame of shape (n_rows, n_classes)
        On the index of ``votes``, or its items, with the sorted classes as columns.
        ``idxmax(axis=1)`` gives labels.

    References
    ----------
    Dawid and Skene (1979): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk import aggregate_votes
    >>> votes = {"ann": list("aabb"), "bo": list("aabb"), "cy": list("abab")}
    >>> aggregate_votes(votes).idxmax(axis=1).tolist()
    ['a', 'a', 'b', 'b']
    """
    mixing = Annotators() if mixing is None else mixing
    if not isinstance(mixing, Annotators):
        raise ValueError(f"mixing must be None or Annotators(...); got {mixing!r}.")
    index = votes.index if hasattr(votes, "iloc") else None
    if reading:
        cells, answers = gather_votes(votes, classes, **reading)
        votes, index = cells._replace(values=answers[cells.values]), cells.items
    labels = mixing.read(votes, getattr(mixing, "classes_in_", classes))
    labels = replace(labels, shares=read_class_prior(class_prior, labels))
    if len(labels.classes) < 2 or not labels.values.per_row.any():
        raise ValueError(
            "The votes name fewer than two classes. If there are more, list them in "
            "classes=; if there are no votes, there is nothing to aggregate."
        )
    model: Any = fitted_to(mixing, labels)[0]
    sample = Sample(None, labels, np.ones(len(labels)))
    like = pd.DataFrame(index=index) if index is not None else None
    sample = with_trusted_votes(with_answers(sample, checked, like, None), model)
    prior = normalise(model._prior(labels)).repeat(len(labels), axis=0)  # noqa: SLF001
    proba = bayes_rule(model, sample.labels, sample.weight, prior)
    if len(sample.answered):
        proba = follow_answers(sample, model, prior, proba, None)
    return pd.DataFrame(proba, index=index, columns=labels.classes)
