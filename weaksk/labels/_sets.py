"""From the distinct cells of a column to the classes that each one allows."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some
from weaksk._utils._limits import check_classes, warn_if_ids
from weaksk.labels._cells import CellReader, Term
from weaksk.labels._names import clean_markers, clean_name, encode_names
from weaksk.labels._odd_names import fold, marks_gap, warn_of_odd_names
from weaksk.labels._parents import (
    check_roles,
    choose_parents,
    expand_parents,
    parents_in_paths,
)
from weaksk.labels._scale import Scale
from weaksk.labels._spans import as_number

_RowsOf = Callable[[Any], pd.Index]  # distinct cells -> the rows that hold them


def read_sets(
    cells: Any,
    counts: Array,
    rows_of: _RowsOf,
    classes: Any,
    missing: Any,
    *,
    sep: Any = None,
    negation: Any = None,
    parents: Any = None,
    groups: Any = None,
    order: Any = None,
    path: Any = None,
    missing_name: str = "unlabeled",
    whole: Iterable[str] = (),
) -> tuple[Array, Array]:
    """Return each cell's candidates, none for a missing label, and the class names.

    ``missing_name`` is what the caller calls ``missing``; text in ``whole`` is a name.
    """
    if is_list_like(classes) and not isinstance(classes, set | frozenset):
        classes = list(classes)
    scale = None if order is None else Scale(order)
    if scale and classes is None:
        classes = scale.classes
    markers, listed = clean_markers(missing), clean_markers(classes)
    if scale and (path is not None or not listed.issuperset(scale.names)):
        raise ValueError(
            "order cannot go with path, and classes, if given, must hold all of order."
        )
    parents = choose_parents(parents, groups)
    leaves = expand_parents(parents)
    stated = set(leaves).union(*leaves.values())
    paths = parents_in_paths(listed | stated, path)
    reader = CellReader(sep, negation, {*listed, *stated, *whole}, markers, scale, path)
    terms = _read_cells(cells, reader, rows_of)
    if classes is None:
        found = {term.name for each in terms for term in each}
        paths = parents_in_paths(found | stated, path)
    leaves = expand_parents(parents, paths)
    members = stated - set(leaves)
    check_roles(leaves, None if classes is None else listed, markers)

    # Group members belong to no cell, but are classes even if no row names them.
    named = [(cell, term.name) for cell, each in enumerate(terms) for term in each]
    named += [(-1, leaf) for leaf in sorted(members)]
    _, names = encode_names(
        [name for _, name in named],
        missing=[*markers, *leaves],
        classes=classes,
        find_rows=lambda mask: rows_of([named[i][0] for i in np.flatnonzero(mask)]),
        remedy=missing_name,
    )
    if classes is None:
        uses: Counter[str] = Counter()
        for cell, name in named:
            uses[name] += counts[cell] * (cell >= 0)
        uses.update(dict.fromkeys(stated, 0))
        warn_if_ids(len(uses.keys() - stated - set(leaves)), uses.total())
        warn_of_odd_names(
            uses,
            f"Correct it, or pass sep=, negation= or {missing_name}=. If it is a "
            "class, list all the classes in classes=.",
            more=_cut_short(terms, set(uses))
            | _numbers_beside_names(terms)
            | _near_misses(uses.keys() - leaves, markers, path),
            stated=stated | set(leaves),
            on_paths=paths,
        )
    return _fill_table(terms, names, leaves, rows_of), names


def _near_misses(names: set[str], markers: set[str], path: Any) -> dict[str, str]:
    """Find a marker in another case, and a path's last part that is in doubt."""
    marks, found = {fold(name): name for name in markers}, {}
    for name in sorted(names):
        if fold(name) in marks:
            found[name] = f"differs from {marks[fold(name)]!r} only in case"
        end = name.rpartition(path)[2] if path else name
        if end != name and end in names and not end.isdigit():
            found[end] = f"looks cut from {name!r}"
        elif end != name and marks_gap(end):
            found[name] = "ends in what usually marks a missing label"
    return found


def _numbers_beside_names(terms: list[list[Term]]) -> dict[str, str]:
    """Find 0.9 in ("owl", 0.9): a number that only ever comes with a word."""
    beside: set[str] = set()
    apart: set[str] = set()
    for each in terms:
        numbers = [t.name for t in each if np.isfinite(as_number(t.name.rstrip(" %")))]
        (beside if len(numbers) < len(each) else apart).update(numbers)
    return dict.fromkeys(sorted(beside - apart), "looks like a confidence")


def _cut_short(terms: list[list[Term]], names: set[str]) -> dict[str, str]:
    """Find "Grey" in "Grey/Brown Moth": never alone, and a name with shared words."""
    alone = {each[0].name for each in terms if len(each) == 1}
    found = {}
    for first, second in {pair for each in terms for pair in pairwise(each)}:
        before, after = first.name.split(), second.name.split()
        wholes = [(first, before + after[k:]) for k in range(1, len(after))]
        wholes += [(second, before[:k] + after) for k in range(1, len(before))]
        for term, words in wholes:
            whole = " ".join(words)
            is_other = whole in names and whole not in (first.name, second.name)
            if is_other and term.maybe_several and term.name not in alone:
                found[term.name] = f"looks cut from {whole!r}"
    return found


def _read_cells(
    cells: list[Any], reader: CellReader, rows_of: _RowsOf
) -> list[list[Term]]:
    terms: list[list[Term]] = []
    names: set[str] = set()
    for number, cell in enumerate(cells):
        try:
            terms.append(reader.read(cell))
        except ValueError as error:
            raise ValueError(f"Rows {name_some(rows_of(number))}: {error}") from None
        names.update(term.name for term in terms[-1])
        check_classes(len(names), so_far=True)
    return terms


def _fill_table(
    terms: list[list[Term]], names: Array, leaves: dict[str, set[str]], rows_of: _RowsOf
) -> Array:
    """Return the candidates of each distinct cell."""
    columns = {clean_name(name): [column] for column, name in enumerate(names)}
    for group, members in leaves.items():
        columns[group] = [columns[member][0] for member in members]
    named, excluded = np.zeros((2, len(terms), len(names)), dtype=bool)
    unclear = []
    for cell, each in enumerate(terms):
        for term in each:
            for column in columns[term.name]:
                (excluded if term.excluded else named)[cell, column] = True
        opens_with_exclusion = each and each[0].excluded and each[0].maybe_several
        if (
            opens_with_exclusion
            and named[cell].any()
            and not any(named[cell] & excluded[cell])
        ):
            unclear.append(cell)
    if unclear:
        raise ValueError(
            f"Rows {name_some(rows_of(unclear))} open with an exclusion that may or "
            "may not cover the names after it. Repeat the negation before each "
            "excluded name, or put the candidates first."
        )
    table = (named | ~named.any(axis=1, keepdims=True)) & ~excluded
    if (empty := np.flatnonzero(~table.any(axis=1))).size and len(names):
        raise ValueError(
            f"Rows {name_some(rows_of(empty))} exclude every class that they allow, "
            "so no candidate is left. Correct them, or pass classes= if there are "
            f"more classes than {name_some(names)}."
        )
    table[[not each for each in terms]] = False
    return table
