"""
Quick start
===========

Tune and fit a digit classifier from candidate sets. The true digits are used to
simulate the sets and for the last line; the search never sees them.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksk import WeakLogisticRegression
from weaksk.metrics import unbiased_accuracy
from weaksk.mixing import Independent
from weaksk.model_selection import WeakStratifiedKFold, train_test_split

X, y = load_digits(return_X_y=True)
Z = Independent(beta=0.4).sample(y, n_classes=10, random_state=0)
print(f"A label names {Z.sum(axis=1).mean():.1f} digits on average, such as {Z[0]}")
X_train, X_test, Z_train, Z_test, _, y_test = train_test_split(X, Z, y, random_state=0)

# %%
# A candidate matrix goes wherever ``y`` would.
search = GridSearchCV(
    make_pipeline(StandardScaler(), WeakLogisticRegression()),
    {"weaklogisticregression__C": [0.01, 0.1, 1, 10]},
    cv=WeakStratifiedKFold(5),
)
search.fit(X_train, Z_train)
print("Chosen:", search.best_params_)

# %%
# The accuracy can be estimated from held-out candidate sets, too.
predicted = search.predict(X_test)
estimate, low, high = unbiased_accuracy(Z_test, predicted, mixing=Independent())
print(f"Accuracy estimated from the sets: {estimate:.1%} ({low:.1%} to {high:.1%})")
print(f"Accuracy on the true digits:      {(predicted == y_test).mean():.1%}")
