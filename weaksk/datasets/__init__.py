"""Simulated weak labels, and a reader for published data sets."""

from weaksk.datasets._mat import load_mat

__all__ = ["load_mat"]
