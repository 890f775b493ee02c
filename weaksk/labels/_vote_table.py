"""From a long or a wide table of votes to one that lines up with the features."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some
from weaksk._utils._limits import check_cells, check_labellers
from weaksk.labels._alignment import mark_unplaced
from weaksk.labels._names import clean_name
from weaksk.labels._odd_names import warn_of_odd_names
from weaksk.labels._scores import align_scores, read_scores
from weaksk.labels._sets import read_sets
from weaksk.labels._votes import (
    NO_VOTE,
    Cells,
    as_table,
    filled_cells,
    split_scores,
    warn_if_long,
    warn_of_repeats,
)


def vote_table(
    table: Any,
    *,
    item: Any = None,
    annotator: Any = None,
    label: Any = None,
    index: Any = None,
    missing: Any = None,
    classes: Any = None,
    sep: str | list[str] | None = None,
    groups: Mapping[Any, Any] | None = None,
    negation: str | None = None,
    parents: Mapping[Any, Any] | None = None,
    order: Any = None,
    path: str | None = None,
    confidence: Any = None,
) -> pd.DataFrame:
    """Arrange votes with a row per item and a column per labeller.

    The result is the ``y`` that :class:`~weaksk.mixing.Annotators` reads. Names are
    compared without surrounding spaces, and 3, 3.0 and "3" are one name.

    Parameters
    ----------
    table : DataFrame (pandas or polars) or array-like
        A long table has one vote a line: name its columns with ``item``,
        ``annotator`` and ``label``. A wide one has a column per labeller.
    item : column name, default=None
        The column that says which item a line is about. By default the table's
        index does.
    annotator : column name, default=None
        In a long table, the column that says who voted.
    label : column name, default=None
        In a long table, the column that holds the vote.
    index : array-like, default=None
        The items in the order of the rows of ``X``, such as ``X.index``. An item
        without votes gets an empty row. By default items come in the order in
        which the table first names them, and a fit warns if that may not be X's.
    missing : scalar or list, default=None
        What marks a missing vote, such as ``-1`` or ``"skip"``. None, NaN and blank
        text always do.
    classes : array-like of shape (n_classes,), default=None
        All class names. Any other name is then an error.
    sep, groups, negation, parents, order, path
        As in :func:`candidate_matrix`. A vote may then be several classes, a parent
        category, a range or an exclusion. A cell with a list is a set in any case.
    confidence : column name or table, default=None
        How sure each vote is, from 0 to 1 or from 0 to 100: a column of a long table,
        or a table with a wide one's rows and any of its columns. A vote may lack a
        score. How far to believe the scores is learned for each labeller.

    Returns
    -------
    DataFrame of shape (n_items, n_labellers)
        Integers with -1 for no vote, if the classes are whole numbers other than
        -1. Otherwise categorical text, with ``""`` for no vote,
        ``["ash", "elm"]`` for a set and ``["ash", 0.9]`` for a vote with a
        confidence. It holds no NaN, which scikit-learn's splitters would refuse.

    Examples
    --------
    >>> from weaksk import vote_table
    >>> votes = {"clip": ["b", "a", "b"], "worker": ["w1", "w2", "w2"],
    ...          "stars": [3, 1, 2]}
    >>> vote_table(votes, item="clip", annotator="worker", label="stars",
    ...            index=["a", "b", "c"])
    worker  w1  w2
    a       -1   1
    b        3   2
    c       -1  -1
    """
    options = {"item": item, "annotator": annotator, "label": label, "index": index}
    options |= {"missing": missing, "sep": sep, "groups": groups, "negation": negation}
    options |= {"parents": parents, "order": order, "path": path}
    cells, answers = gather_votes(table, classes, confidence=confidence, **options)
    if not np.isnan(cells.scores).all():
        cells, answers = _write_scores(cells, answers)
    shape = len(cells.items), len(cells.labellers)
    check_cells(*shape, "labellers")
    codes = np.full(shape, -1, _narrowest(len(answers)), "F")
    codes[cells.rows, cells.columns] = cells.values
    votes = _as_frame(codes, answers)
    votes.index, votes.columns = cells.items, cells.labellers
    if index is None and label is not None and not votes.index.is_monotonic_increasing:
        mark_unplaced(votes)
    return votes


def gather_votes(
    table: Any,
    classes: Any,
    *,
    item: Any = None,
    annotator: Any = None,
    label: Any = None,
    index: Any = None,
    missing: Any = None,
    confidence: Any = None,
    **notation: Any,
) -> tuple[Cells, Array]:
    """Return a vote table's filled cells, and the answers that their values number."""
    if (annotator is None) != (label is None):
        raise ValueError(
            "A long table needs both annotator= and label=; a wide one needs neither."
        )
    table = as_table(table, "table")
    roles = {"item": item, "annotator": annotator, "label": label}
    where = _find_columns(table, roles)
    items = table.index if item is None else pd.Index(table.iloc[:, where["item"]])
    if label is None:
        kept = [j for j in range(table.shape[1]) if j != where.get("item")]
        labellers = _wide_labellers(table.columns[kept])
        lines, columns, values = filled_cells(table.iloc[:, kept])
        warn_if_long(columns, values, len(table))
    else:
        who, labellers = _long_labellers(table.iloc[:, where["annotator"]])
        lines, _, values = filled_cells(table.iloc[:, [where["label"]]])
        columns = who[lines]
    if not len(labellers):
        raise ValueError("The table names no labeller. Give it some votes.")
    check_labellers(len(labellers), 1)
    values, scores = split_scores(values)
    voted, answers = _read_answers(values, lines, classes, missing, notation)
    parts = lines, columns, voted, scores
    lines, columns, voted, scores = (part[voted >= 0] for part in parts)
    if confidence is not None and label is None:
        scores = read_scores(align_scores(confidence, table, kept), lines, columns)
    elif confidence is not None:
        column = _find_columns(table, roles | {"confidence": confidence})["confidence"]
        scores = read_scores(table.iloc[:, [column]], lines, 0 * lines)
    if label is None and item is None and index is None:
        rows, index = lines, items
    else:
        rows, index = _place(items, lines, index, by_name=item is not None)
    _refuse_repeats(rows, columns, index, labellers)
    if classes is None:
        _warn_of_words_among_numbers(answers)
    cast = dict(
        zip(labellers, np.bincount(columns, minlength=len(labellers)), strict=True)
    )
    warn_of_odd_names(cast, "Correct it, if it is not one.", role="labeller")
    if label is None:
        _warn_of_odd_columns(columns, voted, labellers)
    return Cells(rows, columns, voted, index, labellers, scores), answers


