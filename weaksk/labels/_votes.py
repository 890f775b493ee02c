"""A vote table, as the sparse matrix that the mixing model works on."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype
from scipy import sparse
from scipy.special import comb

from weaksk._utils import Array, Matrix, column_names, name_some, to_list
from weaksk._utils._limits import check_classes, check_labellers, warn_if_ids
from weaksk.labels._names import clean_name, encode_names
from weaksk.labels._odd_names import warn_of_odd_names
from weaksk.labels._read import Labels, sort_classes
from weaksk.labels._saved_lists import chosen_names, read_saved_list

# What stands for "no vote" among numbers. scikit-learn's splitters refuse NaN there.
NO_VOTE = -1
# In a smaller table, the patterns that give away a misread one may be chance.
_ENOUGH_ROWS = 20
# Workers who err on a quarter of the rows join in half the time, even if only a tenth
# of the rows are positive. Rules join in as often as they cover their class.
_NARROW = 1 / 3

_NOT_A_CLASS = (
    "Correct it, or pass y through vote_table with sep=, negation= or missing=. If it "
    "is a class, list all the classes in classes=."
)
_SCORED = re.compile(r'(\[".*"), (\d+\.?\d*(?:e[-+]\d+)?)\]')
_USE_VOTE_TABLE = "weaksk.vote_table makes one from a long or a wide table."


class Cells(NamedTuple):
    """The filled cells of a vote table that is too empty to be worth building."""

    rows: Array
    columns: Array
    values: Array
    items: pd.Index
    labellers: pd.Index
    scores: Array


@dataclass(frozen=True)
class Votes:
    """Rows of votes, with a column for each answer that a labeller has given."""

    matrix: Matrix
    who: Array
    """The labeller of each column."""
    says: Array
    """The classes that each column names: one, or the members of a set."""
    scores: Array
    """The confidence that each column comes with, or NaN."""
    n_labellers: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def n_classes(self) -> int:
        return self.says.shape[1]

    @property
    def shares(self) -> Array:
        """Each answer, spread evenly over its classes."""
        return self.says / self.says.sum(axis=1, keepdims=True)

    @property
    def per_row(self) -> Array:
        """The number of votes in each row."""
        return np.diff(self.matrix.indptr)

    def __getitem__(self, rows: Any) -> "Votes":
        return replace(self, matrix=self.matrix[rows])

    def without(self, columns: Array) -> "Votes":
        """Return the votes in the columns that are not marked."""
        kept = np.flatnonzero(~columns)
        parts = self.matrix[:, kept], self.who[kept], self.says[kept], self.scores[kept]
        return Votes(*parts, self.n_labellers)

    def cast(self, weight: Array) -> Array:
        """Return the weight of each labeller's votes for each class."""
        return self.by_labeller((weight @ self.matrix)[:, None] * self.shares)

    def pairs(self) -> tuple[Array, Array]:
        """Return the row and the column of each vote."""
        return np.repeat(np.arange(self.shape[0]), self.per_row), self.matrix.indices

    def by_labeller(self, values: Array) -> Array:
        """Sum a number or a vector for each column over each labeller's columns."""
        cells = self.who, np.arange(len(self.who))
        shape = self.n_labellers, len(self.who)
        return sparse.csr_array((np.ones(len(self.who)), cells), shape) @ values


def read_votes(
    y: Any, classes: Any = None, *, strict: bool = True, labellers: Any = None
) -> Labels:
    """Read a table with a column per labeller, whose cells are classes or sets.

    The result lists ``labellers`` first, whether or not the table has them.
    """
    cells = y if isinstance(y, Cells) else _read_cells(y, classes, labellers is None)
    rows, columns, values, items, header, scores = cells
    answer, distinct = pd.factorize(values)
    check_classes(
        sum(not _is_set(each) for each in distinct[: 10**5]),
        so_far=len(distinct) > 10**5,
    )
    sets = list(map(_members, distinct))
    owner = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    members = np.array([name for each in sets for name in each], dtype=object)
    if classes is not None and not strict:
        classes = _with_new_names(classes, members)
    named, names = encode_names(
        members,
        classes=None if classes is None else _sorted(classes),
        find_rows=lambda mask: np.unique(rows[np.isin(answer, owner[mask])]),
        remedy="vote_table's missing",
    )
    known, order = sort_classes(names if classes is None else classes)
    check_labellers(len(header), len(known))
    if classes is None and cells is not y:  # Whoever made the cells has warned.
        uses = np.bincount(answer)[owner[named >= 0]]
        counts = np.bincount(named[named >= 0], uses, len(known))
        warn_if_ids(len(known), len(items))
        warn_of_odd_names(dict(zip(known.tolist(), counts, strict=True)), _NOT_A_CLASS)
    says = np.zeros((len(sets), len(known)), dtype=bool)
    says[owner[named >= 0], named[named >= 0]] = True
    positional = _is_positional(y, header, labellers, strict)
    positions, labellers = _align(header, labellers, positional)
    sizes = says.sum(axis=1)
    cast = ((sizes > 0) & (sizes < max(len(known), 2)))[answer]
    keys = positions[columns[cast]] * len(sets) + answer[cast]
    level, levels = pd.factorize(scores[cast], use_na_sentinel=False)
    column, used = pd.factorize(keys * len(levels) + level, sort=True)
    matrix = sparse.csr_array(
        (np.ones(len(keys)), (rows[cast], column)), (len(items), len(used))
    )
    who, answer, level = np.unravel_index(
        used, (len(labellers), len(sets), len(levels))
    )
    votes = Votes(matrix, who, says[answer], levels[level], len(labellers))
    return Labels(votes, known, order, labellers)


