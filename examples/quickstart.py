"""
Quick start
===========

Tune and fit a digit classifier from candidate sets, and see how much it gains over the
baseline. The true digits simulate the sets and play the expert; no fit sees them.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from weaksk import WeakLogisticRegression
from weaksk.inspection import plan_checks
from weaksk.metrics import compare_checked, covering_rate
from weaksk.mixing import Independent
from weaksk.model_selection import WeakGridSearchCV, train_test_split

X, y = load_digits(return_X_y=True)
Z = Independent(beta=0.5).sample(y, n_classes=10, random_state=0)
print(f"A label names {Z.sum(axis=1).mean():.1f} digits on average, such as {Z[0]}")
X_train, X_test, Z_train, Z_test, _, y_test = train_test_split(X, Z, y, random_state=0)

# %%
# A candidate matrix goes wherever ``y`` would. The search chooses ``C`` by the
# likelihood of held-out labels.
Cs = [0.1, 1, 10]
search = WeakGridSearchCV(
    make_pipeline(MinMaxScaler(), WeakLogisticRegression()),
    {"weaklogisticregression__C": Cs},
)
search.fit(X_train, Z_train)
print("Chosen:", search.best_params_)

# %%
# The baseline is an ordinary classifier, with a weighted row for each candidate. It may
# even choose its ``C`` on the test rows' sets; multiplying the weights amounts to that.
rows, labels = np.nonzero(Z_train)
weight = 1 / Z_train.sum(axis=1)[rows]
baselines = [
    make_pipeline(MinMaxScaler(), LogisticRegression(max_iter=500)).fit(
        X_train[rows], labels, logisticregression__sample_weight=C * weight
    )
    for C in Cs
]
baseline = max(baselines, key=lambda each: covering_rate(Z_test, each.predict(X_test)))

# %%
# An expert checks a hundred held-out rows. That gives each model's accuracy, and its
# lead over the first, with 95% intervals. Here the checks reach every row on which the
# two disagree, so on these rows the lead is exact.
probas = {
    "baseline": baseline.predict_proba(X_test),
    "weaksk": search.predict_proba(X_test),
}
sheet = plan_checks(Z_test, probas, 100, random_state=0)
sheet["true_class"] = y_test[sheet["row"]]
print(compare_checked(Z_test, probas, sheet).round(3).to_string())
