"""What a solver is asked to minimise."""

from dataclasses import dataclass

from weaksk._solvers._rows import Rows
from weaksk.losses._base import Loss


@dataclass(frozen=True)
class Problem:
    """Minimise C sum(weight loss) + l1_ratio |W|_1 + (1 - l1_ratio) |W|^2 / 2."""

    rows: Rows
    loss: Loss
    n_classes: int
    total_weight: float
    C: float
    fit_intercept: bool = True
    l1_ratio: float = 0

    @property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def penalty(self) -> float:
        """The ridge that goes with the mean loss."""
        return (1 - self.l1_ratio) / (self.C * self.total_weight)

    @property
    def lasso(self) -> float:
        """The weight of |W|_1 that goes with the mean loss."""
        return self.l1_ratio / (self.C * self.total_weight)

    @property
    def size(self) -> int:
        """The multiplications that it takes to score every row, if dense."""
        n_rows, n_features = self.rows.shape
        return n_rows * n_features * self.n_classes
