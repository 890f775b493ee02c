"""
Bags and proportions: labels for a whole group of rows
======================================================

Each simulated photograph has eight regions, and one label for all of them. Sky is in
every photograph, so the plain likelihood can call every region sky and never be
contradicted.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from weaksk import WeakKernelRidgeClassifier
from weaksk.mixing import Bags, Hedged, Proportions

names = np.array(["sky", "plane", "bird", "kite"])
rng = np.random.default_rng(0)
photo = np.arange(800) // 8
y = np.where(rng.random(800) < 0.6, 0, rng.integers(4, size=100)[photo])
X = np.array([[0, 0], [3, 2], [-3, 2], [0, -3.5]])[y] + rng.normal(size=(800, 2))

regions = pd.get_dummies(names[y]).groupby(photo)
present, shares = regions.transform("max"), regions.transform("mean")

# %%
# ``Bags()`` says that frequent classes are frequent false candidates. ``Proportions()``
# takes the classes' shares, if you have those.
fits = {
    "classes present, plain likelihood": (Hedged(0), present),
    "classes present, Bags()": (Bags(), present),
    "shares, Proportions()": (Proportions(), shares),
}
_, axes = plt.subplots(1, 3, figsize=(10, 3.5), sharey=True, layout="constrained")
for ax, (title, (mixing, labels)) in zip(axes, fits.items(), strict=True):
    model = WeakKernelRidgeClassifier(mixing=mixing).fit(X, labels, groups=photo)
    predicted = model.predict(X)
    for name in names:
        ax.scatter(*X[predicted == name].T, s=8, label=name)
    ax.set_title(f"{title}: {np.mean(predicted == names[y]):.0%} right", size=10)
ax.legend(title="predicted", loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
