"""The protocol of a mixing model: all that estimators and metrics ask of one."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from weaksk._utils import (
    Array,
    Matrix,
    Saved,
    name_some,
    positive,
    row_blocks,
    safe_log,
)
from weaksk._utils._parameters import is_name
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels, read_candidates
from weaksk.mixing._learning import Predict, learn_in_rounds
from weaksk.mixing._patterns import (
    MAX_TABLE_CLASSES,
    Counts,
    add_counts,
    count_pairs,
    count_sizes,
    find_patterns,
)
from weaksk.mixing._rates import warn_if_outside
from weaksk.mixing._validation import check_mixing_matrix, check_patterns
from weaksk.mixing._virtual import Encoding, Law, make_encoding, refuse_unlisted


@dataclass(frozen=True)
class Traits:
    """What holds for a kind of label; see :class:`MixingModel`."""

    has_sets: bool = True
    likelihood: Literal["exact", "flat", "relative", None] = "exact"
    ties: Literal["groups", "totals", None] = None
    virtual_labels: str = "auto"
    balanced_score: bool = False
    counts_pairs: bool = False
    hedge: float = 0.0
    class_factors: Array | None = None


class MixingModel(Saved, BaseEstimator):
    """Base class of the mixing models: how true classes became weak labels.

    A subclass needs only :meth:`to_matrix`, and :meth:`m_step` if it has parameters
    to learn; the other members, which are all that estimators use, follow from those.
    :doc:`/extending` lists the hooks that are worth overriding.

    Per-class parameters are in the order of ``classes=`` or, without it, of the
    columns of ``y``; a dict or a pandas object is matched by class name. An estimator
    keeps a fitted copy as ``mixing_``, whose attributes and methods follow its sorted
    ``classes_``.

    Attributes
    ----------
    traits : dataclass
        Change a field with ``dataclasses.replace(MixingModel.traits, has_sets=False)``.

        has_sets : True
            Whether the labels are 0/1 rows over the classes.
        likelihood : "exact"
            "flat" if a set is equally likely under each class in it. "relative" if it
            favours some, but predictions are to be judged by the set alone. None if a
            label is a target to be fitted, and no evidence.
        ties : None
            Whether :meth:`e_step` looks beyond a row: at "groups" of some rows, or at
            the "totals" of all of them.
        virtual_labels : "auto"
            What a convex fit takes for ``"auto"``: a method, or "fitted" for each
            row's posterior under the logistic model of all rows.
        balanced_score : False
            Whether ``score`` weighs each kind of label equally.
        counts_pairs : False
            Whether :meth:`resolve` needs the pairs of candidates among its counts.
        hedge, class_factors : 0.0, None
            A fit multiplies the likelihood by the factors, and raises the predictions
            in a posterior to the power ``1 - hedge``.

    Examples
    --------
    >>> from weaksk.mixing import Independent
    >>> Independent(alpha=0.8, beta=0.2).likelihood([[1, 1, 0]]).round(3)
    array([[0.128, 0.128, 0.008]])
    """

    traits = Traits()

    classes_: Array
    classes_in_: Array

    def likelihood(self, Z: Any) -> Array:
        """Return the probability of each row's weak label under each class.

        Parameters
        ----------
        Z : array-like of shape (n_rows, n_classes)
            Weak labels. Parameters left ``None`` are estimated from them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A missing label gives a row of ones. A row too small for float64 is
            scaled so that its largest entry is 1.
        """
        model, labels = fitted_to(self, Z)
        values = labels.block()
        logs = model.log_likelihood(values)
        top = logs.max(axis=1, keepdims=True)
        rows = np.exp(logs - np.where(np.isfinite(top) & (top < -600), top, 0))
        rows[~model.is_observed(values)] = 1
        return rows[:, np.argsort(labels.order)]

    def virtual_labels(self, Z: Any, method: str | ArrayLike = "auto") -> Array:
        """Return each row's virtual label, unshifted.

        Parameters
        ----------
        Z : array-like of shape (n_rows, n_classes)
            Weak labels. Parameters left ``None`` are estimated from them.
        method : {"auto", "candidates", "quasi_independent", "pseudo_inverse", \
"min_variance"} or table, default="auto"
            ``"auto"`` is ``"min_variance"`` where that needs no table of all
            patterns, and otherwise the model's own unbiased label.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A missing label gives a row of zeros, and so no loss.
        """
        model, labels = fitted_to(self, Z)
        values = labels.block()
        observed = np.flatnonzero(model.is_observed(values))
        virtual = np.zeros((len(labels), len(labels.classes)))
        virtual[observed] = model.encoding(method).encode(values[observed])
        refuse_unlisted(np.flatnonzero(np.isnan(virtual).any(axis=1)))
        return virtual[:, np.argsort(labels.order)]

    def sample(self, y: ArrayLike, n_classes: int, random_state: Any = None) -> Array:
        """Draw a weak label for each true class.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            True classes, as integers from 0 to ``n_classes - 1``.
        n_classes : int
            The number of classes.
        random_state : int, RandomState instance or None, default=None
            Seeds the draw.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The candidate matrix.
        """
        fitted = self._stated(n_classes)
        y = np.asarray(y)
        if y.ndim != 1 or not np.isin(y, np.arange(n_classes)).all():
            raise ValueError(
                f"y must be a 1-D array of integers from 0 to {n_classes - 1}. Encode "
                "class names first, with numpy.unique(y, return_inverse=True)."
            )
        rng = check_random_state(random_state)
        return fitted._draw(y.astype(int), rng).astype(int)  # noqa: SLF001

    def to_matrix(self, n_classes: int) -> tuple[Array, Array]:
        """Return the mixing matrix, and the weak labels that its rows stand for.

        Parameters
        ----------
        n_classes : int
            The number of classes, 16 at most.

        Returns
        -------
        M : ndarray of shape (n_patterns, n_classes)
            ``M[i, j]`` is the probability of ``patterns[i]`` given class ``j``.
        patterns : ndarray of shape (n_patterns, n_classes)
            The 0/1 labels that the model can give, by size and then by class.
        """
        if isinstance(n_classes, int | np.integer) and n_classes > MAX_TABLE_CLASSES:
            raise ValueError(
                f"A table of all patterns is limited to {MAX_TABLE_CLASSES} classes; "
                f"got {n_classes}. Use likelihood and virtual_labels, which need none."
            )
        M, patterns = self._stated(n_classes)._table()  # noqa: SLF001
        return M, patterns.astype(int)

    # Reading and fitting. A method that estimates returns a model, and changes none.

    def read(self, y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
        """Read ``y``; a name outside ``classes`` is an error if ``strict``."""
        return read_candidates(y, classes, strict=strict)

    def resolve(self, labels: Labels, counts: Counts | None = None) -> Self:
        """Return a copy for these labels' classes, its parameters checked and complete.

        ``counts`` weighs the sets by size and by class, to estimate rates from. If
        they contradict rates that were stated, this warns.
        """
        model = clone(self)
        model.classes_, model.classes_in_ = labels.classes, labels.given_classes
        model._resolve(labels, counts)  # noqa: SLF001
        if counts is not None:
            model._check_rates(counts)  # noqa: SLF001
        return model

    def _check_rates(self, counts: Counts) -> None:
        is_stated = self.traits.has_sets and self._is_exact and not self.is_learned
        if not (is_stated and counts.sizes[1:-1].any()):
            return

        def informative(z: Array) -> Array:
            return is_informative(self, z)[:, None] * np.ones(z.shape)

        members = self._expect(lambda z: z * informative(z), True)
        labelled = self._expect(informative, True)
        if members is None or labelled is None or not labelled.all():
            return
        n_rows, members = counts.sizes[1:-1].sum(), members / labelled
        shares = counts.classes / n_rows
        means = [("the mean size of a set", shares.sum(), members.sum(axis=0))]
        names = (f"the share of labels with {c!r}" for c in self.classes_.tolist())
        means += zip(names, shares, members, strict=True)
        any(warn_if_outside(self, *mean, n_rows) for mean in means)

    @property
    def is_learned(self) -> bool:
        """Whether parameters must be estimated together with a classifier."""
        return False

    def learn(self, labels: Labels, weight: Array, predict: Predict | None) -> Self:
        """Return a copy with the unknown parameters estimated.

        An estimator first passes None for ``predict``, for what the labels tell by
        themselves. Then ``predict(mixing)`` returns each row's out-of-fold class
        probabilities, from a classifier fitted under that mixing model. By default
        this alternates the classifier with EM on :meth:`m_step`.
        """
        return (predict and learn_in_rounds(self, labels, weight, predict)) or self

    def m_step(self, labels: Labels, weight: Array, posterior: Array) -> Self:
        """Return a copy whose parameters best fit these posteriors of the rows."""
        return self

    def _update(self, labels: Labels, weight: Array, proba: Array) -> Self:
        """Go on learning from one more batch, given its class probabilities."""
        return self

    def e_step(
        self, values: Matrix, weight: Array, proba: Array, groups: Array | None
    ) -> Array:
        """Return the rows' posteriors in a fit, given their class probabilities."""
        return posterior_of(self, training_rows(self, values), proba)

    def _resolve(self, labels: Labels, counts: Counts | None) -> None:
        """Set the fitted attributes, per-class ones reordered by ``labels.order``."""
        if type(self).to_matrix is MixingModel.to_matrix:
            raise NotImplementedError(f"{type(self).__name__} must define to_matrix.")
        M, patterns = self.to_matrix(len(labels.classes))
        M = check_mixing_matrix(M, classes=labels.given_classes)
        self.matrix_ = M[:, labels.order]
        self.patterns_ = check_patterns(patterns, M.shape)[:, labels.order] > 0

    def _stated(self, n_classes: int) -> Self:
        """Return a fitted copy from the stated parameters alone."""
        if not isinstance(n_classes, int | np.integer) or n_classes < 2:
            raise ValueError(
                f"n_classes must be an integer of at least 2; got {n_classes!r}."
            )
        if hasattr(self, "classes_") and len(self.classes_) == n_classes:
            return self
        classes = np.arange(n_classes)
        return self.resolve(Labels(np.zeros((0, n_classes)), classes, classes))

    # What a block of labels means. `values` comes from `Labels.block`.

    def agreement(self, values: Matrix) -> Array:
        """Return the credit, from 0 to 1, that predicting each class earns."""
        return values

    def is_observed(self, values: Matrix) -> Array:
        """Mark the labels that count in a fit; the others are missing or impossible."""
        if self.traits.has_sets:
            return self.log_likelihood(values).max(axis=1) > -np.inf
        return is_informative(self, values)

    def log_likelihood(self, values: Matrix) -> Array:
        """Return log P(label | class)."""
        M, patterns = self._table()
        found = find_patterns(values, patterns)
        return safe_log(M[found] * (found >= 0)[:, None])

    # Virtual labels.

    def encoding(self, method: Any) -> Encoding:
        """Return the map from labels to virtual labels, and its expectation.

        ``"unbiased"`` is the label for scoring, which leans least on estimated rates.
        """
        if is_name(method, "auto", "unbiased"):
            return self._auto_encoding()
        rows, facts = partial(likelihood_rows, self), (self._is_shared, self._is_exact)
        law = Law(self, *facts, rows, self._expect, self._gram, self._table)
        return make_encoding(law, method)

    def _auto_encoding(self) -> Encoding:
        return self.encoding("min_variance")

    def _expect(
        self, function: Callable[[Array], Array], symmetric: bool
    ) -> Array | None:
        """Return E[function(z) | class] with a column per class, if it can be had.

        ``symmetric`` promises that permuting z permutes the result alike.
        """
        M, patterns = self._table()
        return function(patterns).T @ M

    def _gram(self) -> Array | None:
        """Return M'M."""
        return self._expect(lambda z: np.exp(self.log_likelihood(z)), self._is_shared)

    @property
    def _is_shared(self) -> bool:
        """Whether the model is known to treat all classes alike."""
        return False

    @property
    def _is_exact(self) -> bool:
        """Whether the whole matrix is claimed, and not just a family it lies in."""
        return True

    # The full table.

    def _table(self) -> tuple[Array, Array]:
        return self.matrix_, self.patterns_

    def _draw(self, y: Array, rng: np.random.RandomState) -> Array:
        M, patterns = self._table()
        return patterns[draw_rows(M, y, rng)]


