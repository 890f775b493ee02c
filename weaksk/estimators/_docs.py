"""Entries that several estimators' docstrings share."""

from weaksk._utils._docstrings import filled_from

_ENTRIES = {
    "X": """\
X : {array-like, sparse matrix} of shape (n_rows, n_features)
    The features.""",
    "y": """\
y : array-like of shape (n_rows,) or (n_rows, n_classes)
    Weak labels, as in :meth:`fit`.""",
    "groups": """\
groups : array-like of shape (n_rows,), default=None
    Each row's customer, clip or other group. No inner fold, validation split or
    leave-one-out step separates a group: see :doc:`/groups`.""",
    "checked": """\
checked : DataFrame, array-like of shape (n_rows,), or list of those, default=None
    An expert's answers: sheets from :func:`~weaksk.inspection.plan_checks`, or a column
    with the true class, or "ash or elm", and None, NaN or ``""`` elsewhere. The rows
    may have been chosen in any way: see :doc:`/checking`.""",
    "labels": """\
mixing : MixingModel, default=None
    How true classes became weak labels: a model from :mod:`weaksk.mixing`. ``None``
    is ``Hedged()``: the true class is among the candidates, and the fit stays as unsure
    as they leave it. See :doc:`/candidate_sets`.
classes : array-like of shape (n_classes,), default=None
    All class names, in the order of the columns of ``y`` if those have no names.
    By default they are taken from ``y``.""",
    "classes": """\
class_prior : array-like of shape (n_classes,), dict or "uniform", default=None
    The known class shares among the rows given to ``fit``, in the order of
    ``classes``. Unlabelled rows then count too: see :doc:`/class_shares`.
class_weight : dict or "balanced", default=None
    As in scikit-learn, for the unseen true class. ``"balanced"`` uses the stated or
    estimated shares. It changes neither ``mixing_`` nor ``disambiguate``.""",
    "convex": """\
virtual_labels : {"auto", "candidates", "quasi_independent", "pseudo_inverse", \
"min_variance", "posterior"} or table, default="auto"
    What stands in for the true label in the loss: see :doc:`/mixing`. ``"auto"``
    is an unbiased label with a mixing model. Without one it is each row's posterior
    under the hedged logistic model, whatever the loss.
    ``"posterior"`` is each row's out-of-fold posterior under a logistic model.
shift : bool, default=True
    Whether to shift virtual labels to be non-negative where the loss needs that
    to be convex and bounded. ``predict_proba`` undoes the shift. For the log loss it
    fades beyond ten rows a parameter: see :doc:`/mixing`.
solver : {"auto", "lbfgs", "rounded_hinge", "subgradient"}, default="auto"
    ``"auto"`` is SciPy's L-BFGS for a smooth loss, the same on ever sharper
    roundings of a plain hinge, and the subgradient method for any other loss.""",
    "C": """\
C : float, default=1.0
    The weight of the summed loss against half the squared norm of the model.""",
    "l1_ratio": """\
l1_ratio : float, default=0.0
    From 0 to 1: ``l1_ratio * |W|_1 + (1 - l1_ratio) * |W|^2 / 2`` takes the place of
    ``|W|^2 / 2``. Above 0, coefficients that add too little are exactly zero.""",
    "solver": """\
fit_intercept : bool, default=True
    Whether each score has an intercept, which is not penalised.
tol : float, default=5e-4
    L-BFGS stops when the mean loss is expected to fall by less than
    ``tol ** 2 / 2``, and the other solvers when the objective is within
    ``sqrt(tol) / 4`` of its least value, relatively. On a kernel map that is grown,
    and so is itself approximate, ``tol`` counts tenfold.
max_iter : int, default=1000
    The most iterations of each solve; a fit that needs more warns.""",
    "kernel": """\
kernel : str or callable, default="rbf"
    A positive semi-definite kernel that
    :func:`~sklearn.metrics.pairwise.pairwise_kernels` knows, ``"precomputed"``,
    or a function that takes two sets of rows and returns their kernel matrix
    (or two rows, and returns a number).
gamma : {"scale", "wide", "auto"} or float
    The kernel's coefficient. ``"scale"`` is one over the sum of the columns' variances,
    which on centred data is scikit-learn's; the Laplacian kernel takes the standard
    deviation. ``"wide"``, the ridge's default, is half that: about one over the mean
    squared distance between rows. ``"auto"`` is ``1 / n_features``.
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
    The weight of the training labels and answers that speak for each class.
mixing_ : MixingModel
    The mixing model, with the parameters that were left ``None`` estimated.
hedge_ : float
    How far the likelihood was tempered: see :class:`~weaksk.mixing.Hedged`.
checked_rows_ : ndarray of shape (n_answers,)
    The positions of the rows that had an expert's answer.
n_features_in_ : int
    The number of features seen in ``fit``.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if ``X`` had names that are all text.""",
    "convex_attributes": """\
loss_ : str or Loss
    The loss that was minimised.
recovery_ : ndarray of shape (n_classes, n_classes) or None
    The matrix by which ``predict_proba`` undoes the mixing and the shift.
temperature_ : float or None
    If a margin loss was fitted to sets or their posteriors, the probabilities are
    ``softmax(scores / temperature_)``, as near as can be to the logistic model's.""",
    "solver_attributes": """\
status_ : {"converged", "max_iter", "stalled"}
    How the solves ended. Any but the first comes with a warning.
objective_ : float
    The value that the last one reached, ``C * sum(weight * loss) + |W|^2 / 2``.
n_iter_, n_passes_ : int
    The iterations of all solves together, and their passes over the rows.""",
    "linear_attributes": """\
coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    The coefficients.
intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    The intercepts.""",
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
    The kernel's coefficient.""",
}

shared_docs = filled_from(_ENTRIES)
