"""An estimator's solver settings, which govern every solve of a fit and count them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from weaksk._fit._targets import Targets
from weaksk._solvers._result import Result
from weaksk._solvers._solve import choose_solver, solve
from weaksk._utils._progress import progress

# A fit that only guides another is solved to this many times the tolerance.
ROUGHER = 10


@dataclass(frozen=True)
class Solver:
    """Minimises ``C * sum(weight * loss) + |W|^2 / 2``. Copies share ``results``."""

    C: float
    fit_intercept: bool = True
    name: str = "auto"
    tol: float = 5e-4
    max_iter: int = 1000
    bar: str = ""
    """The title of a progress bar, if one is wanted."""
    results: list[Result] = field(default_factory=list)

    def rough(self) -> Self:
        """Return the settings for a fit that only guides another."""
        return replace(self, tol=ROUGHER * self.tol, bar="")

    def minimise(self, targets: Targets) -> Result:
        """Solve from the sample's ``start``."""
        problem = targets.problem(self.C, self.fit_intercept)
        # On a smooth loss, which has nothing to round, the rounded hinge is L-BFGS.
        name = "auto" if self.name == "rounded_hinge" else self.name
        with progress(bool(self.bar), self.bar, self.max_iter) as on_step:
            result = solve(
                problem,
                solver=choose_solver(name, problem.loss),
                start=targets.sample.start,
                tol=self.tol,
                max_iter=self.max_iter,
                on_step=on_step,
            )
        self.results.append(result)
        return result

    def summary(self) -> dict[str, Any]:
        """Return the fitted attributes that describe all solves so far."""
        failed = [each.status for each in self.results if each.status.value]
        return {
            "status_": (failed or [self.results[-1].status])[-1].name.lower(),
            "n_iter_": sum(each.n_iter for each in self.results),
            "n_passes_": sum(each.n_passes for each in self.results),
        }
