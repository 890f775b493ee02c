"""The one reader of an expert's answers: columns, sheets, and lists of those."""

import re
from collections.abc import Callable, Set, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, as_pandas, name_some
from weaksk.labels._names import clean_name, match_names
from weaksk.labels._saved_lists import read_saved_list

_ALTERNATIVES = r"(?i) or ", r"[|;,]", "/"
_READ_AS_MISSING = {"NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan"}
_CODE = re.compile(r"n(\d+)-of(\d+)-in(\d+)-(\w{8})-(\w{8})-([\w-]+)")


class _Drawn(frozenset[Any]):
    """In a column, the answer for a row that a plan has drawn."""


class Answers(NamedTuple):
    """What an expert has said of some rows."""

    rows: Array
    """Ascending positions."""
    sets: Array
    """For each of them, the sorted classes that it may be; all if it was left blank."""
    is_drawn: Array
    """Whether a plan has drawn the row, so that its class played no part."""

    def where(self, keep: Any) -> "Answers":
        """Return the answers that a mask marks."""
        return Answers(*(each[keep] for each in self))

    @property
    def given(self) -> "Answers":
        """The answers that are not blank."""
        return self.where(~self.sets.all(axis=1))

    def column(self, n_rows: int, classes: Array) -> Array:
        """Return them with an entry for each row, so that folds can cut them."""
        column = np.full(n_rows, None)
        for row, marks, is_drawn in zip(*self, strict=True):
            column[row] = (_Drawn if is_drawn else frozenset)(classes[marks].tolist())
        return column


class Plan(NamedTuple):
    """What the code in a sheet's column ``plan`` records."""

    n_drawn: int
    n_eligible: int
    """The number of rows that the sample stands for; 0 if it stands for none."""
    n_rows: int
    rows: str
    """A digest of the drawn rows; the next two are of the labels and predictions."""
    labels: str
    models: list[str]

    def __str__(self) -> str:
        counts = f"n{self.n_drawn}-of{self.n_eligible}-in{self.n_rows}"
        return "-".join([counts, self.rows, self.labels, *self.models])


class Round(NamedTuple):
    """One column or sheet of answers."""

    answers: Answers
    plan: Plan | None = None
    sheet: pd.DataFrame | None = None
    """The sheet's lines, in the order of the answers."""


def read_answers(checked: Any, n_rows: int, classes: Array, like: Any) -> Answers:
    """Read ``checked``, and merge its rounds; None holds no answer.

    If a column and the table ``like`` both have an index, it must be the same.
    """
    return merge_rounds(read_rounds(checked, n_rows, classes, like), len(classes))


def read_rounds(checked: Any, n_rows: int, classes: Array, like: Any) -> list[Round]:
    """Read each column and sheet in ``checked``."""

    def is_round(entry: Any) -> bool:
        if isinstance(entry, list | tuple | np.ndarray):  # It may be one row's classes.
            return len(entry) == n_rows or len(entry) > len(classes)
        is_column = is_list_like(entry) and not isinstance(entry, Set)
        return is_column or hasattr(entry, "columns")

    if checked is None:
        return []
    is_list = isinstance(checked, list | tuple) and all(map(is_round, checked))
    rounds = []
    for each in checked if is_list else [checked]:
        table = as_pandas(each.compute() if hasattr(each, "compute") else each)
        names = list(getattr(table, "columns", []))
        # A file that was read with the wrong separator has its header in one name.
        if len(names) > 1 or re.search("row.+true_class", str(names)):
            rounds += _read_sheets(table, n_rows, classes)
        else:
            rounds.append(_read_column(table, n_rows, classes, like))
    return rounds


def merge_rounds(rounds: list[Round], n_classes: int) -> Answers:
    """Join the answers. A row that was asked twice keeps what both answers allow."""
    none = np.zeros(0, np.intp), np.zeros((0, n_classes), bool), np.zeros(0, bool)
    parts = zip(none, *(each.answers for each in rounds), strict=True)
    asked, sets, is_drawn = map(np.concatenate, parts)
    rows, position = np.unique(asked, return_inverse=True)
    merged = np.ones((len(rows), n_classes), dtype=bool)
    np.logical_and.at(merged, position, sets)
    if (is_empty := ~merged.any(axis=1)).any():
        raise ValueError(
            f"Row {name_some(rows[is_empty])} has answers that contradict each other. "
            "Correct the wrong one, or leave it blank."
        )
    return Answers(rows, merged, np.isin(rows, asked[is_drawn]))


def own_column(
    sheet: pd.DataFrame, name: str, fits: Callable[[pd.Series], Any] = lambda _: True
) -> pd.Series | None:
    """Find one of a sheet's own columns, among any that were joined to it.

    Its exact name comes first, then that in another case or with a merge's suffix.
    """
    pattern = re.compile(rf"{name}(_[xy]|_left|_right|\.1)?", re.IGNORECASE)
    alike = [k for k, each in enumerate(sheet.columns) if pattern.fullmatch(each)]
    alike.sort(key=lambda k: sheet.columns[k] != name)
    return next((sheet.iloc[:, k] for k in alike if fits(sheet.iloc[:, k])), None)


