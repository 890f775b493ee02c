"""Weak labels spread over a neighbour graph of all rows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from weaksk._fit._em import ROUND_TOL
from weaksk._fit._folds import N_FOLDS, inner_folds, with_copies_grouped
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._steps import Fit, Steps
from weaksk._models._graph import graph_solver
from weaksk._models._neighbours import edges_among, edges_to
from weaksk._utils import Array, Matrix, distinct_rows, normalise, softmax
from weaksk._utils._em import MAX_ROUNDS, EMResult, run_em
from weaksk._utils._progress import progress
from weaksk.estimators._base import Task, WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.mixing._base import MixingModel

# A walk should last until it has met a label or so, and at most a hundred steps.
_LEAST_DECAY = 0.01
# A class keeps this part of its share everywhere. And where less than this part of the
# usual mass arrives, the shares take over.
_FLOOR, _FAINT = 0.02, 1e-4
# The standard deviation of the scores towards which the calibration is drawn.
_USUAL_SPREAD = 3


@shared_docs
class WeakLabelSpreading(WeakClassifier):
    """Spread weak labels over a graph of all rows, labelled or not.

    Each row is linked to its nearest others, and each label flows along the links.
    It gains where classes form clusters and few rows have a label. Sets, noisy labels
    and votes are resolved, and the probabilities calibrated, on held-out labels. A new
    row gets the mean of its neighbours. Scale the features first; read more in
    :doc:`/few_labels`.

    Parameters
    ----------
    n_neighbors : int, default=15
        The number of rows that each is linked to; the nearest weigh most.
    {labels}
    n_jobs : int, default=None
        The number of jobs in the search for neighbours.
    {verbose}
    {classes}

    Attributes
    ----------
    nodes_ : {ndarray, sparse matrix} of shape (n_nodes, n_features)
        The distinct training rows.
    mass_ : ndarray of shape (n_nodes, n_classes)
        How much of each class's labels reaches each of them.
    {label_attributes}

    See Also
    --------
    WeakAutoClassifier : It blends this graph with models that do without one.
    sklearn.semi_supervised.LabelSpreading : For right labels of one class each.

    References
    ----------
    Zhou et al. (2004), and Calder et al. (2020): see :doc:`/references`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from weaksk import WeakLabelSpreading, candidate_matrix
    >>> X, y = load_digits(return_X_y=True)
    >>> Z = candidate_matrix([*y[:50], *[None] * (len(y) - 50)])
    >>> WeakLabelSpreading().fit(X, Z).score(X, y) > 0.85
    True
    """

    _uses_unlabelled = _needs_scaling = True

    nodes_: Matrix
    mass_: Array
    _shares: Array
    _powers: Array

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mixing = mixing
        self.classes = classes
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    def _represent(self, task: Task) -> Task:
        """Equal rows share a node, so that a weight is exactly a repeated row."""
        sample = with_copies_grouped(task.sample.weighted())
        first, node = distinct_rows(sample.X)
        nodes = sample.X[first]
        graph = edges_among(nodes, self.n_neighbors, self.n_jobs)
        sample = replace(sample, X=node[:, None], graph=graph)
        return Task(sample, task.mixing, task.attributes | {"nodes_": nodes})

    def _steps(self, task: Task) -> Steps:
        return Steps(
            self._fit,
            lambda sample, mixing, X: _spread(sample, mixing).model.predict(X),
        )

    def _fit(self, sample: Sample, mixing: MixingModel) -> Fit:
        sample = sample.weighted()
        with progress(self.verbose, type(self).__name__, 0) as on_step:
            fit = _spread(sample, mixing, on_step).or_warn("Raise n_neighbors.").model
        n_unreached = np.count_nonzero(~fit.mass.any(axis=1))
        if n_unreached > self.n_neighbors:
            warnings.warn(
                f"No label reaches {n_unreached} rows, since the graph does not "
                "connect them to a labelled one. They get the classes' overall shares. "
                "Label one of each such cluster, or raise n_neighbors.",
                stacklevel=4,
            )
        attributes = {"mass_": fit.mass, "_shares": fit.shares, "_powers": fit.powers}
        return Fit(attributes, EStep(sample, mixing).adapted(fit.held_out), fit.predict)

    def _proba(self, X: Any) -> Array:
        edges = edges_to(self.nodes_, X, self.n_neighbors, self.n_jobs)
        mass = edges @ self.mass_ / np.c_[edges.sum(axis=1)]
        return _probabilities(mass, self._shares, self._powers)


class _Spread(NamedTuple):
    mass: Array
    """At each node, in units of its mean."""
    shares: Array
    powers: Array
    """Of the two terms of ``_scores``."""
    held_out: Array
    """Each labelled row's probabilities, from the other folds."""

    def predict(self, nodes: Array) -> Array:
        return _probabilities(self.mass[nodes[:, 0]], self.shares, self.powers)


def _spread(
    sample: Sample,
    mixing: MixingModel,
    on_step: Callable[[float], None] = lambda moved: None,
) -> EMResult[_Spread]:
    """Spread the labels of a sample whose one feature is each row's node, by EM.

    The mass is linear in its sources, so what a fold gets from the others is the total
    less its own.
    """
    node, weight, n_nodes = sample.X[:, 0], sample.weight, sample.graph.shape[0]
    solve = graph_solver(sample.graph, _LEAST_DECAY + len(np.unique(node)) / n_nodes)
    folds = [test for _, test in inner_folds(sample, mixing, N_FOLDS)]
    labels = EStep(sample, mixing)

    def m_step(posterior: Array) -> _Spread:
        total, own = np.zeros((n_nodes, posterior.shape[1])), np.zeros(posterior.shape)
        for rows in folds:
            cells = node[rows], rows
            place = sparse.csr_array((weight[rows], cells), (n_nodes, len(node)))
            mass = solve(place @ posterior)
            total, own[rows] = total + mass, mass[node[rows]]
        unit = total.sum() / n_nodes
        held = (total[node] - own).clip(0) / unit
        shares = normalise(weight @ posterior + 1e-6 * weight.sum(), axis=0)
        powers = _calibrate(labels, _scores(held, shares))
        return _Spread(
            total / unit, shares, powers, _probabilities(held, shares, powers)
        )

    def e_step(fit: _Spread) -> Array:
        return labels.posterior(fit.held_out)

    start = normalise(labels.rows)
    return run_em(
        m_step,
        e_step,
        start,
        weight,
        max_iter=MAX_ROUNDS,
        tol=ROUND_TOL,
        on_step=on_step,
    )


def _probabilities(mass: Array, shares: Array, powers: Array) -> Array:
    return softmax(np.tensordot(powers, _scores(mass, shares), 1))


def _scores(mass: Array, shares: Array) -> Array:
    """Return the logs of each class's excess over its share, and of that share."""
    excess = np.log(normalise(mass + _FAINT * shares) / shares + _FLOOR)
    return np.stack([excess, np.broadcast_to(np.log(shares), excess.shape)])


def _calibrate(labels: EStep, scores: Array) -> Array:
    """Where a walk mixes fast the excesses are tiny, so they are rescaled first."""
    spread = np.sqrt(np.average(scores[0].var(axis=1), weights=labels.weight))
    scale = np.array([_USUAL_SPREAD / max(spread, 0.01), 2])
    return scale * labels.blend(list(scale[:, None, None] * scores), least=0.01)
