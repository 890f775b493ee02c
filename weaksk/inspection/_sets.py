"""Any weak labels, seen as sets of classes."""

from typing import Any, NamedTuple

import numpy as np

from weaksk._utils import Array, row_blocks
from weaksk.labels._read import Labels
from weaksk.metrics._independence import count_pairs
from weaksk.mixing._base import MixingModel, is_informative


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