def _read_column(column: Any, n_rows: int, classes: Array, like: Any) -> Round:
    is_sequence = isinstance(column, Sized) and not isinstance(column, str | dict | set)
    shape = getattr(column, "shape", (len(column),) if is_sequence else ())
    if tuple(shape) not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            "The answers must be a sheet from plan_checks, or a column with an entry "
            f"for each of the {n_rows} rows, which is None where there is no answer, "
            f"or a list of those; got shape {shape}."
        )
    are_frames = all(isinstance(t, pd.Series | pd.DataFrame) for t in (column, like))
    if are_frames and not column.index.equals(like.index):
        raise ValueError(
            "The answers have another index than the rows. Pass .reindex(X.index) of "
            "them or, if their entries do match the rows by position, .to_numpy()."
        )
    is_flat = len(shape) == 1 and not isinstance(column, np.ndarray)
    cells = pd.Series(list(column) if is_flat else np.ravel(column), dtype=object)
    cells = cells[~_is_blank(cells)]
    rows = cells.index.to_numpy(np.intp)
    is_drawn = np.array([isinstance(cell, _Drawn) for cell in cells], dtype=bool)
    return Round(Answers(rows, _read_cells(cells, rows, classes), is_drawn))


def _read_sheets(table: pd.DataFrame, n_rows: int, classes: Array) -> list[Round]:
    """Read a sheet, or several that were put one below the other."""
    names = [clean_name(str(name)) or "" for name in table.columns]
    table = table.set_axis(names, axis=1).reset_index(drop=True)
    rows, cells = own_column(table, "row"), own_column(table, "true_class")
    if rows is None or cells is None:
        raise ValueError(
            f"The sheet lacks the column {'row' if rows is None else 'true_class'!r}. "
            "Pass the DataFrame from plan_checks, with true_class filled in. Read a "
            "file with its own sep=, and skip any lines above the header."
        )
    _refuse_lost_names(cells, classes)
    rows = rows.map(clean_name)[lambda text: text.notna() | ~_is_blank(cells)]
    rows = pd.to_numeric(rows, errors="coerce").sort_values()
    codes = own_column(table, "plan", lambda c: any(map(_CODE.search, map(str, c))))
    codes = pd.Series("", table.index) if codes is None else codes.map(str)
    rounds = []
    for code, part in rows.groupby(codes, sort=False):
        plan = _read_plan(str(code), n_rows)
        if not (is_known := part.between(0, n_rows - 1) & (part % 1 == 0)).all():
            raise ValueError(
                f"The sheet's column row must hold positions from 0 to {n_rows - 1}; "
                f"got {name_some(part[~is_known])}. Restore it from the plan."
            )
        at = part.to_numpy(np.intp)
        sets = _read_cells(cells[part.index], at, classes)
        answers = Answers(at, sets, np.full(len(at), plan is not None))
        rounds.append(Round(answers, plan, table.loc[part.index]))
    return rounds


def _is_blank(cells: pd.Series) -> Array:
    is_space = [isinstance(cell, str) and not cell.strip() for cell in cells]
    return cells.isna().to_numpy() | np.array(is_space, dtype=bool)


def _read_plan(code: str, n_rows: int) -> Plan | None:
    if not (found := _CODE.search(code)):
        return None
    if int(found[3]) != n_rows:
        raise ValueError(
            f"The sheet was planned for {found[3]} rows, but there are {n_rows}. "
            "scikit-learn's cross-validation cannot cut a sheet: use that of "
            "weaksk.model_selection. Or pass a column with an entry for each row, from "
            'sheet.set_index("row")["true_class"].reindex(range(len(X))).to_numpy().'
        )
    models = found[6].split("-")
    return Plan(int(found[1]), int(found[2]), n_rows, found[4], found[5], models)


def _refuse_lost_names(cells: pd.Series, classes: Array) -> None:
    """Refuse gaps that may be a class whose name pandas reads as missing."""
    lost = _READ_AS_MISSING & set(map(str, classes)) - set(map(str, cells.dropna()))
    if lost and any(isinstance(cell, float) for cell in cells[cells.isna()]):
        raise ValueError(
            f"true_class has gaps, which may be answers of {name_some(lost)} that were "
            "read as missing. Read the file with keep_default_na=False."
        )


def _read_cells(cells: pd.Series, rows: Array, classes: Array) -> Array:
    """Mark the classes that each cell allows."""
    known = set(map(clean_name, classes))
    named = [_split(cell, known) for cell in cells]
    at = np.repeat(np.arange(len(cells)), [len(names) for names in named]).astype(int)
    names = np.array([name for each in named for name in each], dtype=object)
    position = match_names(names, classes.tolist())
    if (is_odd := position < 0).any():
        raise ValueError(
            f"An answer names the unknown class {name_some(pd.unique(names[is_odd]))} "
            f"in row {name_some(np.unique(rows[at[is_odd]]))} (counting from 0); the "
            f"classes are {name_some(classes, 20)}. Correct it, or leave it blank if "
            "there is no answer. For a new class, list all the classes in classes=."
        )
    sets = np.zeros((len(cells), len(classes)), dtype=bool)
    sets[at, position] = True
    return sets | ~sets.any(axis=1, keepdims=True)


def _split(cell: Any, known: set[str | None]) -> list[str]:
    """Return the names in a cell: one, several as in "ash or elm", or none."""
    parts = cell
    if not is_list_like(cell):
        if (name := clean_name(cell)) in known:
            return [str(name)]
        if name is None or name == "?":
            return []
        if (parts := read_saved_list(name)) is None:
            cuts = (re.split(each, name) for each in _ALTERNATIVES)
            if (parts := next((cut for cut in cuts if len(cut) > 1), None)) is None:
                return [name]
    return [name for part in parts for name in _split(part, known)]
