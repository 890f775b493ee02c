"""
Sources of different quality, some of them copies
=================================================

An expert labels a few rows, two careful workers and a coarse catalogue label many, and
three prompts to one language model make the same mistakes. All are simulated.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from weaksk import WeakLogisticRegression, aggregate_votes, vote_table
from weaksk.inspection import review_sources
from weaksk.mixing import Annotators

rng = np.random.default_rng(0)
names = np.array(["cat", "owl", "wren"])
y = rng.integers(3, size=3000)


def labeller(accuracy):
    return names[(y + rng.integers(1, 3, len(y)) * (rng.random(len(y)) > accuracy)) % 3]


sources = pd.DataFrame(
    {
        "expert": np.where(np.arange(len(y)) < 100, names[y], None),
        "worker 1": labeller(0.85),
        "worker 2": labeller(0.85),
        "catalogue": np.where(labeller(0.95) == "cat", "cat", "bird"),
        **dict.fromkeys(["prompt 1", "prompt 2", "prompt 3"], labeller(0.6)),
    }
)
votes = vote_table(sources, parents={"bird": ["owl", "wren"]})
posterior = aggregate_votes(votes, mixing=Annotators(trusted="expert"))

# %%
# The three prompts carry a majority vote. Their shared mistakes give them away.
labels = {
    "one worker": sources["worker 1"],
    "majority vote": sources.replace("bird", None).mode(axis=1)[0],
    "aggregate_votes": posterior.idxmax(axis=1),
}
right = [100 * np.mean(each == names[y]) for each in labels.values()]
_, ax = plt.subplots(figsize=(7, 2.2), layout="constrained")
ax.bar_label(ax.barh(list(labels), right), fmt="%.1f", padding=3)
ax.set(xlabel="labels that are right (%)", xlim=(0, 105))
plt.show()

# %%
# With features, a table says what each source is worth. No prompt would be missed.
X = 1.5 * np.eye(3)[y] + rng.normal(size=(len(y), 3))
model = WeakLogisticRegression(mixing=Annotators(trusted="expert")).fit(X, votes)
print(review_sources(model, X, votes).round(2))

# %%
# Sources that say how sure they are can settle their own disagreements.
sure = pd.DataFrame(rng.uniform(0.4, 1, (len(y), 3)), columns=["a", "b", "c"])
prompts = sure.apply(labeller)
for name, scores in ("without scores", None), ("with scores", sure):
    merged = aggregate_votes(vote_table(prompts, confidence=scores)).idxmax(axis=1)
    print(f"{name}: {np.mean(merged == names[y]):.1%} right")
