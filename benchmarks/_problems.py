"""A simulated problem for the benchmarks of speed and memory."""

import numpy as np


def gaussian(n_rows, n_features, n_classes):
    """Draw standard normal features, and classes from a softmax of them."""
    rng = np.random.default_rng(0)
    coef = rng.normal(0, 2 / np.sqrt(n_features), (n_features, n_classes))
    X = rng.standard_normal((n_rows, n_features))
    return X, (X @ coef + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
