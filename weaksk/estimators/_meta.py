"""Any classifier, trained on weak labels by EM on out-of-fold posteriors."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import validate_data

from weaksk._fit._copies import class_names, fit_copies
from weaksk._fit._folds import inner_folds
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._steps import Fit, Steps
from weaksk._utils import Array, normalise, positive
from weaksk._utils._em import N_TURNS, EMResult, run_em
from weaksk._utils._frames import sliceable
from weaksk._utils._progress import progress
from weaksk.estimators._base import Task, WeakClassifier
from weaksk.estimators._docs import shared_docs
from weaksk.mixing._base import MixingModel

# A class this unlikely is not worth a copy of a row. Nor is a held-out label taken for
# less likely, since forests predict exact zeros.
_NEGLIGIBLE = 0.01


@shared_docs
class WeakMetaClassifier(MetaEstimatorMixin, WeakClassifier):
    """Train any probabilistic classifier on weak labels, by EM.

    The classifier is fitted on a copy of each row per plausible class, weighted by
    that class's posterior. One that takes no ``sample_weight`` gets copies drawn from
    it (stochastic EM). A row's posterior always comes from a fit that has not seen the
    row, so a flexible model cannot just confirm its own guesses. Read more in
    :doc:`/automatic`.

    Parameters
    ----------
    estimator : classifier, default=None
        It needs ``predict_proba``. ``X`` reaches it as given, so it may be raw text.
        ``None`` is ``LogisticRegression(max_iter=1000)``.
    {labels}
    cv : int, splitter or list of (train, test), default=3
        The folds. A number draws stratified folds afresh in each round.
    max_iter : int, default=10
        The most rounds, each of which fits the classifier once per fold.
    tol : float, default=1e-3
        The rounds end when the held-out labels' mean log-likelihood rises by less.
    random_state : int, RandomState instance or None, default=None
        Seeds the folds and the draws. ``estimator`` keeps its own seed.
    {verbose}
    {classes}

    Attributes
    ----------
    estimator_ : classifier
        A clone of ``estimator``, fitted on all rows with the last posteriors.
    n_iter_ : int
        The number of rounds run.
    {label_attributes}

    See Also
    --------
    WeakBoostingClassifier : Trees that need no folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from weaksk import WeakMetaClassifier
    >>> from weaksk.mixing import Independent
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = Independent(beta=0.3).sample(y, 3, random_state=0)
    >>> WeakMetaClassifier(GaussianNB(), random_state=0).fit(X, Z).score(X, y) > 0.9
    True
    """

    _needs_scaling = True

    estimator_: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
        cv: Any = 3,
        max_iter: int = 10,
        tol: float = 1e-3,
        random_state: Any = None,
        verbose: int = 0,
        class_prior: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.mixing = mixing
        self.classes = classes
        self.cv = cv
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.class_prior = class_prior
        self.class_weight = class_weight

    def _proba(self, X: Any) -> Array:
        return _probabilities(self.estimator_, self.classes_, X)

    def _estimator(self) -> Any:
        if self.estimator is None:
            return LogisticRegression(max_iter=1000)
        return self.estimator

    def _check_params(self) -> None:
        super()._check_params()
        _check_classifier(self._estimator())

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if X is None or np.isscalar(X):
            raise ValueError(f"X must be a list, array or table of rows; got {X!r}.")
        X = sliceable(X, [] if reset else list(getattr(self, "feature_names_in_", [])))
        if reset:  # Text has no number of features to replace an earlier fit's.
            self.__dict__.pop("n_features_in_", None)
            validate_data(self, X, skip_check_array=True)
        return X

    def _steps(self, task: Task) -> Steps:
        return Steps(self._fit, self._pilot)

    def _pilot(self, sample: Sample, mixing: MixingModel, X: Any) -> Array:
        posterior = self._run_em(sample, mixing, N_TURNS).posterior
        return _probabilities(self._m_step(sample, posterior), mixing.classes_, X)

    def _fit(self, sample: Sample, mixing: MixingModel) -> Fit:
        sample = sample.weighted()
        found = self._run_em(sample, mixing, self.max_iter, self.verbose)
        model = self._m_step(sample, found.or_warn("Raise max_iter or tol.").posterior)
        return Fit(
            {"estimator_": model, "n_iter_": found.n_iter},
            EStep(sample, mixing).adapted(found.model),
            partial(_probabilities, model, mixing.classes_),
        )

    def _run_em(
        self, sample: Sample, mixing: MixingModel, max_iter: int, verbose: int = 0
    ) -> EMResult[Array]:
        """Return the rows' held-out probabilities and their posteriors."""
        rng, weight = check_random_state(self.random_state), sample.weight
        labels = EStep(sample, mixing)
        start, losses = normalise(labels.rows), [np.inf]
        if len(weight) == 1 or labels.is_settled:
            return EMResult(start, start, 1, True)
        if mixing.traits.ties != "groups":  # EM would take many fits to find shares.
            start = labels.posterior(labels.without_features())
        # A pilot's rows are not those that the user's folds refer to.
        n_folds = int(self.cv) if isinstance(self.cv, Integral) else 2

        def m_step(posterior: Array) -> Array:
            posterior = posterior.copy()
            proba = np.full(start.shape, 1 / start.shape[1])
            # Each fold's new posteriors already serve the next fold.
            for train, test in inner_folds(sample, mixing, n_folds, rng):
                held = sample.take(test)
                model = self._m_step(sample.take(train), posterior[train])
                proba[test] = _probabilities(model, mixing.classes_, held.X)
                posterior[test] = EStep(held, mixing).posterior(proba[test])
            losses.append(labels.mean_loss(np.log(proba + _NEGLIGIBLE)))
            return proba

        with progress(verbose, type(self).__name__, max_iter) as on_step:
            return run_em(
                m_step,
                labels.posterior,
                start,
                weight,
                max_iter=max_iter,
                tol=0,
                on_step=on_step,
                is_done=lambda: losses[-1] > losses[-2] - self.tol,
            )

    def _m_step(self, sample: Sample, targets: Array) -> Any:
        """Return a clone of the classifier, fitted to class probabilities."""
        kept = targets >= _NEGLIGIBLE * targets.max(axis=1, keepdims=True)
        shares = normalise(targets * kept) * sample.weight[:, None]
        model, rng = clone(self._estimator()), check_random_state(self.random_state)
        return fit_copies(model, sample.X, shares, sample.labels.classes, rng)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), self._estimator()
        if hasattr(inner, "__sklearn_tags__"):
            tags.input_tags = replace(get_tags(inner).input_tags)
        return tags


def _probabilities(model: Any, classes: Array, X: Any) -> Array:
    """Predict with a column for every class, also those that the model lacks."""
    known = np.asarray(model.predict_proba(X), dtype=np.float64)
    if not np.isfinite(known).all():
        raise ValueError(
            f"{type(model).__name__} predicted probabilities that are not finite. "
            "Scale the features, or regularise it more."
        )
    proba = np.zeros((len(known), len(classes)))
    proba[:, np.searchsorted(class_names(classes), model.classes_)] = known
    return positive(proba)


def _check_classifier(estimator: Any) -> None:
    last = estimator
    while isinstance(last, Pipeline):
        last = last[-1]
    if isinstance(last, type) or not hasattr(last, "predict_proba"):
        raise ValueError(
            f"estimator must be a classifier with predict_proba; got {last!r}. "
            "CalibratedClassifierCV adds that method to a classifier."
        )
    if hasattr(last, "__sklearn_tags__") and get_tags(last).input_tags.pairwise:
        raise ValueError(
            "A precomputed kernel cannot be used, since rows are repeated. Name the "
            'kernel, or use WeakKernelLogisticRegression(kernel="precomputed").'
        )
