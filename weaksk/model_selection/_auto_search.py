"""The models that the automatic classifier tries, and how they are blended."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, sparse

from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import LocalRows
from weaksk._solvers._solve import solve
from weaksk._utils import Array, Matrix
from weaksk.estimators._trees import Part, grow_trees, tree_scores
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.model_selection._auto_features import State
from weaksk.model_selection._auto_ridge import (
    Design,
    fit_ridge,
    kernel_scores,
    make_design,
)

# Each kernel's view of the table, and its coefficients in inverse mean distances. A
# Laplacian kernel is nearly linear in its coefficient, so the penalty stands in for it.
KERNELS = {"rbf": ("scaled", (0.3, 1.0, 3.0)), "laplacian": ("ranks", (1.0,))}
CS = (0.01, 0.1, 1.0, 10.0)
# Leaves, and the share of the features tried at a split. Random thresholds suit smooth
# boundaries; small greedy trees find the few features that matter among many.
TREES = {"random": (31, 1.0), "greedy": (6, 0.3)}
# Ridge penalties: where the walk starts, and its ways up and down.
_ALPHA, _STRONGER, _WEAKER = 0.1, (0.3, 1.0, 3.0, 10.0), (0.03, 0.01, 0.003)
_MOST_FEATURE_CELLS = 2e8
_BOOSTING = {"learning_rate": 0.2, "min_data_in_leaf": 5, "lambda_l2": 1, "max_bin": 63}
_LOSS = MarginalLikelihood()


@dataclass(frozen=True)
class Task:
    """The training rows, as every family needs them."""

    views: dict[str, Matrix]
    """``"table"`` as read, ``"scaled"`` and, unless that is sparse, ``"ranks"``."""
    likelihood: Array
    weight: Array
    categorical: list[int]
    balance: bool
    seed: int

    def part(self, view: str) -> Part:
        return Part(self.views[view], self.likelihood, self.weight)

    def take(self, rows: Array) -> "Task":
        return replace(
            self,
            views={name: X[rows] for name, X in self.views.items()},
            likelihood=self.likelihood[rows],
            weight=self.weight[rows],
        )


@dataclass(frozen=True)
class Kernel:
    """A kernel map with its best penalty, and the leave-one-out loss there."""

    design: Design
    gamma: float
    alpha: float
    loss: float


@dataclass(frozen=True)
class Plan:
    """What to fit: kernels, the best first; linear models; rounds of trees."""

    kernels: list[Kernel]
    Cs: tuple[float, ...]
    n_rounds: dict[str, int]


@dataclass(frozen=True)
class Trial:
    """A model's scores on rows that it has not seen."""

    family: str
    settings: dict[str, Any]
    scores: Array


