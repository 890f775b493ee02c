"""The sizes past which weaksk refuses at once; doc/limits.rst lists them."""

import warnings

MOST_CLASSES = 10_000
MOST_LABELLERS = 100_000
# Labellers x classes x classes: EM holds several such arrays of 8 bytes a number.
MOST_CONFUSIONS = 2 * 10**8
# Rows x classes in a candidate table, or rows x labellers in a vote table.
MOST_CELLS = 4 * 10**9


def check_classes(count: int, *, among: int = 0) -> None:
    """Refuse too many classes; ``among`` so many values, not all have been counted."""
    if count > MOST_CLASSES:
        named = "The labels name"
        if among:
            named = f"In {among:,} distinct values, the labels name at least"
        raise ValueError(
            f"{named} {count:,} classes, and the limit is {MOST_CLASSES:,}. If a "
            "column of ids or measurements has been passed as labels, drop it; "
            "otherwise merge rare classes."
        )


def check_labellers(count: int, n_classes: int) -> None:
    """Refuse too many labellers, or too large confusion matrices."""
    if count > MOST_LABELLERS or count * n_classes**2 > MOST_CONFUSIONS:
        raise ValueError(
            f"There are {count:,} labellers and {n_classes:,} classes. The limits are "
            f"{MOST_LABELLERS:,} labellers, and {MOST_CONFUSIONS:,} for labellers x "
            "classes x classes. Drop any column of ids, or pool rare labellers."
        )


def check_cells(n_rows: int, n_columns: int, what: str) -> None:
    """Refuse to build too large a table."""
    if n_rows * n_columns > MOST_CELLS:
        raise ValueError(
            f"{n_rows:,} rows x {n_columns:,} {what} are past the limit of "
            f"{MOST_CELLS:,} cells. Use fewer rows, or pool rare {what}."
        )


def warn_if_ids(n_classes: int, n_rows: int) -> None:
    """Warn, where scikit-learn does, if most labels are unique."""
    if n_rows > 20 and n_classes > round(n_rows / 2):
        warnings.warn(
            f"There are {n_classes:,} classes for {n_rows:,} rows, so most labels are "
            "unique. y could be a column of ids, or a regression target.",
            stacklevel=4,
        )
