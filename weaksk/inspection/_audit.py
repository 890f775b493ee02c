"""What a set of weak labels holds, and which estimator suits it."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from weaksk._fit._folds import read_groups
from weaksk._utils import Array, name_some
from weaksk._utils._constants import MOST_WORK
from weaksk.inspection._cooccurrence import CooccurrenceDisplay
from weaksk.inspection._sets import SetCounts, as_sets, count_sets, kind_of_sets
from weaksk.labels._read import Labels
from weaksk.metrics._independence import LEVEL, quasi_independence_pvalue
from weaksk.mixing import Hedged, Tabulated
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import as_mixing

_KINDS = {
    "uniform": "uniform; no class is a candidate too seldom for that",
    "coarse": "coarse labels; the sets nest like a hierarchy. Do not pass Bags()",
    "dictionary": "dictionary; a short list of sets, or most rows have one class. "
    "Do not pass Bags()",
    "bags": "bags; each group shares one set. Pass mixing=Bags() and groups=",
    "uneven": "uneven, as bags are. If the candidates are the classes present in a "
    "clip, image or batch, pass mixing=Bags(), and those as groups=",
}


@dataclass(frozen=True, repr=False, eq=False)
class LabelAudit:
    """The result of :func:`audit_labels`. Print it for the report.

    Attributes
    ----------
    n_rows, n_unlabeled : int
        The number of rows, and of those whose label says nothing.
    set_sizes : Series
        The number of labelled rows with each number of candidates.
    cooccurrence : DataFrame of shape (n_classes, n_classes)
        The number of labelled rows that hold both classes; on the diagonal, that
        hold the class.
    never_candidate : list
        Classes that no label names.
    never_alone : list
        Classes that some label names, but never as its only candidate.
    inseparable : list of tuple
        Pairs of classes that always appear together.
    pvalue : float
        Of the test of quasi-independence; NaN if no row bears on it.
    advice : str
        Which estimator to use.
    kind : str
        What the sets look like: ``"single"``, ``"uniform"``, ``"coarse"``,
        ``"dictionary"``, ``"bags"`` or ``"uneven"`` (see :doc:`/groups`); empty for
        other labels.
    never_without : list of tuple
        Pairs of which the first class is never named without the second. The labels
        alone cannot say how such rows divide between the two.
    """

    n_rows: int
    n_unlabeled: int
    set_sizes: pd.Series
    cooccurrence: pd.DataFrame
    never_candidate: list[Any]
    never_alone: list[Any]
    inseparable: list[tuple[Any, Any]]
    pvalue: float
    advice: str
    kind: str = ""
    never_without: list[tuple[Any, Any]] = field(default_factory=list)

    def plot(self, ax: Any = None, **kwargs: Any) -> CooccurrenceDisplay:
        """Draw the co-occurrences; see :meth:`CooccurrenceDisplay.plot`."""
        return CooccurrenceDisplay(self.cooccurrence).plot(ax, **kwargs)

    def __repr__(self) -> str:
        lines = [
            f"{self.n_rows:,} rows, {len(self.cooccurrence):,} classes, "
            f"{self.n_unlabeled:,} unlabelled",
            f"Set sizes: {self._describe_sizes()}",
            f"Never a candidate: {name_some(self.never_candidate) or 'none'}",
            f"Never alone: {name_some(self.never_alone) or 'none'}",
            f"Always together: {name_some(self.inseparable) or 'none'}",
            f"Never without the second: {name_some(self.never_without) or 'none'}",
            f"Quasi-independence: {self._describe_test()}",
            *([f"Kind of sets: {_KINDS[self.kind]}"] if self.kind in _KINDS else []),
            f"Advice: {self.advice}",
        ]
        options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return "\n".join(
            textwrap.fill(line, 80, subsequent_indent="  ", **options) for line in lines
        )

    def _describe_sizes(self) -> str:
        sizes = self.set_sizes
        if sizes.empty:
            return "none"
        return (
            f"{sizes.index[0]} to {sizes.index[-1]}, mean "
            f"{np.average(sizes.index, weights=sizes):.2f}; "
            f"{sizes.get(1, 0) / sizes.sum():.0%} of the labelled rows have one class"
        )

    def _describe_test(self) -> str:
        if np.isnan(self.pvalue):
            return "not tested; it needs candidate sets of several classes"
        verdict = "rejected" if self.pvalue <= LEVEL else "not rejected"
        return f"{verdict} (p = {self.pvalue:.2g})"


def audit_labels(
    y: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    random_state: Any = 0,
    groups: Any = None,
) -> LabelAudit:
    r"""Summarise weak labels, test their quasi-independence and advise on a model.

    Labels are quasi-independent if, given the true class and the size of the set,
    the false candidates are chosen uniformly. Classes may be unbalanced, and sizes
    may depend on the class. The test, at the 5% level, looks for pairs of classes
    that meet more or less often than that allows, and for classes that are too
    rarely candidates. It cannot see a dependence on the features, and cannot
    confirm that the true class is in the set.

    Parameters
    ----------
    y : array-like of shape (n_rows,) or (n_rows, n_classes)
        Weak labels, in any form of :doc:`/labels`.
    mixing : MixingModel, default=None
        Decides how ``y`` is read. For votes a row's set is the classes voted for,
        and for real-valued labels its largest entries; neither is tested.
    classes : array-like of shape (n_classes,), default=None
        The class names, as for an estimator.
    random_state : int, RandomState instance or None, default=0
        Seeds the test's simulations and, on large data, its sample of the rows.
    groups : array-like of shape (n_rows,), default=None
        Each row's group. Groups that share one set are evidence of bags.

    Returns
    -------
    LabelAudit
        Print it for the report; its ``plot`` draws the co-occurrences.

    Notes
    -----
    Among the sets of :math:`k` of :math:`c` classes, quasi-independence implies

    .. math::

       P(i) \ge \frac{k - 1}{c - 1}, \qquad P(i \text{ and } j)
       = \frac{k - 1}{c - 2} \left(P(i) + P(j) - \frac{k}{c - 1}\right).

    The first is tested by binomial tails and the second against simulations, on at most
    10,000 rows. Bonferroni's rule joins the two.

    Examples
    --------
    >>> from weaksk.inspection import audit_labels
    >>> audit = audit_labels([{"ash"}, {"elm", "oak"}, {"fir"}] * 20)
    >>> audit.inseparable
    [('elm', 'oak')]
    >>> print(audit)
    60 rows, 4 classes, 0 unlabelled
    ...
    Quasi-independence: rejected (p = ...)
    Advice: ...
    """
    model = as_mixing(mixing)
    labels = model.read(y, classes)
    counts = count_sets(model, labels)
    names, totals = labels.classes, counts.pairs.diagonal()
    always_with = (counts.pairs == totals) & (totals > 0)
    pairs = names[np.argwhere(np.triu(always_with & always_with.T, 1))]
    pvalue = _test(model, labels, counts.sizes, check_random_state(random_state))
    advice = _choose_estimator(model, labels, counts, pvalue)
    # [j, k]: class j is never named without class k, which could have all its rows.
    hidden = names[np.argwhere(always_with.T & ~np.eye(len(names), dtype=bool))]
    if len(hidden):
        advice = (
            "The sets cannot tell a class from one that it never appears without. A "
            "few expert answers on such rows would: pass them to fit as checked=. Or "
            f"merge the classes. {advice}"
        )
    sizes = pd.Series(counts.sizes[counts.sizes > 0], name="size")
    return LabelAudit(
        n_rows=len(labels),
        n_unlabeled=len(labels) - len(sizes),
        set_sizes=sizes.value_counts().sort_index(),
        cooccurrence=pd.DataFrame(counts.pairs, index=names, columns=names),
        never_candidate=names[totals == 0].tolist(),
        never_alone=names[(totals > 0) & (counts.alone == 0)].tolist(),
        inseparable=list(map(tuple, pairs.tolist())),
        pvalue=pvalue,
        advice=advice,
        kind=_kind(model, labels, counts.sizes, groups),
        never_without=list(map(tuple, hidden.tolist())),
    )


def _kind(mixing: MixingModel, labels: Labels, sizes: Array, groups: Any) -> str:
    rows = np.flatnonzero(sizes)[: 10 * MOST_WORK // len(labels.classes)]
    if not (mixing.traits.has_sets and len(rows)):
        return ""
    codes = None if groups is None else read_groups(groups, len(labels), 1)[rows]
    return kind_of_sets(labels.block(rows), codes)


def _test(
    mixing: MixingModel, labels: Labels, sizes: Array, rng: np.random.RandomState
) -> float:
    rows = np.flatnonzero(sizes > 1)
    if not mixing.traits.has_sets or not len(rows):
        return np.nan
    max_rows = MOST_WORK // len(labels.classes)
    if len(rows) > max_rows:
        rows = rng.choice(rows, max_rows, replace=False)
    return quasi_independence_pvalue(as_sets(mixing, labels, rows), rng)


def _choose_estimator(
    mixing: MixingModel, labels: Labels, counts: SetCounts, pvalue: float
) -> str:
    sizes = counts.sizes[counts.sizes > 0]
    if not len(sizes):
        return "No row has a label that names some classes and not others. Label some."
    if not mixing.traits.likelihood:
        return f"Use any estimator, such as WeakLinearClassifier, with mixing={mixing}."
    rejected = pvalue <= LEVEL
    if isinstance(mixing, Tabulated) or not (rejected or isinstance(mixing, Hedged)):
        return (
            "Use WeakLogisticRegression or WeakAutoClassifier, and give it your "
            f"{type(mixing).__name__} model as mixing=."
        )
    if sizes.max() == 1:
        return (
            "Every label is a single class. Use WeakLinearClassifier or "
            "WeakAutoClassifier, with mixing=NoisyLabels() if labels may be wrong"
        ) + (
            "."
            if len(sizes) == len(labels)
            else ", or mixing=SemiSupervised(rate) if some classes go unlabelled more."
        )
    if rejected:
        return (
            "False candidates are not uniform, so unbiased_accuracy does not "
            "hold here; report accuracy_bounds. Use WeakLinearClassifier or "
            "WeakAutoClassifier, with no mixing model unless the sets are bags."
        )
    is_complementary = sizes.min() == len(labels.classes) - 1
    name = "Complementary" if is_complementary else "QuasiIndependent"
    return (
        f"Nothing here speaks against mixing={name}(), under which unbiased_accuracy "
        "holds. Use WeakLinearClassifier or WeakAutoClassifier. For a single convex "
        "problem with guarantees, give the first that mixing model."
    )