def choose_landmarks(task: Task) -> Array:
    """Draw the rows that kernel maps are built on: more for more classes."""
    n_rows, n_classes = task.likelihood.shape
    budget = min(np.clip(100 * n_classes, 500, 1500), _MOST_FEATURE_CELLS // n_rows)
    # A map on nearly all rows fits the few others wildly, so it gets them all.
    size = n_rows if n_rows < 1.25 * budget else max(int(budget), 50)
    return np.random.RandomState(task.seed).permutation(n_rows)[:size]


def most_tree_rounds(task: Task) -> int:
    """Return how long trees may be boosted: less where rows are few or rounds dear."""
    affordable = 150 if task.likelihood.size < 10**6 else 100
    return min(affordable, len(task.weight) // 8)


def tune_kernel(task: Task, name: str, gamma: float) -> Kernel:
    """Map the rows, and walk the penalty downhill in leave-one-out loss."""
    rows = task.part(KERNELS[name][0])
    design = make_design(rows.X, rows.weight, choose_landmarks(task), name, gamma)

    def attempt(alpha: float) -> Kernel:
        loss = fit_ridge(design, rows, alpha, task.balance).loss
        return Kernel(design, gamma, alpha, loss)

    best = first = attempt(_ALPHA)
    # Neighbours' posteriors have seen a row's label, which flatters a weaker penalty
    # a little: it must win clearly.
    for alphas, margin in (_STRONGER, 1), (_WEAKER, 0.98):
        for trial in map(attempt, alphas):
            if trial.loss >= margin * best.loss:
                break
            best = trial
        if best is not first:
            break
    return best


def fit_fold(task: Task, plan: Plan, train: Array, test: Array) -> list[Trial]:
    """Fit the plan on some rows; try each model on the others."""
    kernels = [
        replace(kernel, design=kernel.design.restrict(train, task.weight))
        for kernel in plan.kernels
    ]
    held = task.take(test)
    models = fit_plan(task.take(train), replace(plan, kernels=kernels), held)
    return [
        Trial(m["family"], m["settings"], model_scores(m, held.views)) for m in models
    ]


def join_trials(trials: tuple[Trial, ...]) -> Trial:
    """Join one model's folds. Trees get their longest run, as all rows bear more."""
    longest = max(trials, key=lambda trial: trial.settings.get("n_iter", 0))
    return replace(longest, scores=np.concatenate([trial.scores for trial in trials]))


def fit_plan(task: Task, plan: Plan, held: Task | None = None) -> list[State]:
    """Fit the kernels, the linear models and the trees, in that order.

    The linear solver needs fixed likelihood rows, so it cannot balance as it goes.
    It gets the balance by taking the best kernel's posteriors as its rows.
    """
    models, taught = [], task
    for kernel in plan.kernels:
        name = kernel.design.kernel["kernel"]
        view = KERNELS[name][0]
        ridge = fit_ridge(kernel.design, task.part(view), kernel.alpha, task.balance)
        settings = {"kernel": name, "gamma": kernel.gamma, "alpha": kernel.alpha}
        state = kernel.design.state(ridge.coef)
        models.append({"family": "kernel", "view": view, "settings": settings, **state})
        if task.balance and taught is task:
            rows = ridge.posterior / ridge.posterior.max(axis=1, keepdims=True)
            taught = replace(task, likelihood=rows.astype(np.float64))
    models += [_fit_linear(taught, C) for C in plan.Cs]
    models += [_fit_trees(task, *trees, held) for trees in plan.n_rounds.items()]
    return models


def model_scores(model: State, views: dict[str, Matrix]) -> Array:
    """Return a fitted model's class scores."""
    X = views[model["view"]]
    if model["family"] == "kernel":
        return kernel_scores(model, X)
    if model["family"] == "linear":
        return class_scores(linear_scores(X, model["coef"]), _LOSS)
    return tree_scores(model["text"], model["baseline"], X)


def blend(scores: list[Array], rows: Part) -> Array:
    """Return the non-negative weights whose sum of scores makes the labels likeliest.

    They need not sum to 1, so they calibrate too. A pull towards equal weights, as
    strong as about one row, keeps them finite when no held-out row is missed.
    """
    stacked, even = np.stack(scores), np.full(len(scores), 1 / len(scores))

    def objective(weights: Array) -> tuple[float, Array]:
        total = np.tensordot(weights, stacked, 1)
        values, gradient = _LOSS.value_and_gradient(total, rows.likelihood)
        slope = np.tensordot(stacked, rows.weight[:, None] * gradient)
        away = weights - even
        return rows.weight @ values + away @ away, slope + 2 * away

    bounds = [(0, None)] * len(scores)
    return optimize.minimize(objective, even, jac=True, bounds=bounds).x


def _fit_linear(task: Task, C: float) -> State:
    X, n_classes = task.views["scaled"], task.likelihood.shape[1]
    rows = LocalRows(X, task.likelihood.__getitem__, task.weight, n_classes)
    # Rows that stay sparse are not standardised, and are far shorter.
    strength = 10 * C if sparse.issparse(X) else C
    problem = Problem(rows, _LOSS, n_classes, task.weight.sum(), strength)
    coef = solve(problem, tol=3e-3, max_iter=100).parameters
    return {"family": "linear", "view": "scaled", "settings": {"C": C}, "coef": coef}


def _fit_trees(task: Task, splits: str, n_rounds: int, held: Task | None) -> State:
    n_leaves, per_split = TREES[splits]
    # A tree of a wide table sees only some columns, which saves their histograms.
    per_tree = float(np.clip(100 / task.views["table"].shape[1], 0.2, 1))
    parameters: dict[str, Any] = {
        **_BOOSTING,
        "extra_trees": splits == "random",
        "num_leaves": n_leaves,
        "feature_fraction": per_tree,
        "feature_fraction_bynode": min(per_split / per_tree, 1),
        "seed": task.seed,
    }
    trees = grow_trees(
        task.part("table"),
        parameters,
        categorical=task.categorical,
        max_iter=n_rounds,
        validation=held.part("table") if held else None,
        balance=task.balance,
        tol=5e-4,
    )
    return {
        "family": "boosting",
        "view": "table",
        "settings": {"splits": splits, "n_iter": trees.n_iter},
        "text": trees.text,
        "baseline": trees.baseline,
    }
