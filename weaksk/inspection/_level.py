"""Predictions at the level of a taxonomy that the probabilities can bear."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from weaksk._utils import row_blocks
from weaksk.labels._names import check_names
from weaksk.labels._parents import check_roles, expand_parents, parents_in_paths
from weaksk.labels._read import sort_classes
from weaksk.metrics._inputs import check_confidence, check_proba


def predict_level(
    y_proba: Any,
    classes: Any,
    *,
    confidence: float = 0.9,
    path: str | None = None,
    parents: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """Name, for each row, the deepest class or parent that is probable enough.

    A parent's probability is the sum over the classes below it. The answers are right
    as often as ``confidence`` says only if the probabilities are calibrated.

    Parameters
    ----------
    y_proba : array-like of shape (n_rows, n_classes)
        Predicted probabilities.
    classes : array-like of shape (n_classes,)
        The class of each column: the model's ``classes_``.
    confidence : float, default=0.9
        The least probability of an answer.
    path, parents : default=None
        The taxonomy, as for :func:`~weaksk.candidate_matrix`.

    Returns
    -------
    DataFrame of shape (n_rows, 2)
        ``label`` and its ``probability``; both are missing where nothing is probable
        enough. It has the index of ``y_proba``, if that has one.

    Examples
    --------
    >>> from weaksk.inspection import predict_level
    >>> classes = ["bird/owl", "bird/wren", "cat"]
    >>> y_proba = [[0.95, 0.03, 0.02], [0.5, 0.42, 0.08], [0.3, 0.3, 0.4]]
    >>> predict_level(y_proba, classes, path="/")
          label  probability
    0  bird/owl         0.95
    1      bird         0.92
    2      None          NaN
    """
    check_confidence(confidence)
    sort_classes(classes)  # Refuses what is no list of names.
    names = check_names(list(classes), "classes")
    proba = check_proba(y_proba, names, "Pass the model's classes_ as classes.")
    below = expand_parents(parents, parents_in_paths(names, path))
    check_roles(below, set(names), set())
    column = {name: at for at, name in enumerate(names)}
    holds = sparse.lil_array((len(names) + len(below), len(names)))
    holds.setdiag(1)
    for node, members in enumerate(below.values(), len(names)):
        holds[[node], [column[name] for name in members]] = 1
    holds = holds.tocsr()
    # A node's ancestors come after it, and hold all its classes.
    shared = sparse.triu(holds @ holds.T, k=1, format="coo")
    is_above = shared.data == holds.sum(axis=1)[shared.row]
    depth = np.bincount(shared.row[is_above], minlength=holds.shape[0])

    label, probability = np.full(len(proba), None), np.full(len(proba), np.nan)
    nodes = np.array([*pd.Index(classes), *below], dtype=object)
    for rows in row_blocks(len(proba), len(nodes)):
        mass = (proba[rows] @ holds.T).round(12)  # 0.6 + 0.3 must reach 0.9.
        best = np.where(mass >= confidence, depth + mass, -1).argmax(axis=1)
        found = mass[np.arange(len(mass)), best].clip(max=1)
        label[rows] = np.where(found >= confidence, nodes[best], None)
        probability[rows] = np.where(found >= confidence, found, np.nan)
    index = y_proba.index if isinstance(y_proba, pd.DataFrame) else None
    table = pd.Series(label, index, dtype=object).to_frame("label")
    return table.assign(probability=probability)
