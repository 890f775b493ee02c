"""
Data that does not fit in memory
================================

The same model from batches, and from a Dask cluster of two worker processes.
"""

import dask.array as da
import joblib
import numpy as np
from distributed import Client, LocalCluster

from weaksk import WeakLogisticRegression
from weaksk.datasets import make_weak_classification
from weaksk.model_selection import WeakGridSearchCV


def main():
    X, Z, y = make_weak_classification(20_000, n_classes=5, random_state=0)
    local = WeakLogisticRegression().fit(X, Z)
    print(f"In memory:  {local.score(X, y):.1%} accurate")

    online = WeakLogisticRegression()
    for start in range(0, len(X), 1000):
        online.partial_fit(X[start : start + 1000], Z[start : start + 1000])
    print(f"In batches: {online.score(X, y):.1%}")

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster),
    ):
        # In practice these come from da.from_zarr or dask.dataframe.read_parquet.
        chunked_X = da.from_array(X, chunks=(5000, -1)).persist()
        chunked_Z = da.from_array(Z, chunks=(5000, -1))
        model = WeakLogisticRegression().fit(chunked_X, chunked_Z)
        gap = np.abs(model.predict_proba(chunked_X).compute() - local.predict_proba(X))
        print(f"On Dask:    {model.score(chunked_X, y):.1%}")
        print(f"Largest difference in probability: {gap.max():.0e}")

        # Where the data fits and the fits are many, spread the fits instead.
        grid = {"C": [1e-4, 1e-2, 1]}
        search = WeakGridSearchCV(model, grid, cv=3, n_jobs=-1)
        with joblib.parallel_config(backend="dask"):
            print("Chosen on the cluster:", search.fit(X, Z).best_params_)


# %%
# Worker processes import this file, so the work sits behind a guard.
if __name__ == "__main__":
    main()