def fitted_to(
    mixing: MixingModel, y: Any, classes: Any = None, weight: Array | None = None
) -> tuple[MixingModel, Labels]:
    """Read and check labels, and fit a copy to them unless the model is fitted."""
    if needs_classifier(mixing):
        raise ValueError(
            f"The rates of {mixing!r} cannot be estimated from labels alone. State "
            "them, or pass the mixing_ of a fitted estimator."
        )
    known = getattr(mixing, "classes_", None)
    classes = known if classes is None else classes
    labels = y if isinstance(y, Labels) else mixing.read(y, classes)
    weight = np.ones(len(labels)) if weight is None else weight
    if known is None:
        blocks = row_blocks(len(labels), len(labels.classes))
        found = [count_labels(mixing, labels.block(at), weight[at]) for at in blocks]
        with warnings.catch_warnings():  # These labels need be no fair sample.
            warnings.filterwarnings("ignore", "The labels contradict the rates")
            mixing = mixing.resolve(labels, add_counts(*found))
    for rows in row_blocks(len(labels), len(labels.classes)):
        refuse_impossible(mixing, labels.block(rows), np.arange(rows.start, rows.stop))
    if known is None and mixing.is_learned:
        mixing = mixing.learn(labels, weight, None)
    return mixing, labels


def is_informative(mixing: MixingModel, values: Matrix) -> Array:
    """Mark the labels that say something, whatever the rates: they are scored."""
    credit = mixing.agreement(values)
    is_full: Any = credit if credit.dtype == bool else credit == 1
    return credit.any(axis=1) & ~is_full.all(axis=1)


