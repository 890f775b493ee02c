import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from tests import brute_force as bf
from weaksk.theory import VirtualLabelTable

PATTERNS = bf.all_patterns(3)[1:-1]


@pytest.fixture
def table():
    return VirtualLabelTable(bf.Y20, PATTERNS, description="Some words.")


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        VirtualLabelTable.copy,
        lambda table: clone(table, safe=False),
        lambda table: pickle.loads(pickle.dumps(table)),
    ],
)
def test_copies_keep_everything(table, duplicate):
    twin = duplicate(table)
    assert_array_equal(twin, bf.Y20)
    assert_array_equal(twin.patterns, PATTERNS)
    assert repr(twin) == repr(table)


@pytest.mark.parametrize(
    "operation",
    [
        np.asarray,
        lambda Y: Y @ bf.M20,
        lambda Y: Y @ np.eye(6)[::-1],
        lambda Y: bf.M20 @ Y,
        lambda Y: Y.T,
        lambda Y: Y[:, ::-1],
        lambda Y: np.sum(Y, axis=0),
        lambda Y: Y >= 0,
    ],
)
def test_anything_that_may_reorder_gives_a_plain_array(table, operation):
    assert type(operation(table)) is np.ndarray
    assert_array_equal(operation(table), operation(bf.Y20))


def test_arithmetic_keeps_the_patterns_and_drops_the_claim(table):
    shifted = table
    shifted -= table.min(axis=0)
    assert_array_equal(shifted, bf.Y20 - bf.Y20.min(axis=0))
    assert_array_equal(shifted.patterns, PATTERNS)
    assert "Some words" not in repr(shifted)
    assert_array_equal(table, bf.Y20)


def test_a_long_table_prints_briefly():
    text = repr(VirtualLabelTable(bf.quasi_independent_labels(8), bf.all_patterns(8)))
    assert text.endswith("and 240 more")


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (PATTERNS.T, r"shape \(6, 3\)"),
        (2 * PATTERNS, "only 0 and 1"),
        (PATTERNS[[0, 1, 2, 1, 4, 5]], "Row 3 of patterns repeats"),
    ],
)
def test_bad_patterns(patterns, message):
    with pytest.raises(ValueError, match=message):
        VirtualLabelTable(bf.Y20, patterns)
