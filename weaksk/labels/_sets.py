"""From the cells of a column to the classes that each one allows."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array, name_some
from weaksk._utils._limits import check_classes, warn_if_ids
from weaksk.labels._cells import CellReader, Term
from weaksk.labels._names import as_classes, clean_markers, distinct_cells, match_names
from weaksk.labels._odd_names import warn_of_odd_names
from weaksk.labels._parents import check_roles, expand_parents, parents_in_paths

_RowsOf = Callable[[Any], str]  # distinct cells -> the rows that hold them
_BRACKETED = re.compile(r"\s*[\[{(][^'\"]+[\]})]\s*")


def read_sets(
    values: Array,
    rows: pd.Index,
    classes: Any,
    missing: Any = None,
    *,
    are_votes: bool = False,
    strict: bool = True,
    warn: bool = True,
    **notation: Any,
) -> tuple[Array, Array, Array]:
    """Return each value's row in a table of candidates, that table, and its classes.

    A missing label has no candidate. ``rows`` says where the values are, for messages.
    A name outside ``classes`` is an error if ``strict``, else one more class.
    """
    codes, distinct = distinct_cells(values)
    codes[codes < 0], cells = len(distinct), [*distinct, None]
    counts = np.bincount(codes, minlength=len(cells))
    reader = CellReader(classes, missing, **notation)
    if are_votes and all(option is None for option in notation.values()):
        # Unless sets are announced, brackets without quotes are a name's: "[0, 10]".
        texts = (cell for cell in cells if isinstance(cell, str))
        reader.known |= clean_markers(filter(_BRACKETED.fullmatch, texts))

    def rows_of(which: Any) -> str:
        return name_some(rows[np.isin(codes, which)].unique())

    terms, uses = _read_cells(cells, counts, reader, rows_of)
    is_listed, found = reader.classes is not None, uses.keys() | reader.stated
    paths = reader.paths if is_listed else parents_in_paths(found, reader.path)
    below = expand_parents(reader.parents, paths)
    check_roles(below, reader.listed if is_listed else None, reader.markers)
    leaves = pd.Index(sorted(found - below.keys()), dtype=object)
    new = leaves[match_names(leaves, reader.listed) < 0]
    option = "vote_table's missing=" if are_votes else "unlabeled="
    if len(new) and is_listed and strict:
        held = [k for k, each in enumerate(terms) if any(t.name in new for t in each)]
        raise ValueError(
            f"Rows {rows_of(held)} hold names that are not in classes: {name_some(new)}"
            f". The classes are {name_some(sorted(reader.listed))}. Correct the names, "
            f"add them to classes, or pass order= for ranges or {option} for gaps."
        )
    names = as_classes(set(new))
    if reader.classes is not None:
        names = pd.Index([*reader.classes, *names]).to_numpy()
    elif warn and names.dtype != bool:
        warn_if_ids(
            len(uses.keys() & {*new}), rows.nunique() if are_votes else len(rows)
        )
        warn_of_odd_names(
            {name: uses[name] for name in leaves},
            f"Correct it, or pass sep=, negation= or {option}. If it is a class, list "
            "all the classes in classes=.",
            more=_odd_parts(terms, set(uses)),
            stated=reader.stated | reader.markers,
        )
    if are_votes and not reader.scale and any(len(set(t)) < len(t) for t in terms):
        warnings.warn(
            "A cell repeats a class, but is read as one labeller's set of candidates. "
            "If it holds several votes, give each a column, as "
            "pandas.DataFrame(column.tolist()) does for lists.",
            stacklevel=4,
        )
    column = dict(zip(leaves, match_names(leaves, names), strict=True))
    columns = {n: [column[leaf] for leaf in below.get(n, [n])] for n in uses}
    return codes, _fill_table(terms, columns, names, rows_of), names


def _odd_parts(terms: list[list[Term]], names: set[str]) -> Iterator[tuple[str, str]]:
    """Find 0.9 in ("owl", 0.9), and "Grey" in "Grey/Brown Moth": never alone."""
    alone = {each[0].name for each in terms if len(each) == 1}
    numbers = {name for name in names if re.fullmatch(r"[\d.]+ ?%?", name)}
    scores = numbers - alone
    for first, second in {pair for each in terms for pair in pairwise(each)}:
        if second.name in scores and first.name not in numbers:
            yield second.name, "looks like a confidence"
        before, after = first.name.split(), second.name.split()
        wholes = [(first, before + after[k:]) for k in range(1, len(after))]
        wholes += [(second, before[:k] + after) for k in range(1, len(before))]
        for term, words in wholes:
            whole = " ".join(words)
            is_other = whole in names and whole not in (first.name, second.name)
            if is_other and term.is_typed and term.name not in alone:
                yield term.name, f"looks cut from {whole!r}"


def _read_cells(
    cells: list[Any], counts: Array, reader: CellReader, rows_of: _RowsOf
) -> tuple[list[list[Term]], Counter[str]]:
    """Return the terms of each cell, and how often each name is used."""
    terms: list[list[Term]] = []
    uses: Counter[str] = Counter()
    n_values = int(np.count_nonzero(counts))
    for number, (cell, count) in enumerate(zip(cells, counts, strict=True)):
        try:
            terms.append(reader.read(cell))
        except ValueError as error:
            raise ValueError(f"Rows {rows_of(number)}: {error}") from None
        uses.update({term.name: count for term in terms[-1]})
        check_classes(len(uses), among=n_values)
    return terms, uses


def _fill_table(
    terms: list[list[Term]], columns: dict[str, Any], names: Array, rows_of: _RowsOf
) -> Array:
    """Return the candidates of each distinct cell."""
    named, excluded = np.zeros((2, len(terms), len(names)), dtype=bool)
    for cell, each in enumerate(terms):
        for term in each:
            (excluded if term.excluded else named)[cell, columns[term.name]] = True
    opens = np.array([bool(e) and e[0].excluded and e[0].is_typed for e in terms])
    are_apart = named.any(axis=1) & ~(named & excluded).any(axis=1)
    if (unclear := np.flatnonzero(opens & are_apart)).size:
        raise ValueError(
            f"Rows {rows_of(unclear)} open with an exclusion that may or "
            "may not cover the names after it. Repeat the negation before each "
            "excluded name, or put the candidates first."
        )
    table = (named | ~named.any(axis=1, keepdims=True)) & ~excluded
    if (empty := np.flatnonzero(~table.any(axis=1))).size and len(names):
        raise ValueError(
            f"Rows {rows_of(empty)} exclude every class that they allow, "
            "so no candidate is left. Correct them, or pass classes= if there are "
            f"more classes than {name_some(names)}."
        )
    table[[not each for each in terms]] = False
    return table
