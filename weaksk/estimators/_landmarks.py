"""Growing a kernel map from the rows that still have a loss.

The exact solution is a sum of kernels on the training rows, each weighted by C times
its loss's slope. What a map misses of a row's kernel, times that weight, tells what
the row would gain as a landmark. So the rank follows the penalty and the problem.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._targets import Targets
from weaksk._models._kernel_map import KernelMap
from weaksk._models._kernels import Kernel
from weaksk._solvers._objective import scores_of
from weaksk._solvers._rows import LARGE
from weaksk._utils import Array, Matrix, positive, row_blocks
from weaksk.losses._base import Loss, row_dot

# Enough to rank the rows.
FIRST_LANDMARKS = 128
# More than a workstation's memory, so the map is refused before it is tried.
_MOST_BYTES = 2**37


def map_on(kernel: Kernel, sample: Sample, numbers: Array, chosen: Array) -> KernelMap:
    """Build a map on the chosen rows; ``numbers`` are the user's for all rows."""
    needed = 4 * len(sample) * len(chosen) + 24 * len(chosen) ** 2
    if needed > _MOST_BYTES:
        raise ValueError(
            f"A kernel map of {len(sample)} rows on {len(chosen)} landmarks needs "
            f"{needed / 2**30:.0f} GB, and the limit is {_MOST_BYTES // 2**30}. "
            'Set n_components to "auto" or a few thousand.'
        )
    rows = sample.take(chosen).collect().X
    return KernelMap.on(kernel, chosen, rows, numbers[chosen])


def map_sample(kernel_map: KernelMap, sample: Sample) -> Sample:
    """Return the sample with its kernel features."""
    dtype = np.float32 if len(sample) * len(kernel_map.basis) > LARGE else np.float64
    mapped = sample.with_features(lambda X: kernel_map.features(X, dtype))
    return replace(mapped, basis=kernel_map.basis)


def grow_map(
    kernel: Kernel,
    targets: Targets,
    numbers: Array,
    solver: Solver,
    most: int,
    rng: np.random.RandomState,
) -> tuple[KernelMap, Sample]:
    """Add landmarks until the objective could fall by less than 2 sqrt(tol) of itself.

    The part of it that even a perfect fit of the targets would keep is not counted.
    Returns the map, and the mapped sample with parameters from which to start.
    """
    sample, C = targets.sample, solver.C
    own = np.concatenate(sample.each(lambda p, n: kernel.diagonal(p.X, n), numbers))
    chosen = np.sort(rng.permutation(len(sample))[:FIRST_LANDMARKS])
    kernel_map, parameters = map_on(kernel, sample, numbers, chosen), None
    weight = sample.total_weight
    kept = sum(sample.each(partial(_least_loss, targets.encode, targets.loss))) / weight
    enough = 2 * np.sqrt(solver.tol)
    value = enough  # Until the objective is known, it is taken to be small.

    def gains(mapped: Sample, parameters: Array) -> tuple[Array, float]:
        in_part = partial(_landmark_gains, targets.encode, targets.loss, C, parameters)
        importance, gain = np.hstack(mapped.each(in_part, own))
        importance[chosen] = 0
        return importance, gain.sum() * importance.any() / (C * weight * value)

    while True:
        mapped = map_sample(kernel_map, sample)
        if len(chosen) >= most:
            break
        # The last map's fit foretells this one's gains well, which may spare a solve.
        if parameters is not None and gains(mapped, parameters)[1] < enough:
            break
        # A fit on the way only ranks the rows, so it may miss a share of the loss.
        rough = replace(solver, tol=enough * np.sqrt(min(value, 1)), bar="")
        result = rough.minimise(
            replace(targets, sample=replace(mapped, start=parameters))
        )
        parameters = result.parameters
        ridge = np.square(parameters[:-1]).sum() / (2 * C * weight)
        value = max(result.value - kept, ridge, 1e-300)
        importance, share = gains(mapped, parameters)
        if share < enough:
            break
        del mapped, result
        solver.history.latest.clear()  # Nothing now holds the old features.
        # The gain falls about as the rank grows. A short last step is skipped.
        size = len(chosen) * np.clip(1.3 * share / enough, 1.5, 2.5)
        size = most if 1.3 * size > most else int(size)
        drawn = np.argsort(
            -importance / rng.uniform(size=len(importance)), kind="stable"
        )
        chosen = np.union1d(
            chosen, drawn[~np.isin(drawn, chosen)][: size - len(chosen)]
        )
        old, kernel_map = kernel_map, map_on(kernel, sample, numbers, chosen)
        values = old.features(kernel_map.rows) @ parameters[:-1]
        parameters = np.vstack([kernel_map.basis.T @ values, parameters[-1]])
    return kernel_map, replace(mapped, start=parameters)


def _least_loss(encode: Callable[[Matrix], Array], loss: Loss, part: Sample) -> float:
    """Return the summed loss of scores that follow the targets, with a margin."""

    def total(labels: Matrix, weight: Array) -> Array:
        targets = encode(labels).astype(np.float64)
        return (
            weight @ loss.value_and_gradient(np.log(positive(targets)) + 1, targets)[0]
        )

    return float(part.sum_labels(total))


def _landmark_gains(
    encode: Callable[[Matrix], Array],
    loss: Loss,
    C: float,
    parameters: Array,
    part: Sample,
    own: Array,
) -> Array:
    """Return each row's sampling importance, and the objective's fall if drawn."""
    gains = []
    for rows in row_blocks(*part.X.shape):
        X, strength = part.X[rows], C * part.weight[rows]
        targets = encode(part.labels.block(rows)).astype(np.float64)
        scores = scores_of(parameters.astype(X.dtype), loss, X).astype(np.float64)
        slope = loss.value_and_gradient(scores, targets)[1]
        curvature = loss.curvature(scores, targets)
        assert curvature is not None
        missed = strength * np.maximum(own[rows] - row_dot(X, X), 0)
        importance = strength * missed * row_dot(slope, slope)
        gains.append(
            [importance, importance / (1 + missed * curvature.max(axis=1)) / 2]
        )
    return np.hstack(gains)
