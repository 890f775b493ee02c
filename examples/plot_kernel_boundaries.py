"""
Boundaries as the candidate sets grow
=====================================

Four spiral arms, with each false class joining a row's set at a growing rate. A dot
is cut into a slice for each of its candidates. The background is the predicted class,
paler where the model is less sure.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path

from weaksk import WeakKernelLogisticRegression, WeakKernelSVC
from weaksk.mixing import Independent

COLOURS = to_rgba_array(["#0072B2", "#E69F00", "#009E73", "#CC79A7"])


def spirals(n_rows, seed):
    rng = np.random.default_rng(seed)
    y, radius = np.arange(n_rows) % 4, np.sqrt(rng.uniform(0.02, 1, n_rows))
    angle = y * np.pi / 2 + 2.5 * radius + rng.normal(0, 0.17, n_rows)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y


def draw(ax, model, X, Z):
    axis = np.linspace(-1.1, 1.1, 150)
    p = model.predict_proba(np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2))
    image = COLOURS[p.argmax(axis=1)]
    image[:, 3] = 0.35 * p.max(axis=1)
    ax.imshow(image.reshape(150, 150, 4), extent=[-1.1, 1.1] * 2, origin="lower")
    for pattern in np.unique(Z, axis=0):
        points, members = X[(pattern == Z).all(axis=1)], np.flatnonzero(pattern)
        cuts = np.linspace(0, 360, len(members) + 1)
        for k, start, stop in zip(members, cuts[:-1], cuts[1:], strict=True):
            slice_ = Path.wedge(start, stop)
            ax.scatter(*points.T, s=45, marker=slice_, color=COLOURS[k], linewidths=0)
    ax.set(xticks=[], yticks=[])


# %%
# Both estimators keep the arms while nearly every label is ambiguous.
X, y = spirals(400, seed=0)
X_test, y_test = spirals(2000, seed=1)
for model in WeakKernelLogisticRegression(C=10), WeakKernelSVC(C=3):
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.8), layout="constrained")
    figure.suptitle(type(model).__name__)
    for ax, rate in zip(axes, [0, 0.35, 0.7], strict=True):
        Z = Independent(beta=rate).sample(y, n_classes=4, random_state=0)
        draw(ax, model.fit(X, Z), X, Z)
        size, accuracy = Z.sum(axis=1).mean(), model.score(X_test, y_test)
        ax.set_title(f"{size:.1f} candidates a row: {accuracy:.0%} accurate")
plt.show()
