"""One call that tries linear, kernel and boosted models, and blends them."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._fit._pilot import KERNEL_C, pilot
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._steps import Fit, Steps
from weaksk._models._kernel_map import KernelMap
from weaksk._models._kernels import Kernel
from weaksk._utils import Array, as_pandas, softmax
from weaksk.estimators._auto._families import PILOT_LANDMARKS, Families
from weaksk.estimators._auto._search import leave_out, search
from weaksk.estimators._auto._unlabelled import add_graph, is_worthwhile
from weaksk.estimators._base import Task, WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._kernel_base import scale_gamma
from weaksk.mixing import Hedged
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import weigh_bags
from weaksk.preprocessing._encoder import TableEncoder, view

_COLUMNS = ["family", "settings", "log_loss", "covering_rate", "weight", "estimator"]


@shared_docs
class WeakAutoClassifier(WeakClassifier):
    """Learn from weak labels on a table, with nothing to tune.

    It scales the features, fits kernel, linear and boosted models, and blends them
    so that held-out weak labels are most likely. If a tenth of the rows or more have no
    label, a neighbour graph over all rows joins them. ``X`` may be an array, a sparse
    matrix, or a DataFrame with categories, dates, free text and gaps. Without
    LightGBM it warns and leaves the trees out. Only the ratios of the sample weights
    matter. Read more in :doc:`/automatic`.

    Parameters
    ----------
    {labels}
    cv : int, splitter or list of (train, test), default=3
        The folds on which the models are scored. A number draws stratified folds,
        and uses only as many as it takes to hold out 1,000 rows.
    n_jobs : int, default=None
        How many members joblib works on at once.
    random_state : int, RandomState instance or None, default=None
        Seeds the folds, the kernel maps and the trees.
    {verbose}
    {classes}

    Attributes
    ----------
    estimators_ : list of Pipeline
        The fitted members that have a weight. Each takes ``X`` as given.
    weights_ : ndarray of shape (n_members,)
        The probabilities are the softmax of the members' log-probabilities, summed
        with these weights.
    leaderboard_ : DataFrame
        A row for each model and one for the blend, the best first: its ``family``
        and ``settings``, its held-out ``log_loss`` (after calibration) and
        ``covering_rate``, its ``weight``, and an unfitted ``estimator`` to rebuild it.
        The family ``"baseline"`` is logistic regression on an even split of each set.
    left_out_ : dict of str to str
        The models that were not tried and the columns that are not used, and why.
    encoder_ : TableEncoder
        What reads the table for all members.
    categories_ : dict of int to ndarray
        The categories of each categorical column, by its position.
    {label_attributes}

    See Also
    --------
    WeakKernelRidgeClassifier, WeakLogisticRegression, WeakBoostingClassifier
    WeakLabelSpreading : The graph.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from weaksk import WeakAutoClassifier
    >>> from weaksk.mixing import Independent
    >>> X, y = load_wine(return_X_y=True)
    >>> Z = Independent(beta=0.3).sample(y, 3, random_state=0)
    >>> model = WeakAutoClassifier(random_state=0).fit(X, Z)
    >>> model.score(X, y) > 0.95
    True
    >>> sorted(set(model.leaderboard_["family"]))
    ['baseline', 'blend', 'boosting', 'kernel', 'linear']
    """

    _uses_unlabelled = True

    weights_: Array
    _members: list[tuple[str | None, Any]]
    _records: list[dict[str, Any]]

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    # Pipelines are built on demand, so that a saved model holds none of another
    # library's objects.

    @property
    def estimators_(self) -> list[Pipeline]:
        """The fitted members that have a weight."""
        check_is_fitted(self)
        pipelines = []
        for scale, member in self._members:
            if not member.mixing_.traits.likelihood:
                # It was fitted to posteriors, but is to read the labels as given.
                member = copy.copy(member).set_params(mixing=self.mixing)
                member.mixing_ = self.mixing_
            encoder = copy.deepcopy(self.encoder_).set_params(scale=scale)
            pipelines.append(make_pipeline(encoder, member))
        return pipelines

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The models that were tried, the best first."""
        check_is_fitted(self)
        board = pd.DataFrame(self._records, columns=_COLUMNS)
        pipelines = np.full(len(board), None)
        for row, record in enumerate(self._records):
            if "member" in record:
                scale, member = record["member"]
                pipelines[row] = make_pipeline(TableEncoder(scale), clone(member))
        board["estimator"] = pipelines
        return board.sort_values("log_loss", kind="stable", ignore_index=True)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if reset:
            encoder = TableEncoder(scale=None).set_output(transform="default")
            self.encoder_ = encoder.fit(X)
            self.categories_ = self.encoder_.categories_
            validate_data(self, as_pandas(X), skip_check_array=True)
        return self.encoder_.transform(X)

    def _proba(self, X: Any) -> Array:
        return _blend(self.encoder_, self._members, self.weights_, X)

    def _represent(self, task: Task) -> Task:
        sample = task.sample.weighted()
        is_labelled = sample.by_row(lambda y, _: task.mixing.is_observed(y))
        weight = np.maximum(sample.weight / sample.weight[is_labelled].mean(), 1e-12)
        return task._replace(sample=replace(sample, weight=weight))

    def _steps(self, task: Task) -> Steps:
        seed = check_random_state(self.random_state).randint(2**31 - 1)

        @cache
        def features() -> Callable[[Any], Array]:
            """Return a small kernel map of the table."""
            sample, rng = task.sample, np.random.RandomState(seed)
            rows = np.sort(rng.permutation(len(sample))[:PILOT_LANDMARKS])
            scaled = replace(sample, X=view(self.encoder_, sample.X, "standard"))
            kernel = Kernel("rbf", scale_gamma("rbf", scaled) / 2, 3, 1)
            kernel_map = KernelMap.on(kernel, rows, scaled.X[rows], rows)
            return lambda X: kernel_map.features(view(self.encoder_, X, "standard"))

        def kernel_pilot(sample: Sample, mixing: MixingModel, X: Any) -> Array:
            mapped = sample.with_features(features())
            return pilot(Solver(KERNEL_C), mapped, mixing, features()(X))

        return Steps(partial(self._fit, seed), kernel_pilot)

    def _families(self, sample: Sample, mixing: MixingModel, seed: int) -> Families:
        """Members are told the chosen hedge, so that each can be rebuilt."""
        shared = {
            "mixing": self.mixing,
            "classes": sample.labels.given_classes.tolist(),
            "class_prior": self.class_prior,
            "class_weight": self.class_weight,
        }
        if isinstance(mixing, Hedged):
            shared["mixing"] = clone(mixing).set_params(hedge=mixing.hedge_)
        return Families.of(self.encoder_, sample, mixing, shared, seed)

    def _fit(self, seed: int, everyone: Sample, mixing: MixingModel) -> Fit:
        sample = everyone.weighted()
        mixing = weigh_bags(mixing, sample.labels, sample.weight, sample.user_groups)
        families = self._families(sample, mixing, seed)
        left_out = leave_out(families)
        found = search(families, left_out, self.cv, self.n_jobs, self.verbose)
        if is_worthwhile(everyone.weight):
            rows, weight = np.flatnonzero(everyone.weight), everyone.weight
            everyone = replace(everyone, weight=np.where(weight, weight, 1))
            found = add_graph(
                found, sample, self._families(everyone, mixing, seed), rows
            )
        members = [(each.scale, each.model) for each in found.chosen]
        weights = np.array([each.weight for each in found.chosen])
        attributes = {
            "left_out_": left_out | self.encoder_.left_out_,
            "weights_": weights,
            "_members": members,
            "_records": found.records,
        }
        mixing = found.labels.adapted(softmax(found.scores))
        return Fit(attributes, mixing, partial(_blend, self.encoder_, members, weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _blend(
    encoder: TableEncoder, members: list[tuple[str | None, Any]], weights: Array, X: Any
) -> Array:
    views = {how: view(encoder, X, how) for how in dict(members)}
    logs = [np.log(member.predict_proba(views[how])) for how, member in members]
    return softmax(np.tensordot(weights, logs, 1))
