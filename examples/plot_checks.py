"""
An hour of an expert's time
===========================

Support tickets were tagged with a team, a shortlist, an exclusion or nothing. This
example fits a model, sends 100 rows out to an expert, refits with the answers, and
reports whether the result beats a plain baseline.
"""

# %%
# The tickets are simulated, and so is the expert.
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from weaksk import WeakLogisticRegression, candidate_matrix
from weaksk.inspection import plan_checks
from weaksk.metrics import compare_checked, weak_classification_report
from weaksk.model_selection import cross_val_predict
from weaksk.preprocessing import TableEncoder

rng = np.random.default_rng(0)
teams = np.array(["billing", "login", "shipping"])
y = rng.choice(3, size=3000, p=[0.5, 0.3, 0.2])
# People add "billing" when in doubt, and never tell it from "shipping".
other = np.where(y == 0, "shipping", "billing")
truth = teams[y]
tags = [
    rng.choice([f"{a} | {b}", f" {b}|{a}|", a if a == "login" else "not login", "?"])
    for a, b in zip(truth, other, strict=True)
]
tickets = pd.DataFrame(
    {
        "amount": np.where(rng.random(3000) < 0.1, np.nan, rng.normal(2.0 * (y == 0))),
        "attempts": rng.poisson(1 + 3 * (y == 1)),
        "channel": rng.choice(["mail", "chat", "phone"], 3000),
        "tag": tags,
    }
)
tickets.head()

# %%
# Each row is predicted by models that have not seen it. The baseline is an ordinary
# classifier on a row for each candidate, weighted by one over the size of the set.
X = tickets.drop(columns="tag")
Z = candidate_matrix(tickets["tag"], sep="|", negation="not ", unlabeled="?")
model = make_pipeline(TableEncoder(), WeakLogisticRegression())
folds = KFold(5, shuffle=True, random_state=0)


def baseline(sets):
    """Return the baseline's out-of-fold probabilities."""
    proba = np.zeros(sets.shape)
    for train, test in folds.split(X):
        rows, labels = np.nonzero(sets[train])
        weight = 1 / sets[train].sum(axis=1)[rows]
        plain = make_pipeline(TableEncoder(), LogisticRegression())
        plain.fit(X.iloc[train[rows]], labels, logisticregression__sample_weight=weight)
        proba[test] = plain.predict_proba(X.iloc[test])
    return proba


probas = {
    "baseline": baseline(Z.to_numpy()),
    "weaksk": cross_val_predict(model, X, Z, cv=folds, method="predict_proba"),
}

# %%
# The sheet goes out as a file, with the tickets beside it, and comes back filled in.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "checks.csv")
    plan = plan_checks(Z, probas, 100, random_state=0)
    plan.join(tickets.reset_index(), on="row").to_csv(path, index=False)
    sheet = pd.read_csv(path)
sheet["true_class"] = truth[sheet["row"]]
sheet.head()

# %%
# The answers become one column, and the model to deploy is fitted with all of them.
checked = sheet.set_index("row")["true_class"].reindex(range(len(X))).to_numpy()
model.fit(X, Z, weaklogisticregression__checked=checked)

# %%
# It is judged out of fold, so that no row's prediction has seen that row's answer. To
# be fair, the baseline gets the answers too.
settled = Z.to_numpy(copy=True)
settled[sheet["row"]] = candidate_matrix(sheet["true_class"], classes=Z.columns)
probas["baseline with answers"] = baseline(settled)
probas["weaksk with answers"] = cross_val_predict(
    model, X, Z, checked=checked, cv=folds, method="predict_proba"
)
table = compare_checked(Z, probas, sheet, out_of_fold=True)
table["simulation"] = [np.mean(each.argmax(axis=1) == y) for each in probas.values()]
print((100 * table).round(1).to_string())

# %%
# Figures for each class come from the same sheet, for a model that it was planned for.
print(weak_classification_report(Z, probas["weaksk"], checks=sheet))

# %%
# A model beats the baseline if its whole interval lies to the right of zero. The tags
# alone cannot tell billing from shipping, so without answers neither model is any good.
leads = 100 * table.iloc[1:]
_, ax = plt.subplots(figsize=(7, 2.5), layout="constrained")
ax.hlines(leads.index, leads["difference_low"], leads["difference_high"])
ax.plot(leads["difference"], leads.index, "o")
ax.axvline(0, color="grey")
ax.set(
    xlabel="Accuracy over the baseline's, in points (95% interval)", ylim=(2.5, -0.5)
)
plt.show()
