"""Simulated problems for the benchmarks of speed and memory."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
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


def documents(n_rows, n_words, n_classes, length=60):
    """Draw TF-IDF rows whose words follow Zipf's law, a little otherwise by class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    words = np.empty((n_rows, length), dtype=np.int32)
    for k in range(n_classes):
        odds = rng.lognormal(0, 0.6, n_words) / np.arange(1, n_words + 1)
        shape = np.count_nonzero(y == k), length
        words[y == k] = rng.choice(n_words, shape, p=odds / odds.sum())
    rows = np.arange(n_rows, dtype=np.int32).repeat(length)
    counts = sparse.csr_array((np.ones(words.size), (rows, words.ravel())))
    counts.resize(n_rows, n_words)
    return TfidfTransformer().fit_transform(counts), y
