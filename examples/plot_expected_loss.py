"""
What a wrong mixing model costs
===============================

This redraws Figure 1 of J. Cid-Sueiro, "Proper losses for learning from partial
labels". The ``"quasi_independent"`` virtual labels assume that a false candidate is
equally likely to be any other class. Here it is not, and the expected loss is least in
the wrong place.
"""

# %%
# Each column of the mixing matrix belongs to a true class. Class 0 is paired with
# class 1 four times as often as with class 2.
import matplotlib.pyplot as plt
import numpy as np

from weaksk.inspection import ExpectedLossDisplay
from weaksk.theory import check_calibration, estimation_error, posterior_limit

M = np.array(
    [
        [0.5, 0.0, 0.0],  # 100
        [0.0, 0.5, 0.0],  # 010
        [0.0, 0.0, 0.6],  # 001
        [0.4, 0.3, 0.0],  # 110
        [0.1, 0.0, 0.2],  # 101
        [0.0, 0.2, 0.2],  # 011
    ]
)
eta = [0.45, 0.15, 0.4]
print(check_calibration("quasi_independent", M))
print("The fit tends to", posterior_limit("quasi_independent", M, eta))
print(f"Squared error: {estimation_error('quasi_independent', M, eta):.5f}")


# %%
# The two losses have different shapes and the same minimiser: another proper loss is
# no remedy. The dotted lines show where the most probable class changes.
def plot_both_losses(virtual_labels):
    _, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    for ax, loss in zip(axes, ["square", "log"], strict=True):
        ExpectedLossDisplay.from_matrices(virtual_labels, M, eta, loss, ax=ax)
        ax.set_title(f"{loss.capitalize()} loss, {virtual_labels} labels")
    plt.show()


plot_both_losses("quasi_independent")

# %%
# Labels made from the true matrix put the minimiser back on the posterior.
print(check_calibration("min_variance", M))
plot_both_losses("min_variance")
