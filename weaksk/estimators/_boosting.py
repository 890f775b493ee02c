"""Gradient-boosted trees that maximise the likelihood of weak labels."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from weaksk._fit._folds import inner_folds
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._steps import Fit, Steps
from weaksk._models._trees import (
    Trees,
    grow_trees,
    import_lightgbm,
    route_gaps,
    tree_scores,
)
from weaksk._utils import Array, softmax
from weaksk._utils._progress import progress
from weaksk._utils._strata import hold_out
from weaksk.estimators._base import Task, WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.mixing._base import MixingModel
from weaksk.preprocessing._table import read_table

_EARLY_STOPPING_ROWS = 10_000


@shared_docs
class WeakBoostingClassifier(WeakClassifier):
    """Gradient-boosted trees that maximise the likelihood of weak labels.

    LightGBM (the ``boost`` extra) grows the trees on the gradient of
    the loss of
    :class:`WeakLogisticRegression`, so any mixing model will do. ``X`` may
    have gaps, dates and categorical columns. Sample weights whose mean is below 1
    are scaled up to that, or no leaf would outweigh the penalty. Read more in
    :doc:`/automatic`.

    Parameters
    ----------
    {labels}
    learning_rate : float, default=0.1
        The factor on each tree's values.
    max_iter : int, default=100
        The most rounds. Each grows a tree per class, or one tree for two classes.
    max_leaf_nodes : int, default=31
        The most leaves in a tree.
    max_depth : int, default=None
        The greatest depth of a tree; ``None`` sets no limit.
    min_samples_leaf : int, default=5
        The fewest rows in a leaf, as LightGBM estimates it from the Hessian.
    l2_regularization : float, default=1.0
        The penalty on the squared values of the leaves.
    max_features : float, default=0.3
        The share of the features that each split may choose from.
    max_bins : int, default=255
        The most bins into which a feature is cut.
    extra_trees : bool, default=True
        Whether to try one random threshold per feature in place of all. Smoother
        trees are slower to confirm their own guesses among the candidates.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The categorical columns, as names, positions or a mask. ``"from_dtype"``
        takes a DataFrame's categorical and text columns.
    early_stopping : "auto" or bool, default="auto"
        Whether to hold rows out and keep the round at which their weak labels are
        most likely. ``"auto"`` does so above 10,000 labelled rows.
    validation_fraction : float, default=0.1
        The share of the rows to hold out.
    n_iter_no_change : int, default=10
        How many rounds without a better validation score end the fit.
    tol : float, default=1e-7
        The least rise of that score that counts.
    random_state : int, RandomState instance or None, default=None
        Seeds the held-out rows, and the features and thresholds tried.
    {verbose}
    colsample_bytree : float, default=1.0
        The share of the features that each tree sees; ``max_features`` is of those.
    {classes}

    Attributes
    ----------
    model_ : str
        The trees in LightGBM's text format; empty if every feature is constant.
    booster_ : lightgbm.Booster
        Those trees, for ``shap.TreeExplainer``. Its ``predict`` takes ``X`` as this
        estimator does. Two classes share one score.
    fill_ : ndarray of shape (n_features,) or None
        What stands in for a gap in a column that had none in ``fit``: its median.
        NaN for the other columns, and None after a sparse fit, where zero does.
    baseline_ : ndarray of shape (n_classes,)
        The scores to which the trees add.
    n_iter_ : int
        The number of rounds kept.
    validation_score_ : ndarray
        The mean log-likelihood of the held-out labels before the first round and
        after each, up to a constant. Empty without early stopping.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the gain of all splits.
    categories_ : dict of int to ndarray
        The categories of each categorical column, by its position.
    kinds_ : dict of int to str
        What each column was taken for in ``fit``, by its position: see :doc:`/tables`.
    {label_attributes}

    See Also
    --------
    WeakAutoClassifier : It blends these trees with kernel and linear models.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from weaksk import WeakBoostingClassifier
    >>> from weaksk.mixing import Independent
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = Independent(beta=0.3).sample(y, 3, random_state=0)
    >>> WeakBoostingClassifier(random_state=0).fit(X, Z).score(X, y) > 0.9
    True
    """

    categories_: dict[int, Array]
    fill_: Array | None
    model_: str
    baseline_: Array

    def __init__(
        self,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 5,
        l2_regularization: float = 1.0,
        max_features: float = 0.3,
        max_bins: int = 255,
        extra_trees: bool = True,
        categorical_features: Any = "from_dtype",
        early_stopping: str | bool = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        random_state: Any = None,
        verbose: int = 0,
        colsample_bytree: float = 1.0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.extra_trees = extra_trees
        self.categorical_features = categorical_features
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.colsample_bytree = colsample_bytree
        self.class_prior = class_prior
        self.class_weight = class_weight

    @property
    def booster_(self) -> Any:
        """The trees as a LightGBM booster."""
        check_is_fitted(self)
        if not self.model_:
            raise AttributeError("There are no trees, as every feature is constant.")
        import_lightgbm()
        from weaksk._models._booster import ReadingBooster

        read = partial(read_table, copy.copy(self), reset=False)
        booster = ReadingBooster(self.model_, read)
        booster.pandas_categorical = [list(each) for each in self.categories_.values()]
        return booster

    def _proba(self, X: Any) -> Array:
        return softmax(tree_scores(self.model_, self.baseline_, X))

    def _check_params(self) -> None:
        import_lightgbm()
        super()._check_params()

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return read_table(self, X, reset=reset, categorical=self.categorical_features)

    def _represent(self, task: Task) -> Task:
        sample = task.sample
        if sample.weight.max() > (most := np.finfo(np.float32).max / len(sample)):
            raise ValueError(
                f"sample_weight exceeds {most:.1g}, which overflows the "
                "gradients. Divide it by its mean."
            )
        mean = sample.weight[sample.weight > 0].mean()
        return task._replace(
            sample=replace(sample, weight=sample.weight / min(mean, 1))
        )

    def _steps(self, task: Task) -> Steps:
        return Steps(self._fit, self._pilot)

    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        # Trees that ran on would be overconfident, which looks like label noise.
        trees = self._grow(sample, mixing, stop_early=True, verbose=0)[0]
        return _predict(trees, X)

    def _fit(self, sample: Sample, mixing: MixingModel) -> Fit:
        sample = sample.weighted()
        stop_early = self.early_stopping
        if stop_early == "auto":
            stop_early = len(sample.weight) > _EARLY_STOPPING_ROWS
        trees, mixing = self._grow(sample, mixing, bool(stop_early), self.verbose)
        fill = None
        if not sparse.issparse(sample.X):
            fill = np.median(sample.X, axis=0)
            fill[list(self.categories_)] = np.nan
        attributes = {
            "model_": route_gaps(trees.text, fill),
            "baseline_": trees.baseline,
            "n_iter_": trees.n_iter,
            "fill_": fill,
            "validation_score_": -np.array(trees.validation_loss),
            "feature_importances_": trees.gains / (trees.gains.sum() or 1),
        }
        return Fit(attributes, mixing, partial(_predict, trees))

    def _validation_split(
        self, sample: Sample, mixing: MixingModel, rng: np.random.RandomState
    ) -> tuple[Array, ...]:
        n_held = int(self.validation_fraction * len(sample))
        if sample.groups is None and sample.splits is None:
            rows = sample.by_row(lambda y, _: mixing.agreement(y))
            return hold_out(rows, len(sample) - n_held, n_held, rng)
        n_folds = max(round(1 / self.validation_fraction), 2)
        return inner_folds(sample, mixing, n_folds, rng, enough=1)[0]

    def _grow(
        self, sample: Sample, mixing: MixingModel, stop_early: bool, verbose: int
    ) -> tuple[Trees, MixingModel]:
        rng = check_random_state(self.random_state)
        train, validation, n_rows = sample, None, len(sample)
        if stop_early and (sample.splits or self.validation_fraction * n_rows >= 1):
            train, held = map(sample.take, self._validation_split(sample, mixing, rng))
            validation = held.X, EStep(held, mixing).mean_loss
        parameters = {
            "learning_rate": self.learning_rate,
            # LightGBM refuses more than 2**17 leaves.
            "num_leaves": min(self.max_leaf_nodes, n_rows + 1, 2**17),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "feature_fraction_bynode": self.max_features,
            "feature_fraction": self.colsample_bytree,
            "max_bin": self.max_bins,
            "extra_trees": bool(self.extra_trees),
            "seed": rng.randint(2**31 - 1),
        }
        labels = EStep(train, mixing)
        proba = labels.without_features()
        baseline = np.log(proba[0])

        def gradient_at(scores: Array) -> Array:
            nonlocal proba
            proba = softmax(scores)
            on_step(labels.mean_loss(scores) if verbose else 0)
            return proba - labels.posterior(proba)

        with progress(verbose, type(self).__name__, self.max_iter) as on_step:
            trees = grow_trees(
                train.X,
                train.weight,
                baseline,
                gradient_at,
                parameters,
                categorical=list(self.categories_),
                max_iter=self.max_iter,
                validation=validation,
                patience=self.n_iter_no_change,
                tol=self.tol,
            )
        return trees, labels.adapted(proba)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _predict(trees: Trees, X: Any) -> Array:
    return softmax(tree_scores(trees.text, trees.baseline, X))
