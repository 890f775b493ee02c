"""Time one automatic fit on a large simulated problem.

python benchmarks/automatic_scale.py
"""

import argparse
import time

from sklearn.datasets import make_classification

from weaksk import WeakAutoClassifier
from weaksk.mixing import Independent

N_TEST = 2000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--features", type=int, default=500)
    parser.add_argument("--classes", type=int, default=90)
    arguments = parser.parse_args()
    X, y = make_classification(
        arguments.rows + N_TEST,
        arguments.features,
        n_informative=arguments.features // 5,
        n_classes=arguments.classes,
        n_clusters_per_class=1,
        class_sep=2,
        random_state=0,
    )
    Z = Independent(beta=2 / arguments.classes).sample(y, arguments.classes, 0)
    start = time.process_time()
    model = WeakAutoClassifier(random_state=0, verbose=1).fit(X[N_TEST:], Z[N_TEST:])
    seconds = time.process_time() - start
    print(model.leaderboard_.round(3).to_string())
    accuracy = 100 * model.score(X[:N_TEST], y[:N_TEST])
    print(f"{seconds:.0f} CPU seconds, test accuracy {accuracy:.1f}%")


if __name__ == "__main__":
    main()
