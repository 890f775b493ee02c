"""From what users have to arrays and class names."""

from weaksk.labels._candidates import candidate_matrix

__all__ = ["candidate_matrix"]
