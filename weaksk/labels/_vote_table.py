"""From a long or a wide table of votes to one that lines up with the features."""

import io
import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, as_pandas, name_some, to_list
from weaksk._utils._limits import check_cells, check_labellers
from weaksk.labels._alignment import mark_unplaced
from weaksk.labels._names import clean_name, distinct_cells
from weaksk.labels._odd_names import warn_of_odd_names
from weaksk.labels._odd_tables import warn_if_long
from weaksk.labels._records import VERDICT_KEYS, read_verdict
from weaksk.labels._scores import align_scores, read_scores
from weaksk.labels._sets import read_sets
from weaksk.labels._vote_cells import MARKED, NO_VOTE, Cells, as_table, filled_cells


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
    table : pandas, polars or Arrow table, or array-like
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
    sep, negation, parents, order, path
        As in :func:`candidate_matrix`. A vote may then be several classes, a parent
        category, a range or an exclusion. A cell with a list is a set in any case.
    confidence : column name or table, default=None
        How sure each vote is, from 0 to 1 or from 0 to 100: a column of a long table,
        or a table with a wide one's rows and any of its columns. A vote may lack a
        score. How far to believe the scores is learned for each labeller.

    Returns
    -------
    DataFrame of shape (n_items, n_labellers)
        Integers with -1 for no vote, if the classes are whole numbers from 0 up.
        Otherwise categorical text, with ``""`` for no vote, ``["ash", "elm"]`` for a
        set and ``["ash", 0.9]`` for a vote with a confidence. A name that a CSV file
        would change, such as ``NA``, ``007`` or the class -1, is a set of one. There
        is no NaN, which scikit-learn's splitters would refuse.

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
    options |= {"missing": missing, "sep": sep, "negation": negation}
    options |= {"parents": parents, "order": order, "path": path}
    cells, answers = gather_votes(table, classes, confidence=confidence, **options)
    check_cells(len(cells.items), len(cells.labellers), "labellers")
    votes = _write(cells, answers)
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
    if named := {*table.index.names} & {*map(str, roles.values())} - {*table.columns}:
        table = table.reset_index(list(named))
    in_column = {} if label is None else {"confidence": confidence}
    where = _find_columns(table, roles | in_column)
    items = table.index if item is None else pd.Index(table.iloc[:, where["item"]])
    if label is None:
        wide = table.iloc[:, np.arange(table.shape[1]) != where.get("item", -1)]
        cells, _ = filled_cells(wide.rename(columns=_tidy))
        lines, columns, labellers = cells.rows, cells.columns, cells.labellers
        warn_if_long(columns, distinct_cells(cells.values)[0], len(table))
    else:
        who, labellers = _number_labellers(table.iloc[:, where["annotator"]])
        cells, _ = filled_cells(table.iloc[:, [where["label"]]])
        lines, columns = cells.rows, who[cells.rows]
        _warn_of_verdicts(table.iloc[lines], where["label"])
    if not len(labellers):
        raise ValueError("The table names no labeller. Give it some votes.")
    check_labellers(len(labellers), 1)
    voted, answers = _read_answers(cells, classes, missing, notation)
    parts = lines, columns, voted, cells.scores
    lines, columns, voted, scores = (part[voted >= 0] for part in parts)
    if confidence is not None and label is None:
        scores = read_scores(align_scores(confidence, wide), lines, columns)
    elif confidence is not None:
        scores = read_scores(table.iloc[:, [where["confidence"]]], lines, 0 * lines)
    rows = lines
    if label is not None or item is not None or index is not None:
        rows, items = _place(items, lines, index)
    _check_places(lines, rows, columns, items, labellers)
    cast = pd.Series(np.bincount(columns, minlength=len(labellers)), labellers)
    warn_of_odd_names(cast.to_dict(), "Correct it, if it is not one.", role="labeller")
    return Cells(rows, columns, voted, items, labellers, scores), answers


def _read_answers(
    cells: Cells, classes: Any, missing: Any, options: dict[str, Any]
) -> tuple[Array, Array]:
    """Number the votes, -1 for none, by the classes and then the sets that occur."""
    cell, table, names = read_sets(
        cells.values, pd.Index(cells.rows), classes, missing, are_votes=True, **options
    )
    sizes = table.sum(axis=1)
    codes = np.where(sizes == 1, table @ np.arange(len(names)), -1)
    several = np.flatnonzero((sizes > 1) & (sizes < len(names)))
    if not len(several):
        return codes[cell], names
    sets = np.array([_as_set(names[table[k]]) for k in several], dtype=object)
    numbers, distinct = pd.factorize(sets)
    codes[several] = len(names) + numbers
    return codes[cell], np.r_[names.astype(object), distinct]


def _as_set(names: Any) -> str:
    """Write names as a JSON list of text, which any file can hold."""
    return json.dumps(sorted(map(str, names)), ensure_ascii=False)


