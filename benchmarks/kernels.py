"""Score and time the kernel estimators on clean sets with simulated candidates."""

import numpy as np
from _common import load_tabular, make_parser, show, timed, weakened_split
from sklearn.svm import SVC

from weaksk import WeakKernelLogisticRegression, WeakKernelSVC
from weaksk.model_selection import WeakStratifiedKFold

CS = [1, 10, 100, 1000]


def choose_C(model, X, Z):
    """Return the C with the best covering rate over three folds."""
    rates = [
        [fit.score(X[test], Z[test]) for fit in model.fit_path(X[train], Z[train], CS)]
        for train, test in WeakStratifiedKFold(3).split(X, Z)
    ]
    return CS[np.mean(rates, axis=0).argmax()]


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["pendigits", "letter"])
    arguments = parser.parse_args()
    for name in arguments.sets:
        X, X_test, Z, _, y, y_test = weakened_split(*load_tabular(arguments.data, name))
        fits = {}
        for make in WeakKernelLogisticRegression, WeakKernelSVC:
            model = make(random_state=0)
            model.set_params(C=choose_C(model, X, Z))
            fits[make.__name__] = timed(model.fit, X, Z)
        fits["SVC, true labels"] = timed(SVC().fit, X, y)
        if name == "pendigits":  # On letter this takes hours.
            rows, classes = Z.nonzero()
            weight = 1 / Z.sum(axis=1)[rows]
            fits["SVC, a row per candidate"] = timed(
                SVC().fit, X[rows], classes, weight
            )
        table = [
            {
                "model": key,
                "C": fit.C,
                "%": 100 * fit.score(X_test, y_test),
                "s": seconds,
            }
            for key, (seconds, fit) in fits.items()
        ]
        show(name, table)


if __name__ == "__main__":
    main()
