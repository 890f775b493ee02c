"""Rough linear fits, which give posteriors and held-out scores to the real one."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from weaksk._fit._folds import inner_folds
from weaksk._fit._posterior import EStep, count_ambiguous, likelihood_loss
from weaksk._fit._sample import Sample
from weaksk._solvers._objective import class_scores, linear_scores
from weaksk._solvers._solve import solve
from weaksk._utils import Array, Matrix, join_rows, positive, row_blocks, softmax
from weaksk._utils._posterior import compute_posterior
from weaksk.losses._softmax import Log
from weaksk.mixing._base import MixingModel, likelihood_rows

# The tolerance of a fit that only guides another.
ROUGH_TOL = 1e-2
# With five folds the pilots lose over a point on three real sets in four.
_POSTERIOR_FOLDS = 10


@dataclass(frozen=True)
class LogisticPilot:
    """Logistic regression on the likelihood of the labels."""

    C: float
    fit_intercept: bool = True
    tol: float = ROUGH_TOL / 10

    def fit(self, sample: Sample, mixing: MixingModel) -> Array:
        """Return the parameters, found from the sample's ``start``."""
        encode = (
            partial(likelihood_rows, mixing) if mixing.traits.likelihood else np.asarray
        )
        loss = likelihood_loss(mixing)
        problem = sample.problem(encode, loss, self.C, self.fit_intercept)
        return solve(problem, start=sample.start, tol=self.tol).parameters

    def with_posteriors(self, sample: Sample, mixing: MixingModel) -> Sample:
        """Replace the labels by their posteriors under a fit, and start from it."""
        parameters = self.fit(sample, mixing)

        def posteriors(part: Sample) -> Matrix:
            # A posterior is as sparse as its label.
            shape, blocks = part.labels.values.shape, []
            is_sparse = sparse.issparse(part.labels.values)
            found = np.empty((0, 0) if is_sparse else shape, dtype)
            for rows in row_blocks(len(part), len(part.labels.classes), 2**16):
                labels = EStep(
                    Sample(None, part.labels.take(rows), part.weight[rows]), mixing
                )
                block = labels.posterior(predict(parameters, part.X[rows])).astype(
                    dtype
                )
                if is_sparse:
                    blocks.append(sparse.csr_array(block))
                else:
                    found[rows] = block
            return join_rows(*blocks) if is_sparse else found

        dtype = np.float32 if sample.X.dtype == np.float32 else np.float64
        labelled = sample.with_labels(join_rows(*sample.each(posteriors)))
        return replace(labelled, start=parameters)

    def out_of_fold_posteriors(self, sample: Sample, mixing: MixingModel) -> Array:
        """Return each row's posterior under a fit of the other folds.

        The folds start from the fit of all rows, so that they share its local optimum.
        """
        proba = np.ones((len(sample), len(sample.labels.classes)))
        if count_ambiguous(sample, mixing):
            started = replace(sample, start=self.fit(sample, mixing))
            for train, test in inner_folds(sample, mixing, _POSTERIOR_FOLDS):
                parameters = self.fit(
                    started.reweighted(np.bincount(train, minlength=len(sample))),
                    mixing,
                )
                proba[test] = sample.take(test).predict(partial(predict, parameters))
        rows = sample.by_row(lambda y, _: likelihood_rows(mixing, y))
        return compute_posterior(np.log(positive(proba)), rows.astype(np.float64))


def predict(parameters: Array, X: Matrix) -> Array:
    """Return a logistic model's probabilities."""
    return softmax(class_scores(linear_scores(X, parameters), Log()))


# Kernel features have length 1 at most, and want a far weaker penalty than others.
KERNEL_PILOT = LogisticPilot(C=30, tol=ROUGH_TOL)
