"""scikit-learn's searches, with folds and a score that suit weak labels."""

from collections.abc import Iterable
from functools import partial, partialmethod
from itertools import count, product
from numbers import Real
from time import perf_counter
from typing import Any, Self

from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from weaksk._fit._folds import read_groups
from weaksk._utils import Saved, request_weights
from weaksk._utils._docstrings import filled_from
from weaksk._utils._frames import sliceable
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.model_selection._criteria import SEVERAL, scorers_for
from weaksk.model_selection._folds import (
    Splits,
    answer_column,
    cut,
    keep_classes,
    read_for,
)
from weaksk.model_selection._results import (
    Outcomes,
    check_refit,
    choose,
    report_failures,
    tabulate,
)
from weaksk.model_selection._trials import (
    Candidate,
    Rows,
    batches,
    call_scorer,
    joined,
    run_fold,
)
from weaksk.model_selection._wrapped import mixing_of

_search_docs = filled_from(
    {
        "options": """\
scoring : str, callable, list or dict, default=None
    Names of :func:`get_scorer`, which take the estimator's mixing model, or any
    scorers. None is ``"neg_weak_log_loss"``; for ``SoftLabels`` it is
    ``"neg_virtual_brier"``, and ``"covering_rate"`` if a candidate has no
    probabilities.
n_jobs, refit, pre_dispatch, error_score, return_train_score
    As in scikit-learn.
cv : int, splitter or list of (train, test), default=5
    A number of shuffled folds, the same in every fit, of a
    :class:`WeakStratifiedKFold` or, if there are groups, of its form for them.
verbose : int, default=0
    Above 0, a progress bar counts the fits."""
    }
)