def refuse_impossible(mixing: MixingModel, values: Matrix, rows: Array) -> None:
    """Refuse labels that cannot occur, by their row numbers in ``rows``."""
    if not mixing.traits.has_sets:
        return
    impossible = rows[is_informative(mixing, values) & ~mixing.is_observed(values)]
    if len(impossible):
        raise ValueError(
            f"The label in row {name_some(impossible)} (counting from 0) has "
            f"probability zero under {mixing!r}. Correct the label, or choose a "
            "mixing model that can produce it."
        )


def likelihood_rows(mixing: MixingModel, values: Matrix) -> Array:
    """Return the likelihoods scaled so that a row's largest is 1.

    A missing or impossible label gives ones, and a soft label its agreement.
    """
    if mixing.traits.likelihood in ("flat", None):
        return scoring_rows(mixing, values)
    rows = mixing.log_likelihood(values)
    top = rows.max(axis=1, keepdims=True)
    possible = top > -np.inf
    return np.where(possible, np.exp(rows - np.where(possible, top, 0)), 1)


def training_rows(mixing: MixingModel, values: Matrix) -> Array:
    """Return the likelihood rows that a fit uses."""
    return with_factors(mixing, likelihood_rows(mixing, values))


def with_factors(mixing: MixingModel, rows: Array) -> Array:
    """Multiply the likelihood rows that say something by the model's class factors."""
    if (factors := mixing.traits.class_factors) is None:
        return rows
    return np.where(rows.all(axis=1, keepdims=True), rows, rows * factors)


