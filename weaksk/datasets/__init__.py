"""Simulated weak labels, and a reader for published data sets."""

from weaksk.datasets._mat import load_mat
from weaksk.datasets._simulate import make_weak_classification

__all__ = ["load_mat", "make_weak_classification"]
