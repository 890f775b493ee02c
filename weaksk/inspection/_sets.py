"""Any weak labels, seen as sets of classes."""

from typing import Any, NamedTuple

import numpy as np

from weaksk._utils import Array, distinct_rows, row_blocks
from weaksk._utils._constants import ROUGHLY, UNLIKELY
from weaksk.labels._read import Labels
from weaksk.metrics._independence import count_pairs, rare_class_pvalue
from weaksk.mixing._base import MixingModel, is_informative
from weaksk.mixing._likeness import shares_sets, weight_crossing


class SetCounts(NamedTuple):
    """What the labelled rows hold."""

    sizes: Array
    """Each row's number of classes; 0 if it is unlabelled."""
    pairs: Array
    """The rows that hold both of two classes; on the diagonal, that hold one."""
    alone: Array
    """The rows that hold a class and no other."""


def as_sets(mixing: MixingModel, labels: Labels, rows: Any) -> Array:
    """Mark the candidates, the classes voted for, or a real row's largest entries.

    An unlabelled row has no mark.
    """
    values = labels.block(rows)
    credit = mixing.agreement(values)
    marks = credit == 1 if labels.labellers is None else credit > 0
    return marks & is_informative(mixing, values)[:, None]


def count_sets(mixing: MixingModel, labels: Labels) -> SetCounts:
    """Count set sizes, pairs of classes and lone classes in one pass."""
    n_classes = len(labels.classes)
    sizes = np.zeros(len(labels), dtype=np.int64)
    pairs = np.zeros((n_classes, n_classes), dtype=np.int64)
    alone = np.zeros(n_classes, dtype=np.int64)
    for rows in row_blocks(len(labels), n_classes):
        sets = as_sets(mixing, labels, rows)
        sizes[rows] = sets.sum(axis=1)
        pairs += count_pairs(sets)
        alone += sets[sizes[rows] == 1].sum(axis=0)
    return SetCounts(sizes, pairs, alone)


def kind_of_sets(sets: Array, groups: Array | None) -> str:
    """Describe sets as "single", "coarse", "uniform", "bags", "dictionary" or "uneven".

    "uneven" sets look like bags, but no groups confirm it. No fit depends on this.
    """
    is_several = sets.sum(axis=1) > 1
    if not is_several.any():
        return "single"
    if weight_crossing(sets, np.ones(len(sets))) < ROUGHLY * is_several.sum():
        return "coarse"
    # Classes that combine freely give many sets: it takes c log(c) / 2 random pairs
    # merely to link them all.
    pattern, n_seen = distinct_rows(sets)[1], np.count_nonzero(sets.any(axis=0))
    n_sets = len(np.unique(pattern[is_several]))
    is_short_list = n_sets < min(n_seen * np.log(n_seen) / 2, is_several.sum() / 10)
    if not (is_short_list or rare_class_pvalue(sets[:, sets.any(axis=0)]) < UNLIKELY):
        return "uniform"
    if groups is not None and not is_short_list and shares_sets(pattern, groups):
        return "bags"
    is_mostly_single = is_several.mean() < 1 / 2
    return "dictionary" if is_short_list or is_mostly_single else "uneven"
