"""The logistic model, whose posteriors stand in for labels that are not yet targets."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from weaksk._fit._folds import inner_folds
from weaksk._fit._posterior import EStep, likelihood_loss
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._targets import Targets
from weaksk._solvers._objective import scores_of
from weaksk._utils import Array, Matrix, join_rows, row_blocks, softmax
from weaksk.losses._softmax import Log
from weaksk.mixing._base import MixingModel, training_rows

# Kernel features have length 1 at most, so a logistic model of them needs this many
# times the C of a linear model or a hinge to be as sure.
KERNEL_C = 30.0
_POSTERIOR_FOLDS = 10


def likelihood_targets(sample: Sample, mixing: MixingModel) -> Targets:
    """Return the labels' likelihood, hedged as the mixing model has it."""
    encode = partial(training_rows, mixing) if mixing.traits.likelihood else np.asarray
    return Targets(sample, encode, likelihood_loss(mixing), None)


def fit_logistic(solver: Solver, sample: Sample, mixing: MixingModel) -> Array:
    """Return the logistic model's parameters, found from the sample's ``start``."""
    return solver.minimise(likelihood_targets(sample, mixing)).parameters


def predict(parameters: Array, X: Matrix) -> Array:
    """Return a logistic model's probabilities."""
    return softmax(scores_of(parameters, Log(), X))


def pilot(solver: Solver, sample: Sample, mixing: MixingModel, X: Matrix) -> Array:
    """Fit the logistic model roughly, and return its probabilities for ``X``."""
    return predict(fit_logistic(solver.rough(), replace(sample, start=None), mixing), X)


def with_posteriors(sample: Sample, mixing: MixingModel, parameters: Array) -> Sample:
    """Replace the labels by their posteriors under a logistic model."""
    dtype = np.float32 if sample.X.dtype == np.float32 else np.float64

    def posteriors(part: Sample) -> Matrix:
        # A posterior is as sparse as its label.
        shape, blocks = part.labels.values.shape, []
        is_sparse = sparse.issparse(part.labels.values)
        found = np.empty((0, 0) if is_sparse else shape, dtype)
        for rows in row_blocks(len(part), len(part.labels.classes), 2**16):
            some = Sample(None, part.labels.take(rows), part.weight[rows])
            block = EStep(some, mixing).posterior(predict(parameters, part.X[rows]))
            if is_sparse:
                blocks.append(sparse.csr_array(block, dtype=dtype))
            else:
                found[rows] = block
        return join_rows(*blocks) if is_sparse else found

    return sample.with_labels(join_rows(*sample.each(posteriors)))


def out_of_fold_proba(
    solver: Solver, sample: Sample, mixing: MixingModel, parameters: Array
) -> Array:
    """Return each row's probabilities under a logistic model of the other folds.

    The folds start from the fit of all rows, so that they share its local optimum.
    """
    proba = sample.predict(partial(predict, parameters))
    rows, used = np.flatnonzero(sample.weights), sample.weighted()
    started = replace(used, start=parameters)
    for train, test in inner_folds(used, mixing, _POSTERIOR_FOLDS):
        fold = started.reweighted(np.bincount(train, minlength=len(used)))
        found = fit_logistic(solver.rough(), fold, mixing)
        proba[rows[test]] = used.take(test).predict(partial(predict, found))
    return proba