class _WeakSearch(Saved, BaseEstimator):
    """Replaces the ``fit`` of scikit-learn's search, which cannot share any work."""

    __metadata_request__fit = {"groups": True, "checked": True}  # noqa: RUF012

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        checked: Any = None,
        **params: Any,
    ) -> Self:
        """Score every candidate out of fold, and fit the best on all rows.

        Weights, groups and answers reach weaksk's steps of a pipeline without a prefix.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as the estimator reads them.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights, in the fits and in the scores.
        groups : array-like of shape (n_rows,), default=None
            Each row's group, for the folds and for the estimator.
        checked : array-like, DataFrame or list, default=None
            An expert's answers, as the estimator takes them. A fold is fitted with
            those of its training rows. In our scorers the others replace their labels.
        **params : dict
            Passed to the estimator's ``fit``; arrays with an entry per row are split.

        Returns
        -------
        self
        """
        if self.error_score != "raise" and not isinstance(self.error_score, Real):
            raise ValueError(
                f'error_score must be "raise" or a number; got {self.error_score!r}.'
            )
        if is_several := isinstance(self.scoring, SEVERAL):
            check_refit(self.refit, list(self.scoring))
        settings = list(self._settings())
        if not (estimators := [self._estimator(each) for each in settings]):
            raise ValueError("There is no candidate. Give at least one setting.")
        is_one_kind = len({type(mixing_of(each)) for each in estimators}) == 1
        reader = estimators[0] if is_one_kind else self.estimator

        X, y = sliceable(X), sliceable(y)
        labels = read_for(reader, X, y)
        check_alignment(X, y, len(labels), sample_weight)
        if sample_weight is not None:
            sample_weight = check_weights(sample_weight, len(labels))
        checked = answer_column(estimators[0], X, y, labels, checked)
        splits, inner = cut(reader, X, y, self.cv, groups, shuffle=True, random_state=0)
        data = Rows(X, y, sample_weight, inner, checked, params)

        for estimator in estimators:
            keep_classes(estimator, labels)
        scorers = scorers_for(self.scoring, estimators, mixing_of(reader), y, labels)
        candidates = [*map(Candidate, count(), settings, estimators, scorers)]
        results, names = self._evaluate(candidates, data, splits)
        is_multimetric = is_several or names != ["score"]
        name = check_refit(self.refit, names) if is_multimetric else "score"
        found = choose(results, self.refit if callable(self.refit) else name)
        if self.refit:
            groups = None if groups is None else read_groups(groups, len(labels), 1)
            found |= self._refit(found["best_params_"], data._replace(groups=groups))

        self.__dict__ = {k: v for k, v in vars(self).items() if k[-1] != "_"} | found
        chosen = scorers[found.get("best_index_", 0)]
        self.scorer_ = chosen if is_several else chosen["score"]
        self.cv_results_, self.multimetric_ = results, is_multimetric
        self.n_splits_ = len(splits)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the best estimator's score, by the scorer that chose it.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            The features.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, as in :meth:`fit`.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights.

        Returns
        -------
        float
            By default minus the weak log loss. ``best_estimator_.score`` gives the
            covering rate.
        """
        unfitted = "%(name)s has no best estimator. Fit it, with refit=True."
        check_is_fitted(self, "best_estimator_", msg=unfitted)
        scorer = self.scorer_
        scorer = scorer[self.refit] if isinstance(scorer, dict) else scorer
        score = call_scorer(scorer, self.best_estimator_, X, y, sample_weight)
        return score[self.refit] if isinstance(score, dict) else score

    def get_metadata_routing(self) -> Any:
        """Return what the search asks of metadata routing; it does its own inside."""
        request = BaseEstimator.get_metadata_routing(self)
        request_weights(request.fit, request.score)
        return request

    def _settings(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def _estimator(self, setting: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(setting, safe=False))

    def _evaluate(
        self, candidates: list[Candidate], data: Rows, splits: Splits
    ) -> tuple[dict[str, Any], list[str]]:
        """Return ``cv_results_``, and the names of the scores in it."""
        sides = ["test", "train"] if self.return_train_score else ["test"]
        per_fold = -(-effective_n_jobs(self.n_jobs) // len(splits))
        tasks = [*product(batches(candidates, data, per_fold), splits)]
        run = partial(run_fold, data=data, sides=sides)
        raises = self.error_score == "raise"
        parallel = Parallel(
            self.n_jobs, pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        outcomes: Outcomes = [[] for _ in candidates]
        title, total = type(self).__name__, len(candidates) * len(splits)
        with tqdm(desc=title, total=total, unit="fit", disable=not self.verbose) as bar:
            for found in parallel(delayed(run)(*t, raises=raises) for t in tasks):
                for number, outcome in found.items():
                    outcomes[number].append(outcome)
                bar.update(len(found))
        report_failures(outcomes, self.error_score)
        scored = [name for row in outcomes for o in row for name in o.get("test", ())]
        if not scored:  # There is nothing to choose by, so let the cause be raised.
            run(*tasks[0], raises=True)
        asked = self.scoring if isinstance(self.scoring, SEVERAL) else []
        names = list(dict.fromkeys([*asked, *scored]))
        settings = [candidate.setting for candidate in candidates]
        return tabulate(settings, outcomes, names, sides, self.error_score), names

    def _refit(self, setting: dict[str, Any], data: Rows) -> dict[str, Any]:
        estimator, start = self._estimator(setting), perf_counter()
        head, features = data.fit_head(estimator)
        best = joined(head, data.fit_last(estimator, features))
        found = {"best_estimator_": best, "refit_time_": perf_counter() - start}
        if hasattr(best, "feature_names_in_"):
            found["feature_names_in_"] = best.feature_names_in_
        return found


@_search_docs
class WeakGridSearchCV(_WeakSearch, GridSearchCV):
    """Choose among all settings of a grid, by the held-out likelihood of weak labels.

    The attributes and the other methods are those of
    :class:`~sklearn.model_selection.GridSearchCV`. In each fold, candidates share a
    pipeline's transformers, and those that differ only in the penalty are fitted by
    ``fit_path``. Read more in :doc:`/model_selection`.

    Parameters
    ----------
    estimator : estimator
        A weak-label estimator, or a pipeline that ends in one.
    param_grid : dict or list of dicts
        The values to try for each parameter.
    {options}

    Examples
    --------
    >>> from weaksk import WeakLinearClassifier
    >>> from weaksk.datasets import make_weak_classification
    >>> from weaksk.model_selection import WeakGridSearchCV
    >>> X, Z, _ = make_weak_classification(500, random_state=0)
    >>> search = WeakGridSearchCV(WeakLinearClassifier(), {"C": [1e-4, 0.1]})
    >>> search.fit(X, Z).best_params_
    {'C': 0.1}
    """

    __init__ = partialmethod(GridSearchCV.__init__, cv=5)

    def _settings(self) -> Iterable[dict[str, Any]]:
        return ParameterGrid(self.param_grid)


@_search_docs
class WeakRandomizedSearchCV(_WeakSearch, RandomizedSearchCV):
    """Choose among settings drawn at random, as :class:`WeakGridSearchCV` does.

    Parameters
    ----------
    estimator : estimator
        A weak-label estimator, or a pipeline that ends in one.
    param_distributions : dict or list of dicts
        A list of values, or a distribution of SciPy's, for each parameter.
    n_iter : int, default=10
        The number of settings to draw.
    random_state : int, RandomState instance or None, default=None
        Seeds the draw.
    {options}
    """

    __init__ = partialmethod(RandomizedSearchCV.__init__, cv=5)

    def _settings(self) -> Iterable[dict[str, Any]]:
        return ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
