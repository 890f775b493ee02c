"""Measure how time and memory grow: many rows, many classes, batches and Dask."""

import tempfile
from pathlib import Path

import numpy as np
from _common import load_tabular, peak_megabytes, run_parts, show, timed, weakened_split
from _problems import gaussian
from scipy.sparse import csr_array

from weaksk import (
    WeakKernelLogisticRegression,
    WeakKernelSVC,
    WeakLinearClassifier,
    WeakLogisticRegression,
)
from weaksk.mixing import Independent


def measure(model, X, Z):
    """Time one fit, and trace the memory that a second one allocates."""
    seconds = timed(model.fit, X, Z)[0]
    peak = peak_megabytes(model.fit, X, Z)
    return {
        "model": type(model).__name__,
        "rows": len(X),
        "iterations": model.n_iter_,
        "s": seconds,
        "extra MB": peak,
        "over X's": peak / (X.nbytes / 1e6),
    }


def grow(title, models, X, y):
    Z = Independent(beta=0.3).sample(y, 10, random_state=0).astype(bool)
    for model in models:
        rows = [measure(model, X[:n], Z[:n]) for n in (len(y) // 10, len(y))]
        show(title, rows)
        print(f"Ten times the rows: {rows[1]['s'] / rows[0]['s']:.1f} times the time")


def rows(data):
    models = WeakLogisticRegression(), WeakLinearClassifier()
    X, y = gaussian(1_000_000, 100, 10, dtype=np.float32)
    grow("100 float32 features, 10 classes", models, X, y)


def kernel(data):
    models = WeakKernelLogisticRegression(random_state=0), WeakKernelSVC(random_state=0)
    grow("50 features, 10 classes", models, *gaussian(200_000, 50, 10))


def classes(data):
    n_rows, rng = 100_000, np.random.default_rng(0)
    y = rng.integers(1000, size=n_rows)
    X = rng.normal(size=(1000, 50))[y] + 1.5 * rng.normal(size=(n_rows, 50))
    columns = np.column_stack([y, rng.integers(1000, size=(n_rows, 2))]).ravel()
    Z = csr_array((np.ones(3 * n_rows, bool), (np.arange(n_rows).repeat(3), columns)))
    row = measure(WeakLogisticRegression(), X, Z)
    show("1,000 classes, sparse Z", [{**row, "dense Z MB": n_rows * 1000 * 8 / 1e6}])


def batches(data):
    X, X_test, Z, _, _, y_test = weakened_split(*load_tabular(data, "pendigits"))
    results = []
    for make in WeakLogisticRegression, WeakLinearClassifier:
        row = {"model": make.__name__, "fit": make().fit(X, Z).score(X_test, y_test)}
        for size in 32, 256, 2048:
            model = make()
            for start in [*range(0, len(X), size)] * 5:
                model.partial_fit(X[start : start + size], Z[start : start + size])
            row[f"batches of {size}"] = model.score(X_test, y_test)
        results.append(row)
    show("pendigits: accuracy of fit, and of five epochs of partial_fit", results, 4)


def cluster(data, n_chunks=80, chunk_rows=50_000, limit=600e6):
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    X, y = gaussian(n_chunks * chunk_rows, 100, 10, dtype=np.float32)
    Z = Independent(beta=0.3).sample(y, 10, random_state=0).astype(bool)
    here, local = timed(WeakLogisticRegression().fit, X, Z)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "memory_limit": limit,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as workers,
        Client(workers),
    ):

        def on_disk(name, array):
            chunks = []
            for number, chunk in enumerate(np.split(array, n_chunks)):
                np.save(path := Path(folder, f"{name}{number}.npy"), chunk)
                load = dask.delayed(np.load)(path)
                chunks.append(da.from_delayed(load, chunk.shape, chunk.dtype))
            return da.concatenate(chunks)

        there, model = timed(
            WeakLogisticRegression().fit, on_disk("X", X), on_disk("Z", Z)
        )
    gap = np.abs(model.predict_proba(X) - local.predict_proba(X)).max()
    row = {"X MB": X.nbytes / 1e6, "workers' MB": 2 * limit / 1e6, "Dask s": there}
    row |= {"in memory s": here, "largest difference in probability": f"{gap:.0e}"}
    show("Two Dask workers, data on disk", [row])


if __name__ == "__main__":
    run_parts(__doc__, rows, classes, batches, cluster, kernel)
