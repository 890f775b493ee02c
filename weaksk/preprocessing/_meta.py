"""Any supervised transformer, fitted on weak labels."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksk._fit._copies import class_names, draw_copies, repeats_per_weight
from weaksk._fit._folds import read_groups
from weaksk._utils import Array, Saved, count_rows, join_rows, request_weights
from weaksk._utils._frames import sliceable
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._checked import read_answers
from weaksk.mixing._base import MixingModel, fitted_to, is_informative, likelihood_rows
from weaksk.mixing._hedged import as_mixing


class WeakMetaTransformer(Saved, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a supervised transformer on weak labels, as a step of a pipeline.

    The transformer is fitted on a copy of each labelled row per candidate. With votes
    or real-valued labels, a class gets a copy with a chance of its likelihood over
    the likeliest's. On ordinary labels nothing changes.

    ``TargetEncoder`` is cross-fitted with all copies of a row, and all rows of a group,
    in one fold. Any other with a ``fit_transform`` of its own, such as a
    ``ColumnTransformer``, may cross-fit too, and sees each row once, with a class drawn
    from its label: it is better to wrap its supervised parts.

    Parameters
    ----------
    transformer : transformer
        Such as ``SelectKBest``, ``TargetEncoder`` or ``LinearDiscriminantAnalysis``.
    mixing : MixingModel, default=None
        Decides how ``y`` is read. Needed for votes and real-valued labels.
    classes : array-like of shape (n_classes,), default=None
        All class names, in the order of the columns of ``y`` if those have no names.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone of ``transformer``.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from weaksk.preprocessing import WeakMetaTransformer
    >>> X, y = [[0, 1], [1, 2], [0, 8], [1, 9]], [{"a"}, {"a"}, {"b", "c"}, {"c"}]
    >>> WeakMetaTransformer(SelectKBest(k=1)).fit(X, y).get_feature_names_out()
    array(['x1'], dtype=object)
    """

    __metadata_request__fit = {"groups": True, "checked": True}  # noqa: RUF012

    def __init__(
        self,
        transformer: Any,
        *,
        mixing: MixingModel | None = None,
        classes: Any = None,
    ) -> None:
        self.transformer = transformer
        self.mixing = mixing
        self.classes = classes

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        checked: Any = None,
    ) -> Self:
        """Fit the transformer.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            Rows as the transformer takes them.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            Weak labels, in any form of :doc:`/labels`.
        sample_weight : array-like of shape (n_rows,), default=None
            Rows are copied in proportion to it.
        groups : array-like of shape (n_rows,), default=None
            Each row's group.
        checked : array-like, DataFrame or list, default=None
            An expert's answers, as for the estimators. They replace their rows' labels.

        Returns
        -------
        self
        """
        X, rows, names = self._copies(X, y, sample_weight, checked)
        self.transformer_ = clone(self.transformer).fit(_safe_indexing(X, rows), names)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        checked: Any = None,
    ) -> Any:
        """Fit as :meth:`fit` does, and transform with any cross-fitting."""
        X, rows, names = self._copies(X, y, sample_weight, checked)
        model, copies = clone(self.transformer), _safe_indexing(X, rows)
        if not _may_cross_fit(model):
            self.transformer_ = model.fit(copies, names)
            return model.transform(X)
        if groups is not None:
            check_alignment(X, y, count_rows(X), groups=groups)
            groups = read_groups(groups, count_rows(X), 2)
        is_tied = groups is not None or not np.diff(rows).all()
        if is_tied and isinstance(model, TargetEncoder):
            parts = list(_cross_fit(model.fit(copies, names), X, rows, names, groups))
        else:
            parts = [(rows, model.fit_transform(copies, names))]
            if len(rest := np.setdiff1d(np.arange(count_rows(X)), rows)):
                parts.append((rest, model.transform(_safe_indexing(X, rest))))
        self.transformer_, (positions, outputs) = model, zip(*parts, strict=True)
        return _safe_indexing(join_rows(*outputs), np.concatenate(positions).argsort())

    def transform(self, X: Any) -> Any:
        """Return the fitted transformer's output for these rows."""
        check_is_fitted(self, "transformer_")
        return self.transformer_.transform(sliceable(X))

    @available_if(lambda self: hasattr(self.transformer, "get_feature_names_out"))
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the fitted transformer's names for its output."""
        check_is_fitted(self, "transformer_")
        return self.transformer_.get_feature_names_out(input_features)

    def _copies(self, X: Any, y: Any, weight: Any, checked: Any) -> tuple[Any, ...]:
        """Return ``X`` in a form that can be cut, and each copy's row and class."""
        model = self.transformer
        if isinstance(model, type) or not hasattr(model, "transform"):
            raise ValueError(
                f"transformer must be an instance that has transform; got {model!r}."
            )
        X, mixing = sliceable(X), as_mixing(self.mixing)
        validate_data(self, X, y, skip_check_array=True)
        check_alignment(X, y, count_rows(X), weight)
        labels = mixing.read(y, self.classes)
        weight, values = check_weights(weight, len(labels)), labels.block()
        is_labelled = is_informative(mixing, values) | (len(labels.classes) == 1)
        if not mixing.traits.has_sets:
            values = likelihood_rows(fitted_to(mixing, labels, None, weight)[0], values)
        expected = values * is_labelled[:, None].astype(np.float64)
        like = X if hasattr(X, "iloc") else y
        answers = read_answers(checked, len(labels), labels.classes, like).given
        expected[answers.rows] = answers.sets
        if not (weight := weight * expected.any(axis=1)).any():
            raise ValueError(
                "Every row lacks a label or has a sample_weight of zero. Label some."
            )
        repeats = weight * repeats_per_weight(weight)
        if _may_cross_fit(model) and not isinstance(model, TargetEncoder):
            repeats = weight / weight.max() / expected.sum(axis=1).clip(1)
        rng = np.random.RandomState(0)
        rows, columns = draw_copies(expected * repeats[:, None], rng)
        return X, rows, class_names(labels.classes)[columns]

    def get_metadata_routing(self) -> Any:
        """Return what this transformer asks of metadata routing."""
        request = super().get_metadata_routing()
        request_weights(request.fit)
        return request

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.transformer)
        tags.target_tags.required = True
        tags.transformer_tags = inner.transformer_tags or tags.transformer_tags
        return replace(tags, input_tags=inner.input_tags)