def _read_cells(y: Any, classes: Any, is_new: bool) -> Cells:
    table = as_table(y, "y")
    check_labellers(table.shape[1], 1)
    is_class = classes is not None and str(NO_VOTE) in map(clean_name, _sorted(classes))
    rows, columns, values = filled_cells(table, None if is_class else NO_VOTE)
    if len(values) == table.size and is_new:
        _check_not_counts(table, classes)
        _warn_if_zero_abstains(values, table.shape[1])
    warn_if_long(columns, values, len(table))
    values, scores = split_scores(values)
    return Cells(rows, columns, values, table.index, table.columns, scores)


def split_scores(values: Array) -> tuple[Array, Array]:
    """``vote_table`` writes a vote with its confidence as ``["ash", 0.9]``."""
    codes, cells = pd.factorize(values)
    scores = np.full(len(cells), np.nan)
    for at, cell in enumerate(cells):
        if isinstance(cell, str) and (found := _SCORED.fullmatch(cell)):
            cells[at], scores[at] = found[1] + "]", float(found[2])
    return cells[codes], scores[codes]


def _is_set(cell: Any) -> bool:
    """``vote_table`` writes a set as a JSON list of text, which any file can hold."""
    return isinstance(cell, frozenset) or (isinstance(cell, str) and cell[:2] == '["')


def _members(cell: Any) -> Any:
    if not _is_set(cell):
        return [cell]
    return read_saved_list(cell) if isinstance(cell, str) else cell


def _check_not_counts(table: pd.DataFrame, classes: Any) -> None:
    """Labellers' columns rise and fall together; counts of votes do the opposite."""
    if table.shape[1] < 2 or not all(map(is_numeric_dtype, table.dtypes)):
        return
    numbers = table.to_numpy(float)
    names = set(map(clean_name, [] if classes is None else _sorted(classes)))
    is_named = (
        names
        and set(map(clean_name, table.columns)) == names
        and len(table) > 2
        and not (set(map(clean_name, np.unique(numbers))) <= names)
    )
    spread = numbers.sum(axis=1).var() / max(numbers.var(axis=0).sum(), 1e-300)
    is_varied = (
        len(table) >= _ENOUGH_ROWS
        and numbers.min() == 0
        and np.ptp(numbers, axis=0).any()
    )
    if is_named or (is_varied and numbers.max() > 1 and spread < 0.5):
        raise ValueError(
            "y looks like counts of votes with a column per class, but Annotators() "
            "reads a column per labeller. Divide each row by its sum, and pass "
            "mixing=SoftLabels(). If these are labellers' votes, write them as text."
        )


def warn_if_long(columns: Array, values: Array, n_rows: int) -> None:
    """Labellers often repeat a pair of answers; an item and a labeller never do."""
    is_full = (np.bincount(columns) == n_rows)[columns]
    if n_rows < _ENOUGH_ROWS or not is_full.any() or columns.max() < 2:
        return
    codes = pd.factorize(values[is_full])[0].reshape(-1, n_rows)
    items = max(codes, key=lambda column: len(pd.unique(column)))
    if 2 * len(pd.unique(items)) > n_rows:
        return
    for who in codes:
        if pd.Index(items * len(values) + who).is_unique:
            warnings.warn(
                "This is read as a column per labeller, but looks like a long table "
                "with one vote a line. If so, name its columns for vote_table or "
                "aggregate_votes, with item=, annotator= and label=.",
                stacklevel=4,
            )
            return


def _warn_if_zero_abstains(values: Array, n_columns: int) -> None:
    """Where two workers vote 1, many others do too; narrow rules seldom join in."""
    codes, cells = pd.factorize(values)
    names = [str(clean_name(cell)).lower() for cell in cells[:3]]
    if set(names) not in ({"0", "1"}, {"false", "true"}):
        return
    fired = (codes == np.argmax(names)).reshape(n_columns, -1)
    fired = fired[fired.any(axis=1)]
    ones, given = fired.sum(axis=0), min(2, len(fired) - 1)
    cases = comb(ones, given)
    joined, asked = cases @ (ones - given), cases.sum() * (len(fired) - given)
    if given > 0 and ones.sum() >= _ENOUGH_ROWS and joined <= _NARROW * asked:
        warnings.warn(
            "Every 0 is read as a vote for class 0, and outvotes most of the 1s. If 0 "
            "means that a rule did not fire, write -1 there to abstain, and pass "
            "classes=[0, 1].",
            stacklevel=4,
        )


