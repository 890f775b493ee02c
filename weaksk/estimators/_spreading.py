"""Weak labels spread over a neighbour graph of all rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from weaksk._fit._folds import with_copies_grouped
from weaksk._fit._sample import Sample
from weaksk._fit._spread import Spread, spread
from weaksk._models._neighbours import distinct_rows, edges_among, edges_to
from weaksk._utils import Array
from weaksk._utils._progress import progress
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.mixing._base import MixingModel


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

    def _represent(self, sample: Sample, mixing: MixingModel) -> Sample:
        """Equal rows share a node, so that a weight is exactly a repeated row."""
        sample = with_copies_grouped(sample.weighted())
        first, node = distinct_rows(sample.X)
        self.nodes_ = sample.X[first]
        graph = edges_among(self.nodes_, self.n_neighbors, self.n_jobs)
        return replace(sample, X=node[:, None], graph=graph)

    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        fit = spread(sample, mixing, lambda value: None)[0]
        return fit.proba(fit.mass[X[:, 0]])

    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        with progress(self.verbose, type(self).__name__, 0) as on_step:
            fit, mixing = spread(sample.weighted(), mixing, on_step)
        self.mass_, self._shares, self._powers = fit
        return mixing

    def _from_mass(self, mass: Array) -> Array:
        return Spread(self.mass_, self._shares, self._powers).proba(mass)

    def _beliefs(self, sample: Sample, mixing: MixingModel, rounds: int) -> Array:
        return self._from_mass(self.mass_[sample.X[:, 0]])

    def _proba(self, X: Any) -> Array:
        edges = edges_to(self.nodes_, X, self.n_neighbors, self.n_jobs)
        return self._from_mass(edges @ self.mass_ / np.c_[edges.sum(axis=1)])
