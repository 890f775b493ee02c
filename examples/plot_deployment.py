"""
Export a model, and explain trees
=================================

Both models are fitted to candidate sets of the wine data.
"""

import matplotlib.pyplot as plt
import numpy as np
import shap
from onnxruntime import InferenceSession
from sklearn.datasets import load_wine

from weaksk import WeakAutoClassifier, WeakBoostingClassifier
from weaksk.export import to_onnx
from weaksk.mixing import Independent

X, y = load_wine(return_X_y=True, as_frame=True)
X = X.rename(columns={"od280/od315_of_diluted_wines": "od280/od315"})
Z = Independent(beta=0.3).sample(y, 3, random_state=0)

blend = WeakAutoClassifier(random_state=0).fit(X, Z)
session = InferenceSession(to_onnx(blend, X).SerializeToString())
label, probabilities = session.run(None, {"X": X.to_numpy()})
gap = np.abs(probabilities - blend.predict_proba(X)).max()
print(f"ONNX Runtime's probabilities differ by {gap:.0e} at most.")

# %%
# Why the trees give a wine to the first grower:
trees = WeakBoostingClassifier(random_state=0).fit(X, Z)
explanation = shap.TreeExplainer(trees.booster_)(X)
shap.plots.beeswarm(explanation[:, :, 0], max_display=6, show=False)
plt.tight_layout()
plt.show()