def posterior_of(mixing: MixingModel, rows: Array, proba: Array) -> Array:
    """Apply Bayes' rule to training rows, hedged for those that say something."""
    log_prior = np.log(positive(proba.astype(np.float64, copy=False)))
    if hedge := mixing.traits.hedge:
        log_prior *= 1 - hedge * ~rows.all(axis=1, keepdims=True)
    return compute_posterior(log_prior, rows.astype(np.float64, copy=False))


def scoring_rows(mixing: MixingModel, values: Matrix) -> Array:
    """Return the likelihood rows by which held-out predictions are judged."""
    if mixing.traits.likelihood == "exact":
        return likelihood_rows(mixing, values)
    credit = mixing.agreement(values)
    return credit + ~credit.any(axis=1, keepdims=True)


def expected(
    mixing: MixingModel, function: Callable[[Array], Array], symmetric: bool
) -> Array | None:
    """Return E[function(z) | class] with a column per class, if it can be had."""
    return mixing._expect(function, symmetric) if mixing.traits.has_sets else None  # noqa: SLF001


def count_labels(mixing: MixingModel, values: Matrix, weight: Array) -> Counts:
    """Count a block of labels as :meth:`MixingModel.resolve` takes them."""
    sizes: Any = count_sizes(values, weight) if mixing.traits.has_sets else None
    weight = weight * is_informative(mixing, values)
    pairs = count_pairs(values, weight) if mixing.traits.counts_pairs else None
    lightest = weight.min(initial=np.inf, where=weight > 0)
    return Counts(sizes, weight @ mixing.agreement(values), pairs, float(lightest))


def needs_classifier(mixing: MixingModel) -> bool:
    """Whether the model has rates that only an estimator's ``fit`` can supply."""
    return (
        mixing.traits.has_sets and mixing.is_learned and not hasattr(mixing, "classes_")
    )


def draw_rows(M: Array, y: Array, rng: np.random.RandomState) -> Array:
    """Draw, for each entry of ``y``, a row number from that column of ``M``."""
    drawn = np.empty(len(y), dtype=int)
    for j, column in enumerate(M.T):
        drawn[y == j] = rng.choice(len(M), np.count_nonzero(y == j), p=column)
    return drawn
