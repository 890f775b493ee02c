"""
From a table of votes to a tuned model and a ranking of the labellers
=====================================================================

Twelve simulated workers each label some images of digits. Some are careful and one
answers at random; a thirteenth, who is always right, labels a few. Only these votes
are used to fit, to tune and to rank.
"""

# %%
# The votes come one a line, as a labelling platform exports them.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression, vote_table
from weaksk.inspection import ReliabilityDisplay
from weaksk.mixing import Annotators
from weaksk.model_selection import WeakGridSearchCV

X, X_test, y, y_test = train_test_split(
    *load_digits(return_X_y=True, as_frame=True), test_size=0.5, random_state=0
)
rng = np.random.default_rng(0)
care = {f"w{j:02}": p for j, p in enumerate(rng.permutation(np.linspace(0, 0.9, 12)))}


def vote(worker, care, share):
    """Label a share of the images, guessing whenever care fails."""
    truth = y.sample(frac=share, random_state=rng)
    guesses = rng.integers(10, size=len(truth))
    digit = np.where(rng.random(len(truth)) < care, truth, guesses)
    return pd.DataFrame({"image": truth.index, "worker": worker, "digit": digit})


lines = [vote(worker, p, rng.uniform(0.05, 0.3)) for worker, p in care.items()]
votes = pd.concat([*lines, vote("expert", 1, 0.03)], ignore_index=True)
votes.head()

# %%
# :func:`~weaksk.vote_table` gives each row of ``X`` its votes, with -1 for none.
table = vote_table(
    votes, item="image", annotator="worker", label="digit", index=X.index
)
table.head()

# %%
# The search scores each model by the likelihood of the held-out votes.
mixing = Annotators(trusted="expert")
search = WeakGridSearchCV(
    make_pipeline(StandardScaler(), WeakLogisticRegression(mixing=mixing)),
    {"weaklogisticregression__C": [0.01, 0.1, 1]},
    cv=3,
).fit(X, table)

majority = votes.groupby("image")["digit"].agg(lambda v: rng.choice(v.mode()))
baseline = GridSearchCV(
    make_pipeline(StandardScaler(), LogisticRegression()),
    {"logisticregression__C": [0.01, 0.1, 1]},
    scoring="neg_log_loss",
    cv=3,
).fit(X.loc[majority.index], majority)
for name, model in {"majority vote": baseline, "Annotators": search}.items():
    print(f"Test accuracy, {name}: {np.mean(model.predict(X_test) == y_test):.3f}")

# %%
# The fitted mixing model ranks the labellers. The last column, which only a simulation
# can have, is how often each was really right.
reliability = search.best_estimator_[-1].mixing_.reliability_
right = votes["digit"] == y.loc[votes["image"]].to_numpy()
ranking = reliability.assign(really=right.groupby(votes["worker"]).mean())
ranking.sort_values("accuracy", ascending=False).round(2)

# %%
ReliabilityDisplay.from_estimator(search)
plt.show()
