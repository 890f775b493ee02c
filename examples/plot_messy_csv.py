"""
From a messy CSV file to a model you can trust
==============================================

A field survey recorded six species. Observers wrote one name, a shortlist, a family, a
species that it was not, or nothing, and the file has been through a spreadsheet. This
example reads it, tunes a pipeline, says how accurate that is, and lists the rows to
check. No step uses a true label.
"""

# %%
# The survey is simulated. A few shortlists miss the true species, as real ones do.
import tempfile
import unicodedata
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression, candidate_matrix
from weaksk.datasets import make_weak_classification
from weaksk.inspection import audit_labels, review_labels
from weaksk.metrics import accuracy_bounds, unbiased_accuracy
from weaksk.mixing import QuasiIndependent
from weaksk.model_selection import WeakGridSearchCV, train_test_split

species = np.array(["ash", "elm", "érable", "fir", "oak", "Scots pine"])
rng = np.random.RandomState(0)
features, sets, truth = make_weak_classification(
    3000,
    8,
    n_classes=6,
    mixing=QuasiIndependent(sizes=[0.3, 0.35, 0.2, 0, 0.1, 0.05]),
    n_informative=6,
    class_sep=1.5,
    random_state=rng,
)
mistaken = rng.choice(3000, 15, replace=False)
sets[mistaken] = np.eye(6)[(truth[mistaken] + 1) % 6]


def write_down(row):
    names = species[row == 1].tolist()
    if len(names) == 6:
        return rng.choice(["", "?"])
    if len(names) == 5:
        return f"not {species[row == 0][0]}"
    if names == ["fir", "Scots pine"]:
        return "conifer"
    text = rng.choice(["|".join(names), " | ".join(names) + "|", str(names)])
    return unicodedata.normalize(rng.choice(["NFC", "NFD"]), text)


survey = pd.DataFrame(features.round(2)).add_prefix("x")
survey.index = pd.Index([f"T{number:04}" for number in range(3000)], name="tree")
survey["species"] = [write_down(row) for row in sets]
with tempfile.TemporaryDirectory() as folder:
    survey.to_csv(Path(folder, "survey.csv"), encoding="utf-8-sig")
    table = pd.read_csv(Path(folder, "survey.csv"), index_col="tree")
print(table["species"].head(10))

# %%
# One call reads the column, and the audit says what the labels can support.
X = table.drop(columns="species")
Z = candidate_matrix(
    table["species"],
    sep="|",
    negation="not ",
    parents={"conifer": ["fir", "Scots pine"]},
    unlabeled="?",
)
audit = audit_labels(Z)
print(audit)
audit.plot()

# %%
# Tune a pipeline by the held-out likelihood of the weak labels.
X_train, X_test, Z_train, Z_test = train_test_split(X, Z, random_state=0)
search = WeakGridSearchCV(
    make_pipeline(StandardScaler(), WeakLogisticRegression()),
    {"weaklogisticregression__C": [0.01, 0.1, 1, 10]},
).fit(X_train, Z_train)
print(search.best_params_)

# %%
# The bounds need only the true class to be in the set. The estimate also needs
# quasi-independence, which the audit did not reject. As this survey is simulated, the
# plot can show the true accuracy too.
predicted = search.predict(X_test)
bounds = accuracy_bounds(Z_test, predicted)
estimate, low, high = unbiased_accuracy(Z_test, predicted, mixing=QuasiIndependent())
print(f"Accuracy {estimate:.1%} (95% interval {low:.1%} to {high:.1%}).")
print(f"From the sets alone: between {bounds.low:.1%} and {bounds.high:.1%}.")

true_species = pd.Series(species[truth], index=table.index)
_, ax = plt.subplots(figsize=(7, 2.2), layout="constrained")
ax.barh("Bounds", bounds.high - bounds.low, left=bounds.low, height=0.4, color="silver")
ax.barh("95% interval", high - low, left=low, height=0.4)
accuracy = np.mean(predicted == true_species[X_test.index])
ax.axvline(accuracy, color="black", linestyle="--", label="True accuracy")
ax.set(xlim=(0, 1), xlabel="Accuracy on held-out rows")
ax.legend(loc="upper left")

# %%
# The review puts first the rows whose label is probably wrong.
review = review_labels(search, X, Z)
print(review.head(8).round(2).to_string())
found = table.index[mistaken].isin(review.index[:30]).sum()
print(f"{found} of the {len(mistaken)} mistaken labels are among the first 30 rows.")
plt.show()
