"""
Mixing that depends on the source or on the features
====================================================

One mixing matrix cannot describe labels that come from several sources, or from a
labeller who is worse on some rows than on others. Turn each row's label into a
likelihood row or a virtual label with the model that applies to that row, and pass the
result as ``y``.
"""

# %%
# Simulated data: three classes, and two sources of labels. The first gives a single
# label, but calls most of class 0 class 1 wherever the second feature is positive. The
# second only ever names a class that the row is not.
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax

from weaksk import WeakLinearClassifier, WeakLogisticRegression
from weaksk.mixing import Complementary, Likelihoods, NoisyLabels, SoftLabels

rng = np.random.default_rng(0)
centres = np.array([[-1.0, 0.0], [1.0, 0.5], [0.3, -1.3]])
y = rng.integers(3, size=6000)
X = centres[y] + rng.normal(size=(len(y), 2))

first_source = rng.random(len(y)) < 0.7
hard = X[:, 1] > 0
confusion = [[0.35, 0.05, 0.05], [0.6, 0.9, 0.05], [0.05, 0.05, 0.9]]
groups = [
    (first_source & ~hard, NoisyLabels(rate=0.05)),
    (first_source & hard, NoisyLabels(transition=confusion)),
    (~first_source, Complementary()),
]
Z = np.zeros((len(y), 3), dtype=int)
for seed, (rows, model) in enumerate(groups):
    Z[rows] = model.sample(y[rows], 3, random_state=seed)

# %%
# Each group's model translates its own rows. Likelihood rows serve the likelihood
# estimators, and virtual labels the convex ones.
likelihoods, virtual_labels = np.zeros(Z.shape), np.zeros(Z.shape)
for rows, model in groups:
    likelihoods[rows] = model.likelihood(Z[rows])
    virtual_labels[rows] = model.virtual_labels(Z[rows])

by_likelihood = WeakLogisticRegression(mixing=Likelihoods())
by_convex_loss = WeakLinearClassifier(mixing=SoftLabels())
fits = {
    "Labels at face value": WeakLogisticRegression().fit(X, Z),
    "Likelihoods()": by_likelihood.fit(X, likelihoods),
    "SoftLabels()": by_convex_loss.fit(X, virtual_labels),
}

# %%
# The colours are each fit's predictions, and the black lines the best possible
# boundaries. Taken at face value, the labels hand the top of class 0 to class 1.
u, v = np.meshgrid(np.linspace(-3, 3, 300), np.linspace(-3, 3, 300))
grid = np.c_[u.ravel(), v.ravel()]
posterior = softmax(grid @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
best = posterior.argmax(axis=1).reshape(u.shape)
y_test = rng.integers(3, size=20_000)
X_test = centres[y_test] + rng.normal(size=(len(y_test), 2))

_, axes = plt.subplots(1, 3, figsize=(11, 4), sharey=True, layout="constrained")
for ax, (name, fit) in zip(axes, fits.items(), strict=True):
    predicted = fit.predict(grid).reshape(u.shape)
    ax.pcolormesh(u, v, predicted, cmap="Pastel1", vmin=0, vmax=9)
    for j, centre in enumerate(centres):
        ax.contour(u, v, best == j, levels=[0.5], colors="black", linewidths=1)
        ax.text(*1.8 * centre, f"class {j}", ha="center")
    accuracy = np.mean(fit.predict(X_test) == y_test)
    ax.set(title=f"{name}: {accuracy:.1%} correct", xlabel="First feature", aspect=1)
axes[0].set_ylabel("Second feature")
plt.show()