def _may_cross_fit(transformer: Any) -> bool:
    """Whether ``fit_transform`` may be anything but ``fit`` and then ``transform``."""
    owners = (cls for cls in type(transformer).__mro__ if "fit_transform" in vars(cls))
    return next(owners, TransformerMixin) is not TransformerMixin


def _cross_fit(
    encoder: TargetEncoder, X: Any, rows: Array, names: Array, groups: Any
) -> Iterator[tuple[Array, Any]]:
    """Yield each fold's rows, encoded by the copies of the other folds' rows."""
    cv, n_rows = encoder.cv, count_rows(X)
    if isinstance(cv, Integral):
        groups = np.arange(n_rows) if groups is None else groups
        cv = GroupKFold(min(int(cv), groups.max() + 1), shuffle=True, random_state=0)
    some_class = names[np.searchsorted(rows, np.arange(n_rows)).clip(max=len(rows) - 1)]
    for train, test in check_cv(cv).split(X, some_class, groups):
        kept = np.isin(rows, train)
        # One made-up copy keeps the columns of a class that these rows lack.
        lacking = np.setdiff1d(encoder.classes_, names[kept])
        copies = _safe_indexing(X, np.r_[rows[kept], train[: len(lacking)]])
        fitted = clone(encoder).fit(copies, np.concatenate([names[kept], lacking]))
        yield test, fitted.transform(_safe_indexing(X, test))
