"""scikit-learn estimators that learn from weak labels."""

from weaksk.labels import candidate_matrix

__all__ = ["candidate_matrix"]