def _read_answers(
    values: Array, lines: Array, classes: Any, missing: Any, options: dict[str, Any]
) -> tuple[Array, Array]:
    """Number the votes, -1 for none, by the classes and then the sets that occur."""
    cell, cells = pd.factorize(values)
    # Unless sets are announced, brackets without quotes belong to a name: "[0, 10]".
    is_plain = all(option is None for option in options.values())
    texts = (each for each in cells if is_plain and isinstance(each, str))
    whole = (clean_name(t) or "" for t in texts if re.match(r"\s*[\[{(][^'\"]*$", t))
    for text in (each for each in cells if isinstance(each, str)):
        warn_of_repeats(_listed(text, options.get("sep")))
    table, names = read_sets(
        cells,
        np.bincount(cell, minlength=len(cells)),
        lambda which: pd.Index(np.unique(lines[np.isin(cell, which)])),
        classes,
        missing,
        missing_name="missing",
        whole=whole,
        **options,
    )
    sizes = table.sum(axis=1)
    codes = np.where(sizes == 1, table @ np.arange(len(names)), -1)
    several = np.flatnonzero((sizes > 1) & (sizes < len(names)))
    if not len(several):
        return codes[cell], names
    sets = [
        json.dumps(sorted(map(str, names[table[i]])), ensure_ascii=False)
        for i in several
    ]
    numbers, distinct = pd.factorize(np.array(sets, dtype=object))
    codes[several] = len(names) + numbers
    return codes[cell], np.r_[names.astype(object), distinct]


