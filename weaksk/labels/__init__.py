"""From what users have to arrays and class names."""

from weaksk.labels._candidates import candidate_matrix
from weaksk.labels._vote_table import vote_table

__all__ = ["candidate_matrix", "vote_table"]
