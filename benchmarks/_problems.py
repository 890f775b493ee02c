"""Simulated problems for the benchmarks of speed and memory."""

import numpy as np
from sklearn.preprocessing import scale


def gaussian(n_rows, n_features, n_classes, correlated=False, dtype=np.float64):
    """Draw standard normal features, and classes from a softmax of them."""
    rng = np.random.default_rng(0)
    coef = rng.normal(0, 2 / np.sqrt(n_features), (n_features, n_classes))
    X = rng.standard_normal((n_rows, n_features), dtype)
    y = (X @ coef.astype(dtype) + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    if correlated:  # Standard deviations from 1 to 0.01, along random axes.
        axes = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
        X = scale(X * np.logspace(0, -2, n_features) @ axes)
    return X, y
