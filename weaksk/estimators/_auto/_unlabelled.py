"""How the automatic classifier learns from rows without a label."""

from dataclasses import replace

import numpy as np

from weaksk._fit._em import as_soft_labels
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._utils import Array, normalise, softmax
from weaksk.estimators._auto._families import Families
from weaksk.estimators._auto._search import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    Choice,
    Found,
    measure,
    record,
)
from weaksk.estimators._ridge_em import ALPHA
from weaksk.mixing import SoftLabels


def is_worthwhile(weight: Array) -> bool:
    """Whether enough rows are unlabelled, which have no weight here."""
    n_unlabelled = int(np.count_nonzero(weight == 0))
    return n_unlabelled >= max(FEWEST_ROWS, NEGLIGIBLE * len(weight))


def add_graph(found: Found, labelled: Sample, everyone: Families, rows: Array) -> Found:
    """Blend in a graph over all rows, of which those at ``rows`` are labelled.

    A few labels cannot tell which share is best, so the likely ones are averaged.
    Half of it goes to a kernel model that the graph teaches, which smooths its errors.
    """
    labels, graph = found.labels, everyone.graph()
    nodes = replace(graph.sample.take(rows), weight=labelled.weight)
    graph = replace(graph, X=graph.X[rows], task=graph.task._replace(sample=nodes))
    scores = graph.attempt(found.splits)[0]
    (power,) = labels.blend([scores])
    shares = np.linspace(0, 1, 21)
    blends = [s * power * scores + (1 - s) * found.scores for s in shares]
    losses = np.array(list(map(labels.mean_loss, blends))) * labels.sample.total_weight
    # The rest of the blend was fitted to these labels, so the prior leans away.
    share = float(normalise(np.exp(losses.min() - losses) * shares, 0) @ shares)
    share *= share > NEGLIGIBLE
    chosen = [Choice(w * (1 - share), *rest) for w, *rest in found.chosen]
    records = [
        each | {"weight": each.get("weight", np.nan) * (1 - share)}
        for each in found.records
    ]
    own = share * power
    if records[0]["family"] == "blend":
        records[0] |= measure(labels, own * scores + (1 - share) * found.scores)
    records.append(record(graph, weight=own / 2, **measure(labels, power * scores)))
    if share:
        fitted = graph.fit()
        proba = fitted.predict_proba(everyone.views[graph.scale].X)
        soft = _with_posteriors(everyone, softmax(power * np.log(proba)))
        taught = soft.kernel("rbf", 0.5).with_params(alpha=ALPHA)
        chosen.append(Choice(own / 2, graph.scale, fitted))
        chosen.append(Choice(share / 2, taught.scale, taught.fit()))
        records.append(record(replace(taught, family="taught"), weight=share / 2))
    return found._replace(records=records, chosen=chosen)


def _with_posteriors(everyone: Families, proba: Array) -> Families:
    """Give every row its posterior as a soft label."""
    posterior = EStep(everyone.sample, everyone.mixing).posterior(proba)
    soft, mixing = as_soft_labels(everyone.sample, posterior)
    views = {how: replace(soft, X=each.X) for how, each in everyone.views.items()}
    shared = everyone.shared | {"mixing": SoftLabels()}
    return replace(everyone, views=views, mixing=mixing, shared=shared)
