"""
A table with text, dates and ids
================================

:class:`~weaksk.WeakAutoClassifier` takes the table as it is. Shuffling each column in
turn shows what it has learned from.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance

from weaksk import WeakAutoClassifier
from weaksk.mixing import Independent

rng = np.random.default_rng(0)
y = rng.integers(3, size=1500)
topics = [["refund", "invoice"], ["password", "locked"], ["parcel", "late"]]
filler = ["please", "help", "again", "today", "my", "order", "refund", "late", "locked"]
days = pd.to_timedelta(rng.integers(300, size=1500) + 120 * (y == 2), "D")
table = pd.DataFrame(
    {
        "ticket_id": 1000 + np.arange(1500),
        "opened": pd.Timestamp("2024-01-01") + days,
        "amount": np.where(rng.random(1500) < 0.1, np.nan, rng.normal(y == 0)),
        "note": [" ".join([rng.choice(topics[k]), *rng.choice(filler, 4)]) for k in y],
    }
)
Z = Independent(beta=0.3).sample(y, 3, random_state=0)
table.head()

# %%
model = WeakAutoClassifier(random_state=0).fit(table[:1000], Z[:1000])
print(model.left_out_["ticket_id"])
print(model.encoder_.get_feature_names_out())

# %%
found = permutation_importance(model, table[1000:], Z[1000:], random_state=0)
_, ax = plt.subplots(figsize=(7, 2.4), layout="constrained")
ax.bar_label(
    ax.barh(table.columns, 100 * found.importances_mean), fmt="%.1f", padding=3
)
ax.set_xlabel("fall in the covering rate when shuffled (points)")
ax.margins(x=0.1)
plt.show()
