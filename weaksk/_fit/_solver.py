"""An estimator's solver settings, which govern every solve of a fit and count them."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from weaksk._fit._sample import Sample
from weaksk._fit._targets import Targets
from weaksk._solvers._problem import Problem
from weaksk._solvers._result import Result, Status
from weaksk._solvers._solve import choose_solver, solve
from weaksk._utils import Array
from weaksk._utils._progress import progress

# A fit that only guides another is solved to this many times the tolerance.
ROUGHER = 10


class _Solved(NamedTuple):
    X: Any
    problem: Problem
    result: Result


@dataclass(frozen=True)
class History:
    """The solves of one fit, and what later ones may take from earlier ones."""

    results: list[Result] = field(default_factory=list)
    latest: dict[type, _Solved] = field(default_factory=dict)
    """The last solve of each kind of loss."""

    def for_next_fit(self) -> "History":
        return History([], dict(self.latest))

    def add(self, X: Any, problem: Problem, result: Result) -> None:
        self.results.append(replace(result, hessian=None, survey=None))
        self.latest[type(problem.loss)] = _Solved(X, problem, result)

    def start(self, sample: Sample, problem: Problem) -> Array | Result | None:
        """Return an earlier result on these features, or else the sample's start.

        The solve that is being continued comes first, and then the same problem at
        another C. Any other lends only what it has found out about the features.
        """
        known = [each for each in self.latest.values() if each.X is sample.X]
        for _, earlier, result in known:
            is_continued = result.parameters is sample.start and (
                earlier.loss.traits.link == problem.loss.traits.link
            )
            if is_continued and earlier.C == problem.C:
                return result
        for _, earlier, result in known:
            is_alike = type(earlier.loss) is type(problem.loss)
            is_alike &= earlier.total_weight == problem.total_weight
            if is_alike and earlier.C != problem.C:
                return result
        if not known:
            return sample.start
        result = known[0].result
        start = 0 * result.parameters if sample.start is None else sample.start
        return replace(result, parameters=start, hessian=None)


@dataclass(frozen=True)
class Solver:
    """Minimises ``C * sum(weight * loss)`` plus the penalty. Copies share a history."""

    C: float
    fit_intercept: bool = True
    name: str = "auto"
    tol: float = 5e-4
    max_iter: int = 1000
    bar: str = ""
    """The title of a progress bar, if one is wanted."""
    l1_ratio: float = 0
    history: History = field(default_factory=History)

    def problem(self, targets: Targets) -> Problem:
        """State the problem of fitting these targets."""
        problem = targets.sample.problem(
            targets.encode, targets.loss, self.C, self.fit_intercept
        )
        return replace(problem, l1_ratio=float(self.l1_ratio))

    def rough(self) -> Self:
        """Return the settings for a fit that only guides another."""
        return replace(self, tol=ROUGHER * self.tol, bar="")

    def minimise(self, targets: Targets) -> Result:
        """Solve from the sample's ``start``, or from the same fit at another C."""
        problem = self.problem(targets)
        # On a smooth loss, which has nothing to round, the rounded hinge is L-BFGS.
        name = "auto" if self.name == "rounded_hinge" else self.name
        with progress(bool(self.bar), self.bar, self.max_iter) as on_step:
            result = solve(
                problem,
                solver=choose_solver(name, problem.loss),
                start=self.history.start(targets.sample, problem),
                tol=self.tol,
                max_iter=self.max_iter,
                on_step=on_step,
            )
        self.history.add(targets.sample.X, problem, result)
        return result

    def summary(self) -> dict[str, Any]:
        """Return the fitted attributes that describe all solves so far."""
        results = self.history.results
        failed = [r.status for r in results if r.status is not Status.CONVERGED]
        return {
            "status_": (failed[-1] if failed else Status.CONVERGED).name.lower(),
            "n_iter_": sum(each.n_iter for each in results),
            "n_passes_": sum(each.n_passes for each in results),
        }
