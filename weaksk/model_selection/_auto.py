"""One call that tries linear, kernel and boosted models, and blends them."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from weaksk._utils import Array, Matrix, softmax
from weaksk.estimators._cross_fitted import CrossFittedClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.estimators._em import likelihood_rows, positive
from weaksk.estimators._joint import learn_mixing, linear_pilot
from weaksk.estimators._sample import Sample
from weaksk.estimators._table import read_table
from weaksk.estimators._trees import Part, import_lightgbm
from weaksk.labels._read import Labels
from weaksk.metrics._covering import tally_covering
from weaksk.mixing._base import MixingModel
from weaksk.model_selection._auto_features import (
    State,
    fit_quantiles,
    fit_scaling,
    ranks,
    scale,
)
from weaksk.model_selection._auto_ridge import make_design
from weaksk.model_selection._auto_search import (
    CS,
    KERNELS,
    TREES,
    Kernel,
    Plan,
    Task,
    Trial,
    blend,
    choose_landmarks,
    fit_fold,
    fit_plan,
    join_trials,
    model_scores,
    most_tree_rounds,
    tune_kernel,
)

# With fewer rows, held-out scores cannot tell models apart.
_FEWEST_ROWS = 40
# Further folds add little to the estimate of a handful of weights.
_ENOUGH_HELD_OUT = 2500
_PILOT_C = 10.0
_COLUMNS = ["family", "settings", "log_loss", "covering_rate", "weight"]


@shared_docs
class WeakAutoClassifier(CrossFittedClassifier):
    """Learn from weak labels on a table, with nothing to tune.

    It scales the features, fits kernel, linear and boosted models, and blends them
    so that held-out weak labels are most likely. ``X`` may be an array, a sparse
    matrix, or a DataFrame with categories, text categories and gaps. Without
    LightGBM it warns and leaves the trees out. Only the ratios of the sample weights
    matter. Read more in :doc:`/automatic`.

    Parameters
    ----------
    {labels}
    cv : int, splitter or list of (train, test), default=3
        The folds on which the models are scored. A number draws stratified folds,
        and uses only as many as it takes to hold out 2,500 rows.
    balance : "auto" or bool, default="auto"
        Whether to divide the posteriors by the class frequencies, so that frequent
        classes do not absorb the rare ones that they accompany. ``"auto"`` does so
        if ``mixing`` is ``None`` and false candidates are plainly not drawn evenly.
    n_jobs : int, default=None
        How many kernels, and then folds, joblib works on at once.
    random_state : int, RandomState instance or None, default=None
        Seeds the folds, the kernel maps and the trees.
    {verbose}

    Attributes
    ----------
    leaderboard_ : DataFrame
        A row for each model and one for the blend, the best first: its ``family``
        and ``settings``, its held-out ``log_loss`` (after calibration) and
        ``covering_rate``, and its ``weight`` in the blend.
    left_out_ : dict of str to str
        What was not tried, and why.
    balanced_ : bool
        Whether the posteriors were divided by the class frequencies.
    models_ : list of dict
        The blended models, as arrays and text.
    scaling_ : dict
        The statistics by which the features are scaled and filled.
    categories_ : dict of int to ndarray
        The categories of each categorical column, by its position.
    {label_attributes}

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
    ['blend', 'boosting', 'kernel', 'linear']
    """

    categories_: dict[int, Array]
    scaling_: State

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
    ) -> None:
        self.mixing = mixing
        self.classes = classes
        self.cv = cv
        self.balance = balance
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The models that were tried, the best first."""
        check_is_fitted(self)
        board = pd.DataFrame(self._records, columns=_COLUMNS)
        return board.sort_values("log_loss", kind="stable", ignore_index=True)

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each true class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The features. A category that ``fit`` did not see counts as a gap.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        check_is_fitted(self)
        views = self._views(self._check_X(X, reset=False))
        scores = [m["weight"] * model_scores(m, views) for m in self.models_]
        return positive(softmax(np.sum(scores, axis=0)))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return read_table(self, X, reset=reset)

    def _views(self, table: Matrix) -> dict[str, Matrix]:
        views = {"table": table, "scaled": scale(self.scaling_, table)}
        if "quantiles" in self.scaling_:
            views["ranks"] = ranks(self.scaling_["quantiles"], views["scaled"])
        return views

    def _task(
        self, sample: Sample, likelihood: Array, rng: np.random.RandomState
    ) -> Task:
        """Learn the scaling, and gather what the models are fitted on."""
        categorical = list(self.categories_)
        self.scaling_ = fit_scaling(sample.X, categorical)
        if not sparse.issparse(scaled := scale(self.scaling_, sample.X)):
            self.scaling_["quantiles"] = fit_quantiles(scaled)
        weight = np.maximum(sample.weight / sample.weight.mean(), 1e-12)
        balance = self._balances(likelihood, weight)
        views, seed = self._views(sample.X), rng.randint(2**31 - 1)
        return Task(views, likelihood, weight, categorical, balance, seed)

    def _learn_mixing(self, sample: Sample, mixing: MixingModel) -> MixingModel:
        unknown = np.ones((len(sample.weight), len(self.classes_)))
        task = self._task(sample, unknown, check_random_state(self.random_state))
        landmarks = choose_landmarks(task)
        design = make_design(task.views["scaled"], task.weight, landmarks, "rbf", 1)
        mapped = Sample(design.features, sample.labels, sample.weight)
        return learn_mixing(mapped, mixing, partial(linear_pilot, C=_PILOT_C))

    def _fit(self, sample: Sample, mixing: MixingModel) -> None:
        rng = check_random_state(self.random_state)
        task = self._task(sample, likelihood_rows(sample, mixing), rng)
        self.balanced_, self.left_out_ = task.balance, _left_out(task)
        if len(task.weight) < _FEWEST_ROWS:
            self.models_ = [fit_plan(task, Plan([], (1.0,), {}))[0] | {"weight": 1.0}]
            self._records = [
                {key: self.models_[0].get(key, np.nan) for key in _COLUMNS}
            ]
            return
        splits = self._splits(sample, task.likelihood, rng)
        if isinstance(self.cv, Integral):
            splits = splits[: math.ceil(_ENOUGH_HELD_OUT / len(splits[0][1]))]
        held = np.concatenate([test for _, test in splits])
        maps = [
            (name, gamma)
            for name, (view, gammas) in KERNELS.items()
            for gamma in gammas
            if view in task.views
        ]
        steps, name = len(maps) + len(splits) + 1, type(self).__name__
        with tqdm(desc=name, total=steps, disable=not self.verbose) as bar:
            kernels = _best_kernels(self._run(tune_kernel, task, maps, bar))
            trees = () if "boosting" in self.left_out_ else TREES
            plan = Plan(kernels, CS, dict.fromkeys(trees, most_tree_rounds(task)))
            jobs = [(plan, train, test) for train, test in splits]
            folds = list(self._run(fit_fold, task, jobs, bar))
            rows, labels = task.part("table").take(held), sample.labels.take(held)
            chosen = self._judge(folds, rows, labels, mixing)
            self.models_ = _refit(task, kernels, chosen)
            bar.update()

    def _run(
        self, function: Callable[..., Any], task: Task, jobs: list[Any], bar: tqdm
    ) -> Iterator[Any]:
        parallel = Parallel(self.n_jobs, return_as="generator")
        for result in parallel(delayed(function)(task, *job) for job in jobs):
            bar.update()
            yield result

    def _judge(
        self,
        folds: list[list[Trial]],
        rows: Part,
        labels: Labels,
        mixing: MixingModel,
    ) -> list[State]:
        """Score the models on the held-out rows; return those to blend, weighed."""

        def measure(scores: Array) -> State:
            best = self.classes_[scores.argmax(axis=1)]
            hits, scored, _ = tally_covering(mixing, labels, best, rows.weight, best)
            rate = hits / scored if scored else np.nan
            return {"log_loss": rows.loss(scores), "covering_rate": rate}

        trials = [join_trials(fits) for fits in zip(*folds, strict=True)]
        records: list[State] = [
            {"family": t.family, "settings": t.settings, "weight": 0.0}
            | measure(blend([t.scores], rows) * t.scores)
            for t in trials
        ]
        linear = [i for i, trial in enumerate(trials) if trial.family == "linear"]
        linear.remove(min(linear, key=lambda i: records[i]["log_loss"]))
        chosen = [i for i in range(len(trials)) if i not in linear]
        scores = [trials[i].scores for i in chosen]
        weights = blend(scores, rows)
        for i, weight in zip(chosen, weights, strict=True):
            records[i]["weight"] = float(weight)
        blended = measure(np.tensordot(weights, scores, 1))
        self._records = [{"family": "blend", "settings": {}, **blended}, *records]
        return [records[i] for i in chosen]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _left_out(task: Task) -> dict[str, str]:
    left_out = {}
    if "ranks" not in task.views:
        left_out["laplacian"] = "X is sparse, and too large to replace by its ranks."
    if len(task.weight) < _FEWEST_ROWS:
        reason = f"Fewer than {_FEWEST_ROWS} labelled rows cannot compare models."
        left_out = dict.fromkeys(["kernel", "boosting"], reason)
    try:
        import_lightgbm()
    except ImportError as error:
        left_out["boosting"] = str(error)
        warnings.warn(f"Boosted trees are left out. {error}", stacklevel=5)
    return left_out


def _best_kernels(kernels: Iterator[Kernel]) -> list[Kernel]:
    """Keep the best map of each kernel, the best first, and let the others go."""
    best: dict[str, Kernel] = {}
    for kernel in kernels:
        name = kernel.design.kernel["kernel"]
        if name not in best or kernel.loss < best[name].loss:
            best[name] = kernel
    return sorted(best.values(), key=lambda kernel: kernel.loss)


def _refit(task: Task, kernels: list[Kernel], chosen: list[State]) -> list[State]:
    """Fit the chosen models on all rows, and keep those that have a weight."""
    # A kernel without a weight may still have to teach the linear model.
    chosen = [r for r in chosen if r["weight"] or r["family"] == "kernel"]
    linear = [r["settings"] for r in chosen if r["family"] == "linear"]
    trees = [r["settings"] for r in chosen if r["family"] == "boosting"]
    n_rounds = {settings["splits"]: settings["n_iter"] for settings in trees}
    models = fit_plan(task, Plan(kernels, tuple(s["C"] for s in linear), n_rounds))
    for model, record in zip(models, chosen, strict=True):
        model["weight"] = record["weight"]
    return [model for model in models if model["weight"]] or models[:1]
