"""Entries that several estimators' docstrings share."""

from weaksk._docstrings import filled_from

_ENTRIES = {
    "labels": """\
mixing : MixingModel, default=None
    How true classes became weak labels: a model from :mod:`weaksk.mixing`. With
    ``None`` the true class is among the candidates, and nothing else is known.
classes : array-like of shape (n_classes,), default=None
    All class names, in the order of the columns of ``y`` if those have no names.
    By default they are taken from ``y``.""",
    "convex": """\
virtual_labels : {"auto", "candidates", "quasi_independent", "pseudo_inverse", \
"min_variance"} or table, default="auto"
    What stands in for the true label in the loss: see :doc:`/mixing`. ``"auto"``
    is ``"candidates"`` without a mixing model, and an unbiased label with one.
shift : bool, default=True
    Whether to shift virtual labels to be non-negative where the loss needs that
    to be convex and bounded. ``predict_proba`` undoes the shift.
solver : {"auto", "lbfgs", "subgradient"}, default="auto"
    ``"auto"`` is ``"subgradient"`` for the plain hinge and ``"lbfgs"`` otherwise.""",
    "solver": """\
C : float, default=1.0
    The weight of the summed loss against half the squared norm of the model.
fit_intercept : bool, default=True
    Whether each score has an intercept, which is not penalised.
tol : float, default=5e-4
    L-BFGS stops when the mean loss is expected to fall by less than
    ``tol ** 2 / 2``, and the subgradient solver when its relative duality gap is
    below ``sqrt(tol) / 4``.
max_iter : int, default=1000
    The most iterations; a fit that needs more warns.""",
    "kernel": """\
kernel : str or callable, default="rbf"
    A positive semi-definite kernel that
    :func:`~sklearn.metrics.pairwise.pairwise_kernels` knows, ``"precomputed"``,
    or a function that takes two sets of rows and returns their kernel matrix
    (or two rows, and returns a number).
gamma : {"scale", "auto"} or float, default="scale"
    The kernel's coefficient. ``"scale"`` is ``1 / (n_features * X.var())``, with
    the standard deviation for the Laplacian kernel; ``"auto"`` is
    ``1 / n_features``.
degree : int, default=3
    The degree of the polynomial kernel.
coef0 : float, default=1.0
    The constant of the polynomial kernel.
n_components : "auto", int or None, default="auto"
    The number of rows on which a Nyström map is built. ``None`` is the exact
    kernel; for ``"auto"`` see :doc:`/kernels`.
random_state : int, RandomState instance or None, default=None
    Seeds the choice of those rows.""",
    "warm_start": """\
warm_start : bool, default=False
    Whether ``fit`` starts from the previous coefficients.""",
    "verbose": """\
verbose : int, default=0
    Whether to show a progress bar.""",
    "label_attributes": """\
classes_ : ndarray of shape (n_classes,)
    The class names, sorted.
classes_in_ : ndarray of shape (n_classes,)
    The same in the order given to ``fit``, in which later unnamed columns are read.
class_support_ : ndarray of shape (n_classes,)
    The weight of the training labels that speak for each class.
mixing_ : MixingModel or None
    The mixing model, with the parameters that were left ``None`` estimated.
n_features_in_ : int
    The number of features seen in ``fit``.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if ``X`` had names that are all text.""",
    "convex_attributes": """\
loss_ : str or Loss
    The loss that was minimised.
recovery_ : ndarray of shape (n_classes, n_classes) or None
    The inverse of G, by which ``predict_proba`` undoes the mixing and the shift.""",
    "linear_attributes": """\
coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    The coefficients.
intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    The intercepts.
n_iter_ : int
    The number of iterations run.""",
    "kernel_attributes": """\
landmarks_ : {ndarray, sparse matrix} of shape (n_landmarks, n_features) or None
    The training rows that the scores are built on; None for a precomputed kernel.
support_ : ndarray of shape (n_landmarks,)
    Their positions in the training data.
dual_coef_ : ndarray of shape (n_classes, n_landmarks), or one row for two classes
    The scores are ``kernel(X, landmarks_) @ dual_coef_.T + intercept_``.
intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    The intercepts.
gamma_ : float
    The kernel's coefficient.
n_iter_ : int
    The number of iterations run.""",
}

shared_docs = filled_from(_ENTRIES)