def _write(cells: Cells, answers: Array) -> pd.DataFrame:
    """Return the table, in a form that means the same when read from a CSV file."""
    shape, has_score = (len(cells.items), len(cells.labellers)), ~np.isnan(cells.scores)
    if answers.dtype.kind == "i" and answers.min() >= 0 and not has_score.any():
        numbers = np.full(shape, NO_VOTE, np.min_scalar_type(-answers.max() - 1), "F")
        numbers[cells.rows, cells.columns] = answers[cells.values]
        votes = pd.DataFrame(numbers, copy=False)
        votes.attrs[MARKED] = True
        return votes
    lists = [a if a[:2] == '["' else _as_set([a]) for a in map(str, answers)]
    names = [a for a in map(str, answers) if a[:2] != '["']  # The sets come last.
    texts = np.array([*_spell(names), *lists[len(names) :]], dtype=object)
    # A vote's confidence is part of its cell, so that it stays in its row.
    scored = zip(cells.values[has_score], cells.scores[has_score], strict=True)
    cast = texts[cells.values]
    cast[has_score] = [f"{lists[at][:-1]}, {score:.10g}]" for at, score in scored]
    dtype = pd.CategoricalDtype(pd.unique(np.r_[texts, cast[has_score], [""]]))
    n_texts = len(dtype.categories)
    codes = np.full(shape, n_texts - 1, np.min_scalar_type(-n_texts), "F")
    codes[cells.rows, cells.columns] = dtype.categories.get_indexer(cast)
    columns = (pd.Categorical.from_codes(column, dtype=dtype) for column in codes.T)
    return pd.DataFrame(dict(enumerate(columns)))


def _spell(names: list[str]) -> Iterator[str]:
    """Write a name as a set of one if it would not come back from a file as itself."""
    saved = pd.read_csv(io.StringIO(pd.DataFrame([names]).to_csv()), index_col=0)
    for name, back in zip(names, saved.astype(object).iloc[0], strict=True):
        is_kept = str(back) == name != str(NO_VOTE) and not isinstance(back, float)
        yield name if is_kept else _as_set([name])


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


def _keys(ids: Any, role: str) -> pd.Index:
    codes, distinct = distinct_cells(ids.to_numpy())
    try:
        keys = [*map(_key, pd.Index(distinct, tupleize_cols=False)), None]
    except ValueError as error:
        raise ValueError(f"{role}= must hold ids, not lists. {error}") from None
    return pd.Index(keys, dtype=object, tupleize_cols=False)[codes]


def _tidy(name: Any) -> Any:
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return clean_name(name) if isinstance(name, str) else name


def _number_labellers(column: pd.Series) -> tuple[Array, pd.Index]:
    """Number the labellers in sorted order; a line that names none gets -1."""
    codes, _ = pd.factorize(_keys(column, "annotator"))
    first = pd.Series(codes)[codes >= 0].drop_duplicates().index
    names = pd.Index(list(map(_tidy, column.iloc[first])), name=_tidy(column.name))
    order = (names.astype(str) if names.dtype == object else names).argsort()
    return np.r_[np.argsort(order), -1][codes], names[order]


def _place(items: pd.Index, lines: Array, index: Any) -> tuple[Array, pd.Index]:
    """Return the row of the result for each line that holds a vote, and its index."""
    keys = _keys(items, "item")
    if index is None:
        rows, _ = pd.factorize(keys)
        is_first = ~pd.Index(rows).duplicated() & (rows >= 0)
        return rows[lines], items[is_first].rename(_tidy(items.name))
    index = as_pandas(index)
    if not is_list_like(index) or getattr(index, "ndim", 1) != 1:
        raise ValueError("index must list the items, one per row of X: pass X.index.")
    if not isinstance(index, pd.Index):
        index = pd.Index(to_list(index), name=getattr(index, "name", None))
    wanted = _keys(index, "index")
    if wanted.has_duplicates:
        raise ValueError(
            f"index lists item {name_some(index[wanted.duplicated()].unique())} more "
            "than once. Give each row of X an id of its own."
        )
    rows = wanted.get_indexer(keys[lines])
    if (is_unknown := (rows < 0) & keys[lines].notna()).any():
        raise ValueError(
            f"The table has votes on unknown items: "
            f"{name_some(items[lines[is_unknown]].unique())}, where index has "
            f"{name_some(index, 3)}. Correct the ids or item=, or remove those votes."
        )
    return rows, index


def _check_places(
    lines: Array, rows: Array, columns: Array, index: pd.Index, labellers: pd.Index
) -> None:
    """Insist that each vote has a cell, and has it to itself."""
    for role, places in ("item", rows), ("labeller", columns):
        if (places < 0).any():
            raise ValueError(
                f"Rows {name_some(np.unique(lines[places < 0]))} of the table hold a "
                f"vote but name no {role}. Fill it in, or remove them."
            )
    repeated = pd.Index(rows * len(labellers) + columns).duplicated()
    if repeated.any():
        pairs = zip(index[rows[repeated]], labellers[columns[repeated]], strict=True)
        raise ValueError(
            "Repeated votes: a labeller voted more than once on an item, for (item, "
            f"labeller) = {name_some(dict.fromkeys(pairs))}. Keep one vote of each, "
            'for example with table.drop_duplicates([item, annotator], keep="last").'
        )


def _warn_of_verdicts(votes: pd.DataFrame, label: int) -> None:
    """A yes/no tool saves the label that it suggested beside the verdict on it."""
    for name in VERDICT_KEYS.intersection(votes.columns.delete(label)):
        if {read_verdict(name, cell) for cell in votes[name]} & {"reject", "skip"}:
            warnings.warn(
                f"Column {name!r} rejects or skips some labels, but each is read as a "
                "vote. Drop those lines, or make label= a column of records, such as "
                f"table[['label', {name!r}]].to_dict('records').",
                stacklevel=4,
            )
