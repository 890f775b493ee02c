"""A table as the numbers that linear models, kernels and trees want."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from weaksk._utils import Array, Matrix, Saved, dense
from weaksk.preprocessing._columns import count_words, fit_words, is_identifier
from weaksk.preprocessing._scaling import fit_quantiles, fit_scaling, ranks, scale
from weaksk.preprocessing._table import as_frame, columns_of, read_table

_DATE_PARTS = "month", "day_of_week", "hour"
_LIKE_IDS = (
    "Nearly every row has a value of its own, as with ids. If it measures something, "
    "rename it, or convert it to floats or to dates."
)


class TableEncoder(Saved, TransformerMixin, BaseEstimator):
    """Turn a table with categories, dates, text and gaps into numbers.

    It is the first step of each pipeline in ``WeakAutoClassifier.estimators_``. A date
    becomes a number of days, with its month, weekday and hour in UTC as categories.
    Free text becomes the TF-IDF of its 10,000 commonest words, and makes the result
    sparse, unless ``set_output`` asks for a frame. Columns of ids are left out. Each
    column is read as what it was in ``fit``, or is refused by name.
    Read more in :doc:`/tables`.

    Parameters
    ----------
    scale : {"standard", "rank", None}, default="standard"
        ``"standard"`` standardises the numbers, fills gaps with the mean, and adds
        indicators of the gaps and of each column's 100 commonest categories. A table
        that is nine tenths zeros is kept sparse, and is divided by each column's
        largest value. ``"rank"`` then replaces each value of a dense result by its
        quantile. ``None``, for trees, only numbers the categories.

    Attributes
    ----------
    categories_ : dict of int to ndarray
        The categories of each categorical column, by its position.
    kinds_ : dict of int to str
        Whether each other column of a table is a "number", "date" or "duration".
    dates_ : list of int
        The positions of the date columns. Their parts follow the table's own columns.
    words_ : dict of int to (ndarray, ndarray)
        The words of each text column, and their inverse document frequencies.
    left_out_ : dict of str to str
        The names of the columns that are not used, and why.
    scaling_ : dict
        The statistics by which the features are scaled and filled.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had names that are all text.

    Examples
    --------
    >>> import pandas as pd
    >>> from weaksk.preprocessing import TableEncoder
    >>> TableEncoder().fit_transform(pd.DataFrame({"a": [1, 3], "b": ["x", "y"]}))
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.]])
    """

    categories_: dict[int, Array]
    kinds_: dict[int, str]
    dates_: list[int]
    words_: dict[int, tuple[Array, Array]]
    left_out_: dict[str, str]

    def __init__(self, scale: str | None = "standard") -> None:
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the categories and the statistics; ``y`` is ignored."""
        if self.scale not in ("standard", "rank", None):
            raise ValueError(
                f'scale must be "standard", "rank" or None; got {self.scale!r}.'
            )
        self.dates_, self.words_, self.left_out_ = [], {}, {}
        table = read_table(self, X, reset=True, derive=partial(self._derive, fit=True))
        self.scaling_ = fit_scaling(table, list(self.categories_))
        if not sparse.issparse(scaled := scale(self.scaling_, table)):
            self.scaling_["quantiles"] = fit_quantiles(scaled)
        return self

    def transform(self, X: Any) -> Matrix:
        """Return the numbers. A category that ``fit`` did not see counts as a gap."""
        check_is_fitted(self)
        X = as_frame(X, self)
        table = read_table(self, X, reset=False, derive=self._derive)
        if self.words_:
            columns = columns_of(X)
            words = [count_words(columns[j], *each) for j, each in self.words_.items()]
            table = sparse.hstack([sparse.csr_array(table), *words], format="csr")
        table = view(self, table, self.scale)
        asked = getattr(self, "_sklearn_output_config", {})  # Set by set_output.
        is_array = asked.get("transform", get_config()["transform_output"]) == "default"
        return table if is_array else dense(table)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return a name for each column of the result, which starts with its source."""
        names = list(OneToOneFeatureMixin.get_feature_names_out(self, input_features))
        names += [f"{names[j]}_{part}" for j in self.dates_ for part in _DATE_PARTS]
        out = names
        if self.scale and "mean" in self.scaling_:
            out = [names[j] for j in self.scaling_["numeric"]]
            out += [f"{names[j]}_missing" for j in self.scaling_["gaps"]]
            for j, codes in self.scaling_["levels"].items():
                out += [f"{names[j]}={self.categories_[j][int(k)]}" for k in codes]
        for j, (words, _) in self.words_.items():
            out += [f"{names[j]}:{word}" for word in words]
        return np.array(out, dtype=object)

    def _derive(self, columns: list[pd.Series], fit: bool = False) -> list[pd.Series]:
        for j, column in enumerate(columns if fit else []):
            if self.kinds_.get(j) == "date":
                self.dates_.append(j)
            elif words := fit_words(column):
                self.words_[j] = words
            if is_identifier(column):
                self.kinds_.pop(j, None)
                # A column without categories keeps its place, and is all gaps.
                columns[j] = pd.Series(None, column.index, "category")
                if j not in self.words_:
                    self.left_out_[str(column.name)] = _LIKE_IDS
        parts = [getattr(columns[j].dt, p) for j in self.dates_ for p in _DATE_PARTS]
        return columns + [part.astype("Int64").astype("category") for part in parts]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def view(encoder: TableEncoder, table: Matrix, how: str | None) -> Matrix:
    """Scale what an encoder with ``scale=None`` has returned."""
    if how is None:
        return table
    if n_words := sum(len(words) for words, _ in encoder.words_.values()):
        scaled = sparse.csr_array(scale(encoder.scaling_, table[:, :-n_words]))
        return sparse.hstack([scaled, table[:, -n_words:]], format="csr")
    scaled = scale(encoder.scaling_, table)
    if how == "standard" or sparse.issparse(scaled):
        return scaled
    return ranks(encoder.scaling_["quantiles"], scaled)
