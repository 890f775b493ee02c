"""
An expert's time, week after week
=================================

Support tickets were tagged with a team, a shortlist, an exclusion or nothing. Three
times, this example sends 50 rows to an expert as a CSV file, refits with the answers,
and reports whether the result beats a plain baseline.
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
from weaksk.metrics import checked_accuracy, compare_checked, weak_classification_report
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


def expert(path):
    """Fill in a file, but for one row left blank and one with two answers."""
    sheet = pd.read_csv(path)
    sheet["true_class"] = truth[sheet["row"]]
    sheet.loc[0, "true_class"] = ""
    sheet.loc[1, "true_class"] += f" or {other[sheet['row'][1]]}"
    sheet.to_csv(path, index=False)


# %%
# Each week a sheet goes out with the tickets beside it, and comes back filled in. The
# list of sheets goes to ``checked=``. Each row is predicted by a model that has seen
# neither the row nor its answer, so the same sheets can measure that model.
X = tickets.drop(columns="tag")
Z = candidate_matrix(tickets["tag"], sep="|", negation="not ", unlabeled="?")
model = make_pipeline(TableEncoder(), WeakLogisticRegression())
folds = KFold(5, shuffle=True, random_state=0)
options = {"cv": folds, "method": "predict_proba"}

sheets, weeks = [], {}
proba = first = cross_val_predict(model, X, Z, **options)
with tempfile.TemporaryDirectory() as folder:
    for week in 1, 2, 3:
        path = Path(folder, f"week_{week}.csv")
        plan = plan_checks(Z, proba, 50, checked=sheets, random_state=week)
        plan.join(tickets.reset_index(), on="row").to_csv(path, index=False)
        expert(path)
        sheets.append(pd.read_csv(path))
        proba = cross_val_predict(model, X, Z, checked=sheets, **options)
        estimate = checked_accuracy(Z, proba, sheets, out_of_fold=True)
        weeks[week] = [*estimate, np.mean(teams[proba.argmax(axis=1)] == truth)]
sheets[0].head()

# %%
# The sheets pool, so the interval narrows from week to week.
weeks = 100 * pd.DataFrame(weeks, ["estimate", "low", "high", "simulation"]).T
_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.vlines(weeks.index, weeks["low"], weeks["high"], label="95% interval")
ax.plot(weeks["estimate"], "o", label="Estimate from the sheets")
ax.plot(weeks["simulation"], "x", color="black", label="True accuracy")
ax.set(xlabel="Week", ylabel="Accuracy (%)", xticks=weeks.index, xlim=(0.5, 3.5))
ax.legend(loc="lower right")
plt.show()

# %%
# The baseline is an ordinary classifier on a row for each candidate, weighted by one
# over the size of the set. To be fair, it gets the answers too. A model beats it if
# ``difference_low`` is above zero.
answers = pd.concat(sheets).dropna(subset="true_class")
sets = Z.to_numpy(copy=True)
sets[answers["row"]] = candidate_matrix(
    answers["true_class"], sep=" or ", classes=Z.columns
)
baseline = np.zeros(sets.shape)
for train, test in folds.split(X):
    rows, labels = np.nonzero(sets[train])
    weight = 1 / sets[train].sum(axis=1)[rows]
    plain = make_pipeline(TableEncoder(), LogisticRegression())
    plain.fit(X.iloc[train[rows]], labels, logisticregression__sample_weight=weight)
    baseline[test] = plain.predict_proba(X.iloc[test])

probas = {"baseline with answers": baseline, "without answers": first, "with": proba}
table = compare_checked(Z, probas, sheets, out_of_fold=True)
table["simulation"] = [np.mean(each.argmax(axis=1) == y) for each in probas.values()]
print((100 * table).round(1).to_string())

# %%
# Figures for each class come from the same sheets. The model to deploy is fitted with
# all of them.
print(weak_classification_report(Z, proba, checks=sheets, out_of_fold=True))
model.fit(X, Z, weaklogisticregression__checked=sheets)