def _listed(text: str, sep: Any) -> list[str]:
    """Split a cell roughly, at the commas of a saved list or else at ``sep``."""
    if text.startswith("["):
        return [part.strip("[] '\"") for part in text.split(",")]
    marks = sep if isinstance(sep, list) else [sep]
    return (
        re.split("|".join(map(re.escape, marks)), text)
        if all(isinstance(m, str) and m for m in marks)
        else []
    )


def _write_scores(cells: Cells, answers: Array) -> tuple[Cells, Array]:
    """Make each vote's confidence part of its answer, so that it stays in its row."""
    lists = [
        a if a[:2] == '["' else json.dumps([a], ensure_ascii=False)
        for a in map(str, answers)
    ]
    texts = [
        str(answers[at]) if np.isnan(score) else f"{lists[at][:-1]}, {score:.10g}]"
        for at, score in zip(cells.values, cells.scores, strict=True)
    ]
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    return cells._replace(values=codes), distinct


def _find_columns(table: pd.DataFrame, roles: dict[str, Any]) -> dict[str, int]:
    """Return the position of each named column."""
    names = [_key(name) for name in table.columns]
    where = {}
    for role, name in roles.items():
        if name is None:
            continue
        if np.ndim(name) > isinstance(name, tuple) or names.count(_key(name)) != 1:
            raise ValueError(
                f"{role}={name!r} must name one column of the table, whose columns are "
                f"{name_some(table.columns, 10)}. Correct the name; if the table comes "
                "from a file, check its separator and header row."
            )
        where[role] = names.index(_key(name))
    if len(set(where.values())) < len(where):
        raise ValueError(f"{', '.join(where)} must name different columns.")
    return where


def _key(name: Any) -> Any:
    """Return what an id is compared by; a tuple is an entry of a MultiIndex."""
    return tuple(map(clean_name, name)) if isinstance(name, tuple) else clean_name(name)


def _keys(ids: Any) -> pd.Index:
    codes, distinct = pd.factorize(ids.to_numpy(), use_na_sentinel=False)
    return pd.Index(
        list(map(_key, pd.Index(distinct))), dtype=object, tupleize_cols=False
    )[codes]


def _tidy(name: Any) -> Any:
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return clean_name(name) if isinstance(name, str) else name


def _wide_labellers(columns: pd.Index) -> pd.Index:
    repeated = _keys(columns).duplicated()
    if repeated.any():
        raise ValueError(
            f"Labeller {name_some(columns[repeated])} has more than one column. Merge "
            "the columns, or rename them."
        )
    return columns.map(_tidy)


def _long_labellers(column: pd.Series) -> tuple[Array, pd.Index]:
    """Number the labellers in sorted order; a line that names none gets -1."""
    codes, _ = pd.factorize(_keys(column))
    first = pd.Series(codes)[codes >= 0].drop_duplicates().index
    names = pd.Index(list(map(_tidy, column.iloc[first])), name=_tidy(column.name))
    order = (names.astype(str) if names.dtype == object else names).argsort()
    return np.r_[np.argsort(order), -1][codes], names[order]


