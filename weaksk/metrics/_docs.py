"""Parameter descriptions that all metrics share."""

from weaksk._utils._docstrings import filled_from

_ENTRIES = {
    "y": """\
y : array-like of shape (n_rows,) or (n_rows, n_classes)
    Weak labels, in any form of :doc:`/labels`.""",
    "y_pred": """\
y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
    Predicted classes, or probabilities of which the largest is taken. Rows with
    NaN are left out.""",
    "y_proba": """\
y_proba : array-like of shape (n_rows, n_classes)
    Predicted probabilities. The columns follow the sorted classes, as those of
    ``predict_proba`` do, unless they are named by class. Rows of NaN are left out.""",
    "checks": """\
checks : DataFrame, array-like of shape (n_rows,), or list of those
    Sheets from :func:`~weaksk.inspection.plan_checks` for the same ``y``, with
    ``true_class`` filled in; a column beside them counts for its own rows only. Or,
    for rows drawn at random from all rows or from all ambiguous ones, a column with
    their true classes, and None, NaN or ``""`` elsewhere.""",
    "out_of_fold": """\
out_of_fold : bool, default=False
    State that no row was predicted by a fit that had seen its answer. Otherwise a
    model that no sheet was planned for gets a warning.""",
    "label_options": """\
mixing : MixingModel, default=None
    How the labels arose; None means that the true class is a candidate. Rates
    left None are estimated from ``y``. An estimator's ``mixing_`` will do.
classes : array-like of shape (n_classes,), default=None
    All the classes, in the order of the columns of ``y`` if those have no names.""",
}
_ENTRIES["options"] = f"""\
{_ENTRIES["label_options"]}
sample_weight : array-like of shape (n_rows,), default=None
    The rows' weights."""

metric_docs = filled_from(_ENTRIES)
