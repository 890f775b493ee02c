"""A vote table, as the sparse matrix that the mixing model works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from weaksk._utils import Array, Matrix
from weaksk._utils._limits import check_labellers
from weaksk.labels._read import Labels, sort_classes
from weaksk.labels._sets import read_sets
from weaksk.labels._vote_cells import Cells, read_wide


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
    known = None if classes is None else sort_classes(classes)[0]
    cells = y if isinstance(y, Cells) else read_wide(y, known, labellers is None)
    rows, columns, values, items, header, scores = cells
    # Whoever made the cells has warned of odd names.
    options: Any = {"are_votes": True, "strict": strict, "warn": cells is not y}
    answer, says, names = read_sets(values, pd.Index(rows), classes, **options)
    is_listed = known is not None and len(known) == len(names)
    known, order = sort_classes(classes if is_listed else names)
    check_labellers(len(header), len(known))
    says = says[:, order]
    positions, labellers = _align(header, labellers, hasattr(y, "columns"), strict)
    sizes = says.sum(axis=1)
    cast = ((sizes > 0) & (sizes < max(len(known), 2)))[answer]
    keys = positions[columns[cast]] * len(says) + answer[cast]
    level, levels = pd.factorize(scores[cast], use_na_sentinel=False)
    column, used = pd.factorize(keys * len(levels) + level, sort=True)
    matrix = sparse.csr_array(
        (np.ones(len(keys)), (rows[cast], column)), (len(items), len(used))
    )
    shape = len(labellers), len(says), len(levels)
    who, answer, level = np.unravel_index(used, shape)
    votes = Votes(matrix, who, says[answer], levels[level], len(labellers))
    return Labels(votes, known, order, labellers)


def _align(columns: pd.Index, known: Any, named: bool, strict: bool) -> tuple[Any, Any]:
    """Return where each column goes among the known labellers, and all labellers."""
    names = pd.Index([] if known is None else known, dtype=object, tupleize_cols=False)
    numbers = list(range(len(columns)))
    are_names = names.isin(numbers).any() if named else [*names] == [*range(len(names))]
    is_truth = len(columns) == 1 and not strict  # Ordinary labels, to score against.
    if columns.tolist() == numbers and not (are_names or is_truth or known is None):
        if len(columns) != len(names):
            raise ValueError(
                f"y has {len(columns)} unnamed columns for {len(names)} labellers. "
                "Give it a column per labeller, or name its columns."
            )
        return np.arange(len(names)), known
    everyone = np.r_[names.to_numpy(), columns[~columns.isin(names)].to_numpy(object)]
    return pd.Index(everyone, tupleize_cols=False).get_indexer(columns), everyone