def warn_of_repeats(names: Any) -> None:
    """Warn if a cell's list names a class twice, as a list of several votes would."""
    names = [name for name in map(clean_name, names) if name not in (None, "-1")]
    if len(set(names)) < len(names):
        warnings.warn(
            "A cell repeats a class, but is read as one labeller's set of candidates. "
            "If it holds several votes, give each a column, as "
            "pandas.DataFrame(column.tolist()) does for lists.",
            stacklevel=2,
        )


def as_table(table: Any, name: str) -> pd.DataFrame:
    """Return a pandas or polars table, an array or a list of rows as a DataFrame."""
    if sparse.issparse(table):
        raise ValueError(
            f"{name} is sparse, so a vote for class 0 cannot be told from no vote. "
            "Give weaksk.vote_table the votes as a long table."
        )
    if table is None:
        raise ValueError(f"This requires {name} to be passed, but it is None.")
    if hasattr(table, "columns") and not isinstance(table, pd.DataFrame):
        # As lists, so that nulls do not turn whole numbers into floats.
        table = {
            name: pd.Series(to_list(table[name]), dtype=object)
            for name in column_names(table)
        }
    elif hasattr(table, "__array__") and not hasattr(table, "iloc"):
        table = np.asanyarray(table)
    try:
        return pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of votes: {error}") from error


def filled_cells(table: pd.DataFrame, marker: Any = None) -> tuple[Array, Array, Array]:
    """Return the row, column and value of the cells that may hold a vote.

    ``marker`` is one more sign of an empty cell, where it is a number and not text.
    """
    rows, values = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=object)]
    for _, column in table.items():
        kept = None
        if (
            marker is not None
            and isinstance(column.dtype, np.dtype)
            and column.dtype.kind == "i"
        ):
            kept = np.flatnonzero(column.to_numpy() != marker)  # Most cells are empty.
            column = column.iloc[kept]
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:  # Lists and sets, which become frozen sets.
            codes, distinct = pd.factorize(column.map(_frozen))
        if is_numeric_dtype(distinct) and (distinct.to_numpy(float) % 1 != 0).any():
            raise ValueError(
                f"Unknown label type: continuous, in column {column.name!r}. A vote is "
                f"text or a whole number. {_USE_VOTE_TABLE}"
            )
        distinct = distinct.to_numpy(dtype=object)
        filled = np.r_[(distinct != "") & (distinct != marker), False]
        found = np.flatnonzero(filled[codes])
        rows.append(found if kept is None else kept[found])
        values.append(distinct[codes[found]])
    columns = np.repeat(np.arange(table.shape[1]), [len(part) for part in rows[1:]])
    return np.concatenate(rows), columns, np.concatenate(values)


def _frozen(cell: Any) -> Any:
    if not is_list_like(cell):
        return cell
    if any(map(is_list_like, names := chosen_names(cell))):
        raise ValueError(f"A vote is a class or a set of classes; got {cell!r}.")
    warn_of_repeats(names)
    return frozenset(names)


def _sorted(classes: Any) -> Array:
    return sort_classes(classes)[0]


def _with_new_names(classes: Any, values: Array) -> list[Any]:
    known = {None, *map(clean_name, classes)}
    new = [value for value in pd.unique(values) if clean_name(value) not in known]
    return [*classes, *encode_names(new)[1]]


def _is_positional(y: Any, header: pd.Index, known: Any, strict: bool) -> bool:
    """Whether the columns' numbers stand for the known labellers in their order."""
    numbers = list(range(len(header)))
    if known is None or header.tolist() != numbers:
        return False
    if len(numbers) == 1 and not strict:  # Ordinary labels, to score against.
        return False
    if hasattr(y, "columns"):
        return set(numbers).isdisjoint(known)
    return list(known) != list(range(len(known)))


def _align(columns: pd.Index, known: Any, positional: bool) -> tuple[Array, Array]:
    """Return where each column goes among the known labellers, and all labellers."""
    if columns.has_duplicates:
        raise ValueError(
            f"Labeller {name_some(columns[columns.duplicated()].unique())} has more "
            "than one column. Merge the columns, or rename them."
        )
    names = pd.Index([] if known is None else known, dtype=object, tupleize_cols=False)
    if positional:
        if len(columns) != len(names):
            raise ValueError(
                f"y has {len(columns)} unnamed columns for {len(names)} labellers. "
                "Give it a column per labeller, or name its columns."
            )
        return np.arange(len(names)), known
    everyone = np.r_[names.to_numpy(), columns[~columns.isin(names)].to_numpy(object)]
    return pd.Index(everyone, tupleize_cols=False).get_indexer(columns), everyone