def _place(
    items: pd.Index, lines: Array, index: Any, by_name: bool
) -> tuple[Array, pd.Index]:
    """Return the row of the result for each line that holds a vote, and its index."""
    keys = _keys(items)
    if keys[lines].hasnans:
        raise ValueError(
            f"Rows {name_some(np.unique(lines[keys[lines].isna()]))} of the table hold "
            "a vote but name no item. Fill in the item, or remove them."
        )
    if index is None:
        rows, _ = pd.factorize(keys)
        is_first = ~pd.Index(rows).duplicated() & (rows >= 0)
        return rows[lines], items[is_first].rename(_tidy(items.name))
    if not is_list_like(index) or getattr(index, "ndim", 1) != 1:
        raise ValueError("index must list the items, one per row of X: pass X.index.")
    index = index if isinstance(index, pd.Index) else _as_index(index)
    wanted = _keys(index)
    if wanted.has_duplicates:
        raise ValueError(
            f"index lists item {name_some(index[wanted.duplicated()].unique())} more "
            "than once. Give each row of X an id of its own."
        )
    rows = wanted.get_indexer(keys[lines])
    if (rows < 0).any():
        remedy = "" if by_name else " If a column holds the items, name it with item=."
        raise ValueError(
            f"The table has votes on unknown items: "
            f"{name_some(items[lines[rows < 0]].unique())}, where index has "
            f"{name_some(index, 3)}. Correct the ids, or remove those votes.{remedy}"
        )
    return rows, index


def _as_index(ids: Any) -> pd.Index:
    return pd.Index(list(ids), name=getattr(ids, "name", None))


def _refuse_repeats(
    rows: Array, columns: Array, index: pd.Index, labellers: pd.Index
) -> None:
    if (columns < 0).any():
        raise ValueError(
            f"A vote on item {name_some(index[rows[columns < 0]].unique())} names no "
            "labeller. Fill in the labeller, or remove the vote."
        )
    repeated = pd.Index(rows * len(labellers) + columns).duplicated()
    if repeated.any():
        pairs = zip(index[rows[repeated]], labellers[columns[repeated]], strict=True)
        raise ValueError(
            "Repeated votes: a labeller voted more than once on an item, for (item, "
            f"labeller) = {name_some(dict.fromkeys(pairs))}. Keep one vote of each, "
            'for example with table.drop_duplicates([item, annotator], keep="last").'
        )


def _warn_of_words_among_numbers(answers: Array) -> None:
    names = [name for name in map(str, answers) if name[:2] != '["']
    words = [name for name in names if not re.fullmatch("-?[0-9]+", name)]
    if 0 < len(words) < len(names) / 2:
        warnings.warn(
            f"Most classes are numbers, but {name_some(words)} is read as a class too. "
            "If it is none, correct it or pass it as missing=.",
            stacklevel=3,
        )


def _warn_of_odd_columns(columns: Array, voted: Array, labellers: pd.Index) -> None:
    """Warn of wide columns that seem to hold ids or remarks."""
    column, name = np.divmod(np.unique(columns * len(voted) + voted), len(voted) or 1)
    n_names = np.bincount(column, minlength=len(labellers))
    n_own = np.bincount(column, np.bincount(name)[name] == 1, len(labellers))
    odd = n_own > np.maximum(0.8 * n_names, 2)
    if odd.any() and np.count_nonzero(n_names) > 1:
        warnings.warn(
            f"Column {name_some(labellers[odd])} is read as a labeller, but the others "
            "hardly use its values. Drop it, or name it with item= if it holds ids; if "
            "the table is long, name annotator= and label= too.",
            stacklevel=3,
        )


def _narrowest(largest: int) -> np.dtype[Any]:
    return np.min_scalar_type(-largest - 1)


def _as_frame(codes: Array, classes: Array) -> pd.DataFrame:
    """Write the classes in place of their positions, and a marker in place of -1."""
    if classes.dtype.kind == "i" and NO_VOTE not in classes:
        values = np.r_[classes, NO_VOTE].astype(
            _narrowest(max(np.abs(classes).max(), len(classes)))
        )
        codes = codes.astype(values.dtype, copy=False)
        for column in codes.T:
            column[:] = values[column]
        return pd.DataFrame(codes, copy=False)
    dtype = pd.CategoricalDtype([*map(str, classes), ""])
    columns = (np.where(column < 0, len(classes), column) for column in codes.T)
    return pd.DataFrame(
        {j: pd.Categorical.from_codes(c, dtype=dtype) for j, c in enumerate(columns)},
        index=range(len(codes)),
    )
