"""Simulated problems with weak labels."""

from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.utils import check_random_state

from weaksk._utils import Array
from weaksk.mixing import Independent, MixingModel
from weaksk.mixing._hedged import as_mixing


def make_weak_classification(
    n_samples: int = 100,
    n_features: int = 20,
    *,
    n_classes: int = 3,
    mixing: MixingModel | None = None,
    random_state: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array, Array]:
    """Generate a classification problem and weaken its labels.

    To weaken the labels of another data set, call the mixing model's ``sample``.

    Parameters
    ----------
    n_samples : int, default=100
        The number of rows.
    n_features : int, default=20
        The number of features.
    n_classes : int, default=3
        The number of classes.
    mixing : MixingModel, default=None
        Draws the weak labels, so its rates must be stated. None stands for
        ``Independent(beta=0.3)``: each false class is a candidate 30% of the time.
    random_state : int, RandomState instance or None, default=None
        Seeds the features and the labels.
    **kwargs
        Passed to :func:`sklearn.datasets.make_classification`, such as ``weights``
        or ``class_sep``. Here the defaults are one cluster a class, no flipped
        label, no redundant feature, and half of the features informative, or as
        many as the classes need.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    Z : ndarray of shape (n_samples, n_classes)
        The candidate matrix.
    y : ndarray of shape (n_samples,)
        The true classes, from 0.

    Examples
    --------
    >>> from weaksk.datasets import make_weak_classification
    >>> from weaksk.mixing import Complementary
    >>> X, Z, y = make_weak_classification(4, mixing=Complementary(), random_state=0)
    >>> Z.sum(axis=1)
    array([2, 2, 2, 2])
    """
    if n_classes < 2:
        raise ValueError(f"n_classes must be at least 2; got {n_classes!r}.")
    model = Independent(beta=0.3) if mixing is None else as_mixing(mixing)
    options = {"n_clusters_per_class": 1, "flip_y": 0, "n_redundant": 0} | kwargs
    needed = int(np.ceil(np.log2(n_classes * options["n_clusters_per_class"])))
    if needed > n_features:
        raise ValueError(
            f"Each cluster sits on a corner of a cube, so {n_classes} classes need "
            f"n_features of at least {needed}; got {n_features}."
        )
    options.setdefault("n_informative", max(needed, n_features // 2))
    rng = check_random_state(random_state)
    X, y = make_classification(
        n_samples, n_features, n_classes=n_classes, random_state=rng, **options
    )
    return X, model.sample(y, n_classes, rng), y
