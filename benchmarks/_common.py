"""What the benchmarks share: their arguments, data, clocks and tables."""

import argparse
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from weaksk import vote_table
from weaksk.datasets import load_mat
from weaksk.mixing import Independent

CANDIDATE_SETS = {
    "Lost": "lost.mat",
    "MSRCv2": "MSRCv2.mat",
    "BirdSong": "BirdSong.mat",
    "Italian": "italian.mat",
}
SPLIT_SETS = [
    *["nba_between", "cs_tags", "fermi", "frost", "ru_case"],
    *["fifa", "vowels", "rodents", "pitfall", "auction"],
]
TABLES = ["optdigits", "pendigits", "usps", "texture", "segment", "letter"]


class Split(NamedTuple):
    """Training rows, whose ``y`` no fit may see, and test rows."""

    X: np.ndarray
    Z: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    X_test: np.ndarray
    y_test: np.ndarray

    def judge(self, model, **given) -> np.ndarray:
        """Fit a model, and return its accuracy and log loss on the test rows."""
        model.fit(self.X, self.Z, groups=self.groups, **given)
        return judge(model.predict_proba(self.X_test), self.y_test)


def run_parts(description: str, *parts) -> None:
    """Call the functions that ``--only`` names with the data's folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    folder = "the folder of the data (see doc/benchmarks)"
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=folder)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads):
        for name in arguments.only:
            by_name[name](arguments.data)


def load_candidates(data: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features, candidates and true classes of a real candidate set."""
    bunch = load_mat(data / "partial" / CANDIDATE_SETS[name])
    return bunch.data, np.asarray(bunch.candidates), bunch.target


def load_split(data: Path, name: str) -> Split:
    """Return a real candidate set that comes with its own test rows."""
    with np.load(data / "partial" / f"{name}.npz") as file:
        X, Z, y, test = (file[key] for key in ("X", "Z", "y", "test"))
        groups = file["groups"][~test] if "groups" in file else None
    X = X.astype(float)
    return Split(X[~test], Z[~test].astype(int), y[~test], groups, X[test], y[test])


def judge(proba: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the accuracy in per cent, and the log loss with a floor of 0.001."""
    chance = np.maximum(proba[np.arange(len(y)), y], 1e-3)
    return np.array([100 * np.mean(proba.argmax(axis=1) == y), -np.log(chance).mean()])


def cell(figures) -> str:
    """Write an accuracy and a log loss."""
    return "{:.1f} / {:.2f}".format(*figures)


def load_tabular(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the classes, counted from 0, of a clean set."""
    with np.load(data / "tabular" / f"{name}.npz") as file:
        return file["X"].astype(float), np.unique(file["y"], return_inverse=True)[1]


def load_music(data):
    train, test, votes = (
        pd.read_csv(data / "votes" / f"music_{part}.csv", index_col="song")
        for part in ("train", "test", "votes")
    )
    genres = pd.Index(sorted(set(train["true_genre"])))
    y, y_test = (genres.get_indexer(t.pop("true_genre")) for t in (train, test))
    votes["genre"] = genres.get_indexer(votes["genre"])
    table = vote_table(votes, annotator="worker", label="genre", index=train.index)
    scale = StandardScaler().fit(train).transform
    return scale(train), table.to_numpy(), y, scale(test), y_test


def load_votes(data, kind):
    """Yield a name, features, votes (-1 for none), classes, and then the test set."""
    if kind == "crowd":
        yield "music", *load_music(data)
    for path in sorted((data / "votes").glob(f"*_{kind}.npz")):
        with np.load(path) as file:
            X, X_test = file["X"].astype(float), file["X_test"].astype(float)
            name = path.stem.removesuffix(f"_{kind}")
            yield name, X, file["votes"], file["y"], X_test, file["y_test"]


def load_noisy(data):
    """Yield a name, features, noisy labels, classes, and then the test set."""
    for path in sorted((data / "noisy").glob("*.npz")):
        with np.load(path) as file:
            X, X_test = file["X"].astype(float), file["X_test"].astype(float)
            yield path.stem, X, file["noisy"], file["y"], X_test, file["y_test"]


def weakened_split(X: np.ndarray, y: np.ndarray, rate: float = 0.3) -> list[np.ndarray]:
    """Add false candidates, split 80/20 and standardise: X, Z and y, each twice."""
    Z = Independent(beta=rate).sample(y, y.max() + 1, random_state=0)
    X, X_test, *labels = train_test_split(X, Z, y, test_size=0.2, random_state=0)
    scaler = StandardScaler().fit(X)
    return [scaler.transform(X), scaler.transform(X_test), *labels]


def ten_folds(n_rows: int) -> np.ndarray:
    """Return each row's fold in the protocol for the real candidate sets."""
    return np.random.RandomState(0).permutation(n_rows) % 10


def timed(function, *arguments, repeats: int = 1):
    """Return the least of several wall times of a call, and its result."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        best = min(best, time.perf_counter() - start)
    return best, result


def peak_megabytes(function, *arguments) -> float:
    """Return the peak that a call allocates. Tracing slows it, so time another call."""
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def show(title: str, rows: list[dict], digits: int = 2, mean: bool = False) -> None:
    """Print records as a table, with a last row of means if asked."""
    if mean:
        means = pd.DataFrame(rows).mean(numeric_only=True)
        rows = [*rows, {next(iter(rows[0])): "mean", **means}]
    table = pd.DataFrame(rows).round(digits).to_string(index=False)
    print(f"\n{title}\n{table}", flush=True)
