"""One call that tries linear, kernel and boosted models, and blends them."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._fit._em import explain_sets, needs_explaining
from weaksk._fit._learn_mixing import learn_mixing
from weaksk._fit._pilot import KERNEL_PILOT, LogisticPilot, predict
from weaksk._fit._sample import Sample
from weaksk._utils import Array, softmax
from weaksk.estimators._auto._families import PILOT_LANDMARKS, Families
from weaksk.estimators._auto._search import leave_out, search
from weaksk.estimators._auto._unlabelled import add_graph, is_worthwhile
from weaksk.estimators._balance import apply_balance, settle_balance, weighs_bags
from weaksk.estimators._base import WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.mixing import Bags, Hedged
from weaksk.mixing._base import MixingModel
from weaksk.mixing._unstated import as_mixing
from weaksk.preprocessing._encoder import TableEncoder, view

_COLUMNS = ["family", "settings", "log_loss", "covering_rate", "weight", "estimator"]


@shared_docs
class WeakAutoClassifier(WeakClassifier):
    """Learn from weak labels on a table, with nothing to tune.

    It scales the features, fits kernel, linear and boosted models, and blends them
    so that held-out weak labels are most likely. If a fifth of the rows or more have no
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
    {balance}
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
    {balance_attributes}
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

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        cv: Any = 3,
        balance: str | bool = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.cv = cv
        self.balance = balance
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
        return [
            make_pipeline(copy.deepcopy(self.encoder_).set_params(scale=scale), member)
            for scale, member in self._members
        ]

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
            validate_data(self, X, skip_check_array=True)
        return self.encoder_.transform(X)

    def _proba(self, X: Any) -> Array:
        views = {how: view(self.encoder_, X, how) for how in dict(self._members)}
        logs = [np.log(m.predict_proba(views[how])) for how, m in self._members]
        return softmax(np.tensordot(self.weights_, logs, 1))

    def _represent(self, sample: Sample, mixing: MixingModel) -> Sample:
        sample = sample.weighted()
        labelled = sample.weight[sample.by_row(lambda y, _: mixing.is_observed(y))]
        weight = np.maximum(sample.weight / labelled.mean(), 1e-12)
        return replace(sample, weight=weight)

    def _families(self, sample: Sample, mixing: MixingModel) -> Families:
        """Members are told what was found of the sets, so that each can be rebuilt."""
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        is_found = self.mixing is None and type(mixing) in (Bags, Hedged)
        shared = {
            "mixing": clone(mixing) if is_found else self.mixing,
            "classes": self.classes_in_.tolist(),
            "class_prior": self.class_prior,
            "class_weight": self.class_weight,
        }
        return Families.of(self.encoder_, sample, mixing, shared, seed)

    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        train, X = (view(self.encoder_, each, "standard") for each in (sample.X, X))
        return predict(LogisticPilot(1).fit(replace(sample, X=train), mixing), X)

    def _estimate_mixing(
        self, sample: Sample, mixing: MixingModel
    ) -> tuple[Sample, MixingModel]:
        """Estimate it with logistic regression on a small kernel map."""

        def pilot(train: Sample, known: MixingModel, X: Any) -> Array:
            return predict(KERNEL_PILOT.fit(train, known), X)

        if not (mixing.is_learned or needs_explaining(sample, mixing)):
            return sample, settle_balance(self, sample, mixing)
        families = self._families(sample.weighted(), mixing)
        mapped = families.kernel("rbf", 0.5, PILOT_LANDMARKS).sample
        if mixing.is_learned:
            mixing = learn_mixing(mapped, mixing, pilot)
        else:
            mixing = explain_sets(
                mapped,
                lambda some, known: (pilot(some, known, some.X), some.X),
                weighs_bags(self),
            )
        return sample, settle_balance(self, sample, mixing)

    def _fit(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        everyone = sample
        sample, assumed = apply_balance(self.balance, sample.weighted(), mixing)
        if self.balanced_ and sample.groups is not None:
            # A bag's rows resemble each other, so k of them count as the root of k.
            weight = sample.weight / np.sqrt(np.bincount(sample.groups)[sample.groups])
            sample = replace(sample, weight=weight / weight.mean())
        families = self._families(sample, assumed)
        left_out = leave_out(families)
        found = search(families, left_out, self.cv, self.n_jobs, self.verbose)
        self.left_out_ = left_out | self.encoder_.left_out_
        if is_worthwhile(everyone.weight) and assumed is mixing:
            rows, weight = np.flatnonzero(everyone.weight), everyone.weight
            everyone = replace(everyone, weight=np.where(weight, weight, 1))
            found = add_graph(found, sample, self._families(everyone, mixing), rows)
        self._records = found.records
        self.weights_ = np.array([each.weight for each in found.chosen])
        self._members = [(each.scale, each.model) for each in found.chosen]
        if not isinstance(mixing, Bags):
            return mixing
        return mixing.adapt(sample.weight, self._proba(sample.X))

    def _keep_mixing(self, mixing: MixingModel) -> None:
        """A member that was fitted to posteriors still reads the labels as given."""
        super()._keep_mixing(mixing)
        for _, member in self._members:
            if not as_mixing(member.mixing_).traits.likelihood:
                member.set_params(mixing=self.mixing).mixing_ = self.mixing_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
